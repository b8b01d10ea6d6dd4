"""What became of one case in one mode."""

import re
from enum import StrEnum
from typing import Any

import msgspec
from msgspec import Struct

from paddlegrid.schema.recipes import Comparison, Recipe

#: The row that says that a wheel cannot be imported. It exists only where that is so.
IMPORT_ROW = "(import paddle)"
_ERROR_NAME = re.compile(r"\b[A-Z]\w*(?:Error|Exception|Iteration|NotMet)\b(?:: )?")
# A temporary path, the number that Paddle gave a variable, or where the stack ran out.
_PASSING = re.compile(r"(?<![\w/])/[\w.-]+/|(?<=[_%])\d|(?<=recursion depth exceeded)")


class Status(StrEnum):
    """Failures come first, the worst at the top."""

    MISMATCH = "mismatch"
    CRASH = "crash"
    TIMEOUT = "timeout"
    ERROR = "error"
    FLAKY = "flaky"
    INCONCLUSIVE = "inconclusive"
    MISSING = "missing"
    FALLBACK = "fallback"
    UNSUPPORTED = "unsupported"
    SKIPPED = "skipped"
    PASS = "pass"

    @property
    def failed(self) -> bool:
        return self not in (Status.PASS, Status.FALLBACK, Status.UNSUPPORTED, Status.SKIPPED)

    @property
    def agrees(self) -> bool:
        """Whether the code ran and gave eager's result."""
        return self in (Status.PASS, Status.FALLBACK)

    @property
    def rank(self) -> int:
        """0 for the worst."""
        return list(Status).index(self)


class Stage(StrEnum):
    """What was running."""

    EAGER = "eager"
    CONVERT = "convert"
    SAVE = "save"
    LOAD = "load"
    RUN = "run"
    BACKWARD = "backward"
    TEST = "test"


class Aspect(StrEnum):
    """What a call gives or changes."""

    RESULT = "result"
    ARGUMENT = "argument"
    #: Parameters, buffers, attributes, globals and closures.
    STATE = "state"
    GRADIENT = "gradient"


class Kind(StrEnum):
    """In what way it went wrong."""

    VALUE = "value"
    DTYPE = "dtype"
    SHAPE = "shape"
    STRUCTURE = "structure"
    PLACE = "place"
    RAISED = "raised"
    SIGNAL = "signal"
    TIMEOUT = "timeout"
    #: Paddle went on with a pointer to freed memory, so that chance decides the outcome.
    FREED_MEMORY = "freed memory"
    #: The test's own assertion.
    ASSERTION = "assertion"
    #: There was nothing to hold the mode against.
    UNJUDGED = "unjudged"


class Frame(Struct, frozen=True):
    file: str
    line: int
    function: str


class Failure(Struct, frozen=True, omit_defaults=True):
    """One thing that went wrong."""

    status: Status
    stage: Stage
    kind: Kind
    #: What went wrong, in words. An exception's own words are in `error`.
    problem: str = ""
    aspect: Aspect | None = None
    #: Which of a test's comparisons, and which of its calls or training steps. 0 for no call.
    comparison: int = 1
    call: int = 0
    #: What differs, by a name that is the same in every mode: `call 2, result['boxes']`.
    path: str = ""
    #: The same place as this mode has it, such as `call 2, output 1` or `jit.save`.
    where: str = ""
    error: str = ""
    #: The innermost line of the user's own code.
    frame: Frame | None = None
    #: For a hang, the user's lines that lead there, the innermost first.
    callers: tuple[Frame, ...] = ()
    #: The name and the value of each side, the reference first.
    sides: tuple[tuple[str, str], ...] = ()
    #: More lines for the message.
    remarks: tuple[str, ...] = ()
    #: The traceback, or the last output of a process that died.
    output: str = ""

    def signature(self) -> str:
        """The same for the same fault, whatever the numbers and paths."""
        words = re.sub(r"\d+", "N", steady_words(self.error))
        return " ".join(filter(None, (self.stage, self.aspect, self.kind, words)))

    def label(self) -> str:
        """Tells the failure from the others of its cell. A known failure lists these."""
        what = steady_words(self.error) if self.kind is Kind.RAISED else ""
        named = f"{self.path}: {self.kind}" if self.path else str(self.kind)
        label = f"{named}: {what}" if what else named
        return f"comparison {self.comparison}, {label}" if self.comparison > 1 else label


class Result(Struct, omit_defaults=True):
    status: Status
    #: All of them, the worst first.
    failures: list[Failure] = []
    notes: list[str] = []
    #: The evidence: for each call of converted code, how many compiled graphs it ran.
    graphs: list[int] = []
    #: The time inside the case's own Paddle calls.
    seconds: float = 0
    #: Code that was generated for the case.
    source: str = ""
    #: The losses of a training run on each side. One that is not finite is `None`.
    curves: dict[str, list[float | None]] = {}
    #: False if the mode has no meaning for the case. There is then no cell.
    applies: bool = True
    #: Whether the case is a test that never used its mode, and so only ran eagerly.
    only_eager: bool = False
    #: The front end that such a test used by itself, where it never used the mode's.
    chose: str = ""
    #: Whether the case would have done the same up to its `jit.save` in every export mode.
    shares_export: bool = True
    #: For a test's worst failure. The case gives the comparison, and its supervisor the whole.
    comparison: Comparison | None = None
    recipe: Recipe | None = None
    #: What a test did in eager, as a packed `Trace`.
    trace: str = ""
    #: What a case that asks a question has found out, as plain data.
    answer: Any = None

    def with_failures(self, *failures: Failure) -> "Result":
        """A copy that has these too, and the worst status among them all."""
        ordered = sorted((*self.failures, *failures), key=lambda failure: failure.status.rank)
        status = ordered[0].status if ordered else self.status
        return msgspec.structs.replace(self, status=status, failures=ordered)


def steady_words(error: str) -> str:
    """The part of an exception's text that stays the same from run to run."""
    if name := _ERROR_NAME.search(error):
        # SOT wraps the same words in an exception of its own.
        words = _start_of(error[name.end() :])
        return words if len(words) >= 12 else _start_of(error[name.start() :])
    return _start_of(error)


def _start_of(text: str) -> str:
    text = _PASSING.split(text, maxsplit=1)[0]
    return (text if len(text) <= 90 else text[:90].rpartition(" ")[0] or text[:90]).strip()
