"""What `paddlegrid check` asks of a model, within a release and across releases."""

from functools import partial
from typing import Any

import numpy as np
import paddle

from paddlegrid.parity.comparison import compare
from paddlegrid.parity.engine.snapshots import as_real, cotangent, differentiable, walk
from paddlegrid.parity.engine.trial import Trial
from paddlegrid.parity.model.across import (
    built,
    compare_eager,
    open_export,
    open_saved_model,
    require_meaning,
    shared_of,
)
from paddlegrid.parity.training import Training
from paddlegrid.schema.cases import Check, ModelCase

_TRAINING_STEPS = 5


def run_check(trial: Trial, case: ModelCase) -> None:
    checks = {
        Check.INFERENCE: _inference,
        Check.TRAINING: _training,
        Check.EAGER_AGREES: compare_eager,
        Check.OPENS_EXPORT: open_export,
        Check.SAVED_MODEL: open_saved_model,
    }
    checks[case.check](trial, case)


def _inference(trial: Trial, case: ModelCase) -> None:
    shared = shared_of(trial, case.target)
    code = built(trial, case.target, shared)
    if only := trial.adjustment.call:
        trial.update(
            answer=[_spec_code([*call.args, *call.kwargs.values()]) for call in shared.calls]
        )
    compare(trial, code, [shared.calls[only - 1]] if only else shared.calls, grad=False)
    if not trial.draft.failures and not trial.inapplicable and not trial.ruled_out:
        require_meaning(shared)
        if shared.random:
            trial.note("the model draws random numbers even in eval mode; both sides had one seed")


def _spec_code(value: Any) -> str:
    """The `input_spec` of an export that takes just these shapes."""
    if isinstance(value, np.ndarray):
        return f'paddle.static.InputSpec({list(value.shape)}, "{value.dtype}")'
    if isinstance(value, dict):
        return f"{{{', '.join(f'{key!r}: {_spec_code(part)}' for key, part in value.items())}}}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_spec_code, value))}]"
    return repr(value)


def _training(trial: Trial, case: ModelCase) -> None:
    shared = shared_of(trial, case.target)
    code = built(trial, case.target, shared)
    if not isinstance(code, paddle.nn.Layer) or not code.parameters():
        compare(trial, code, shared.calls)
        trial.note("there is nothing to train: the gradients of the inputs were compared")
        return
    batches = (shared.calls * _TRAINING_STEPS)[:_TRAINING_STEPS]
    optimizer = partial(paddle.optimizer.Momentum, 1e-3, 0.9)
    Training(trial, code, batches, optimizer, loss=_distance_from_noise).compare()


def _distance_from_noise(result: Any) -> Any:
    """A loss for any model: how far its outputs are from fixed random values."""
    terms = [
        ((as_real(out) - paddle.to_tensor(cotangent(where, out.shape, out.dtype))) ** 2)
        .mean()
        .astype("float32")
        for where, out in walk(result)
        if isinstance(out, paddle.Tensor) and differentiable(out.dtype) and not out.stop_gradient
    ]
    if not terms:
        raise ValueError("no output of the model has a gradient")
    return sum(terms[1:], terms[0])
