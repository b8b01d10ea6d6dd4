"""Traps that leave the forward values right, and lose or change a gradient."""

import ast
from itertools import takewhile

from paddlegrid.causes.traps.body import Body
from paddlegrid.causes.traps.kinds import ValueKind, is_operator
from paddlegrid.causes.traps.patterns.pattern import pattern
from paddlegrid.causes.traps.syntax import (
    argument,
    is_constant,
    last_name,
    plain_name,
    receiver,
)


def _is_detached(node: ast.AST | None, body: Body) -> bool:
    """Whether a chain of methods has a `detach`, or starts from a shape."""
    node = body.value(node)
    while isinstance(node, ast.Subscript) or (receiver(node) and not _has_no_gradient(node)):
        node = node.value if isinstance(node, ast.Subscript) else receiver(node)
    return _has_no_gradient(body.value(node))


def _has_no_gradient(node: ast.AST | None) -> bool:
    return last_name(node) in ("detach", "shape", "numel", "argmax", "argmin")


def _meets_a_tensor(node: ast.AST, body: Body) -> bool:
    parent = body.parents[node]
    if not isinstance(parent, ast.BinOp):
        return False
    return body.is_tensor(parent.left if parent.right is node else parent.right)


@pattern("ast-float-keeps-gradient", "float", "item")
def _number_of_a_tensor_in_arithmetic(call: ast.Call, body: Body) -> object:
    source = argument(call, 0) if body.is_builtin(call, "float") else receiver(call)
    reduces = last_name(body.value(source)) in ("sum", "mean", "max", "min", "norm", "std")
    is_differentiable = body.kind(source) is ValueKind.TENSOR and not _is_detached(source, body)
    return reduces and is_differentiable and _meets_a_tensor(call, body)


@pattern("to-tensor-stops-source-gradient", "to_tensor")
def _copy_by_to_tensor(call: ast.Call, body: Body) -> object:
    source = argument(call, 0, "data")
    if last_name(source) == "numpy":
        source = receiver(source)
    return (
        len(call.args) + len(call.keywords) == 1
        and body.full_name(call) == "paddle.to_tensor"
        and isinstance(source, ast.Name)
        and body.kind(source) is ValueKind.TENSOR
        and not _is_detached(source, body)
        # In `x = to_tensor(x)`, the old name is not used again.
        and source.id not in map(plain_name, getattr(body.parents[call], "targets", ()))
    )


@pattern("cpu-copy-stops-gradient", "cpu")
def _copy_to_the_cpu(call: ast.Call, body: Body) -> object:
    leaves_the_graph = last_name(body.parents[call]) in ("numpy", "detach", "item", "tolist")
    return body.is_tensor(receiver(call)) and not (leaves_the_graph or _is_detached(call, body))


@pattern("stop-gradient-cuts-earlier-uses", ast.Assign)
def _stop_gradient_after_a_use(node: ast.Assign, body: Body) -> object:
    target = node.targets[0]
    if not (isinstance(target, ast.Attribute) and target.attr == "stop_gradient"):
        return False
    if not is_constant(node.value, True) or body.kind(target.value) is ValueKind.MASK:
        return False
    uses = body.uses[plain_name(target.value)]
    earlier = [use for use in uses if body.is_before(use, target.value)]
    since = takewhile(lambda use: isinstance(use.ctx, ast.Load), reversed(earlier))
    return any(isinstance(body.parents[use], ast.BinOp) for use in since)


@pattern("assign-output-stops-gradient", "assign")
def _assign_into_a_constant(call: ast.Call, body: Body) -> object:
    output = last_name(body.value(argument(call, 1, "output"))).removesuffix("_like")
    is_used = not isinstance(body.parents[call], ast.Expr)
    return body.full_name(call) == "paddle.assign" and is_used and output in ("zeros", "empty")


@pattern("inner-grad-stays-differentiable", "grad")
def _grad_without_a_graph(call: ast.Call, body: Body) -> object:
    flag = argument(call, 4, "create_graph")
    return (
        body.full_name(call) == "paddle.grad"
        and (flag is None or is_constant(flag, False))
        and "detach" not in map(last_name, body.nodes)
    )


@pattern("inplace-silu-wrong-gradient", "silu")
def _silu_in_place(call: ast.Call, body: Body) -> object:
    return is_operator(body.full_name(call)) and is_constant(argument(call, 1, "inplace"), True)


@pattern("loop-list-gives-no-gradient", "append")
def _tensor_loop_fills_a_list(call: ast.Call, body: Body) -> object:
    loop = body.loop_of(call)
    if not (loop and body.is_tensor_loop(loop)):
        return False
    start = body.value(receiver(call))
    is_empty = isinstance(start, ast.List) and not start.elts and body.loop_of(start) is not loop
    return is_empty and body.kind(argument(call, 0)) is ValueKind.TENSOR


@pattern("backward-needs-eager", "backward")
def _backward_inside(call: ast.Call, body: Body) -> object:
    return not call.args and body.module.is_method_call(call)


@pattern("register-hook-needs-eager", "register_hook")
def _hook_inside(call: ast.Call, body: Body) -> object:
    return body.module.is_method_call(call)
