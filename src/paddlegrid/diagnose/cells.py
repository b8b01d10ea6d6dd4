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

    def control_for(self, cell: Observation) -> Place | None:
        """The nearest mode of its release in which the model is right."""
        mode = cell.mode
        while mode in _NEAREST:
            mode = _NEAREST[mode]
            if self.right(case=cell.case, environment=cell.environment, mode=mode):
                return Place(cell.environment, mode)
        return None

    def eager_reference_for(self, cell: Observation) -> Place | None:
        """For a cell in which eager itself is at fault: a release to hold it against."""
        if cell.case.check is Check.EAGER_AGREES:
            others = list(self.find(build=cell.case.release))
        else:
            others = [one for one in self.find(case=cell.case) if not one.eager_raises]
        others = [one for one in others if one.environment != cell.environment]
        return Place(others[-1].environment, Mode.EAGER) if others else None
