"""Puts a script together.

The script is the test's own code, with straight-line code in place of the failing `parity` call.
The other comparisons go, and so does all that is then unused. If nothing needs the test's function
or class, its body comes to the top level. A test that fails in its own code is simply run.
"""

import re

import msgspec

from paddlegrid.grid.model import Cell, Column, Row
from paddlegrid.grid.render.script.converted import Converted
from paddlegrid.grid.render.script.eager import EagerAlone
from paddlegrid.grid.render.script.errors import NotAloneError
from paddlegrid.grid.render.script.excerpt import Excerpt
from paddlegrid.grid.render.script.exported import Exported
from paddlegrid.grid.render.script.flags import flags_of
from paddlegrid.grid.render.script.launch import Launch
from paddlegrid.grid.render.script.lines import Lines
from paddlegrid.grid.render.script.names import Names, outer_names
from paddlegrid.grid.render.script.opening import opening_of
from paddlegrid.grid.render.script.outcome import Script
from paddlegrid.grid.render.script.program import Program
from paddlegrid.grid.render.script.pytest_free import strip_pytest
from paddlegrid.grid.render.script.seeds import seeds_for_calls, seeds_for_weights
from paddlegrid.grid.render.script.site import (
    PLACEHOLDER,
    InExpressionError,
    Site,
    drop_comparisons,
    through_a_function,
)
from paddlegrid.grid.render.script.writer import Writer
from paddlegrid.schema.modes import Mode
from paddlegrid.schema.recipes import Comparison, Recipe
from paddlegrid.schema.results import Failure, Kind, Stage, Status


def assembled(row: Row, column: Column, cell: Cell, recipe: Recipe, source: str) -> Script:
    try:
        return _written(row, column, cell, recipe, source)
    except InExpressionError:
        if recipe.comparison is None:
            raise
        source, comparison = through_a_function(source, recipe.comparison)
        recipe = msgspec.structs.replace(recipe, comparison=comparison)
        return _written(row, column, cell, recipe, source)


def _written(row: Row, column: Column, cell: Cell, recipe: Recipe, source: str) -> Script:
    excerpt, failure = Excerpt(source), cell.failures[0]
    launch, lines = Launch(excerpt, recipe), Lines()
    if comparison := _comparison(recipe, failure, column, source):
        site = Site(excerpt, launch.test, comparison)
        strip_pytest(excerpt)
        lines, ending = _with_comparison(excerpt, launch, site, comparison, failure, column)
    else:
        strip_pytest(excerpt)
        drop_comparisons(excerpt)
        names = Names(outer_names(*excerpt.statements, *launch.test.body))
        has_weights = re.search(r"\bnn\b|Layer|create_parameter", source)
        ending = (seeds_for_weights if has_weights else seeds_for_calls)(source)
        if column.mode is Mode.STATIC and column.ir == "pt":
            ending.append('paddle.set_flags({"FLAGS_enable_pir_in_executor": True})')
        ending += launch.lines(names, flat=launch.is_flat())
    packages = [re.split(r"\W", one)[0] for one in column.mode.packages_for(column.paddle)]
    code = "\n".join(ending)
    imports, definitions = excerpt.parts(code, packages)
    ends_in_block = bool(re.search(r"(?m)^[ \t].*\Z", definitions))
    gap = "\n\n\n" if ends_in_block else "\n"
    body = gap.join(filter(None, [definitions, code]))
    flags = flags_of(column, "\n".join([body, *lines.texts]))
    opening = opening_of(row, column, cell, imports, flags)
    gap = "\n\n\n" if re.match(r"def |class |@|async ", body) else "\n\n"
    return _filled(f"{opening}{gap}{body}\n", lines)


def _comparison(recipe: Recipe, failure: Failure, column: Column, source: str) -> Comparison | None:
    """The one that failed, unless the test's own code did."""
    if failure.stage is Stage.TEST:
        if failure.kind is Kind.ASSERTION and not failure.frame:
            raise NotAloneError(f"only pytest fails it: {failure.problem}")
        return None
    if not re.search(r"\b(assert_)?parity\b", source) and recipe.comparison is None:
        return None
    if column.mode is Mode.EAGER:
        raise NotAloneError("it needs another release")
    if recipe.comparison is None or recipe.comparison.number != failure.comparison:
        raise NotAloneError("it trains or checks a model, or died before its calls were known")
    if recipe.comparison.obstacle:
        raise NotAloneError(recipe.comparison.obstacle)
    return recipe.comparison


def _with_comparison(
    excerpt: Excerpt,
    launch: Launch,
    site: Site,
    comparison: Comparison,
    failure: Failure,
    column: Column,
) -> tuple[Lines, list[str]]:
    """The lines that take the place of the `parity` call, and those that end the script."""
    source, taken = excerpt.source, outer_names(*excerpt.statements)
    # In a loop or a helper, the line may run for other comparisons first.
    counts = not site.is_direct and comparison.number > 1
    counter = Names(taken | site.names())["comparisons"]
    drop_comparisons(excerpt, site.callee, f"next({counter})" if counts else "")

    def write(names: Names, flat: bool) -> Lines:
        writer = _writer_for(column.mode, failure)
        return writer(comparison, failure, column, site, source, names, flat).write()

    # What the lines leave unused goes, and its names are then free.
    if site.has_set_up:
        site.drop_unused(write(Names(taken | site.names()), False).texts)
    names = Names(taken | site.names() | {counter})
    flat = launch.is_flat(*site.passed)
    lines = write(names, flat)
    if not site.is_direct:
        lines.add("raise SystemExit")
    if counts:
        lines.nest(f"if next({counter}) == {comparison.number}:")
    site.uses(lines.texts)
    has_weights = comparison.has_weights and failure.status is Status.MISMATCH
    seeds = (seeds_for_weights if has_weights else seeds_for_calls)(source)
    is_seeded = not site.has_set_up and site.is_direct and lines.texts[: len(seeds)] == seeds
    ending = [] if is_seeded else seeds
    if counts:
        ending.append(f"{counter} = itertools.count(1)")
    return lines, ending + launch.lines(names, flat=flat)


def _writer_for(mode: Mode, failure: Failure) -> type[Writer]:
    if failure.stage is Stage.EAGER:
        return EagerAlone
    if mode.spec.exports:
        return Exported
    return Program if mode.spec.backend == "program" else Converted


def _filled(text: str, lines: Lines) -> Script:
    found = re.search(rf"(?m)^( *){PLACEHOLDER}\(.*\)$", text)
    if found is None:
        if lines.texts:
            raise NotAloneError("the test does not itself lead to its call of `parity`")
        return Script(text)
    first = text.count("\n", 0, found.start()) + 1
    own = "\n".join(line and found[1] + line for line in lines.texts)
    failing = frozenset(first + index for index in lines.failing)
    return Script(text[: found.start()] + own + text[found.end() :], failing)
