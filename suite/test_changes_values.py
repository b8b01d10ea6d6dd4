"""What an upgrade changes in eager: values, shapes and errors. Each cause has its three rows."""

import numpy as np
import paddle
import paddle.nn.functional as F
import pytest

pytestmark = [pytest.mark.full, pytest.mark.modes("eager")]

HALVES = np.float32([0.5, 1.5, 2.5, -2.5])
WITH_NAN = np.float32([1, np.nan, 3])
MATRIX = np.float32([[1, 2], [3, 4]])
OTHER_MATRIX = np.float32([[2, -1], [0.5, 3]])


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


def test_uniform_with_its_default_range(parity):
    parity(lambda: paddle.uniform([4096]), random=True)


def test_uniform_from_zero(parity):
    parity(lambda: paddle.uniform([4096], min=0.0), random=True)


def test_uniform_from_minus_one(parity):
    parity(lambda: paddle.uniform([4096], min=-1.0), random=True)


def truncated_normal(**arguments):
    initializer = paddle.nn.initializer.TruncatedNormal(**arguments)
    return paddle.create_parameter([20000], "float32", default_initializer=initializer).detach()


def test_truncated_normal_with_a_small_std(parity):
    parity(lambda: truncated_normal(std=0.02), random=True)


def test_truncated_normal_with_a_std_of_one(parity):
    parity(lambda: truncated_normal(std=1.0), random=True)


def test_truncated_normal_scaled_afterwards(parity):
    parity(lambda: truncated_normal() * 0.02, random=True)


def max_that_skips_nan(x):
    return paddle.where(paddle.isnan(x), paddle.full_like(x, -np.inf), x).max()


def test_max_over_a_nan(parity):
    parity(lambda x: x.max(), WITH_NAN, grad=False)


def test_max_over_an_infinity(parity):
    parity(lambda x: x.max(), np.float32([1, np.inf, 3]), grad=False)


def test_max_that_skips_nan(parity):
    parity(max_that_skips_nan, WITH_NAN, grad=False)


def test_maximum_with_nan_first(parity):
    parity(lambda x: paddle.maximum(x, paddle.ones_like(x)), WITH_NAN, grad=False)


def test_maximum_with_nan_second(parity):
    parity(lambda x: paddle.maximum(paddle.ones_like(x), x), WITH_NAN, grad=False)


def test_fmax_with_nan_first(parity):
    parity(lambda x: paddle.fmax(x, paddle.ones_like(x)), WITH_NAN, grad=False)


def test_angle_of_nan(parity):
    parity(lambda x: paddle.angle(x), WITH_NAN, grad=False)


def test_angle_of_numbers(parity):
    parity(lambda x: paddle.angle(x), HALVES, grad=False)


def test_angle_after_nan_to_num(parity):
    parity(lambda x: paddle.angle(paddle.nan_to_num(x)), WITH_NAN, grad=False)


def digamma_with_nan_at_zero(x):
    return paddle.where(x == 0, paddle.full_like(x, np.nan), paddle.digamma(x))


def test_digamma_of_zero(parity):
    parity(lambda x: paddle.digamma(x), np.float32([0, 1]), grad=False)


def test_digamma_of_a_negative_integer(parity):
    parity(lambda x: paddle.digamma(x), np.float32([-1, 1]), grad=False)


def test_digamma_with_nan_at_zero(parity):
    parity(digamma_with_nan_at_zero, np.float32([0, 1]), grad=False)


def step(x, y):
    return paddle.heaviside(x, y)


def test_heaviside_of_fewer_axes(parity):
    parity(step, np.float32([-1, 0]), MATRIX, grad=False)


def test_heaviside_of_as_many_axes(parity):
    parity(step, np.float32([[-1, 0]]), MATRIX, grad=False)


def test_heaviside_after_a_broadcast(parity):
    parity(lambda x, y: step(x.expand_as(y), y), np.float32([-1, 0]), MATRIX, grad=False)


TALL_SYSTEM = np.float32([[1], [1]]), np.float32([[1], [3]])


def residuals_from_the_solution(a, b):
    solution = paddle.linalg.lstsq(a, b)[0]
    return ((a @ solution - b) ** 2).sum(-2)


def test_lstsq_residuals(parity):
    parity(lambda a, b: paddle.linalg.lstsq(a, b)[1], *TALL_SYSTEM, grad=False)


def test_lstsq_residuals_by_svd(parity):
    parity(lambda a, b: paddle.linalg.lstsq(a, b, driver="gelsd")[1], *TALL_SYSTEM, grad=False)


def test_residuals_from_the_solution(parity):
    parity(residuals_from_the_solution, *TALL_SYSTEM, grad=False)


def lu_info(x):
    return paddle.linalg.lu(x, get_infos=True)[2]


def test_lu_info_of_one_matrix(parity):
    parity(lu_info, MATRIX, grad=False)


def test_lu_info_of_a_batch(parity):
    parity(lu_info, np.stack([MATRIX, OTHER_MATRIX]), grad=False)


def test_lu_info_as_a_vector(parity):
    parity(lambda x: lu_info(x).reshape([-1]), MATRIX, grad=False)


WITH_INFINITY = np.float32([1, 2, 3, np.inf])


def test_median_over_an_infinity(parity):
    parity(lambda x: paddle.median(x), WITH_INFINITY, grad=False)


def test_median_over_a_large_number(parity):
    parity(lambda x: paddle.median(x), np.float32([1, 2, 3, 1e30]), grad=False)


def test_median_after_a_clip(parity):
    parity(lambda x: paddle.median(x.clip(-1e30, 1e30)), WITH_INFINITY, grad=False)


def test_nonzero_as_a_tuple(parity):
    parity(lambda x: paddle.nonzero(x > 1, as_tuple=True), MATRIX, grad=False)


def test_nonzero_as_a_matrix(parity):
    parity(lambda x: paddle.nonzero(x > 1), MATRIX, grad=False)


def test_nonzero_split_into_columns(parity):
    parity(lambda x: paddle.nonzero(x > 1).split(x.ndim, axis=1), MATRIX, grad=False)


def test_one_norm_over_two_axes(parity):
    parity(lambda x: paddle.linalg.norm(x, p=1, axis=[0, 1]), MATRIX, grad=False)


def test_one_norm_over_one_axis(parity):
    parity(lambda x: paddle.linalg.norm(x, p=1, axis=0), MATRIX, grad=False)


def test_one_norm_over_flattened_axes(parity):
    parity(lambda x: paddle.linalg.norm(x.flatten(0, 1), p=1, axis=0), MATRIX, grad=False)


def test_default_norm_over_two_axes(parity):
    parity(lambda x: paddle.linalg.norm(x, axis=[0, 1]), MATRIX, grad=False)


def test_default_norm_over_all_axes(parity):
    parity(lambda x: paddle.linalg.norm(x), MATRIX, grad=False)


def test_frobenius_norm_over_two_axes(parity):
    parity(lambda x: paddle.linalg.norm(x, p="fro", axis=[0, 1]), MATRIX, grad=False)


def test_variance_of_one_row(parity):
    parity(lambda x: paddle.var(x, axis=0), MATRIX[:1], grad=False)


def test_variance_of_two_rows(parity):
    parity(lambda x: paddle.var(x, axis=0), MATRIX, grad=False)


def test_variance_that_is_biased_for_one_row(parity):
    parity(lambda x: paddle.var(x, axis=0, unbiased=x.shape[0] > 1), MATRIX[:1], grad=False)


def test_trace_with_falling_axes(parity):
    parity(lambda x: paddle.trace(x, offset=1, axis1=1, axis2=0), MATRIX, grad=False)


def test_trace_with_falling_axes_and_no_offset(parity):
    parity(lambda x: paddle.trace(x, offset=0, axis1=1, axis2=0), MATRIX, grad=False)


def test_trace_with_rising_axes(parity):
    parity(lambda x: paddle.trace(x, offset=1, axis1=0, axis2=1), MATRIX, grad=False)


def test_unique_over_a_nan(parity):
    parity(lambda x: paddle.unique(x), WITH_NAN, grad=False)


def test_unique_over_an_infinity(parity):
    parity(lambda x: paddle.unique(x), WITH_INFINITY, grad=False)


def test_unique_without_the_nans(parity):
    parity(lambda x: paddle.unique(x[~paddle.isnan(x)]), WITH_NAN, grad=False)


def cosine_of_flattened_matrices(x, y):
    return F.cosine_similarity(x.flatten(), y.flatten(), axis=0)


def test_cosine_over_two_axes(parity):
    parity(lambda x, y: F.cosine_similarity(x, y, axis=[0, 1]), MATRIX, OTHER_MATRIX)


def test_cosine_over_one_axis(parity):
    parity(lambda x, y: F.cosine_similarity(x, y, axis=0), MATRIX, OTHER_MATRIX)


def test_cosine_of_flattened_matrices(parity):
    parity(cosine_of_flattened_matrices, MATRIX, OTHER_MATRIX)


def test_cosine_with_one_column(parity):
    parity(lambda x, y: F.cosine_similarity(x, y), MATRIX, OTHER_MATRIX[:, :1], grad=False)


def test_cosine_with_one_row(parity):
    parity(lambda x, y: F.cosine_similarity(x, y), MATRIX, OTHER_MATRIX[:1], grad=False)


def test_cosine_with_an_expanded_column(parity):
    parity(
        lambda x, y: F.cosine_similarity(x, y.expand_as(x)), MATRIX, OTHER_MATRIX[:, :1], grad=False
    )


def test_hardshrink_at_its_threshold(parity):
    parity(lambda x: F.hardshrink(x), HALVES)


def test_hardshrink_beside_its_threshold(parity):
    parity(lambda x: F.hardshrink(x, threshold=0.6), HALVES)


def test_hardshrink_by_where(parity):
    parity(lambda x: paddle.where(x.abs() > 0.5, x, paddle.zeros_like(x)), HALVES)


IMAGE = np.arange(9, dtype="float32").reshape(1, 1, 3, 3)


def test_max_pool_with_mask_and_ceil_mode(parity):
    parity(lambda x: F.max_pool2d(x, 2, return_mask=True, ceil_mode=True), IMAGE, grad=False)


def test_max_pool_with_ceil_mode_alone(parity):
    parity(lambda x: F.max_pool2d(x, 2, ceil_mode=True), IMAGE, grad=False)


def test_max_pool_with_mask_alone(parity):
    parity(lambda x: F.max_pool2d(x, 2, return_mask=True, ceil_mode=False), IMAGE, grad=False)


LOGITS_AND_LABELS = np.float32([[1, 2, 3], [1, 0, -1]]), np.int64([2, 1])


def smoothed_loss_with_ignore_index(logits, labels):
    return F.cross_entropy(logits, labels, ignore_index=255, label_smoothing=0.1)


def test_smoothed_loss_with_ignore_index(parity):
    parity(smoothed_loss_with_ignore_index, *LOGITS_AND_LABELS)


def test_hard_loss_with_ignore_index(parity):
    parity(lambda x, y: F.cross_entropy(x, y, ignore_index=255), *LOGITS_AND_LABELS)


def test_smoothed_loss_without_ignore_index(parity):
    parity(lambda x, y: F.cross_entropy(x, y, label_smoothing=0.1), *LOGITS_AND_LABELS)


def copy_as_a_statement(x, y):
    x.copy_(y, True)
    return x


def test_result_of_copy(parity):
    parity(lambda x, y: x.copy_(y, True), MATRIX, OTHER_MATRIX, grad=False)


def test_result_of_set_value(parity):
    parity(lambda x, y: x.set_value(y), MATRIX, OTHER_MATRIX, grad=False)


def test_copy_as_a_statement(parity):
    parity(copy_as_a_statement, MATRIX, OTHER_MATRIX, grad=False)


def test_type_of_topk(parity):
    parity(lambda x: type(paddle.topk(x, 1)) is tuple, MATRIX, grad=False)


def test_topk_is_an_instance_of_tuple(parity):
    parity(lambda x: isinstance(paddle.topk(x, 1), tuple), MATRIX, grad=False)


def test_topk_as_a_plain_tuple(parity):
    parity(lambda x: type(tuple(paddle.topk(x, 1))) is tuple, MATRIX, grad=False)


def batch_norm_after_train(x):
    layer = paddle.nn.BatchNorm(2, is_test=True)
    layer.train()
    return layer(x)


def test_batch_norm_for_a_test(parity):
    parity(lambda x: paddle.nn.BatchNorm(2, is_test=True)(x), MATRIX, grad=False)


def test_batch_norm_for_training(parity):
    parity(lambda x: paddle.nn.BatchNorm(2, is_test=False)(x), MATRIX, grad=False)


def test_batch_norm_after_train(parity):
    parity(batch_norm_after_train, MATRIX, grad=False)


def bernoulli_assigned(x):
    paddle.assign(paddle.bernoulli(paddle.full_like(x, 1.0)), x)
    return x


def test_bernoulli_in_place(parity):
    parity(lambda x: x.clone().bernoulli_(1.0), MATRIX, grad=False)


def test_bernoulli_out_of_place(parity):
    parity(lambda x: paddle.bernoulli(paddle.full_like(x, 1.0)), MATRIX, grad=False)


def test_bernoulli_assigned(parity):
    parity(bernoulli_assigned, MATRIX, grad=False)


def after_a_fill_in_place(x, mask):
    y = x.clone()
    y.masked_fill_(mask, 5.0)
    return y


COLUMN_MASK = np.array([[True], [False]])


def test_fill_in_place_with_a_larger_mask(parity):
    parity(after_a_fill_in_place, MATRIX[0], COLUMN_MASK, grad=False)


def test_fill_in_place_with_a_smaller_mask(parity):
    parity(after_a_fill_in_place, MATRIX, COLUMN_MASK, grad=False)


def test_fill_out_of_place_with_a_larger_mask(parity):
    parity(lambda x, mask: x.masked_fill(mask, 5.0), MATRIX[0], COLUMN_MASK, grad=False)


def mean_with_two(x):
    return paddle.put_along_axis(x, paddle.to_tensor([0]), paddle.full([1], 2, x.dtype), 0, "mean")


def mean_with_two_in_floats(x):
    return mean_with_two(x.astype("float64")).astype(x.dtype)


def test_negative_mean_of_integers(parity):
    parity(mean_with_two, np.int64([-7, 1]))


def test_positive_mean_of_integers(parity):
    parity(mean_with_two, np.int64([7, 1]))


def test_negative_mean_by_way_of_floats(parity):
    parity(mean_with_two_in_floats, np.int64([-7, 1]))


def product_with_ones(x, rows):
    return paddle.matmul(x, paddle.ones([rows, 4]))


def product_or_zeros(x, rows):
    return product_with_ones(x, rows) if rows else paddle.zeros([x.shape[0], 4])


def test_product_with_an_empty_weight(parity):
    parity(lambda x: list(product_with_ones(x, 0).shape), MATRIX, grad=False)


def test_product_with_a_weight_that_fits(parity):
    parity(lambda x: list(product_with_ones(x, 2).shape), MATRIX, grad=False)


def test_zeros_for_an_empty_weight(parity):
    parity(lambda x: list(product_or_zeros(x, 0).shape), MATRIX, grad=False)
