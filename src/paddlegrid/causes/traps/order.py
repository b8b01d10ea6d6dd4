"""Lists the nodes of one function in the order in which Python evaluates them."""

import ast

from paddlegrid.causes.traps.syntax import Function, last_name

_EAGER_TESTS = frozenset({"in_dynamic_mode", "in_dygraph_mode"})
#: The children of a node, where they are not all of its fields in their own order.
_FIELDS: dict[type[ast.AST], tuple[str, ...]] = {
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
    ast.Attribute: ("value",),
    ast.Subscript: ("value", "slice"),
    ast.BinOp: ("left", "right"),
    ast.Name: (),
    ast.Constant: (),
    # An inner function or class has a body of its own.
    ast.FunctionDef: (),
    ast.AsyncFunctionDef: (),
    ast.ClassDef: (),
}


def parents_in(root: Function | ast.Module) -> dict[ast.AST, ast.AST]:
    """Each node with its parent. A node comes straight after its descendants.

    An arm that only eager takes, as under `if paddle.in_dynamic_mode()`, is left out.
    """
    backwards: list[tuple[ast.AST, ast.AST]] = []
    waiting: list[tuple[ast.AST, ast.AST]] = [(node, root) for node in _converted(root.body)]
    while waiting:
        backwards.append(pair := waiting.pop())
        node = pair[0]
        for field in _fields(node):
            value = getattr(node, field)
            # The parser shares one object among all uses of a context or an operator.
            if isinstance(value, ast.AST) and field not in ("ctx", "op"):
                waiting.append((value, node))
            elif isinstance(value, list) and field != "ops":
                waiting += [(child, node) for child in value if isinstance(child, ast.AST)]
    return dict(reversed(backwards))


def _converted(block: list[ast.stmt]) -> list[ast.stmt]:
    """Converted code never gets past `if not in_dynamic_mode(): return`."""
    for at, statement in enumerate(block):
        if (
            isinstance(statement, ast.If)
            and _arms(statement) == ("body",)
            and isinstance(statement.body[-1], ast.Return | ast.Raise)
        ):
            return block[: at + 1]
    return block


def _arms(branch: ast.If) -> tuple[str, ...]:
    test = branch.test
    if isinstance(test, ast.UnaryOp) and last_name(test.operand) in _EAGER_TESTS:
        return ("body",)
    parts = test.values if isinstance(test, ast.BoolOp) and isinstance(test.op, ast.And) else [test]
    if any(last_name(part) in _EAGER_TESTS for part in parts):
        return ("orelse",)
    return ("test", "body", "orelse")


def _fields(node: ast.AST) -> tuple[str, ...]:
    if isinstance(node, ast.If):
        return _arms(node)
    return _FIELDS.get(type(node), node._fields)
