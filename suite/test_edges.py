"""The API at its edges. A row has one cell: eager, against eager on the release before."""

from pathlib import Path

import pytest

from paddlegrid.parity.api.cases import Table
from paddlegrid.parity.api.edges.sweep import Sweep
from paddlegrid.parity.api.surface import PUBLIC_MODULES

pytestmark = [pytest.mark.full, pytest.mark.modes("eager")]

HERE = Path(__file__).parent
SWEEP = Sweep.read(HERE / "edges.toml", Table.read(HERE / "api.toml"))
CLASSES = ["Tensor", "nn.Layer", "optimizer.Optimizer", "inference.Config", "amp.GradScaler"]
OPTIMIZERS = """
    Adadelta Adagrad Adam AdamW Adamax ASGD Lamb LBFGS Momentum NAdam RAdam RMSProp Rprop SGD
"""


@pytest.mark.parametrize("name", SWEEP.names())
def test_edges(parity, name):
    SWEEP.function(parity, name)


@pytest.mark.parametrize("code", SWEEP.operators)
def test_operator(parity, code):
    SWEEP.operator(parity, code)


@pytest.mark.parametrize("topic", SWEEP.calls)
def test_calls(parity, topic):
    SWEEP.listed_calls(parity, topic)


@pytest.mark.parametrize("name", SWEEP.random)
def test_distribution(parity, name):
    SWEEP.distribution(parity, name)


@pytest.mark.parametrize("name", SWEEP.layers)
def test_first_weights(parity, name):
    SWEEP.first_weights(parity, name)


@pytest.mark.parametrize("name", [f"paddle.optimizer.{name}" for name in OPTIMIZERS.split()])
def test_optimizer(parity, name):
    SWEEP.optimizer(parity, name)


@pytest.mark.parametrize("name", SWEEP.schedules)
def test_schedule(parity, name):
    SWEEP.schedule(parity, name)


@pytest.mark.parametrize(
    "owner", [*PUBLIC_MODULES, "paddle.fluid", *(f"paddle.{name}" for name in CLASSES)]
)
def test_public_names(parity, owner):
    SWEEP.public_names(parity, owner)
