"""What a sandbox can run. Each is a plain value that can be stored and sent."""

from enum import StrEnum
from typing import Literal

from msgspec import Struct

from paddlegrid.schema.cuts import Cut, Script
from paddlegrid.schema.modes import Mode


class Call(Struct, frozen=True, omit_defaults=True):
    """Each argument is a Python expression. It sees `np`, `paddle` and the case's own names."""

    args: tuple[str, ...] = ()
    kwargs: dict[str, str] = {}


class Case(Struct, frozen=True, tag=True, omit_defaults=True):
    """A function or a Layer, and the calls in which a mode must agree with eager.

    `Case("halve", (Call(("np.float32([8])",)),), source="def halve(x):\\n    return x / 2")`
    """

    #: An expression for the subject, such as `halve` or `Net()`.
    subject: str
    calls: tuple[Call, ...]
    #: The code that defines it, or else the module or the `.py` file that does.
    source: str = ""
    module: str = ""
    #: The options of `parity`. `expected`, `raises` and `input_spec` are expressions.
    grad: bool = True
    random: bool = False
    rtol: float | None = None
    atol: float | None = None
    expected: str = ""
    raises: str = ""
    input_spec: str = ""


class Target(Struct, frozen=True):
    """A model to check or to pass between releases."""

    #: `file.py:name`, `module:name`, or the path prefix of a saved model.
    name: str
    inputs: tuple[str, ...] = ()
    weights: str = ""
    train: bool = False
    saved: bool = False


class Check(StrEnum):
    """What is asked of a model."""

    INFERENCE = "inference"
    TRAINING = "training"
    #: Eager here, against eager on another release.
    EAGER_AGREES = "eager_agrees_with"
    #: Another release's export, opened here.
    OPENS_EXPORT = "opens_the_export_of"
    SAVED_MODEL = "saved_model"


class ModelCase(Struct, frozen=True, tag=True):
    target: Target
    check: Check
    #: The other release, for a check that has one.
    release: str = ""

    @property
    def row(self) -> str:
        """Its id in the grid of `paddlegrid check`."""
        return f"test_model.py::test_{self.check}" + (f"[{self.release}]" if self.release else "")

    @property
    def modes(self) -> list[Mode]:
        if self.check is Check.INFERENCE:
            return [mode for mode in Mode if mode is not Mode.EAGER]
        if self.check is Check.TRAINING:
            return [mode for mode in Mode if mode.front_end]
        if self.check is Check.EAGER_AGREES:
            return [Mode.EAGER]
        return [mode for mode in Mode if mode.spec.exports]


PeerStepName = Literal["build", "run", "export"]


class PeerStep(Struct, frozen=True, tag=True):
    """One step in making what a release leaves for the others. The steps share one process."""

    target: Target
    step: PeerStepName
    folder: str


class CollectedTest(Struct, frozen=True, tag=True):
    """A test that pytest has collected in the sandbox's process, by its id."""

    row: str


class ListOperators(Struct, frozen=True, tag=True):
    """Asks for the operators of the export that a case opens, and readies `folder` for cuts."""

    case: ModelCase
    folder: str
    #: The last call that matters, from 1, or 0 for all.
    call: int


class Adjustment(Struct, frozen=True, omit_defaults=True):
    """What a user could change about how a mode runs, with no edit to the model."""

    delete_passes: tuple[str, ...] = ()
    #: The name and the value of each of Paddle's flags.
    flags: tuple[tuple[str, bool], ...] = ()
    #: Only this call of a model is made, from 1. An export then has fixed shapes.
    call: int = 0
    #: A file for the log of the Predictor's passes. The Predictor is then made, and not run.
    pass_log: str = ""


class Adjusted(Struct, frozen=True, tag=True):
    case: "AnyCase"
    adjustment: Adjustment


AnyCase = Case | ModelCase | PeerStep | CollectedTest | Adjusted | ListOperators | Cut | Script

#: A whole model gets this many times the limit of one cell.
MODEL_TIME_FACTOR = 5


class PeerArtifacts(Struct, frozen=True):
    """What one release left in a folder. Each error is empty if that step worked."""

    release: str
    mode: Mode
    folder: str
    #: Why it could not build or open the model.
    build_error: str = ""
    run_error: str = ""
    export_error: str = ""
    is_installed: bool = True
    #: False if its process did not get as far as the first step.
    started: bool = True

    @property
    def error(self) -> str:
        return self.build_error or self.run_error
