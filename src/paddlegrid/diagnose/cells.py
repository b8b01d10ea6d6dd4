"""The cells of a check, and how to find one that stands beside another."""

from collections.abc import Iterable, Iterator, Mapping

from paddlegrid.schema.cases import Check
from paddlegrid.schema.findings import Observation
from paddlegrid.schema.modes import Mode
from paddlegrid.schema.results import Status
from paddlegrid.schema.workloads import Place

#: For each mode, the one that does the most of the same work.
_NEAREST = {
    Mode.ONEDNN: Mode.PREDICTOR,
    Mode.PREDICTOR: Mode.SAVED,
    Mode.ONNX: Mode.SAVED,
    Mode.SAVED: Mode.AST,
    Mode.CINN: Mode.AST,
}


_REFERENCES = (Mode.PREDICTOR, Mode.SAVED, Mode.ONEDNN)


def nearest_modes(mode: Mode) -> Iterator[Mode]:
    """Those that do ever less of the same work."""
    while mode in _NEAREST:
        yield (mode := _NEAREST[mode])


class Cells:
    def __init__(self, cells: Iterable[Observation], builds: Mapping[str, str]) -> None:
        """The oldest release comes first. `builds` has each environment's name among its peers."""
        self.all, self.builds = list(cells), builds

    def find(self, **fields: object) -> Iterator[Observation]:
        """`check` is that of the cell's case."""
        for cell in self.all:
            own = vars(cell) | {"check": cell.case.check}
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
        for mode in nearest_modes(cell.mode):
            for right in self.right(case=cell.case, release=cell.release, mode=mode):
                return right.place
        return None

    def export_reference_for(self, cell: Observation) -> Place | None:
        """Where the same saved model is right: in its own release if it can be."""
        right = self.right(case=cell.case)
        if cell.case.check is Check.OPENS_EXPORT:
            right += self.right(check=Check.INFERENCE, build=cell.case.release)
        exports = (one for one in right if one.mode in _REFERENCES)
        best = min(
            exports,
            key=lambda o: (o.release != cell.release, _REFERENCES.index(o.mode)),
            default=None,
        )
        return best.place if best else None

    def eager_reference_for(self, cell: Observation) -> Place | None:
        """For a cell in which eager itself is at fault: a release to hold it against."""
        builds = [cell.case.release]
        if cell.case.check is not Check.EAGER_AGREES:
            builds = [one.build for one in self.find(case=cell.case) if not one.eager_raises]
        others = (
            env
            for build in reversed(builds)
            for env in self.builds
            if self.builds[env] == build != cell.build
        )
        return next((Place(environment, Mode.EAGER) for environment in others), None)
