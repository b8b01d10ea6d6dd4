"""Sorts the failing cells of a check into findings, and says where each one's fault is."""

import time
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

from msgspec.structs import replace

from paddlegrid.diagnose.cells import Cells
from paddlegrid.diagnose.faults import Fault, same_fault
from paddlegrid.diagnose.lab import Lab, OutOfTimeError
from paddlegrid.diagnose.operators import find_operator
from paddlegrid.diagnose.several import searches
from paddlegrid.diagnose.where import guilty_code, where_of, where_of_operator
from paddlegrid.schema.cases import AnyCase, Check, ModelCase, Stretch
from paddlegrid.schema.findings import Finding, Observation
from paddlegrid.schema.modes import Mode
from paddlegrid.schema.results import Aspect, Status
from paddlegrid.schema.workloads import Place

#: The rows that run the model's code, in the order in which they are studied.
_FROM_CODE = (Check.EAGER_AGREES, Check.INFERENCE, Check.TRAINING)
_STALE = "no mode gives the code's results, so it may be an export of other code or weights"
#: How many faults are looked for in one cell.
_MOST_FAULTS = 3


@dataclass
class Study:
    """A finding, and the means to learn more of it."""

    finding: Finding
    fault: Fault
    #: The smallest case that is known to have the fault.
    part: AnyCase | None = None
    #: Whether that is only the guilty lines.
    is_narrow: bool = False
    #: For a saved model, whose search makes it.
    script: str = ""


class Diagnosis:
    def __init__(self, lab: Lab, cells: Cells, hang_limit: float) -> None:
        """`hang_limit` is the time after which a part of the model counts as hanging."""
        self._lab, self._cells, self._hang_limit = lab, cells, hang_limit
        self.studies: list[Study] = []
        self._further_faults_until = 0.0

    def run(self) -> None:
        """Every failing cell ends in a finding, even if there is no time to study it."""
        releases = list(dict.fromkeys(cell.release for cell in self._cells.all))

        def order(cell: Observation) -> tuple[int, int, int]:
            check = cell.case.check
            rank = _FROM_CODE.index(check) if check in _FROM_CODE else len(_FROM_CODE)
            is_export = check not in _FROM_CODE
            return is_export, -releases.index(cell.release), rank

        # Further faults of a cell are looked for only in the first third of the time.
        now = time.monotonic()
        self._further_faults_until = now + (self._lab.deadline - now) / 3
        failing = (cell for cell in self._cells.all if cell.is_fault and not cell.is_known)
        for cell in sorted(failing, key=order):
            if known := self._studies_of(cell):
                for study in known:
                    study.finding.cells.append(cell)
            elif cell.case.check in _FROM_CODE:
                self._study_code(cell)
            else:
                self._study_export(cell)

    def _fault(self, cell: Observation) -> Fault:
        fault = Fault(self._lab, cell.failures[0], cell.place, self._cells.control_for(cell))
        if cell.mode is Mode.EAGER or cell.eager_raises:
            fault.reference = self._cells.eager_reference_for(cell)
            fault.place, fault.control = fault.place._replace(mode=Mode.EAGER), None
        fault.limit = self._hang_limit if cell.status is Status.TIMEOUT else None
        return fault

    def _studies_of(self, cell: Observation) -> list[Study]:
        """Those whose fault the cell shows too."""
        is_judged = self._cells.export_reference_for(cell) is not None
        for study in self.studies:
            if any(_are_alike(cell, other, is_judged=is_judged) for other in study.finding.cells):
                return [study]
        found: list[Study] = []
        with suppress(OutOfTimeError):
            found += filter(lambda study: self._has_part_of(cell, study), self.studies)
        return found

    def _has_part_of(self, cell: Observation, study: Study) -> bool:
        fault, part = self._fault(cell), study.part
        if cell.case.check not in _FROM_CODE:
            fault.control = None
            return (
                part is not None and study.finding.cells[0].case == cell.case and fault.is_in(part)
            )
        if not (isinstance(part, Stretch) and study.is_narrow):
            return False
        # A line that overwrites its argument shows that, whatever comes of it later.
        if study.fault.failure.aspect is Aspect.ARGUMENT and fault.failure.aspect:
            fault.failure = study.fault.failure
        is_same_sort = bool(study.fault.reference) == bool(fault.reference)
        return is_same_sort and fault.is_in(_as_in(cell, part))

    def _study_code(self, cell: Observation) -> None:
        fault, model = self._fault(cell), _as_in(cell, Stretch(cell.case.target))
        # An error ends the run. Across releases, what follows a fault would only show that one.
        # Nor are two writes to one attribute two faults.
        may_have_more = fault.failure.aspect not in (None, Aspect.STATE) and not fault.reference
        until = self._further_faults_until if may_have_more else 0
        for search in islice(searches(fault, model, until), _MOST_FAULTS):
            finding = Finding([cell], where_of(search, cell.failures[0]))
            finding.code = guilty_code(search.best) if search.best else ""
            if search.best is None and search.is_finished:
                finding.no_script = "the fault was not found in a part of the model"
            finding.own_failure = search.fault.failure
            is_narrow = search.is_finished and bool(finding.where.frames)
            study = Study(finding, search.fault, search.best, is_narrow)
            # Code that cannot be taken apart may still give a program that can.
            if not finding.where.frames and fault.control and fault.control.mode.spec.exports:
                own_export = ModelCase(cell.case.target, Check.OPENS_EXPORT, cell.build)
                self._find_operator(study, own_export, fault.control)
            if not self._add(study):
                return

    def _study_export(self, cell: Observation) -> None:
        finding, fault = Finding([cell]), self._fault(cell)
        finding.no_script = "there is no operator to blame"
        study, reference = Study(finding, fault), self._cells.export_reference_for(cell)
        self.studies.append(study)
        if reference is None:
            is_stale = cell.case.check is Check.EXPORT_AGREES and cell.status is Status.MISMATCH
            finding.where.remark = _STALE if is_stale else "it runs right nowhere, to compare with"
        elif self._find_operator(study, cell.case, reference):
            return
        elif time.monotonic() >= self._lab.deadline:
            finding.where.remark = "the time ran out"
        else:
            finding.where.remark = "no few operators fail in this way on their own"

    def _find_operator(self, study: Study, case: ModelCase, reference: Place) -> bool:
        finding, fault = study.finding, study.fault
        if found := find_operator(self._lab, case, fault.place, fault.failure, reference):
            finding.where, study.part = where_of_operator(found), found.window
            finding.operators = tuple(one.type for one in (*found.needed, found.operator))
            study.script, finding.no_script = found.script, found.no_script
        return bool(found)

    def _add(self, study: Study) -> bool:
        """False if an earlier study is of the same fault, and so gets the cell."""
        cell = study.finding.cells[0]
        for other in (other.finding for other in self.studies):
            if cell.status is other.cells[0].status and _is_same_place(study.finding, other):
                other.cells += [] if cell in other.cells else [cell]
                return False
        self.studies.append(study)
        return True


def _is_same_place(new: Finding, old: Finding) -> bool:
    """Faults that could not be placed are told apart by their signatures alone."""
    if not (new.where.frames and old.where.frames):
        failures = new.cells[0].failures[0], old.cells[0].failures[0]
        is_placed = any(where.frames or where.operator for where in (new.where, old.where))
        return not is_placed and new.where == old.where and same_fault(*failures)
    # One line may be wrong in each of several blocks.
    layer = new.where.layer if new.cells[0] in old.cells else old.where.layer
    return (old.where.frames[0], layer) in (
        *new.where.needs,
        (new.where.frames[0], new.where.layer),
    )


def _as_in(cell: Observation, stretch: Stretch) -> Stretch:
    for_export = cell.mode.spec.exports and cell.status is Status.MISMATCH
    writes = cell.failures[0].aspect is Aspect.ARGUMENT
    training = cell.case.check is Check.TRAINING
    return replace(stretch, training=training, for_export=for_export, writes_arguments=writes)


def _are_alike(cell: Observation, other: Observation, *, is_judged: bool) -> bool:
    """Whether one fault is behind both, with no need to run anything.

    `is_judged` says whether the cell's export is right anywhere. If not, it is wrong in itself.
    """
    failure, others = cell.failures[0], other.failures[0]
    if not same_fault(failure, others):
        return False
    if failure.frame or others.frame:
        return failure.frame == others.frame
    if cell.case.check in _FROM_CODE:
        return False
    if cell.case == other.case and not is_judged:
        return True
    # Another's export is wrong where this release's own is, or where it was wrong when it was made.
    is_exporter = other.build == cell.case.release and other.mode is cell.mode
    is_own = other.case.check is Check.INFERENCE and other.place == cell.place
    return is_exporter or is_own
