"""A second call with other sizes, which makes those dimensions of an export dynamic.

Sizes only grow, so that an operand of indices or labels stays in range.
"""

import itertools
from collections.abc import Callable, Collection, Iterator
from typing import Any

from paddlegrid.parity.api.variants.bound import BoundCall, resized

#: It is odd, and so changes what a stride of 2 leaves over.
_STEP = 3
#: An operand of one of these names is a weight or an attribute, and keeps its shape.
_FIXED = frozenset(
    """
    weight bias running_mean running_var pos_weight head_weight head_bias tail_weights window
    shape axis axes starts ends strides offsets repeat_times shifts size pad padding output_size
    num_or_sections k q min max
    """.split()  # noqa: SIM905
)


def other_batch(call: BoundCall) -> Iterator[BoundCall]:
    if call.operands[0][1].ndim:
        yield from _grown(call, [0])


def other_sizes(call: BoundCall) -> Iterator[BoundCall]:
    """The batch and the spatial axes of an image, or else as many axes as the API lets grow."""
    every = list(range(call.operands[0][1].ndim))
    but_last, but_second = every[:-1], [axis for axis in every if axis != 1]
    layouts = (one.code for name, one in call.options.items() if name.startswith("data_"))
    if any(layout.endswith("C'") for layout in layouts):
        choices = [but_last]
    elif ".nn." in call.api and len(every) > 2:
        choices = [but_second, but_last]
    else:
        choices = [every, but_last, but_second]
    for axes in choices:
        if len(axes) > 1:
            yield from _grown(call, axes)


def _grown(call: BoundCall, axes: Collection[int]) -> Iterator[BoundCall]:
    """Grows these axes of the first operand, and what may have to fit them in the others."""
    first = call.operands[0][1]
    sizes = {first.shape[axis] for axis in axes}

    def is_in_place(array: Any, axis: int) -> bool:
        return axis in axes and array.shape[axis] == first.shape[axis]

    def is_anywhere(array: Any, axis: int) -> bool:
        return axis in axes if array is first else array.shape[axis] in sizes

    def is_first(array: Any, axis: int) -> bool:
        return array is first and axis in axes

    def grown(grows: Callable[[Any, int], bool]) -> BoundCall:
        seeds = itertools.count(1)

        def change(name: str, array: Any) -> Any:
            shape = tuple(n + _STEP * grows(array, axis) for axis, n in enumerate(array.shape))
            is_kept = name in _FIXED or shape == array.shape
            return array if is_kept else resized(array, shape, next(seeds))

        return call.with_operands(change)

    return map(grown, (is_in_place, is_anywhere, is_first))
