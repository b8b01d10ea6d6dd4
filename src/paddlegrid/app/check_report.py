"""What a check does once its cells have run: the verdict, the diagnosis and the measuring."""

import math
import sys
import time
from pathlib import Path

from paddlegrid.app.costs import Limits, costs_of, sentences
from paddlegrid.app.diagnosing import Diagnosing
from paddlegrid.app.lab import Laboratory
from paddlegrid.app.measuring import measure
from paddlegrid.app.run import Grids
from paddlegrid.diagnose.cells import Cells
from paddlegrid.grid.observations import observations
from paddlegrid.grid.render.check.findings import paragraph, path_of
from paddlegrid.grid.render.check.table import remarks, table
from paddlegrid.grid.render.check.verdict import failed_imports, verdict
from paddlegrid.grid.render.terminal import earlier_cells
from paddlegrid.schema.cases import Check
from paddlegrid.schema.measures import Measure
from paddlegrid.schema.results import Status
from paddlegrid.schema.workloads import Workload
from paddlegrid.system.escape import one_line, plain

_MAY_LACK = "so a line, a fix or a script may be missing"


class CheckReport:
    """The verdict is printed at once. The rest follows with whatever has been learned by then."""

    def __init__(self, lab: Laboratory, grids: Grids, out: Path, *, names_ir: bool) -> None:
        self._lab, self._grids, self._out = lab, grids, out
        requests = lab.requests.values()
        cases = [case for request in requests for case in request.model_cases()]
        builds = {request.environment.id: request.environment.build for request in requests}
        self._cells = observations(grids.own, cases, builds, names_ir=names_ir)
        self._diagnosing = Diagnosing(lab, grids.own, Cells(self._cells, builds), out)
        self._measures: dict[Workload, Measure] = {}
        self._notes: list[str] = []
        lines = (*failed_imports(grids.own), *verdict(self._cells))
        print("", *map(one_line, lines), "", sep="\n", flush=True)

    def diagnose(self, budget: float) -> None:
        end = time.monotonic() + budget
        try:
            if budget and any(cell.is_fault and not cell.is_known for cell in self._cells):
                print(f"Looking into it, for up to {budget:.0f} s.", end="\n\n", file=sys.stderr)
            self._diagnosing.run(budget)
        except KeyboardInterrupt:
            self._diagnosing.give_up()
            self._notes.append(f"The diagnosis was interrupted, {_MAY_LACK}.")
            raise
        findings = self._diagnosing.findings
        if time.monotonic() >= end and not all(one.fixes and one.script for one in findings):
            self._notes.append(f"The diagnosis ran out of time, {_MAY_LACK}. --budget gives more.")

    def give_up(self) -> None:
        """In place of the diagnosis, for a check that was interrupted before it."""
        self._diagnosing.give_up()
        self._notes.append("The check was interrupted. --resume runs the cells that are missing.")

    def measure(self, limits: Limits, seconds: float) -> bool:
        """The deployed modes and the fixes, all in turn. Returns whether a limit is passed.

        A large model gets `seconds`, if that is more than the usual time.
        """
        own = (Check.INFERENCE, Check.SAVED_MODEL, Check.EXPORT_AGREES)
        right = [cell for cell in self._cells if cell.status is Status.PASS]
        deployed = [
            cell.workload for cell in right if cell.mode.spec.exports and cell.case.check in own
        ]
        fixes = (fix for finding in self._diagnosing.findings for fix in finding.fixes)
        self._lab.deadline = math.inf
        workloads = [*deployed, *(fix.timed for fix in fixes)]
        self._measures = measure(
            self._lab, workloads, memory=True, seconds=max(seconds, limits.seconds)
        )
        names = {cell.environment: cell.release for cell in self._cells}
        compared = {workload: self._measures[workload] for workload in deployed}
        costs = costs_of(compared, list(names), limits)
        self._notes += sentences(costs, names, limits)
        return costs.failed

    def finish(self) -> None:
        def latency(attempt: Workload) -> float | None:
            return self._measures.get(attempt, Measure()).latency

        for finding in self._diagnosing.findings:
            cause = self._diagnosing.cause_of(finding)
            print(paragraph(finding, cause, self._cells, latency), end="\n\n")
        print(*table(self._cells, lambda cell: self._measures.get(cell.workload)), "", sep="\n")
        for note in (*self._notes, *remarks(self._cells, self._grids.own)):
            print(f"Note: {plain(note)}".replace("\n", "\n      "))
        page = one_line(path_of(str(self._out / "grid.html")))
        print(f"The grid: {page}", *earlier_cells(*self._grids), sep="\n")
