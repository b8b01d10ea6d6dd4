"""Turns snapshots into sketches of a bounded size. NumPy only.

A float array that is too large to keep is cut into blocks, and each block is summed with fixed
random signs. Roundings then cancel, while one wrong value, or two that have changed places, move
its sum. An array of integers has to be equal, so a digest does for it.
"""

import hashlib
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from paddlegrid.parity.engine.tolerance import (
    NOISE_FACTOR,
    NOISE_LIMIT,
    OWN_NOISE_FACTOR,
    Tolerance,
    scale,
)
from paddlegrid.parity.engine.values import Array, Group, Other, is_number, is_tensor
from paddlegrid.schema.traces import Sketch
from paddlegrid.system.digests import digest

_TEXT_LENGTH = 120
#: A sum of roundings stays within this many times their root sum of squares.
_SUM_SPREAD = 4
#: Two samples of one distribution agree within this many standard errors of one of them.
_SAMPLE_SPREAD = 9
#: With fewer values, a sample says too little of its distribution.
_SMALLEST_SAMPLE = 256


def nodes(value: Any, path: str) -> Iterator[tuple[str, Any]]:
    """A snapshot and all that it holds, each with its path."""
    if isinstance(value, Group) and value.is_paddles_tuple:
        value = Group("tuple", {f"[{n}]": part for n, part in enumerate(value.parts.values())})
    yield path, value
    if isinstance(value, Group):
        for key, part in value.parts.items():
            yield from nodes(part, path + key)


def digest_of(value: Any) -> str:
    """The same for two nodes only if they are equal to the bit."""
    if isinstance(value, Array):
        return digest([value.dtype, value.data.shape, _bytes_digest(value.data)])
    return digest([value.kind, *_keys(value)] if isinstance(value, Group) else [repr(value)])


def _bytes_digest(data: NDArray[Any]) -> str:
    raw = repr(data.tolist()).encode() if data.dtype.kind == "O" else data.tobytes()
    return hashlib.sha256(raw).hexdigest()[:12]


def _keys(group: Group) -> list[str]:
    return list(group.parts) if group.ordered else sorted(group.parts)


def _short(text: str) -> str:
    text = text.encode(errors="backslashreplace").decode()
    return text if len(text) <= _TEXT_LENGTH else f"{text[:_TEXT_LENGTH]}... {digest([text])}"


def sketch_of(
    value: Any, size: int, tolerance: Tolerance, noise: NDArray[Any] | None = None
) -> Sketch:
    """Keeps at most `size` values. With no `noise`, they get the wider of their two bounds."""
    if isinstance(value, Group):
        is_list = all(key[1:-1].isdigit() for key in value.parts)
        keys = f"of {len(value.parts)}" if is_list else " ".join(_keys(value))
        return Sketch(value.kind, exact=_short(keys))
    if isinstance(value, Other):
        return Sketch("object", exact=_short(value.text))
    if isinstance(value, Array):
        kind = "tensor" if is_tensor(value) else "ndarray"
        blank = Sketch(kind, dtype=value.dtype, shape=tuple(value.data.shape))
        return _filled(blank, value.data, size, tolerance, noise)
    if is_number(value) and (data := np.asarray(value)).dtype.kind != "O":
        return _filled(Sketch(type(value).__name__), data, size, tolerance, noise)
    return Sketch(type(value).__name__, exact=_short(repr(value)))


def _filled(
    blank: Sketch, data: NDArray[Any], size: int, tolerance: Tolerance, noise: NDArray[Any] | None
) -> Sketch:
    if data.dtype.kind not in "biufc":
        return replace(blank, exact=_bytes_digest(data))
    flat = data.reshape(-1)
    if flat.dtype.kind == "c":
        flat = np.stack([flat.real, flat.imag], -1).reshape(-1)
    if not tolerance.values:
        return _sample(blank, flat.astype("float64"))
    is_whole = flat.size <= size
    kept = flat if is_whole else flat[np.linspace(0, flat.size - 1, size).astype("int64")]
    if flat.dtype.kind != "f":
        integers = tuple(map(int, kept.tolist()))
        return replace(blank, values=integers, exact="" if is_whole else _bytes_digest(flat))
    flat = flat.astype("float64")
    # A Python number has mostly been read from a float32 tensor.
    rtol, atol, doubt = _bounds(flat, blank.dtype or "float32", tolerance, noise)
    values = tuple(map(float, kept.tolist()))
    sketch = replace(blank, values=values, rtol=rtol, atol=atol, doubt=doubt)
    return sketch if is_whole else _summed(sketch, flat, size // 2)


def _bounds(
    flat: NDArray[Any], dtype: str, tolerance: Tolerance, noise: NDArray[Any] | None
) -> tuple[float, float, str]:
    rtol, sure, most = map(float, tolerance.terms(flat, dtype))
    if noise is None:
        return rtol, most, ""
    largest = float(noise.max(initial=0))
    if not tolerance.deep:
        return rtol, min(most, sure + OWN_NOISE_FACTOR * largest), ""
    if largest > NOISE_LIMIT * scale(flat):
        return rtol, most, "one rounding in the inputs and weights changes it"
    return rtol, min(most + NOISE_FACTOR * largest, sure + OWN_NOISE_FACTOR * largest), ""


def _summed(sketch: Sketch, flat: NDArray[Any], blocks: int) -> Sketch:
    finite = np.isfinite(flat)
    odd = np.nan_to_num(np.where(finite, 0, flat), nan=1, posinf=2, neginf=3).astype("int8")
    flat = np.where(finite, flat, 0)
    # The stream of `RandomState` is the same in every NumPy.
    signs = np.random.RandomState(0).randint(0, 2, flat.size, "int8") * 2 - 1
    starts = np.arange(blocks) * flat.size // blocks
    with np.errstate(all="ignore"):
        totals = np.add.reduceat(flat * signs, starts)
        squares = np.add.reduceat((sketch.atol + sketch.rtol * np.abs(flat)) ** 2, starts)
    slacks = (_SUM_SPREAD * np.sqrt(squares)).astype("float32")
    sums = tuple(zip(totals.tolist(), slacks.tolist(), strict=True))
    return replace(sketch, sums=sums, exact="" if finite.all() else _bytes_digest(odd))


def _sample(blank: Sketch, flat: NDArray[Any]) -> Sketch:
    """The means of a few functions of the values, which between them see every usual scale."""
    flat = flat[np.isfinite(flat)]
    if flat.size < _SMALLEST_SAMPLE:
        return replace(blank, is_sample=True)
    with np.errstate(all="ignore"):
        waves = [wave(flat * pitch) for pitch in (1, 8, 64, 512) for wave in (np.sin, np.cos)]
        features = np.array([flat, flat**2, np.abs(flat), np.sign(flat), flat == 0, *waves])
        # A value that is too rare to be in one sample may be in the other.
        rare = np.ptp(features, axis=1) * _SAMPLE_SPREAD / flat.size
        rounding = 1e-4 * np.abs(features).max(axis=1)
        slacks = _SAMPLE_SPREAD * features.std(axis=1) / np.sqrt(flat.size) + rare + rounding
        summary = tuple(float(one(flat)) for one in (np.min, np.mean, np.max, np.std))
    sums = tuple(zip(features.mean(axis=1).tolist(), slacks.tolist(), strict=True))
    return replace(blank, values=summary, sums=sums, is_sample=True)


def digest_of_all(values: Mapping[str, Any]) -> str:
    found = (node for name, value in values.items() for node in nodes(value, name))
    return digest(f"{path} {digest_of(node)}" for path, node in found)
