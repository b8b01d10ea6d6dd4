"""Finds everything in which one snapshot is not another. NumPy only."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from paddlegrid.parity.engine.tolerance import Tolerance, gaps, scale
from paddlegrid.parity.engine.values import Array, Group, is_number, is_tensor, show
from paddlegrid.schema.results import Kind
from paddlegrid.schema.tolerances import REAL_PART, TIGHT

#: For each array or number, by its path: how far each value moves with one rounding.
Noise = Mapping[str, NDArray[Any]]


@dataclass(frozen=True)
class Difference:
    path: str
    kind: Kind
    problem: str
    eager: str
    other: str
    #: False if noise explains the gap or makes it meaningless.
    is_wrong: bool = True
    #: Whether it is more than rounding at the size of the whole array.
    is_large: bool = True
    #: Whether it may go away once more is known of the noise.
    is_doubtful: bool = False
    #: How many values are too noisy to judge, and whether the noise explains them all the same.
    swamped: int = 0
    within_noise: bool = False
    #: The largest noise that had to explain a large gap, as a share of the array's size.
    noise_share: float = 0
    #: The result, the argument or the variable with which `path` starts.
    name: str = "result"
    #: The two snapshots. An export with too few or too many outputs has none.
    pair: tuple[Any, Any] | None = field(default=None, compare=False)
    #: Gives the `rtol` and the `atol` that inexact values went beyond.
    allowed: Callable[[], tuple[float, float]] | None = field(default=None, compare=False)


def differences(
    eager: Any, other: Any, path: str, tolerance: Tolerance, noise: Noise | None = None
) -> Iterator[Difference]:
    """A wrong type, dtype or place does not hide wrong values behind it."""
    own_noise = (noise or {}).get(path, np.zeros(()))
    for kind, problem in _unlike(eager, other, tolerance):
        found = Difference(path, kind, problem, show(eager), show(other), pair=(eager, other))
        if kind is Kind.SHAPE and tolerance.deep:
            # A detector may keep one box more or less.
            swamped = bool(np.isinf(own_noise).all())
            found = replace(found, is_wrong=not swamped, is_doubtful=not swamped, swamped=swamped)
        yield found
    if isinstance(eager, Group) and isinstance(other, Group):
        for key in (key for key in eager.parts if key in other.parts):
            yield from differences(eager.parts[key], other.parts[key], path + key, tolerance, noise)
    elif all(isinstance(side, Array) or is_number(side) for side in (eager, other)):
        yield from _values(eager, other, path, tolerance, own_noise)
    elif type(eager) is type(other) and eager != other:
        yield _unequal(eager, other, path)


def _unequal(eager: Any, other: Any, path: str) -> Difference:
    sides = show(eager), show(other)
    return Difference(path, Kind.VALUE, "the value differs", *sides, pair=(eager, other))


def _unlike(eager: Any, other: Any, tolerance: Tolerance) -> Iterator[tuple[Kind, str]]:
    """All that differs apart from values and parts."""
    if is_number(eager) and is_tensor(other) and other.data.size == 1:
        # A number that came through tensor control flow has to become a tensor of its kind.
        same_kind = np.asarray(eager).dtype.kind == other.data.dtype.kind.replace("u", "i")
        if tolerance.dtypes and not same_kind:
            yield Kind.DTYPE, "the dtype differs"
    elif type(eager) is not type(other) or (isinstance(eager, Group) and eager.kind != other.kind):
        yield Kind.STRUCTURE, "the type differs"
    elif isinstance(eager, Group):
        if eager.parts.keys() != other.parts.keys():
            yield Kind.STRUCTURE, "the structure differs"
        elif eager.ordered and list(eager.parts) != list(other.parts):
            yield Kind.STRUCTURE, "the order differs"
    elif isinstance(eager, Array):
        placed = eager.place and other.place
        if placed and is_tensor(eager) != is_tensor(other):
            yield Kind.STRUCTURE, "the type differs"
        if eager.dtype != other.dtype and tolerance.dtypes:
            yield Kind.DTYPE, "the dtype differs"
        if eager.data.shape != other.data.shape:
            yield Kind.SHAPE, "the shape differs"
        if placed and is_tensor(eager) and is_tensor(other) and eager.place != other.place:
            yield Kind.PLACE, f"the place is {other.place}, not {eager.place}"


def _values(
    eager: Any, other: Any, path: str, tolerance: Tolerance, noise: NDArray[Any]
) -> Iterator[Difference]:
    a, b = (side.data if isinstance(side, Array) else np.asarray(side) for side in (eager, other))
    # Axes of one, as in a 0-D value that comes back as [1], leave the values comparable.
    if not tolerance.values or a is b or a.squeeze().shape != b.squeeze().shape:
        return
    if np.array_equal(a.reshape(-1), b.reshape(-1)):
        return
    if {a.dtype.kind, b.dtype.kind} - set("biufc"):
        yield _unequal(eager, other, path)
        return
    dtypes = [side.dtype for side in (other, eager) if isinstance(side, Array)] or ["float64"]
    # Of two dtypes, the coarser sets the tolerance. `expected=` may have any.
    dtype = max(dtypes, key=lambda name: TIGHT.get(REAL_PART.get(name) or name, 0))
    dtype = dtype if tolerance.dtypes else dtypes[0]
    found = gaps(a.reshape(-1), b.reshape(-1), dtype, tolerance, noise.reshape(-1))
    is_wrong = bool(found.wrong.any())
    shown = found.wrong if is_wrong else found.swamped | found.noisy
    if not shown.any():
        return
    at = int(np.where(shown, found.sizes, -1).argmax())
    index = [int(i) for i in np.unravel_index(at, a.shape)]
    counted = f"{shown.sum()} of {shown.size} values differ, most at {index}"
    needed = np.where(found.noisy & ~found.swamped, noise.reshape(-1), 0).max()

    def allowed() -> tuple[float, float]:
        rtol, sure, most = tolerance.terms(a, dtype)
        return float(rtol), float(most if found.is_large else sure)

    yield Difference(
        path,
        Kind.VALUE,
        counted if a.ndim else "the value differs",
        show(eager, at),
        show(other, at),
        is_wrong=is_wrong,
        is_large=found.is_large,
        is_doubtful=is_wrong and bool((found.doubtful == found.wrong).all()),
        swamped=int(found.swamped.sum()),
        within_noise=not (found.swamped & ~found.noisy).any(),
        noise_share=float(needed and needed / (scale(a) or math.inf)),
        pair=(eager, other),
        allowed=allowed if {a.dtype.kind, b.dtype.kind} & set("fc") else None,
    )


def identical(one: Any, other: Any) -> bool:
    return not any(differences(one, other, "", Tolerance(rtol=0, atol=0)))
