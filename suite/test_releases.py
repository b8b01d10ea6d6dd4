"""The bundled models across releases, with one set of weights."""

import pytest

from paddlegrid.matrix.environments import releases
from paddlegrid.schema.cases import Check, ModelCase, Target
from paddlegrid.schema.job import current_job

MODELS = ["conv_pool", "tsm", "word2vec", "yolov3", "transformer", "lstm", "unet"]

pytestmark = [
    pytest.mark.full,
    pytest.mark.timeout_factor(20),
    pytest.mark.parametrize("release", sorted({*releases(), *current_job().peers})),
    pytest.mark.parametrize("model", MODELS),
]


@pytest.mark.modes("eager")
def test_eager_agrees_with(parity, model, release):
    parity.run(ModelCase(Target(f"models.{model}:build"), Check.EAGER_AGREES, release))


@pytest.mark.modes("saved", "predictor", "onednn")
def test_opens_the_export_of(parity, model, release):
    parity.run(ModelCase(Target(f"models.{model}:build"), Check.OPENS_EXPORT, release))
