"""Describes a set of columns by the conditions of a rule, in as few rules as it can.

A box gives some values for each axis that it names, and holds every column that has only those.
It starts as one wanted column, and takes in the others as long as it holds no barred one:

                 ast      sot      saved
    2.6.2      wanted   barred   wanted
    3.3.1      wanted   barred   (no such column)

Here one box does, with both releases and the modes `ast` and `saved`. A file that lists its
measured columns can then drop the releases, since they separate nothing.
"""

from collections.abc import Collection, Iterable, Iterator
from typing import Any

from packaging.version import Version

from paddlegrid.grid.known.places import Place, place_of
from paddlegrid.grid.model import Column
from paddlegrid.schema.modes import Mode

_AXES = ("paddle", "ir", "device", "mode")
#: These are named only where nothing else tells two columns apart.
_FINE_AXES = ("numpy", "python")
_Box = dict[str, set[str]]


def scopes(
    wanted: Iterable[Column], barred: Iterable[Column], releases: Collection[str]
) -> Iterator[dict[str, Any]]:
    """Conditions that hold in each wanted column and in no barred one, and that name every axis.

    Of `releases`, they admit only those of a wanted column.
    """
    left = [place_of(column).by_series() for column in sorted(wanted, key=Column.order)]
    # Two wheels of one version look alike to a rule.
    others = {place_of(column).by_series() for column in barred} - set(left)
    while left:
        box = _grown(left, others)
        left = [place for place in left if not _holds(box, place)]
        versions = {axis: min(box[axis]) for axis in _FINE_AXES if axis in box}
        paddle = _span(box["paddle"], {*releases, *box["paddle"]}, open_ends=False)
        yield _conditions(box, {"paddle": paddle} | versions)


def separating_scopes(
    wanted: Collection[Place], barred: Collection[Place], measured: Collection[Place]
) -> Iterator[dict[str, Any]]:
    """The same, but an axis is named only where it keeps a barred column out."""
    left = sorted(wanted, key=Place.order)
    values = {axis: {getattr(place, axis) for place in measured} for axis in Place._fields}
    while left:
        box = _grown(left, barred)
        versioned = [axis for axis in ("paddle", *_FINE_AXES) if axis in box]
        for axis in versioned:
            box = _extended(box, axis, values[axis], left, barred)
        for axis in (*_FINE_AXES, "device", "paddle", "ir", "mode"):
            wider = {name: box[name] for name in box if name != axis}
            box = box if _holds_any(wider, barred) else wider
        left = [place for place in left if not _holds(box, place)]
        spans = {a: _span(box[a], values[a], open_ends=True) for a in versioned if a in box}
        yield _conditions(box, spans)


def _holds(box: _Box, place: Place) -> bool:
    return all(getattr(place, axis) in values for axis, values in box.items())


def _holds_any(box: _Box, places: Iterable[Place]) -> bool:
    return any(_holds(box, place) for place in places)


def _grown(wanted: list[Place], barred: Collection[Place]) -> _Box:
    first = wanted[0]
    box = {axis: {getattr(first, axis)} for axis in _AXES}
    for axis in _FINE_AXES:
        value = getattr(first, axis)
        if any(_holds(box, other) and getattr(other, axis) != value for other in barred):
            box[axis] = {value}
    for place in wanted:
        grown = {axis: values | {getattr(place, axis)} for axis, values in box.items()}
        is_fine = all(len(grown[axis]) == 1 for axis in _FINE_AXES if axis in grown)
        if is_fine and grown != box and not _holds_any(grown, barred):
            box = grown
    return box


def _extended(
    box: _Box, axis: str, versions: set[str], wanted: list[Place], barred: Collection[Place]
) -> _Box:
    """Adds the versions that bring a wanted column, and those in between that have no column."""
    free = {v for v in versions if not _holds_any(box | {axis: {v}}, barred)}
    useful = box[axis] | {v for v in free if _holds_any(box | {axis: {v}}, wanted)}
    first, last = min(map(Version, useful)), max(map(Version, useful))
    return box | {axis: {version for version in free if first <= Version(version) <= last}}


def _span(chosen: set[str], versions: set[str], *, open_ends: bool) -> str:
    """A specifier that admits, of `versions`, the chosen ones alone."""
    ordered = sorted(versions, key=Version)
    first, last = min(chosen, key=Version), max(chosen, key=Version)
    if first == last:
        return first
    limits = [] if open_ends and first == ordered[0] else [f">={first}"]
    limits += [] if open_ends and last == ordered[-1] else [f"<={last}"]
    between = ordered[ordered.index(first) : ordered.index(last)]
    return ",".join([*limits, *(f"!={version}" for version in between if version not in chosen)])


def _conditions(box: _Box, versions: dict[str, str]) -> dict[str, Any]:
    found: dict[str, Any] = dict(versions)
    for axis in (axis for axis in ("ir", "device") if axis in box):
        found[axis] = min(box[axis]) if len(box[axis]) == 1 else sorted(box[axis])
    if "mode" in box:
        found["modes"] = [mode.value for mode in Mode if mode in box["mode"]]
    return found
