"""Whole models: training, and inference in every mode."""

import pytest

from models import lstm, transformer, tsm, unet, word2vec, yolov3
from paddlegrid.parity.model.calibration import calibrated

pytestmark = pytest.mark.timeout_factor(40)

RTOL = {yolov3: 1e-3}


def name(model):
    return model.__name__.removeprefix("models.")


small = pytest.mark.parametrize("model", [tsm, word2vec, yolov3, transformer, lstm, unet], ids=name)
deep = pytest.mark.parametrize("model", [tsm, word2vec, yolov3], ids=name)


def assert_trains_alike(parity, model, net, steps):
    batches = model.batches(steps)
    losses = parity.train(
        model.Objective(net), batches, model.optimizer, rtol=RTOL.get(model, 1e-5)
    )
    assert losses[-1] < 0.97 * losses[0]


@small
@pytest.mark.modes("ast", "sot")
def test_training(parity, model):
    assert_trains_alike(parity, model, model.build(), 10)


@deep
@pytest.mark.full
@pytest.mark.modes("ast", "sot")
def test_training_at_real_depth(parity, model):
    assert_trains_alike(parity, model, model.build(deep=True), 3)


@small
def test_inference(parity, model):
    calls = model.inputs()
    parity(calibrated(model.build(), calls[0]), calls=calls, grad=False)


@deep
@pytest.mark.full
def test_inference_at_real_depth(parity, model):
    args = model.inputs()[0]
    parity(calibrated(model.build(deep=True), args), *args, grad=False)
