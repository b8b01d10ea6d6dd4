"""Cuts a test out of its file, with the definitions that it needs."""

import ast
import inspect
import re
import sys
import sysconfig
import tokenize
from collections.abc import Iterator
from functools import cache, lru_cache
from pathlib import Path
from types import CodeType
from typing import Any

LIMIT = 20_000
_NOT_USERS = re.compile(
    r"/site-packages/(paddle|paddle2onnx|onnxruntime|numpy|_pytest|pluggy|decorator)\b"
    r"|/lib/python[\d.]+/(?!site-packages)|/paddlegrid/(parity|system)/|/to_static_tmp/"
)


class Outline:
    """The top-level statements of a module, and the names that each defines and uses."""

    def __init__(self, text: str) -> None:
        self.lines = text.split("\n")
        self.statements = ast.parse(text).body
        self.defining: dict[str, list[ast.stmt]] = {}
        for statement in self.statements:
            for name in _defined(statement):
                self.defining.setdefault(name, []).append(statement)

    def needed_by(self, *names: str) -> list[ast.stmt]:
        found: dict[int, ast.stmt] = {}
        pending = list(names)
        while pending:
            for statement in self.defining.get(pending.pop(), ()):
                if id(statement) not in found:
                    found[id(statement)] = statement
                    pending += used_names(statement)
        return sorted(found.values(), key=lambda statement: statement.lineno)

    def text(self, statement: ast.stmt) -> str:
        return "\n".join(self.lines[first_line(statement) - 1 : statement.end_lineno])

    def join(self, statements: list[ast.stmt]) -> str:
        imports = [s for s in statements if isinstance(s, ast.Import | ast.ImportFrom)]
        blocks = [
            "\n".join(map(self.text, imports)),
            *(self.text(s) for s in statements if s not in imports),
        ]
        return "\n\n\n".join(filter(None, blocks))


def first_line(statement: ast.stmt) -> int:
    """That of its first decorator, if it has any."""
    return min([statement.lineno, *(d.lineno for d in getattr(statement, "decorator_list", ()))])


def bound_name(alias: ast.alias) -> str:
    """The name that an import sets: `np` for `numpy as np`, and `os` for `os.path`."""
    return alias.asname or alias.name.partition(".")[0]


def used_names(node: ast.AST) -> list[str]:
    found = []
    for part in ast.walk(node):
        if isinstance(part, ast.Name):
            found.append(part.id)
        elif isinstance(part, ast.Global):
            found += part.names
    return found


def _defined(statement: ast.stmt) -> list[str]:
    if isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
        # What is registered with a dispatcher is a part of it.
        marks = "\n".join(map(ast.unparse, statement.decorator_list))
        return [statement.name, *re.findall(r"(?m)^(\w+)\.register\b", marks)]
    found = []
    for part in ast.walk(statement):
        if isinstance(part, ast.alias):
            found.append(bound_name(part))
        elif isinstance(part, ast.Name) and isinstance(part.ctx, ast.Store):
            found.append(part.id)
    # `TABLE["a"] = 1` and `net.eval()` are part of what TABLE and net are.
    changed: Any = (
        statement.targets[0]
        if isinstance(statement, ast.Assign)
        else getattr(statement, "value", None)
    )
    while isinstance(changed, ast.Attribute | ast.Subscript | ast.Call):
        changed = changed.func if isinstance(changed, ast.Call) else changed.value
    if isinstance(statement, ast.Assign | ast.Expr) and isinstance(changed, ast.Name):
        found.append(changed.id)
    return found


@lru_cache(maxsize=4)
def outline(file: str) -> Outline:
    with tokenize.open(file) as handle:
        return Outline(handle.read())


def source_of(test: Any) -> str:
    """The code of a test function or method, or nothing if it has none in a file."""
    try:
        test = inspect.unwrap(test)
        found = outline(test.__code__.co_filename)
    except (AttributeError, OSError, SyntaxError):
        return ""
    return found.join(found.needed_by(test.__qualname__.partition(".")[0]))[:LIMIT]


def nested_code(code: CodeType) -> Iterator[CodeType]:
    """The code itself, then that of each function, class and comprehension inside it."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from nested_code(constant)


def names_in(code: CodeType) -> Iterator[str]:
    """The globals and attributes that it mentions, at any depth."""
    return (name for part in nested_code(code) for name in part.co_names)


def is_users_file(file: str) -> bool:
    """Whether a frame's file is the user's, and not a library's, ours or one that AST generated."""
    return not (file.startswith("<") or _NOT_USERS.search(file))


def is_installed(file: str) -> bool:
    """Whether a module's file is a library's or ours, and so no test or model."""
    return file.startswith(_library_folders()) and "/paddlegrid/bundled/" not in file


@cache
def _library_folders() -> tuple[str, ...]:
    sites = (path for path in sys.path if path.endswith(("site-packages", "dist-packages")))
    ours = Path(__file__).parents[1]
    return tuple(f"{folder}/" for folder in (sysconfig.get_path("stdlib"), *sites, ours))
