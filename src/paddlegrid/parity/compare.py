"""Compares two snapshots of values. NumPy only."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

# `ast`, `sot`, `static` and `saved` run eager's kernels: a few units in the last place.
_TIGHT = {"float16": 2e-3, "bfloat16": 1.6e-2, "float32": 1e-6, "float64": 4e-15}
# A Predictor fuses operators, oneDNN has its own kernels, and so may another release.
_LOOSE = {"float16": 1e-2, "bfloat16": 5e-2, "float32": 1e-4, "float64": 1e-12}
_REAL = {"complex64": "float32", "complex128": "float64"}
#: A compiled backward pass adds the same terms in another order.
GRADIENT_FACTOR = 10
#: A result may be this many times further from eager than a nudged eager run is.
NOISE_FACTOR = 4


@dataclass(frozen=True, eq=False)
class Array:
    """The values of a tensor, or of a NumPy array if `place` is "numpy"."""

    data: NDArray[Any]
    dtype: str
    place: str = ""
    #: How far the values move with one rounding in the weights; infinite if too far to compare.
    noise: float = 0


@dataclass(frozen=True, eq=False)
class Group:
    """A container or an object. Keys read as they follow a name: `[0]`, `['a']`, `.x`."""

    kind: str
    parts: dict[str, Any]


@dataclass(frozen=True)
class Other:
    """Anything else, by its `repr`. An opaque one has no `repr` that says what it holds."""

    text: str
    opaque: bool = False


@dataclass(frozen=True)
class Tolerance:
    loose: bool = False
    rtol: float | None = None
    atol: float | None = None
    factor: float = 1
    #: The size of the values that this one was computed among, if they are larger.
    beside: float = 0
    #: False for random results, which have only a dtype and a shape.
    values: bool = True
    dtypes: bool = True
    noise: float = 0

    def allowed(self, reference: NDArray[Any], dtype: str) -> NDArray[Any]:
        real = _REAL.get(dtype, dtype)
        unit = (_LOOSE if self.loose else _TIGHT).get(real, 0.0) * self.factor
        rtol = unit if self.rtol is None else self.rtol
        floor = unit * scale(reference) + _TIGHT.get(real, 0.0) * self.beside / 4
        atol = (floor if self.atol is None else self.atol) + NOISE_FACTOR * self.noise
        limit: NDArray[Any] = rtol * np.abs(reference) + atol
        return limit


@dataclass(frozen=True)
class Difference:
    where: str
    problem: str
    eager: str
    other: str


def scale(values: NDArray[Any]) -> float:
    """The largest magnitude, unless a few huge values, such as a mask's, would hide the rest."""
    sizes = np.abs(values[np.isfinite(values)])
    largest = float(sizes.max(initial=0))
    if largest <= 1:
        return largest
    usual = float(np.quantile(sizes[sizes > 0], 0.1, method="lower"))
    return min(largest, max(1.0, 1000 * usual))


def leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, Group):
        for part in value.parts.values():
            yield from leaves(part)
    else:
        yield value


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


def differences(eager: Any, other: Any, where: str, tolerance: Tolerance) -> Iterator[Difference]:
    """Everything in which `other` is not what eager gave."""
    if isinstance(eager, Group) and isinstance(other, Group) and eager.kind == other.kind:
        if eager.parts.keys() == other.parts.keys():
            for key, part in eager.parts.items():
                yield from differences(part, other.parts[key], where + key, tolerance)
            return
        problem, at = "the structure differs", 0
    else:
        problem, at = _problem(eager, other, tolerance)
    if problem:
        yield Difference(where, problem, show(eager, at), show(other, at))


def is_number(value: Any) -> bool:
    return isinstance(value, bool | int | float | complex)


def _problem(eager: Any, other: Any, tolerance: Tolerance) -> tuple[str, int]:
    if (
        is_number(eager)
        and isinstance(other, Array)
        and other.place != "numpy"
        and other.data.size == 1
    ):
        # A number that came through tensor control flow has to become a tensor.
        exact = replace(tolerance, rtol=0, atol=0) if isinstance(eager, int) else tolerance
        return _values(np.asarray(eager), other.data.reshape(()), other.dtype, exact)
    if isinstance(eager, Array) and isinstance(other, Array):
        if (eager.place == "numpy") != (other.place == "numpy") and eager.place and other.place:
            return "the type differs", 0
        if eager.dtype != other.dtype and tolerance.dtypes:
            return "the dtype differs", 0
        if eager.noise == np.inf:
            return "", 0
        if eager.data.shape != other.data.shape:
            return "the shape differs", 0
        if eager.place and other.place and eager.place != other.place:
            return f"the place is {other.place}, not {eager.place}", 0
        tolerance = replace(tolerance, noise=eager.noise) if eager.noise else tolerance
        return _values(eager.data, other.data, other.dtype, tolerance)
    if type(eager) is not type(other) or isinstance(eager, Group):
        return "the type differs", 0
    if isinstance(eager, float | complex):
        return _values(np.asarray(eager), np.asarray(other), "float64", tolerance)
    same = eager == other or (is_number(eager) and not tolerance.values)
    return "" if same else "the value differs", 0


def _values(
    eager: NDArray[Any], other: NDArray[Any], dtype: str, tolerance: Tolerance
) -> tuple[str, int]:
    if not tolerance.values or eager is other or np.array_equal(eager, other):
        return "", 0
    if {eager.dtype.kind, other.dtype.kind} & {"f", "c"}:
        wide = np.result_type(eager, other, np.float64)
        a, b = eager.astype(wide).reshape(-1), other.astype(wide).reshape(-1)
        with np.errstate(all="ignore"):
            gap = np.abs(a - b)
            near = np.isfinite(gap) & (gap <= tolerance.allowed(a, dtype))
        wrong = ~(near | (a == b) | (np.isnan(a) & np.isnan(b)))
        at = int(np.where(wrong, np.nan_to_num(gap, nan=np.inf), -1).argmax())
    else:
        wrong = (eager != other).reshape(-1)
        at = int(wrong.argmax())
    if not wrong.any():
        return "", 0
    if not eager.ndim:
        return "the value differs", 0
    index = [int(i) for i in np.unravel_index(at, eager.shape)]
    return f"{wrong.sum()} of {wrong.size} values differ, most at {index}", at


def identical(one: Any, other: Any) -> bool:
    return not any(differences(one, other, "", Tolerance(rtol=0, atol=0)))
