"""The files that one release leaves for the others."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from paddlegrid.parity.model.building import Calls

#: The reference's outcomes, and their noise.
RESULTS = "results.pickle"
EXPORT = "export/model"


@dataclass
class Shared:
    """What every release starts from."""

    calls: Calls
    weights: dict[str, Any]
    #: Why no comparison of this model's outputs would mean anything, if that is so.
    degenerate_reason: str = ""
    random: bool = False
    #: The names of a saved model's inputs.
    names: tuple[str, ...] = ()


def shared_file(folder: str) -> Path:
    """It lies beside the folders of the releases. The first that runs the model writes it."""
    return Path(folder).parent / "shared.pickle"
