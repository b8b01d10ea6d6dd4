"""What a call really runs, and whether its code is worth looking into."""

import inspect
from functools import partial
from types import FunctionType, MethodType
from typing import Any

import paddle

from paddlegrid.parity.compat.evidence import StaticFunction
from paddlegrid.parity.compat.tensors import hooks_of
from paddlegrid.system.source import is_users_file

#: The file of a function that one of the statements defines.
UNROLLED = "<unrolled>"


def _bound(value: Any) -> Any:
    """The function or the method behind a layer, a partial, or any other callable object."""
    if isinstance(value, partial):
        return _bound(value.func)
    if isinstance(value, paddle.nn.Layer):
        value = value.forward
    if isinstance(value, StaticFunction):
        return value.dygraph_function
    is_object = callable(value) and not isinstance(value, type | FunctionType | MethodType)
    return value.__call__ if is_object else value


def function_of(value: Any) -> Any:
    """Without Paddle's own decorators, such as `no_grad`."""
    bound = _bound(value)
    function = bound.__func__ if isinstance(bound, MethodType) else bound
    return inspect.unwrap(function, stop=is_models_code)


def owner_of(value: Any) -> Any:
    """The `self` of a call, or `None`."""
    return bound.__self__ if isinstance(bound := _bound(value), MethodType) else None


def is_models_code(function: Any) -> bool:
    if not isinstance(function, FunctionType):
        return False
    file = function.__code__.co_filename
    return file == UNROLLED or is_users_file(file) or "/paddle/vision/models/" in file


def can_look_into(value: Any) -> bool:
    """The user's code, and those of Paddle's layers that only join other layers."""
    if is_models_code(function := function_of(value)):
        # With no arguments it can hardly touch a tensor, and its caller's line says more.
        return bool(inspect.signature(function).parameters)
    owner = owner_of(value)
    is_container = isinstance(owner, paddle.nn.Layer) and bool(owner.sublayers())
    # An RNN picks its kernel by the mode, and the methods of `Layer` itself compute nothing.
    return is_container and not function.__module__.endswith((".rnn", ".layers"))


#: What the statements that bind a callee's names call.
HELPERS = {"_function_of": function_of, "_owner_of": owner_of, "_hooks_of": hooks_of}
