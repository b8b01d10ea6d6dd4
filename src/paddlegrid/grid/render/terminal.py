"""The summary that ends a run. What is unexpected comes first."""

import io
import textwrap
from collections import defaultdict
from collections.abc import Collection
from pathlib import Path

from rich.console import Console
from rich.table import Table
from rich.text import Text

from paddlegrid.grid.model import Cell, Column, Grid, Row
from paddlegrid.grid.render.tally import count_table, notes, where
from paddlegrid.schema.results import Status
from paddlegrid.system.escape import one_line, plain

SHOWN = 25


def summary(grid: Grid, out: Path, stored: Grid) -> str:
    """Speaks of `grid`, this command's own cells. `stored` is all that the folder now holds."""
    surprises = [(row, column, cell) for row, column, cell in grid.cells() if cell.surprise]
    lines = ["", *_surprises(surprises), *map(one_line, grid.problems)]
    lines += [*([""] if grid.problems else []), *aligned(count_table(grid)), ""]
    lines += map(plain, notes(grid))
    verdict = f"{len(surprises)} unexpected" if surprises else "Nothing unexpected"
    if grid.problems:
        problems = "problem" if len(grid.problems) == 1 else "problems"
        verdict = f"{len(surprises)} unexpected, {len(grid.problems)} other {problems},"
    rows = "1 row" if len(grid.rows) == 1 else f"{len(grid.rows)} rows"
    lines.append(f"{verdict} in {rows}. The grid: {one_line(str(out / 'grid.html'))}")
    return "\n".join([*lines, *earlier_cells(grid, stored)])


def earlier_cells(grid: Grid, stored: Grid) -> list[str]:
    """A line on the cells that the folder keeps beside this command's own, if it has any."""
    if stored is grid:
        return []
    own = {row.id: row.cells for row in grid.rows}
    # One cell for a file or for the whole suite becomes one for each row that the folder knows.
    spread = {(c.id, cell.ran, cell.message) for r, c, cell in grid.cells() if "::" not in r.id}
    others = [
        cell
        for row, column, cell in stored.cells()
        if column.id not in own.get(row.id, ())
        and (column.id, cell.ran, cell.message) not in spread
    ]
    if not others:
        return []
    count = "1 cell" if len(others) == 1 else f"{len(others)} cells"
    unexpected = sum(bool(cell.surprise) for cell in others)
    return [f"It also keeps {count} of earlier runs, with {unexpected or 'nothing'} unexpected."]


def failure(row: Row, column: Column, cell: Cell, also: Collection[Column] = ()) -> str:
    lines = [f"{cell.status}  {one_line(row.id)}   {one_line(column.label)}"]
    if cell.message:
        lines.append(textwrap.indent(plain(cell.message), "  "))
    if cell.cause:
        lines.append(f"  {cell.surprise}: {one_line(cell.cause.label)}")
    if also:
        lines.append(f"  also in {one_line(where(also))}")
    command = f"{cell.rerun or column.rerun} {row.selector}".rstrip().removesuffix(" --")
    lines.append(f"  rerun: {one_line(command)}")
    return "\n".join(lines)


def _surprises(found: list[tuple[Row, Column, Cell]]) -> list[str]:
    """One paragraph for each row and kind of failure, and for each reason why cells are missing."""
    groups: dict[tuple[str, ...], list[tuple[Row, Column, Cell]]] = defaultdict(list)
    for row, column, cell in found:
        missing = cell.status is Status.MISSING
        groups[cell.status, "" if missing else row.id, cell.headline].append((row, column, cell))
    order = [Status.MISSING, *Status]
    lines = []
    for key in sorted(groups, key=lambda key: order.index(Status(key[0])))[:SHOWN]:
        (row, column, cell), *others = sorted(groups[key], key=lambda item: item[1].order())
        columns = {other for _, other, _ in others} - {column}
        if more := len({other.id for other, _, _ in others} - {row.id}):
            row = Row(f"{more + 1} tests", {})
        lines += [failure(row, column, cell, columns), ""]
    if len(groups) > SHOWN:
        lines += [f"... and {len(groups) - SHOWN} more: see grid.html.", ""]
    return lines


def aligned(lines: list[list[str]], *, numbers: bool = True) -> list[str]:
    """With `numbers`, the columns between the first and the last are set to the right."""
    table = Table(box=None, pad_edge=False, header_style=None)
    for number, name in enumerate(lines[0]):
        is_number = numbers and 0 < number < len(lines[0]) - 1
        table.add_column(name, justify="right" if is_number else "left")
    for line in lines[1:]:
        table.add_row(*(Text(one_line(text)) for text in line))
    Console(file=(text := io.StringIO()), width=10_000, color_system=None).print(table)
    return [line.rstrip() for line in text.getvalue().splitlines()]
