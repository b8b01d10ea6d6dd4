"""Writes recorded arguments as Python source."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import paddle

from paddlegrid.parity.compat.tensors import dtype_name

#: A longer array is written as seeded noise over the same range.
SPELLED_OUT = 150
LARGEST = 400_000


class UnwritableError(Exception):
    """A value has no short source."""


@dataclass
class Written:
    """Arguments as source. Each tensor is `{}` in the text, and its array is in `arrays`."""

    parts: list[str] = field(default_factory=list)
    arrays: list[str] = field(default_factory=list)
    #: The dtype and the shape of each array.
    kinds: list[str] = field(default_factory=list)


def write_arguments(args: Any, kwargs: dict[str, Any], layers: dict[int, str]) -> Written:
    """`layers` holds the source of the layers that were built so far, by their `id`."""
    written = Written()

    def write(value: Any) -> str:
        if isinstance(value, paddle.Tensor):
            if not value.is_dense() or dtype_name(value.dtype).startswith(("bfloat", "float8")):
                raise UnwritableError
            written.arrays.append(array_source(np.array(value.numpy())))
            written.kinds.append(f"{value.dtype}{value.shape}")
            return "{}"
        if isinstance(value, list | tuple):
            inside = ", ".join(map(write, value))
            return (
                f"[{inside}]" if isinstance(value, list) else f"({inside}{',' * (len(value) == 1)})"
            )
        if id(value) in layers:
            return layers[id(value)]
        return _constant(value).replace("{", "{{").replace("}", "}}")

    written.parts = [
        *map(write, args),
        *(f"{name}={write(value)}" for name, value in kwargs.items()),
    ]
    return written


def _constant(value: Any) -> str:
    if isinstance(value, np.ndarray):
        return array_source(value)
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and not np.isfinite(value):
        return f'float("{value}")'
    if value is None or type(value) in (bool, int, float, complex, str, slice, range):
        return repr(value)
    if isinstance(value, type(paddle.float32)):
        return str(value)
    raise UnwritableError


def array_source(data: Any) -> str:
    if data.size > LARGEST or data.dtype.kind not in "biufc":
        raise UnwritableError
    shape, dtype = data.shape, f'"{data.dtype}"'
    if not data.size:
        return f"np.zeros({shape}, {dtype})"
    if data.size > SPELLED_OUT:
        seeded = f"np.random.RandomState({data.size})"
        low, high = data.real.min().item(), data.real.max().item()
        if data.dtype.kind in "biu":
            return f"{seeded}.randint({int(low)}, {int(high) + 1}, {shape}).astype({dtype})"
        if not np.isfinite([low, high]).all():
            raise UnwritableError
        # An input of all ones would hide any fault in the order of the values.
        span = f"{low:.3g}, {high if high > low else low + 1:.3g}"
        return f"{seeded}.uniform({span}, {shape}).astype({dtype})"
    items = [_item(item) for item in data.reshape(-1)]
    if not shape:
        return f"np.array({items[0]}, {dtype})"
    return f"np.array([{', '.join(items)}], {dtype})" + (
        f".reshape({shape})" if len(shape) > 1 else ""
    )


def _item(item: Any) -> str:
    if item.dtype.kind == "c":
        return f"complex({_item(item.real)}, {_item(item.imag)})"
    return (
        str(item)
        if np.isfinite(item)
        else str(item).replace("nan", "np.nan").replace("inf", "np.inf")
    )
