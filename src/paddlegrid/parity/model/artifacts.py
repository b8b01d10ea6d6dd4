"""The files that one release leaves for the others."""

import io
import pickle
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from paddlegrid.parity.engine.subject import Arguments

#: The reference's outcomes, and their noise.
RESULTS = "results.pickle"
EXPORT = "export/model"


@dataclass
class Shared:
    """What every release starts from."""

    calls: list[Arguments]
    weights: dict[str, Any]
    #: Why no comparison of this model's outputs would mean anything, if that is so.
    degenerate_reason: str = ""
    random: bool = False
    #: The names of a saved model's inputs.
    names: tuple[str, ...] = ()
    #: What `--train` trains on: the module's `train_inputs()`, or else the calls.
    batches: list[Arguments] = field(default_factory=list)


def shared_file(folder: str) -> Path:
    """It lies beside the folders of the releases. The first that runs the model writes it."""
    return Path(folder).parent / "shared.pickle"


def trainer_file(folder: str) -> Path:
    """Names the first release in which the model takes its batches in train mode."""
    return Path(folder).parent / "trainer.txt"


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
