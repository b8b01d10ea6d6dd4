"""The cells of a check, as its verdict and its diagnosis need them."""

from collections.abc import Iterable, Mapping

import msgspec

from paddlegrid.grid.known.formats import is_format_limit
from paddlegrid.grid.model import Grid
from paddlegrid.schema.cases import ModelCase
from paddlegrid.schema.findings import Observation
from paddlegrid.schema.modes import Mode
from paddlegrid.schema.results import IMPORT_ROW, Status


def observations(
    grid: Grid, cases: Iterable[ModelCase], builds: Mapping[str, str], *, names_ir: bool
) -> list[Observation]:
    """By release, the oldest first, and by mode.

    `builds` has each environment's name among its peers. With `names_ir`, each IR of a release
    counts as a release of its own. A session that never got to its rows lacks the first of them.
    """
    by_row, found = {case.row: case for case in cases}, []
    first = next(iter(by_row.values()))
    for row, column, cell in sorted(grid.cells(), key=lambda it: it[1].order()):
        # A NumPy that the model's packages have chosen is a note, and no part of the name.
        variant = builds[column.environment].removeprefix(column.paddle).strip("-")
        name = (column.paddle, column.ir if names_ir else "", variant)
        if row.id in by_row or (row.id != IMPORT_ROW and cell.status.failed):
            details = cell.details or {}
            output = details.get("output", "")
            worst = (msgspec.structs.replace(one, output=output) for one in cell.failures[:1])
            values = (details.get(key, "") for key in ("eager", "converted"))
            found.append(
                Observation(
                    by_row.get(row.id, first),
                    column.environment,
                    column.paddle,
                    builds[column.environment],
                    " ".join(filter(None, name)),
                    column.ir,
                    column.mode,
                    cell.status if row.id in by_row else Status.MISSING,
                    (*worst, *cell.failures[1:]),
                    cell.message,
                    tuple(zip(details.get("sides", ()), values, strict=False)),
                    is_known=cell.known,
                    is_format_limit=is_format_limit(cell),
                )
            )
    releases = list(dict.fromkeys(one.release for one in found))
    return sorted(found, key=lambda one: (releases.index(one.release), list(Mode).index(one.mode)))
