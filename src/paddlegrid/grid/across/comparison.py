"""Holds one row's trace against that of an earlier release, and gives the result of its cell.

Only what both releases did on the same inputs is compared. An exception on the earlier release
leaves nothing to compare with, unless the test is about that exception. A difference that may be
down to chance is no failure, and keeps the cell from being a pass.
"""

from collections import defaultdict
from dataclasses import dataclass, field

from msgspec.structs import replace

from paddlegrid.grid.across.differences import differences, is_comparable, show
from paddlegrid.schema.messages import headline
from paddlegrid.schema.results import Aspect, Failure, Kind, Result, Stage, Status
from paddlegrid.schema.traces import THE_TEST, EagerObservation, Sketch, Trace


@dataclass
class _Comparison:
    old_name: str
    new_name: str
    failures: list[Failure] = field(default_factory=list)
    agreeing: int = 0
    #: Why something that differs proves nothing, and why something has nothing to agree with.
    doubts: list[str] = field(default_factory=list)
    gaps: list[str] = field(default_factory=list)
    used_made_up: bool = False

    def add(self, olds: list[EagerObservation], news: list[EagerObservation]) -> None:
        """Takes the observations of one name: on the test's own inputs, and on made-up ones."""
        pairs = ((old, new) for old in olds for new in news if old.inputs == new.inputs)
        if pair := next(pairs, None):
            self.used_made_up |= pair[0].is_made_up
            self._add_pair(*pair)
        elif olds and news:
            self.doubts.append(f"{news[0].name}: the inputs or the weights are not the same")
        elif news and news[0].name == THE_TEST and (failure := news[0].failure):
            remarks = (f"it does not on {self.old_name}", *failure.remarks)
            self.failures.append(replace(failure, remarks=remarks))
        else:
            only = self.old_name if olds else self.new_name
            self.gaps.append(f"{(olds or news)[0].name}: only {only} has it")

    def _add_pair(self, old: EagerObservation, new: EagerObservation) -> None:
        if old.failure and old.wants_error:
            self._add_wanted_error(old, old.failure, new)
        elif old.failure:
            # The forward pass may have gone well on both sides.
            if old.parts and new.parts and old.failure.path:
                self._add_parts(old, new, lacking=Aspect.GRADIENT)
            elif new.failure and old.failure.path and not new.failure.path:
                self.failures.append(self._raised(new.failure, new, old))
            else:
                mended = "" if new.failure else f", and {self.new_name} does not"
                self.gaps.append(
                    f"{old.name}: {self.old_name} fails{mended}: {_words(old.failure)}"
                )
        elif new.failure:
            self.failures.append(self._raised(new.failure, new, old))
            if new.failure.path:
                self._add_parts(old, new, lacking=Aspect.GRADIENT)
        else:
            is_forward_only = old.is_forward_only or new.is_forward_only
            self._add_parts(old, new, lacking=Aspect.GRADIENT if is_forward_only else None)

    def _add_wanted_error(
        self, old: EagerObservation, error: Failure, new: EagerObservation
    ) -> None:
        if new.failure is None:
            problem = f"{self.old_name} raises, and {self.new_name} does not"
            sides = error.error, show(new.parts.get("result"))
            self._fail(new, "result", Kind.RAISED, problem, Aspect.RESULT, sides)
        elif new.failure.error.partition(":")[0] != error.error.partition(":")[0]:
            self.failures.append(self._raised(new.failure, new, old))
        else:
            self._add_parts(old, new)

    def _add_parts(
        self, old: EagerObservation, new: EagerObservation, lacking: Aspect | None = None
    ) -> None:
        """`lacking` is the aspect whose parts may be on one side only."""
        objections = len(self.failures) + len(self.doubts)
        # How the paths inside each part that differs start.
        unlike: list[str] = []
        paths = {} if old.parts == new.parts else old.parts | new.parts
        for path in paths:
            was, now = old.parts.get(path), new.parts.get(path)
            if was and now:
                differs = self._add_part(new, path, was, now)
            elif new.may_lack if was else old.may_grow:
                differs = False
            else:
                # A container that differs accounts for the parts that one side lacks.
                aspect = (old.parts if was else new.parts)[path].aspect
                if differs := aspect is not lacking and not path.startswith(tuple(unlike)):
                    problem = f"only {self.old_name if was else self.new_name} has it"
                    self._fail(new, path, Kind.STRUCTURE, problem, aspect, (show(was), show(now)))
            if differs:
                unlike += [f"{path}[", f"{path}."]
        has_something = bool(old.parts or old.failure)
        if has_something and objections == len(self.failures) + len(self.doubts):
            self.agreeing += 1

    def _add_part(self, new: EagerObservation, path: str, was: Sketch, now: Sketch) -> bool:
        """Returns whether they differ."""
        if not is_comparable(was, now):
            self.doubts.append(f"{_place(new, path)}: the two traces have kept unlike parts of it")
        found = list(differences(was, now))
        for kind, problem in found:
            # Chance may decide a shape too, as it does that of `nonzero`.
            if (doubt := was.doubt or now.doubt) and kind is not Kind.DTYPE:
                self.doubts.append(f"{_place(new, path)}: {problem}, but {doubt}")
            else:
                self._fail(new, path, kind, problem, now.aspect, (show(was, now), show(now, was)))
        return bool(found)

    def _fail(
        self,
        new: EagerObservation,
        path: str,
        kind: Kind,
        problem: str,
        aspect: Aspect,
        sides: tuple[str, str],
    ) -> None:
        # To use a name that is gone raises.
        is_gone = new.may_grow and kind is Kind.STRUCTURE
        failure = Failure(
            Status.ERROR if is_gone else Status.MISMATCH, Stage.EAGER, kind, problem, aspect
        )
        self.failures.append(
            replace(
                _located(failure, new, path),
                sides=((self.old_name, sides[0]), (self.new_name, sides[1])),
            )
        )

    def _raised(self, failure: Failure, new: EagerObservation, old: EagerObservation) -> Failure:
        failure = _located(failure, new, failure.path)
        if old.failure and not old.failure.path:
            was = f"raises {_words(old.failure)}"
        else:
            was = f"gives {show(old.parts['result'])}" if "result" in old.parts else "does not"
        return replace(failure, remarks=(f"{self.old_name} {was}", *failure.remarks))

    def result(self) -> Result:
        notes = [f"not judged: {_first(self.doubts)}"] if self.doubts else []
        notes += [f"not compared: {_first(self.gaps)}"] if self.gaps else []
        if self.used_made_up:
            notes.append("the test's inputs or weights are not the same, so both got made-up ones")
        if self.failures:
            distinct = {failure.label(): failure for failure in self.failures}
            return Result(Status.PASS, notes=notes).with_failures(*distinct.values())
        if self.doubts or not self.agreeing:
            return Result(Status.SKIPPED, notes=notes or ["the test shows no value in eager"])
        return Result(Status.PASS, notes=[f"the same as on {self.old_name}", *notes])


def compare_traces(old: Trace, new: Trace, names: tuple[str, str]) -> Result:
    """`names` are those of the two releases."""
    comparison = _Comparison(*names)
    by_key: dict[object, tuple[list[EagerObservation], list[EagerObservation]]] = defaultdict(
        lambda: ([], [])
    )
    for side, trace in enumerate((old, new)):
        for observation in trace.observations:
            by_key[observation.key][side].append(observation)
    for olds, news in by_key.values():
        # A test that was ruled out or cut short has not come as far as the other side's failure.
        if not (old.ruled_out and not olds):
            comparison.add(olds, news)
    if not comparison.failures:
        if new.ruled_out and not (old.ruled_out and comparison.agreeing):
            return Result(new.ruled_out[0], notes=[new.ruled_out[1]])
        if old.ruled_out and not comparison.agreeing:
            return Result(Status.SKIPPED, notes=[f"on {names[0]}: {old.ruled_out[1]}"])
    return comparison.result()


def _place(observation: EagerObservation, path: str) -> str:
    return ", ".join(filter(None, (observation.name, path)))


def _located(failure: Failure, observation: EagerObservation, path: str) -> Failure:
    place, given = _place(observation, path), observation.given
    return replace(
        failure,
        comparison=observation.comparison,
        call=observation.call,
        path=place,
        where=place,
        remarks=(*failure.remarks, *([f"with {given}"] if given else [])),
    )


def _words(failure: Failure) -> str:
    return headline(replace(failure, where=""))[:200]


def _first(reasons: list[str]) -> str:
    return reasons[0] + (f", and {len(reasons) - 1} more" if len(reasons) > 1 else "")
