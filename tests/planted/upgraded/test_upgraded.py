"""A user's tests, from 2.6.2 to 3.3.1. Each name starts with the status of its `eager` cell."""

import os
import time
import unittest

import numpy as np
import paddle
import pytest

IS_NEW = paddle.__version__ >= "3"
X = np.float32([0.5, 1.25, 2.5])
DRAWN_AT_IMPORT = np.random.rand(3).astype("float32")


def only_in_the_new(change):
    return change if IS_NEW else lambda x: x * 1


def test_pass_plain(parity):
    parity(lambda x: (paddle.tanh(x), {"count": 3, "name": "a"}), X)


def test_pass_weights_and_random_inputs(parity):
    net = paddle.nn.Sequential(paddle.nn.Conv2D(1, 4, 3), paddle.nn.Upsample(scale_factor=2))
    parity(net, paddle.randn([2, 1, 8, 8]))


def test_pass_drawn_at_import(parity):
    parity(lambda x: x * 2, DRAWN_AT_IMPORT)


def test_pass_inputs_that_the_upgrade_changes(parity):
    parity(lambda x: x * 2, paddle.uniform([3]))


def test_pass_weights_that_differ(parity):
    layer = paddle.nn.Linear(3, 3, paddle.nn.initializer.TruncatedNormal(std=0.02))
    parity(layer, X)


def test_pass_rounding(parity):
    parity(only_in_the_new(lambda x: x * (1 + 2e-7)), np.linspace(-3, 3, 5000, dtype="float32"))


def test_pass_named_tuple(parity):
    parity(lambda x: paddle.topk(x, 2), X)


def test_pass_the_same_error(parity):
    parity(lambda x: x.reshape([2, 2]), X, raises=ValueError)


def test_pass_another_stream(parity):
    parity(lambda x: [paddle.randn([4000]) for _ in range(1 + IS_NEW)][-1], X, random=True)


def test_pass_training(parity):
    class Loss(paddle.nn.Linear):
        def forward(self, x):
            return super().forward(x).square().mean()

    parity.train(Loss(3, 2), [(X,)] * 3, lambda weights: paddle.optimizer.SGD(0.1, weights))


def test_mismatch_value(parity):
    parity(lambda x: paddle.round(x), X)


def test_mismatch_dtype(parity):
    parity(lambda x: paddle.shape(x), X)


def test_mismatch_shape(parity):
    parity(lambda x: paddle.nonzero(x, as_tuple=True), X)


def test_mismatch_gradient(parity):
    parity(lambda x: x.max(), np.float32([1, 2, 2]))


def test_mismatch_in_the_second_comparison(parity):
    parity(lambda x: x + 1, X)
    parity(lambda x: paddle.round(x), X)


def test_mismatch_on_inputs_that_the_upgrade_changes(parity):
    parity(lambda x: paddle.shape(x), paddle.uniform([3]))


def test_mismatch_in_one_value_of_many(parity):
    bump = only_in_the_new(lambda x: x + (paddle.arange(100_000) == 54_321).astype(x.dtype) / 2)
    parity(bump, np.ones(100_000, "float32"))


def test_mismatch_in_a_small_value_beside_a_large_one(parity):
    parity(only_in_the_new(lambda x: x + paddle.to_tensor([0, 0.02])), np.float32([1200, 0.5]))


def test_mismatch_in_an_argument(parity):
    def write(x):
        if IS_NEW:
            x[0] = 0
        return x[1:]

    parity(write, X, grad=False)


def test_mismatch_distribution(parity):
    parity(lambda x: paddle.uniform([1000]), X, random=True)


def test_mismatch_wanted_error_is_gone(parity):
    parity(lambda x: abs(x), X, raises=TypeError)


def test_error_in_the_subject(parity):
    parity(lambda x: x * (x > 1), X)


def test_error_in_the_test(parity):
    assert paddle.static.nn.data_norm
    parity(lambda x: x * 2, X)


def test_crash(parity):
    parity(only_in_the_new(lambda x: os.abort()), X)


def test_skipped_error_is_mended(parity):
    parity(lambda x: abs(x), X)


def test_skipped_inputs_have_no_seed(parity):
    parity(lambda x: x * 2, np.random.default_rng().random(3))


def test_skipped_result_is_the_time(parity):
    parity(lambda x: time.time_ns(), X)


def test_skipped_too_many_values(parity):
    parity(lambda x: [x + n for n in range(1500)] + [x.round()], X, grad=False)


def test_pass_with_no_fixture():
    y = paddle.nn.Linear(3, 2)(paddle.to_tensor(X))
    assert y.numpy().shape == (2,)


def test_pass_with_no_tensor():
    assert IS_NEW in (True, False)


def test_pass_with_no_seed():
    y = paddle.to_tensor(np.random.default_rng().random(3)) * 2
    assert y.shape == [3]


def test_pass_with_the_time():
    y = paddle.ones([2], "int64") * (time.time_ns() % 10**7)
    assert y.shape == [2]


def test_mismatch_in_a_variable():
    quotient = paddle.divide(paddle.to_tensor([7]), paddle.to_tensor([2]))
    assert quotient.shape == [1]


def test_mismatch_in_a_value_that_is_read():
    assert float(paddle.round(paddle.to_tensor(2.5))) > 1


def test_mismatch_in_a_gradient_with_no_fixture():
    x = paddle.to_tensor([1.0, 2.0, 2.0], stop_gradient=False)
    x.max().backward()
    assert x.grad is not None


def test_mismatch_in_a_test_that_converts():
    rounded = paddle.jit.to_static(paddle.nn.Identity())(paddle.round(paddle.to_tensor(X)))
    assert rounded.shape == [3]


@pytest.mark.skipif(IS_NEW, reason="not on this release")
def test_skipped_by_its_author(parity):
    parity(lambda x: x * 2, X)


@pytest.mark.xfail(IS_NEW, reason="some mode is wrong", strict=True)
def test_pass_with_a_strict_mark(parity):
    parity(lambda x: x * 2, X)


class TestCase(unittest.TestCase):
    def test_mismatch_in_an_attribute(self):
        self.rounded = paddle.round(paddle.to_tensor(X))
        self.assertEqual(self.rounded.shape, [3])
