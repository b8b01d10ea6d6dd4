"""Where a case runs, and a run of a whole model that can be judged or timed."""

from typing import NamedTuple

from paddlegrid.schema.cases import Adjustment, ModelCase
from paddlegrid.schema.modes import Mode


class Place(NamedTuple):
    #: The id of an environment.
    environment: str
    mode: Mode


class Workload(NamedTuple):
    case: ModelCase
    place: Place
    adjustment: Adjustment = Adjustment()

    @property
    def kind(self) -> tuple[ModelCase, Mode, Adjustment]:
        """What the workloads share that differ only in their environment."""
        return self.case, self.place.mode, self.adjustment
