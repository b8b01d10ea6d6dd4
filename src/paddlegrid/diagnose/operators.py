"""Finds the operator at which a saved model goes wrong, by running parts of the model.

Each part runs in the failing place and in the reference, on the reference's values. For
`conv -> deconv -> batch_norm -> relu -> pool`, with a wrong fusion of the second and the third:

1. Bisection finds the shortest start of the model that fails in the same way, and that goes on
   failing with the next operators: `conv -> deconv -> batch_norm`.
2. Operators are dropped from that for as long as it still fails: `deconv -> batch_norm`. This is
   the *window*. No value inside it is fetched, so the fusion still takes place.
3. The operator is the first in the window at which anything is wrong: `batch_norm`.
"""

import shutil
import tempfile
import time
from bisect import bisect_left
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from enum import Enum, auto
from pathlib import Path

import msgspec

from paddlegrid.diagnose.lab import Lab, OutOfTimeError
from paddlegrid.diagnose.operator_script import NoScriptError, ScriptMaker, is_alike
from paddlegrid.schema.cases import ListOperators, ModelCase
from paddlegrid.schema.cuts import Operator, OperatorCut
from paddlegrid.schema.results import Failure, Kind, Result, Status
from paddlegrid.schema.workloads import Place

#: A fault that needs more operators than this has no one operator to blame.
_LARGEST_WINDOW = 16
#: A fault that is gone within this many more operators came of the cut itself.
_LASTS_FOR = 2


@dataclass(frozen=True)
class OperatorFinding:
    operator: Operator
    #: The other operators without which it does not fail, in the program's order.
    needed: tuple[Operator, ...] = ()
    #: All of these as a case that fails in the same way. `None` if the time ran out before they
    #: were known: the model is then right up to `operator`, and wrong with it.
    window: OperatorCut | None = None
    script: str = ""
    #: Why there is no script.
    no_script: str = "the time ran out"


class _Verdict(Enum):
    RIGHT = auto()
    SAME_FAULT = auto()
    OTHER_FAULT = auto()
    #: The reference cannot run the cut, or the judge cannot tell.
    UNKNOWN = auto()


def find_operator(
    lab: Lab, case: ModelCase, place: Place, failure: Failure, reference: Place
) -> OperatorFinding | None:
    """`reference` must run the same saved model right. Never raises `OutOfTimeError`."""
    search = _Search(lab, place, failure, reference)
    with suppress(OutOfTimeError):
        search.run(case)
    return search.finding


class _Search:
    def __init__(self, lab: Lab, place: Place, failure: Failure, reference: Place) -> None:
        self.lab, self.place, self.failure, self.reference = lab, place, failure, reference
        self.folder = tempfile.mkdtemp(prefix="cuts-", dir=lab.scratch)
        self.operators: dict[int, Operator] = {}
        self.verdicts: dict[tuple[int, ...], _Verdict] = {}
        self.finding: OperatorFinding | None = None
        self.limit = 0.0

    def run(self, case: ModelCase) -> None:
        listed = self.lab.run(ListOperators(case, self.folder, self.failure.call), self.reference)
        self.operators = {o.number: o for o in msgspec.convert(listed.answer or [], list[Operator])}
        steps = list(self.operators)
        # What fails with no operator at all is the file's format.
        if not steps or self.fails([]) or not self.fails(steps):
            return
        start = self.shortest_start(steps)
        if self.verdict(start[:-1]) is _Verdict.RIGHT:
            self.finding = OperatorFinding(self.operators[start[-1]])
        window = self.window_in(start)
        guilty = self.first_wrong(window)
        if guilty is None or _Verdict.RIGHT not in self.verdicts.values():
            self.finding = None
            return
        needed = tuple(self.operators[number] for number in window if number != guilty)
        self.finding = OperatorFinding(self.operators[guilty], needed)
        cut, recorded = self.record(window, "window")
        self.finding = replace(self.finding, window=cut)
        maker = ScriptMaker(self.lab, self.place, self.failure, self.reference, self.limit)
        try:
            script = maker.confirmed(cut, recorded.answer, [self.operators[n] for n in window])
            self.finding = replace(self.finding, script=script, no_script="")
        except NoScriptError as error:
            self.finding = replace(self.finding, no_script=str(error))

    def shortest_start(self, steps: list[int]) -> list[int]:
        low = 1
        while True:
            end = bisect_left(range(len(steps)), True, low, key=lambda n: self.fails(steps[:n]))
            later = range(end + 1, min(end + _LASTS_FOR + 1, len(steps)))
            mended = next((n for n in later if self.verdict(steps[:n]) is _Verdict.RIGHT), 0)
            if not mended:
                return steps[:end]
            low = mended + 1

    def window_in(self, start: list[int]) -> list[int]:
        """Tries ever more of the operators that lead to the last, and then drops what it can."""
        leading = {start[-1]}
        for number in reversed(start):
            if number in leading:
                leading.update(self.operators[number].after)
        tails = (sorted(leading)[-(2**n) :] for n in range(len(leading).bit_length() + 1))
        window = next(filter(self.fails, tails), start)
        size = len(window) // 2
        while size and len(window) // size <= 2 * _LARGEST_WINDOW:
            rests = (window[:at] + window[at + size :] for at in range(0, len(window), size))
            smaller = next(filter(self.fails, rests), None)
            window = smaller or window
            size = min(size, len(window) // 2) if smaller else size // 2
        return window

    def first_wrong(self, window: list[int]) -> int | None:
        if len(window) > _LARGEST_WINDOW:
            return None
        verdicts = ((n, self.verdict(window[:end])) for end, n in enumerate(window, 1))
        number, verdict = next(pair for pair in verdicts if pair[1] is not _Verdict.RIGHT)
        return None if verdict is _Verdict.UNKNOWN else number

    def fails(self, steps: Sequence[int]) -> bool:
        return self.verdict(steps) is _Verdict.SAME_FAULT

    def verdict(self, steps: Sequence[int]) -> _Verdict:
        if (key := tuple(steps)) not in self.verdicts:
            name = f"cut-{len(self.verdicts)}"
            self.verdicts[key] = self._tried(key, name)
            shutil.rmtree(Path(self.folder, name), ignore_errors=True)
        return self.verdicts[key]

    def _tried(self, steps: Sequence[int], name: str) -> _Verdict:
        # Noise takes many runs to measure, and matters only once values differ.
        for measures_noise in (False, True):
            cut, recorded = self.record(steps, name, measures_noise=measures_noise)
            if recorded.status is not Status.PASS:
                return _Verdict.UNKNOWN
            result = self.lab.run(cut, self.place, self.limit)
            if not result.failures or any(one.kind is not Kind.VALUE for one in result.failures):
                break
        if any(is_alike(one, self.failure) for one in result.failures):
            return _Verdict.SAME_FAULT
        if result.status in (Status.MISMATCH, Status.CRASH, Status.TIMEOUT, Status.ERROR):
            return _Verdict.OTHER_FAULT
        return _Verdict.RIGHT if result.status is Status.PASS else _Verdict.UNKNOWN

    def record(
        self, steps: Sequence[int], name: str, *, measures_noise: bool = True
    ) -> tuple[OperatorCut, Result]:
        """Has the reference run these, and gives the case that is judged against that."""
        cut, began = (
            OperatorCut(self.folder, f"{self.folder}/{name}", tuple(steps)),
            time.monotonic(),
        )
        recording = msgspec.structs.replace(cut, records=True, measures_noise=measures_noise)
        recorded = self.lab.run(recording, self.reference)
        # A cut that takes this much longer than the reference hangs.
        self.limit = 5 + 10 * (time.monotonic() - began)
        return cut, recorded
