"""What `paddlegrid check` has seen of a model, and what its diagnosis makes of that."""

from dataclasses import dataclass, field

from paddlegrid.schema.cases import ModelCase
from paddlegrid.schema.modes import Mode
from paddlegrid.schema.results import Failure, Frame, Kind, Stage, Status
from paddlegrid.schema.workloads import Place, Workload


@dataclass(frozen=True)
class Observation:
    """One cell of a check."""

    case: ModelCase
    environment: str
    #: The release's number, its name among the run's builds, and what a sentence calls it.
    paddle: str
    build: str
    release: str
    ir: str
    mode: Mode
    status: Status
    failures: tuple[Failure, ...] = ()
    message: str = ""
    #: The name and the value of each side of its worst failure.
    sides: tuple[tuple[str, str], ...] = ()
    #: Whether the team has accepted it, and whether it is a limit that any model would meet.
    is_known: bool = False
    is_format_limit: bool = False

    @property
    def place(self) -> Place:
        return Place(self.environment, self.mode)

    @property
    def workload(self) -> Workload:
        return Workload(self.case, self.place)

    @property
    def eager_raises(self) -> bool:
        return any((one.stage, one.kind) == (Stage.EAGER, Kind.RAISED) for one in self.failures[:1])

    @property
    def is_unjudged(self) -> bool:
        if self.status.failed and not self.failures:
            return True
        return self.status in (Status.INCONCLUSIVE, Status.MISSING) and not self.eager_raises

    @property
    def is_fault(self) -> bool:
        return bool(self.failures) and not (self.is_unjudged or self.is_format_limit)


@dataclass
class Where:
    #: The guilty line, and the lines that lead to it. Empty if it has none, or none was found.
    frames: tuple[Frame, ...] = ()
    layer: str = ""
    #: For a saved model.
    operator: str = ""
    #: What else the fault needs: the earlier lines, each with its sublayer.
    needs: tuple[tuple[Frame | None, str], ...] = ()
    #: A function that the fault is in, if it goes away once that is taken apart.
    inside: Frame | None = None
    #: Why it is not known, or is not known more closely.
    remark: str = ""


@dataclass
class Fix:
    code: str
    #: The runs of the whole model that were judged right.
    attempts: list[Workload] = field(default_factory=list)
    #: The cells that it stands in for.
    mends: list[Observation] = field(default_factory=list)

    @property
    def timed(self) -> Workload:
        """The one whose latency is shown: the last mode of the first task."""
        return [one for one in self.attempts if one.case == self.attempts[0].case][-1]


@dataclass
class Finding:
    """One fault, however many cells show it. The first cell is the one that was studied."""

    cells: list[Observation]
    where: Where = field(default_factory=Where)
    #: The guilty statements, and the shrunk test if there is one.
    code: str = ""
    source: str = ""
    #: How those statements fail on their own.
    own_failure: Failure | None = None
    #: The passes and flags without which it goes away, and the operators of a saved model.
    passes: tuple[str, ...] = ()
    operators: tuple[str, ...] = ()
    fixes: list[Fix] = field(default_factory=list)
    #: The path of its script, or else why it has none.
    script: str = ""
    no_script: str = "there was no time left"
