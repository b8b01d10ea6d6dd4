"""Traces the subject of a `parity` call.

Both releases need the same inputs and weights. Under one seed they mostly have them, and a digest
shows it. Where Paddle's generator may have made some, the calls are traced a second time on
made-up values that NumPy draws, in case the digests differ.
"""

import inspect
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
import paddle
from numpy.typing import NDArray

from paddlegrid.parity.compat.settings import has_drawn_numbers
from paddlegrid.parity.engine.noise import Nudge, growing_noise
from paddlegrid.parity.engine.outcomes import Outcome
from paddlegrid.parity.engine.reference import EagerRun, is_all_nan
from paddlegrid.parity.engine.sketches import digest_of, nodes
from paddlegrid.parity.engine.snapshots import snapshot
from paddlegrid.parity.engine.subject import Subject
from paddlegrid.parity.engine.tolerance import Tolerance
from paddlegrid.parity.engine.trial import Trial
from paddlegrid.parity.engine.values import Array
from paddlegrid.schema.recipes import SEED
from paddlegrid.schema.traces import THE_TEST, EagerObservation
from paddlegrid.system.digests import digest


@dataclass(frozen=True)
class _MadeUp(Nudge):
    """Puts values that depend only on its shape in place of each float array, and nudges those."""

    #: The arrays with a lower number are weights.
    weights: int

    def of(self, data: NDArray[Any], number: int) -> NDArray[Any]:
        if data.dtype.kind != "f" or not data.size:
            return data
        # Positive values are in the domain of most functions.
        values = np.random.RandomState(number).uniform(0.25, 1.25, data.shape)
        if number < self.weights and data.ndim > 1:
            values = (values - 0.75) * np.sqrt(12 * min(data.shape[:2]) / data.size)
        return super().of(np.asarray(values, data.dtype), number)


def trace_subject(
    trial: Trial, subject: Subject, run: EagerRun, tolerance: Tolerance, wants_error: bool = False
) -> list[Outcome]:
    """One comparison, which gives the cell no result of its own.

    Returns the outcomes on the test's own inputs. There are none if those kill the process.
    """
    outcomes: list[Outcome] = []
    with trial.comparing(), ExitStack() as stack:
        stack.callback(subject.state.restore)
        trial.inapplicable += 1
        outcomes += _trace(trial, subject, run, tolerance, wants_error)
    return outcomes


def _trace(
    trial: Trial, subject: Subject, run: EagerRun, tolerance: Tolerance, wants_error: bool
) -> list[Outcome]:
    tracer = trial.tracer
    weights = len(dict(subject.named("parameter")) | subject.state.tensors)
    may_differ = bool(weights) or has_drawn_numbers()
    # A generated case may have other code in each release.
    code = _source(subject.code) if trial.draft.source else ""
    plain = digest([code, *_inputs(subject, with_floats=True)])
    made_up = digest([code, *_inputs(subject, with_floats=False)])

    def trace(inputs: str, run: EagerRun, *, is_made_up: bool) -> list[Outcome]:
        outcomes = run(SEED, None) or []
        if not outcomes or (is_made_up and is_all_nan(outcomes)):
            return []
        again = run(SEED, None) or outcomes
        noises = growing_noise(outcomes, lambda nudge: run(SEED, nudge))
        *_, noise = islice(noises, 2 if tolerance.deep else 1)
        for call, outcome in enumerate(outcomes):
            blank = EagerObservation(
                outcome.title or f"call {call + 1}",
                comparison=trial.comparisons,
                call=call + 1,
                inputs=inputs,
                is_made_up=is_made_up,
                is_forward_only=not subject.grad,
                wants_error=wants_error,
            )
            tracer.observe(blank, outcome, tolerance, again[call], noise[call])
        return outcomes

    def run_made_up(seed: int, nudge: Nudge | None) -> list[Outcome] | None:
        nudge = nudge or Nudge(0, 0)
        return run(seed, _MadeUp(nudge.seed, nudge.size, weights))

    deaths = [death for death in trial.deaths if death.comparison == trial.comparisons]
    # The first death may have come of the made-up values. The second has not.
    if len(deaths) > 1:
        tracer.add(EagerObservation(THE_TEST, comparison=trial.comparisons, failure=deaths[-1]))
        return []
    outcomes = trace(plain, run, is_made_up=False)
    if may_differ and not deaths:
        with suppress(Exception):
            trace(made_up, run_made_up, is_made_up=True)
    return outcomes


def _inputs(subject: Subject, *, with_floats: bool) -> list[str]:
    """A digest of each value in the subject's reach. Floats that are left out give their shapes."""
    state = subject.state
    replaceable = [
        *(snapshot(call.named()) for call in subject.calls),
        *map(snapshot, (dict(subject.named("parameter")) | state.tensors).values()),
    ]
    fixed = [*(tensor for _, tensor in subject.named("buffer")), *state.arrays]

    def digest_or_shape(node: Any) -> str:
        is_float = isinstance(node, Array) and node.data.dtype.kind == "f"
        return f"{node.dtype}{node.data.shape}" if is_float and not with_floats else digest_of(node)

    return [
        *(digest_or_shape(node) for value in replaceable for _, node in nodes(value, "")),
        *sorted(digest_of(snapshot(value)) for value in fixed),
    ]


def _source(code: Any) -> str:
    return inspect.getsource(type(code) if isinstance(code, paddle.nn.Layer) else code)
