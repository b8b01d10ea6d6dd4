"""Files that one release writes and another reads."""

import io
import pickle
from collections import deque
from pathlib import Path
from typing import Any

import numpy as np

from paddlegrid.parity.engine.judge import Reference
from paddlegrid.parity.engine.outcomes import Outcome
from paddlegrid.schema.results import Aspect


class _Portable(pickle.Pickler):
    """NumPy 1 cannot unpickle the arrays of NumPy 2, but both read `.npy`."""

    def reducer_override(self, value: Any) -> Any:
        if not isinstance(value, np.ndarray | np.generic):
            return NotImplemented
        data = io.BytesIO()
        np.save(data, value)
        return _array, (data.getvalue(), isinstance(value, np.generic))


def _array(data: bytes, scalar: bool) -> Any:
    array = np.load(io.BytesIO(data))
    return array[()] if scalar else array


def store(file: Path, value: Any) -> None:
    with file.open("wb") as handle:
        _Portable(handle).dump(value)


def fetch(file: Path) -> Any:
    return pickle.loads(file.read_bytes())


def store_results(reference: Reference, file: Path) -> None:
    """The outcomes, and their noise."""
    store(file, (outcomes_to_store(reference), deque(reference.noise(), maxlen=1)[0]))


def outcomes_to_store(reference: Reference) -> list[Outcome]:
    for outcome in reference.outcomes:
        if outcome.error:
            raise outcome.error
        # Each release has its own copy of the weights, and only results are compared.
        outcome.parts.pop(Aspect.STATE, None)
        outcome.unwritten = {}
    return reference.outcomes
