"""`paddlegrid check`."""

import math
import sys
import time
from argparse import Namespace
from dataclasses import replace
from pathlib import Path

from paddlegrid.app.commands.run import default_ir_environments, require_platform_for
from paddlegrid.app.costs import Limits, costs_of, sentences
from paddlegrid.app.diagnosing import Diagnosing
from paddlegrid.app.gate import gated_requests, measure_limits
from paddlegrid.app.lab import Laboratory
from paddlegrid.app.measuring import Workload, measure
from paddlegrid.app.model_target import target_of, target_words, try_in_eager
from paddlegrid.app.peers import Exchange
from paddlegrid.app.run import Grids, Run
from paddlegrid.app.session import ask_pytest
from paddlegrid.diagnose.cells import Cells
from paddlegrid.diagnose.lab import Place
from paddlegrid.grid.observations import observations
from paddlegrid.grid.render.check.findings import paragraph, path_of
from paddlegrid.grid.render.check.table import remarks, table
from paddlegrid.grid.render.check.verdict import failed_imports, verdict
from paddlegrid.grid.render.terminal import earlier_cells
from paddlegrid.matrix.request import Request
from paddlegrid.matrix.venvs import scratch_folder
from paddlegrid.schema.cases import Adjustment, Check
from paddlegrid.schema.errors import UsageError
from paddlegrid.schema.findings import Attempt, Observation
from paddlegrid.schema.measures import Measure
from paddlegrid.schema.modes import Mode, default_modes
from paddlegrid.schema.results import Status
from paddlegrid.system.escape import one_line, plain

#: The diagnosis gets these seconds, or this many times what the cells took if that is more.
_BUDGET, _BUDGET_FACTOR = 120, 3


def main(options: Namespace) -> int:
    require_platform_for(options)
    target, peers = target_of(options), default_ir_environments(options)
    limits = Limits(options.max_slowdown, options.max_memory_growth)
    limits.validate(releases=len(peers), measuring=not options.no_measure)
    if options.budget is not None and not 0 <= options.budget < math.inf:
        raise UsageError(f"--budget {options.budget:g}: give a number of seconds, or 0")
    requests = gated_requests(options, target_words(options), paths=(), peers=peers, target=target)
    requests = [replace(one, modes=one.modes or _default_modes(one)) for one in requests]
    if not options.ir:
        requests = [part for request in requests for part in _as_shipped(request)]
    if requests[0].is_question:
        return ask_pytest(requests[0])
    with scratch_folder() as scratch:
        out = (options.out or Path("reports", "check")).resolve()
        run = Run(out, requests, Exchange(scratch))
        try:
            try_in_eager(target, requests[0], run.exchange)
            start, requests = time.monotonic(), measure_limits(run)
            code = run.run_all()
        finally:
            grids = run.finish()
        if grids is None:
            return code or 2
        budget = max(_BUDGET, _BUDGET_FACTOR * (time.monotonic() - start))
        with Laboratory(requests, run.exchange) as lab:
            report = _Report(lab, grids, out, names_ir=len(set(options.ir or ())) > 1)
            try:
                report.diagnose(budget if options.budget is None else options.budget)
                costs_too_much = not options.no_measure and report.measure(limits)
            finally:
                report.finish()
    return code or int(costs_too_much)


def _default_modes(request: Request) -> tuple[Mode, ...]:
    """`static` suits only code with no control flow on tensors, so it has to be asked for."""
    return tuple(m for m in default_modes(request.environment.device) if m is not Mode.STATIC)


def _as_shipped(request: Request) -> list[Request]:
    """With no flag set, 2.6 runs AST on the old IR, and SOT through the translator."""
    if request.environment.ir != "legacy":
        return [request]
    translated = replace(request.environment, ir="pt")
    sot = tuple(mode for mode in request.modes if mode.front_end == "sot")
    parts = (
        replace(request, modes=tuple(mode for mode in request.modes if mode not in sot)),
        replace(request, name=translated.id, environment=translated, modes=sot),
    )
    return [part for part in parts if part.modes]


class _Report:
    """The verdict is printed at once. The rest follows with whatever has been learned by then."""

    def __init__(self, lab: Laboratory, grids: Grids, out: Path, *, names_ir: bool) -> None:
        self._lab, self._grids, self._out = lab, grids, out
        requests = lab.requests.values()
        cases = [case for request in requests for case in request.model_cases()]
        builds = {request.environment.id: request.environment.build for request in requests}
        self._cells = observations(grids.own, cases, builds, names_ir=names_ir)
        self._diagnosing = Diagnosing(lab, grids.own, Cells(self._cells, builds), out)
        self._measures: dict[Workload, Measure] = {}
        self._costs: list[str] = []
        lines = (*failed_imports(grids.own), *verdict(self._cells))
        print("", *map(one_line, lines), "", sep="\n", flush=True)

    def diagnose(self, budget: float) -> None:
        if budget and any(cell.is_fault and not cell.is_known for cell in self._cells):
            print(f"Looking into it, for up to {budget:.0f} s.", end="\n\n", file=sys.stderr)
        self._diagnosing.run(budget)

    def measure(self, limits: Limits) -> bool:
        """The deployed modes and the fixes, all in turn. Returns whether a limit is passed."""
        own = (Check.INFERENCE, Check.SAVED_MODEL, Check.EXPORT_AGREES)
        right = [cell for cell in self._cells if cell.status is Status.PASS]
        deployed = [
            _of(cell) for cell in right if cell.mode.spec.exports and cell.case.check in own
        ]
        fixes = (fix for finding in self._diagnosing.findings for fix in finding.fixes)
        self._lab.deadline = math.inf
        workloads = [*deployed, *(_of(fix.timed) for fix in fixes)]
        self._measures = measure(self._lab, workloads, memory=True, seconds=limits.seconds)
        names = {cell.environment: cell.release for cell in self._cells}
        compared = {workload: self._measures[workload] for workload in deployed}
        costs = costs_of(compared, list(names), limits)
        self._costs = sentences(costs, names, limits)
        return costs.failed

    def finish(self) -> None:
        def latency(attempt: Attempt) -> float | None:
            return self._measures.get(_of(attempt), Measure()).latency

        for finding in self._diagnosing.findings:
            cause = self._diagnosing.cause_of(finding)
            print(paragraph(finding, cause, self._cells, latency), end="\n\n")
        print(*table(self._cells, lambda cell: self._measures.get(_of(cell))), "", sep="\n")
        for note in (*self._costs, *remarks(self._cells, self._grids.own)):
            print(f"Note: {plain(note)}".replace("\n", "\n      "))
        page = one_line(path_of(str(self._out / "grid.html")))
        print(f"The grid: {page}", *earlier_cells(*self._grids), sep="\n")


def _of(run: Observation | Attempt) -> Workload:
    adjustment = run.adjustment if isinstance(run, Attempt) else Adjustment()
    return Workload(run.case, Place(run.environment, run.mode), adjustment)
