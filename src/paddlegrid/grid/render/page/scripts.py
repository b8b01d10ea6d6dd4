"""Chooses the failing cells whose `repro` script the page holds, and writes those scripts."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from paddlegrid.causes.catalogue import entry_of
from paddlegrid.grid.model import Cell, Column, Grid, Row
from paddlegrid.grid.render.page.causes import CauseList
from paddlegrid.grid.render.script import script
from paddlegrid.grid.render.script.errors import NotAloneError, NotRecordedError
from paddlegrid.schema.releases import release_order
from paddlegrid.system.escape import plain

#: Beyond one for each cause, the page holds at most this many scripts, to be quick to write.
MOST_SCRIPTS = 1000
#: How many of a cause's tests are tried for one that can stand alone.
_TRIES = 8


class _FailingCell(NamedTuple):
    row: Row
    column: Column
    cell: Cell


class Scripts:
    """Each cause gets one. Then come the unexpected cells, a cell of each test, and the rest."""

    def __init__(self, grid: Grid, causes: CauseList) -> None:
        self._numbers = {column.id: number for number, column in enumerate(grid.columns)}
        self._written: dict[str, dict[int, dict[str, str]]] = defaultdict(dict)
        columns = sorted(grid.columns, key=_preference, reverse=True)
        failing = [cells for row in grid.rows if (cells := list(_failing(row, columns)))]
        rows = {row.id: number for number, row in enumerate(grid.rows)}
        #: For each cause's number, the numbers of the row and the column of its script.
        self.of_causes: dict[int, tuple[int, int]] = {}
        for number, places in _by_cause(failing, causes).items():
            entry = entry_of(causes.causes[number].id)
            places.sort(
                key=lambda it: (not entry or it.row.id != entry.example, len(it.row.source))
            )
            if place := next(filter(self._write, places[:_TRIES]), None):
                self.of_causes[number] = rows[place.row.id], self._numbers[place.column.id]
        for _, place in zip(range(MOST_SCRIPTS), _most_wanted_first(failing), strict=False):
            self._write(place)

    def of_row(self, row: Row) -> dict[int, dict[str, str]]:
        """By the number of the column: the `script`, or the `refusal` that says why it has none."""
        return self._written.get(row.id, {})

    def _write(self, place: _FailingCell) -> bool:
        written, number = self._written[place.row.id], self._numbers[place.column.id]
        if number not in written:
            try:
                written[number] = {"script": plain(script(*place))}
            except NotRecordedError:
                # `paddlegrid repro` runs such a cell again, so the page gives that command.
                written[number] = {}
            except NotAloneError as error:
                written[number] = {"refusal": str(error)}
            except Exception as error:
                # A test can hold any code, and no run may lose its page over one script.
                written[number] = {"refusal": f"paddlegrid failed to write it: {error!r}"}
        return "script" in written[number]


def _preference(column: Column) -> tuple[object, ...]:
    """Highest for the first mode of the newest release, as most people have it."""
    usual = column.is_on_default_ir, not column.variant, column.device == "cpu"
    return *usual, release_order(column.paddle), -column.order()[-1]


def _failing(row: Row, columns: list[Column]) -> Iterator[_FailingCell]:
    for column in columns:
        cell = row.cells.get(column.id)
        if cell and (cell.surprise or cell.cause) and cell.status.failed:
            yield _FailingCell(row, column, cell)


def _by_cause(
    failing: list[list[_FailingCell]], causes: CauseList
) -> dict[int, list[_FailingCell]]:
    """For each cause, one cell of each of its tests: the preferred one with the worst status."""
    places: dict[int, list[_FailingCell]] = defaultdict(list)
    for cells in failing:
        worst: dict[int, _FailingCell] = {}
        for place in cells:
            if place.cell.cause and place.cell.known:
                first = worst.setdefault(number := causes.number(place.cell.cause), place)
                is_beside = place.column.environment == first.column.environment
                if is_beside and place.cell.status.rank < first.cell.status.rank:
                    worst[number] = place
        for number, place in worst.items():
            places[number].append(place)
    return places


def _most_wanted_first(failing: list[list[_FailingCell]]) -> Iterator[_FailingCell]:
    unexpected = [[place for place in cells if place.cell.surprise] for cells in failing]
    known = [[place for place in cells if not place.cell.surprise] for cells in failing]
    for rows in (unexpected, known):
        for turn in range(max(map(len, rows), default=0)):
            yield from (cells[turn] for cells in rows if turn < len(cells))
