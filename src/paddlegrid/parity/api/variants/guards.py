"""Finds out whether eager stays inside the operands of a call.

Some kernels do not check that their operands fit each other, and read whatever lies behind one.
So each operand is cut from the middle of a larger tensor, and the call is made twice with other
values around it. A result that changes came from there.
"""

from typing import Any

import numpy as np
import paddle

from paddlegrid.parity.api.cases import subject_source
from paddlegrid.parity.api.recorder import Call
from paddlegrid.parity.compat.settings import seed_everything

_MARGIN = 1024


def guarded_results(api: str, call: Call) -> list[Any] | None:
    """The arrays that the call gives, or `None` if it raises or reads outside an operand."""
    try:
        first, second = (_results(api, call, filler) for filler in (0, 1))
    except Exception:
        return None
    return first if [a.tobytes() for a in first] == [a.tobytes() for a in second] else None


def _results(api: str, call: Call, filler: int) -> list[Any]:
    definition, arguments = subject_source(api, [call], "")
    scope: dict[str, Any] = {"np": np, "paddle": paddle}
    exec(definition, scope)
    seed_everything()
    subject, *arrays = (eval(argument, scope) for argument in arguments)
    result = subject(*(_surrounded(array, filler) for array in arrays))
    leaves = paddle.utils.flatten(result)
    return [np.array(leaf.numpy()) for leaf in leaves if isinstance(leaf, paddle.Tensor)]


def _surrounded(array: Any, filler: int) -> Any:
    if not array.size:
        return paddle.to_tensor(array)
    whole = paddle.to_tensor(np.pad(array.reshape(-1), _MARGIN, constant_values=filler))
    return whole[_MARGIN:-_MARGIN].reshape(list(array.shape))
