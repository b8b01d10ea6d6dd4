"""Says whether a smaller case still has the fault that a model has."""

import uuid
from dataclasses import dataclass, field

import msgspec

from paddlegrid.diagnose.lab import Lab
from paddlegrid.schema.cases import Adjusted, Adjustment, AnyCase
from paddlegrid.schema.results import Failure, Kind, Result, Stage, Status
from paddlegrid.schema.workloads import Place


def same_fault(one: Failure, other: Failure) -> bool:
    """By their signatures. A part of a model may raise at another stage than the whole does."""
    if one.kind is Kind.RAISED and one.aspect is None:
        one, other = (msgspec.structs.replace(f, stage=Stage.RUN) for f in (one, other))
    return one.signature() == other.signature()


@dataclass
class Fault:
    """A signature says little of a wrong value, and cutting a model can run into another fault.

    So a case must also be right where the model is right, in the `control`.
    """

    lab: Lab
    failure: Failure
    place: Place
    control: Place | None = None
    #: What makes the control right, if it is the same place.
    adjustment: Adjustment = field(default_factory=Adjustment)
    #: For a fault of eager itself: the release to compare with.
    reference: Place | None = None
    #: The seconds for one case, if not those of a cell.
    limit: float | None = None

    def is_in(self, case: AnyCase) -> bool:
        return bool(self.failures_of(case))

    def failures_of(self, case: AnyCase) -> list[Failure]:
        """All that the case has, if the fault is among them."""
        if not self.is_shown_by(result := self.run(case)):
            return []
        adjusted = case if self.adjustment == Adjustment() else Adjusted(case, self.adjustment)
        if self.control and not self.lab.run(adjusted, self.control, self.limit).status.agrees:
            return []
        return result.failures

    def is_shown_by(self, result: Result) -> bool:
        """An edit that makes eager itself go wrong has shown nothing."""
        if self.failure.stage is not Stage.EAGER and any(
            failure.stage is Stage.EAGER for failure in result.failures
        ):
            return False
        judged = (f for f in result.failures if f.status is not Status.INCONCLUSIVE)
        return any(same_fault(self.failure, failure) for failure in judged)

    def run(self, case: AnyCase) -> Result:
        """Against a reference, the answer is the reference's."""
        if self.reference is None:
            return self.lab.run(case, self.place, self.limit)
        return against_reference(self.lab, case, self.place, self.reference, self.limit)


def against_reference(
    lab: Lab, case: AnyCase, place: Place, reference: Place, limit: float | None = None
) -> Result:
    """Holds eager in one place against eager in another."""
    file = lab.scratch / f"{uuid.uuid4().hex}.pickle"
    adjusted = Adjusted(case, Adjustment(reference=str(file)))
    try:
        theirs = lab.run(adjusted, reference, limit)
        if theirs.status is not Status.PASS or not file.exists():
            return Result(Status.SKIPPED)
        return msgspec.structs.replace(lab.run(adjusted, place, limit), answer=theirs.answer)
    finally:
        file.unlink(missing_ok=True)
