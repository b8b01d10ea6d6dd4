"""What fails the check of a model, apart from its cells."""

from collections.abc import Iterator

from paddlegrid.grid.known.formats import is_format_limit
from paddlegrid.grid.known.judge import Known
from paddlegrid.grid.model import Grid
from paddlegrid.schema.cases import Check, ModelCase, Target
from paddlegrid.schema.expectations import matches
from paddlegrid.schema.releases import release_order
from paddlegrid.schema.results import IMPORT_ROW


def foreign_rules(known: Known) -> Iterator[str]:
    """Options decide which rows a check has. So a name is wrong only if no check has it."""
    rows = [IMPORT_ROW, *(ModelCase(Target(""), check).row for check in Check)]
    for rule in known.rules:
        for test in rule.tests:
            if not any(matches(test.partition("[")[0], row) for row in rows):
                yield f"{rule.file} names no row of a check: {test}"


def lack_of_evidence(grid: Grid) -> Iterator[str]:
    """A check must not pass if its newest release never got as far as the model."""
    if not grid.columns:
        return
    newest = max((column.paddle for column in grid.columns), key=release_order)
    if not any(
        cell.status.agrees or (cell.status.failed and not is_format_limit(cell))
        for row, column, cell in grid.cells()
        if column.paddle == newest and row.id != IMPORT_ROW
    ):
        yield f"no cell ran the model on {newest}, so the check proves nothing"
