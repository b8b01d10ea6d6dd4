"""Builtins, strings, math and NumPy, applied to tensors."""

import math

import numpy as np
import paddle
import pytest

X = np.array([1.5, -2.25, 3.75], "float32")
Y = np.array([0.5, 4.0, -1.25], "float32")
POSITIVE = np.array([1.0, 2.0, 3.0], "float32")
GRID = np.array([[1.0, -2.0, 3.0], [4.5, 5.0, -6.5]], "float32")
INTS = np.array([7, -3, 4], "int64")
COUNT = np.array(4, "int64")
EITHER_SIGN = [(X,), (-X,)]


def len_of_a_tensor(grid):
    return grid * len(grid)


def test_len_of_a_tensor(parity):
    parity(len_of_a_tensor, GRID)


def len_of_a_dynamic_tensor(x):
    return x / len(x)


def test_len_of_a_dynamic_tensor(parity):
    parity(len_of_a_dynamic_tensor, calls=[(X,), (X[:2],)])


def float_of_one_element(x, gain):
    return x * float(gain)


def test_float_of_one_element(parity):
    parity(float_of_one_element, X, np.array([3.0], "float32"), grad=False)


def float_cuts_the_gradient(x):
    return x * float(x.sum())


def test_float_cuts_the_gradient(parity):
    parity(float_cuts_the_gradient, X)


def float_keeps_float64(x):
    return x * float(x.sum())


def test_float_keeps_float64(parity):
    parity(float_keeps_float64, X.astype("float64") / 7, grad=False)


def int_truncates_towards_zero(x):
    return x * int(x[1])


def test_int_truncates_towards_zero(parity):
    parity(int_truncates_towards_zero, X, grad=False)


def int_holds_more_than_32_bits(x):
    return x + int(x.max())


def test_int_holds_more_than_32_bits(parity):
    parity(int_holds_more_than_32_bits, INTS * 2**33)


def int_of_a_tensor_as_a_size(x, count):
    return x[:1] * paddle.ones([int(count)])


def test_int_of_a_tensor_as_a_size(parity):
    parity(int_of_a_tensor_as_a_size, calls=[(X, COUNT), (X, np.array(2, "int64"))])


def bool_of_a_tensor(x):
    return x * 2 if bool(x.sum() > 0) else x + 1


def test_bool_of_a_tensor(parity):
    parity(bool_of_a_tensor, calls=EITHER_SIGN)


def abs_of_a_tensor(x):
    return abs(x) + abs(-2)


def test_abs_of_a_tensor(parity):
    parity(abs_of_a_tensor, X)


def round_of_a_tensor_item(x):
    return x * round(x[0].item() + 1)


def test_round_of_a_tensor_item(parity):
    parity(round_of_a_tensor_item, X, grad=False)


def pow_and_divmod(x):
    whole, rest = divmod(x.shape[0] + 4, 2)
    return pow(x, whole) + rest


def test_pow_and_divmod(parity):
    parity(pow_and_divmod, X)


def sum_of_a_list_with_a_start(x, y):
    return sum([x, y], x * 2)


@pytest.mark.static
def test_sum_of_a_list_with_a_start(parity):
    parity(sum_of_a_list_with_a_start, X, Y)


def sum_over_a_tensor(grid):
    return sum(grid)


def test_sum_over_a_tensor(parity):
    parity(sum_over_a_tensor, GRID)


def max_of_two_tensors(x, y):
    return max(x.sum(), y.sum()) * 2


def test_max_of_two_tensors(parity):
    parity(max_of_two_tensors, calls=[(X, Y), (Y, X)])


def min_of_a_tensor_and_a_number(x):
    return x * min(x.sum(), 1.0)


def test_min_of_a_tensor_and_a_number(parity):
    parity(min_of_a_tensor_and_a_number, calls=EITHER_SIGN)


def max_over_a_tensor(x):
    return max(x) * 2


def test_max_over_a_tensor(parity):
    parity(max_over_a_tensor, X)


def max_of_a_dynamic_length_and_a_number(x):
    return x * max(x.shape[0], 2)


def test_max_of_a_dynamic_length_and_a_number(parity):
    parity(max_of_a_dynamic_length_and_a_number, calls=[(X,), (X[:1],)])


def any_over_tensor_conditions(x):
    return x * 2 if any(x[i] > 3 for i in range(3)) else x + 1


def test_any_over_tensor_conditions(parity):
    parity(any_over_tensor_conditions, calls=EITHER_SIGN)


def all_over_a_tensor(x):
    return x * 2 if all(x > 0) else x + 1


def test_all_over_a_tensor(parity):
    parity(all_over_a_tensor, calls=[(X,), (POSITIVE,)])


def map_and_filter(x, y):
    return list(map(paddle.tanh, filter(lambda part: part.ndim == 1, [x, y.sum(), y])))


def test_map_and_filter(parity):
    parity(map_and_filter, X, Y)


def isinstance_of_a_tensor(x):
    return x * 2 if isinstance(x, paddle.Tensor) else x + 1


def test_isinstance_of_a_tensor(parity):
    parity(isinstance_of_a_tensor, X)


def type_of_a_tensor(x):
    return x * 2 if type(x) is paddle.Tensor else x + 1


def test_type_of_a_tensor(parity):
    parity(type_of_a_tensor, X)


def isinstance_of_a_dynamic_length(x):
    return x * 2 if isinstance(x.shape[0], int) else x + 1


def test_isinstance_of_a_dynamic_length(parity):
    parity(isinstance_of_a_dynamic_length, calls=[(X,), (X[:2],)])


def hasattr_of_an_eager_method(x):
    return x * 2 if hasattr(x, "tolist") else x + 1


def test_hasattr_of_an_eager_method(parity):
    parity(hasattr_of_an_eager_method, X)


def shape_equals_a_list(grid):
    return grid * 2 if grid.shape == [2, 3] else grid + 1


def test_shape_equals_a_list(parity):
    parity(shape_equals_a_list, GRID)


def shape_is_extended_by_a_list(x):
    return x.reshape(x.shape + [1])


def test_shape_is_extended_by_a_list(parity):
    parity(shape_is_extended_by_a_list, X)


def f_string_of_a_shape(grid):
    return grid * 2, f"{grid.shape[0]}x{grid.shape[1]:03d}"


def test_f_string_of_a_shape(parity):
    parity(f_string_of_a_shape, GRID)


def f_string_of_a_value(x):
    return x * 2, f"{x.sum().item():.2f}"


@pytest.mark.modes("ast", "sot")
def test_f_string_of_a_value(parity):
    parity(f_string_of_a_value, calls=EITHER_SIGN)


def f_string_of_a_tensor(x):
    return x * 2, f"{x.sum():.1f}"


@pytest.mark.modes("ast", "sot")
def test_f_string_of_a_tensor(parity):
    parity(f_string_of_a_tensor, X)


def str_of_a_dtype(x):
    return x * 2 if str(x.dtype) == "paddle.float32" else x + 1


def test_str_of_a_dtype(parity):
    parity(str_of_a_dtype, X)


def string_methods_choose_an_operator(x, name):
    return getattr(paddle, name.strip().lower().split("_")[0])(x)


def test_string_methods_choose_an_operator(parity):
    parity(string_methods_choose_an_operator, X, " Tanh_v2 ")


def math_on_a_shape(grid):
    return grid / math.sqrt(grid.shape[-1])


@pytest.mark.static
def test_math_on_a_shape(parity):
    parity(math_on_a_shape, GRID)


def math_on_a_dynamic_length(x):
    return x / math.sqrt(x.shape[0])


def test_math_on_a_dynamic_length(parity):
    parity(math_on_a_dynamic_length, calls=[(X,), (X[:2],)])


def math_on_a_tensor(x):
    return x * math.floor(x.max())


def test_math_on_a_tensor(parity):
    parity(math_on_a_tensor, X, grad=False)


def tolist_gives_python_numbers(x):
    return x * sum(x.tolist())


def test_tolist_gives_python_numbers(parity):
    parity(tolist_gives_python_numbers, calls=EITHER_SIGN, grad=False)


def numpy_constant_becomes_a_tensor(x):
    return x + paddle.to_tensor(np.linspace(0, 1, 3, dtype="float32"))


@pytest.mark.static
def test_numpy_constant_becomes_a_tensor(parity):
    parity(numpy_constant_becomes_a_tensor, X)


def numpy_scalar_times_a_tensor(x):
    return np.float32(2.5) * x


def test_numpy_scalar_times_a_tensor(parity):
    parity(numpy_scalar_times_a_tensor, X, grad=False)


def tensor_times_a_numpy_scalar(x):
    return x * np.sqrt(2.0)


def test_tensor_times_a_numpy_scalar(parity):
    parity(tensor_times_a_numpy_scalar, X)


def tensor_plus_a_numpy_array(x):
    return x + np.array([1, 2, 3], "float32")


def test_tensor_plus_a_numpy_array(parity):
    parity(tensor_plus_a_numpy_array, X)


def numpy_product_of_a_shape(grid):
    return grid.reshape([np.prod(grid.shape)])


def test_numpy_product_of_a_shape(parity):
    parity(numpy_product_of_a_shape, GRID)


def round_trip_through_numpy(x):
    return x + paddle.to_tensor(np.sort(x.numpy()))


def test_round_trip_through_numpy(parity):
    parity(round_trip_through_numpy, calls=EITHER_SIGN, grad=False)


def numpy_cuts_the_gradient(x):
    return x * paddle.to_tensor(x.numpy())


def test_numpy_cuts_the_gradient(parity):
    parity(numpy_cuts_the_gradient, X)


def numpy_method_on_the_values(x):
    return x * float(x.numpy().std())


def test_numpy_method_on_the_values(parity):
    parity(numpy_method_on_the_values, X, grad=False)


def numpy_array_written_in_a_branch(x):
    gains = np.ones(3, "float32")
    if x.sum() > 0:
        gains[0] = 5
    return x * paddle.to_tensor(gains)


def test_numpy_array_written_in_a_branch(parity):
    parity(numpy_array_written_in_a_branch, calls=EITHER_SIGN)


def numpy_index_array(x):
    return x[np.array([2, 0, 0])]


def test_numpy_index_array(parity):
    parity(numpy_index_array, X)
