"""`repro --shrink`: makes a failing row's test smaller before its script is written."""

import math
import sys
import time
from dataclasses import replace

import msgspec

from paddlegrid.app.lab import Laboratory
from paddlegrid.app.peers import Exchange
from paddlegrid.app.scripts import shrunk_script
from paddlegrid.diagnose.cells import nearest_modes
from paddlegrid.diagnose.faults import Fault
from paddlegrid.diagnose.lab import OutOfTimeError
from paddlegrid.diagnose.reproducing import shrunk_test
from paddlegrid.grid.model import Cell, Column, Row
from paddlegrid.grid.render.script.excerpt import double_quoted
from paddlegrid.grid.render.script.outcome import Script
from paddlegrid.matrix.environments import Environment
from paddlegrid.matrix.request import BUNDLED_TIMEOUT, Request
from paddlegrid.matrix.variables import BUNDLED, parse_variable
from paddlegrid.matrix.venvs import scratch_folder
from paddlegrid.schema.cases import SourceTest
from paddlegrid.schema.errors import UsageError
from paddlegrid.schema.recipes import Recipe
from paddlegrid.schema.results import Status
from paddlegrid.schema.workloads import Place

#: Seconds, after which the smallest test so far is taken.
BUDGET = 120


def shrunk(row: Row, column: Column, cell: Cell, environment: Environment) -> tuple[Script, Cell]:
    """The cell has a recipe. Returns the script, and the cell of the smaller test."""
    details = cell.details or {}
    recipe = msgspec.convert(details["recipe"], Recipe)
    source = recipe.source or details.get("source") or row.source
    parameters = {name: one.code for name, one in recipe.parameters.items()}
    if len(recipe.test) > 1 or recipe.comparison is None or not all(parameters.values()):
        raise UsageError(
            "--shrink takes only a function that calls `parity`, with literal parameters"
        )

    test = SourceTest(source, recipe.test[0], parameters)
    with scratch_folder() as scratch:
        request = _request(column, cell, environment, str(scratch))
        with Laboratory([request], Exchange(scratch)) as lab:
            place = Place(environment.id, column.mode)
            beside = {
                m: row.cells.get(f"{column.environment}-{m}") for m in nearest_modes(place.mode)
            }
            right = (m for m, one in beside.items() if one and one.status is Status.PASS)
            control = next((place._replace(mode=mode) for mode in right), None)
            fault = Fault(lab, cell.failures[0], place, control)
            lab.deadline = time.monotonic() + BUDGET
            try:
                small = shrunk_test(fault, test)
            except OutOfTimeError:
                raise UsageError(f"--shrink: the test takes more than {BUDGET} s") from None
            if small is None:
                raise UsageError("--shrink: the test does not fail in this way outside pytest")
            if not small.is_minimal:
                print("The time ran out, so the test may not be the smallest.", file=sys.stderr)
            lab.deadline, source = math.inf, double_quoted(small.source)
            result = fault.run(msgspec.structs.replace(test, source=source, records=True))
    if not fault.is_shown_by(result):
        raise UsageError("--shrink: the smaller test fails in this way only in some runs")
    return shrunk_script(replace(row, source=source), column, recipe, result)


def _request(column: Column, cell: Cell, environment: Environment, folder: str) -> Request:
    request = Request(
        "shrink",
        replace(environment, variables=tuple(map(parse_variable, column.env))),
        rerun="",
        modes=(column.mode,),
        timeout=BUNDLED_TIMEOUT if cell.status is Status.TIMEOUT else None,
    )
    # The bundled suite has variables of its own.
    is_bundled = all(name in column.facts.get("variables", "") for name in BUNDLED)
    return request if is_bundled else replace(request, paths=(folder,))
