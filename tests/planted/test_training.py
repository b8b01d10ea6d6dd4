"""Each name starts with the status that its cells must have."""

import numpy as np
import paddle
import pytest
from paddle import nn
from plant import converted

pytestmark = pytest.mark.modes("ast", "sot")

BATCH = np.random.RandomState(0).randn(8, 4).astype("float32")


class Net(nn.Layer):
    def __init__(self, excess=0.0, drift=0.0):
        super().__init__()
        self.excess, self.drift = excess, drift
        self.first, self.norm, self.last = nn.Linear(4, 6), nn.BatchNorm1D(6), nn.Linear(6, 1)

    def forward(self, x):
        hidden = self.first(x)
        if converted():
            hidden = hidden + (hidden - hidden.detach()) * self.excess + self.drift
        return ((self.last(self.norm(hidden).tanh()) - 1) ** 2).mean()


def train(parity, net, rate=0.05):
    return parity.train(net, [(BATCH,)] * 6, lambda weights: paddle.optimizer.SGD(rate, weights))


def test_pass_in_training(parity):
    losses = train(parity, Net())
    assert losses[-1] < losses[0]


def test_mismatch_in_the_gradient_of_one_layer(parity):
    train(parity, Net(excess=0.01))


def test_mismatch_in_the_running_mean_alone(parity):
    train(parity, Net(drift=0.01))


def test_inconclusive_when_the_loss_explodes(parity):
    train(parity, Net(), rate=1e12)


class Counting(Net):
    steps = 0

    def forward(self, x):
        self.steps += 1
        return Net.forward(self, x)


@pytest.mark.modes("ast")
def test_mismatch_in_a_count_of_steps(parity):
    train(parity, Counting())
