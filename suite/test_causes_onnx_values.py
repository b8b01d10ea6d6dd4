"""Causes for which an ONNX model gives a wrong result, with no error."""

from functools import partial

import numpy as np
import paddle
import pytest

pytestmark = [pytest.mark.full, pytest.mark.modes("onnx")]

M = np.float32([[1, 5, 2], [4, 3, 6]])


@pytest.fixture
def opset_17(monkeypatch):
    paddle2onnx = pytest.importorskip("paddle2onnx")
    monkeypatch.setattr(paddle2onnx, "export", partial(paddle2onnx.export, opset_version=17))


def sum_of_all_values(x):
    return x.sum()


def test_sum_of_all_values(parity):
    parity(sum_of_all_values, M, expected=np.float32(21))


def sum_of_each_row(x):
    return x.sum(axis=1)


def test_sum_of_each_row(parity):
    parity(sum_of_each_row, M, expected=np.float32([8, 13]))


def sum_reshaped_to_no_axes(x):
    return x.sum().reshape([])


def test_sum_reshaped_to_no_axes(parity):
    parity(sum_reshaped_to_no_axes, M, expected=np.float32(21))


def loop_on_a_sum(x):
    while x.sum() < 30:
        x = x * 2
    return x


def test_loop_on_a_sum(parity):
    parity(loop_on_a_sum, M, expected=M * 2)


def dot_of_rows(x, y):
    return paddle.dot(x, y)


def test_dot_of_rows(parity):
    parity(dot_of_rows, M, M + 1, expected=np.float32([38, 74]))


def dot_with_its_axis_put_back(x, y):
    return paddle.dot(x, y).reshape([2, 1])


def test_dot_with_its_axis_put_back(parity):
    parity(dot_with_its_axis_put_back, M, M + 1, expected=np.float32([[38], [74]]))


def sum_of_products_stands_for_dot(x, y):
    return (x * y).sum(axis=-1)


def test_sum_of_products_stands_for_dot(parity):
    parity(sum_of_products_stands_for_dot, M, M + 1, expected=np.float32([38, 74]))


def equal_to_zero(x):
    return x == 0


def test_equal_to_zero(parity):
    parity(equal_to_zero, np.float32([0.5, 0]), expected=np.array([False, True]))


def not_equal_to_zero(x):
    return x != 0


def test_not_equal_to_zero(parity):
    parity(not_equal_to_zero, np.float32([0.5, 0]), expected=np.array([True, False]))


@pytest.mark.usefixtures("opset_17")
def test_equal_to_zero_in_a_later_opset(parity):
    parity(equal_to_zero, np.float32([0.5, 0]), expected=np.array([False, True]))


def at_least_one(x):
    return x >= 1


def test_at_least_one(parity):
    parity(at_least_one, np.float32([np.nan, 2]), expected=np.array([False, True]))


def more_than_one(x):
    return x > 1


def test_more_than_one(parity):
    parity(more_than_one, np.float32([np.nan, 2]), expected=np.array([False, True]))


@pytest.mark.usefixtures("opset_17")
def test_at_least_one_in_a_later_opset(parity):
    parity(at_least_one, np.float32([np.nan, 2]), expected=np.array([False, True]))


def large_integer_times_three(x):
    return x * 3


def test_large_integer_times_three(parity):
    parity(large_integer_times_three, np.int64([2**24 + 1]), expected=np.int64([50331651]))


def test_small_integer_times_three(parity):
    parity(large_integer_times_three, np.int64([2**20 + 1]), expected=np.int64([3145731]))


def large_integer_times_a_tensor(x):
    return x * paddle.full([1], 3, "int64")


def test_large_integer_times_a_tensor(parity):
    parity(large_integer_times_a_tensor, np.int64([2**24 + 1]), expected=np.int64([50331651]))


def sum_beyond_int32(x):
    return x.sum(axis=1)


def test_sum_beyond_int32(parity):
    parity(sum_beyond_int32, np.int32([[2**30, 2**30, 2**30]]), expected=np.int64([3 * 2**30]))


def test_sum_within_int32(parity):
    parity(sum_beyond_int32, np.int32([[1, 2, 3]]), expected=np.int64([6]))


def sum_after_a_cast(x):
    return x.astype("int64").sum(axis=1)


def test_sum_after_a_cast(parity):
    parity(sum_after_a_cast, np.int32([[2**30, 2**30, 2**30]]), expected=np.int64([3 * 2**30]))


def any_of_floats(x):
    return x.any(axis=1)


def test_any_of_floats(parity):
    parity(any_of_floats, np.float32([[-2, 0], [0, 0]]), expected=np.array([True, False]))


def test_any_of_bools(parity):
    parity(
        any_of_floats, np.array([[True, False], [False, False]]), expected=np.array([True, False])
    )


def any_of_a_comparison(x):
    return (x != 0).any(axis=1)


def test_any_of_a_comparison(parity):
    parity(any_of_a_comparison, np.float32([[-2, 0], [0, 0]]), expected=np.array([True, False]))


def angle_on_the_negative_axis(y, x):
    return paddle.atan2(y, x)


def test_angle_on_the_negative_axis(parity):
    parity(
        angle_on_the_negative_axis, np.float32([0]), np.float32([-1]), expected=np.float32([np.pi])
    )


def test_angle_above_the_negative_axis(parity):
    parity(
        angle_on_the_negative_axis,
        np.float32([1]),
        np.float32([-1]),
        expected=np.float32([0.75 * np.pi]),
    )


def angle_with_zero_replaced(y, x):
    return paddle.atan2(paddle.where(y != 0, y, paddle.full_like(y, 1e-30)), x)


def test_angle_with_zero_replaced(parity):
    parity(
        angle_with_zero_replaced, np.float32([0]), np.float32([-1]), expected=np.float32([np.pi])
    )


def gather_rows_by_a_column(x, index):
    return paddle.gather(x, index)


def test_gather_rows_by_a_column(parity):
    parity(gather_rows_by_a_column, M, np.int64([[1], [0]]), expected=M[::-1])


def test_gather_rows_by_a_vector(parity):
    parity(gather_rows_by_a_column, M, np.int64([1, 0]), expected=M[::-1])


def gather_rows_by_a_flat_index(x, index):
    return paddle.gather(x, index.flatten())


def test_gather_rows_by_a_flat_index(parity):
    parity(gather_rows_by_a_flat_index, M, np.int64([[1], [0]]), expected=M[::-1])


def put_with_mul(x, index, values):
    return paddle.put_along_axis(x, index, values, 0, reduce="mul")


def test_put_with_mul(parity):
    parity(
        put_with_mul,
        np.float32([2, 3]),
        np.int64([1]),
        np.float32([5]),
        expected=np.float32([2, 15]),
    )


def put_with_add(x, index, values):
    return paddle.put_along_axis(x, index, values, 0, reduce="add")


def test_put_with_add(parity):
    parity(
        put_with_add,
        np.float32([2, 3]),
        np.int64([1]),
        np.float32([5]),
        expected=np.float32([2, 8]),
    )


def put_with_multiply(x, index, values):
    return paddle.put_along_axis(x, index, values, 0, reduce="multiply")


def test_put_with_multiply(parity):
    parity(
        put_with_multiply,
        np.float32([2, 3]),
        np.int64([1]),
        np.float32([5]),
        expected=np.float32([2, 15]),
    )


def scatter_adds_a_zero(x, index, updates):
    return paddle.scatter(x, index, updates, overwrite=False)


def test_scatter_adds_a_zero(parity):
    parity(
        scatter_adds_a_zero,
        np.float32([[5, 5], [6, 6]]),
        np.int64([0]),
        np.float32([[0, 1]]),
        expected=np.float32([[0, 1], [6, 6]]),
    )


def test_scatter_adds_no_zero(parity):
    parity(
        scatter_adds_a_zero,
        np.float32([[5, 5], [6, 6]]),
        np.int64([0]),
        np.float32([[2, 1]]),
        expected=np.float32([[2, 1], [6, 6]]),
    )


def clear_rows_and_then_add(x, index, updates):
    cleared = paddle.scatter(x, index, paddle.zeros_like(updates))
    return paddle.scatter_nd_add(cleared, index.reshape([-1, 1]), updates)


def test_clear_rows_and_then_add(parity):
    parity(
        clear_rows_and_then_add,
        np.float32([[5, 5], [6, 6]]),
        np.int64([0]),
        np.float32([[0, 1]]),
        expected=np.float32([[0, 1], [6, 6]]),
    )


def times_linspace_of_one(x):
    return x * paddle.linspace(2, 3, 1)


def test_times_linspace_of_one(parity):
    parity(times_linspace_of_one, np.float32([4]), expected=np.float32([8]))


def times_linspace_of_two(x):
    return x * paddle.linspace(2, 3, 2)


def test_times_linspace_of_two(parity):
    parity(times_linspace_of_two, np.float32([4]), expected=np.float32([8, 12]))


def times_the_start_alone(x):
    return x * paddle.full([1], 2.0)


def test_times_the_start_alone(parity):
    parity(times_the_start_alone, np.float32([4]), expected=np.float32([8]))


def norm_of_order_infinity(x):
    return paddle.linalg.norm(x, p=np.inf, axis=1)


def test_norm_of_order_infinity(parity):
    parity(norm_of_order_infinity, M, expected=np.float32([5, 6]))


def norm_of_order_one(x):
    return paddle.linalg.norm(x, p=1, axis=1)


def test_norm_of_order_one(parity):
    parity(norm_of_order_one, M, expected=np.float32([8, 13]))


def largest_magnitude_stands_for_the_norm(x):
    return x.abs().max(axis=1)


def test_largest_magnitude_stands_for_the_norm(parity):
    parity(largest_magnitude_stands_for_the_norm, M, expected=np.float32([5, 6]))


def norm_of_a_whole_matrix(x):
    return paddle.linalg.norm(x, keepdim=True)


def test_norm_of_a_whole_matrix(parity):
    parity(norm_of_a_whole_matrix, M, expected=np.float32([[91**0.5]]))


def norm_of_each_row(x):
    return paddle.linalg.norm(x, axis=1, keepdim=True)


def test_norm_of_each_row(parity):
    parity(norm_of_each_row, M, expected=np.sqrt(np.float32([[30], [61]])))


def norm_of_one_long_row(x):
    return paddle.linalg.norm(x.reshape([1, -1]), axis=1, keepdim=True)


def test_norm_of_one_long_row(parity):
    parity(norm_of_one_long_row, M, expected=np.float32([[91**0.5]]))


def roll_past_the_end(x):
    return paddle.roll(x, 4, axis=1)


def test_roll_past_the_end(parity):
    parity(roll_past_the_end, M, expected=M[:, [2, 0, 1]])


def roll_by_the_whole_length(x):
    return paddle.roll(x, 3, axis=1)


def test_roll_by_the_whole_length(parity):
    parity(roll_by_the_whole_length, M, expected=M)


def roll_by_the_remainder(x):
    return paddle.roll(x, 4 % x.shape[1], axis=1)


def test_roll_by_the_remainder(parity):
    parity(roll_by_the_remainder, M, expected=M[:, [2, 0, 1]])


def unsqueeze_falling_axes(x):
    return x.unsqueeze([2, 0])


def test_unsqueeze_falling_axes(parity):
    parity(unsqueeze_falling_axes, M, expected=M.reshape(1, 2, 3, 1))


def unsqueeze_rising_axes(x):
    return x.unsqueeze([0, 3])


def test_unsqueeze_rising_axes(parity):
    parity(unsqueeze_rising_axes, M, expected=M.reshape(1, 2, 3, 1))


def unsqueeze_one_axis_at_a_time(x):
    return x.unsqueeze(2).unsqueeze(0)


def test_unsqueeze_one_axis_at_a_time(parity):
    parity(unsqueeze_one_axis_at_a_time, M, expected=M.reshape(1, 2, 3, 1))


def sum_along_a_tensor_axis(x, axis):
    return x.sum(axis=axis, keepdim=True)


def test_sum_along_a_tensor_axis(parity):
    parity(sum_along_a_tensor_axis, M, np.int64([1]), expected=np.float32([[8], [13]]))


def test_sum_along_a_tensor_of_both_axes(parity):
    parity(sum_along_a_tensor_axis, M, np.int64([0, 1]), expected=np.float32([[21]]))


def sum_along_a_python_axis(x):
    return x.sum(axis=1, keepdim=True)


def test_sum_along_a_python_axis(parity):
    parity(sum_along_a_python_axis, M, expected=np.float32([[8], [13]]))


def max_with_nan_at_the_end(x):
    return x.max(axis=1)


def test_max_with_nan_at_the_end(parity):
    parity(
        max_with_nan_at_the_end,
        np.float32([[1, 3, np.nan], [1, 2, 3]]),
        grad=False,
        expected=np.float32([np.nan, 3]),
    )


def test_max_with_no_nan(parity):
    parity(max_with_nan_at_the_end, np.float32([[1, 2, 3]]), expected=np.float32([3]))


def max_with_a_term_for_nan(x):
    return x.max(axis=1) + (x * 0).sum(axis=1)


def test_max_with_a_term_for_nan(parity):
    parity(
        max_with_a_term_for_nan,
        np.float32([[1, 3, np.nan], [1, 2, 3]]),
        grad=False,
        expected=np.float32([np.nan, 3]),
    )


def round_to_one_decimal(x):
    return paddle.round(x, decimals=1)


@pytest.mark.skipif(paddle.__version__.startswith("2."), reason="round takes no decimals")
def test_round_to_one_decimal(parity):
    parity(round_to_one_decimal, np.float32([1.26]), expected=np.float32([1.3]))


def round_to_a_whole_number(x):
    return paddle.round(x)


def test_round_to_a_whole_number(parity):
    parity(round_to_a_whole_number, np.float32([1.26]), expected=np.float32([1]))


def round_ten_times_the_value(x):
    return paddle.round(x * 10) / 10


def test_round_ten_times_the_value(parity):
    parity(round_ten_times_the_value, np.float32([1.26]), expected=np.float32([1.3]))


SIGNAL = np.float32([[1, 5, 2, 0], [4, 3, 6, 1], [0, 2, 7, 3], [2, 2, 1, 9]])


def magnitudes(axis):
    return np.abs(np.fft.rfft(SIGNAL, axis=axis)).astype("float32")


def spectrum_of_columns(x):
    return paddle.fft.rfft(x, axis=0).abs()


def test_spectrum_of_columns(parity):
    parity(spectrum_of_columns, SIGNAL, expected=magnitudes(0))


def spectrum_of_rows(x):
    return paddle.fft.rfft(x, axis=1).abs()


def test_spectrum_of_rows(parity):
    parity(spectrum_of_rows, SIGNAL, expected=magnitudes(1))


def spectrum_between_transposes(x):
    return paddle.fft.rfft(x.t()).abs().t()


def test_spectrum_between_transposes(parity):
    parity(spectrum_between_transposes, SIGNAL, expected=magnitudes(0))


def reverse_rows_by_a_slice(x):
    return x[::-1]


def test_reverse_rows_by_a_slice(parity):
    parity(reverse_rows_by_a_slice, M, expected=M[::-1])


def reverse_all_columns_but_the_first(x):
    return x[:, 2:0:-1]


def test_reverse_all_columns_but_the_first(parity):
    parity(reverse_all_columns_but_the_first, M, expected=M[:, 2:0:-1])


def reverse_rows_by_flip(x):
    return paddle.flip(x, 0)


def test_reverse_rows_by_flip(parity):
    parity(reverse_rows_by_flip, M, expected=M[::-1])


def zero_dim_times_a_number(x):
    return x * 2


def test_zero_dim_times_a_number(parity):
    parity(zero_dim_times_a_number, np.array(3, "float32"), expected=np.float32(6))


def zero_dim_to_a_power(x):
    return x**2


def test_zero_dim_to_a_power(parity):
    parity(zero_dim_to_a_power, np.array(3, "float32"), expected=np.float32(9))


def zero_dim_times_a_zero_dim(x):
    return x * paddle.full([], 2.0)


def test_zero_dim_times_a_zero_dim(parity):
    parity(zero_dim_times_a_zero_dim, np.array(3, "float32"), expected=np.float32(6))


def write_backwards_on_one_of_two_axes(x):
    y = x * 2
    y[1:, 2:0:-1] = x[:1, :2]
    return y


def test_write_backwards_on_one_of_two_axes(parity):
    parity(write_backwards_on_one_of_two_axes, M, expected=np.float32([[2, 10, 4], [8, 5, 1]]))


def write_backwards_on_the_only_axis(x):
    y = x * 2
    y[:, 2:0:-1] = x[:, :2]
    return y


def test_write_backwards_on_the_only_axis(parity):
    parity(write_backwards_on_the_only_axis, M, expected=np.float32([[2, 5, 1], [8, 3, 4]]))


def write_backwards_to_a_part(x):
    y = x * 2
    part = y[1:] * 1
    part[:, 2:0:-1] = x[:1, :2]
    y[1:] = part
    return y


def test_write_backwards_to_a_part(parity):
    parity(write_backwards_to_a_part, M, expected=np.float32([[2, 10, 4], [8, 5, 1]]))


def scale_integers_by_a_fraction(x):
    return paddle.scale(x, 1.5)


def test_scale_integers_by_a_fraction(parity):
    parity(scale_integers_by_a_fraction, np.int64([3, 5]))


def scale_integers_by_a_whole_number(x):
    return paddle.scale(x, 2.0)


def test_scale_integers_by_a_whole_number(parity):
    parity(scale_integers_by_a_whole_number, np.int64([3, 5]), expected=np.int64([6, 10]))


def multiply_integers_and_cast(x):
    return (x * 1.5).astype("int64")


def test_multiply_integers_and_cast(parity):
    parity(multiply_integers_and_cast, np.int64([3, 5]), expected=np.int64([4, 7]))


NOT_FINITE = np.float32([np.nan, np.inf, -np.inf])
LARGEST_FLOAT = np.finfo("float32").max


def made_finite(x):
    return paddle.nan_to_num(x)


def test_infinities_become_the_largest_numbers(parity):
    parity(made_finite, NOT_FINITE, expected=np.float32([0, LARGEST_FLOAT, -LARGEST_FLOAT]))


def test_nan_alone_becomes_zero(parity):
    parity(made_finite, np.float32([np.nan, 2]), expected=np.float32([0, 2]))


def made_finite_within_bounds(x):
    return paddle.where(paddle.isnan(x), paddle.zeros_like(x), x).clip(-1e30, 1e30)


def test_infinities_are_clipped(parity):
    parity(made_finite_within_bounds, NOT_FINITE, expected=np.float32([0, 1e30, -1e30]))


def noise_like(x):
    return paddle.rand_like(x)


@pytest.mark.skipif(not hasattr(paddle, "rand_like"), reason="No paddle.rand_like")
def test_noise_has_the_shape_of_a_tensor(parity):
    parity(noise_like, np.float32([-10, 2]), random=True)


def noise_of_a_listed_shape(x):
    return paddle.rand([2]) * x.sum()


def test_noise_has_a_listed_shape(parity):
    parity(noise_of_a_listed_shape, np.float32([-10, 2]), random=True)


HALVES = np.float32([0.5, 1.5, 2.5, -0.5])
AWAY_FROM_ZERO = np.float32([1, 2, 3, -1])


@pytest.mark.skipif(
    paddle.__version__.split(".")[:2] not in (["2", "6"], ["3", "0"]),
    reason="Eager rounds a half to the even integer",
)
def test_halves_round_away_from_zero(parity):
    parity(round_to_a_whole_number, HALVES, expected=AWAY_FROM_ZERO)


def round_by_floor(x):
    return paddle.sign(x) * paddle.floor(paddle.abs(x) + 0.5)


def test_floor_rounds_halves_away_from_zero(parity):
    parity(round_by_floor, HALVES, expected=AWAY_FROM_ZERO)
