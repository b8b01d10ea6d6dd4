"""Notices when Paddle is left holding a pointer to freed memory as it builds a tensor loop.

`Block.args()` returns objects that point into the block's own list. If a loop's body sets a name
that had no value before the loop, Paddle 3 adds an argument, and the list may move. The old object
then points at freed memory. pybind11 hands it out again for any value that `malloc` happens to put
there, and the process crashes or builds a wrong graph. That strikes only in some runs.

So the harness hands out copies, which makes every run the same, and reports each move of a list
while one of its objects is still held.
"""

import weakref
from collections.abc import Callable
from typing import Any

import paddle

_BLOCK = paddle.pir.Block


def guard_block_arguments(report: Callable[[], None]) -> None:
    """Does nothing on a release that cannot add an argument."""
    if not (hasattr(_BLOCK, "add_arg") and hasattr(paddle.pir.Value, "_clone")):
        return
    own_args, own_add_arg = _BLOCK.args, _BLOCK.add_arg
    held: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()

    def args(block: Any) -> list[Any]:
        copies = [argument._clone() for argument in own_args(block)]
        held.update({id(copy): copy for copy in copies})
        return copies

    def add_arg(block: Any, *arguments: Any) -> Any:
        before = own_args(block)
        # pybind11 gives the same object for the same address, unless it makes copies itself.
        points_inside = bool(before) and own_args(block)[0] is before[0]
        is_held = any(copy.is_same(one) for copy in held.values() for one in before)
        added = own_add_arg(block, *arguments)
        if points_inside and is_held and own_args(block)[0] is not before[0]:
            report()
        return added

    _BLOCK.args, _BLOCK.add_arg = args, add_arg
