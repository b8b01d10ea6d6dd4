"""Makes calls of other sizes from the calls that a user gave."""

import itertools
import math
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from paddlegrid.parity.engine.snapshots import is_array, map_arrays, walk
from paddlegrid.parity.engine.subject import Arguments

_SIZES = 36
#: No call has more than this many times the values of the largest that was given.
_LARGEST = 8
#: A small call may go beyond that, up to this many values and this length.
_SMALL_VALUES, _SMALL_LENGTH = 2**20, 640
_CANDIDATES = 4096

#: The lengths that one axis has in the given calls. Axes with the same lengths are one dimension.
Dimension = tuple[int, ...]


def other_sizes(calls: Sequence[Arguments]) -> Iterator[Arguments]:
    """Calls of new sizes, those nearest to the given ones first. None if the shapes are fixed.

    A dimension moves in steps of the greatest common divisor of its lengths. Images of 64x96 and
    96x128 give 64x128, 96x96, 128x128 and so on. A mask that was as long as its tokens stays so.
    The values are those of the largest call, cut off or repeated, so that an index stays valid.
    """
    arrays = [[part for _, part in walk(call) if is_array(part)] for call in calls]
    if len({tuple(array.ndim for array in some) for some in arrays}) > 1:
        return
    layouts = [
        list(zip(*(array.shape for array in same), strict=True))
        for same in zip(*arrays, strict=True)
    ]
    largest = max(range(len(calls)), key=lambda n: sum(array.size for array in arrays[n]))
    layout_of = dict(zip(map(id, arrays[largest]), layouts, strict=True))
    for lengths in _choices(layouts, _LARGEST * sum(array.size for array in arrays[largest])):
        shapes = {key: _shape(layout, lengths) for key, layout in layout_of.items()}
        yield map_arrays(calls[largest], partial(_resized, shapes))


def _resized(shapes: dict[int, list[int]], array: Any) -> Any:
    if (shape := shapes[id(array)]) == list(array.shape):
        return array
    more = [(0, max(0, new - old)) for new, old in zip(shape, array.shape, strict=True)]
    return np.pad(array[tuple(map(slice, shape))], more, "wrap" if array.size else "constant")


def _shape(layout: list[Dimension], lengths: dict[Dimension, int]) -> list[int]:
    return [lengths.get(axis, axis[0]) for axis in layout]


def _choices(layouts: list[list[Dimension]], most_values: int) -> list[dict[Dimension, int]]:
    varying = list(dict.fromkeys(axis for one in layouts for axis in one if len(set(axis)) > 1))
    if not varying:
        return []
    each = max(2, int(_CANDIDATES ** (1 / len(varying))))
    given = set(zip(*varying, strict=True))
    combined = itertools.product(*(_lengths(dimension)[:each] for dimension in varying))
    choices = (
        dict(zip(varying, lengths, strict=True))
        for lengths in itertools.islice(combined, _CANDIDATES)
        if lengths not in given
    )

    def fits(choice: dict[Dimension, int]) -> bool:
        values = sum(math.prod(_shape(layout, choice)) for layout in layouts)
        is_small = values <= _SMALL_VALUES and max(choice.values()) <= _SMALL_LENGTH
        return is_small or values <= most_values

    fitting = filter(fits, choices)
    return sorted(fitting, key=lambda choice: sum(map(_distance, choice, choice.values())))[:_SIZES]


def _lengths(dimension: Dimension) -> list[int]:
    step = math.gcd(*dimension)
    near = {given + n * step for given in dimension for n in range(-_SIZES, _SIZES + 1)}
    return sorted((n for n in sorted(near) if n > 0), key=lambda n: _distance(dimension, n))


def _distance(dimension: Dimension, length: int) -> float:
    return min(abs(math.log(length / given)) for given in dimension if given)
