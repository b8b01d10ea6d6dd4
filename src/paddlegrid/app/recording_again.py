"""Runs a cell that was stored with no recipe once more, from the code that its report holds."""

import sys
from dataclasses import replace
from pathlib import Path

from paddlegrid.app.run import Run
from paddlegrid.grid.model import Cell, Column, Row
from paddlegrid.grid.render.script.errors import NotAloneError
from paddlegrid.matrix.environments import Environment
from paddlegrid.matrix.request import BUNDLED_TIMEOUT, Request
from paddlegrid.matrix.variables import parse_variable
from paddlegrid.matrix.venvs import scratch_folder
from paddlegrid.schema.results import Status

_GENERATED = "\n\ndef test_case(parity):\n    parity.run_source({!r})\n"


def recorded_again(
    row: Row, column: Column, cell: Cell, environment: Environment
) -> tuple[Row, Cell]:
    """The report's folder is left as it is."""
    print("The cell was stored without its inputs, so it runs again.", file=sys.stderr)
    source, test = row.source, row.id.partition("::")[2]
    if generated := (cell.details or {}).get("source"):
        source, test = _GENERATED.format(generated), "test_case"
    # The file's own marks are not in the report, and the mode may need one.
    source += f"\n\npytestmark = __import__('pytest').mark.modes({column.mode.value!r})\n"
    with scratch_folder() as scratch:
        (file := scratch / "test_again.py").write_text(source, encoding="utf-8")
        request = Request(
            "again",
            replace(environment, variables=tuple(map(parse_variable, column.env))),
            rerun="",
            paths=(f"{file}::{test}",),
            modes=(column.mode,),
            cwd=scratch,
            timeout=BUNDLED_TIMEOUT if cell.status is Status.TIMEOUT else None,
            workers=0,
        )
        found = _cells(request, scratch / "out")
    for again, one in found:
        if one.status is cell.status:
            return replace(row, source=again.source), one
    gave = f"it gives {found[0][1].status}: {found[0][1].headline}" if found else "it does not run"
    raise NotAloneError(f"from the code in the report alone, {gave}")


def _cells(request: Request, out: Path) -> list[tuple[Row, Cell]]:
    run = Run(out, [request])
    try:
        run.plan()
        run.run_session(request.name)
    finally:
        grids = run.finish()
    return [(row, cell) for row, _, cell in grids.own.cells()] if grids else []
