"""The bundled models across releases, with one set of weights."""

import pytest

from paddlegrid.job import Target, current_job
from paddlegrid.matrix.environments import releases
from paddlegrid.parity.check import across

MODELS = ["conv_pool", "tsm", "word2vec", "yolov3", "transformer", "lstm", "unet"]

pytestmark = [
    pytest.mark.full,
    pytest.mark.timeout_factor(20),
    pytest.mark.parametrize("release", sorted({*releases(), *current_job().peers})),
    pytest.mark.parametrize("model", MODELS),
]


@pytest.mark.modes("eager")
def test_eager_agrees_with(parity, model, release):
    across.compare_eager(parity, Target(f"models.{model}:build"), release)


@pytest.mark.modes("saved", "predictor", "onednn")
def test_opens_the_export_of(parity, model, release):
    across.open_export(parity, Target(f"models.{model}:build"), release)
