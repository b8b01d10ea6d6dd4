"""What the syntax of a statement says: its names, its jumps, and the lines of its parts."""

import ast
import copy
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from types import CodeType, FunctionType
from typing import Any, TypeVar, cast

from paddlegrid.schema.statements import Statement, own_name
from paddlegrid.system.source import bound_name, first_line, outline

_Node = TypeVar("_Node", bound=ast.AST)
_Function = ast.FunctionDef | ast.Lambda
_SCOPES = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda | ast.ClassDef


class FreshNames:
    """Gives `x__1`, `x__2` and so on."""

    def __init__(self, statements: Iterable[Statement]) -> None:
        self._taken = {name for one in statements for name in re.findall(r"\w+", one.code)}

    def __call__(self, name: str) -> str:
        number = 1
        while (fresh := f"{own_name(name)}__{number}") in self._taken:
            number += 1
        self._taken.add(fresh)
        return fresh


def parsed(statement: Statement) -> ast.stmt:
    node = ast.parse(statement.code).body[0]
    for part, line in zip(_numbered(node), statement.lines, strict=False):
        part.lineno = line
    return node


def lines_of(node: ast.stmt) -> tuple[int, ...]:
    return tuple(part.lineno for part in _numbered(node))


def _numbered(node: ast.stmt) -> Iterator[ast.stmt | ast.Call]:
    return (part for part in ast.walk(node) if isinstance(part, ast.stmt | ast.Call))


def expression(code: str) -> ast.expr:
    return ast.parse(code, mode="eval").body


def assignment(target: ast.expr | str, value: ast.expr, line: int) -> ast.stmt:
    target = ast.Name(target, ast.Store()) if isinstance(target, str) else target
    return ast.Assign([target], value, lineno=line)


def read_names(node: ast.AST) -> list[str]:
    """In the order in which they are written. `x += 1` and `del x` read `x`."""
    changed = {id(part.target) for part in ast.walk(node) if isinstance(part, ast.AugAssign)}
    return [
        part.id
        for part in _depth_first(node)
        if isinstance(part, ast.Name) and (id(part) in changed or type(part.ctx) is not ast.Store)
    ]


def stored_names(*nodes: ast.AST) -> set[str]:
    found = set()
    for part in (part for node in nodes for part in ast.walk(node)):
        if isinstance(part, ast.Name) and not isinstance(part.ctx, ast.Load):
            found.add(part.id)
        elif isinstance(part, ast.alias):
            found.add(bound_name(part))
        elif isinstance(part, ast.FunctionDef | ast.ClassDef | ast.ExceptHandler) and part.name:
            found.add(part.name)
    return found


def free_names(nodes: Iterable[ast.stmt]) -> list[str]:
    """Those that the statements may read before they have set them."""
    free: dict[str, None] = {}
    settled: set[str] = set()
    for node in nodes:
        free |= dict.fromkeys(name for name in read_names(node) if name not in settled)
        if isinstance(node, ast.Assign):
            settled |= stored_names(*node.targets)
    return list(free)


def _depth_first(node: ast.AST) -> Iterator[ast.AST]:
    yield node
    for child in ast.iter_child_nodes(node):
        yield from _depth_first(child)


def jumps_out(node: ast.AST, *, in_loop: bool = False) -> bool:
    """Whether it holds a `return`, or the `break` or `continue` of a loop around it."""
    if isinstance(node, ast.Return) or (isinstance(node, ast.Break | ast.Continue) and not in_loop):
        return True
    body = node.body if isinstance(node, ast.For | ast.While) else []
    return not isinstance(node, _SCOPES) and any(
        jumps_out(child, in_loop=in_loop or child in body) for child in ast.iter_child_nodes(node)
    )


def parameter_names(function: _Function) -> list[str]:
    return [part.arg for part in ast.walk(function.args) if isinstance(part, ast.arg)]


def renamed(node: _Node, names: Mapping[str, str]) -> _Node:
    """A copy. The parameters of a nested function keep their names, as a call may use those."""

    def rename(part: ast.AST, names: Mapping[str, str]) -> None:
        if isinstance(part, ast.Name):
            part.id = names.get(part.id, part.id)
        elif isinstance(part, ast.FunctionDef | ast.ClassDef | ast.ExceptHandler) and part.name:
            part.name = names.get(part.name, part.name)
        elif isinstance(part, ast.alias) and bound_name(part) in names:
            part.asname = names[bound_name(part)]
        inner = names
        if isinstance(part, ast.FunctionDef | ast.Lambda):
            inner = {old: new for old, new in names.items() if old not in parameter_names(part)}
        for child in ast.iter_child_nodes(part):
            rename(child, names if isinstance(child, ast.arguments) else inner)

    rename(clone := copy.deepcopy(node), names)
    return clone


def definition_of(function: FunctionType) -> ast.FunctionDef | None:
    """`None` where there is no source, or for one of several lambdas on a line."""
    code = function.__code__
    with suppress(OSError, SyntaxError):
        for top in outline(code.co_filename).statements:
            if first_line(top) <= code.co_firstlineno <= (top.end_lineno or 0):
                found = [one for one in _functions(top) if _is_source_of(one[0], code)]
                if len(found) == 1:
                    return _detached(*found[0])
    return None


def as_function(node: ast.Lambda, line: int) -> ast.FunctionDef:
    function: Any = ast.parse("def _(): pass").body[0]
    function.args, function.body = node.args, [ast.Return(node.body, lineno=line)]
    return cast("ast.FunctionDef", function)


def _functions(node: ast.AST, owner: str = "") -> Iterator[tuple[_Function, str]]:
    """Each with the name of the class that it is written in."""
    if isinstance(node, ast.FunctionDef | ast.Lambda):
        yield node, owner
    for child in ast.iter_child_nodes(node):
        yield from _functions(child, node.name if isinstance(node, ast.ClassDef) else owner)


def _is_source_of(node: _Function, code: CodeType) -> bool:
    if isinstance(node, ast.Lambda):
        return (code.co_name, code.co_firstlineno) == ("<lambda>", node.lineno)
    return (code.co_name, code.co_firstlineno) == (node.name, first_line(node))


def _detached(node: _Function, owner: str) -> ast.FunctionDef:
    """A copy that can stand anywhere: with no signature's types, and `_Class__x` for `__x`."""
    node = copy.deepcopy(node)
    for part in ast.walk(node):
        if isinstance(part, ast.arg):
            part.annotation = None
        elif isinstance(part, ast.FunctionDef):
            part.returns = None
        elif isinstance(part, ast.Attribute) and owner and _is_private(part.attr):
            part.attr = f"_{owner.lstrip('_')}{part.attr}"
    return as_function(node, node.lineno) if isinstance(node, ast.Lambda) else node


def _is_private(name: str) -> bool:
    return name.startswith("__") and not name.endswith("__")


def without_docstring(body: list[ast.stmt]) -> list[ast.stmt]:
    kept = [s for s in body if not (isinstance(s, ast.Expr) and isinstance(s.value, ast.Constant))]
    return kept or [ast.Pass(lineno=body[0].lineno)]
