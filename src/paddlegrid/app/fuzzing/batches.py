"""One batch of programs: generates them, runs each in every mode, and follows up what fails."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from uuid import uuid4

import msgspec

from paddlegrid.app.fuzzing.findings import FuzzFinding, Sighting, sighting_of
from paddlegrid.app.fuzzing.plan import Plan
from paddlegrid.app.fuzzing.steering import Advice, Trigger
from paddlegrid.app.lab import Laboratory
from paddlegrid.diagnose.cells import nearest_modes
from paddlegrid.diagnose.faults import Fault, against_reference, same_fault
from paddlegrid.diagnose.generated import bases_of, case_of, fault_of_mode, study
from paddlegrid.diagnose.lab import OutOfTimeError
from paddlegrid.diagnose.passes import fusions_in
from paddlegrid.programs.features import features_of
from paddlegrid.schema.cases import Adjusted, Adjustment
from paddlegrid.schema.errors import UsageError
from paddlegrid.schema.messages import message_of
from paddlegrid.schema.modes import Mode
from paddlegrid.schema.programs import Generate, GeneratedProgram
from paddlegrid.schema.results import Failure, Stage, Status

#: Seconds for a batch to be generated.
_GENERATING_LIMIT = 60
#: One batch in this many steers round nothing, and so puts the triggers to the test.
_UNSTEERED = 7


@dataclass
class BatchReport:
    programs: int = 0
    #: How many of them were judged in each mode.
    judged: Counter[Mode] = field(default_factory=Counter)
    #: The failures that did not come again.
    unrepeated: int = 0
    #: Each trigger that a program had, and whether the program failed.
    trials: list[tuple[Trigger, bool]] = field(default_factory=list)
    #: The finding of each failure that a trigger explains.
    repeats: list[str] = field(default_factory=list)
    sightings: list[Sighting] = field(default_factory=list)
    #: The patterns of a program, and which fusions changed it.
    fusions: list[tuple[tuple[str, ...], dict[str, bool]]] = field(default_factory=list)
    #: What went wrong in the generator, if anything did.
    trouble: str = ""


@dataclass
class Batch:
    plan: Plan
    number: int
    advice: Advice
    #: The findings that need no script any more.
    settled: tuple[FuzzFinding, ...]
    #: Whether to start on no further program.
    is_late: Callable[[], bool]
    report: BatchReport = field(default_factory=BatchReport)

    def run(self, lab: Laboratory) -> BatchReport:
        self._lab, self._triggers = lab, dict(self.advice.triggers)
        self._steers = self.number % _UNSTEERED != _UNSTEERED - 1
        with suppress(OutOfTimeError):
            for program in () if self.is_late() else self._generated():
                if not self.is_late():
                    self._try(program)
        return self.report

    def _generated(self) -> list[GeneratedProgram]:
        """The modes take turns at having the generator keep clear of their triggers."""
        plan = self.plan
        favoured = plan.modes[self.number // _UNSTEERED % len(plan.modes)]
        modes = {favoured, *nearest_modes(favoured)} if self._steers else set()
        request = Generate(
            plan.kind_of(self.number),
            f"{plan.seed}/{self.number}",
            plan.size_of(self.number),
            str(plan.call_folder),
            tuple(
                t.features for t, is_sure in self._triggers.items() if is_sure and t.mode in modes
            ),
            avoids_traps=self._steers and not plan.includes_known,
            weights=self.advice.weights,
        )
        result = self._lab.run(request, plan.earlier(Mode.EAGER), _GENERATING_LIMIT)
        if result.status is Status.MISSING:
            raise UsageError(message_of(result))
        self.report.trouble = message_of(result) if result.failures else ""
        return msgspec.convert(result.answer or [], list[GeneratedProgram])

    def _try(self, program: GeneratedProgram) -> None:
        """All the modes run before any failure is studied, so that they share one export."""
        features, log = features_of(program), self._lab.scratch / f"{uuid4().hex}.log"
        case = Adjusted(case_of(program.source), Adjustment(pass_log=str(log)))
        failures = dict[Mode, Failure]()
        for mode in self._modes_for(program, features, failures):
            if failure := self._judge(case, mode, features):
                failures[mode] = failure
        if log.exists():
            self.report.fusions.append(
                (program.patterns, fusions_in(log.read_text(errors="replace")))
            )
            log.unlink()
        self.report.programs += 1
        for mode, failure in failures.items():
            shared = (failures[base] for base in bases_of(mode) if base in failures)
            if any(same_fault(failure, other) for other in shared):
                continue
            if not self._is_explained(features, mode, failure):
                self._follow_up(program, mode, failure)

    def _modes_for(
        self, program: GeneratedProgram, features: frozenset[str], failures: Mapping[Mode, Failure]
    ) -> Iterator[Mode]:
        """The modes that are worth a run. The caller fills `failures` as it goes.

        A mode that fails before the backward pass, or is sure to, blocks those that build on it.
        """
        blocked = set[Mode]()
        for mode in self.plan.modes:
            # SOT has a front end of its own, and can run much that AST cannot.
            bases = set() if mode.front_end == "sot" else set(bases_of(mode))
            has_control_flow = program.graph is None
            if blocked & bases or (mode is Mode.STATIC and has_control_flow):
                continue
            sure = [one for one in self._triggers_met(mode, features) if self._triggers[one]]
            if self._steers and sure:
                if not all(one.signature.startswith(Stage.BACKWARD) for one in sure):
                    blocked.add(mode)
                continue
            yield mode
            if mode in failures and failures[mode].stage is not Stage.BACKWARD:
                blocked.add(mode)

    def _triggers_met(self, mode: Mode, features: frozenset[str]) -> list[Trigger]:
        return [one for one in self._triggers if one.mode is mode and one.features <= features]

    def _judge(self, case: Adjusted, mode: Mode, features: frozenset[str]) -> Failure | None:
        """Runs the case, and counts it if the mode turns out either right or wrong."""
        earlier, later = self.plan.earlier(mode), self.plan.later(mode)
        if mode is Mode.EAGER:
            result = against_reference(self._lab, case.case, later, earlier)
        else:
            result = self._lab.run(case, later)
        failure = fault_of_mode(result)
        if failure or result.status.agrees:
            self.report.judged[mode] += 1
        if not failure and result.status.agrees:
            self.report.trials += [(one, False) for one in self._triggers_met(mode, features)]
        return failure

    def _is_explained(self, features: frozenset[str], mode: Mode, failure: Failure) -> bool:
        """A weak trigger says too little of a failure that has no words of its own."""
        for trigger in self._triggers_met(mode, features):
            is_sure = self._triggers[trigger]
            if trigger.signature == failure.signature() and (is_sure or failure.error):
                self.report.trials.append((trigger, True))
                self.report.repeats.append(trigger.finding)
                return True
        return False

    def _follow_up(self, program: GeneratedProgram, mode: Mode, failure: Failure) -> None:
        lab, case = self._lab, case_of(program.source)
        earlier, later = self.plan.earlier(mode), self.plan.later(mode)
        if mode is Mode.EAGER:
            fault = Fault(lab, failure, later, reference=earlier)
        elif earlier != later:
            if not lab.run(case, earlier).status.agrees:
                return
            fault = Fault(lab, failure, later, control=earlier)
        else:
            fault = Fault(lab, failure, later)
        if (studied := study(program, fault, self.plan.modes)) is None:
            self.report.unrepeated += 1
            return
        seen = [*self.settled, *(one.finding for one in self.report.sightings if one.script)]
        sighting = sighting_of(studied, lab, self.plan, seen)
        trigger = Trigger(
            mode, features_of(studied.program), failure.signature(), sighting.finding.name
        )
        self._triggers.setdefault(trigger, True)
        self.report.trials.append((trigger, True))
        self.report.sightings.append(sighting)
