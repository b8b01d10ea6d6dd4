"""Writes the script of a shrunk test, and runs a script as a user would."""

import re
from dataclasses import replace

import msgspec

from paddlegrid.grid.model import Cell, Column, Row, cell_of
from paddlegrid.grid.render.script import script_of
from paddlegrid.grid.render.script.outcome import Script, outcome
from paddlegrid.matrix.variables import without_strays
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


def without_private_variables(venv: Venv, column: Column, source: str) -> tuple[Venv, Column]:
    """A script is made to be shared, and `--env` may hold a token or a path.

    It sets only Paddle's own variables and those that `source` names. Its trial run has no others,
    but for search paths, which belong to the machine.
    """
    given = dict(venv.environment.variables)
    private = set(without_strays(given)) - set(re.findall(r"\w+", source))
    kept = tuple(pair for pair in given.items() if pair[0] not in private or "PATH" in pair[0])
    env = tuple(pair for pair in column.env if pair.partition("=")[0] not in private)
    venv = replace(venv, environment=replace(venv.environment, variables=kept))
    return venv, replace(column, env=env)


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
