"""Traps of `jit.save`."""

import ast

from paddlegrid.causes.traps.body import Body
from paddlegrid.causes.traps.kinds import ValueKind
from paddlegrid.causes.traps.patterns.pattern import pattern
from paddlegrid.causes.traps.syntax import (
    argument,
    items_of,
    last_name,
    number_of,
)


@pattern("save-drops-last-add", ast.Return)
def _input_plus_a_number(node: ast.Return, body: Body) -> object:
    """After a `return` under a tensor `if`, the last operator would be that `if`."""
    if not (body.is_outermost and node.value and body.parents[node] is body.root):
        return False
    if sum(isinstance(one, ast.Return) for one in body.nodes) > 1:
        return False
    for output in items_of(node.value):
        if isinstance(output, ast.BinOp) and isinstance(output.op, ast.Add | ast.Sub):
            source, number = output.left, output.right
            if isinstance(output.op, ast.Add) and number_of(source):
                source, number = number, source
            if number_of(number) and body.is_argument(source):
                return True
    return False


@pattern("save-drops-tensor-assert", ast.Assert)
def _assert_on_a_tensor(node: ast.Assert, body: Body) -> object:
    """A test of sizes is left out, since it guards against a slip in the code, not in the data."""
    if body.is_in_a_loss() or not body.is_in_graph(node.test):
        return False
    return not any(last_name(part) in ("numel", "shape") for part in ast.walk(node.test))


@pattern("save-merges-repeated-outputs", ast.Return)
def _one_name_returned_twice(node: ast.Return, body: Body) -> object:
    if not (body.is_outermost and node.value):
        return False
    names = [one.id for one in items_of(node.value) if isinstance(one, ast.Name)]
    return len(set(names)) < len(names)


@pattern("export-cannot-hold-nan", "full", "full_like", "to_tensor", "where", "masked_fill")
def _nan_constant(call: ast.Call, body: Body) -> object:
    def is_nan(value: ast.expr) -> bool:
        if isinstance(value, ast.Call) and body.is_builtin(value, "float"):
            return str(getattr(argument(value, 0), "value", "")).lower() == "nan"
        return body.full_name(value) in ("math.nan", "numpy.nan", "paddle.nan")

    values = (*call.args, *(keyword.value for keyword in call.keywords))
    return any(map(is_nan, values)) and body.kind(call) is not ValueKind.ARRAY
