"""Collects the observations of one test, and keeps their size within a bound."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import msgspec

from paddlegrid.parity.engine.differences import Noise
from paddlegrid.parity.engine.errors import failure_of
from paddlegrid.parity.engine.outcomes import Outcome
from paddlegrid.parity.engine.sketches import digest_of, nodes, sketch_of
from paddlegrid.parity.engine.tolerance import Tolerance, scale
from paddlegrid.parity.engine.values import Array
from paddlegrid.schema.results import Aspect, Failure, Stage, Status
from paddlegrid.schema.tolerances import GRADIENT_FACTOR
from paddlegrid.schema.traces import EagerObservation, Sketch, Trace
from paddlegrid.system.digests import digest

#: Up to each number of sketches, an array keeps this many values. The rest share one digest.
_SIZES = ((64, 64), (256, 16), (1000, 4))
UNSTEADY = "it differs from one run to the next"


class Tracer:
    def __init__(self) -> None:
        self._observations: list[EagerObservation] = []
        self._sketches = 0
        self._overflow = ""
        #: False for a case that bounds itself. Each array then keeps the most values.
        self.is_bounded = True

    def add(self, observation: EagerObservation) -> None:
        self._observations.append(observation)

    def observe(
        self,
        blank: EagerObservation,
        outcome: Outcome,
        tolerance: Tolerance,
        again: Outcome | None = None,
        noise: Noise | None = None,
    ) -> None:
        """Fills in an observation. `again` is the same call, made once more."""
        seconds = {path: digest_of(node) for _, path, node in _parts(again)} if again else {}
        # A gradient that is zero in theory is all rounding.
        sizes = [scale(one.data) for one in outcome.gradients.values() if isinstance(one, Array)]
        for_gradients = replace(
            tolerance, factor=GRADIENT_FACTOR, beside=max([tolerance.beside, *sizes])
        )
        is_full, parts = not self._size(), {}
        for aspect, path, node in _parts(outcome):
            if size := self._size():
                own = for_gradients if aspect is Aspect.GRADIENT else tolerance
                sketch = sketch_of(node, size, own, (noise or {}).get(path))
                is_steady = not (again and own.values) or seconds.get(path) == digest_of(node)
                doubt = sketch.doubt if is_steady else UNSTEADY
                parts[path] = msgspec.structs.replace(sketch, aspect=aspect, doubt=doubt)
                self._sketches += 1
            elif not blank.is_made_up:
                self._overflow = digest([self._overflow, path, digest_of(node)])
        failure = blank.failure or _failure(outcome)
        if not is_full:
            self._sketches += not parts
            self.add(msgspec.structs.replace(blank, parts=parts, failure=failure))
        elif failure and not blank.is_made_up:
            self._overflow = digest([self._overflow, failure.label()])

    def _size(self) -> int:
        count = self._sketches if self.is_bounded else 0
        return next((size for most, size in _SIZES if count < most), 0)

    def trace(self) -> Trace:
        if not self._overflow:
            return Trace(self._observations)
        doubt = (
            f"a trace keeps only the first {_SIZES[-1][0]} values in a form that allows rounding"
        )
        rest = Sketch("digest", exact=self._overflow, doubt=doubt)
        return Trace([*self._observations, EagerObservation("the other values", parts={"": rest})])


def _parts(outcome: Outcome) -> Iterator[tuple[Aspect, str, Any]]:
    """An argument or a variable counts only if the call has changed it."""
    for aspect, named in outcome.parts.items():
        for name, value in named.items():
            owner = outcome.writes[name].owner if name in outcome.writes else None
            # What Paddle's own layers note in their attributes is no result.
            is_paddles = type(owner).__module__.startswith("paddle.")
            is_changed = name in outcome.changed and not is_paddles
            if aspect in (Aspect.RESULT, Aspect.GRADIENT) or is_changed:
                yield from ((aspect, path, node) for path, node in nodes(value, name))


def _failure(outcome: Outcome) -> Failure | None:
    if outcome.error is None:
        return None
    path = "backward" if outcome.stage is Stage.BACKWARD else ""
    return failure_of(outcome.error, Status.ERROR, Stage.EAGER, path=path, output="")
