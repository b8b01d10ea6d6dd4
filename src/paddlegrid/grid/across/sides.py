"""Eager between the two sides of a diff.

A stored `eager` cell is against the release before, which need not be the other side.
"""

from dataclasses import replace

from paddlegrid.grid.across.cells import eager_cell
from paddlegrid.grid.model import Cell, Column, Grid
from paddlegrid.schema.modes import Mode
from paddlegrid.schema.results import Status


def cells_between(grids: tuple[Grid, Grid], sides: tuple[Column, Column]) -> dict[str, Cell]:
    """By row. With no traces, only the stored cells that are against the other side."""
    keys = [replace(column, mode=Mode.EAGER).id for column in sides]
    before, after = (
        {row.id: row.cells[key] for row in grid.rows if key in row.cells}
        for grid, key in zip(grids, keys, strict=True)
    )
    old, new = (grid.recordings.get(c.environment) for grid, c in zip(grids, sides, strict=True))
    if not (old and new):
        return {row: cell for row, cell in after.items() if cell.against == sides[0].environment}
    cells = {}
    for row in sorted(old.traces.keys() & new.traces.keys()):
        was, now = (None if c and c.against else c for c in (before.get(row), after.get(row)))
        if cell := eager_cell(row, old, new, (was, now)):
            cells[row] = cell
    return cells


def own_outcomes(old: Cell | None, new: Cell | None) -> tuple[Cell | None, Cell | None]:
    """A cell that compares releases stands for a test that passes, or has no outcome in eager."""
    has_outcome = any(cell and not cell.against for cell in (old, new))
    stand_in = Cell(Status.PASS) if has_outcome else None
    was, now = (stand_in if cell and cell.against else cell for cell in (old, new))
    return was, now
