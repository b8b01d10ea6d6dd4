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
    by_row = {case.row: case for case in cases}
    first = next(iter(by_row.values()))
    observed = []
    for row, column, cell in sorted(grid.cells(), key=lambda it: it[1].order()):
        if row.id not in by_row and (row.id == IMPORT_ROW or not cell.status.failed):
            continue
        build, details = builds[column.environment], cell.details or {}
        # A NumPy that the model's packages have chosen is a note, and no part of the name.
        variant = build.removeprefix(column.paddle).strip("-")
        name = (column.paddle, column.ir if names_ir else "", variant)
        output = details.get("output", "")
        worst = (msgspec.structs.replace(one, output=output) for one in cell.failures[:1])
        values = (details.get(key, "") for key in ("eager", "converted"))
        observed.append(
            Observation(
                case=by_row.get(row.id, first),
                environment=column.environment,
                paddle=column.paddle,
                build=build,
                release=" ".join(filter(None, name)),
                ir=column.ir,
                mode=column.mode,
                status=cell.status if row.id in by_row else Status.MISSING,
                failures=(*worst, *cell.failures[1:]),
                message=cell.message,
                sides=tuple(zip(details.get("sides", ()), values, strict=False)),
                is_known=cell.known,
                is_format_limit=is_format_limit(cell),
            )
        )
    releases, modes = list(dict.fromkeys(one.release for one in observed)), list(Mode)
    return sorted(observed, key=lambda one: (releases.index(one.release), modes.index(one.mode)))
