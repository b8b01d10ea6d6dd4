"""Merges run records and their JUnit files into one grid."""

import shlex
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

from paddlegrid.grid.across.cells import with_eager_cells
from paddlegrid.grid.history import Entry, History, planned_rows
from paddlegrid.grid.known.checks import foreign_rules, lack_of_evidence
from paddlegrid.grid.known.formats import as_format_limit, expected_limits
from paddlegrid.grid.known.judge import Known
from paddlegrid.grid.known.places import place_of
from paddlegrid.grid.known.reader import KnownTexts, parse_known
from paddlegrid.grid.model import Cell, Column, Grid, Recording, Row
from paddlegrid.grid.records import Build, Record, distinct_runs
from paddlegrid.grid.selection import left_out
from paddlegrid.schema.expectations import Expectation
from paddlegrid.schema.modes import Mode
from paddlegrid.schema.results import Status

#: Ends the id of an environment that holds the cells left from a build that has been replaced.
EARLIER = "earlier"
_NAMED_ROWS = 5


def merge(records: list[Record], *, known: KnownTexts | None = None, partial: bool = False) -> Grid:
    """Builds the grid. `known` replaces the known failures that the records carry.

    With `partial`, the shards that are not among the records are not expected yet.
    """
    return with_eager_cells(own_results(histories(records), known=known, partial=partial))


def histories(records: list[Record]) -> Iterator[History]:
    planned = planned_rows(records)
    return (History(runs, planned) for runs in _by_environment(records))


def _by_environment(records: list[Record]) -> Iterable[list[Record]]:
    runs: dict[str, list[Record]] = defaultdict(list)
    for record in distinct_runs(records):
        runs[record.environment].append(record)
    return runs.values()


def own_results(
    environments: Iterable[History], *, known: KnownTexts | None = None, partial: bool = False
) -> Grid:
    """The grid of what each environment found by itself, with no cell that compares two."""
    recordings: dict[str, Recording] = {}
    rows: dict[str, dict[str, Cell]] = defaultdict(dict)
    sources: dict[str, tuple[str, str]] = {}
    columns: list[Column] = []
    problems: dict[str, None] = {}
    is_check = False
    for history in environments:
        is_check = history.runs[-1].suite.kind == "model"
        texts = history.runs[-1].known if known is None else known
        rules = parse_known(texts)
        shown = list(_columns(history, partial))
        if recording := recording_of(history, texts):
            column = recording.column
            recordings[column.environment] = recording
            if not shown:
                remark = "its tests get a cell in eager only against an earlier release"
                columns.append(replace(column, remarks=(*column.remarks, remark)))
        for column, entries in shown:
            column, cells = _judged(column, entries, rules)
            columns.append(column)
            key = column.id
            for row, cell in cells.items():
                rows[row][key] = cell
        for row, (source, run) in history.sources.items():
            sources[row] = max(sources.get(row, ("", "")), (run.started, source))
        problems |= dict.fromkeys(foreign_rules(rules) if is_check else _orphans(history, rules))
    ordered = [Row(row, rows[row], sources.get(row, ("", ""))[1]) for row in sorted(rows)]
    grid = Grid(sorted(columns, key=Column.order), ordered, list(problems), recordings)
    return replace(grid, problems=[*problems, *lack_of_evidence(grid)]) if is_check else grid


def recording_of(history: History, known: KnownTexts) -> Recording | None:
    """The eager traces of an environment, if it has any."""
    traces = history.traces()
    return Recording(_eager_column(history), known, traces) if traces else None


def planned_columns(records: list[Record]) -> list[Column]:
    """Every column that was asked for, even one in which no row has a cell."""
    columns = {}
    for runs in _by_environment(records):
        build = next((run.build for run in reversed(runs) if run.build), None)
        for run in runs:
            for mode in (mode for front in run.fronts.values() for mode in front.modes):
                columns[run.environment, mode] = _column(run, mode, build)
    return list(columns.values())


def expected_failures(run: Record) -> dict[Mode, list[Expectation]]:
    """What the known failures expect of a run whose environment is installed."""
    known = parse_known(run.known)
    modes = {Mode.EAGER, *(mode for front in run.fronts.values() for mode in front.modes)}
    return {
        column.mode: [*known.expectations(column), *expected_limits(run.opened, place_of(column))]
        for column in (_column(run, mode, run.build) for mode in modes)
    }


def _column(run: Record, mode: Mode, build: Build | None) -> Column:
    paddle, numpy, env = build or (run.paddle, "", tuple(run.env))
    front = run.fronts.get(mode.front) or next(iter(run.fronts.values()))
    return Column(
        environment=run.environment,
        device=run.device,
        paddle=paddle,
        ir=run.ir,
        mode=mode,
        python=run.python,
        numpy=numpy,
        variant=run.variant,
        rerun=run.rerun,
        facts=front.facts,
        env=env,
        remarks=(*run.remarks, *([f"ran with {shlex.join(env)}"] if env else [])),
    )


def _eager_column(history: History) -> Column:
    tracing = {entry.run for entry in history.results.values() if entry.trace}
    runs = [run for run in history.runs if run.build == history.build]
    traced = [run for run in runs if run in tracing]
    return replace(
        _column(traced[-1], Mode.EAGER, history.build),
        started=traced[0].start_second,
        last_started=traced[-1].start_second,
        left_out=left_out(runs, Mode.EAGER, 0),
    )


def _columns(history: History, partial: bool) -> Iterator[tuple[Column, dict[str, Entry]]]:
    shown = history.columns()
    replaced = {build for build, _ in shown} - {history.build}
    earlier = list(dict.fromkeys(r.build for r in reversed(history.runs) if r.build in replaced))
    for (build, mode), entries in shown.items():
        absent = sum(entry.absent_shard for entry in entries.values())
        entries = {row: one for row, one in entries.items() if not (partial and one.absent_shard)}
        if not entries:
            continue
        present = {entry.run for entry in entries.values()}
        runs = [run for run in history.runs if run in present]
        lead = next((run for run in reversed(runs) if run.plans), runs[-1])
        column = replace(
            _column(lead, mode, build),
            started=runs[0].start_second,
            last_started=runs[-1].start_second,
            note=_note(runs, mode, entries),
            left_out=left_out([r for r in history.runs if r.build in (build, None)], mode, absent),
        )
        if build in earlier:
            column = _set_apart(column, earlier.index(build))
        elif reason := history.shortfall(mode):
            when = history.latest[mode].started[:16].replace("T", " ")
            remark = f"the run of {when} did not replace some older cells: {reason}"
            column = replace(column, remarks=(*column.remarks, remark))
        yield column, entries


def _note(runs: list[Record], mode: Mode, entries: dict[str, Entry]) -> str:
    """Why a front end did not run, as long as that still shows in a cell."""
    for run in reversed(runs):
        front = run.fronts.get(mode.front)
        if front and (front.broken or not front.plan or front.status is not Status.MISSING):
            messages = (entry.cell.message for entry in entries.values() if entry.cell)
            if front.note in messages:
                return front.note
    return ""


def _set_apart(column: Column, age: int) -> Column:
    """A column never holds a cell of another Paddle, NumPy or `--env` than it names."""
    suffix = EARLIER + (f"-{age + 1}" if age else "")
    return replace(
        column,
        environment=f"{column.environment}-{suffix}",
        variant="-".join(filter(None, (column.variant, suffix))),
        remarks=(
            f"these cells ran with NumPy {column.numpy}, before the environment changed",
            *column.remarks,
        ),
    )


def _judged(
    column: Column, entries: dict[str, Entry], known: Known
) -> tuple[Column, dict[str, Cell]]:
    place, cells = place_of(column), {}
    for row, (cell, run, *_) in entries.items():
        if cell:
            own = cell if run.rerun == column.rerun else replace(cell, rerun=run.rerun)
            limit = as_format_limit(own, run.opened[row], place) if row in run.opened else None
            cells[row] = limit or known.judged(row, place, own)
    spared = known.spared(column, cells)
    for row, cause in spared.items():
        lines = (cells[row].message, f"known to fail on the CPU, but not here: {cause.label}")
        cells[row] = replace(cells[row], message="\n".join(filter(None, lines)))
    if spared:
        named = ", ".join(sorted(spared)[:_NAMED_ROWS])
        more = f", and {len(spared) - _NAMED_ROWS} more" if len(spared) > _NAMED_ROWS else ""
        remark = f"known to fail on the CPU, but not here: {named}{more}"
        column = replace(column, remarks=(*column.remarks, remark))
    return column, cells


def _orphans(history: History, known: Known) -> Iterator[str]:
    """Only a collection of today's code, made beside today's rules, can tell."""
    last = history.runs[-1]
    for run in history.runs:
        if (run.known, run.suite.digest) == (last.known, last.suite.digest):
            for front in run.fronts.values():
                if front.plan:
                    columns = [_column(run, mode, run.build) for mode in front.modes]
                    for rule, test in known.orphans(columns, front.plan):
                        yield f"{rule.file} names no existing test: {test}"
