"""Writes the script of a shrunk test, and runs a script as a user would."""

import msgspec

from paddlegrid.grid.model import Cell, Column, Row, cell_of
from paddlegrid.grid.render.script import script_of
from paddlegrid.grid.render.script.outcome import Script, outcome
from paddlegrid.matrix.venvs import Venv, scratch_folder
from paddlegrid.schema.recipes import Recipe
from paddlegrid.schema.results import Result, Status
from paddlegrid.system.machine import require_room
from paddlegrid.system.processes import run_command

#: Seconds that a script gets: less if it is expected to hang.
LIMIT, HANG_LIMIT = 600, 30
_FILE = "repro.py"


def shrunk_script(row: Row, column: Column, recipe: Recipe, result: Result) -> tuple[Script, Cell]:
    """`result` is what the row's source gave as a `SourceTest` that records."""
    recipe = msgspec.structs.replace(recipe, source="", comparison=result.comparison)
    cell = cell_of(msgspec.structs.replace(result, recipe=recipe), "")
    return script_of(row, column, cell), cell


def fails_alike(
    script: Script, cell: Cell, venv: Venv, column: Column, hang_limit: float = HANG_LIMIT
) -> tuple[bool, str]:
    """Whether it fails as the cell did, and what it does."""
    with scratch_folder() as scratch:
        (scratch / _FILE).write_text(script.text, encoding="utf-8")
        # The script has to set its own flags, and to do without paddlegrid.
        variables = venv.variables(column.mode.front, scratch, harness=False)
        limit = hang_limit if cell.status is Status.TIMEOUT else LIMIT
        ending = run_command([venv.python, _FILE], limit, variables=variables, cwd=scratch)
        require_room(scratch)
    return outcome(script, cell, _FILE, *ending)
