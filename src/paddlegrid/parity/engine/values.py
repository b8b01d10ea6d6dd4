"""Snapshots of values, which nothing can change later. NumPy only."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class Array:
    """The values of a tensor, or of a NumPy array if `place` is "numpy"."""

    data: NDArray[Any]
    dtype: str
    place: str = ""


@dataclass(frozen=True, eq=False)
class Group:
    """A container or an object. Keys read as they follow a name: `[0]`, `['a']`, `.x`."""

    kind: str
    parts: dict[str, Any]
    #: Whether the order of the keys is a part of its value, as in an `OrderedDict`.
    ordered: bool = False
    #: Whether it is a named tuple of Paddle's, which another release may give as a plain one.
    is_paddles_tuple: bool = False


@dataclass(frozen=True)
class Other:
    """Anything else, by its `repr`. An opaque one has no `repr` that says what it holds."""

    text: str
    opaque: bool = False


#: What a variable holds before it is set.
NOTHING = Other("nothing")


def is_number(value: Any) -> bool:
    return isinstance(value, bool | int | float | complex)


def is_tensor(value: Any) -> bool:
    return isinstance(value, Array) and value.place != "numpy"


def leaves(value: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    if isinstance(value, Group):
        for key, part in value.parts.items():
            yield from leaves(part, path + key)
    else:
        yield path, value


def show(value: Any, around: int = 0) -> str:
    if isinstance(value, Array):
        flat = value.data.reshape(-1)
        start = max(0, min(around - 3, flat.size - 8))
        text = np.array2string(flat[start : start + 8], max_line_width=10**6, floatmode="unique")
        text = f"[{'... ' * (start > 0)}{text[1:-1]}{' ...' * (start + 8 < flat.size)}]"
        kind = "ndarray " if value.place == "numpy" else ""
        return f"{kind}{value.dtype}{list(value.data.shape)}  {text}"
    if isinstance(value, Group):
        shown = [f"{key} {show(part)}" for key, part in list(value.parts.items())[:4]]
        return f"{value.kind} of {len(value.parts)}  {'; '.join(shown)}"[:300].rstrip()
    return (value.text if isinstance(value, Other) else f"{type(value).__name__}  {value!r}")[:300]
