"""Everything that one process tells another."""

from typing import Any

from msgspec import Struct

from paddlegrid.schema.cases import AnyCase, PeerArtifacts, Target
from paddlegrid.schema.modes import Mode
from paddlegrid.schema.results import Failure, Result, Stage, Status


class _Event(Struct, frozen=True, tag=True, omit_defaults=True):
    pass


# From a supervisor to its child.


class RunCase(_Event, frozen=True):
    case: AnyCase
    mode: Mode
    #: Where the export modes of this case share what `jit.save` wrote.
    exports: str = ""
    #: A crash or a hang. The case then only writes down the comparison in which that struck.
    rehearses: Failure | None = None
    #: The seconds that it gets, from a child that is itself a supervisor.
    limit: float = 0


# From a child to its supervisor.


class Ready(_Event, frozen=True):
    """A spawned child has started."""


class Entered(_Event, frozen=True):
    """What runs next, in case the process does not live to tell."""

    stage: Stage
    #: Words that follow "crashed": `in eager`, `in jit.save`.
    doing: str
    comparison: int = 1
    call: int = 0


class Drafted(_Event, frozen=True):
    """The result so far, which a crash must not take with it."""

    result: Result


class Finished(_Event, frozen=True):
    result: Result


# From a pytest run to its session. A child's are passed on by its supervisor.


class Probed(_Event, frozen=True):
    facts: dict[str, str]


class Refused(_Event, frozen=True):
    """The process is not what its columns say, and runs no case."""

    status: Status
    reason: str


class Planned(_Event, frozen=True):
    #: See "Run records" in docs/formats.md.
    plan: dict[str, Any]
    #: The column and the failure of each file that cannot be imported.
    broken: dict[str, tuple[Mode, Failure]] = {}


class Importing(_Event, frozen=True):
    """A test file's import begins or is over. pytest may not live through it."""

    row: str
    is_over: bool = False


class CellDone(_Event, frozen=True):
    row: str
    mode: Mode
    result: Result
    seconds: float
    #: The test's code, with the row's first cell.
    source: str = ""


class RowDone(_Event, frozen=True):
    row: str
    failed: bool


class Imported(_Event, frozen=True):
    """The user's own files that a test has loaded, so that `--resume` sees their edits."""

    files: list[str]


class MachineFault(_Event, frozen=True):
    """Ends the run. No later cell can be trusted."""

    reason: str


class Ended(_Event, frozen=True):
    interrupted: bool
    failed: bool


class Question(_Event, frozen=True):
    """The session writes an `Answer` to the file `reply_to`."""

    reply_to: str


class HowDidItGo(Question, frozen=True):
    """What have the earlier front ends found of this test?"""

    row: str


class ArtifactsWanted(Question, frozen=True):
    """What has a release left of a model? With no release, the one that is the reference."""

    target: Target
    release: str = ""
    #: A release that is named also exports the model, unless this is False.
    needs_export: bool = True
    #: Whether it also has to measure the noise of its results.
    needs_noise: bool = False


class Answer(_Event, frozen=True):
    #: Whether the test never converts, and the modes in which it has failed.
    only_eager: bool = False
    failed_in: list[Mode] = []
    #: A digest of its trace in the run's last session, if it has one.
    other_trace: str = ""
    artifacts: PeerArtifacts | None = None


Event = (
    RunCase | Ready | Entered | Drafted | Finished
    | Probed | Refused | Planned | CellDone | RowDone | Imported | MachineFault | Ended
    | Importing | HowDidItGo | ArtifactsWanted | Answer
)  # fmt: skip
