"""For plain pytest, on Paddle 3.3.1. Each name gives the test's outcome."""

import gc
import os

import numpy as np
import paddle
import pytest
from plant import converted

from paddlegrid.parity.in_process import assert_parity

X = np.float32([1, 2])


def plus_one(x):
    return x + 1


def test_failed_as_the_export_drops_an_operator(parity):
    parity(plus_one, X)


@pytest.mark.modes("ast", "sot")
def test_passed_in_the_modes_that_a_mark_names(parity):
    assert parity(plus_one, X) == {"ast": "pass", "sot": "pass"}


def test_failed_as_no_mode_applies():
    assert_parity(lambda x: x.shape[0], X, modes=["saved"])


def checked(x):
    assert x.ndim == 2, "a matrix is needed"
    return x * 2


def test_passed_though_pytest_rewrites_the_subject(parity):
    parity(checked, X, raises=AssertionError)


class Reassigning(paddle.nn.Layer):
    def __init__(self):
        super().__init__()
        self.register_buffer("seen", paddle.zeros([1]))

    def forward(self, x):
        if x.sum() > 0:
            self.seen = self.seen + 1
        return x * self.seen


def test_passed_after_a_conversion_whose_garbage_would_abort(parity):
    with pytest.raises(AssertionError, match="error in ast"):
        parity(Reassigning(), X)
    gc.collect()


def test_passed_with_the_process_left_as_it_was(parity):
    def next_values():
        return paddle.rand([1]).item(), np.random.rand()

    def seeded():
        paddle.seed(1)
        np.random.seed(1)

    layer = paddle.nn.Linear(2, 2)
    before = dict(os.environ), layer.weight.tolist(), seeded(), next_values()
    seeded()
    parity(layer, X)
    assert (dict(os.environ), layer.weight.tolist(), None, next_values()) == before
    assert (layer.training, layer.weight.grad, "forward" in vars(layer)) == (True, None, False)
    assert not gc.get_freeze_count()


class Loss(paddle.nn.Linear):
    def __init__(self, converted_factor):
        super().__init__(2, 1)
        self.factor = converted_factor

    def forward(self, x):
        return (x @ self.weight).square().mean() * (self.factor if converted() else 1)


def descent(weights):
    return paddle.optimizer.SGD(0.01, weights)


def test_passed_in_training(parity):
    losses = parity.train(Loss(1), [(X,)] * 3, descent)
    assert losses[2] < losses[0]


def test_failed_in_training(parity):
    parity.train(Loss(2), [(X,)] * 3, descent)
