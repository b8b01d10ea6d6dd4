"""Follows the pytest run of one front end, and stores what it tells as it tells it."""

import re
from collections import defaultdict
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import NoReturn

import msgspec

from paddlegrid.app.fatal_imports import ImportWatch
from paddlegrid.app.peers import Peers
from paddlegrid.app.progress import RowCount
from paddlegrid.app.resume import KeptCells
from paddlegrid.grid.journal import Journal
from paddlegrid.grid.model import cell_of
from paddlegrid.grid.records import Record
from paddlegrid.matrix.pytest_runs import Launch
from paddlegrid.schema.errors import UsageError
from paddlegrid.schema.events import (
    Answer,
    ArtifactsWanted,
    CellDone,
    Ended,
    Event,
    HowDidItGo,
    Imported,
    Importing,
    MachineFault,
    Planned,
    Probed,
    Refused,
    RowDone,
)
from paddlegrid.schema.expectations import literal
from paddlegrid.schema.messages import headline
from paddlegrid.schema.modes import Mode
from paddlegrid.schema.results import Result, Status
from paddlegrid.system.channel import reply
from paddlegrid.system.digests import digest, file_digest
from paddlegrid.system.machine import lack_of_room, refused_write


class FrontRun:
    def __init__(self, launch: Launch, record: Record, session: "SessionState") -> None:
        self.launch, self._record, self._session = launch, record, session
        self._front = record.fronts[launch.job.front]
        self._journal = Journal(record.junit_file(launch.job.front), record.token)
        self._journal.start()
        self.code: int | None = None
        self._output = ""
        self._ended: Ended | None = None
        self._refusal: Refused | None = None
        #: Why the machine cannot go on, and why it spoiled a cell.
        self._fault = self._spoiled = ""
        self._imports: dict[str, str] = {}
        self._stored_imports: set[str] = set()
        self._finished_rows: set[str] = set()
        self._import_watch = ImportWatch()
        #: The launch to try next, if a file's import has ended this one.
        self.retry: Launch | None = None

    def hear(self, event: Event) -> None:
        if isinstance(event, CellDone):
            self._store(event)
        elif isinstance(event, RowDone):
            self._finished_rows.add(event.row)
            self._session.count.count(failed=event.failed)
        elif isinstance(event, Imported):
            new = set(event.files) - self._stored_imports
            self._imports |= {file: file_digest(Path(file)) for file in sorted(new)}
            self._stored_imports |= new
        elif isinstance(event, Importing):
            self._import_watch.hear(event)
        elif isinstance(event, Probed):
            self._front.facts = event.facts | self._front.facts
        elif isinstance(event, Planned) and self._front.plan is None:
            # Stored at once, so that even a killed run shows what it lacks.
            self._front.plan, self._front.note = event.plan, "no result came back"
            self._record.save()
            self._session.count.expect(event.plan["selected"])
            self._store_files(event)
        elif isinstance(event, Refused):
            self._refusal = event
        elif isinstance(event, Ended):
            self._ended = event
        elif isinstance(event, MachineFault):
            self._stop(event.reason)
        elif isinstance(event, ArtifactsWanted):
            reply(event, self._session.peers.answer(event))
        elif isinstance(event, HowDidItGo):
            self._session.waiting.append((self, event))
        self._session.answer_the_waiting()

    def exited(self, code: int, output: str) -> None:
        self.code, self._output = code, output
        self._session.answer_the_waiting()

    def is_done_with(self, row: str) -> bool:
        plan = self._front.plan
        unplanned = plan is not None and row not in plan["rows"]
        return self.code is not None or unplanned or row in self._finished_rows

    def _stop(self, fault: str) -> NoReturn:
        self._fault = fault
        raise UsageError(fault)

    def _store_files(self, planned: Planned) -> None:
        """A file has a cell if it cannot be imported, or if a known failure still says so."""
        job = self.launch.job
        for row, (mode, failure) in planned.broken.items():
            self._store(CellDone(row, mode, Result(failure.status, [failure]), 0))
        if job.front is next(iter(self._record.fronts)):
            known = {test for rule in job.expected.get(Mode.EAGER, ()) for test in rule.tests}
            for row in (row for row in planned.plan["imported"] if literal(row) in known):
                result = Result(Status.PASS, notes=["the file can be imported"])
                self._store(CellDone(row, Mode.EAGER, result, 0))

    def _store(self, done: CellDone) -> None:
        result = self._unless_spoiled(done.result)
        if result.only_eager:
            self._session.only_eager.add(done.row)
            self._session.traces[done.row] = digest([result.trace])
        if result.status.failed:
            self._session.failed_in[done.row].append(done.mode)
        cell = cell_of(result, ran=_now()) if result.applies else None
        imports, self._imports = self._imports, {}
        try:
            self._journal.add(
                done.row,
                done.mode,
                cell,
                source=done.source,
                trace=result.trace,
                imports=imports,
                seconds=done.seconds,
                own_seconds=result.seconds,
            )
        except OSError as error:
            self._stop(f"the machine cannot go on: {error.filename}: {error.strerror}")

    def _unless_spoiled(self, result: Result) -> Result:
        """A case may write anywhere. A disk that refuses it costs that cell, and not the run."""
        for failure in result.failures:
            if refused_write(" ".join([failure.problem, failure.error, *failure.remarks])):
                failure = msgspec.structs.replace(
                    failure, status=Status.MISSING, where="the machine refused a write"
                )
            if failure.status is Status.MISSING:
                self._spoiled = headline(failure)
                return msgspec.structs.replace(result, status=Status.MISSING, failures=[failure])
        return result

    def conclude(self) -> None:
        """Says in the record how the run ended, and closes its JUnit file."""
        front, job, ended = self._front, self.launch.job, self._ended
        stopped_early = front.plan is None or not ended or ended.failed
        # Ctrl-C, or an error beside it, has made us kill pytest or never start it.
        was_cut_off = self.code is None and not ended
        has_died, new_fault = front.plan is None and self.code is not None, ""
        if not self._fault and (self._refusal or stopped_early):
            self._fault = new_fault = lack_of_room([Path(job.scratch), self._record.folder])
        if self._fault:
            front.note, front.broken = self._fault, True
        elif self._refusal:
            front.status, front.note = self._refusal.status, self._refusal.reason
            front.broken = front.status is Status.MISSING
        elif (ended and ended.interrupted) or was_cut_off:
            front.note = "the run was interrupted"
        elif has_died and (retry := self._import_watch.next_try(self.launch, self._output)):
            self.retry = retry
        elif stopped_early:
            self._record.log_file(job.front).write_text(self._output, encoding="utf-8")
            errors = dict.fromkeys(re.findall(r"\b(?:\w+Error|ERROR|error): .*", self._output))
            said = "; ".join(errors)[:400] or self._output.strip()[-400:] or "it printed nothing"
            front.note, front.broken = f"pytest stopped early: {said}", True
        elif self._spoiled:
            front.note, front.broken = self._spoiled, True
        # On a full disk the file stays open, and is read like that of a killed run.
        with suppress(OSError) if self._fault else nullcontext():
            if front.plan and not self._refusal:
                self._session.kept.copy_to(self._journal, front.plan, job.shard[0])
            self._journal.close()
            front.reported = True
        if new_fault:
            raise UsageError(new_fault)


@dataclass
class SessionState:
    """What the front ends of one session share."""

    peers: Peers
    kept: KeptCells
    count: RowCount = field(init=False)
    #: Those that run side by side now, in order.
    runs: list[FrontRun] = field(default_factory=list)
    #: The tests that have run once and never converted.
    only_eager: set[str] = field(default_factory=set)
    #: For each test, the modes in which it has failed.
    failed_in: dict[str, list[Mode]] = field(default_factory=lambda: defaultdict(list))
    #: A digest of the trace of each such test: in this session, and in the run's earlier ones.
    traces: dict[str, str] = field(default_factory=dict)
    earlier_traces: dict[str, str] = field(default_factory=dict)
    waiting: list[tuple[FrontRun, HowDidItGo]] = field(default_factory=list)

    def answer_the_waiting(self) -> None:
        """How a test went is known once the earlier front ends have had their turn."""
        for run, question in list(self.waiting):
            if all(one.is_done_with(question.row) for one in self.runs[: self.runs.index(run)]):
                self.waiting.remove((run, question))
                kept = self.kept.cells.get(question.row, {})
                failed = [mode for mode, cell in kept.items() if cell and cell.status.failed]
                failed += self.failed_in.get(question.row, ())
                other = self.earlier_traces.get(question.row, "")
                reply(question, Answer(question.row in self.only_eager, failed, other))


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")
