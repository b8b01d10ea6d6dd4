"""Tries the ways round a fault, the cheapest first. Each has to make the whole model right."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from paddlegrid.diagnose.cells import Cells
from paddlegrid.diagnose.faults import Fault
from paddlegrid.diagnose.lab import Lab, OutOfTimeError
from paddlegrid.diagnose.passes import PASS_FLAGS, fired_passes
from paddlegrid.schema.cases import Adjusted, Adjustment, AnyCase, Check, ModelCase, Stretch
from paddlegrid.schema.findings import Finding, Fix, Observation
from paddlegrid.schema.modes import Mode
from paddlegrid.schema.releases import DISTRIBUTIONS
from paddlegrid.schema.results import Status
from paddlegrid.schema.workloads import Workload

_Ways = Iterator[tuple[str, Workload]]


@dataclass
class Fixer:
    lab: Lab
    cells: Cells
    finding: Finding
    fault: Fault
    #: A small case with the same fault, which rules most adjustments out quickly.
    part: AnyCase | None

    def run(self) -> None:
        """Fills in the finding's fixes, for the release that was studied."""
        first = self.finding.cells[0]
        own = [cell for cell in self.finding.cells if cell.release == first.release]
        # What only waits on another cell, as on an eager that raises, needs no fix of its own.
        own = [cell for cell in own if cell is first or not cell.eager_raises]
        fixes: dict[str, Fix] = {}
        for ways in (
            self._without_a_pass,
            self._without_a_flag,
            self._with_other_front_end,
            self._with_fixed_shapes,
            self._with_other_export,
            self._with_other_runner,
            self._with_other_release,
        ):
            for cell in own:
                # The cells of the grid can still show a way when no time is left.
                with suppress(OutOfTimeError):
                    for code, attempt in ways(cell):
                        fix = fixes.setdefault(code, Fix(code))
                        fix.attempts.append(attempt)
                        fix.mends.append(cell)
        self.finding.fixes = list(fixes.values())

    def _without_a_pass(self, cell: Observation) -> _Ways:
        if cell.mode.spec.backend != "predictor":
            return
        known = [name for name in self.finding.passes if name not in PASS_FLAGS]
        if cell is self.finding.cells[0]:
            known = fired_passes(self.lab, self.part or cell.case, cell.place)
        for name in known:
            if attempt := self._mended(cell, Adjustment(delete_passes=(name,)), name):
                yield f'config.delete_pass("{name}")', attempt
                return

    def _without_a_flag(self, cell: Observation) -> _Ways:
        for name in PASS_FLAGS if cell.mode.front_end and cell.ir != "legacy" else ():
            if attempt := self._mended(cell, Adjustment(flags=((name, False),)), name):
                yield f'paddle.set_flags({{"{name}": False}})', attempt
                return

    def _mended(self, cell: Observation, adjustment: Adjustment, name: str) -> Workload | None:
        place = cell.place
        if cell is not self.finding.cells[0]:
            # The other cells have the same fault, so only what mends the first can mend them.
            if name not in self.finding.passes:
                return None
        elif self.part:
            result = self.lab.run(Adjusted(self.part, adjustment), place, self.fault.limit)
            if self.fault.is_shown_by(result):
                return None
        if self.lab.run(Adjusted(cell.case, adjustment), place).status is not Status.PASS:
            return None
        self.finding.passes = tuple(dict.fromkeys([*self.finding.passes, name]))
        return Workload(cell.case, place, adjustment)

    def _with_other_front_end(self, cell: Observation) -> _Ways:
        return self._with_other_mode(cell) if cell.mode.front_end else iter(())

    def _with_other_runner(self, cell: Observation) -> _Ways:
        return self._with_other_mode(cell) if cell.mode.spec.exports else iter(())

    def _with_other_mode(self, cell: Observation) -> _Ways:
        for name, code in cell.mode.spec.instead.items():
            mode = Mode(name)
            beside = {"case": cell.case, "release": cell.release}
            stricter = self.cells.find(**beside, mode=mode.spec.variant_of)
            if any(one.status.failed for one in stricter):
                continue
            seen = next(self.cells.find(**beside, mode=mode), None)
            place = self.cells.place_for(cell, mode)
            result = seen or self.lab.run(cell.case, place)
            if result.status.agrees:
                eager = "  # It then runs in eager." if result.status is Status.FALLBACK else ""
                yield code + eager, Workload(cell.case, place)

    def _with_fixed_shapes(self, cell: Observation) -> _Ways:
        fails_with_one_call = isinstance(self.part, Stretch) and self.part.calls
        is_own_export = cell.case.check is Check.INFERENCE and cell.mode.spec.exports
        if fails_with_one_call or not is_own_export:
            return
        number, specs = 0, [""]
        while (number := number + 1) <= len(specs):
            result = self.lab.run(Adjusted(cell.case, Adjustment(call=number)), cell.place)
            if result.status is not Status.PASS or len(set(specs := result.answer)) < 2:
                return
        code = f"paddle.jit.save(model, path, input_spec={specs[0]})  # One export for each shape."
        yield code, Workload(cell.case, cell.place, Adjustment(call=1))

    def _with_other_export(self, cell: Observation) -> _Ways:
        here = {"environment": cell.environment}
        if cell.mode is not Mode.EAGER and not cell.eager_raises:
            here["mode"] = cell.mode
        if cell.case.check in (Check.INFERENCE, Check.EAGER_AGREES):
            for other in self.cells.right(check=Check.OPENS_EXPORT, **here):
                if cell.case.release in ("", other.case.release):
                    code = f"# Export with {other.case.release}, and run that on {cell.release}."
                    yield code, other.workload
        elif cell.mode.spec.exports:
            eager = self.cells.find(environment=cell.environment, check=Check.EAGER_AGREES)
            # A new export is right by the new eager. That is no help if eager itself has changed.
            if not any(one.status.failed for one in eager):
                for other in self.cells.right(check=Check.INFERENCE, **here):
                    yield f"# Export it again with {cell.release}.", other.workload

    def _with_other_release(self, cell: Observation) -> _Ways:
        attempts = []
        if cell.mode is not Mode.EAGER and not cell.eager_raises:
            attempts = [one.workload for one in self.cells.right(case=cell.case, mode=cell.mode)]
        elif reference := self.cells.eager_reference_for(cell):
            # That release's eager is what this one was held against.
            check = Check.TRAINING if cell.case.check is Check.TRAINING else Check.INFERENCE
            attempts = [Workload(ModelCase(cell.case.target, check), reference)]
        for attempt in attempts[-1:]:
            environment = attempt.place.environment
            build, device = self.cells.builds[environment], environment.partition("-")[0]
            if build == cell.build:
                yield f"# Run it as in the environment {environment}.", attempt
            elif re.fullmatch(r"[\d.]+", build):
                yield f"pip install {DISTRIBUTIONS[device]}=={build}", attempt
            else:
                yield f"# Use Paddle {build}.", attempt
