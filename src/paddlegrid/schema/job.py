"""What a session tells one pytest run."""

import os
from functools import cache
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from paddlegrid.schema.cases import ModelCase
from paddlegrid.schema.errors import UsageError
from paddlegrid.schema.expectations import Expectation
from paddlegrid.schema.modes import Mode
from paddlegrid.schema.results import Failure

#: Names the file of the job. The session also finds stray processes by it.
JOB_VARIABLE = "PADDLEGRID_JOB"
#: "none" runs a case in the calling process.
Isolation = Literal["fork", "spawn", "none"]


class Job(Struct, frozen=True, kw_only=True):
    """One front end of one environment."""

    device: str
    paddle: str
    #: Where that Paddle is installed.
    paddle_folder: str
    ir: str
    modes: list[Mode]
    root: str
    paths: list[str]
    scratch: str
    #: The named pipe that takes the run's events.
    channel: str
    timeout: float
    isolation: Isolation = "fork"
    full: bool = False
    #: This part and the number of parts.
    shard: tuple[int, int] = (1, 1)
    #: The id of each GPU, and the MiB that are free on it.
    gpus: dict[str, int] = {}
    #: The releases to compare with, and this environment's own name among them.
    peers: list[str] = []
    build: str = ""
    #: The rows of `paddlegrid check`. With these, no file is collected.
    cases: list[ModelCase] = []
    #: For each row, the modes whose cells `--resume` keeps.
    kept: dict[str, list[Mode]] = {}
    #: The modes of the session's later pytest runs.
    later_modes: list[Mode] = []
    #: Whether any of the session's pytest runs has the mode `eager`.
    traces: bool = False
    #: For each file whose import has ended pytest, how it did so.
    fatal_imports: dict[str, Failure] = {}
    #: For each mode, the failures that need no second run, since they are known.
    expected: dict[Mode, list[Expectation]] = {}

    @property
    def front(self) -> Mode:
        return self.modes[0].front

    @property
    def import_limit(self) -> float:
        """Seconds for one test file. A first import compiles all that it loads."""
        return max(self.timeout, 120)


@cache
def current_job() -> Job:
    if JOB_VARIABLE not in os.environ:
        raise UsageError("these tests need a session: start them with `paddlegrid run` or `nox`")
    return msgspec.json.decode(Path(os.environ[JOB_VARIABLE]).read_bytes(), type=Job)
