"""Merges run records and their JUnit files into one grid."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from paddlegrid.grid.junit import read_results
from paddlegrid.grid.known import parse_known
from paddlegrid.grid.model import Cell, Column, Grid, Row
from paddlegrid.grid.records import Front, Record
from paddlegrid.words import Mode, Status, UsageError

#: The row that stands for all tests, where no session got as far as collecting them.
WHOLE_SUITE = "(every test)"


def merge(records: list[Record], *, known: str | None = None, partial: bool = False) -> Grid:
    """Builds the grid. `known` replaces the `known.toml` that each record carries.

    With `partial`, the shards that are not among the records are not expected yet.
    """
    rows: dict[str, dict[str, Cell]] = defaultdict(dict)
    sources: dict[str, str] = {}
    columns: list[Column] = []
    problems: dict[str, None] = {}
    sessions = list(_sessions(records))
    suites = _planned_rows(records)
    for shards in sessions:
        first = shards[0]
        entries = parse_known(first.known if known is None else known)
        for name in first.fronts:
            own = {mode: _column(shards, name, mode) for mode in first.fronts[name].modes}
            judges = {mode: (column.id, entries.judge(column)) for mode, column in own.items()}
            filled = set()
            for row, mode, cell in _cells(shards, name, suites, sources, partial):
                key, judge = judges[mode]
                rows[row][key] = judge(row, cell)
                filled.add(mode)
            columns += [column for mode, column in own.items() if mode in filled]
            if plan := first.fronts[name].plan:
                problems |= dict.fromkeys(entries.orphans(list(own.values()), plan))
    ordered = [Row(row, rows[row], sources.get(row, "")) for row in sorted(rows)]
    return Grid(sorted(columns, key=Column.order), ordered, list(problems))


def planned_columns(records: list[Record]) -> list[Column]:
    """Every column that was asked for, even one in which no row has a cell."""
    return [
        _column(shards, name, mode)
        for shards in _sessions(records)
        for name, front in shards[0].fronts.items()
        for mode in front.modes
    ]


def _sessions(records: list[Record]) -> Iterator[list[Record]]:
    """Groups the shards of each environment. Of two runs of one shard, the later counts."""
    grouped: dict[str, list[Record]] = defaultdict(list)
    for record in sorted(records, key=lambda record: record.started):
        kept = [old for old in grouped[record.environment] if not record.replaces(old)]
        grouped[record.environment] = [*kept, record]
    for shards in grouped.values():
        shards.sort(key=lambda record: not any(front.plan for front in record.fronts.values()))
        builds = {(record.paddle, record.numpy) for record in shards if record.numpy}
        modes = {tuple(m for front in r.fronts.values() for m in front.modes) for r in shards}
        if len(builds) > 1 or len(modes) > 1:
            name = shards[0].environment
            raise UsageError(f"the shards of {name} differ in their modes, Paddle or NumPy")
        yield shards


def _column(shards: list[Record], name: Mode, mode: Mode) -> Column:
    record = shards[0]
    fronts = [shard.fronts[name] for shard in shards]
    notes = [f.note for f in fronts if f.broken or not f.plan or f.status is not Status.MISSING]
    return Column(
        *(record.environment, record.device, record.paddle, record.ir, mode),
        *(record.python, record.numpy, record.variant),
        started=min(shard.started for shard in shards),
        note=notes[0] if notes else "",
        rerun=record.rerun,
        facts=fronts[0].facts,
    )


def _planned_rows(records: list[Record]) -> dict[Mode, set[str]]:
    """For each mode, the rows that some session planned."""
    rows: dict[Mode, set[str]] = defaultdict(set)
    for front in (front for record in records for front in record.fronts.values()):
        for row, (_, modes) in (front.plan["rows"] if front.plan else {}).items():
            for mode in modes:
                rows[mode].add(row)
    return rows


def _cells(
    shards: list[Record],
    name: Mode,
    suites: dict[Mode, set[str]],
    sources: dict[str, str],
    partial: bool,
) -> Iterator[tuple[str, Mode, Cell]]:
    """Every cell of one front end: the results, and a stand-in for each that did not come."""
    answered: set[str] = set()
    fronts = {shard.shard[0]: shard.fronts[name] for shard in shards}
    for shard in shards:
        if shard.fronts[name].reported and not shard.junit_file(name).exists():
            lost = f"{shard.junit_file(name).name} is not in the folder"
            fronts[shard.shard[0]] = replace(shard.fronts[name], note=lost)
        elif shard.fronts[name].reported:
            for row, source, cells in read_results(shard.junit_file(name), shard.token):
                answered.add(row)
                sources.setdefault(row, source)
                yield from ((row, Mode(mode), cell) for mode, cell in cells.items() if cell)
    plans = [front.plan for front in fronts.values() if front.plan]
    first = shards[0].fronts[name]
    if not any(plan["rows"] or plan["errors"] for plan in plans):
        if first.broken or not plans:
            yield from _unplanned(first, suites)
        return
    for plan in plans:
        for row, (part, modes) in plan["rows"].items():
            if row in answered or (partial and part not in fronts):
                continue
            absent = Front([], note=f"shard {part}/{shards[0].shard[1]} is absent")
            front = fronts.get(part, absent)
            yield from ((row, Mode(mode), Cell(front.status, front.note)) for mode in modes)
        for file, (status, message) in plan["errors"].items():
            yield from _uncollected(file, Cell(Status(status), message), first, suites)


def _unplanned(front: Front, suites: dict[Mode, set[str]]) -> Iterator[tuple[str, Mode, Cell]]:
    cell = Cell(front.status, front.note)
    for mode in front.modes:
        fallback = () if mode is Mode.EAGER and len(front.modes) > 1 else (WHOLE_SUITE,)
        yield from ((row, mode, cell) for row in suites[mode] or fallback)


def _uncollected(
    file: str, cell: Cell, front: Front, suites: dict[Mode, set[str]]
) -> Iterator[tuple[str, Mode, Cell]]:
    """The rows that other sessions found in a file that this one could not import."""
    inside = [(row, m) for m in front.modes for row in suites[m] if row.startswith(f"{file}::")]
    yield from ((row, mode, cell) for row, mode in inside or [(file, front.modes[0])])
