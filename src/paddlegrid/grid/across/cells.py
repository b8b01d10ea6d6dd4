"""Gives each row its `eager` cell against the release before."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from paddlegrid.grid.across.comparison import compare_traces
from paddlegrid.grid.known.changes import judged_change
from paddlegrid.grid.known.reader import parse_known
from paddlegrid.grid.model import Cell, Column, Grid, Recording, Row, StoredTrace, cell_of
from paddlegrid.schema.errors import UsageError
from paddlegrid.schema.releases import release_order
from paddlegrid.schema.results import Result, Status
from paddlegrid.schema.traces import unpack


def with_eager_cells(grid: Grid) -> Grid:
    """A test's own failure in eager, on either side, stays as it is: it says more."""
    return _with_added(grid, _eager_cells(grid))


def with_cells_of(stored: Grid, own: Grid) -> Grid:
    """A run's own grid, with the folder's eager cells to which it has given one of the sides."""

    def has_traced(environment: str, row: str) -> bool:
        return environment in own.recordings and row in own.recordings[environment].traces

    found = (
        (row.id, row.source, column, cell)
        for row, column, cell in stored.cells()
        if cell.against
        and (has_traced(column.environment, row.id) or has_traced(cell.against, row.id))
    )
    return _with_added(own, found)


def _with_added(grid: Grid, added: Iterable[tuple[str, str, Column, Cell]]) -> Grid:
    """Takes each cell with its row's id and source, and its column."""
    rows = {row.id: row for row in grid.rows}
    columns = {column.id: column for column in grid.columns}
    filled = {key for row in grid.rows for key in row.cells}
    for row, source, column, cell in added:
        cells = rows[row].cells if row in rows else {}
        rows[row] = Row(row, cells | {column.id: cell}, rows[row].source if cells else source)
        if column.id not in filled:
            # It takes the place of a column that had no cell, and said so.
            columns[column.id] = column
    ordered = [rows[row] for row in sorted(rows)]
    return replace(grid, columns=sorted(columns.values(), key=Column.order), rows=ordered)


def _eager_cells(grid: Grid) -> Iterator[tuple[str, str, Column, Cell]]:
    own = {row.id: row.cells for row in grid.rows}
    for new in grid.recordings.values():
        earlier = list(_earlier(new, grid.recordings))
        for row in new.traces if earlier else ():
            if not (old := next((one for one in earlier if row in one.traces), None)):
                continue
            was, now = (own.get(row, {}).get(side.column.id) for side in (old, new))
            if cell := eager_cell(row, old, new, (was, now)):
                yield row, new.traces[row].source, new.column, cell


def _earlier(new: Recording, recordings: Mapping[str, Recording]) -> Iterator[Recording]:
    """The environments of the releases before, the nearest first.

    Of one release, an environment on the default IR comes first for another such, since that is
    the upgrade that people make. Otherwise one with the same IR does.
    """
    own = new.column

    def nearness(other: Recording) -> tuple[object, ...]:
        column = other.column
        is_usual = column.is_on_default_ir and own.is_on_default_ir
        likeness = is_usual, column.ir == own.ir, column.is_on_default_ir
        same = column.python == own.python, column.env == own.env, -len(column.variant)
        return _age(column), *likeness, *same

    others = (one for one in recordings.values() if one.column.device == own.device)
    yield from sorted((o for o in others if _age(o.column) < _age(own)), key=nearness, reverse=True)


def _age(column: Column) -> tuple[object, ...]:
    """A wheel or a user's environment comes after the published release whose number it has."""
    return release_order(column.paddle), column.origin


def eager_cell(
    row: str, old: Recording, new: Recording, own: tuple[Cell | None, Cell | None]
) -> Cell | None:
    """`own` has the cells of the test's own outcome in eager. `None` if those say all there is."""
    if any(cell and (not cell.status.agrees or cell.surprise) for cell in own):
        return None
    was, now = old.traces[row], new.traces[row]
    names = _names(old.column, new.column)
    try:
        result = compare_traces(unpack(was.packed), unpack(now.packed), names)
    except ValueError as error:
        raise UsageError(f"a stored trace of {row} is damaged: {error}") from None
    if result.failures and not _is_same_code(was, now):
        note = (
            f"eager differs from {names[0]}, but the tests or paddlegrid differ too: run both again"
        )
        result = Result(Status.SKIPPED, notes=[note])
    elif result.failures:
        notes = [*result.notes, *_other_suspects(old.column, new.column)]
        result = Result(result.status, result.failures, notes)
    if own[1] and not (result.failures or result.status.agrees):
        # The test has passed by its own measure.
        result = Result(own[1].status, notes=[*own[1].message.splitlines(), *result.notes])
    cell = replace(
        cell_of(result, now.ran),
        against=old.column.environment,
        rerun="" if now.rerun == new.column.rerun else now.rerun,
    )
    return judged_change(parse_known(new.known), row, old.column, new.column, cell)


def _names(old: Column, new: Column) -> tuple[str, str]:
    if old.paddle != new.paddle:
        return old.paddle, new.paddle
    return old.setting.partition(" ")[2], new.setting.partition(" ")[2]


def _other_suspects(old: Column, new: Column) -> Iterator[str]:
    if old.numpy.partition(".")[0] != new.numpy.partition(".")[0]:
        yield f"NumPy is not the same either: {old.numpy} and {new.numpy}"
    if old.env != new.env:
        yield "the two ran with other --env variables"


def _is_same_code(old: StoredTrace, new: StoredTrace) -> bool:
    shared = old.imports.keys() & new.imports.keys()
    return old.code == new.code and all(old.imports[name] & new.imports[name] for name in shared)
