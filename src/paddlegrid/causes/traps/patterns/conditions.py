"""Traps where Python asks a tensor for its truth, its value or its type."""

import ast
from itertools import takewhile

from paddlegrid.causes.traps.body import Body
from paddlegrid.causes.traps.kinds import ValueKind
from paddlegrid.causes.traps.patterns.pattern import pattern
from paddlegrid.causes.traps.syntax import (
    argument,
    is_constant,
    items_of,
    last_name,
    number_of,
    plain_name,
)


def _is_only_tested(node: ast.expr, body: Body) -> bool:
    parent = body.parents[node]
    return getattr(parent, "test", None) is node or isinstance(parent, ast.BoolOp | ast.UnaryOp)


@pattern("and-or-give-a-bool", ast.BoolOp)
def _choice_between_tensors(node: ast.BoolOp, body: Body) -> object:
    are_numbers = all(body.kind(value) is ValueKind.TENSOR for value in node.values)
    return are_numbers and not _is_only_tested(node, body)


@pattern("and-or-swap-operands", ast.BoolOp)
def _number_as_a_default(node: ast.BoolOp, body: Body) -> object:
    has_default = number_of(node.values[-1]) is not None and body.is_in_graph(node.values[0])
    return has_default and not _is_only_tested(node, body)


@pattern("and-or-evaluate-both-sides", "gather", "index_select", "take_along_axis")
def _guarded_index(call: ast.Call, body: Body) -> object:
    operand: ast.AST = call
    for outer in takewhile(lambda node: isinstance(node, ast.expr), body.ancestors(call)):
        if isinstance(outer, ast.BoolOp):
            return operand is not outer.values[0] and body.may_be_in_graph(outer.values[0])
        operand = outer
    return False


@pattern("sot-in-ignores-tensor-value", ast.Compare)
def _tensor_in_numbers(node: ast.Compare, body: Body) -> object:
    if not isinstance(node.ops[0], ast.In | ast.NotIn):
        return False
    numbers = node.comparators[0]
    are_written = all(number_of(item) is not None for item in items_of(numbers))
    return (are_written or body.is_builtin(numbers, "range")) and body.is_tensor(node.left)


@pattern("static-tensor-has-no-bool", "max", "min", "sorted", "all", "any", ast.Compare)
def _python_tests_a_tensor(node: ast.Call | ast.Compare, body: Body) -> object:
    if isinstance(node, ast.Compare):
        return len(node.ops) > 1 and body.kind(node) is ValueKind.MASK
    return body.is_builtin(node, last_name(node)) and any(map(body.is_tensor, node.args))


@pattern("static-tensor-is-no-number", "round", "ceil", "floor", "sqrt", "exp", "log", "log2")
def _math_on_a_tensor(call: ast.Call, body: Body) -> object:
    is_python = body.is_builtin(call, "round") or body.full_name(call).startswith("math.")
    return is_python and body.is_in_graph(argument(call, 0))


@pattern("static-tensor-cannot-be-formatted", ast.FormattedValue)
def _format_of_a_tensor(node: ast.FormattedValue, body: Body) -> object:
    return node.format_spec and body.is_in_graph(node.value)


@pattern("list-refuses-tensor-index", ast.Subscript)
def _list_at_a_tensor(node: ast.Subscript, body: Body) -> object:
    if not isinstance(node.slice, ast.Call | ast.Name):
        return False
    is_list = isinstance(body.value(node.value), ast.List | ast.ListComp | ast.Tuple)
    return is_list and body.is_in_graph(node.slice)


@pattern("isinstance-misses-static-tensor", "isinstance")
def _test_for_a_tensor(call: ast.Call, body: Body) -> object:
    classes = [body.full_name(one) for given in call.args[1:] for one in items_of(given)]
    has_static = any(name.endswith(("Variable", "Value")) for name in classes)
    return "paddle.Tensor" in classes and not has_static


@pattern("dynamic-length-is-no-int", "isinstance")
def _test_for_a_fixed_length(call: ast.Call, body: Body) -> object:
    length = body.value(argument(call, 0))
    return (
        isinstance(length, ast.Subscript)
        and last_name(length.value) == "shape"
        and plain_name(argument(call, 1)) == "int"
        and not isinstance(body.parents[call], ast.BoolOp)
    )


@pattern("tensor-equals-none-raises", ast.Compare)
def _tensor_equals_none(node: ast.Compare, body: Body) -> object:
    is_equality = isinstance(node.ops[0], ast.Eq | ast.NotEq)
    return is_equality and is_constant(node.comparators[0], None) and body.is_tensor(node.left)
