"""The operands of the sweep. Each is named by its kind, and depends on nothing but its shape."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

INTEGERS = ("uint8", "int8", "int16", "int32", "int64")
DTYPES = ("bool", *INTEGERS, "float16", "float32", "float64", "complex64")
#: The values of a float32 operand. A second operand starts further on in the same list.
_VALUES = {
    "fractions": (0.3, 0.85, 0.1, 0.65, 0.45, 0.2, 0.7),
    "ties": (0.5, 2.5, 2.5, -0.5, -1.5, -1.5, 2.5),
    "nan": (1.5, np.nan, -2.25, 0.75, np.nan, 3.5, np.nan),
    "inf": (np.inf, 1.5, -np.inf, np.inf, -2.25, 0.0, -np.inf),
    "negative": (-7.0, 2.0, -0.25, -3.0, 5.5, -1.0, -2.0),
    "zeros": (0.0, 1.5, -0.0, 0.0, -2.0, 0.0, 0.0),
}
EDGES = tuple(kind for kind in _VALUES if kind != "fractions")
_WHOLE = {"negative": (-7, 2, -1, -3, 5, 100, -2), "zeros": (0, 3, 0, 0, 1, 0, 0)}
_POSITIVE = (7, 2, 5, 1, 4, 3, 6)
_SHAPE = (2, 3)


class Operand(NamedTuple):
    #: What stands for it in the name of a call: `<ties>`, `<0-D int64>`.
    label: str
    data: NDArray[Any]


def operand(kind: str, position: int = 0, shape: tuple[int, ...] | None = None) -> Operand:
    """`kind` has a dtype, one of `EDGES`, `0-D` or `empty`, or several: `negative int64`."""
    words = kind.split()
    dtype = next((word for word in words if word in DTYPES), "float32")
    edge = next((word for word in words if word in _VALUES), "fractions")
    shape = _SHAPE if shape is None else shape
    shape = () if "0-D" in words else (0, *shape[1:]) if "empty" in words else shape
    values: Any = _WHOLE.get(edge, _POSITIVE) if dtype in ("bool", *INTEGERS) else _VALUES[edge]
    data = np.resize(np.roll(values, -position), shape)
    if dtype == "bool":
        data = data % 2
    elif dtype == "complex64":
        data = data + 1j * (1 - 2 * data)
    return Operand(f"<{kind}>", np.asarray(data).astype(dtype))


def recast(data: NDArray[Any], dtype: str) -> NDArray[Any]:
    """An example's own values in another dtype. Small fractions would all become 0."""
    if np.dtype(dtype).kind in "iu" and data.dtype.kind == "f":
        data = np.abs(np.nan_to_num(data).clip(-20, 20) * 5) + 1
    return np.asarray((data if dtype == "complex64" else data.real).astype(dtype))
