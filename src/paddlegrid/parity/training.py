"""Trains one model eagerly and converted, and has the judge compare the two runs."""

import math
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import paddle

from paddlegrid.parity.backends.eager import Eager
from paddlegrid.parity.backends.to_static import ToStatic
from paddlegrid.parity.compat.tensors import step_schedule
from paddlegrid.parity.engine.backend import PreparingError
from paddlegrid.parity.engine.calling import gradient_snapshots, surroundings, to_tensors
from paddlegrid.parity.engine.differences import differences
from paddlegrid.parity.engine.errors import Halt
from paddlegrid.parity.engine.judge import Judge
from paddlegrid.parity.engine.noise import Nudge
from paddlegrid.parity.engine.outcomes import Outcome
from paddlegrid.parity.engine.reference import reference_of, require_usable
from paddlegrid.parity.engine.snapshots import snapshot
from paddlegrid.parity.engine.subject import Arguments, Subject
from paddlegrid.parity.engine.tolerance import Tolerance, scale
from paddlegrid.parity.engine.trial import Trial
from paddlegrid.parity.engine.values import Array, Group
from paddlegrid.parity.tracing.subjects import trace_subject
from paddlegrid.schema.recipes import SEED
from paddlegrid.schema.results import Aspect, Stage, Status


@dataclass
class Training:
    trial: Trial
    layer: Any
    batches: Sequence[Arguments]
    optimizer: Callable[[list[Any]], Any]
    rtol: float = 1e-5
    #: Makes the loss of the layer's result.
    loss: Callable[[Any], Any] = lambda result: result
    #: Whether the result is compared too. The failures then come in the order in which a step
    #: computes things: the outputs, the loss, and the gradients from the last parameter back.
    outputs: bool = False

    def compare(self) -> list[float]:
        """Adds what it finds to the trial, and returns eager's losses."""
        trial, losses = self.trial, []
        self._subject = subject = self._checked_subject()
        with trial.comparing(), ExitStack() as stack:
            stack.callback(subject.state.restore)
            backend = ToStatic(trial, **trial.mode.spec.options)
            eager = reference_of(partial(self._train, Eager(trial)))
            losses = self._keep_curve("eager", eager.outcomes)
            _require_progress(eager.outcomes, losses)
            outcomes = self._train(backend, SEED, None) or []
            self._keep_curve("converted", outcomes)
            # Half of `rtol` is for a value's own size, and half for that of the largest beside it.
            tolerance = Tolerance(share=self.rtol / 2, deep=True)
            if self.outputs:
                _equate_residues(eager.outcomes[-1], outcomes[-1])
            firsts = eager.outcomes[0], outcomes[0]
            if not (self.outputs and self._fails_at_once(*firsts, tolerance)):
                trial.judge(Judge(eager, tolerance, set(Aspect), trial.mode), outcomes)
        return losses

    def trace(self) -> list[float]:
        """Traces the training in eager, and returns its losses."""
        self._subject = subject = self._checked_subject()
        tolerance = Tolerance(loose=True, deep=True)
        run = partial(self._train, Eager(self.trial))
        return self._keep_curve("eager", trace_subject(self.trial, subject, run, tolerance))

    def _checked_subject(self) -> Subject:
        if not isinstance(self.layer, paddle.nn.Layer) or not self.batches:
            raise TypeError("parity.train takes a Layer that returns its loss, and some batches")
        return Subject(self.layer, self.batches)

    def _fails_at_once(self, eager: Outcome, converted: Outcome, tolerance: Tolerance) -> bool:
        """Reports the first step alone if its outputs are wrong.

        The later steps then only follow from it, and measuring their noise takes most of the time.
        """
        found = differences(eager.result, converted.result, "", tolerance)
        if not converted.returned or not any(difference.is_large for difference in found):
            return False

        def run(seed: int, nudge: Nudge | None) -> list[Outcome] | None:
            outcomes = self._train(Eager(self.trial), seed, nudge, steps=1)
            return outcomes and outcomes[:1]

        judge = Judge(reference_of(run), tolerance, set(Aspect), self.trial.mode)
        failures = judge.failures([converted])
        if not any(one.status is Status.MISMATCH for one in failures):
            return False
        self.trial.fail(*failures)
        self.trial.note("the later steps were not judged")
        return True

    def _keep_curve(self, side: str, outcomes: list[Outcome]) -> list[float]:
        losses = [one.parts.get(Aspect.RESULT, {}).get("loss") for one in outcomes]
        values = [float(loss.data.item()) for loss in losses if loss is not None]
        curves = self.trial.draft.curves or {"eager": [], "converted": []}
        self.trial.update(curves=curves | {side: [x if math.isfinite(x) else None for x in values]})
        return values

    def _train(
        self, backend: Eager | ToStatic, seed: int, nudge: Nudge | None, steps: int | None = None
    ) -> list[Outcome] | None:
        """An outcome for each step, and a last one with the state at the end."""
        subject = self._subject
        subject.reset(seed)
        if not (batches := subject.nudged(nudge) if nudge else subject.steps):
            return None
        batches = batches[:steps]
        self.layer.train()
        outcomes = [
            Outcome(title=f"step {n + 1}", changed=["weights"]) for n in range(len(batches))
        ]
        outcome = outcomes[0]
        try:
            optimizer = self.optimizer(self.layer.parameters())
            backend.prepare(subject, [])
            for number, (outcome, batch) in enumerate(zip(outcomes, batches, strict=True), 1):
                backend.enter_call(number)
                with backend.calling(outcome), self.trial.timing():
                    self._step(backend.function, batch, optimizer, outcome, first=number == 1)
        except PreparingError as failed:
            return [failed.outcome] * (len(outcomes) + 1)
        except Exception as error:
            outcome.error = error
            return [*outcomes, Outcome()]
        last = surroundings(subject, Arguments((), {}))
        changed = list(last.parts[Aspect.STATE])
        return [*outcomes, replace(last, title="at the end", changed=changed)]

    def _step(
        self, layer: Any, batch: Any, optimizer: Any, outcome: Outcome, *, first: bool
    ) -> None:
        call, _ = to_tensors(batch, grad=False)
        result = layer(*call.args, **call.kwargs)
        if self.outputs:
            outcome.parts[Aspect.RESULT] = {"result": _total_last(snapshot(result))}
        loss = self.loss(result)
        try:
            loss.backward()
        except Exception:
            if self.outputs:
                outcome.stage = Stage.BACKWARD
            raise
        loss.item()  # Raises unless the loss is one number.
        outcome.parts.setdefault(Aspect.RESULT, {})["loss"] = snapshot(loss)
        if first:
            weights = list(self._subject.weights().items())
            ordered = dict(reversed(weights) if self.outputs else weights)
            outcome.parts[Aspect.GRADIENT] = gradient_snapshots(ordered)
        optimizer.step()
        optimizer.clear_grad()
        step_schedule(optimizer)


def _equate_residues(eager: Outcome, converted: Outcome) -> None:
    """Takes a parameter as equal if on both sides it is less than a rounding of the largest.

    A bias before a BatchNorm has no gradient in theory. If it starts at zero, it holds only noise.
    """
    ours, theirs = (side.parts.get(Aspect.STATE, {}) for side in (eager, converted))
    parameters = {
        name: one
        for name, one in ours.items()
        if name.startswith("parameter ") and getattr(one, "dtype", "") in ("float32", "float64")
    }
    largest = max((scale(one.data) for one in parameters.values()), default=0)
    for name, one in parameters.items():
        other, rounding = theirs.get(name), largest * np.finfo(one.dtype).eps
        alike = isinstance(other, Array) and other.data.shape == one.data.shape
        if alike and all((np.abs(side.data) < rounding).all() for side in (one, theirs[name])):
            theirs[name] = replace(theirs[name], data=one.data)


def _total_last(result: Any) -> Any:
    """A total differs whenever one of its terms does, and the term says more."""
    if not isinstance(result, Group):
        return result
    parts = sorted(result.parts.items(), key=lambda part: part[0] == "['loss']")
    return replace(result, parts=dict(parts))


def _require_progress(eager: list[Outcome], losses: list[float]) -> None:
    require_usable(eager, None, values=False)
    if not all(map(math.isfinite, losses)):
        raise Halt("eager's loss does not stay finite")
    if not any(gradient.data.any() for gradient in eager[0].gradients.values()):
        raise Halt("eager's gradients are all zero: nothing is trained")
