"""Takes the failing cells of a check through their diagnosis, within a time budget."""

import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from paddlegrid.app.lab import Laboratory
from paddlegrid.app.scripts import IMPORT_SECONDS, confirmed_script
from paddlegrid.causes.evidence import Evidence, Setting
from paddlegrid.causes.recognition import Recognition, recognise
from paddlegrid.diagnose.cells import Cells
from paddlegrid.diagnose.diagnosis import Diagnosis, Study
from paddlegrid.diagnose.fixes import Fixer
from paddlegrid.diagnose.lab import OutOfTimeError
from paddlegrid.diagnose.reproducing import NoTestError, own_part, small_test
from paddlegrid.grid.known.reach import bundled_reach
from paddlegrid.grid.model import Column, Grid, Row
from paddlegrid.grid.render.script.errors import NotAloneError
from paddlegrid.grid.render.script.excerpt import double_quoted
from paddlegrid.grid.render.script.opening import OPENING
from paddlegrid.schema.cases import Check, SourceTest, Stretch
from paddlegrid.schema.errors import UsageError
from paddlegrid.schema.findings import Finding, Observation
from paddlegrid.schema.modes import Mode
from paddlegrid.schema.results import Status
from paddlegrid.system.files import make_folder, refuse_foreign, write_whole

#: The share of the budget that finding the lines may take.
_LOCATING_SHARE = 0.7
#: A part of the model hangs after these seconds, plus this many times what it all took in eager.
_HANG_LIMIT = (3, 8)


class Diagnosing:
    def __init__(self, lab: Laboratory, grid: Grid, cells: Cells, out: Path) -> None:
        self._lab, self._grid, self._cells, self._folder = lab, grid, cells, out / "repro"
        request = next(iter(lab.requests.values()))
        least, factor = _HANG_LIMIT
        self._hang_limit = min(
            request.time_limit, round(least + factor * (request.eager_seconds or 0))
        )
        self._diagnosis = Diagnosis(lab, self._cells, self._hang_limit)
        self._names: set[str] = set()

    @property
    def findings(self) -> list[Finding]:
        """So far. The worst come first."""
        found = (study.finding for study in self._diagnosis.studies)
        return sorted(found, key=lambda finding: finding.cells[0].status.rank)

    def run(self, budget: float) -> None:
        lab, start = self._lab, time.monotonic()
        lab.deadline = start + _LOCATING_SHARE * budget
        self._diagnosis.run()
        lab.deadline = start + budget
        studies = self._diagnosis.studies
        # A flaky cell is right in some runs with no fix at all.
        for study in (one for one in studies if one.finding.cells[0].status is not Status.FLAKY):
            Fixer(lab, self._cells, study.finding, study.fault, study.part).run()
        for done, study in enumerate(studies):
            now = time.monotonic()
            lab.deadline = now + (start + budget - now) / (len(studies) - done)
            with suppress(OutOfTimeError):
                try:
                    self._write_script(study, start + budget)
                except (NoTestError, NotAloneError, UsageError) as error:
                    study.finding.no_script = str(error)

    def give_up(self) -> None:
        """Gives each failing cell that has no finding yet the one that needs no run."""
        studied = [cell for finding in self.findings for cell in finding.cells]
        rest = Cells((cell for cell in self._cells.all if cell not in studied), self._cells.builds)
        self._lab.deadline = 0
        (diagnosis := Diagnosis(self._lab, rest, self._hang_limit)).run()
        self._diagnosis.studies += diagnosis.studies

    def cause_of(self, finding: Finding) -> Recognition:
        def setting(cell: Observation) -> Setting:
            return cell.paddle, cell.ir, cell.mode

        first = finding.cells[0]
        rows = {first.case.check, *([Check.INFERENCE] if first.mode is Mode.EAGER else [])}
        cells = [cell for cell in finding.cells if cell.case.check in rows]
        compared_with = {cell.case.release for cell in cells if cell.mode is Mode.EAGER}
        evidence = Evidence(
            [*filter(None, [finding.own_failure]), *(cell.failures[0] for cell in cells)],
            failing=set(map(setting, cells)),
            passing=set(map(setting, self._cells.right(check=first.case.check))),
            code="\n".join([finding.code, own_part(finding.source)]),
            passes=finding.passes,
            operators=finding.operators,
            changes_eager=first.mode is Mode.EAGER or first.eager_raises,
            earlier=tuple(one.paddle for one in self._cells.all if one.build in compared_with),
        )
        return recognise(evidence, bundled_reach)

    def _write_script(self, study: Study, end: float) -> None:
        finding, fault = study.finding, study.fault
        if study.script:
            self._save(finding, self._name_of(finding), study.script)
        if not isinstance(study.part, Stretch):
            return
        # What mends the model must mend the script, or the script has another fault.
        attempts = (fix.attempts[0] for fix in finding.fixes if finding.cells[0] in fix.mends)
        for adjustment in (attempt.adjustment for attempt in attempts):
            if adjustment.delete_passes or adjustment.flags:
                fault = replace(fault, control=fault.place, adjustment=adjustment)
        finding.source = double_quoted(small_test(fault, study.part, is_narrow=study.is_narrow))
        # Shrinking takes all the time that it is given. The last run must not be cut short.
        self._lab.deadline = max(end, time.monotonic() + 2 * self._hang_limit + IMPORT_SECONDS)
        result = fault.run(SourceTest(finding.source, records=True))
        if not fault.is_shown_by(result):
            raise NoTestError("the guilty lines fail only in some runs")
        name, column = self._name_of(finding), self._column(finding.cells[0])
        other = self._cells.builds[fault.reference.environment] if fault.reference else ""
        script = confirmed_script(
            Row(f"check::{name}", {}, finding.source),
            column,
            result,
            self._lab.setup(column.environment).venv,
            other_release=other,
            hang_limit=self._hang_limit,
        )
        self._save(finding, name, script)

    def _save(self, finding: Finding, name: str, text: str) -> None:
        refuse_foreign(file := self._folder / f"{name}.py", OPENING)
        make_folder(self._folder)
        write_whole(file, text)
        finding.script = str(file)

    def _name_of(self, finding: Finding) -> str:
        """Its cause, or else how and where it fails."""
        cell, entry = finding.cells[0], self.cause_of(finding).entry
        how = "eager-error" if cell.eager_raises else f"{cell.mode}-{cell.status}"
        base = entry.id if entry else how
        names = (base, *(f"{base}-{number}" for number in range(2, len(self._names) + 2)))
        self._names.add(name := next(name for name in names if name not in self._names))
        return name

    def _column(self, cell: Observation) -> Column:
        columns = (one for one in self._grid.columns if one.environment == cell.environment)
        return next(column for column in columns if column.mode is cell.mode)
