"""Measures how far a model's own results move when its weights move by one rounding."""

import math
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from paddlegrid.parity import internals
from paddlegrid.parity.compare import NOISE_FACTOR, Array, scale
from paddlegrid.parity.running import Outcome
from paddlegrid.parity.verdict import Verdict
from paddlegrid.words import Status

#: With more noise than this share of a value, a real fault could hide in it.
NOISE_LIMIT = 0.02
#: The seeds of the nudged runs.
NUDGES = (1, 2)


def nudge(parameters: Iterable[Any], seed: int) -> None:
    """Moves every weight to a neighbouring float. Inputs may be integers, which cannot move."""
    random = np.random.default_rng(seed)
    for parameter in parameters:
        data = parameter.numpy()
        if data.dtype.kind == "f":
            towards = random.choice([-np.inf, np.inf], data.shape).astype(data.dtype)
            internals.overwrite(parameter, np.where(data == 0, data, np.nextafter(data, towards)))


def gap(eager: Array, other: Any) -> float:
    if not isinstance(other, Array) or other.data.shape != eager.data.shape:
        return math.inf
    one, two = (side.data.astype(np.result_type(side.data, "float64")) for side in (eager, other))
    unequal = (one != two) & ~(np.isnan(one) & np.isnan(two))
    return float(np.nan_to_num(np.abs(one[unequal] - two[unequal]), nan=math.inf).max(initial=0))


def with_noise(reference: list[Outcome], nudged: Callable[[int], list[Outcome]]) -> list[Outcome]:
    """The reference, with the noise of each output. `nudged` runs eager again, given a seed."""
    runs = [nudged(seed) for seed in NUDGES]

    def measured(leaf: Any, call: int, at: int) -> Any:
        if not isinstance(leaf, Array):
            return leaf
        noise = max(gap(leaf, next(iter(run[call].flat[at:]), None)) for run in runs)
        limit = NOISE_LIMIT * scale(leaf.data) if leaf.data.dtype.kind in "fc" else 0
        return replace(leaf, noise=noise if noise <= limit else math.inf)

    return [
        replace(outcome, flat=[measured(leaf, call, at) for at, leaf in enumerate(outcome.flat)])
        for call, outcome in enumerate(reference)
    ]


def allowance(reference: list[Outcome]) -> str:
    """The note for outputs that agree only within their noise. Raises if that proves nothing."""
    noisy = [x for outcome in reference for x in outcome.flat if isinstance(x, Array) and x.noise]
    if any(leaf.noise == math.inf for leaf in noisy):
        raise Verdict(
            Status.INCONCLUSIVE,
            "noise swamps the comparison: one rounding in the weights changes eager's own outputs",
        )
    worst = max(leaf.noise / scale(leaf.data) for leaf in noisy)
    return (
        f"allowed up to {NOISE_FACTOR} times eager's own noise, which is {worst:.1e} of the value"
    )
