"""Calls that a graph refuses, or that mean something else in it."""

import ast
from itertools import takewhile

from paddlegrid.causes.traps.body import Body
from paddlegrid.causes.traps.kinds import ValueKind
from paddlegrid.causes.traps.patterns.pattern import pattern
from paddlegrid.causes.traps.syntax import (
    argument,
    last_name,
    number_of,
    plain_name,
    receiver,
)


@pattern("ast-removes-numpy-call", "numpy")
def _numpy_works_on_the_values(call: ast.Call, body: Body) -> object:
    """A function of NumPy gets the result, or a method that a tensor has with another meaning."""
    user = body.parents[call]
    if isinstance(user, ast.Attribute):
        return user.attr in ("std", "var", "copy", "ravel", "repeat", "nonzero", "sort", "take")
    reads: list[ast.expr] = [call]
    if isinstance(user, ast.Assign):
        reads = [use for use in body.uses[plain_name(user.targets[0])] if body.value(use) is call]
    names = (body.full_name(body.parents[read]) for read in reads)
    return any(name.startswith("numpy.") and ".testing." not in name for name in names)


@pattern("tolist-needs-eager", "tolist")
def _list_of_a_tensor(call: ast.Call, body: Body) -> object:
    source = receiver(call)
    is_through_numpy = isinstance(source, ast.Call) and last_name(source) == "numpy"
    return is_through_numpy or body.is_tensor(source) or body.full_name(call) == "paddle.tolist"


@pattern("static-item-takes-no-index", "item")
def _item_at_an_index(call: ast.Call, body: Body) -> object:
    return call.args and body.is_tensor(receiver(call))


@pattern("strided-views-need-eager", "view", "view_as", "as_strided", "narrow")
def _strided_view(call: ast.Call, body: Body) -> object:
    return call.args and body.may_be_on_a_tensor(call)


RANDOM_FILLS = ("uniform_", "normal_", "bernoulli_", "cauchy_", "geometric_", "log_normal_")
MISSING_METHODS = ("fill_", "zero_", "copy_", "detach_", "fill_diagonal_", "set_value")
WITHOUT_PLAIN_FORM = ("less_", "resize_", "set_")


@pattern("random-fill-needs-eager", *RANDOM_FILLS)
def _random_fill(call: ast.Call, body: Body) -> object:
    return body.may_be_on_a_tensor(call)


@pattern("static-tensor-lacks-method", *MISSING_METHODS)
def _missing_method(call: ast.Call, body: Body) -> object:
    """A parameter or a buffer, such as `self.weight`, stays an eager tensor."""
    return body.is_tensor(receiver(call))


@pattern("inplace-api-lacks-plain-form", *WITHOUT_PLAIN_FORM)
def _in_place_with_no_plain_form(call: ast.Call, body: Body) -> object:
    return body.may_be_on_a_tensor(call)


@pattern("get-device-returns-none", "get_device")
def _device_of_a_tensor(call: ast.Call, body: Body) -> object:
    return body.is_tensor(receiver(call))


@pattern("cov-divides-by-zero", "cov", "corrcoef")
def _covariance(call: ast.Call, body: Body) -> object:
    return body.may_be_on_a_tensor(call)


@pattern("deepcopy-refuses-static-tensor", "deepcopy")
def _deep_copy_of_tensors(call: ast.Call, body: Body) -> object:
    source = argument(call, 0)
    return body.is_tensor(source) or body.kind(source) is ValueKind.TENSORS


@pattern("area-resize-refuses-tensor-size", "interpolate")
def _area_resize_to_a_tensor(call: ast.Call, body: Body) -> object:
    mode = str(getattr(argument(call, 3, "mode"), "value", ""))
    return mode.lower() == "area" and body.is_tensor(argument(call, 1, "size"))


@pattern("open-slice-refuses-tensor-step", ast.Slice)
def _open_slice_with_a_tensor_step(node: ast.Slice, body: Body) -> object:
    return node.step and not (node.lower and node.upper) and body.may_be_in_graph(node.step)


@pattern("numpy-array-operand-fails", "array", "arange", "linspace", "ones", "zeros")
def _tensor_with_an_array(call: ast.Call, body: Body) -> object:
    user = body.parents[call]
    if not (isinstance(user, ast.BinOp) and body.full_name(call).startswith("numpy.")):
        return False
    is_single = isinstance(values := argument(call, 0), ast.List) and len(values.elts) == 1
    return not is_single and body.is_tensor(user)


@pattern("sot-makes-numpy-scalar-zero", "float32", "float64", "int32", "int64")
def _numpy_scalar(call: ast.Call, body: Body) -> object:
    return body.full_name(call).startswith("numpy.") and number_of(argument(call, 0))


@pattern("ast-hangs-on-numpy-random-chain", "RandomState", "default_rng")
def _chain_on_a_generator(call: ast.Call, body: Body) -> object:
    links = takewhile(lambda node: isinstance(node, ast.Attribute | ast.Call), body.ancestors(call))
    shapes = [type(link) for link in links][:4]
    return body.full_name(call).startswith("numpy.") and shapes == [ast.Attribute, ast.Call] * 2
