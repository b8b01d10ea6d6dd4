"""The one judge: holds what a mode did against a reference, and names every failure.

It serves `parity`, training, and comparisons across releases. A difference is a failure only once
the reference has agreed with itself, and once its own noise has failed to explain it.
"""

import itertools
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import msgspec

from paddlegrid.parity.compat.errors import summarize
from paddlegrid.parity.engine.differences import Difference, Noise, differences
from paddlegrid.parity.engine.errors import failure_of, same_error
from paddlegrid.parity.engine.outcomes import Outcome
from paddlegrid.parity.engine.tolerance import NOISE_LIMIT, Tolerance, scale
from paddlegrid.parity.engine.values import NOTHING, Array, is_number, is_tensor, show
from paddlegrid.schema.recipes import SEED
from paddlegrid.schema.results import Aspect, Failure, Kind, Stage, Status
from paddlegrid.schema.tolerances import GRADIENT_FACTOR

#: A race strikes in any call of many, so beyond this number a failure's path names none.
_NUMBERED_CALLS = 12


@dataclass
class Reference:
    """What the mode must agree with."""

    outcomes: list[Outcome]
    #: Ever better measures of each call's noise. Only as many are taken as are needed.
    noise: Callable[[], Iterable[list[Noise]]] = tuple
    #: Runs it again under a seed, where that can be done.
    again: Callable[[int], list[Outcome]] | None = None
    name: str = "eager"


class _Found(NamedTuple):
    call: int
    aspect: Aspect
    difference: Difference
    #: An export's own name for the place, such as "output 2".
    where: str = ""

    @property
    def place(self) -> tuple[int, str, Kind]:
        return self.call, self.difference.path, self.difference.kind


@dataclass
class Judge:
    reference: Reference
    tolerance: Tolerance
    aspects: Collection[Aspect]
    #: What a message calls the side that is judged.
    name: str
    #: What a reader should know of how the outcomes were judged.
    notes: list[str] = field(default_factory=list)
    #: What is behind the first failure, if that is a difference.
    first: Difference | None = None

    def failures(self, outcomes: list[Outcome]) -> list[Failure]:
        found = list(self._differences(outcomes))
        shaky: list[Failure] = []
        if any(one.difference.is_large for one in found):
            found, shaky = self._steady(found)
        found = self._beyond_noise(found, outcomes)
        self.first = next((one.difference for one in found if one.difference.is_wrong), None)
        wrong = [self._failure(one) for one in found if one.difference.is_wrong]
        wrong += self._errors(outcomes)
        distinct: dict[str, Failure] = {}
        for failure in wrong or shaky or self._swamped(found):
            distinct.setdefault(failure.label(), failure)
        return list(distinct.values())

    def _differences(
        self, outcomes: list[Outcome], noises: list[Noise] | None = None
    ) -> Iterator[_Found]:
        for call, (eager, other) in enumerate(zip(self.reference.outcomes, outcomes, strict=True)):
            noise = noises[call] if noises else {}
            if eager.returned != other.returned:
                if eager.changed:
                    return  # From here on, the two sides start from other state.
            elif other.outputs is not None:
                for where, found in output_differences(eager, other, self.tolerance, noise):
                    yield _Found(call + 1, Aspect.RESULT, found, where)
            else:
                for aspect in (a for a in other.parts if a in self.aspects and a in eager.parts):
                    for found in self._in_aspect(aspect, eager, other, noise):
                        yield _Found(call + 1, aspect, found)

    def _in_aspect(
        self, aspect: Aspect, eager: Outcome, other: Outcome, noise: Noise
    ) -> Iterator[Difference]:
        ours, theirs, tolerance = eager.parts[aspect], other.parts[aspect], self.tolerance
        names = list(ours | theirs)
        if aspect is Aspect.GRADIENT:
            # One that is zero in theory, such as a bias's before a BatchNorm, is all rounding.
            sizes = [scale(part.data) for part in ours.values() if isinstance(part, Array)]
            tolerance = replace(tolerance, factor=GRADIENT_FACTOR, beside=max(sizes, default=0))
            names = [name for name in ours if name in theirs and tolerance.values]
        unwritten = other.unwritten | eager.unwritten
        for name in names:
            before = unwritten.get(name, NOTHING)
            sides = ours.get(name, before), theirs.get(name, before)
            for found in differences(*sides, name, tolerance, noise):
                yield replace(found, name=name)

    def _steady(self, found: list[_Found]) -> tuple[list[_Found], list[Failure]]:
        """Drops the places in which the reference differs from itself, and says why."""
        reasons = {SEED: "disagrees with itself", SEED + 1: "depends on random numbers"}
        shaky: list[Failure] = []
        for seed, reason in reasons.items():
            if self.reference.again is None or not found:
                break
            own = {one.place: one for one in self._differences(self.reference.again(seed))}
            # A wrong dtype or shape is wrong even where the values are random.
            own = {(*place[:2], Kind.VALUE): one for place, one in own.items()} | own
            dropped = [own[one.place] for one in found if one.place in own]
            found = [one for one in found if one.place not in own]
            for one in dropped[:1]:
                failure = self._failure(one, sides=(self.reference.name, "again"))
                where = f"{self.reference.name} {reason}: {failure.where}"
                shaky.append(_unjudged(failure, where=where))
        return found, shaky[:1]

    def _beyond_noise(self, found: list[_Found], outcomes: list[Outcome]) -> list[_Found]:
        """Stops measuring as soon as no difference is left that more noise could explain."""
        places = {one.place for one in found}
        noises = iter(self.reference.noise())
        while any(one.difference.is_doubtful for one in found) and (noise := next(noises, None)):
            found = [one for one in self._differences(outcomes, noise) if one.place in places]
        if share := max((one.difference.noise_share for one in found), default=0):
            self.notes.append(
                f"some values agree only within eager's own noise, which is up to {share:.1e}"
                " of their tensor's size"
            )
        return found

    def _swamped(self, found: list[_Found]) -> list[Failure]:
        swamped = [one for one in found if one.difference.swamped]
        # Adam turns a gradient that is zero in theory into steps of pure noise. A few such
        # weights, which have no effect on the loss, do not swamp the rest.
        weights = self.reference.outcomes[-1].parts.get(Aspect.STATE, {}).values()
        size = sum(weight.data.size for weight in weights if isinstance(weight, Array))
        few = sum(one.difference.swamped for one in swamped) <= NOISE_LIMIT * size
        if few and all(
            one.aspect is Aspect.STATE and one.difference.within_noise for one in swamped
        ):
            return []
        failure = self._failure(swamped[0])
        problem = f"one rounding in the inputs and weights changes eager's own {failure.where}"
        return [_unjudged(failure, where="noise swamps the comparison", problem=problem)]

    def _title(self, call: int) -> str:
        return self.reference.outcomes[call - 1].title or f"call {call}"

    def _path(self, call: int, name: str) -> str:
        many = len(self.reference.outcomes) > _NUMBERED_CALLS
        return name if many else f"{self._title(call)}, {name}"

    def _failure(self, found: _Found, sides: tuple[str, str] | None = None) -> Failure:
        difference, names = found.difference, sides or (self.reference.name, self.name)
        return Failure(
            Status.MISMATCH,
            Stage.BACKWARD if found.aspect is Aspect.GRADIENT else Stage.RUN,
            difference.kind,
            difference.problem,
            found.aspect,
            call=found.call,
            path=self._path(found.call, difference.path),
            where=f"{self._title(found.call)}, {found.where or difference.path}",
            sides=((names[0], difference.eager), (names[1], difference.other)),
        )

    def _errors(self, outcomes: list[Outcome]) -> Iterator[Failure]:
        pairs = zip(self.reference.outcomes, outcomes, strict=True)
        for call, (eager, other) in enumerate(pairs, 1):
            if other.error and not (eager.error and same_error(eager.error, other.error)):
                backward = other.stage is Stage.BACKWARD
                yield failure_of(
                    other.error,
                    Status.ERROR,
                    other.stage,
                    call=0 if other.where else call,
                    path="backward" if backward else "",
                    where=other.where or self._title(call) + (", backward" if backward else ""),
                    remarks=(f"eager raises {summarize(eager.error)}",) if eager.error else (),
                )
            elif eager.error and not other.error:
                gave = other.result if other.outputs is None else other.as_reference().result
                yield Failure(
                    Status.MISMATCH,
                    Stage.RUN,
                    Kind.RAISED,
                    f"eager raises, and {self.name} does not",
                    Aspect.RESULT,
                    call=call,
                    path=self._path(call, "result"),
                    where=self._title(call),
                    sides=((self.reference.name, summarize(eager.error)), (self.name, show(gave))),
                )


def _unjudged(failure: Failure, **words: str) -> Failure:
    return msgspec.structs.replace(
        failure, status=Status.INCONCLUSIVE, stage=Stage.EAGER, kind=Kind.UNJUDGED, path="", **words
    )


def output_differences(
    eager: Outcome, export: Outcome, tolerance: Tolerance, noise: Noise
) -> list[tuple[str, Difference]]:
    """An export returns eager's tensors, and those of its numbers that had to become tensors."""
    expected, outputs = eager.exported(), export.outputs or []
    tensors = [i for i, (_, leaf) in enumerate(expected) if is_tensor(leaf)]
    numbers = [i for i, (_, leaf) in enumerate(expected) if is_number(leaf)]
    if not 0 <= len(outputs) - len(tensors) <= len(numbers):
        problem = f"{len(outputs)} came back, and eager has {len(tensors)}"
        sides = ([expected[i][1] for i in tensors], outputs)
        eagers, exports = ("; ".join(map(show, side))[:300] for side in sides)
        return [("outputs", Difference("result", Kind.STRUCTURE, problem, eagers, exports))]

    def paired(chosen: tuple[int, ...]) -> list[tuple[str, Difference]]:
        return [
            (f"output {i + 1}", found)
            for i, output in zip(sorted((*tensors, *chosen)), outputs, strict=True)
            for found in differences(expected[i][1], output, expected[i][0], tolerance, noise)
        ]

    choices = itertools.combinations(numbers, len(outputs) - len(tensors))
    return min(map(paired, itertools.islice(choices, 100)), key=len)
