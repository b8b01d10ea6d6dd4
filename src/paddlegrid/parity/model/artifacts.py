"""The files that one release leaves for the others."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from paddlegrid.parity.engine.subject import Arguments

#: What the model gave in a release.
OUTCOMES = "outcomes.pickle"
#: Outcomes with their noise, which takes many more runs to measure.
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
