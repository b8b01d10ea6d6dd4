"""One `Run`, which nox and the command line both call.

nox calls `plan`, `run_session` for each request, and `finish`. The command line calls `run_all` in
place of the first two. The sessions share an output folder and end in one grid.
"""

import os
import signal
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from datetime import datetime, timedelta
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple

from paddlegrid.app.fingerprint import suite_of
from paddlegrid.app.peers import Exchange
from paddlegrid.app.session import plan_record, run_side_by_side, session_steps
from paddlegrid.grid.across.cells import with_cells_of, with_eager_cells
from paddlegrid.grid.history import History
from paddlegrid.grid.merge import histories, merge, own_results
from paddlegrid.grid.model import Grid
from paddlegrid.grid.output import claim_folder, is_outdated, mark_outdated, write_reports
from paddlegrid.grid.records import Record
from paddlegrid.grid.render.terminal import summary
from paddlegrid.grid.store import same_suite, set_aside, stored_runs
from paddlegrid.matrix.request import Request
from paddlegrid.matrix.venvs import scratch_folder
from paddlegrid.schema.errors import UsageError
from paddlegrid.schema.results import Status
from paddlegrid.system.escape import one_line, plain
from paddlegrid.system.known_files import known_place
from paddlegrid.system.machine import require_room


class Grids(NamedTuple):
    #: The cells of this run alone.
    own: Grid
    #: All that the folder holds.
    stored: Grid


class Ending(NamedTuple):
    """How a session ended."""

    outcome: Literal["passed", "skipped", "failed", "broken"]
    reason: str = ""


class Run:
    """Owns the output folder from the first session to the grid."""

    def __init__(
        self, out: Path, requests: Iterable[Request], exchange: Exchange | None = None
    ) -> None:
        """Raises at once if the folder cannot take the results of these requests.

        An `exchange` that is given outlives the run.
        """
        self.out = out
        self.records: dict[str, Record] = {}
        self._misused: set[str] = set()
        with ExitStack() as stack:
            stack.enter_context(claim_folder(out))
            require_room(out, Path(tempfile.gettempdir()))
            self._earlier, self._was_outdated = stored_runs(out), is_outdated(out)
            self.requests = {one.name: self._with_stored_root(one) for one in requests}
            self._other_suites = self._find_other_suites()
            self.exchange = exchange or Exchange(stack.enter_context(scratch_folder()))
            self._held = stack.pop_all()

    def _with_stored_root(self, request: Request) -> Request:
        """A part of the tests that ran before keeps its row ids, even with no known failures."""
        if request.target or known_place(request.root).exists():
            return request
        wanted = [Path(path.partition("::")[0]) for path in request.paths]
        for run in (run for run in self._earlier if run.suite.kind == "tests" and run.plans):
            named = [Path(path.partition("::")[0]) for path in run.setup["paths"]]
            if all(any(map(path.is_relative_to, named)) for path in wanted):
                return replace(request, stored_root=Path(run.setup["root"]))
        return request

    def _find_other_suites(self) -> list[Record]:
        """The runs that have to make way: checks of other models, and runs with no results."""
        suite = suite_of(next(iter(self.requests.values())))
        if suite.kind == "model":
            # One file of a model can be the same while the modules beside it differ.
            suite = replace(suite, digest="")
        others = [run for run in self._earlier if not same_suite(run.suite, suite)]
        for run in others:
            if run.plans and not run.suite.kind == suite.kind == "model":
                raise UsageError(
                    f"{self.out} holds results of {run.suite}, which cannot be mixed with {suite}:"
                    " give another --out"
                )
        return others

    def plan(self) -> None:
        """Stores a record for each session, so that one that never starts shows as missing."""
        records = {name: plan_record(one, self.out) for name, one in self.requests.items()}
        mark_outdated(self.out)
        self._make_way()
        for record in records.values():
            # A run from a machine whose clock is ahead must not hide this one.
            record.started = max([record.started, *map(_just_after, self._earlier)])
            record.save()
        self.records = records
        for ending in (signal.SIGTERM, signal.SIGHUP):
            signal.signal(ending, signal.default_int_handler)

    def _make_way(self) -> None:
        for run in self._other_suites:
            self._earlier.remove(run)
            if not run.plans:
                run.delete()
        if checks := [run for run in self._other_suites if run.plans]:
            aside = set_aside(checks, self.out)
            print(one_line(f"{checks[0].suite} has moved to {aside}"), file=sys.stderr)

    def run_session(self, name: str) -> Ending:
        self._run_sessions([name])
        return self._ending(name)

    def _run_sessions(self, names: list[str]) -> None:
        sessions = {
            one: session_steps(self.requests[one], self.records[one], self.exchange, self._earlier)
            for one in names
        }
        self._misused |= {name for name, ran in run_side_by_side(sessions).items() if not ran}

    def _ending(self, name: str) -> Ending:
        record = self.records[name]
        fronts = list(record.fronts.values())
        if record.broken:
            return Ending("broken", plain(next(front.note for front in fronts if front.broken)))
        if all(front.status is Status.SKIPPED for front in fronts):
            return Ending("skipped", fronts[0].note)
        grid = merge([record], partial=True)
        # Whether a check has shown enough depends on all its releases.
        if grid.has_surprises if record.suite.kind == "model" else grid.unexpected:
            return Ending("failed", "unexpected results")
        # Eager is compared once every release has run, so the last session answers for that.
        if name == list(self.requests)[-1] and self._has_new_eager_changes():
            return Ending("failed", "unexpected changes of eager")
        return Ending("passed")

    def _has_new_eager_changes(self) -> bool:
        return any(cell.against and cell.surprise for _, _, cell in self._merged[0].own.cells())

    def run_all(self) -> int:
        """Plans and runs every session, and returns the exit code."""
        self.plan()
        outcomes = set()
        for names in _turns(self.requests):
            self._run_sessions(names)
            for name in names:
                outcome, reason = self._ending(name)
                outcomes.add(outcome)
                print(f"{name} {outcome}" + (reason and f": {reason}"), file=sys.stderr)
        if "broken" in outcomes or (
            self._misused == self.requests.keys() and "skipped" in outcomes
        ):
            return 2
        if checks := [run for run in self.records.values() if run.suite.kind == "model"]:
            return int(merge(checks, partial=True).unexpected)
        return int("failed" in outcomes or self._has_new_eager_changes())

    def finish_with_summary(self) -> None:
        if grids := self.finish():
            print(summary(grids.own, self.out, grids.stored), flush=True)

    def finish(self) -> Grids | None:
        """Writes the grid, unless the run was only a slip in pytest's arguments."""
        with self._held:
            own = list(self.records.values())
            if not own:
                return None
            if self._misused == self.records.keys():
                for record in own:
                    record.delete()
                mark_outdated(self.out, self._was_outdated)
                return None
            grids, superseded = self._merged
            write_reports(grids.stored, self.out)
            for record in superseded:
                record.delete()
            return grids

    @cached_property
    def _merged(self) -> tuple[Grids, list[Record]]:
        """The grids, and the runs that no longer show in them. It is for after the last session."""
        own, superseded = list(self.records.values()), list[Record]()

        def noting_the_superseded() -> Iterator[History]:
            for history in histories([*self._earlier, *own]):
                superseded.extend(history.superseded())
                yield history

        stored = with_eager_cells(own_results(noting_the_superseded(), partial=True))
        if not self._earlier:
            return Grids(stored, stored), superseded
        alone = own_results(histories(own), partial=True)
        return Grids(with_cells_of(stored, alone), stored), superseded


def _turns(requests: dict[str, Request]) -> list[list[str]]:
    """The sessions in order, with those that run side by side in one list."""
    turns: list[list[str]] = []
    for name, request in requests.items():
        if turns and len(turns[-1]) == 1 and _may_overlap(requests[turns[-1][0]], request):
            turns[-1].append(name)
        else:
            turns.append([name])
    return turns


def _may_overlap(first: Request, second: Request) -> bool:
    """A check's two front ends on one release do, even where each has its own IR, as on 2.6.

    Releases take turns, since a later one has to know whether an earlier one's export hangs.
    """
    return (
        first.target is not None
        and first.environment.device == "cpu"
        and len(os.sched_getaffinity(0)) > 1
        and first.environment.build == second.environment.build
        and len(first.fronts()) == len(second.fronts()) == 1
        and not any(mode.spec.exports for mode in second.wanted_modes())
    )


def _just_after(run: Record) -> str:
    moment = datetime.fromisoformat(run.started) + timedelta(microseconds=1)
    return moment.isoformat(timespec="microseconds")
