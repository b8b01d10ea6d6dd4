"""Writes the script that reproduces a cell in plain Paddle, from the cell's recipe alone."""

import msgspec

from paddlegrid.grid.model import Cell, Column, Row
from paddlegrid.grid.render.script.assembly import assembled
from paddlegrid.grid.render.script.errors import NotAloneError, NotRecordedError
from paddlegrid.grid.render.script.outcome import Script
from paddlegrid.schema.recipes import Recipe
from paddlegrid.schema.results import IMPORT_ROW, Status
from paddlegrid.schema.rows import is_file_row


def script(row: Row, column: Column, cell: Cell) -> str:
    """Needs no Paddle and runs nothing. Raises only `NotAloneError`."""
    return script_of(row, column, cell).text


def script_of(row: Row, column: Column, cell: Cell) -> Script:
    if not cell.status.failed:
        raise NotAloneError("it does not fail")
    if cell.status in (Status.INCONCLUSIVE, Status.MISSING):
        raise NotAloneError(f"it is {cell.status}, so no mode is to blame: {cell.headline}")
    if cell.against:
        raise NotAloneError("only a run of the test's code on each of two releases shows it")
    if row.id == IMPORT_ROW:
        raise NotAloneError("install the wheel alone in a new environment, and run `import paddle`")
    if is_file_row(row.id):
        raise NotAloneError("the row is a whole file, and importing that file is all it takes")
    details = cell.details or {}
    if not (row.source or details.get("source") or "recipe" in details):
        raise NotAloneError("the report holds no code for it")
    if "recipe" not in details or not cell.failures:
        raise NotRecordedError
    try:
        recipe = msgspec.convert(details["recipe"], Recipe)
        source = recipe.source or details.get("source") or row.source
        return assembled(row, column, cell, recipe, source)
    except (ValueError, LookupError, TypeError, SyntaxError, RecursionError) as error:
        raise NotAloneError(f"its stored calls do not fit its stored code: {error!r}") from error
