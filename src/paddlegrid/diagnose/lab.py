"""Where a diagnosis runs its cases."""

from pathlib import Path
from typing import Protocol

from paddlegrid.schema.cases import AnyCase
from paddlegrid.schema.results import Result
from paddlegrid.schema.workloads import Place


class OutOfTimeError(Exception):
    """The time for the diagnosis is over."""


class Lab(Protocol):
    #: A folder that every environment can read and write.
    scratch: Path
    #: When the time is over, on the monotonic clock.
    deadline: float

    def run(self, case: AnyCase, place: Place, limit: float | None = None) -> Result:
        """Runs it once, in a process of its own. With no `limit`, it gets that of a cell.

        Raises `OutOfTimeError` in place of a result that the diagnosis cannot wait for.
        """
