"""Lays the runs of one environment over each other, oldest first.

A run gives each cell that it planned either a result or a gap. A result replaces the one before
it. A gap, which is mostly a `missing` cell, shows only where the folder has no result at all:

    Monday     test_a pass    test_b error    test_c gap
    Tuesday    test_a crash   test_b gap
    the grid   test_a crash   test_b error    test_c gap

A result may also say that there is no cell: the mode does not apply, or the test is gone.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from paddlegrid.grid.junit import read_results
from paddlegrid.grid.model import Cell, StoredTrace
from paddlegrid.grid.records import Build, FrontRecord, Record
from paddlegrid.schema.modes import Mode
from paddlegrid.schema.results import IMPORT_ROW, Status
from paddlegrid.schema.rows import depends_on, is_file_row

#: The row that stands for all tests, where no session got as far as collecting them.
WHOLE_SUITE = "(every test)"

#: An uncollected file with one of these was left out. With any other, it has a failing cell.
_LEFT_OUT = (Status.SKIPPED, Status.MISSING)

#: A row's id and a mode.
Place = tuple[str, Mode]


class Entry(NamedTuple):
    """A result or a gap, and the run that it is from."""

    cell: Cell | None
    run: Record
    #: Whether it is a gap for a shard of which the folder has no run.
    absent_shard: bool = False
    #: In `eager`: what the row did, packed.
    trace: str = ""


def planned_rows(records: list[Record]) -> dict[Mode, set[str]]:
    """For each mode, the rows that some session planned."""
    rows: dict[Mode, set[str]] = defaultdict(set)
    for plan in (plan for record in records for plan in record.plans):
        for row, (_, modes) in plan["rows"].items():
            for mode in modes:
                rows[mode].add(row)
    return rows


class History:
    def __init__(self, runs: list[Record], planned: dict[Mode, set[str]]) -> None:
        """`planned` has the rows to show as gaps where a run could not collect its own."""
        self.runs, self._planned = runs, planned
        self.results: dict[Place, Entry] = {}
        self._gaps: dict[Place, Entry] = {}
        #: Each row's newest source, and the run that it is from.
        self.sources: dict[str, tuple[str, Record]] = {}
        #: For each run, a digest of each of the user's files that it imported.
        self.imports: dict[Record, dict[str, str]] = defaultdict(dict)
        #: For each mode, the last run that was asked for it.
        self.latest = {mode: run for run in runs for f in run.fronts.values() for mode in f.modes}
        #: The build that the environment had last. A nightly's change from day to day.
        self.build = next((run.build for run in reversed(runs) if run.build), None)
        for run in runs:
            self._add(run)

    def columns(self) -> dict[tuple[Build | None, Mode], dict[str, Entry]]:
        """What the grid shows, by row. Results of an earlier build stay apart from the rest."""
        shown: dict[tuple[Build | None, Mode], dict[str, Entry]] = defaultdict(dict)
        for (row, mode), result in self.results.items():
            if result.cell:
                shown[result.run.build, mode][row] = result
        for (row, mode), gap in self._gaps.items():
            if gap.run.build in (None, self.build) and not self._covers((row, mode), gap):
                shown[self.build, mode][row] = gap
        for mode, run in self.latest.items():
            front = run.fronts[mode.front]
            if _collected_nothing(front) and (self.build, mode) not in shown:
                gap = Entry(Cell(front.status, front.note, ran=run.start_second), run)
                whole = () if mode is Mode.EAGER and len(front.modes) > 1 else (WHOLE_SUITE,)
                for row in self._planned[mode] or whole:
                    shown[self.build, mode][row] = gap
        return shown

    def traces(self) -> dict[str, StoredTrace]:
        """By row, those of the build that the environment had last."""
        imports: dict[Record, dict[str, set[str]]] = defaultdict(dict)
        for run, files in self.imports.items():
            for file, value in files.items():
                imports[run].setdefault("/".join(file.split("/")[-2:]), set()).add(value)
        return {
            row: StoredTrace(
                trace,
                self.sources.get(row, ("",))[0],
                cell.ran if cell else run.start_second,
                run.rerun,
                (run.suite.digest, run.fingerprint.get("paddlegrid", "")),
                imports[run],
            )
            for (row, _), (cell, run, _, trace) in self.results.items()
            if trace and run.build == self.build
        }

    def _covers(self, place: Place, gap: Entry) -> bool:
        result = self.results.get(place)
        if result is None:
            return False
        if result.cell is None:
            return result.run.started >= gap.run.started
        return result.run.build == self.build

    def shortfall(self, mode: Mode) -> str:
        """Why older results show where the last run of a mode should have given new ones."""
        run = self.latest.get(mode)
        if run is None or len(self.runs) == 1:
            return ""
        front = run.fronts[mode.front]
        for place, result in self.results.items():
            older = place[1] is mode and result.cell and result.run is not run
            if older and result.run.build == self.build:
                if _collected_nothing(front):
                    return front.note
                gap = self._gaps.get(place)
                if gap and gap.cell and gap.run is run and not gap.absent_shard:
                    return gap.cell.headline
        return ""

    def superseded(self) -> list[Record]:
        """The runs that the grid would be the same without, oldest first."""
        needed = {*self.latest.values(), *(result.run for result in self.results.values())}
        needed |= {entry.run for rows in self.columns().values() for entry in rows.values()}
        return [run for run in self.runs if run not in needed]

    def _add(self, run: Record) -> None:
        answered: set[Place] = set()
        for name, front in run.fronts.items():
            note = front.note
            if run.junit_file(name).exists():
                answered |= self._add_stored(run, name)
            elif front.reported:
                note = f"{run.junit_file(name).name} is not in the folder"
            if front.plan:
                lacking = Cell(front.status, note, ran=run.start_second)
                self._add_unanswered(run, name, front.plan, lacking, answered)
                self._remove_broken(run, front, front.plan)
                self._add_uncollected(run, front, front.plan)
        if answered:
            self._remove_gone(run)
        if run.import_error:
            cell = Cell(Status.ERROR, run.import_error, ran=run.start_second)
            self.results[IMPORT_ROW, Mode.EAGER] = Entry(cell, run)
        elif run.import_error is not None:
            self._remove((IMPORT_ROW, Mode.EAGER), run)

    def _add_stored(self, run: Record, front: Mode) -> set[Place]:
        answered = set()
        for row, source, cells, imports, trace in read_results(run, front):
            if source:
                self.sources[row] = source, run
            self.imports[run] |= imports
            for mode, cell in cells.items():
                lacking = cell and cell.status is Status.MISSING
                (self._gaps if lacking else self.results)[row, mode] = Entry(cell, run, trace=trace)
                answered.add((row, mode))
        return answered

    def _add_unanswered(
        self, run: Record, front: Mode, plan: dict[str, Any], lacking: Cell, answered: set[Place]
    ) -> None:
        own, parts = run.shard
        # That a release lacks a front end is a result. No other reason for not running is.
        table = self.results if lacking.status is Status.UNSUPPORTED else self._gaps
        gaps = {part: self._gap_of_shard(run, front, part) for part in range(1, parts + 1)}
        for row, (part, modes) in plan["rows"].items():
            for place in ((row, Mode(mode)) for mode in modes):
                if part == own:
                    if place not in answered:
                        table[place] = Entry(lacking, run)
                elif not self._has_own_gap(place, run.build):
                    self._gaps[place] = gaps[part]

    def _has_own_gap(self, place: Place, build: Build | None) -> bool:
        gap = self._gaps.get(place)
        return gap is not None and not gap.absent_shard and gap.run.build in (None, build)

    def _gap_of_shard(self, run: Record, front: Mode, part: int) -> Entry:
        shard = part, run.shard[1]
        for other in reversed(self.runs):
            stopped = other.fronts.get(front) if other.build in (None, run.build) else None
            if other.shard == shard and stopped and not stopped.plan:
                return Entry(Cell(stopped.status, stopped.note, ran=other.start_second), other)
        note = f"shard {part}/{shard[1]} is absent"
        return Entry(Cell(Status.MISSING, note, ran=run.start_second), run, absent_shard=True)

    def _add_uncollected(self, run: Record, front: FrontRecord, plan: dict[str, Any]) -> None:
        """Stands in for the rows that other runs found in a file that this one left out."""
        for file, (status, message) in plan["errors"].items():
            if Status(status) not in _LEFT_OUT:
                continue
            entry = Entry(Cell(Status(status), message, ran=run.start_second), run)
            places = [
                (row, mode)
                for mode in front.modes
                for row in self._planned[mode]
                if depends_on(row, file)
            ]
            failed = status == Status.MISSING
            # Older results would hide these gaps, and with them that the file is broken now.
            if not places or (failed and any(place in self.results for place in places)):
                places.append((file, front.modes[0]))
            (self._gaps if failed else self.results).update(dict.fromkeys(places, entry))

    def _remove_broken(self, run: Record, front: FrontRecord, plan: dict[str, Any]) -> None:
        """A broken file has its own failing cell, and its tests' older results hold no more."""
        broken = [file for file, (status, _) in plan["errors"].items() if status not in _LEFT_OUT]
        if not broken or run is self.runs[0]:
            return
        collected, modes = set(plan["collected"]), {*front.modes, Mode.EAGER}
        for (row, mode), entry in (self._gaps | self.results).items():
            is_stale = entry.run is not run and mode in modes and row not in collected
            if is_stale and any(row == file or depends_on(row, file) for file in broken):
                self._remove((row, mode), run)

    def _remove_gone(self, run: Record) -> None:
        """Removes the older cells that this run's collection shows not to exist any more."""
        if run is self.runs[0]:
            return
        for front in run.fronts.values():
            if plan := front.plan:
                for place in self._gone(run, front.modes, plan):
                    self._remove(place, run)

    def _gone(self, run: Record, modes: list[Mode], plan: dict[str, Any]) -> Iterator[Place]:
        collected, files = set(plan["collected"]), set(plan["files"])
        may_be_eager, imported = (set(plan.get(key, ())) for key in ("may_be_eager", "imported"))
        selected = dict.fromkeys(plan.get("inapplicable", ()), ()) | {
            row: applying for row, (_, applying) in plan["rows"].items()
        }
        for (row, mode), entry in (self._gaps | self.results).items():
            is_asked = mode in modes or (mode is Mode.EAGER and is_file_row(row))
            if not is_asked or entry.run is run or row == IMPORT_ROW:
                continue
            file, colons, _ = row.partition("::")
            if row in collected:
                # Only running a test shows whether it converts.
                undecided = mode is Mode.EAGER and row in may_be_eager
                gone = row in selected and mode not in selected[row] and not undecided
            elif colons:
                # Options can decide which rows there are, so only an edit ends a test.
                edited = run.suite.kind != "model" and entry.run.suite.digest != run.suite.digest
                gone = edited and (plan["whole"] or file in files)
            else:
                gone = plan["whole"] or file in files or file in imported
            if gone:
                yield row, mode

    def _remove(self, place: Place, run: Record) -> None:
        if place in self.results or place in self._gaps:
            self.results[place] = Entry(None, run)


def _collected_nothing(front: FrontRecord) -> bool:
    return not front.plan or (front.broken and not front.selected_any)
