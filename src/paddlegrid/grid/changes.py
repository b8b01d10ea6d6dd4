"""What changed between two grids, or between two releases of one."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import NamedTuple

from paddlegrid.grid.across.sides import cells_between, own_outcomes
from paddlegrid.grid.model import Cell, Column, Grid
from paddlegrid.schema.errors import UsageError
from paddlegrid.schema.modes import Mode
from paddlegrid.schema.results import IMPORT_ROW, Failure, Status
from paddlegrid.schema.rows import depends_on, is_file_row

_STEP_LENGTH = 160


class Change(StrEnum):
    REGRESSION = "Regressions"
    EAGER = "Changes of eager"
    LOST = "Results lost"
    FIX = "Fixes"
    CHANGE = "Changes of kind"
    ADDED = "Results added"


class Step(NamedTuple):
    """How a cell changed. `None` is a side that has no cell."""

    was: Status | None
    now: Status | None
    #: For a change of eager, which is one cell for both sides: what differs.
    difference: str | None = None

    def __str__(self) -> str:
        if self.difference is not None:
            return f"{self.now}: {self.difference}"
        return f"{self.was or 'absent'} -> {self.now or 'absent'}"


#: For each row and step, the columns in which it happened.
Rows = dict[tuple[str, Step], list[Column]]


@dataclass
class Changes:
    #: Which environment was held against which, in words.
    pairs: list[str] = field(default_factory=list)
    #: By kind, and then by cause.
    by_kind: dict[Change, dict[str, Rows]] = field(default_factory=dict)
    same: int = 0
    #: The rows that ran in eager on both sides, and could not be compared.
    unjudged: int = 0

    def count(self, kind: Change) -> int:
        causes = self.by_kind.get(kind, {}).values()
        return sum(len(columns) for rows in causes for columns in rows.values())

    @property
    def regressed(self) -> bool:
        return any(kind in self.by_kind for kind in (Change.REGRESSION, Change.EAGER, Change.LOST))

    def headline(self) -> str:
        counts = [f"{kind.lower()} {self.count(kind)}" for kind in Change if kind in self.by_kind]
        counts += [f"not comparable in eager {self.unjudged}"] if self.unjudged else []
        verdict = "Regressed" if self.regressed else "No regression"
        return f"{verdict}. Cells: {', '.join([*counts, f'unchanged {self.same}'])}."

    def causes(self, kind: Change) -> list[tuple[str, Rows]]:
        """Silent wrong results first, then the causes with the most rows."""

        def order(item: tuple[str, Rows]) -> tuple[bool, int, str]:
            cause, rows = item
            is_silent = any(Status.MISMATCH in (step.was, step.now) for _, step in rows)
            return not is_silent, -len(rows), cause

        return sorted(self.by_kind.get(kind, {}).items(), key=order)


def compare(old: Grid, new: Grid, *, releases: bool = False) -> Changes:
    """With `releases`, an IR that only one side has is left out, and not counted as lost."""
    changes = Changes()
    before, after = ({row.id: row.cells for row in grid.rows} for grid in (old, new))
    rows = sorted(before.keys() | after.keys())
    pairs = list(_pairs(old, new))
    if releases and not any(left and right for left, right in pairs):
        raise UsageError("the two sides have no IR in common: name one of each, as in 2.6.2-legacy")
    for left, right in pairs:
        names = [side[0].setting if side else "nothing" for side in (left, right)]
        if releases and not (left and right):
            changes.pairs.append(
                f"{(left or right)[0].setting} has no counterpart, and is left out"
            )
            continue
        changes.pairs.append(" -> ".join(names))
        broken = _broken_files(after, right)
        present = [_rows_in(before, left), _rows_in(after, right)]
        sides = [{column.mode: column for column in side} for side in (left, right)]
        is_other_build = bool(left and right) and _build(left[0]) != _build(right[0])
        compared = (
            _note_eager(changes, (old, new), (left[0], right[0])) if is_other_build else set()
        )
        for mode, column in (sides[0] | sides[1]).items():
            was, now = (side[mode].id if mode in side else "" for side in sides)
            # A row that compares with a release has no cell in that release itself.
            own = {side[0].paddle for side in (left, right) if side} if was != now else set()
            for row in rows:
                cells = before.get(row, {}).get(was), after.get(row, {}).get(now)
                if mode is Mode.EAGER:
                    if row in compared:
                        continue
                    if is_other_build or len({cell and cell.against for cell in cells}) > 1:
                        cells = own_outcomes(*cells)
                if cells.count(None) == 1:
                    if any(f"[{release}" in row for release in own):
                        continue
                    if _was_imported(row, present[cells.index(None)]):
                        cells = cells[0] or Cell(Status.PASS), cells[1] or Cell(Status.PASS)
                _note(changes, row, column, *cells, broken)
    return changes


def _build(column: Column) -> tuple[str, str]:
    return column.environment, column.paddle


def _note_eager(
    changes: Changes, grids: tuple[Grid, Grid], sides: tuple[Column, Column]
) -> set[str]:
    """Returns the rows that the two sides' traces settle."""
    cells = cells_between(grids, sides)
    pairs = zip(grids, sides, strict=True)
    lacking = [side for grid, side in pairs if side.environment not in grid.recordings]
    if len(lacking) == 1 and not cells:
        changes.pairs.append(f"eager is not compared: {lacking[0].setting} has no traces")
    for row, cell in cells.items():
        changes.same += cell.status.agrees
        changes.unjudged += not (cell.status.agrees or cell.status.failed)
        if cell.status.failed:
            cause = cell.cause.label if cell.known and cell.cause else "no known cause"
            rows = changes.by_kind.setdefault(Change.EAGER, {}).setdefault(cause, {})
            rows[row, _eager_step(cell)] = [replace(sides[1], mode=Mode.EAGER)]
    return set(cells)


def _eager_step(cell: Cell) -> Step:
    values = [(cell.details or {}).get(side) for side in ("eager", "converted")]
    shown = f": {values[0]} -> {values[1]}" if all(values) else ""
    return Step(None, cell.status, cell.headline[:_STEP_LENGTH] + shown)


def _rows_in(rows: dict[str, dict[str, Cell]], columns: list[Column]) -> set[str]:
    keys = {column.id for column in columns}
    return {row for row, cells in rows.items() if not keys.isdisjoint(cells)}


def _broken_files(rows: dict[str, dict[str, Cell]], columns: list[Column]) -> list[str]:
    files = ((row, rows[row].get(c.id)) for row in filter(is_file_row, rows) for c in columns)
    return list(dict.fromkeys(row for row, cell in files if cell and cell.status.failed))


def _was_imported(row: str, present: set[str]) -> bool:
    """A wheel or a file that can be imported has no row. A file's tests show that it could."""
    if is_file_row(row) and row not in present:
        return any(depends_on(other, row) for other in present)
    return row == IMPORT_ROW


def by_environment(columns: list[Column]) -> dict[str, list[Column]]:
    """A release that ran only SOT on `pt`, and only the rest on `legacy`, ran as it ships.

    That is one side of an upgrade, and has the id of the `legacy` environment.
    """
    grouped: dict[str, list[Column]] = defaultdict(list)
    for column in columns:
        grouped[column.environment].append(column)
    for name, own in list(grouped.items()):
        if all(one.ir == "pt" and one.mode.front_end == "sot" for one in own):
            rest = grouped.get(name.replace("-pt", "-legacy", 1))
            if rest and all(one.mode.front_end != "sot" for one in rest):
                rest += grouped.pop(name)
    return dict(grouped)


def _pairs(old: Grid, new: Grid) -> Iterator[tuple[list[Column], list[Column]]]:
    """Matches the environments, as closely as that can be done without a guess."""
    left, right = by_environment(old.columns), by_environment(new.columns)
    keys: list[Callable[[Column], Hashable]] = [
        lambda column: column.environment,
        lambda column: (column.device, column.ir, column.paddle),
        lambda column: (column.device, column.ir, column.variant),
        lambda column: (column.device, column.ir),
    ]
    if len(left) == len(right) == 1:
        keys.append(lambda column: column.device)
    for key in keys:
        for name, columns in list(left.items()):
            rivals, matches = (
                [other for other in side if key(side[other][0]) == key(columns[0])]
                for side in (left, right)
            )
            if len(rivals) == len(matches) == 1:
                yield left.pop(name), right.pop(matches[0])
    yield from ((columns, []) for columns in left.values())
    yield from (([], columns) for columns in right.values())


def _note(
    changes: Changes,
    row: str,
    column: Column,
    old: Cell | None,
    new: Cell | None,
    broken: list[str],
) -> None:
    was, now = (cell.status if cell else None for cell in (old, new))
    added, mended = (_only_in(new, old), _only_in(old, new)) if old and new else ([], [])
    if was is now and now is not Status.MISSING and not (added or mended):
        changes.same += old is not None
        return
    kind = _kind(was, now, added)
    telling = old if kind is Change.FIX else new
    if telling is None:
        files = (f"{file} cannot be imported" for file in broken if depends_on(row, file))
        cause = next(files, "no longer in the grid")
    elif was is now and added:
        cause = f"a new failure in a cell that failed already: {added[0].label()}"
    elif telling.known and telling.cause:
        cause = telling.cause.label
    elif telling.status is Status.MISMATCH:
        cause = f"{telling.kind_of_mismatch} with no known cause"
    else:
        cause = telling.steady_words
    rows = changes.by_kind.setdefault(kind, {}).setdefault(cause or str(now), {})
    rows.setdefault((row, Step(was, now)), []).append(column)


def _only_in(cell: Cell, other: Cell) -> list[Failure]:
    """The failures of a cell that the other lacks. A cell of format 1 does not list its own."""
    labels = set(other.labels)
    return [failure for failure in cell.failures if labels and failure.label() not in labels]


def _kind(was: Status | None, now: Status | None, added: list[Failure]) -> Change:
    ran = was is not None and was is not Status.MISSING and (was.failed or was.agrees)
    if now is Status.MISSING or (now is None and ran):
        return Change.LOST
    if was is None or was is Status.MISSING:
        return Change.ADDED
    if now is None or not ran:
        return Change.CHANGE
    if now is Status.PASS or (was.failed and now.agrees):
        return Change.FIX
    newly_silent = now is Status.MISMATCH and was is not now
    return Change.REGRESSION if was.agrees or newly_silent or added else Change.CHANGE
