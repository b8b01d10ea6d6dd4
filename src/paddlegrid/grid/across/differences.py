"""Finds how two sketches of one value differ. It needs no NumPy, so reports merge anywhere."""

import math
from collections.abc import Iterator

from paddlegrid.schema.results import Kind
from paddlegrid.schema.traces import Sketch

_SHOWN = 8


def differences(old: Sketch, new: Sketch) -> Iterator[tuple[Kind, str]]:
    """Each way in which they differ, with its words. A wrong dtype does not hide wrong values."""
    if old.kind != new.kind:
        yield Kind.STRUCTURE, "the type differs"
        return
    if old.dtype != new.dtype:
        yield Kind.DTYPE, "the dtype differs"
    if old.shape != new.shape:
        yield Kind.SHAPE, "the shape differs"
    # Axes of one, as in a 0-D value that comes back as [1], leave the values comparable.
    if [n for n in old.shape if n != 1] != [n for n in new.shape if n != 1]:
        return
    if old.is_sample or new.is_sample:
        if _sums_differ(old, new):
            yield Kind.VALUE, "the distribution differs"
    elif not (old.dtype or old.values):
        if old.exact != new.exact:
            yield Kind.VALUE, "the value differs"
    elif len(old.values) == len(new.values) and _values_differ(old, new):
        yield Kind.VALUE, "the values differ" if old.shape else "the value differs"


def is_comparable(old: Sketch, new: Sketch) -> bool:
    """False if one side has kept more of an array than the other, for lack of room."""
    return (old.dtype, old.shape) != (new.dtype, new.shape) or len(old.values) == len(new.values)


def _values_differ(old: Sketch, new: Sketch) -> bool:
    has_other_digest = old.dtype == new.dtype and old.exact != new.exact
    return has_other_digest or _first_gap(old, new) is not None or _sums_differ(old, new)


def _first_gap(old: Sketch, new: Sketch) -> int | None:
    rtol, atol = max(old.rtol, new.rtol), max(old.atol, new.atol)
    for index, (was, now) in enumerate(zip(old.values, new.values, strict=False)):
        if was == now or (math.isnan(was) and math.isnan(now)):
            continue
        if not (math.isfinite(was - now) and abs(was - now) <= atol + rtol * abs(was)):
            return index
    return None


def _sums_differ(old: Sketch, new: Sketch) -> bool:
    pairs = zip(old.sums, new.sums, strict=False)
    return any(abs(was - now) > max(one, other) for (was, one), (now, other) in pairs)


def show(sketch: Sketch | None, other: Sketch | None = None) -> str:
    """With the values around the first that the other side does not have."""
    if sketch is None:
        return "nothing"
    if not (sketch.dtype or sketch.values):
        return sketch.exact if sketch.kind == "object" else f"{sketch.kind}  {sketch.exact}"
    texts = [_number(value, sketch.dtype) for value in sketch.values]
    if not sketch.dtype:
        return f"{sketch.kind}  {' '.join(texts)}"
    kind = f"{'ndarray ' if sketch.kind == 'ndarray' else ''}{sketch.dtype}{list(sketch.shape)}"
    if sketch.is_sample:
        names = ("least", "mean", "greatest", "standard deviation")
        found = (f"{name} {value:.3g}" for name, value in zip(names, sketch.values, strict=False))
        return f"{kind}  {', '.join(found) or 'random'}"
    at = (other and _first_gap(sketch, other)) or 0
    start = max(0, min(at - 3, len(texts) - _SHOWN))
    shown = " ".join(texts[start : start + _SHOWN])
    shown = f"[{'... ' if start else ''}{shown}{' ...' if start + _SHOWN < len(texts) else ''}]"
    return f"{kind}  {'a sample: ' if math.prod(sketch.shape) > len(texts) else ''}{shown}"


def _number(value: float, dtype: str) -> str:
    if dtype == "bool":
        return str(bool(value))
    return f"{value:.7g}" if isinstance(value, float) and dtype != "float64" else str(value)
