"""The cells of a check, and how to find one that stands beside another."""

from collections.abc import Iterable, Iterator

from paddlegrid.diagnose.lab import Place
from paddlegrid.schema.cases import Check
from paddlegrid.schema.findings import Observation
from paddlegrid.schema.modes import Mode
from paddlegrid.schema.results import Status

#: For each mode, the one that does the most of the same work.
_NEAREST = {
    Mode.ONEDNN: Mode.PREDICTOR,
    Mode.PREDICTOR: Mode.SAVED,
    Mode.ONNX: Mode.SAVED,
    Mode.SAVED: Mode.AST,
    Mode.CINN: Mode.AST,
}


def place_of(cell: Observation) -> Place:
    return Place(cell.environment, cell.mode)


class Cells:
    def __init__(self, cells: Iterable[Observation]) -> None:
        """They come in the order of the grid's columns: the oldest release first."""
        self.all = list(cells)

    def find(self, **fields: object) -> Iterator[Observation]:
        """`check` and `other` are those of the cell's case."""
        for cell in self.all:
            own = vars(cell) | {"check": cell.case.check, "other": cell.case.release}
            if all(own[name] == value for name, value in fields.items()):
                yield cell

    def right(self, **fields: object) -> list[Observation]:
        return list(self.find(status=Status.PASS, **fields))

    def place_for(self, cell: Observation, mode: Mode) -> Place:
        """Where the cell's release runs another mode. SOT may have an environment of its own."""
        is_sot = mode.front_end == "sot"
        own = (
            one
            for one in self.find(release=cell.release)
            if (one.mode.front_end == "sot") == is_sot
        )
        return Place(next(own, cell).environment, mode)

    def control_for(self, cell: Observation) -> Place | None:
        """The nearest mode of its release in which the model is right."""
        mode = cell.mode
        while mode in _NEAREST:
            mode = _NEAREST[mode]
            for right in self.right(case=cell.case, release=cell.release, mode=mode):
                return place_of(right)
        return None

    def eager_reference_for(self, cell: Observation) -> Place | None:
        """For a cell in which eager itself is at fault: a release to hold it against."""
        if cell.case.check is Check.EAGER_AGREES:
            others = list(self.find(build=cell.case.release))
        else:
            others = [one for one in self.find(case=cell.case) if not one.eager_raises]
        others = [one for one in others if one.release != cell.release]
        return self.place_for(others[-1], Mode.EAGER) if others else None
