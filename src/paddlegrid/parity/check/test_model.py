"""The rows of `paddlegrid check`."""

import time
from typing import Any

import paddle
import pytest

from paddlegrid.exchange import TIMEOUT_FACTOR
from paddlegrid.job import Target, current_job
from paddlegrid.parity.check import across
from paddlegrid.parity.check.locate import first_wrong_sublayer
from paddlegrid.parity.fixture import Parity
from paddlegrid.parity.values import as_real, cotangent, differentiable, walk
from paddlegrid.parity.verdict import Verdict
from paddlegrid.words import Status

JOB = current_job()
TARGET = Target(**JOB.target)
STEPS = 5

pytestmark = pytest.mark.timeout_factor(TIMEOUT_FACTOR)


def distance_from_noise(result: Any) -> Any:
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


if TARGET.saved:

    @pytest.mark.modes("saved", "predictor", "onednn")
    def test_saved_model(parity: Parity) -> None:
        across.open_saved_model(parity, TARGET)

else:

    @pytest.mark.static
    def test_inference(parity: Parity) -> None:
        deadline = time.monotonic() + JOB.timeout * TIMEOUT_FACTOR / 2
        shared = across.shared_of(TARGET)
        code = across.built(TARGET, shared)
        try:
            parity(code, calls=shared.calls, grad=False)
        except Verdict as verdict:
            if verdict.status is Status.MISMATCH and isinstance(code, paddle.nn.Layer):
                parity.note(
                    first_wrong_sublayer(
                        code, shared.calls, parity.mode, deadline - time.monotonic()
                    )
                )
            raise
        across.no_doubt(shared)
        if shared.random:
            parity.note("the model draws random numbers even in eval mode; both sides had one seed")


if TARGET.train:

    @pytest.mark.modes("ast", "sot")
    def test_training(parity: Parity) -> None:
        shared = across.shared_of(TARGET)
        code = across.built(TARGET, shared)
        if not isinstance(code, paddle.nn.Layer) or not code.parameters():
            parity(code, calls=shared.calls)
            parity.note("there is nothing to train: the gradients of the inputs were compared")
            return
        batches = (shared.calls * STEPS)[:STEPS]
        parity.train(
            code,
            batches,
            lambda weights: paddle.optimizer.Momentum(1e-3, 0.9, weights),
            loss=distance_from_noise,
        )


if len(JOB.peers) > 1 and not TARGET.saved:

    @pytest.mark.modes("eager")
    @pytest.mark.parametrize("release", JOB.peers)
    def test_eager_agrees_with(parity: Parity, release: str) -> None:
        across.compare_eager(parity, TARGET, release)

    @pytest.mark.modes("saved", "predictor", "onednn")
    @pytest.mark.parametrize("release", JOB.peers)
    def test_opens_the_export_of(parity: Parity, release: str) -> None:
        # On its own default IR, a release's own export is the row above.
        parity.inapplicable = JOB.peers[release]["own"] and JOB.peers[release]["ir"] == JOB.ir
        if not parity.inapplicable:
            across.open_export(parity, TARGET, release)
