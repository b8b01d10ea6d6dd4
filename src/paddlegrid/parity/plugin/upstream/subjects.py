"""Tells a test from a function that only has a test's name.

unittest runs the methods of a `TestCase` and nothing else. So in a file that is written for it,
`def test_cast(x)` may be the code to convert, and an imported `test_with_pir_api` a decorator.
Leaving out a real test would hide its failure, so a file that pytest may be running too loses only
the functions that pytest could not call.
"""

import ast
import inspect
import sys
import unittest
from functools import lru_cache
from pathlib import Path

import pytest

from paddlegrid.system.source import outline, used_names

#: A file that imports one of these, or lies beside one, is Paddle's own.
_HELPERS = ("dygraph_to_static_utils", "dygraph_to_static_utils_new", "test_case_base", "op_test")


def is_subject(item: pytest.Item) -> bool:
    if not isinstance(item, pytest.Function) or _is_test_case(item.cls):
        return False
    function = inspect.unwrap(item.function)
    home = str(getattr(function, "__module__", ""))
    # A test under a careless decorator of Paddle's has that module too, but not that name.
    if home.partition(".")[0] == "paddle" and getattr(function, "__name__", "") == item.name:
        return True
    fixtures = item._fixtureinfo
    lacks_fixture = any(
        name not in (*fixtures.name2fixturedefs, "request") for name in fixtures.argnames
    )
    is_paddles = _is_paddles(item.path)
    if is_paddles and fixtures.argnames:
        return lacks_fixture
    if not is_paddles:
        for_unittest = lacks_fixture and any(map(_is_test_case, vars(item.module).values()))
        if not for_unittest:
            return False
    if inspect.isgeneratorfunction(function):
        return True
    is_imported = sys.modules.get(home) is not item.module
    return is_imported or item.originalname in _called_or_returning(item.path)


def _is_test_case(value: object) -> bool:
    return isinstance(value, type) and issubclass(value, unittest.TestCase)


@lru_cache(maxsize=1)
def _is_paddles(file: Path) -> bool:
    if any(file.with_name(f"{name}.py").exists() for name in _HELPERS):
        return True
    if not (file.suffix == ".py" and any(name.encode() in file.read_bytes() for name in _HELPERS)):
        return False
    imports = (
        s for s in outline(str(file)).statements if isinstance(s, ast.Import | ast.ImportFrom)
    )
    words = (word for one in imports for word in ast.unparse(one).replace(".", " ").split())
    return any(word in _HELPERS for word in words)


@lru_cache(maxsize=1)
def _called_or_returning(file: Path) -> set[str]:
    """The names that the file's own code uses, and its functions that give a value."""
    statements = outline(str(file)).statements
    found = {name for statement in statements for name in used_names(statement)}
    for statement in statements:
        if isinstance(statement, ast.FunctionDef) and any(
            isinstance(part, ast.Return) and part.value for part in statement.body
        ):
            found.add(statement.name)
    return found
