"""Finds the test file whose import has ended pytest, so that the rest can run without it."""

import time
from dataclasses import replace

import msgspec

from paddlegrid.matrix.pytest_runs import Launch
from paddlegrid.schema.events import Importing
from paddlegrid.schema.messages import tail
from paddlegrid.schema.results import Failure, Kind, Stage, Status


class ImportWatch:
    """Every worker imports the files in one order, so at most one is begun and finished by none."""

    def __init__(self) -> None:
        #: When each file's import began, or `None` once a worker has come through it.
        self._begun: dict[str, float | None] = {}

    def hear(self, event: Importing) -> None:
        begun = self._begun.get(event.row, time.monotonic())
        self._begun[event.row] = None if event.is_over else begun

    def next_try(self, launch: Launch, output: str) -> Launch | None:
        """The same launch with that file marked, if a file is to blame for this one's end."""
        job = launch.job
        unfinished = {row: begun for row, begun in self._begun.items() if begun is not None}
        if not unfinished or unfinished.keys() & job.fatal_imports.keys():
            return None
        row, begun = unfinished.popitem()
        status, kind, what = Status.CRASH, Kind.SIGNAL, "it ends the process"
        if time.monotonic() - begun >= job.import_limit:
            status, kind = Status.TIMEOUT, Kind.TIMEOUT
            what = f"stopped after {job.import_limit:g} s"
        problem = f"the file cannot be imported: {what}"
        failure = Failure(status, Stage.TEST, kind, problem, output=tail(output))
        job = msgspec.structs.replace(job, fatal_imports=job.fatal_imports | {row: failure})
        return replace(launch, job=job)
