"""Small questions about one node of a syntax tree."""

import ast
from collections.abc import Iterable, Iterator

Function = ast.FunctionDef | ast.AsyncFunctionDef
Loop = ast.For | ast.While
_BLOCKS = ("body", "handlers", "cases", "orelse", "finalbody")


def last_name(node: ast.AST | None) -> str:
    """`relu` for `relu`, for `F.relu` and for a call of either."""
    if isinstance(node, ast.Call):
        node = node.func
    if isinstance(node, ast.Attribute):
        return node.attr
    return plain_name(node)


def plain_name(node: ast.AST | None) -> str:
    return node.id if isinstance(node, ast.Name) else ""


def dotted_name(node: ast.AST | None) -> str:
    """Empty for anything but a name with its attributes."""
    parts = []
    while isinstance(node, ast.Attribute):
        parts.append(node.attr)
        node = node.value
    return ".".join([node.id, *reversed(parts)]) if isinstance(node, ast.Name) else ""


def receiver(node: ast.AST | None) -> ast.expr | None:
    """The `x` of `x.method()`."""
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
        return node.func.value
    return None


def argument(call: ast.Call, position: int, keyword: str = "") -> ast.expr | None:
    if position < len(call.args):
        return call.args[position]
    return next((given.value for given in call.keywords if given.arg == keyword), None)


def is_constant(node: ast.AST | None, value: bool | None) -> bool:
    return isinstance(node, ast.Constant) and node.value is value


def number_of(node: ast.AST | None) -> int | float | None:
    """The size of a number that is written out, without its sign."""
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub):
        node = node.operand
    value = node.value if isinstance(node, ast.Constant) else None
    return value if isinstance(value, int | float) and not isinstance(value, bool) else None


def is_text(node: ast.AST | None) -> bool:
    return isinstance(node, ast.JoinedStr) or (
        isinstance(node, ast.Constant) and isinstance(node.value, str)
    )


def items_of(node: ast.expr) -> list[ast.expr]:
    """The items of a tuple or a list that is written out, or else the node itself."""
    return node.elts if isinstance(node, ast.Tuple | ast.List) else [node]


def assignments(block: Iterable[ast.stmt]) -> dict[str, ast.expr]:
    """The last value that the block itself gives to each name."""
    return {
        target.id: statement.value
        for statement in block
        if isinstance(statement, ast.Assign)
        for target in statement.targets
        if isinstance(target, ast.Name)
    }


def statements_in(root: ast.AST) -> Iterator[tuple[ast.AST, ast.AST]]:
    """Each statement at any depth, with the function, class or root that it belongs to."""
    waiting = [(root, root)]
    while waiting:
        node, scope = waiting.pop()
        if node is not root:
            yield node, scope
        if hasattr(node, "body") or isinstance(node, ast.Match):
            inner = node if isinstance(node, Function | ast.ClassDef) else scope
            for field in reversed(_BLOCKS):
                waiting += ((child, inner) for child in reversed(getattr(node, field, ())))
