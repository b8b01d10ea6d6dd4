"""Adds to a failed cell what a script needs to call its test."""

import inspect
import sys
import unittest
from functools import lru_cache
from typing import Any

import msgspec
import pytest

from paddlegrid.parity.recording.literals import literal
from paddlegrid.parity.recording.sources import whole_source
from paddlegrid.schema.recipes import Parameter, Recipe
from paddlegrid.schema.results import Result
from paddlegrid.system.source import source_of


def with_recipe(result: Result, item: pytest.Item) -> Result:
    if not result.status.failed or not isinstance(item, pytest.Function):
        return result
    try:
        # A test that generates its case has only picked it.
        recipe = Recipe(("case",)) if result.source else _recipe(item)
    except Exception:
        # The cell matters more than its script, which is then refused.
        recipe = Recipe((item.name,))
    recipe = msgspec.structs.replace(recipe, comparison=result.comparison)
    return msgspec.structs.replace(result, recipe=recipe, comparison=None)


@lru_cache(maxsize=1)
def _recipe(item: pytest.Function) -> Recipe:
    classes = [node.name for node in item.listchain() if isinstance(node, pytest.Class)]
    names = (*classes, item.originalname)
    fixtures = [
        inspect.unwrap(definitions[-1].func)
        for definitions in item._fixtureinfo.name2fixturedefs.values()
    ]
    own = [one.__name__ for one in fixtures if sys.modules.get(one.__module__) is item.module]
    source = whole_source(item.module, [names[0], *own, "setUpModule"])
    given = getattr(getattr(item, "callspec", None), "params", {})
    return Recipe(
        names,
        is_unittest=item.cls is not None and issubclass(item.cls, unittest.TestCase),
        parameters={name: _parameter(item, name, value) for name, value in given.items()},
        source="" if source == source_of(item.function) else source,
    )


def _parameter(item: pytest.Function, name: str, value: Any) -> Parameter:
    for mark in item.iter_markers("parametrize"):
        given = dict(zip(("argnames", "argvalues"), mark.args, strict=False)) | dict(mark.kwargs)
        names, rows = given["argnames"], given["argvalues"]
        is_single = isinstance(names, str) and "," not in names
        names = names.replace(",", " ").split() if isinstance(names, str) else list(names)
        if name not in names or given.get("indirect"):
            continue
        if code := literal(value):
            return Parameter(code)
        for index, row in enumerate(rows):
            is_marked = type(row).__name__ == "ParameterSet"
            values = row.values if is_marked else [row] if is_single else row
            if values[names.index(name)] is value:
                return Parameter(index=index)
    return Parameter(index=-1)
