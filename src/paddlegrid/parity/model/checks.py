"""What `paddlegrid check` asks of a model, within a release and across releases."""

import time
from functools import partial
from typing import Any

import paddle

from paddlegrid.parity.comparison import compare
from paddlegrid.parity.engine.snapshots import as_real, cotangent, differentiable, walk
from paddlegrid.parity.engine.subject import positional
from paddlegrid.parity.engine.trial import Trial
from paddlegrid.parity.model.across import (
    built,
    compare_eager,
    open_export,
    open_saved_model,
    require_meaning,
    shared_of,
)
from paddlegrid.parity.model.locate import first_wrong_sublayer
from paddlegrid.parity.training import Training
from paddlegrid.schema.cases import Check, ModelCase
from paddlegrid.schema.job import current_job
from paddlegrid.schema.results import Status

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
    deadline = time.monotonic() + current_job().timeout / 2
    shared = shared_of(trial, case.target)
    code = built(trial, case.target, shared)
    compare(trial, code, positional(shared.calls), grad=False)
    if trial.draft.status is Status.MISMATCH and isinstance(code, paddle.nn.Layer):
        trial.note(first_wrong_sublayer(code, shared.calls, trial, deadline - time.monotonic()))
    if not trial.draft.failures and not trial.inapplicable and not trial.ruled_out:
        require_meaning(shared)
        if shared.random:
            trial.note("the model draws random numbers even in eval mode; both sides had one seed")


def _training(trial: Trial, case: ModelCase) -> None:
    shared = shared_of(trial, case.target)
    code = built(trial, case.target, shared)
    if not isinstance(code, paddle.nn.Layer) or not code.parameters():
        compare(trial, code, positional(shared.calls))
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
