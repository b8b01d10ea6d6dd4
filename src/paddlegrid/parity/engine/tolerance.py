"""How far each single value may be from eager's. NumPy only.

A value near zero may be what is left when large terms cancel, or it may simply be small. Its size
cannot tell which, so there are two bounds. For eager's `[1200, 0.5]`, in float32 on a Predictor:

    value    sure      most
    1200     0.12      0.17
    0.5      0.00006   0.05

A gap up to `sure` is rounding. A larger one has to be explained by that value's own noise: how far
it moves in eager when the inputs and the weights move by one rounding. Noise can explain a gap
beyond `most` only where the tolerance says that a model is deep.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from paddlegrid.schema.tolerances import LOOSE, REAL_PART, TIGHT, floor_of

#: A value may be this many times its own noise from eager's. A few runs measure that only roughly.
OWN_NOISE_FACTOR = 16
#: But never more than this many times the noise of the noisiest value beside it.
NOISE_FACTOR = 4
#: With more noise than this share of a value, a real fault could hide in it.
NOISE_LIMIT = 0.02

Floats = NDArray[np.floating[Any]]


@dataclass(frozen=True)
class Tolerance:
    loose: bool = False
    #: The user's own, which replace both bounds' parts.
    rtol: float | None = None
    atol: float | None = None
    #: Replaces the share that the dtype gets from the table.
    share: float | None = None
    factor: float = 1
    #: The size of the values that these were computed among, if they are larger.
    beside: float = 0
    #: Whether weights can magnify a rounding beyond `most`.
    deep: bool = False
    #: False for random results, which have only a dtype and a shape.
    values: bool = True
    dtypes: bool = True

    def bounds(self, reference: NDArray[Any], dtype: str) -> tuple[Floats, Floats]:
        """`sure` and `most` for each value."""
        rtol, sure, most = self.terms(reference, dtype)
        own = rtol * np.abs(reference)
        return own + sure, own + most

    def terms(self, reference: NDArray[Any], dtype: str) -> tuple[float, float, float]:
        """The share of each value's own size, and what `sure` and `most` add to that."""
        real = REAL_PART.get(dtype, dtype)
        rounding = TIGHT.get(real, 0.0)
        share = self.share or (LOOSE if self.loose else TIGHT).get(real, 0.0) * self.factor
        rtol = share if self.rtol is None else self.rtol
        if self.atol is not None:
            return rtol, self.atol, self.atol
        size = scale(reference)
        least = floor_of(real, share, self.factor) * min(1, size)
        return rtol, least, share * size + rounding * self.beside / 4


def scale(values: NDArray[Any]) -> float:
    """The largest magnitude, unless a few huge values, such as a mask's, would hide the rest."""
    sizes = np.abs(values[np.isfinite(values)])
    largest = float(sizes.max(initial=0))
    if largest <= 1:
        return largest
    usual = float(np.quantile(sizes[sizes > 0], 0.1, method="lower"))
    return min(largest, max(1.0, 1000 * usual))


class Gaps(NamedTuple):
    """Which values of an array are not eager's, by what became of them."""

    wrong: NDArray[np.bool_]
    #: Those that are wrong as long as no more is known of their noise.
    doubtful: NDArray[np.bool_]
    #: Those beyond `most` that their noise explains.
    noisy: NDArray[np.bool_]
    #: Those beyond `most` whose noise is too large to tell anything.
    swamped: NDArray[np.bool_]
    #: Whether any gap at all is beyond `most`.
    is_large: bool
    sizes: Floats


def gaps(
    eager: NDArray[Any], other: NDArray[Any], dtype: str, tolerance: Tolerance, noise: Any = 0
) -> Gaps:
    """Takes flat arrays. `noise` has a number for each value, or one for all."""
    inexact = bool({eager.dtype.kind, other.dtype.kind} & {"f", "c"})
    wide = np.result_type(eager, other, np.float64)
    a, b = eager.astype(wide), other.astype(wide)
    with np.errstate(all="ignore"):
        size = np.nan_to_num(np.abs(a - b), nan=np.inf, posinf=np.inf)
        if inexact:
            sure, most = tolerance.bounds(a, dtype)
            same = (a == b) | (np.isnan(a) & np.isnan(b)) | (np.isfinite(size) & (size <= sure))
            small = np.isfinite(size) & (size <= most)
            limit = NOISE_LIMIT * np.fmax(np.abs(a), min(1, scale(a)))
        else:
            same = small = eager == other
            sure = most = limit = np.zeros(a.shape)
        explained = inexact & np.isfinite(size) & (size <= sure + OWN_NOISE_FACTOR * noise)
        large = ~same & ~small
        open_to_noise = large & tolerance.deep
        swamped = open_to_noise & (noise > limit)
        noisy = open_to_noise & explained & (size <= most + NOISE_FACTOR * np.max(noise))
    wrong = ~same & ~(small & explained) & ~noisy & ~swamped
    return Gaps(wrong, wrong & (small | open_to_noise), noisy, swamped, bool(large.any()), size)
