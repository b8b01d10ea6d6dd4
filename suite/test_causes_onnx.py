"""Examples, near misses and ways round for the causes in paddle2onnx."""

import numpy as np
import paddle
import paddle.nn.functional as F
import pytest

pytestmark = [pytest.mark.full, pytest.mark.modes("onnx")]

X = np.float32([-10, 2])


def leaky_relu(x):
    return F.leaky_relu(x, 0.1)


def test_leaky_relu_keeps_its_slope(parity):
    parity(leaky_relu, X, expected=np.float32([-1, 2]))


def relu(x):
    return F.relu(x)


def test_relu_has_no_slope_to_lose(parity):
    parity(relu, X, expected=np.float32([0, 2]))


def larger_of_two_lines(x):
    return paddle.maximum(x, x * 0.1)


def test_maximum_stands_for_leaky_relu(parity):
    parity(larger_of_two_lines, X, expected=np.float32([-1, 2]))
