"""Watches values pass between Python and Paddle in eager."""

import functools
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from types import FrameType
from typing import Any

import paddle
from paddle.tensor import creation

from paddlegrid.parity.compat.errors import PADDLE_FOLDER
from paddlegrid.system.source import is_users_file

_READERS = ("numpy", "item", "tolist", "__array__", "__bool__", "__float__", "__int__")


@contextmanager
def watching_values(
    on_input: Callable[[Any], None], on_read: Callable[[Any, FrameType], None]
) -> Iterator[None]:
    """Tells of each tensor that the user's code makes of its own data or reads the values of.

    A new parameter counts as an input. What Paddle does for itself is left out, since that differs
    from release to release. No name that a test could import is replaced.
    """

    def read(original: Any) -> Any:
        @functools.wraps(original)
        def watched(tensor: Any, *args: Any, **kwargs: Any) -> Any:
            if frame := _users_frame(sys._getframe(1)):
                on_read(tensor, frame)
            return original(tensor, *args, **kwargs)

        return watched

    def made(original: Any, is_wanted: Callable[[FrameType], Any]) -> Any:
        @functools.wraps(original)
        def watched(*args: Any, **kwargs: Any) -> Any:
            tensor = original(*args, **kwargs)
            if is_wanted(sys._getframe(1)):
                on_input(tensor)
            return tensor

        return watched

    wrappers: list[tuple[Any, str, Callable[[Any], Any]]] = [
        *((paddle.Tensor, name, read) for name in _READERS),
        (creation, "_to_tensor_non_static", lambda own: made(own, _is_for_the_user)),
        (paddle.nn.Layer, "create_parameter", lambda own: made(own, lambda _: True)),
    ]
    with ExitStack() as stack:
        for owner, name, wrap in wrappers:
            if original := vars(owner).get(name):
                setattr(owner, name, wrapper := wrap(original))
                stack.callback(_put_back, owner, name, wrapper, original)
        yield


def _put_back(owner: Any, name: str, wrapper: Any, original: Any) -> None:
    """A patch of the test's own stays."""
    if vars(owner).get(name) is wrapper:
        setattr(owner, name, original)


def _users_frame(frame: FrameType | None) -> FrameType | None:
    """The user's line that has made a call, at most through NumPy or the standard library."""
    while frame and not is_users_file(file := frame.f_code.co_filename):
        if file.startswith(PADDLE_FOLDER) or "/paddlegrid/parity/" in file:
            return None
        frame = frame.f_back
    return frame


def _is_for_the_user(frame: FrameType | None) -> bool:
    """Whether the user's code has called the `to_tensor` that this frame is a part of."""
    while frame and frame.f_code.co_name in ("to_tensor", "tensor", "wrapper"):
        if not frame.f_code.co_filename.startswith(PADDLE_FOLDER):
            break
        frame = frame.f_back
    return bool(_users_frame(frame))
