"""The `parity` fixture."""

import pytest

from paddlegrid.parity.comparer import Parity
from paddlegrid.parity.engine.trial import Trial

#: The trial of the cell that is running.
TRIAL = pytest.StashKey[Trial]()


@pytest.fixture
def parity(request: pytest.FixtureRequest) -> Parity:
    """Compares a function or a Layer, in this cell's mode, with eager."""
    return Parity(request.config.stash[TRIAL])
