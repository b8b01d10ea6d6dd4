"""Finds the shortest stretch of a model's statements that still has its fault.

A stretch runs alone, on the values that eager has where it starts. The search begins with the one
statement that calls the model, and repeats two steps:

1. Unroll the stretch's last statement, or else its first: a call becomes the callee's statements.
2. Keep the half that has the fault, for as long as one has. If neither has, as with a fusion of two
   layers, move each end inwards.

A stretch is kept only once it has been seen to fail, so the search can stop at any time. A
statement whose parts do not fail, such as an `if` that is converted wrongly, stays whole.
"""

import dataclasses
from bisect import bisect_left
from contextlib import suppress
from itertools import accumulate

import msgspec
from msgspec.structs import replace

from paddlegrid.diagnose.faults import Fault
from paddlegrid.diagnose.lab import OutOfTimeError
from paddlegrid.schema.cases import Stretch, Unroll
from paddlegrid.schema.modes import Mode
from paddlegrid.schema.results import Aspect, Failure, Kind
from paddlegrid.schema.statements import Statement
from paddlegrid.schema.workloads import Place

#: The size from which a statement takes some seconds to convert.
_LARGE = 5000


def own_statements(stretch: Stretch) -> list[int]:
    """The indexes of those that are somebody's line."""
    span = range(stretch.start, stretch.stop)
    return [index for index in span if not stretch.statements[index].is_glue]


def _middle(sizes: list[int]) -> int:
    """Where the halves take about equally long. 0 if there are none."""
    sums = list(accumulate(size + _LARGE // 100 for size in sizes))
    return min(range(1, len(sizes)), key=lambda n: abs(2 * sums[n - 1] - sums[-1]), default=0)


class Search:
    def __init__(self, fault: Fault) -> None:
        self.fault = fault
        #: The shortest so far.
        self.best: Stretch | None = None
        self.is_finished = False
        #: False if the model did not even run in eager this time.
        self.has_started = False
        #: The statements that have been taken apart.
        self.opened: set[Statement] = set()
        self._failures: list[Failure] = []
        self._whole: set[Statement] = set()

    def run(self, model: Stretch) -> None:
        """`model` has no statements yet, or is a part that may or may not have the fault."""
        with suppress(OutOfTimeError):
            self.best = self._narrowed(model) if model.statements else self._start(model)
            while self.best and (deeper := self._deeper(self.best)):
                self.best = deeper
            self.best = self.best and self._with_wrong_number(self.best)
            self.is_finished = True

    def _start(self, model: Stretch) -> Stretch | None:
        """One call is quicker than all, and fixes the shapes. Some faults need all."""
        for calls in ((self.fault.failure.call or 1,), ()):
            if first := self._unrolled(Unroll(replace(model, calls=calls))):
                self.has_started = True
                whole = replace(model, statements=first, stop=1, calls=calls)
                if found := self._narrowed_boldly(whole):
                    return found
        return None

    def _deeper(self, stretch: Stretch) -> Stretch | None:
        own = own_statements(stretch)
        for index in (own[-1], own[0]):
            if (statement := stretch.statements[index]) in self._whole:
                continue
            self._whole.add(statement)
            for keeps_branches in (False, True) if statement.callee else (False,):
                longer = self._with_parts(stretch, index, keeps_branches)
                if found := longer and self._narrowed_boldly(longer):
                    return found
        return None

    def _narrowed_boldly(self, stretch: Stretch) -> Stretch | None:
        """A large model is often behind several wrappers, and a run for each would take long."""
        bold: Stretch | None = stretch
        opened = stretch
        while bold and (own := own_statements(opened := bold)):
            sizes = {index: opened.statements[index].size for index in own}
            index = max(own, key=sizes.__getitem__)
            is_most = sizes[index] > max(_LARGE, sum(sizes.values()) * 2 / 3)
            bold = self._with_parts(opened, index, False) if is_most else None
        return (opened is not stretch and self._narrowed(opened)) or self._narrowed(stretch)

    def _with_parts(self, stretch: Stretch, index: int, keeps_branches: bool) -> Stretch | None:
        if not (parts := self._unrolled(Unroll(replace(stretch, start=index), keeps_branches))):
            return None
        self.opened.add(stretch.statements[index])
        statements = (*stretch.statements[:index], *parts, *stretch.statements[index + 1 :])
        return replace(stretch, statements=statements, stop=stretch.stop + len(parts) - 1)

    def _unrolled(self, case: Unroll) -> tuple[Statement, ...] | None:
        place = Place((self.fault.reference or self.fault.place).environment, Mode.EAGER)
        answer = self.fault.lab.run(case, place).answer
        return None if answer is None else msgspec.convert(answer, tuple[Statement, ...])

    def _narrowed(self, stretch: Stretch) -> Stretch | None:
        own, is_seen = own_statements(stretch), False

        def part(indexes: list[int]) -> Stretch:
            return replace(stretch, start=indexes[0], stop=indexes[-1] + 1)

        def fails(indexes: list[int]) -> bool:
            if failures := self.fault.failures_of(part(indexes)):
                self.best, self._failures = part(indexes), failures
            return bool(failures)

        while middle := _middle([stretch.statements[index].size for index in own]):
            if (half := next(filter(fails, (own[:middle], own[middle:])), None)) is None:
                break
            own, is_seen = half, True
        if not own or not (is_seen or fails(own)):
            return None
        if middle and self._follow_an_overwrite():
            return self._narrowed(part(own))
        if middle:
            ends = range(middle + 1, len(own))
            end = ends.start + bisect_left(ends, True, key=lambda end: fails(own[:end]))
            starts = range(1, middle + (end < len(own)))
            own = own[bisect_left(starts, True, key=lambda start: not fails(own[start:end])) : end]
            if self._follow_an_overwrite():
                return self._narrowed(part(own))
        return part(own)

    def _follow_an_overwrite(self) -> bool:
        """A line may overwrite a tensor that eager only reads, and only later lines go wrong.

        From the first stretch that does so to an argument, the search is for the write itself.
        """
        wanted = self.fault.failure
        if (wanted.aspect, wanted.kind) == (Aspect.RESULT, Kind.VALUE):
            for failure in self._failures:
                if (failure.aspect, failure.kind) == (Aspect.ARGUMENT, Kind.VALUE):
                    self.fault = dataclasses.replace(self.fault, failure=failure)
                    return True
        return False

    def _with_wrong_number(self, stretch: Stretch) -> Stretch:
        """A Python number may be wrong some lines before it reaches a tensor."""
        first = replace(stretch, stop=stretch.start + 1, numbers=True)
        is_value = self.fault.failure.kind is Kind.VALUE
        may_be = len(own_statements(stretch)) > 1 and stretch.calls and is_value
        return first if may_be and self.fault.is_in(first) else stretch
