"""Writes the script of a shrunk test, and runs a script as a user would."""

import re
from dataclasses import replace

import msgspec

from paddlegrid.diagnose.reproducing import NoTestError
from paddlegrid.grid.model import Cell, Column, Row, cell_of
from paddlegrid.grid.render.script import script_of
from paddlegrid.grid.render.script.outcome import Script, outcome
from paddlegrid.grid.render.script.releases import eager_script
from paddlegrid.matrix.variables import without_strays
from paddlegrid.matrix.venvs import Venv, scratch_folder
from paddlegrid.programs.source import TEST
from paddlegrid.schema.modes import Mode
from paddlegrid.schema.recipes import Recipe
from paddlegrid.schema.results import Result, Status
from paddlegrid.system.machine import require_room
from paddlegrid.system.processes import run_command

#: Seconds that a script gets: less if it is expected to hang.
LIMIT, HANG_LIMIT = 600, 30
#: Seconds that a script needs to import Paddle, on a busy machine.
IMPORT_SECONDS = 15
_FILE = "repro.py"


def confirmed_script(
    row: Row, column: Column, result: Result, venv: Venv, *, other_release: str, hang_limit: float
) -> str:
    """The script of a shrunk test, once it has failed alike in a Python with no paddlegrid.

    `result` is what the row's source gave. `other_release` is empty, unless the fault is that eager
    differs from that release. Raises `NotAloneError` if no script can be written, and `NoTestError`
    if the script does not fail as the test did.
    """
    venv, column = _without_private_variables(venv, column, row.source)
    if other_release:
        cell, column = cell_of(result, ""), replace(column, mode=Mode.EAGER)
        script = eager_script(row, column, cell, other_release, result.answer)
    else:
        script, cell = shrunk_script(row, column, Recipe((TEST,)), result)
    is_alike, what = fails_alike(script, cell, venv, column, hang_limit + IMPORT_SECONDS)
    if not is_alike:
        raise NoTestError(f"on its own, the script does not fail in the same way: {what[:200]}")
    return script.text


def shrunk_script(row: Row, column: Column, recipe: Recipe, result: Result) -> tuple[Script, Cell]:
    """`result` is what the row's source gave as a `SourceTest` that records."""
    recipe = msgspec.structs.replace(recipe, source="", comparison=result.comparison)
    cell = cell_of(msgspec.structs.replace(result, recipe=recipe), "")
    return script_of(row, column, cell), cell


def _without_private_variables(venv: Venv, column: Column, source: str) -> tuple[Venv, Column]:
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
