"""Lists the nodes of one function in the order in which Python evaluates them."""

import ast
from functools import cache

from paddlegrid.causes.traps.syntax import Function, last_name

_EAGER_TESTS = frozenset({"in_dynamic_mode", "in_dygraph_mode"})
_VALUE_FIRST: dict[type[ast.AST], tuple[str, ...]] = {
    ast.Assign: ("value", "targets"),
    ast.AugAssign: ("value", "target"),
    ast.AnnAssign: ("value", "target"),
    ast.NamedExpr: ("value", "target"),
    ast.For: ("iter", "target", "body", "orelse"),
    ast.comprehension: ("iter", "target", "ifs"),
    ast.ListComp: ("generators", "elt"),
    ast.SetComp: ("generators", "elt"),
    ast.GeneratorExp: ("generators", "elt"),
    ast.DictComp: ("generators", "key", "value"),
    ast.Lambda: ("body",),
}
#: An inner function or class has a body of its own.
_LEAVES = (ast.Name, ast.Constant, ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


def parents_in(root: Function | ast.Module) -> dict[ast.AST, ast.AST]:
    """Each node with its parent. A node comes straight after its descendants.

    An arm that only eager takes, as under `if paddle.in_dynamic_mode()`, is left out.
    """
    backwards: list[tuple[ast.AST, ast.AST]] = []
    waiting: list[tuple[ast.AST, ast.AST]] = [(node, root) for node in _converted(root.body)]
    while waiting:
        backwards.append(pair := waiting.pop())
        node = pair[0]
        for field in _arms(node) if isinstance(node, ast.If) else _fields(node.__class__):
            value = getattr(node, field)
            if isinstance(value, ast.AST):
                waiting.append((value, node))
            elif isinstance(value, list):
                waiting += [(child, node) for child in value if isinstance(child, ast.AST)]
    return dict(reversed(backwards))


def _converted(block: list[ast.stmt]) -> list[ast.stmt]:
    """Up to a test such as `if not in_dynamic_mode(): return`, which converted code never passes."""
    for at, statement in enumerate(block):
        if isinstance(statement, ast.If) and _arms(statement) == ("body",):  # noqa: SIM102
            if isinstance(statement.body[-1], ast.Return | ast.Raise):
                return block[: at + 1]
    return block


def _arms(branch: ast.If) -> tuple[str, ...]:
    test = branch.test
    if isinstance(test, ast.UnaryOp) and last_name(test.operand) in _EAGER_TESTS:
        return ("body",)
    is_and = isinstance(test, ast.BoolOp) and isinstance(test.op, ast.And)
    parts = test.values if isinstance(test, ast.BoolOp) and is_and else [test]
    if any(last_name(part) in _EAGER_TESTS for part in parts):
        return ("orelse",)
    return ("test", "body", "orelse")


@cache
def _fields(kind: type[ast.AST]) -> tuple[str, ...]:
    if kind in _LEAVES:
        return ()
    return _VALUE_FIRST.get(kind) or tuple(
        field for field in kind._fields if field not in ("ctx", "op", "ops", "attr")
    )
