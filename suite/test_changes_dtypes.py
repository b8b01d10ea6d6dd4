"""What an upgrade changes in eager: dtypes, promotion and casts. Each cause has its three rows."""

import numpy as np
import paddle
import paddle.nn.functional as F
import pytest

pytestmark = [pytest.mark.full, pytest.mark.modes("eager")]

FLOAT32 = np.float32([0.3, 0.85])
FLOAT64 = np.float64([0.3, 0.1])
COMPLEX64 = np.complex64([1 + 2j, 3j])
INT32 = np.int32([2, 5])
INT64 = np.int64([7, -2])
MASK = np.array([True, False])
ZERO_DIM_FLOAT32 = np.array(0.85, "float32")
ZERO_DIM_FLOAT64 = np.array(0.85, "float64")
ZERO_DIM_INT64 = np.array(2, "int64")
IDENTITY = np.eye(2, dtype="float32")
GROUP = np.float64([[[0.3, 0.31]]])


def test_float32_times_zero_dim_float64(parity):
    parity(lambda x, s: x * s, FLOAT32, ZERO_DIM_FLOAT64)


def test_float32_times_float64(parity):
    parity(lambda x, s: x * s, FLOAT32, np.float64([0.85]))


def test_float32_widened_for_zero_dim_float64(parity):
    parity(lambda x, s: x.astype(s.dtype) * s, FLOAT32, ZERO_DIM_FLOAT64)


def test_integers_times_zero_dim_float(parity):
    parity(lambda x, s: x * s, INT64, ZERO_DIM_FLOAT32, grad=False)


def test_zero_dim_float_times_integers(parity):
    parity(lambda x, s: s * x, INT64, ZERO_DIM_FLOAT32, grad=False)


def test_integers_cast_for_zero_dim_float(parity):
    parity(lambda x, s: x.astype(s.dtype) * s, INT64, ZERO_DIM_FLOAT32, grad=False)


def test_float32_divided_by_float64(parity):
    parity(lambda x, y: x / y, FLOAT32, FLOAT64)


def test_float64_divided_by_float32(parity):
    parity(lambda x, y: y / x, FLOAT32, FLOAT64)


def test_float32_divided_by_narrowed_float64(parity):
    parity(lambda x, y: x / y.astype(x.dtype), FLOAT32, FLOAT64)


def test_int32_floor_divided_by_zero_dim_int64(parity):
    parity(lambda x, s: x // s, INT32, ZERO_DIM_INT64)


def test_int32_floor_divided_by_a_python_int(parity):
    parity(lambda x: x // 2, INT32)


def test_int32_floor_divided_by_a_cast_divisor(parity):
    parity(lambda x, s: x // s.astype(x.dtype), INT32, ZERO_DIM_INT64)


def test_float32_added_to_float64_in_place(parity):
    parity(lambda x, y: x.add_(y), FLOAT64, FLOAT32, grad=False)


def test_float64_added_to_float64_in_place(parity):
    parity(lambda x, y: x.add_(y), FLOAT64, FLOAT64 + 1, grad=False)


def test_cast_float32_added_to_float64_in_place(parity):
    parity(lambda x, y: x.add_(y.astype(x.dtype)), FLOAT64, FLOAT32, grad=False)


def test_gradient_of_complex_added_in_place(parity):
    parity(lambda x, y: x.clone().add_(y), FLOAT32, COMPLEX64)


def test_gradient_of_complex_added(parity):
    parity(lambda x, y: x + y, FLOAT32, COMPLEX64)


def test_gradient_of_complex_added_after_a_cast(parity):
    parity(lambda x, y: x.astype(y.dtype).add_(y), FLOAT32, COMPLEX64)


def test_bitwise_and_of_two_dtypes_in_place(parity):
    parity(lambda x, y: x.bitwise_and_(y), INT64, INT32)


def test_bitwise_and_of_one_dtype_in_place(parity):
    parity(lambda x, y: x.bitwise_and_(y), INT64, INT64 + 1)


def test_bitwise_and_in_place_after_a_cast(parity):
    parity(lambda x, y: x.bitwise_and_(y.astype(x.dtype)), INT64, INT32)


def test_one_minus_a_mask(parity):
    parity(lambda mask: 1 - mask, MASK)


def test_float_one_minus_a_mask(parity):
    parity(lambda mask: 1.0 - mask, MASK)


def test_one_minus_a_cast_mask(parity):
    parity(lambda mask: 1 - mask.astype("int64"), MASK)


def test_mask_divided_by_a_mask(parity):
    parity(lambda x, y: x / y, MASK, np.array([True, True]))


def test_mask_divided_by_a_python_int(parity):
    parity(lambda x: x / 1, MASK)


def test_cast_mask_divided_by_a_cast_mask(parity):
    parity(lambda x, y: x.astype("float32") / y.astype("float32"), MASK, np.array([True, True]))


def test_float64_plus_a_tenth(parity):
    parity(lambda x: x + 0.1, FLOAT64)


def test_float64_plus_a_half(parity):
    parity(lambda x: x + 0.5, FLOAT64)


def test_float64_plus_a_tenth_as_a_tensor(parity):
    parity(lambda x: x + paddle.full([], 0.1, "float64"), FLOAT64)


def test_floor_after_division_by_a_tenth(parity):
    parity(lambda x: paddle.floor(x / 0.1), np.float64([0.3, 0.7]), grad=False)


def test_floor_after_division_by_an_eighth(parity):
    parity(lambda x: paddle.floor(x / 0.125), np.float64([0.3, 0.7]), grad=False)


def test_floor_after_product_with_the_reciprocal(parity):
    parity(lambda x: paddle.floor(x * (1 / 0.1)), np.float64([0.3, 0.7]), grad=False)


def test_leaky_relu_of_float64(parity):
    parity(lambda x: F.leaky_relu(x, 0.01), -FLOAT64)


def test_leaky_relu_of_float64_with_an_exact_slope(parity):
    parity(lambda x: F.leaky_relu(x, 0.25), -FLOAT64)


def test_leaky_relu_of_float64_with_a_rounded_slope(parity):
    parity(lambda x: F.leaky_relu(x, float(np.float32(0.01))), -FLOAT64)


def test_where_with_a_python_float(parity):
    parity(lambda mask, x: paddle.where(mask, x, 0.0), MASK, FLOAT32)


def test_where_with_a_float32_tensor(parity):
    parity(lambda mask, x: paddle.where(mask, x, paddle.zeros_like(x)), MASK, FLOAT32)


def test_where_with_a_float64_tensor(parity):
    parity(lambda mask, x: paddle.where(mask, x, paddle.full([], 0.0, "float64")), MASK, FLOAT32)


def divided_towards_zero(x, y):
    return paddle.divide(x.astype("float64"), y.astype("float64")).astype(x.dtype)


def test_divide_of_integers(parity):
    parity(lambda x, y: paddle.divide(x, y), INT64, np.int64([2, 4]))


def test_division_operator_on_integers(parity):
    parity(lambda x, y: x / y, INT64, np.int64([2, 4]))


def test_integers_divided_towards_zero(parity):
    parity(divided_towards_zero, INT64, np.int64([2, 4]))


def test_variance_of_integers(parity):
    parity(lambda x: paddle.var(x, unbiased=False), INT64)


def test_variance_of_floats(parity):
    parity(lambda x: paddle.var(x, unbiased=False), FLOAT32)


def test_variance_of_cast_integers(parity):
    parity(lambda x: paddle.var(x.astype("float32"), unbiased=False), INT64)


def test_integers_clipped_to_a_float(parity):
    parity(lambda x: paddle.clip(x, max=0.5), INT64)


def test_floats_clipped_to_a_float(parity):
    parity(lambda x: paddle.clip(x, max=0.5), FLOAT32)


def test_integers_clipped_to_an_int(parity):
    parity(lambda x: paddle.clip(x, max=int(0.5)), INT64)


def test_cumsum_of_int32(parity):
    parity(lambda x: paddle.cumsum(x), INT32)


def test_cumsum_of_int64(parity):
    parity(lambda x: paddle.cumsum(x), INT64)


def test_cumsum_of_int32_with_a_dtype(parity):
    parity(lambda x: paddle.cumsum(x, dtype="int32"), INT32)


def test_shape_as_a_tensor(parity):
    parity(lambda x: paddle.shape(x), FLOAT32, grad=False)


def test_shape_passed_on_as_a_shape(parity):
    parity(lambda x: paddle.ones(paddle.shape(x)), FLOAT32, grad=False)


def test_shape_cast_to_int32(parity):
    parity(lambda x: paddle.shape(x).astype("int32"), FLOAT32, grad=False)


def test_matrix_rank(parity):
    parity(lambda x: paddle.linalg.matrix_rank(x), IDENTITY, grad=False)


def test_matrix_rank_as_a_python_int(parity):
    parity(lambda x: int(paddle.linalg.matrix_rank(x)), IDENTITY, grad=False)


def test_matrix_rank_cast_to_int32(parity):
    parity(lambda x: paddle.linalg.matrix_rank(x).astype("int32"), IDENTITY, grad=False)


def test_rank_from_gels(parity):
    parity(lambda x: paddle.linalg.lstsq(x, x, driver="gels")[2], IDENTITY, grad=False)


def test_solution_from_gels(parity):
    parity(lambda x: paddle.linalg.lstsq(x, x, driver="gels")[0], IDENTITY, grad=False)


def test_rank_from_gelsy(parity):
    parity(lambda x: paddle.linalg.lstsq(x, x, driver="gelsy")[2], IDENTITY, grad=False)


def test_quantile_of_float32(parity):
    parity(lambda x: paddle.quantile(x, 0.5), FLOAT32)


def test_quantile_of_float64(parity):
    parity(lambda x: paddle.quantile(x, 0.5), FLOAT64)


def test_quantile_of_float32_cast_to_float64(parity):
    parity(lambda x: paddle.quantile(x.astype("float64"), 0.5), FLOAT32)


def test_frequencies_in_float64(parity):
    parity(lambda: paddle.fft.fftfreq(3, dtype="float64"))


def test_frequencies_in_the_default_dtype(parity):
    parity(lambda: paddle.fft.fftfreq(3))


def test_frequencies_in_float32(parity):
    parity(lambda: paddle.fft.fftfreq(3, dtype="float32"))


def histogram_or_zeros(x):
    return paddle.histogram(x, 2) if x.size else paddle.zeros([2], "int64")


def test_dtype_of_an_empty_histogram(parity):
    parity(lambda x: str(paddle.histogram(x, 2).dtype), np.float32([]), grad=False)


def test_dtype_of_a_histogram(parity):
    parity(lambda x: str(paddle.histogram(x, 2).dtype), FLOAT32, grad=False)


def test_empty_histogram_made_of_zeros(parity):
    parity(histogram_or_zeros, np.float32([]), grad=False)


def test_full_of_true(parity):
    parity(lambda: paddle.full([2], True))


def test_full_of_one(parity):
    parity(lambda: paddle.full([2], 1))


def test_full_of_true_with_a_dtype(parity):
    parity(lambda: paddle.full([2], True, "float32"))


def test_assign_of_python_floats(parity):
    parity(lambda: paddle.assign([0.1]))


def test_assign_of_python_ints(parity):
    parity(lambda: paddle.assign([1]))


def test_assign_of_a_float32_array(parity):
    parity(lambda: paddle.assign(np.float32([0.1])))


def test_range_to_an_int16_tensor(parity):
    parity(lambda end: paddle.arange(1, end), np.array(4, "int16"))


def test_range_to_an_int32_tensor(parity):
    parity(lambda end: paddle.arange(1, end), np.array(4, "int32"))


def test_range_to_a_cast_int16_tensor(parity):
    parity(lambda end: paddle.arange(1, end.astype("int64")), np.array(4, "int16"))


def through_bfloat16(x):
    return x.astype("bfloat16").astype("float32")


def without_low_bits(x, count):
    return (x.view("int32") & paddle.full([], -(2**count), "int32")).view("float32")


def test_cast_to_bfloat16(parity):
    parity(through_bfloat16, np.float32([1.007, -2.51]), grad=False)


def test_exact_cast_to_bfloat16(parity):
    parity(through_bfloat16, np.float32([1.0078125, -2.5]), grad=False)


def test_truncated_cast_to_bfloat16(parity):
    parity(
        lambda x: through_bfloat16(without_low_bits(x, 16)), np.float32([1.007, -2.51]), grad=False
    )


def through_float16(x):
    return x.astype("float16").astype("float32")


def test_cast_to_float16(parity):
    parity(through_float16, np.float32([1.0007, -2.5013]), grad=False)


def test_exact_cast_to_float16(parity):
    parity(through_float16, np.float32([1.25, -2.5]), grad=False)


def test_truncated_cast_to_float16(parity):
    parity(
        lambda x: through_float16(without_low_bits(x, 13)),
        np.float32([1.0007, -2.5013]),
        grad=False,
    )


def after_to(x):
    y = x.clone()
    y.to("float64")
    return y * 2


def after_astype(x):
    y = x.clone()
    y.astype("float64")
    return y * 2


def assigned_from_to(x):
    y = x.clone()
    y = y.to("float64")
    return y * 2


def test_tensor_after_to(parity):
    parity(after_to, FLOAT32, grad=False)


def test_tensor_after_astype(parity):
    parity(after_astype, FLOAT32, grad=False)


def test_tensor_assigned_from_to(parity):
    parity(assigned_from_to, FLOAT32, grad=False)


def held_as_bfloat16(values):
    return paddle.to_tensor(values, "bfloat16").astype("float32")


def truncated(values):
    return (np.float32(values).view("int32") & -(2**16)).view("float32")


def test_list_to_bfloat16(parity):
    parity(lambda: held_as_bfloat16([1.007]))


def test_exact_list_to_bfloat16(parity):
    parity(lambda: held_as_bfloat16([1.0078125]))


def test_truncated_list_to_bfloat16(parity):
    parity(lambda: held_as_bfloat16(truncated([1.007])))


def test_tiny_float_equals_zero(parity):
    parity(lambda x, y: x == y, np.float32([1e-9, 0]), np.float32([0, 0]), grad=False)


def test_small_float_equals_zero(parity):
    parity(lambda x, y: x == y, np.float32([1e-7, 0]), np.float32([0, 0]), grad=False)


def test_tiny_float_is_near_zero(parity):
    parity(
        lambda x, y: paddle.abs(x - y) < 1e-8, np.float32([1e-9, 0]), np.float32([0, 0]), grad=False
    )


def test_outer_of_floats_and_integers(parity):
    parity(lambda x, y: paddle.outer(x, y), FLOAT32, INT64)


def test_outer_of_floats(parity):
    parity(lambda x, y: paddle.outer(x, y), FLOAT32, FLOAT32 + 1)


def test_outer_of_floats_and_cast_integers(parity):
    parity(lambda x, y: paddle.outer(x, y.astype(x.dtype)), FLOAT32, INT64)


def test_sum_of_an_empty_mask(parity):
    parity(lambda x: paddle.sum(x), MASK[:0])


def test_sum_of_a_mask(parity):
    parity(lambda x: paddle.sum(x), MASK)


def test_sum_of_an_empty_mask_made_zero(parity):
    parity(lambda x: paddle.sum(x) if x.size else paddle.zeros([], "int64"), MASK[:0])


def test_floor_of_integers(parity):
    parity(lambda x: paddle.floor(x), INT64)


def test_floor_of_floats(parity):
    parity(lambda x: paddle.floor(x), FLOAT32, grad=False)


def test_floor_of_cast_integers(parity):
    parity(lambda x: paddle.floor(x.astype("float32")), INT64)


def test_variance_of_complex_numbers(parity):
    parity(lambda x: paddle.var(x), COMPLEX64, grad=False)


def test_variance_of_real_parts(parity):
    parity(lambda x: paddle.var(paddle.real(x)), COMPLEX64, grad=False)


def test_variance_of_both_parts(parity):
    parity(lambda x: paddle.var(paddle.real(x)) + paddle.var(paddle.imag(x)), COMPLEX64, grad=False)


def group_normalized(x, epsilon):
    layer = paddle.nn.GroupNorm(1, 1, epsilon)
    layer.to(dtype="float64")
    return layer(x)


def test_group_norm_of_float64(parity):
    parity(lambda x: group_normalized(x, 1e-5), GROUP, grad=False)


def test_group_norm_of_float64_with_an_exact_epsilon(parity):
    parity(lambda x: group_normalized(x, 2**-16), GROUP, grad=False)


def test_group_norm_of_float64_with_a_rounded_epsilon(parity):
    parity(lambda x: group_normalized(x, float(np.float32(1e-5))), GROUP, grad=False)
