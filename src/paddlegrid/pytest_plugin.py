"""What every pytest run loads once paddlegrid is installed. It must cost next to nothing."""

from pathlib import Path
from typing import TYPE_CHECKING

import pytest

from paddlegrid.schema.marks import MARKS

if TYPE_CHECKING:
    from paddlegrid.parity.comparer import Parity
    from paddlegrid.parity.in_process import ParityInEveryMode


def pytest_pycollect_makemodule(module_path: Path, parent: pytest.Collector) -> None:
    """Other projects have a mark named `gpu` too, so ours count only where they may be meant."""
    if MARKS[0] not in parent.config.getini("markers") and b"parity" in module_path.read_bytes():
        for mark in MARKS:
            parent.config.addinivalue_line("markers", mark)


@pytest.fixture
def parity(request: pytest.FixtureRequest) -> "Parity | ParityInEveryMode":
    """Compares a function or a Layer with eager: in this cell's mode, or else in each mode."""
    from paddlegrid.parity.plugin.fixture import parity_for

    return parity_for(request.node)
