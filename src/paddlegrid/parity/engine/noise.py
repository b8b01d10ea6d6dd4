"""Measures how far each of eager's values moves when its inputs and weights move by a rounding."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from paddlegrid.parity.engine.differences import Noise
from paddlegrid.parity.engine.outcomes import Outcome
from paddlegrid.parity.engine.values import Array, is_number


@dataclass(frozen=True)
class Nudge:
    seed: int
    #: In units of the last place. A large one finds the ties that a small one may miss.
    size: int

    def of(self, data: NDArray[Any], number: int) -> NDArray[Any]:
        """The array with each float moved up or down. Each array of a run has its own `number`."""
        if data.dtype.kind == "c":
            moved = data.copy()
            moved.real, moved.imag = self.of(data.real, number), self.of(data.imag, number)
            return moved
        if data.dtype.kind != "f":
            return data
        signs = np.random.default_rng([self.seed, number]).integers(0, 2, data.shape, "int8")
        with np.errstate(all="ignore"):
            moved = data + np.spacing(data) * ((2 * signs - 1) * self.size).astype(data.dtype)
        return np.where((data != 0) & np.isfinite(moved), moved, data)


NUDGES = (*(Nudge(seed, 1) for seed in range(6)), Nudge(6, 16), Nudge(6, -16))
#: Where nothing can be moved, a value is taken to have this many roundings of its neighbours.
_ESTIMATED_ROUNDINGS = 8


def growing_noise(
    reference: list[Outcome], nudged: Callable[[Nudge], list[Outcome] | None]
) -> Iterator[list[Noise]]:
    """The noise of each call, after one more run each time. `nudged` gives `None` if it cannot."""
    noise: list[dict[str, Any]] = [{} for _ in reference]
    measured = False
    for nudge in NUDGES:
        if (run := nudged(nudge)) is None:
            break
        # A subject may refuse an input that has moved, say out of its domain.
        if [one.returned for one in run] != [one.returned for one in reference]:
            continue
        for known, eager, moved in zip(noise, reference, run, strict=True):
            others = _numbers(moved)
            for path, data in _numbers(eager).items():
                gap = _gap(data, others.get(path)) / abs(nudge.size)
                known[path] = np.maximum(known.get(path, 0), gap)
        measured = True
        yield list(noise)
    if not measured:
        yield [{path: _estimate(data) for path, data in _numbers(one).items()} for one in reference]


def _numbers(outcome: Outcome) -> dict[str, NDArray[Any]]:
    found = {
        path: leaf.data if isinstance(leaf, Array) else np.asarray(leaf)
        for path, leaf in outcome.all_leaves()
        if isinstance(leaf, Array) or is_number(leaf)
    }
    return {path: data for path, data in found.items() if data.dtype.kind in "biufc"}


def _gap(eager: NDArray[Any], other: NDArray[Any] | None) -> NDArray[Any]:
    if other is None or other.shape != eager.shape:
        return np.full(eager.shape, np.inf)
    a, b = (side.astype(np.result_type(side, "float32")) for side in (eager, other))
    with np.errstate(all="ignore"):
        gap = np.nan_to_num(np.abs(a - b), nan=np.inf, posinf=np.inf)
    return np.where((a == b) | (np.isnan(a) & np.isnan(b)), 0, gap)


def _estimate(data: NDArray[Any]) -> NDArray[Any]:
    """From the usual size in the value's row or column, whichever is the smaller."""
    if data.dtype.kind not in "fc" or not data.size:
        return np.zeros(data.shape)
    sizes = np.nan_to_num(np.abs(data), posinf=0)
    usual = np.full(data.shape, np.median(sizes))
    for axis in (axis for axis in range(data.ndim) if data.shape[axis] < data.size):
        others = tuple(other for other in range(data.ndim) if other != axis)
        usual = np.minimum(usual, np.median(sizes, others, keepdims=True))
    return np.asarray(usual * _ESTIMATED_ROUNDINGS * np.finfo(data.dtype).eps)
