"""What every pytest run loads once paddlegrid is installed. It must cost next to nothing."""

from contextlib import suppress
from typing import TYPE_CHECKING

import pytest

from paddlegrid.schema.marks import MARKS

if TYPE_CHECKING:
    from paddlegrid.parity.comparer import Parity
    from paddlegrid.parity.in_process import ParityInEveryMode


def pytest_collectstart(collector: pytest.Collector) -> None:
    """Other projects have a mark named `gpu` too, so ours count only where they may be meant."""
    config, file = collector.config, getattr(collector, "path", None)  # pytest 6 has no path.
    if file and isinstance(collector, pytest.Module) and MARKS[0] not in config.getini("markers"):
        with suppress(OSError):
            for mark in MARKS if b"parity" in file.read_bytes() else ():
                config.addinivalue_line("markers", mark)


@pytest.fixture
def parity(request: pytest.FixtureRequest) -> "Parity | ParityInEveryMode":
    """Compares a function or a Layer with eager: in this cell's mode, or else in each mode."""
    from paddlegrid.parity.plugin.fixture import parity_for

    return parity_for(request.node)
