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
from paddlegrid.parity.engine.errors import Halt
from paddlegrid.parity.engine.judge import Reference
from paddlegrid.parity.engine.noise import Nudge
from paddlegrid.parity.engine.outcomes import Outcome
from paddlegrid.parity.engine.reference import eager_reference, reference_of
from paddlegrid.parity.engine.snapshots import map_arrays, snapshot
from paddlegrid.parity.engine.subject import Arguments, Subject
from paddlegrid.parity.engine.tolerance import Tolerance
from paddlegrid.parity.engine.trial import Trial
from paddlegrid.parity.engine.values import Array, leaves
from paddlegrid.parity.model.artifacts import (
    EXPORT,
    OUTCOMES,
    RESULTS,
    Shared,
    shared_file,
    trainer_file,
)
from paddlegrid.parity.model.building import (
    build,
    load_weights,
    put_weights,
    require_own_weights,
    weights_of,
)
from paddlegrid.parity.model.calibration import calibrated
from paddlegrid.parity.model.calls import Calls, generated_calls, given_calls, returned_calls
from paddlegrid.parity.model.learning import STEPS, forward, is_trainable, training
from paddlegrid.parity.model.losses import modules_loss, require_loss
from paddlegrid.parity.model.mistakes import blaming, raised
from paddlegrid.parity.model.signatures import Signature
from paddlegrid.parity.portable import fetch, outcomes_to_store, store, store_results
from paddlegrid.schema.cases import PeerStep, Target
from paddlegrid.schema.errors import UsageError
from paddlegrid.schema.inputs import InputSpec
from paddlegrid.schema.recipes import SEED
from paddlegrid.schema.results import Stage


def run_peer_step(trial: Trial, case: PeerStep) -> None:
    trial.enter(Stage.EAGER, f"in the step '{case.step}'")
    producer = _producer(case.target, case.folder)
    try:
        getattr(producer, case.step)(trial)
    except UsageError as error:
        raise Halt(str(error)) from None
    except (Exception, SystemExit) as error:
        raise Halt(raised(error)) from None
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
        target = self.target
        self.code, self.module = build(target)
        self.signature = Signature.of(self.code)
        if not self.is_first:
            self.shared = fetch(shared_file(self.folder))
            put_weights(self.code, self.shared.weights)
            return
        calls = self._calls()
        batches = (self._returned_by("train_inputs") or calls) if target.train else []
        self.shared = Shared(calls, {}, batches=batches)
        if target.weights:
            load_weights(self.code, target.weights)
        elif target.export:
            with blaming(None, "--export"):
                require_own_weights(target, self.code, self.module)

    def _calls(self) -> Calls:
        if self.target.inputs:
            with blaming(None, "--input"):
                return given_calls(self.target.inputs, self.signature)
        if calls := self._returned_by("inputs"):
            return calls
        if self.signature != Signature((), ()):
            raise UsageError("no input: give --input, such as Nx3x64x64, or define inputs()")
        return [Arguments((), {})]

    def _returned_by(self, name: str) -> Calls:
        if not callable(function := getattr(self.module, name, None)):
            return []
        with blaming(function, f"{name}()"):
            return returned_calls(function(), self.signature)

    def _rejection(self, error: Exception, call: Arguments, source: Any, *hints: str) -> Halt:
        remarks = (f"it was given {self.signature.describe(call)}", *hints)
        return Halt(raised(error, source, remarks=remarks))

    @property
    def _source(self) -> Any:
        """The function that the calls came from."""
        return None if self.target.inputs else getattr(self.module, "inputs", None)

    def run(self, trial: Trial) -> None:
        code, shared = self.code, self.shared
        # The weights of a checkpoint, or those that an export is held against, stay as they are.
        is_untrained = not self.target.weights and not self.target.export
        if self.is_first and isinstance(code, paddle.nn.Layer) and is_untrained:
            try:
                calibrated(code, *shared.calls[0])
            except Exception as error:
                raise self._rejection(error, shared.calls[0], self._source) from None
        subject = Subject(code, shared.calls, grad=False)
        reference = eager_reference(Eager(trial), subject, evaluating=True)
        for call, outcome in zip(shared.calls, reference.outcomes, strict=True):
            if outcome.error:
                raise self._rejection(outcome.error, call, self._source)
        store(Path(self.folder, OUTCOMES), outcomes_to_store(reference))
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

    def noise(self, trial: Trial) -> None:
        subject = Subject(self.code, self.shared.calls, grad=False)
        reference = eager_reference(Eager(trial), subject, evaluating=True)
        store_results(reference, Path(self.folder, RESULTS))
        subject.reset(evaluating=True)

    def train(self, trial: Trial) -> None:
        """Tries the batches and the loss, so that a mistake in them is said only once."""
        if trainer_file(self.folder).exists():
            return
        source = getattr(self.module, "train_inputs", None)
        hints = () if source else ("if training needs other inputs, define train_inputs()",)
        loss = modules_loss(self.module) if is_trainable(self.code) else None
        with training(self.code):
            for batch in self.shared.batches[:STEPS]:
                try:
                    result = forward(self.code, batch)
                except Exception as error:
                    raise self._rejection(error, batch, source or self._source, *hints) from None
                if loss:
                    with blaming(loss, "loss()"):
                        require_loss(loss(result))
        trainer_file(self.folder).write_text(paddle.__version__)

    def export(self, trial: Trial) -> None:
        subject = Subject(self.code, self.shared.calls, grad=False)
        save(trial, subject, str(Path(self.folder, EXPORT)))


class _FromSaved:
    def __init__(self, target: Target, folder: str) -> None:
        self.target, self.folder = target, folder

    def build(self, trial: Trial) -> None:
        self.opened = export_backend(trial).open(self.target.name)
        self.signature = saved_signature(self.target.name)
        self.names = [name for name, _, _ in self.signature]

    def run(self, trial: Trial) -> None:
        names = self.names
        if self.target.inputs:
            with blaming(None, "--input"):
                calls = given_calls(self.target.inputs, Signature.of_saved(names))
        else:
            calls = generated_calls([_spec(dtype, shape) for _, dtype, shape in self.signature])
        if (count := len(calls[0].args)) != len(names):
            raise UsageError(
                f"the model takes {len(names)} inputs ({', '.join(names)}), not {count}"
            )
        outcomes = outcomes_to_store(self._reference(calls))
        store(Path(self.folder, OUTCOMES), outcomes)
        reason = _degenerate_reason(outcomes, self._outcomes(_other_inputs(calls)), calls)
        store(shared_file(self.folder), Shared(calls, {}, reason, names=tuple(names)))

    def noise(self, trial: Trial) -> None:
        calls = fetch(shared_file(self.folder)).calls
        store_results(self._reference(calls), Path(self.folder, RESULTS))

    def _outcomes(self, calls: Calls) -> list[Outcome]:
        outputs = (self.opened(dict(zip(self.names, call.args, strict=True))) for call in calls)
        return [Outcome(outputs=some).as_reference() for some in outputs]

    def _reference(self, calls: Calls) -> Reference:
        def run(seed: int, nudge: Nudge | None) -> list[Outcome] | None:
            # Only the inputs of a saved model can be moved.
            subject = Subject(None, calls)
            steps = subject.nudged(nudge) if nudge else subject.steps
            return self._outcomes([s for s in steps if isinstance(s, Arguments)]) if steps else None

        return reference_of(run)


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
