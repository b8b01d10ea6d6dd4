"""Describes a set of columns by the conditions of `known.toml`, in as few entries as it can."""

from collections.abc import Collection, Iterable, Iterator
from typing import Any

from packaging.version import Version

from paddlegrid.grid.model import Column
from paddlegrid.schema.modes import Mode
from paddlegrid.schema.releases import release_order

_AXES = ("paddle", "ir", "device", "modes")
#: These are named only where nothing else tells two columns apart.
_FINE_AXES = ("numpy", "python")


def release_of(column: Column) -> str:
    """The release as an entry sees it."""
    return release_order(column.paddle).base_version


def _place(column: Column) -> dict[str, str]:
    numpy, python = (".".join(v.split(".")[:2]) for v in (column.numpy, column.python))
    values = (release_of(column), column.ir, column.device, column.mode, numpy, python)
    return dict(zip((*_AXES, *_FINE_AXES), map(str, values), strict=True))


def scopes(
    wanted: Iterable[Column], barred: Iterable[Column], releases: Collection[str]
) -> Iterator[dict[str, Any]]:
    """Conditions that hold in each wanted column and in no barred one.

    Of `releases`, they admit only those of a wanted column.
    """
    left = [_place(column) for column in sorted(wanted, key=Column.order)]
    # Two wheels of one version look alike to an entry.
    others = [place for place in map(_place, barred) if place not in left]

    def holds(box: dict[str, set[str]], place: dict[str, str]) -> bool:
        return all(place[axis] in values for axis, values in box.items())

    while left:
        box = {axis: {left[0][axis]} for axis in _AXES}
        for axis in _FINE_AXES:
            if any(holds(box, other) and other[axis] != left[0][axis] for other in others):
                box[axis] = {left[0][axis]}
        for place in left:
            grown = {axis: values | {place[axis]} for axis, values in box.items()}
            fine = all(len(grown[axis]) == 1 for axis in _FINE_AXES if axis in grown)
            if fine and not any(holds(grown, other) for other in others):
                box = grown
        left = [place for place in left if not holds(box, place)]
        yield _conditions(box, releases)


def _conditions(box: dict[str, set[str]], releases: Collection[str]) -> dict[str, Any]:
    first, *_, last = sorted([*box["paddle"]] * 2, key=Version)
    gaps = [r for r in releases if Version(first) < Version(r) < Version(last)]
    span = [f">={first}", f"<={last}", *(f"!={r}" for r in sorted(set(gaps) - box["paddle"]))]
    found: dict[str, Any] = {"paddle": first if first == last else ",".join(span)}
    for axis in ("ir", "device"):
        found[axis] = min(box[axis]) if len(box[axis]) == 1 else sorted(box[axis])
    found |= {axis: min(box[axis]) for axis in _FINE_AXES if axis in box}
    return found | {"modes": [mode.value for mode in Mode if mode in box["modes"]]}
