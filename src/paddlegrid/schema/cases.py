"""What a sandbox can run. Each is a plain value that can be stored and sent."""

from enum import StrEnum
from typing import Literal, TypeVar

from msgspec import Struct

from paddlegrid.schema.cuts import OperatorCut, ScriptCase
from paddlegrid.schema.modes import Mode
from paddlegrid.schema.programs import Generate
from paddlegrid.schema.results import Failure
from paddlegrid.schema.statements import Statement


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
    #: The path prefix of an export that is to be held against the code.
    export: str = ""


class Check(StrEnum):
    """What is asked of a model."""

    INFERENCE = "inference"
    TRAINING = "training"
    #: Eager here, against eager on another release.
    EAGER_AGREES = "eager_agrees_with"
    #: Another release's export, opened here.
    OPENS_EXPORT = "opens_the_export_of"
    SAVED_MODEL = "saved_model"
    #: The user's own export, against eager here.
    EXPORT_AGREES = "export_agrees"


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


PeerStepName = Literal["build", "run", "noise", "train", "export"]


class PeerStep(Struct, frozen=True, tag=True):
    """One step in making what a release leaves for the others. The steps share one process."""

    target: Target
    step: PeerStepName
    folder: str


class CollectedTest(Struct, frozen=True, tag=True):
    """A test that pytest has collected in the sandbox's process, by its id."""

    row: str
    #: Whether `to_static` is switched off. The test then ends if it converts all the same.
    unconverted: bool = False
    #: In `eager`: how the earlier tries have died.
    deaths: tuple[Failure, ...] = ()


class Stretch(Struct, frozen=True, tag=True, omit_defaults=True):
    """Some statements of a model, run alone on the values that eager has where they start."""

    target: Target
    #: The whole forward pass. It is empty until `Unroll` has given the first.
    statements: tuple[Statement, ...] = ()
    start: int = 0
    stop: int = 0
    #: Which of the model's calls are made, from 1, or else all. The first decides each branch.
    calls: tuple[int, ...] = ()
    #: In train mode, on the training batches, and with gradients.
    training: bool = False
    #: Whether the Python numbers that it leaves are compared too, and not only its tensors.
    numbers: bool = False
    #: Whether its ends are padded. `jit.save` refuses an argument that the graph has lost, and
    #: drops a last `x + 1`, neither of which it would do in the midst of a model.
    for_export: bool = False
    #: Without this, it copies the arguments that eager writes to, so that only a mode can.
    writes_arguments: bool = False


class Unroll(Struct, frozen=True, tag=True):
    """Asks for the statements that the stretch's first statement comes to in eager."""

    stretch: Stretch
    #: Whether an `if` around a callee's `return` stays, in place of the branch that eager takes.
    keeps_branches: bool = False


class Lift(Struct, frozen=True, tag=True):
    """Asks for the source of a test that is like the stretch, with none of the model's values."""

    stretch: Stretch
    seed: int = 0


class SourceTest(Struct, frozen=True, tag=True, omit_defaults=True):
    """A test function that takes `parity`, in source that needs nothing of pytest's to run."""

    source: str
    name: str = "test_case"
    #: An expression for each of its other arguments.
    parameters: dict[str, str] = {}
    #: Whether a comparison that fails is written down for a script.
    records: bool = False
    #: Whether the fuzzer made it. Only a gross difference, beyond eager's own noise, then counts.
    is_generated: bool = False


class ListOperators(Struct, frozen=True, tag=True):
    """Asks for the operators of the export that a case opens, and readies `folder` for cuts."""

    case: ModelCase
    folder: str
    #: The last call that matters, from 1, or 0 for all.
    call: int


_Call = TypeVar("_Call")


class Adjustment(Struct, frozen=True, omit_defaults=True):
    """What a user could change about how a mode runs, with no edit to the model."""

    delete_passes: tuple[str, ...] = ()
    #: The name and the value of each of Paddle's flags.
    flags: tuple[tuple[str, bool], ...] = ()
    #: Only this call of a model is made, from 1. An export then has fixed shapes.
    call: int = 0
    #: A file for the log of the Predictor's passes.
    pass_log: str = ""
    #: Whether the Predictor is made for that log alone, and not run.
    only_logs: bool = False
    #: For `eager`: the file with another release's results. If there is none yet, it is written.
    reference: str = ""

    def chosen(self, calls: list[_Call]) -> list[_Call]:
        return [calls[self.call - 1]] if self.call else calls


class Adjusted(Struct, frozen=True, tag=True):
    case: "AnyCase"
    adjustment: Adjustment


MeasuringStep = Literal["export", "open", "time", "grow", "close"]


class Measuring(Struct, frozen=True, tag=True):
    """One step in measuring a model. The steps with one `process` number share a process."""

    model: ModelCase
    adjustment: Adjustment
    process: int
    step: MeasuringStep
    #: Where the export is written or opened, unless it is the user's own.
    folder: str = ""
    #: Which of the cores a turn starts on.
    core: int = 0
    #: How long new sizes are tried.
    seconds: float = 0


AnyCase = (
    Case | ModelCase | PeerStep | CollectedTest | Adjusted | Measuring
    | Stretch | Unroll | Lift | SourceTest | ListOperators | OperatorCut | ScriptCase | Generate
)  # fmt: skip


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
    #: Whether the step that failed only reached its time limit.
    timed_out: bool = False
    #: How long it took to build and run the model.
    seconds: float = 0
    #: What is behind the error, and why the model took no batch in train mode.
    failure: Failure | None = None
    train_failure: Failure | None = None

    @property
    def error(self) -> str:
        return self.build_error or self.run_error
