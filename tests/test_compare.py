"""The comparison of values, which needs no Paddle."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from paddlegrid.parity.engine.differences import differences
from paddlegrid.parity.engine.tolerance import Tolerance
from paddlegrid.parity.engine.values import Array, Group

floats = arrays("float32", array_shapes(min_dims=0, min_side=0), elements=st.floats(width=32))


def tensor(values, dtype="float32", place="cpu"):
    return Array(np.array(values, dtype), dtype, place)


def problems(eager, other, **tolerance):
    return [found.problem for found in differences(eager, other, "", Tolerance(**tolerance))]


@given(floats)
def test_any_tensor_equals_its_copy(data):
    assert not problems(tensor(data), tensor(data.copy()))


@given(st.integers(-30, 30), st.integers(0, 5), st.booleans())
def test_one_per_cent_is_a_difference_and_one_rounding_is_none_at_any_scale(power, at, loose):
    data = (np.linspace(1, 2, 6) * 10.0**power).astype("float32")
    assert not problems(tensor(data), tensor(np.nextafter(data, np.float32(0))), loose=loose)
    wrong = data.copy()
    wrong[at] *= 1.01
    assert problems(tensor(data), tensor(wrong), loose=loose) == [
        f"1 of 6 values differ, most at [{at}]"
    ]


@pytest.mark.parametrize(
    ("eager", "other"),
    [
        (tensor(1), tensor([1])),
        (tensor([1]), tensor([1], "float64")),
        (tensor([1]), tensor([1], place="gpu:0")),
        (tensor([1]), tensor([np.nan])),
        (tensor([np.inf]), tensor([-np.inf])),
        (tensor([np.inf]), tensor([1])),
        (tensor([-1e30, 1]), tensor([-1e30, 2])),
        (tensor([2**60], "int64"), tensor([2**60 + 1], "int64")),
        (tensor([0.1], "float64"), tensor([np.float32(0.1)], "float64")),
        (tensor([1j], "complex64"), tensor([-1j], "complex64")),
        (tensor(np.zeros((0, 2))), tensor(np.zeros((2, 0)))),
        (tensor(3, "int64"), 3),
        (3, tensor(4, "int64")),
        (True, tensor(1)),
        (tensor([1200, 0.5]), tensor([1200, 0.51])),
        (True, 1),
        (Group("list", {"[0]": 1}), Group("tuple", {"[0]": 1})),
        (Group("dict", {"['a']": 1}), Group("dict", {"['a']": 1, "['b']": 2})),
    ],
)
def test_what_allclose_would_let_through(eager, other):
    assert problems(eager, other, loose=True)


@pytest.mark.parametrize(
    ("eager", "other", "first"),
    [
        (tensor([1]), tensor([2], "float64"), "dtype"),
        (tensor(1), tensor([2]), "shape"),
        (tensor(3, "int64"), 4, "structure"),
        (Group("list", {"[0]": 1}), Group("tuple", {"[0]": 2}), "structure"),
    ],
)
def test_no_other_difference_hides_a_wrong_value(eager, other, first):
    assert [found.kind for found in differences(eager, other, "", Tolerance())] == [first, "value"]


def test_a_wider_dtype_alone_is_no_wrong_value():
    assert problems(tensor([0.1]), tensor([0.1], "float64")) == ["the dtype differs"]


def test_a_number_may_become_a_tensor():
    assert not problems(3, tensor([3], "int64"))
    assert not problems(0.1, tensor(0.1))


@given(st.integers(0, 99), st.integers(0, 5))
def test_noise_excuses_its_own_value_alone(seed, at):
    data = np.random.RandomState(seed).uniform(1, 2, 6).astype("float32")
    noise = {"": np.where(np.arange(6) == at, 1e-3, 0)}

    def wrong(index):
        other = data + np.where(np.arange(6) == index, 2e-3, 0)
        found = differences(tensor(data), tensor(other), "", Tolerance(True, deep=True), noise)
        return any(difference.is_wrong for difference in found)

    assert [wrong(index) for index in range(6)] == [index != at for index in range(6)]
