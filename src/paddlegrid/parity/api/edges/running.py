"""Makes the sweep's calls in eager, and adds each to the row's trace."""

import re
import signal
from collections.abc import Iterable, Mapping
from typing import Any

import msgspec
import numpy as np
import paddle

from paddlegrid.parity.api.edges.probes import Probe
from paddlegrid.parity.compat.settings import seed_everything
from paddlegrid.parity.engine.calling import record_call
from paddlegrid.parity.engine.fresh_memory import FILLS, fresh_memory_filled
from paddlegrid.parity.engine.outcomes import Outcome
from paddlegrid.parity.engine.sketches import digest_of, digest_of_all
from paddlegrid.parity.engine.subject import Arguments, Subject
from paddlegrid.parity.engine.tolerance import Tolerance
from paddlegrid.parity.engine.trial import Trial
from paddlegrid.parity.engine.values import Array, show
from paddlegrid.schema.results import Aspect, Failure, Kind, Stage, Status
from paddlegrid.schema.tolerances import LOOSE
from paddlegrid.schema.traces import EagerObservation
from paddlegrid.system.digests import digest

#: A call that takes longer is taken to hang. CPU time does not grow on a busy machine.
_CPU_SECONDS, _CPU_SECONDS_ON_FEW_VALUES, _FEW_VALUES = 10, 1, 100
#: What is left where terms of this size cancel is taken for rounding.
_SIZE = 40
#: The calls that die before these are left alone. Recording an example is one of them.
_FIRST_CALL = 1


class Prober:
    """A call that killed an earlier try of the row is not made again. That death is its result."""

    def __init__(self, trial: Trial, names: Mapping[str, Any], left_out: Iterable[str]) -> None:
        """A probe's code sees `np`, `paddle` and `names`. `left_out` has patterns for its name."""
        self._left_out = list(map(re.compile, left_out))
        self._trial, self._names = trial, {"np": np, "paddle": paddle, **names}
        self._deaths = {death.call: death for death in trial.deaths}
        self._works: dict[str, bool] = {}
        trial.tracer.is_bounded = False
        # Paddle's report of a crash would wait for ever on a heap that the call has damaged.
        paddle.disable_signal_handler()

    @property
    def can_record_examples(self) -> bool:
        return not any(call < _FIRST_CALL for call in self._deaths)

    def run(self, probes: Iterable[Probe], *, random: bool = False, grad: bool = True) -> bool:
        """Returns whether any of them gave a result. With `random`, that is a sample."""
        names = []
        for probe in probes:
            if any(pattern.search(probe.name) for pattern in self._left_out):
                continue
            if probe.name not in self._works:
                self._works[probe.name] = self._run(probe, random, grad and not random)
            names.append(probe.name)
        return any(self._works[name] for name in names)

    def _run(self, probe: Probe, random: bool, grad: bool) -> bool:
        trial, call = self._trial, _FIRST_CALL + len(self._works)
        arrays = [Array(one.data, str(one.data.dtype)) for one in probe.operands]
        blank = EagerObservation(probe.name, subject=digest(map(digest_of, arrays)))
        if death := self._deaths.get(call):
            trial.tracer.add(msgspec.structs.replace(blank, failure=death))
            return False
        trial.enter(Stage.EAGER, "in eager", call)
        outcome = self._outcome(probe, FILLS[0], grad)
        if outcome.returned:
            failure = _unsteadiness(outcome, self._outcome(probe, FILLS[1], grad))
            given = "; ".join(map(show, arrays))
            blank = msgspec.structs.replace(blank, given=given, failure=failure)
        # A float64 result of mixed operands may have been through a float32 kernel.
        dtypes = {one.dtype for one in arrays}
        is_mixed = "float64" in dtypes and not dtypes.isdisjoint(("float32", "int64"))
        share = LOOSE["float32"] if is_mixed else None
        tolerance = Tolerance(loose=True, share=share, beside=_SIZE, values=not random)
        trial.tracer.observe(blank, outcome, tolerance)
        return outcome.returned

    def _outcome(self, probe: Probe, fill: int, grad: bool) -> Outcome:
        names = [f"x{number}" for number in range(len(probe.operands))]
        arguments = Arguments(tuple(one.data for one in probe.operands), {})
        seed_everything()
        is_small = 0 < sum(one.data.size for one in probe.operands) <= _FEW_VALUES
        signal.setitimer(
            signal.ITIMER_PROF, _CPU_SECONDS_ON_FEW_VALUES if is_small else _CPU_SECONDS
        )
        try:
            function = eval(f"lambda {', '.join(names)}: {probe.code.format(*names)}", self._names)
            with fresh_memory_filled(fill):
                return record_call(self._trial, Subject(None, [], grad), function, arguments)
        except Exception as error:
            # Paddle has refused to make an operand, or to show a result.
            return Outcome(error=error)
        finally:
            signal.setitimer(signal.ITIMER_PROF, 0)


def _unsteadiness(first: Outcome, second: Outcome) -> Failure | None:
    """Under one seed, only memory that was never set can make two calls differ."""
    for aspect, path in ((Aspect.RESULT, ""), (Aspect.ARGUMENT, ""), (Aspect.GRADIENT, "backward")):
        if len({digest_of_all(one.parts.get(aspect, {})) for one in (first, second)}) > 1:
            problem = "it gives values that were never set"
            return Failure(Status.FLAKY, Stage.EAGER, Kind.VALUE, problem, aspect, path=path)
    return None
