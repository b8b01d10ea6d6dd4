"""One case in one mode, while it runs."""

import operator
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec
import paddle

from paddlegrid.parity.compat.evidence import Evidence, watching
from paddlegrid.parity.engine.errors import Halt, NotApplicableError, failure_of
from paddlegrid.parity.engine.judge import Judge
from paddlegrid.parity.engine.outcomes import Outcome
from paddlegrid.parity.engine.tracer import Tracer
from paddlegrid.schema.cases import Adjustment
from paddlegrid.schema.events import Drafted, Entered, Event
from paddlegrid.schema.messages import graphs_note
from paddlegrid.schema.modes import Mode
from paddlegrid.schema.results import Failure, Kind, Result, Stage, Status
from paddlegrid.schema.tolerances import is_loose
from paddlegrid.system.warning_filters import warnings_not_raised

_FREED_MEMORY = Failure(
    Status.FLAKY,
    Stage.CONVERT,
    Kind.FREED_MEMORY,
    "Paddle can read freed memory as it builds a tensor loop here, and then crashes or goes wrong",
    remarks=("the loop's body sets a name that had no value before the loop",),
)


@dataclass
class Trial:
    """Collects what a case finds, and keeps the supervisor told in case the process dies."""

    mode: Mode
    ir: str
    tell: Callable[[Event], None] = lambda event: None
    #: Where the case's export modes share what `jit.save` wrote. With none, each saves anew.
    exports: Path | None = None
    draft: Result = field(default_factory=lambda: Result(Status.PASS))
    #: How many comparisons have started, and how many of them the mode had no meaning for.
    comparisons: int = 0
    inapplicable: int = 0
    fell_back: bool = False
    #: `skipped` or `unsupported`, if the case or a part of it was.
    ruled_out: Status | None = None
    #: Whether a comparison that fails is written down for a script.
    records: bool = False
    #: Whether the case is a generated program, which may magnify a rounding in any way.
    is_generated: bool = False
    #: The crash or the hang of an earlier process, whose comparison is only to be written down.
    rehearses: Failure | None = None
    #: Takes what a test does in eager.
    tracer: Tracer = field(default_factory=Tracer)
    #: How the earlier tries for that trace have died. It leaves those steps out.
    deaths: tuple[Failure, ...] = ()
    adjustment: Adjustment = field(default_factory=Adjustment)
    #: Calls a function that builds a graph. A sandbox has a quicker way than the plain one.
    build: Callable[[Callable[[], Any]], Any] = operator.call

    @property
    def is_loose(self) -> bool:
        return is_loose(self.mode, "gpu" if paddle.is_compiled_with_cuda() else "cpu")

    def enter(self, stage: Stage, doing: str, call: int = 0) -> None:
        """Says what runs next, in words that follow "crashed"."""
        comparison = 1 if stage is Stage.TEST else max(1, self.comparisons)
        self.tell(Entered(stage, doing, comparison, call))

    def update(self, **fields: Any) -> None:
        self.draft = msgspec.structs.replace(self.draft, **fields)
        self.tell(Drafted(self.draft))

    def note(self, text: str) -> None:
        if text not in self.draft.notes:
            self.draft.notes.append(text)

    def fail(self, *failures: Failure) -> None:
        """Adds the failures of the comparison that is running."""
        numbered = (
            msgspec.structs.replace(failure, comparison=max(1, self.comparisons))
            for failure in failures
        )
        if failures:
            self.draft = self.draft.with_failures(*numbered)
            self.update()

    def halt(self, halt: Halt) -> None:
        if isinstance(halt.reason, Failure):
            self.fail(halt.reason)
        else:
            self.ruled_out = self.ruled_out or halt.status
            self.note(halt.reason)

    @contextmanager
    def running(self) -> Iterator[None]:
        """A case that is a plain value. What it raises goes into the result."""
        try:
            yield
        except Halt as halt:
            self.halt(halt)
        except Exception as error:
            self.fail(failure_of(error, Status.INCONCLUSIVE, Stage.TEST, "the case itself raises"))

    @contextmanager
    def comparing(self) -> Iterator[None]:
        """One comparison. However it ends, the case goes on, so that no failure hides the next."""
        self.comparisons += 1
        try:
            with self.watching(), warnings_not_raised():
                yield
        except NotApplicableError:
            self.inapplicable += 1
        except Halt as halt:
            self.halt(halt)
        self.enter(Stage.TEST, "in the test")

    @contextmanager
    def watching(self, evidence: Evidence | None = None) -> Iterator[Evidence]:
        """Fails a case whose outcome in a user's process is down to chance, whatever it is here."""
        with watching(evidence) as seen:
            try:
                yield seen
            finally:
                if seen.freed_memory:
                    self.fail(_FREED_MEMORY)

    def judge(self, judge: Judge, outcomes: list[Outcome]) -> None:
        self.fail(*judge.failures(outcomes))
        for note in judge.notes:
            self.note(note)
        self.draft.graphs += [one.graphs for one in outcomes if one.graphs is not None]
        self.fell_back |= any(one.fell_back for one in outcomes)

    @contextmanager
    def timing(self) -> Iterator[None]:
        start = time.perf_counter()
        try:
            yield
        finally:
            self.draft.seconds += time.perf_counter() - start

    def result(self) -> Result:
        draft = self.draft
        draft.shares_export &= self.comparisons == 1
        if draft.failures:
            return draft
        draft.source = ""
        if self.ruled_out:
            draft.status = self.ruled_out
        elif self.inapplicable == self.comparisons > 0:
            draft.status, draft.applies = Status.SKIPPED, False
        elif self.fell_back or (draft.graphs and self.mode.front_end == "sot"):
            draft.status = Status.FALLBACK if self.fell_back else Status.PASS
            draft.notes.insert(0, graphs_note(draft.graphs))
        return draft
