"""Builds a model, runs it and exports it, for the other releases to compare with."""

import os
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import paddle

from paddlegrid.parity.backends import export_backend
from paddlegrid.parity.backends.eager import Eager
from paddlegrid.parity.backends.saving import save
from paddlegrid.parity.compat.caches import remove_converted_sources
from paddlegrid.parity.compat.exports import saved_signature
from paddlegrid.parity.engine.differences import differences, identical
from paddlegrid.parity.engine.errors import Halt, failure_of
from paddlegrid.parity.engine.noise import Nudge
from paddlegrid.parity.engine.outcomes import Outcome
from paddlegrid.parity.engine.reference import eager_reference, reference_of
from paddlegrid.parity.engine.snapshots import map_arrays, snapshot
from paddlegrid.parity.engine.subject import Arguments, Subject
from paddlegrid.parity.engine.tolerance import Tolerance
from paddlegrid.parity.engine.trial import Trial
from paddlegrid.parity.engine.values import Array, leaves
from paddlegrid.parity.model.artifacts import EXPORT, RESULTS, Shared, shared_file
from paddlegrid.parity.model.building import (
    Calls,
    build,
    calls_for,
    generated_calls,
    given_calls,
    load_weights,
    put_weights,
    weights_of,
)
from paddlegrid.parity.model.calibration import calibrated
from paddlegrid.parity.portable import fetch, store, store_results
from paddlegrid.schema.cases import PeerStep, Target
from paddlegrid.schema.errors import UsageError
from paddlegrid.schema.inputs import InputSpec
from paddlegrid.schema.recipes import SEED
from paddlegrid.schema.results import Stage, Status


def run_peer_step(trial: Trial, case: PeerStep) -> None:
    trial.enter(Stage.EAGER, f"in the step '{case.step}'")
    producer = _producer(case.target, case.folder)
    try:
        getattr(producer, case.step)(trial)
    except UsageError as error:
        raise Halt(str(error)) from None
    except (Exception, SystemExit) as error:
        raise Halt(failure_of(error, Status.ERROR, Stage.EAGER)) from None
    finally:
        # The process is killed after its last step.
        remove_converted_sources(os.getpid())


@cache
def _producer(target: Target, folder: str) -> "_FromCode | _FromSaved":
    return (_FromSaved if target.saved else _FromCode)(target, folder)


class _FromCode:
    def __init__(self, target: Target, folder: str) -> None:
        self.target, self.folder = target, folder
        self.is_first = not shared_file(folder).exists()

    def build(self, trial: Trial) -> None:
        self.code, module = build(self.target)
        if self.is_first:
            self.shared = Shared(calls_for(self.target, self.code, module), {})
            if self.target.weights:
                load_weights(self.code, self.target.weights)
        else:
            self.shared = fetch(shared_file(self.folder))
            put_weights(self.code, self.shared.weights)

    def run(self, trial: Trial) -> None:
        code, shared = self.code, self.shared
        if self.is_first and isinstance(code, paddle.nn.Layer) and not self.target.weights:
            calibrated(code, *shared.calls[0])
        subject = Subject(code, shared.calls, grad=False)
        reference = eager_reference(Eager(trial), subject, evaluating=True)
        store_results(reference, Path(self.folder, RESULTS))
        if self.is_first:
            again = reference.again(SEED + 1) if reference.again else []
            shared.random = _differ(reference.outcomes, again, loose=False)
            subject.reset(evaluating=True)
            others = Eager(trial).run(subject, [], _other_inputs(shared.calls))
            shared.degenerate_reason = _degenerate_reason(reference.outcomes, others, shared.calls)
        subject.reset(evaluating=True)
        if self.is_first:
            shared.weights = weights_of(code)
            store(shared_file(self.folder), shared)

    def export(self, trial: Trial) -> None:
        subject = Subject(self.code, self.shared.calls, grad=False)
        save(trial, subject, str(Path(self.folder, EXPORT)))


class _FromSaved:
    def __init__(self, target: Target, folder: str) -> None:
        self.target, self.folder = target, folder

    def build(self, trial: Trial) -> None:
        self.opened = export_backend(trial).open(self.target.name)
        self.signature = saved_signature(self.target.name)

    def run(self, trial: Trial) -> None:
        names = [name for name, _, _ in self.signature]
        if self.target.inputs:
            calls = given_calls(self.target.inputs, names)
        else:
            calls = generated_calls([_spec(dtype, shape) for _, dtype, shape in self.signature])
        if len(calls[0].args) != len(names):
            raise UsageError(
                f"the model takes {len(names)} inputs ({', '.join(names)}), not {len(calls[0].args)}"
            )

        def outcomes(calls: Calls) -> list[Outcome]:
            outputs = (self.opened(dict(zip(names, call.args, strict=True))) for call in calls)
            return [Outcome(outputs=some).as_reference() for some in outputs]

        def run(seed: int, nudge: Nudge | None) -> list[Outcome] | None:
            # Only the inputs of a saved model can be moved.
            subject = Subject(None, calls)
            steps = subject.nudged(nudge) if nudge else subject.steps
            return outcomes([s for s in steps if isinstance(s, Arguments)]) if steps else None

        store_results(reference := reference_of(run), Path(self.folder, RESULTS))
        reason = _degenerate_reason(reference.outcomes, outcomes(_other_inputs(calls)), calls)
        store(shared_file(self.folder), Shared(calls, {}, reason, names=tuple(names)))


def _differ(ours: list[Outcome], theirs: list[Outcome], *, loose: bool) -> bool:
    """Whether the results differ by more than rounding at the size of a whole tensor."""
    found = (
        difference
        for one, other in zip(ours, theirs, strict=True)
        for difference in differences(one.result, other.result, "", Tolerance(loose))
    )
    return any(difference.is_large for difference in found)


def _degenerate_reason(outcomes: list[Outcome], others: list[Outcome], calls: Calls) -> str:
    """Why a match of these outputs would prove nothing. `others` are those of other inputs."""
    found = (leaf for outcome in outcomes for _, leaf in leaves(outcome.result))
    arrays = [leaf.data for leaf in found if isinstance(leaf, Array)]
    floats = [array for array in arrays if array.dtype.kind == "f"]
    if arrays and not any(array.size for array in floats or arrays):
        return "the model's outputs are empty, as when a detector finds nothing"
    if floats and not any(np.isfinite(array).any() for array in floats):
        return "the model's outputs are not finite"
    moved = not identical(snapshot(calls), snapshot(_other_inputs(calls)))
    if arrays and moved and not _differ(outcomes, others, loose=True):
        return "the model's outputs have collapsed: they hardly depend on its input"
    return ""


def _other_inputs(calls: Calls) -> Calls:
    """Other values in the same range, so that the model still accepts them."""

    def changed(array: Any) -> Any:
        turned = np.roll(array.reshape(-1)[::-1], 1 if array.size > 2 else 0).reshape(array.shape)
        return np.array(turned * 0.5 if array.dtype.kind == "f" else turned, array.dtype)

    return [map_arrays(call, changed) for call in calls]


def _spec(dtype: str, shape: list[int]) -> InputSpec:
    """A signature says nothing of values. These suit an index, a size and a scale alike."""
    sizes = tuple(size if size >= 0 else "D" if axis else "N" for axis, size in enumerate(shape))
    return InputSpec(dtype, sizes, (0.1, 1) if dtype.startswith("float") else (0, 1))
