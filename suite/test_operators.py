"""Operators over dtypes and Python scalars, promotion, and empty tensors."""

import math

import numpy as np
import paddle
import pytest

X = np.array([1.5, -2.25, 3.75], "float32")
Y = np.array([0.5, 4.0, -1.25], "float32")
GRID = np.array([[1.0, -2.0, 3.0], [4.5, 5.0, -6.5]], "float32")
INTS = np.array([7, -3, 4], "int64")
EMPTY = np.zeros((0, 3), "float32")


DOUBLES = np.array([1.0, 2.0, 3.0], "float64")


def plus_one_as_the_only_operator(x):
    return x + 1


@pytest.mark.static
def test_plus_one_as_the_only_operator(parity):
    parity(plus_one_as_the_only_operator, X, expected=X + 1)


def float64_divided_by_a_python_float(x):
    return x / 0.3


@pytest.mark.static
def test_float64_divided_by_a_python_float(parity):
    parity(float64_divided_by_a_python_float, DOUBLES)


def float64_times_a_python_float(x):
    return x * 0.1


@pytest.mark.static
def test_float64_times_a_python_float(parity):
    parity(float64_times_a_python_float, DOUBLES)


def float64_plus_a_python_float(x):
    return x + 0.1


@pytest.mark.static
def test_float64_plus_a_python_float(parity):
    parity(float64_plus_a_python_float, DOUBLES)


def python_float_divided_by_float64(x):
    return 0.1 / x


@pytest.mark.static
def test_python_float_divided_by_float64(parity):
    parity(python_float_divided_by_float64, DOUBLES)


def float64_to_a_python_power(x):
    return x**0.3


@pytest.mark.static
def test_float64_to_a_python_power(parity):
    parity(float64_to_a_python_power, DOUBLES)


def float64_compared_with_a_python_float(x):
    return x / 10 == 0.1, x > 0.9999999999


@pytest.mark.static
def test_float64_compared_with_a_python_float(parity):
    parity(float64_compared_with_a_python_float, DOUBLES)


def float64_filled_with_a_python_float(x):
    return x * paddle.full_like(x, 0.1)


@pytest.mark.static
def test_float64_filled_with_a_python_float(parity):
    parity(float64_filled_with_a_python_float, DOUBLES)


def int64_plus_a_large_python_int(x):
    return x + (2**40 + 1)


@pytest.mark.static
def test_int64_plus_a_large_python_int(parity):
    parity(int64_plus_a_large_python_int, INTS)


def large_int64_times_a_python_int(x):
    return x * 3


@pytest.mark.static
def test_large_int64_times_a_python_int(parity):
    parity(large_int64_times_a_python_int, INTS + 2**54)


def int_plus_a_python_float(x):
    return x + 0.5


@pytest.mark.static
def test_int_plus_a_python_float(parity):
    parity(int_plus_a_python_float, INTS)


def int_divided_by_a_python_int(x):
    return x / 2


@pytest.mark.static
def test_int_divided_by_a_python_int(parity):
    parity(int_divided_by_a_python_int, INTS)


def python_int_divided_by_ints(x):
    return 2 / x


@pytest.mark.static
def test_python_int_divided_by_ints(parity):
    parity(python_int_divided_by_ints, INTS)


def int_compared_with_a_python_float(x):
    return x >= 4.5


@pytest.mark.static
def test_int_compared_with_a_python_float(parity):
    parity(int_compared_with_a_python_float, INTS)


def int_to_a_fractional_power(x):
    return x.abs() ** 0.5


@pytest.mark.static
def test_int_to_a_fractional_power(parity):
    parity(int_to_a_fractional_power, INTS)


def python_number_to_a_tensor_power(x):
    return 2**x


@pytest.mark.static
def test_python_number_to_a_tensor_power(parity):
    parity(python_number_to_a_tensor_power, X)


def floor_division_of_negative_ints(x):
    return x // 2


@pytest.mark.static
def test_floor_division_of_negative_ints(parity):
    parity(floor_division_of_negative_ints, INTS)


def floor_division_of_floats(x):
    return x // 2.0


@pytest.mark.static
def test_floor_division_of_floats(parity):
    parity(floor_division_of_floats, X, grad=False)


def remainder_of_negative_ints(x):
    return x % 5


@pytest.mark.static
def test_remainder_of_negative_ints(parity):
    parity(remainder_of_negative_ints, INTS)


def remainder_of_a_python_number(x):
    return 10 % x


@pytest.mark.static
def test_remainder_of_a_python_number(parity):
    parity(remainder_of_a_python_number, INTS)


def division_by_a_python_zero(x):
    return x / 0.0


def test_division_by_a_python_zero(parity):
    parity(division_by_a_python_zero, X, grad=False)


def comparison_with_nan_and_infinity(x):
    return x != math.nan, x < math.inf


@pytest.mark.static
def test_comparison_with_nan_and_infinity(parity):
    parity(comparison_with_nan_and_infinity, X)


def tensor_compared_with_none(x):
    return x * 2 if x == None else x + 1  # noqa: E711


def test_tensor_compared_with_none(parity):
    parity(tensor_compared_with_none, X)


def float32_plus_float64(x, y):
    return x + y


@pytest.mark.static
def test_float32_plus_float64(parity):
    parity(float32_plus_float64, X, DOUBLES)


def float_times_an_int_tensor(x, y):
    return x * y


@pytest.mark.static
def test_float_times_an_int_tensor(parity):
    parity(float_times_an_int_tensor, X, INTS)


def zero_dim_float64_times_float32(x, y):
    return x * y.sum()


@pytest.mark.static
def test_zero_dim_float64_times_float32(parity):
    parity(zero_dim_float64_times_float32, X, DOUBLES)


def int32_plus_int64(x, y):
    return x.astype("int32") + y.sum()


@pytest.mark.static
def test_int32_plus_int64(parity):
    parity(int32_plus_int64, INTS, INTS + 1)


def float_times_a_mask(x):
    return x * (x > 0)


@pytest.mark.static
def test_float_times_a_mask(parity):
    parity(float_times_a_mask, X)


def mask_plus_a_python_int(x):
    return (x > 0) + 1


@pytest.mark.static
def test_mask_plus_a_python_int(parity):
    parity(mask_plus_a_python_int, X)


def sum_of_a_mask(x):
    return (x > 0).sum()


@pytest.mark.static
def test_sum_of_a_mask(parity):
    parity(sum_of_a_mask, X)


def sum_of_int32(x):
    return x.astype("int32").sum()


@pytest.mark.static
def test_sum_of_int32(parity):
    parity(sum_of_int32, INTS)


def tensor_times_a_python_bool(x):
    return x * True


@pytest.mark.static
def test_tensor_times_a_python_bool(parity):
    parity(tensor_times_a_python_bool, X)


def tensor_times_a_python_complex(x):
    return x * (1 + 2j)


@pytest.mark.static
def test_tensor_times_a_python_complex(parity):
    parity(tensor_times_a_python_complex, X, grad=False)


def bitwise_operators_on_masks(x):
    return ~(x > 0) | (x > 2) & (x < 9) ^ (x < 0)


@pytest.mark.static
def test_bitwise_operators_on_masks(parity):
    parity(bitwise_operators_on_masks, X)


def bitwise_and_of_ints(x):
    return x & paddle.full_like(x, 6)


@pytest.mark.static
def test_bitwise_and_of_ints(parity):
    parity(bitwise_and_of_ints, INTS)


def unary_minus_of_ints(x):
    return -x


@pytest.mark.static
def test_unary_minus_of_ints(parity):
    parity(unary_minus_of_ints, INTS)


def int32_wraps_round(x):
    return x * x


@pytest.mark.static
def test_int32_wraps_round(parity):
    parity(int32_wraps_round, np.array([3, 50_000, -70_000], "int32"))


def matrix_product_with_a_vector(grid, x):
    return grid @ x


@pytest.mark.static
def test_matrix_product_with_a_vector(parity):
    parity(matrix_product_with_a_vector, GRID, X)


def broadcast_in_both_directions(x, y):
    return x.unsqueeze(1) - y


@pytest.mark.static
def test_broadcast_in_both_directions(parity):
    parity(broadcast_in_both_directions, X, Y)


def where_with_python_numbers(x):
    return paddle.where(x > 0, 1.0, 0.25)


@pytest.mark.static
def test_where_with_python_numbers(parity):
    parity(where_with_python_numbers, X)


def cast_truncates_towards_zero(x):
    return x.astype("int32").astype("float32") + x


@pytest.mark.static
def test_cast_truncates_towards_zero(parity):
    parity(cast_truncates_towards_zero, X)


def to_tensor_of_python_numbers(x):
    return x * 2, paddle.to_tensor([1, 2.5]), paddle.to_tensor(3), paddle.to_tensor(True)


@pytest.mark.static
def test_to_tensor_of_python_numbers(parity):
    parity(to_tensor_of_python_numbers, X)


def to_tensor_of_a_list_of_tensors(x):
    return paddle.to_tensor([x[0], x[2]]) * 2


def test_to_tensor_of_a_list_of_tensors(parity):
    parity(to_tensor_of_a_list_of_tensors, X, grad=False)


def arange_with_a_fractional_step(x):
    return x * paddle.arange(0.0, 0.3, 0.1)[:3]


@pytest.mark.static
def test_arange_with_a_fractional_step(parity):
    parity(arange_with_a_fractional_step, X)


def matrix_rank_can_be_cast(matrices):
    return paddle.linalg.matrix_rank(matrices).astype("float32") / 3


@pytest.mark.static
def test_matrix_rank_can_be_cast(parity):
    parity(matrix_rank_can_be_cast, np.stack([np.eye(3), np.ones((3, 3))]).astype("float32"))


def arithmetic_on_an_empty_tensor(x):
    return x * 2 + 1


@pytest.mark.static
def test_arithmetic_on_an_empty_tensor(parity):
    parity(arithmetic_on_an_empty_tensor, EMPTY)


def sum_of_an_empty_tensor(x):
    return x.sum(axis=0)


@pytest.mark.static
def test_sum_of_an_empty_tensor(parity):
    parity(sum_of_an_empty_tensor, EMPTY, grad=False)


def concat_with_an_empty_tensor(x, grid):
    return paddle.concat([x, grid])


@pytest.mark.static
def test_concat_with_an_empty_tensor(parity):
    parity(concat_with_an_empty_tensor, EMPTY, GRID)


def empty_batch_after_a_full_one(grid):
    return grid * 2


def test_empty_batch_after_a_full_one(parity):
    parity(empty_batch_after_a_full_one, calls=[(GRID,), (EMPTY,)])


def loop_over_an_empty_tensor(x, grid):
    for row in x:
        grid = grid + row
    return grid * 2


def test_loop_over_an_empty_tensor(parity):
    parity(loop_over_an_empty_tensor, EMPTY, GRID)
