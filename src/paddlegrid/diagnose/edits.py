"""The edits that the shrinker tries. Each lists the changes that it could make to a tree."""

import ast
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

Change = Callable[[], object]
Edit = Callable[[ast.Module], Iterator[Change]]
#: Sizes above this are tried smaller.
_SMALL = 8


def _blocks(tree: ast.Module) -> Iterator[list[ast.stmt]]:
    for node in ast.walk(tree):
        for name in ("body", "orelse", "finalbody"):
            if isinstance(block := getattr(node, name, None), list) and block:
                yield block


def _splice(block: list[Any], start: int, stop: int, new: list[Any]) -> None:
    block[start:stop] = new


def drop_statements(tree: ast.Module) -> Iterator[Change]:
    """Long runs first. A definition goes by itself once nothing uses it."""
    for block in _blocks(tree):
        size = max(1, len(block) // 2) if block is not tree.body else 1
        while size:
            for start in reversed(range(0, len(block), size)):
                if block is tree.body and not isinstance(block[start], ast.Expr):
                    continue
                is_all = size == len(block)
                if not (is_all and isinstance(block[0], ast.Pass | ast.Return)):
                    filler = [ast.Pass()] if is_all else []
                    yield partial(_splice, block, start, start + size, filler)
            size //= 2


def open_blocks(tree: ast.Module) -> Iterator[Change]:
    """An `if`, a loop, a `with` or a `try` gives way to one of its bodies."""
    for block in _blocks(tree):
        for index, node in enumerate(block):
            if isinstance(node, ast.If | ast.For | ast.While | ast.With | ast.Try):
                for body in filter(None, (node.body, getattr(node, "orelse", None))):
                    yield partial(_splice, block, index, index + 1, body)


def drop_parts(tree: ast.Module) -> Iterator[Change]:
    """An `else`, or one of the two assignments in `a, b = b, x`."""
    for node in ast.walk(tree):
        if isinstance(node, ast.If | ast.For | ast.While) and node.orelse:
            yield node.orelse.clear
        elif isinstance(node, ast.Assign):
            left, right = node.targets[0], node.value
            if isinstance(left, ast.Tuple) and isinstance(right, ast.Tuple):
                for target, value in zip(left.elts, right.elts, strict=False):
                    yield partial(vars(node).update, targets=[target], value=value)


def _slots(tree: ast.AST) -> Iterator[tuple[ast.expr, Callable[[ast.expr], None]]]:
    """Each expression, the outermost first, with a function that puts another in its place."""
    for node in ast.walk(tree):
        for name, value in ast.iter_fields(node):
            if isinstance(value, ast.expr):
                yield value, partial(setattr, node, name)
            elif isinstance(value, list):
                for index, item in enumerate(value):
                    if isinstance(item, ast.expr):
                        yield item, partial(value.__setitem__, index)


def _operands(node: ast.expr) -> list[ast.expr]:
    if isinstance(node, ast.Call):
        return [*node.args, *([node.func.value] if isinstance(node.func, ast.Attribute) else [])]
    if isinstance(node, ast.BinOp):
        return [node.left, node.right]
    if isinstance(node, ast.IfExp):
        return [node.body, node.orelse]
    if isinstance(node, ast.List | ast.Tuple):
        return node.elts
    names = {ast.BoolOp: "values", ast.UnaryOp: "operand", ast.Subscript: "value"}
    found = getattr(node, names.get(type(node), ""), [])
    return found if isinstance(found, list) else [found]


def _is_plain_data(node: ast.expr) -> bool:
    """A constant or a NumPy array. To make those shorter would change only the inputs' type."""
    names = {part.id for part in ast.walk(node) if isinstance(part, ast.Name)}
    return names <= {"np", "paddle", "F", "nn"} and "paddle.nn." not in ast.unparse(node)


def keep_an_operand(tree: ast.Module) -> Iterator[Change]:
    """`relu(x * 2)` becomes `x * 2`, and then `x`."""
    for node, put in _slots(tree):
        is_stored = isinstance(getattr(node, "ctx", None), ast.Store)
        if not (is_stored or _is_comparison(node)):
            for operand in _operands(node):
                if not _is_plain_data(operand) and not isinstance(operand, ast.Starred):
                    yield partial(put, operand)


def _is_comparison(node: ast.AST) -> bool:
    return isinstance(node, ast.Call) and ast.unparse(node.func) == "parity"


def drop_expected(tree: ast.Module) -> Iterator[Change]:
    """Hardly any other edit leaves `expected=` true."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Call) and _is_comparison(node):
            for index, keyword in enumerate(node.keywords):
                if keyword.arg == "expected":
                    yield partial(_splice, node.keywords, index, index + 1, [])


def drop_keywords(tree: ast.Module) -> Iterator[Change]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Call) and not _is_comparison(node):
            for index in reversed(range(len(node.keywords))):
                yield partial(_splice, node.keywords, index, index + 1, [])


def drop_inputs(tree: ast.Module) -> Iterator[Change]:
    """A call of the comparison, or an argument that its subject does not use."""
    functions = {node.name: node for node in tree.body if isinstance(node, ast.FunctionDef)}
    for node in ast.walk(tree):
        if not (isinstance(node, ast.Call) and _is_comparison(node) and node.args):
            continue
        listed = (one.value for one in node.keywords if one.arg == "calls")
        calls = next((one.elts for one in listed if isinstance(one, ast.List)), [])
        for index in range(len(calls) if len(calls) > 1 else 0):
            yield partial(_splice, calls, index, index + 1, [])
        if subject := functions.get(ast.unparse(node.args[0])):
            used = {part.id for part in ast.walk(subject) if isinstance(part, ast.Name)}
            for index, parameter in enumerate(subject.args.args):
                if parameter.arg not in used:
                    lists: list[tuple[list[Any], int]] = [
                        (c.elts, index) for c in calls if isinstance(c, ast.Tuple)
                    ]
                    lists += [(subject.args.args, index), (node.args, index + 1)]
                    yield partial(_drop_items, lists)


def _drop_items(lists: list[tuple[list[Any], int]]) -> None:
    for items, index in lists:
        del items[index : index + 1]


def inline_variables(tree: ast.Module) -> Iterator[Change]:
    """One that is set once, and is another name or is read only once."""
    for function in (node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)):
        slots = [(node, put) for node, put in _slots(function) if isinstance(node, ast.Name)]
        for index, node in enumerate(function.body):
            if isinstance(node, ast.Assign) and isinstance(target := node.targets[0], ast.Name):
                others = [
                    (one, put) for one, put in slots if one.id == target.id and one is not target
                ]
                is_short = isinstance(node.value, ast.Name | ast.Constant)
                is_short |= len(others) == 1 and _is_short_enough(function, node, target.id)
                if is_short and all(isinstance(one.ctx, ast.Load) for one, _ in others):
                    yield partial(_inline, function.body, index, [put for _, put in others])


def _is_short_enough(function: ast.FunctionDef, node: ast.Assign, name: str) -> bool:
    uses = (line for line in ast.unparse(function).splitlines() if f" {name} = " not in line)
    longest = max((len(line) for line in uses if name in line), default=0)
    return len(ast.unparse(node.value)) + longest < 100


def _inline(block: list[Any], index: int, puts: list[Callable[[ast.expr], None]]) -> None:
    for put in puts:
        put(block[index].value)
    del block[index]


def shrink_sizes(tree: ast.Module) -> Iterator[Change]:
    """Every use of one number at once, so that the shapes still fit."""
    numbers = [n for n in ast.walk(tree) if isinstance(n, ast.Constant) and type(n.value) is int]
    sizes = {node.value for node in numbers if isinstance(node.value, int) and node.value > _SMALL}
    for size in sorted(sizes, reverse=True):
        for smaller in (_SMALL // 2, _SMALL):
            yield partial(_set_all, [node for node in numbers if node.value == size], smaller)


def _set_all(numbers: list[ast.Constant], value: int) -> None:
    for number in numbers:
        number.value = value


#: Those that take code away come first, and only then those that tidy.
EDITS: tuple[Edit, ...] = (
    drop_expected,
    drop_statements,
    open_blocks,
    drop_parts,
    keep_an_operand,
    drop_inputs,
    shrink_sizes,
    drop_keywords,
    inline_variables,
)
EDITS_KEEPING_SIZES = tuple(edit for edit in EDITS if edit is not shrink_sizes)
