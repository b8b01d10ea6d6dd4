"""One invocation of nox: its sessions share an output folder and end in one grid."""

import signal
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path

from paddlegrid.grid.merge import merge
from paddlegrid.grid.model import Grid
from paddlegrid.grid.output import claim_folder, remove_reports, write_reports
from paddlegrid.grid.records import Record, find_records
from paddlegrid.matrix.request import Request
from paddlegrid.matrix.session import plan_record, run_session
from paddlegrid.matrix.venvs import scratch_folder


class Campaign:
    """Owns the output folder from the first session to the grid."""

    def __init__(self, out: Path) -> None:
        self.out = out
        self.records: dict[str, Record] = {}
        self._held = ExitStack()
        self.exchange = self._held.enter_context(scratch_folder())

    def plan(self, requests: Iterable[Request], *, alone: bool = False) -> None:
        """Replaces the earlier results of these sessions, or of all, by missing cells."""
        records = {request.name: plan_record(request, self.out) for request in requests}
        self._held.enter_context(claim_folder(self.out))
        earlier = find_records(self.out) if (self.out / "junit").is_dir() else []
        remove_reports(self.out)
        for old in earlier:
            if alone or any(new.replaces(old) for new in records.values()):
                old.delete()
        for record in records.values():
            record.save()
        self.records = records
        for ending in (signal.SIGTERM, signal.SIGHUP):
            signal.signal(ending, signal.default_int_handler)

    def run(self, request: Request) -> Record:
        record = self.records[request.name]
        run_session(request, record, self.exchange)
        return record

    def finish(self) -> tuple[Grid, set[str]] | None:
        """Writes the grid. Returns it, with the ids of this campaign's environments."""
        with self._held:
            if not self.records:
                return None
            grid = merge(find_records(self.out), partial=True)
            write_reports(grid, self.out)
            return grid, {record.environment for record in self.records.values()}
