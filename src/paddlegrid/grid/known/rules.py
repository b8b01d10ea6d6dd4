"""A rule: these tests fail in these columns, in this way and for this cause."""

from dataclasses import dataclass
from functools import cache

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from paddlegrid.grid.known.places import Measured, Place, place_of
from paddlegrid.grid.model import Cause, Cell, Column
from paddlegrid.schema.expectations import Expectation
from paddlegrid.schema.results import Status


@dataclass(frozen=True, eq=False)
class Rule:
    """One `known` table. An empty list or specifier means "everywhere"."""

    file: str
    #: Its position in that file, from 1.
    number: int
    #: The file's `measured`, if it has one.
    measured: Measured | None
    cause: Cause
    expects: Expectation
    modes: list[str]
    ir: list[str]
    device: list[str]
    paddle: str
    numpy: str
    python: str
    #: For a change of eager, the two releases between which it comes. See `changes.py`.
    between: tuple[str, ...] = ()

    @property
    def tests(self) -> list[str]:
        return self.expects.tests

    def applies(self, column: Column) -> bool:
        return self.holds_at(place_of(column))

    def holds_at(self, place: Place) -> bool:
        place = self.measured.stand_in(place) if self.measured else place
        return not self.between and self._admits(place)

    def allows(self, column: Column) -> bool:
        """Whether a change of eager may show with this column as its later side."""
        return self._admits(place_of(column))

    def _admits(self, place: Place) -> bool:
        return (
            (not self.modes or place.mode in self.modes)
            and (not self.ir or place.ir in self.ir)
            and (not self.device or place.device in self.device)
            and _allows(self.paddle, place.paddle)
            and _allows(self.numpy, place.numpy)
            and _allows(self.python, place.python)
        )

    def was_measured_at(self, place: Place) -> bool:
        return self.measured is not None and self.measured.stand_in(place) in self.measured.places

    def must_fail_at(self, place: Place) -> bool:
        """A pass is news only where the failure is known to have been seen."""
        if self.cause.wide or Status.FLAKY in self.expects.status or not self.holds_at(place):
            return False
        if self.measured:
            return self.was_measured_at(place)
        return place.device == "cpu" or "gpu" in self.device

    def explains(self, cell: Cell) -> bool:
        return self.expects.explains(cell.status, cell.message, cell.failures)


@cache
def _allows(specifier: str, version: str) -> bool:
    if not specifier or not version:
        return not specifier
    return Version(Version(version).base_version) in SpecifierSet(specifier)
