"""The axes of a column as a rule sees them, and the columns that a file's rules were taken from."""

from collections.abc import Collection, Iterable
from functools import cache
from typing import NamedTuple

from packaging.version import Version

from paddlegrid.grid.model import Column
from paddlegrid.schema.modes import Mode
from paddlegrid.schema.releases import IRS, release_order


class Place(NamedTuple):
    paddle: str
    ir: str
    device: str
    mode: Mode
    numpy: str
    python: str

    @property
    def build(self) -> tuple[str, str, str]:
        """Which Paddle runs, and how: all but the mode, NumPy and Python."""
        return self.paddle, self.ir, self.device

    def by_series(self) -> "Place":
        """With NumPy 2.3 for 2.3.5, and likewise Python."""
        numpy, python = (".".join(v.split(".")[:2]) for v in (self.numpy, self.python))
        return self._replace(numpy=numpy, python=python)

    def order(self) -> tuple[object, ...]:
        setting = (self.device, Version(self.paddle), IRS.index(self.ir), self.python, self.numpy)
        return (*setting, list(Mode).index(self.mode))


def release_of(column: Column) -> str:
    """A nightly or a release candidate counts as the release that it leads to."""
    return release_order(column.paddle).base_version


@cache
def place_of(column: Column) -> Place:
    release = release_of(column)
    return Place(release, column.ir, column.device, column.mode, column.numpy, column.python)


class Measured:
    """The columns that have run. Any other is judged as the one that is most like it."""

    def __init__(self, places: Iterable[Place]) -> None:
        self.places = frozenset(places)
        self.stand_in = cache(self._stand_in)

    def _stand_in(self, place: Place) -> Place:
        """The nearest release, then Python, then NumPy. No IR, device or mode stands for another.

        If the nearest release never ran in that way, the answer is not among `places`.
        """
        place = place.by_series()
        place = place._replace(paddle=nearest(place.paddle, {p.paddle for p in self.places}))
        twins = [p for p in self.places if (p.build, p.mode) == (place.build, place.mode)]
        python = nearest(place.python, {twin.python for twin in twins})
        numpy = nearest(place.numpy, {twin.numpy for twin in twins if twin.python == python})
        return place._replace(python=python, numpy=numpy)


def nearest(version: str, among: Collection[str]) -> str:
    """The nearer of its two neighbours: 3.3.1 for 3.3.0, and not 3.2.2. In a tie, the later one."""
    if not among or not version:
        return version
    own, ordered = Version(version), sorted(map(Version, among))
    neighbours = [v for v in ordered if v >= own][:1] + [v for v in ordered if v < own][-1:]

    def distance(other: Version) -> tuple[int, ...]:
        parts = zip(own.release, other.release, strict=False)
        return tuple(abs(ours - theirs) for ours, theirs in parts)

    return str(min(neighbours, key=distance))
