"""Causes for which paddle2onnx aborts, or writes a model that ONNX Runtime refuses."""

import numpy as np
import paddle
import pytest

pytestmark = [pytest.mark.full, pytest.mark.modes("onnx")]

X = np.float32([-1.5, 2])
M = np.float32([[1, 5, 2], [4, 3, 6]])


def expm1(x):
    return paddle.expm1(x)


def test_expm1_is_converted(parity):
    parity(expm1, X, expected=np.expm1(X))


def exp(x):
    return paddle.exp(x)


def test_exp_has_a_converter(parity):
    parity(exp, X, expected=np.exp(X))


def exp_less_one(x):
    return paddle.exp(x) - 1


def test_exp_less_one_stands_for_expm1(parity):
    parity(exp_less_one, X, expected=np.expm1(X))


def atan(x):
    return paddle.atan(x)


def test_atan_of_float64(parity):
    parity(atan, np.float64([0, 1]), expected=np.float64([0, np.pi / 4]))


def test_atan_of_float32(parity):
    parity(atan, np.float32([0, 1]), expected=np.float32([0, np.pi / 4]))


def atan_in_float32(x):
    return paddle.atan(x.astype("float32"))


def test_atan_after_a_cast_to_float32(parity):
    parity(atan_in_float32, np.float64([0, 1]), expected=np.float32([0, np.pi / 4]))
