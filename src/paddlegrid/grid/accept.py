"""Works out what a run changes in `known.toml`: drafts to add, and entries to narrow or drop."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

from paddlegrid.grid.known import DRAFT, Entry
from paddlegrid.grid.model import Cell, Column, Grid, Row, Unexpected
from paddlegrid.grid.scopes import release_of, scopes
from paddlegrid.schema.expectations import literal, matches
from paddlegrid.schema.modes import Mode, default_modes
from paddlegrid.schema.results import Status

Table = dict[str, Any]


@dataclass(frozen=True)
class Coverage:
    """What a run saw, and what else an entry may be about."""

    #: Every column that was asked for, with or without cells.
    columns: list[Column]
    #: Every row that was collected, selected or not.
    collected: set[str]
    #: The files that were collected whole.
    files: set[str]
    #: The IRs of each release of the matrix, its default first.
    matrix: dict[str, list[str]]
    #: Whether the suite is known to run on the whole matrix.
    bundled: bool

    @property
    def releases(self) -> set[str]:
        return {*self.matrix, *map(release_of, self.columns)}


def drafts(grid: Grid, releases: set[str]) -> Iterator[Table]:
    """An entry for each kind of new failure. A mismatch does not tell its kind, and has its own."""

    def describe(row: Row, cell: Cell) -> Table | None:
        if cell.surprise in (None, Unexpected.FIXED) or cell.status is Status.MISSING:
            return None
        words = cell.steady_words or cell.headline or cell.status.value
        wrong = f"{cell.kind_of_mismatch} in {row.id}"
        table: Table = {"cause": f"{DRAFT}: {wrong if cell.status is Status.MISMATCH else words}"}
        # A flaky failure may as well strike twice in a row.
        statuses = dict.fromkeys([cell.status, *(f.status for f in cell.failures[:1])])
        table["status"] = [s.value for s in statuses] if len(statuses) > 1 else cell.status.value
        if {Status.ERROR, Status.INCONCLUSIVE} & statuses.keys():
            table["message"] = words
        return table | ({"failures": list(map(literal, cell.labels))} if cell.failures else {})

    return entries_for(grid, describe, releases)


def entries_for(
    grid: Grid, describe: Callable[[Row, Cell], Table | None], releases: set[str]
) -> Iterator[Table]:
    """Entries that cover the described cells, and no other cell that ran."""
    columns = {column.id: column for column in grid.columns}
    tests: dict[str, list[str]] = defaultdict(list)
    for row in grid.rows:
        kinds: dict[str, set[Column]] = defaultdict(set)
        for key, cell in row.cells.items():
            if described := describe(row, cell):
                kinds[json.dumps(described)].add(columns[key])
        ran = {columns[key] for key, c in row.cells.items() if c.status.failed or c.status.agrees}
        for kind, wanted in kinds.items():
            for scope in scopes(wanted, ran - wanted, releases):
                tests[json.dumps([json.loads(kind), scope])].append(row.id)
    for key, rows in tests.items():
        described, scope = json.loads(key)
        yield (
            {"cause": described.pop("cause"), "tests": list(map(literal, rows))} | scope | described
        )


def remains(entry: Entry, rows: dict[str, Row], coverage: Coverage) -> list[Table] | None:
    """The tests and conditions for which an entry may still hold. `None` if it stays as it is."""
    here = [column for column in coverage.columns if entry.applies(column)]
    if entry.cause.wide or not here:
        return None
    unseen = list(_unseen(entry, here, coverage))
    tests: dict[str, list[str]] = defaultdict(list)
    for test in entry.tests:
        named = sorted(r for r in coverage.collected if matches(test, r)) if "*" in test else [test]
        parts = {row: _left(entry, rows.get(row), here, unseen, coverage) for row in named}
        # A pattern may also name rows that this run never saw.
        whole = "*" not in test or test.partition("::")[0] in coverage.files
        if not whole or all(found == [{}] for found in parts.values()):
            parts = {test: [{}]}
        elif len(set(map(json.dumps, parts.values()))) == 1:
            parts = {test: parts[named[0]]}
        for row, found in parts.items():
            for scope in found:
                tests[json.dumps(scope)].append(row if row == test else literal(row))
    if tests == {"{}": entry.tests}:
        return None
    # The part that keeps its conditions also keeps the entry's place and comments.
    return [{"tests": tests[key]} | json.loads(key) for key in sorted(tests, key=len)]


def _left(
    entry: Entry, row: Row | None, here: list[Column], unseen: list[Column], coverage: Coverage
) -> list[Table]:
    cells = row.cells if row else {}
    fixed = [c for c in here if c.id in cells and cells[c.id].surprise is Unexpected.FIXED]
    if not fixed:
        return [{}]
    seen = {c.mode for c in coverage.columns if c.id in cells}
    asked = {c.mode for c in coverage.columns}
    ran = {c.environment for c in coverage.columns if c.id in cells}
    # Where the row ran, a mode with no cell does not apply to it.
    still = [
        column
        for column in (*here, *unseen)
        if column not in fixed and (column.mode in seen or column.mode not in asked)
        if column.id in cells or column.environment not in ran or column.mode not in asked
    ]
    touched = set(map(release_of, fixed))
    found = list(scopes([c for c in still if release_of(c) in touched], fixed, coverage.releases))
    if any(release_of(column) not in touched for column in still):
        rest = [*filter(None, [str(entry.paddle)]), *(f"!={r}" for r in sorted(touched))]
        found.insert(0, {"paddle": ",".join(rest)})
    return found


def _unseen(entry: Entry, here: list[Column], coverage: Coverage) -> Iterable[Column]:
    """The columns that the entry speaks of and the run lacks.

    In a user's suite, an entry that names no release or IR is taken to be about those that ran.
    """
    asked = {(release_of(c), c.ir, c.device, c.mode) for c in coverage.columns}
    named = coverage.bundled or entry.paddle
    for release in coverage.releases if named else set(map(release_of, here)):
        used = [column.ir for column in here if release_of(column) == release]
        offered = coverage.matrix.get(release, used)
        irs = offered if coverage.bundled else entry.ir or used or offered[:1]
        devices = entry.device or {column.device for column in here}
        settings = [(d, mode) for d in devices for mode in entry.modes or default_modes(d)]
        for ir, (device, mode) in product(set(irs), settings):
            twin = next(
                (c for c in here if (release_of(c), c.ir, c.device) == (release, ir, device)), None
            )
            column = replace(
                twin or replace(here[0], environment=f"{device}-{release}-{ir}", paddle=release),
                ir=ir,
                device=device,
                mode=Mode(mode),
            )
            if (release, ir, device, mode) not in asked and entry.applies(column):
                yield column
