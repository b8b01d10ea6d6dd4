"""Faults in every shape that a test can have. `repro` has to write a script for each.

A name with `refused` in it cannot stand alone. Every other fault goes once `converted` is false.
"""

import collections
import contextlib
import os
import unittest

import numpy as np  # fmt: skip
import paddle
import pytest
from plant import converted

import paddlegrid

pytestmark = pytest.mark.modes("ast")

X = np.float32([1.5, -2.25, 3.75])
LOG, TOTAL = [], 0


def off(x, by=1):
    return x * 2 + (by if converted() else 0)


def right(x):
    return x * 2


def second_is_off(x):
    return x * 3, {"boxes": off(x)}


@pytest.mark.modes("sot", "static", "saved", "predictor", "onednn")
def test_a_part_of_the_result(parity):
    parity(second_is_off, X)


def test_with_its_own_tolerance(parity):
    parity(off, X, 0.5, rtol=0.01, atol=0.125)


def test_eager_is_not_as_expected(parity):
    gain = 3 if converted() else 2
    parity(right, X, expected=X * gain)


def permuted_gradient(x):
    path = x.flip(0) if converted() else x
    return (x * 2).detach() + path - path.detach()


@pytest.mark.modes("ast", "static")
def test_a_gradient_that_a_plain_sum_hides(parity):
    parity(permuted_gradient, X)


def counts(x):
    global TOTAL
    TOTAL += 2 if converted() else 1
    LOG.append(TOTAL)
    return x * 2


@pytest.mark.modes("sot")
def test_a_global(parity):
    parity(counts, X)


@pytest.mark.modes("static")
def test_a_closure(parity):
    seen = 0

    def remembers(x):
        nonlocal seen
        seen += 2 if converted() else 1
        return x * 2

    parity(remembers, X)


def writes_an_item(pair):
    if not converted():
        pair["a"][0] = 7
    return pair["b"] * 2


def test_a_nested_argument(parity):
    parity(writes_an_item, collections.OrderedDict(a=X, b=-X), grad=False)


class Net(paddle.nn.Layer):
    def __init__(self, fault):
        super().__init__()
        self.fault, self.gain = fault, 1
        self.layers = paddle.nn.Sequential(paddle.nn.Linear(3, 2))
        self.register_buffer("seen", paddle.zeros([3]))

    def forward(self, x):
        if self.fault == "buffer" and not converted():
            self.seen = self.seen + 1
        y = self.layers(x)
        if self.fault == "gradient" and converted():
            y = y + self.layers[0].bias - self.layers[0].bias.detach()
        return y * (1 if self.fault == "stale" and converted() else self.gain)


def test_a_buffer(parity):
    parity(Net("buffer"), X)


def test_a_buffer_of_a_layer_with_a_name(parity):
    net = Net("buffer")
    parity(net, X)


@pytest.mark.modes("ast", "static")
def test_the_gradient_of_a_weight(parity):
    parity(Net("gradient"), X[None])


@pytest.mark.modes("static")
def test_a_recurrent_layer(parity):
    lstm = paddle.nn.LSTM(3, 2, num_layers=2, direction="bidirect")
    lstm.eval()

    def forward(x):
        return off(lstm(x)[0])

    parity(forward, X[None, None], grad=False)


@pytest.mark.modes("sot")
def test_a_change_between_calls(parity):
    parity(Net("stale"), calls=[(X,), lambda net: setattr(net, "gain", 3), (X,)])


@pytest.mark.modes("saved")
def test_a_function_with_weights_and_an_unused_input(parity):
    linear = paddle.nn.Linear(3, 2)

    def forward(x, unused):
        return off(linear(x))

    parity(forward, X, X + 1)


def test_a_large_input(parity):
    x = np.random.rand(40, 50).astype("float32")
    parity(off, x)


def test_many_equal_calls(parity):
    parity(off, calls=[(X,)] * 50, grad=False)


def test_with_an_input_spec(parity):
    if not hasattr(paddle.static, "InputSpec"):
        pytest.skip("this release has no InputSpec")
    parity(off, X, input_spec=[paddle.static.InputSpec([None])])


def raises_another(x):
    raise ValueError("converted" if converted() else "plain words".upper())


def test_another_exception(parity):
    parity(raises_another, X, raises=ValueError)


def raises_in_eager(x):
    if not converted():
        raise KeyError("planted")
    return x * 2


@pytest.mark.modes("ast", "saved")
def test_a_lost_exception(parity):
    parity(raises_in_eager, X, raises=KeyError)


def dies(x):
    if converted():
        os.abort()
    return x * 2


def test_a_crash_in_the_second_comparison(parity):
    parity(right, X)
    parity(dies, -X)


def check(parity, by):
    with contextlib.suppress(Exception):
        parity(off, X, by)


def test_in_a_helper_in_a_loop(parity):
    for by in (0, 0, 5, 0):
        check(parity, by)


def test_in_a_comprehension(parity):
    _ = [parity(subject, X) for subject in (right, off)]


def test_with_assert_parity():
    paddlegrid.assert_parity(off, X)


@pytest.mark.parametrize("dtype", [np.float64], ids=["coding:utf-7"])
@pytest.mark.parametrize(("subject", "by"), [pytest.param(off, 2, id="a\nraise SystemExit")])
def test_parametrized(parity, subject, by, dtype):
    parity(subject, X.astype(dtype), by)


@pytest.fixture
def gain():
    yield 4


class TestPlainClass:
    def setup_method(self):
        self.net = Net("buffer")

    def made(self):
        return off

    def test_with_a_subject_from_a_method(self, parity):
        parity(self.made(), X)

    def test_in_a_pytest_class(self, parity):
        parity(self.net, X)


class Base(unittest.TestCase):
    __test__ = False

    def setUp(self):
        self.x = paddle.to_tensor(self.values())

    def test_in_a_unittest_class(self):
        found = paddle.jit.to_static(off)(self.x)
        self.assertEqual(found.tolist(), (self.x * 2).tolist())


class TestInherited(Base):
    __test__ = True

    def values(self):
        return [1.0, 2.0]


def test_without_parity(gain, tmp_path):
    with pytest.raises(KeyError, match="planted"):
        {}["planted"]
    found = paddle.jit.to_static(off)(paddle.to_tensor(X), gain)
    assert (tmp_path.is_dir(), found.tolist()) == (True, list(X * 2))


def test_refused_for_a_fixture_of_pytests(parity, monkeypatch):
    monkeypatch.setenv("PLANTED", "1")
    parity(off, X)


def test_refused_for_another_package(parity):
    import msgspec

    parity(off, X * len(msgspec.__name__))
