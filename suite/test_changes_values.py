"""What an upgrade changes in eager: values, shapes and errors. Each cause has its three rows."""

import numpy as np
import paddle
import pytest

pytestmark = [pytest.mark.full, pytest.mark.modes("eager")]

HALVES = np.float32([0.5, 1.5, 2.5, -2.5])


def rounded(x):
    return paddle.round(x)


def rounded_away_from_zero(x):
    return paddle.sign(x) * paddle.floor(paddle.abs(x) + 0.5)


def test_round_of_halves(parity):
    parity(rounded, HALVES, grad=False)


def test_round_of_other_fractions(parity):
    parity(rounded, np.float32([0.4, 1.6, 2.49]), grad=False)


def test_halves_rounded_away_from_zero(parity):
    parity(rounded_away_from_zero, HALVES, grad=False)
