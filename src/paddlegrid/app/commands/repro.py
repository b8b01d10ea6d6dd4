"""`paddlegrid repro`."""

import sys
from argparse import Namespace
from dataclasses import replace
from pathlib import Path

from paddlegrid.app.recording_again import recorded_again
from paddlegrid.app.scripts import fails_alike
from paddlegrid.app.shrinking_a_row import shrunk
from paddlegrid.grid.model import Cell, Column, Grid, Row
from paddlegrid.grid.output import current_grid
from paddlegrid.grid.records import distinct_runs, find_records
from paddlegrid.grid.render.script import script_of
from paddlegrid.grid.render.script.errors import NotRecordedError
from paddlegrid.grid.render.script.opening import OPENING
from paddlegrid.matrix.environments import LATEST_NUMPY, Environment, environment, is_users_build
from paddlegrid.matrix.installs import installed
from paddlegrid.schema.errors import UsageError
from paddlegrid.system.escape import one_line, plain
from paddlegrid.system.files import refuse_foreign, write_whole
from paddlegrid.system.machine import require_platform


def main(options: Namespace) -> int:
    """Returns 0 if the script fails as the cell did, and 1 if it does not."""
    require_platform(own_wheels=True)
    row, column, cell = _choose(current_grid(options.folder), options.row, options.column)
    try:
        script = script_of(row, column, cell)
    except NotRecordedError:
        row, cell = recorded_again(row, column, cell, _environment(options.folder, column))
        script = script_of(row, column, cell)
    wanted = _environment(options.folder, column)
    if options.shrink:
        script, cell = shrunk(row, column, cell, wanted)
    if options.out:
        refuse_foreign(options.out, OPENING)
        write_whole(options.out, script.text)
    else:
        print(plain(script.text), flush=True)
    with installed(wanted, column.mode.packages_for(wanted.paddle)) as venv:
        alike, what = fails_alike(script, cell, venv, column)
    verdict = "fails in the same way" if alike else "does NOT fail in the same way"
    print(
        plain(f"On {column.label}, the script {verdict} ({cell.status}):\n{what}"), file=sys.stderr
    )
    return int(not alike)


def _choose(grid: Grid, name: str, where: str) -> tuple[Row, Column, Cell]:
    """The failing cell that the words name: of several, the newest with the worst status."""
    rows = [row for row in grid.rows if row.id == name or row.id.endswith(f"::{name}")]
    rows = rows or [row for row in grid.rows if name in row.id]
    if not rows:
        raise UsageError(f"no row of the grid has {name!r} in its id")
    words = where.lower().replace("-", " ").split()
    columns = [c for c in grid.columns if set(words) <= set(c.id.split("-"))]
    columns = [c for c in columns if c.id == where.lower()] or columns
    if not columns:
        raise UsageError(f"no column fits {where!r}: the last is {grid.columns[-1].id}")
    failing = [
        (row, column, cell)
        for row, column, cell in Grid(grid.columns, rows).cells()
        if cell.status.failed and column in columns
    ]
    if not failing:
        raise UsageError(f"{name!r} does not fail{where and f' in {where}'}")
    if len(found := sorted({row.id for row, _, _ in failing})) > 1:
        listed = "".join(f"\n  {one_line(row)}" for row in found[:10])
        raise UsageError(f"{name!r} fits {len(found)} failing rows; name one:{listed}")
    failing.sort(key=lambda it: it[1].order()[-1])
    failing.sort(key=lambda it: (not it[1].variant, it[1].order()[:3]), reverse=True)
    # A cell that compares two releases has no script.
    return min(failing, key=lambda it: (bool(it[2].against), it[2].status.rank))


def _environment(folder: Path, column: Column) -> Environment:
    records = distinct_runs(find_records(folder if folder.is_dir() else folder.parent))
    setups = [record.setup for record in records if record.environment == column.environment]
    setup = setups[-1] if setups else {"paddle": column.paddle}
    require_platform(own_wheels=is_users_build(setup["paddle"]))
    # The script needs none of the run's extra packages, but they may have chosen its NumPy.
    extras = (f"numpy=={column.numpy}",) if setup.get("with") and column.numpy else ()
    found = environment(setup["paddle"], column.ir, column.device, column.python, extras)
    return replace(found, variant=LATEST_NUMPY) if column.variant == LATEST_NUMPY else found
