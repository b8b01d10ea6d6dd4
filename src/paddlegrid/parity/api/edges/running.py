"""Makes the sweep's calls in eager, and adds each to the row's trace."""

import ctypes
import signal
from collections.abc import Iterable, Mapping
from typing import Any

import msgspec
import numpy as np
import paddle

from paddlegrid.parity.api.edges.probes import Probe
from paddlegrid.parity.engine.calling import record_call
from paddlegrid.parity.engine.outcomes import Outcome
from paddlegrid.parity.engine.sketches import digest_of
from paddlegrid.parity.engine.subject import Arguments, Subject
from paddlegrid.parity.engine.tolerance import Tolerance
from paddlegrid.parity.engine.trial import Trial
from paddlegrid.parity.engine.values import Array, show
from paddlegrid.schema.recipes import SEED
from paddlegrid.schema.results import Stage
from paddlegrid.schema.traces import Observation
from paddlegrid.system.digests import digest

#: `mallopt` then fills new memory with this byte, so that a result which was never set shows.
_M_PERTURB, _FILLS = -6, (0x3E, 0xC1)
_LIBC = ctypes.CDLL(None)
#: A call that takes longer is taken to hang. CPU time does not grow on a busy machine.
_CPU_SECONDS, _CPU_SECONDS_WITH_OPERANDS = 10, 0.5
#: The calls that die before these are left alone. Recording an example is one of them.
_FIRST_CALL = 1


class Prober:
    """A call that killed an earlier try of the row is not made again. That death is its result."""

    def __init__(self, trial: Trial, names: Mapping[str, Any] | None = None) -> None:
        """A probe's code sees `np`, `paddle` and these names."""
        self._trial, self._names = trial, {"np": np, "paddle": paddle, **(names or {})}
        self._deaths = {death.call: death for death in trial.deaths}
        self._works: dict[str, bool] = {}
        trial.tracer.is_bounded = False

    @property
    def can_record_examples(self) -> bool:
        return not any(call < _FIRST_CALL for call in self._deaths)

    def run(self, probes: Iterable[Probe], *, random: bool = False, grad: bool = True) -> bool:
        """Returns whether any of them gave a result. With `random`, that is a sample."""
        names = []
        for probe in probes:
            if probe.name not in self._works:
                self._works[probe.name] = self._run(probe, random, grad and not random)
            names.append(probe.name)
        return any(self._works[name] for name in names)

    def _run(self, probe: Probe, random: bool, grad: bool) -> bool:
        trial, call = self._trial, _FIRST_CALL + len(self._works)
        arrays = [Array(one.data, str(one.data.dtype)) for one in probe.operands]
        blank = Observation(probe.name, inputs=digest(map(digest_of, arrays)))
        if death := self._deaths.get(call):
            trial.tracer.add(msgspec.structs.replace(blank, failure=death))
            return False
        trial.enter(Stage.EAGER, "in eager", call)
        outcome = self._outcome(probe, _FILLS[0], grad)
        again = self._outcome(probe, _FILLS[1], grad) if outcome.returned else None
        if outcome.returned:
            blank = msgspec.structs.replace(blank, given="; ".join(map(show, arrays)))
        tolerance = Tolerance(loose=True, values=not random)
        trial.tracer.observe(blank, outcome, tolerance, again)
        return outcome.returned

    def _outcome(self, probe: Probe, fill: int, grad: bool) -> Outcome:
        names = [f"x{number}" for number in range(len(probe.operands))]
        arguments = Arguments(tuple(one.data for one in probe.operands), {})
        paddle.seed(SEED)
        _LIBC.mallopt(_M_PERTURB, fill)
        signal.setitimer(signal.ITIMER_PROF, _CPU_SECONDS_WITH_OPERANDS if names else _CPU_SECONDS)
        try:
            function = eval(f"lambda {', '.join(names)}: {probe.code.format(*names)}", self._names)
            return record_call(self._trial, Subject(None, [], grad), function, arguments)
        except Exception as error:
            # Paddle has refused to make an operand, or to show a result.
            return Outcome(error=error)
        finally:
            signal.setitimer(signal.ITIMER_PROF, 0)
            _LIBC.mallopt(_M_PERTURB, 0)
