"""`check --train`: a few steps of momentum SGD, eagerly and converted."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
import paddle

from paddlegrid.parity.comparison import compare
from paddlegrid.parity.compat.settings import conversion
from paddlegrid.parity.engine.calling import gradient_snapshots, to_tensors
from paddlegrid.parity.engine.errors import Halt, failure_of
from paddlegrid.parity.engine.subject import Arguments, Subject
from paddlegrid.parity.engine.trial import Trial
from paddlegrid.parity.model.across import built_with_module, release_that_trains, shared_of
from paddlegrid.parity.model.losses import Loss, choose_loss
from paddlegrid.parity.training import Training
from paddlegrid.schema.cases import ModelCase
from paddlegrid.schema.results import Stage, Status

STEPS = 5
_RATE, _MOMENTUM = 1e-3, 0.9
#: The largest share of the loss that the first step may take off it. This is a hundred times the
#: tolerance, so a step that is lost still shows.
_PROGRESS = 1e-3


def compare_training(trial: Trial, case: ModelCase) -> None:
    shared = shared_of(trial, case.target)
    code, module = built_with_module(trial, case.target, shared)
    if not is_trainable(code):
        compare(trial, code, shared.batches)
        trial.note("there is nothing to train: the gradients of the inputs were compared")
        return
    batches = (shared.batches * STEPS)[:STEPS]
    elsewhere = release_that_trains(trial, case.target)
    trial.enter(Stage.EAGER, "in eager, before the mode ran")
    with training(code) as subject:
        try:
            result = forward(code, batches[0])
        except Exception as error:
            status = Status.ERROR if elsewhere else Status.INCONCLUSIVE
            remarks = (f"it does not on {elsewhere}",) if elsewhere else ()
            place: dict[str, Any] = {"call": 1, "where": "step 1", "remarks": remarks}
            raise Halt(failure_of(error, status, Stage.EAGER, "eager raises", **place)) from None
        loss = choose_loss(module, result)
        rate = _rate(subject, loss, result)
    trial.note(f"the loss is {loss.title}")
    optimizer = partial(paddle.optimizer.Momentum, rate, _MOMENTUM)
    Training(trial, code, batches, optimizer, loss=loss.of, outputs=True).compare()


def is_trainable(code: Any) -> bool:
    return isinstance(code, paddle.nn.Layer) and bool(code.parameters())


@contextmanager
def training(code: Any) -> Iterator[Subject]:
    """Eager, in train mode. The model is then put back as it was."""
    subject = Subject(code, [])
    subject.reset()
    if is_trainable(code):
        code.train()
    try:
        with conversion(False):
            yield subject
    finally:
        subject.state.restore()


def forward(code: Any, batch: Arguments) -> Any:
    call, _ = to_tensors(batch, grad=False)
    return code(*call.args, **call.kwargs)


def _rate(subject: Subject, loss: Loss, result: Any) -> float:
    """A learning rate at which the loss does not explode, however large its gradient is.

    A step lowers the loss by about the rate times the square of the gradient. Clipping would not
    do: it would hide a gradient that is wrong by a factor.
    """
    try:
        value = loss.of(result)
        value.backward()
        size = max(1.0, abs(float(value.item())))
    except Exception:
        return _RATE  # The comparison meets the same error, and reports it.
    gradients = gradient_snapshots(subject.weights()).values()
    square = sum(float(np.square(np.abs(one.data), dtype="float64").sum()) for one in gradients)
    return min(_RATE, _PROGRESS * size / square) if 0 < square < math.inf else _RATE
