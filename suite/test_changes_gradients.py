"""What an upgrade changes in eager: gradients. Each cause has its three rows."""

import numpy as np
import paddle
import paddle.nn.functional as F
import pytest
from paddle import nn

pytestmark = [pytest.mark.full, pytest.mark.modes("eager")]

TIED = np.float32([1, 3, 3])
DISTINCT = np.float32([1, 4, 2.5])
TABLE = np.float32([[1, 2, 3], [4, 5, 6]])


def max_and_min(x):
    return x.max(), (-x).min()


def max_with_the_whole_gradient_for_each_tie(x):
    top = x.detach().max()
    return top + ((x - x.detach()) * (x == top).astype(x.dtype)).sum()


def test_max_of_tied_values(parity):
    parity(max_and_min, TIED)


def test_max_of_distinct_values(parity):
    parity(max_and_min, DISTINCT)


def test_max_with_one_rule_for_ties(parity):
    parity(lambda x: (paddle.amax(x), max_with_the_whole_gradient_for_each_tie(x)), TIED)


def larger_and_smaller(x, y):
    return paddle.maximum(x, y), paddle.minimum(x, y)


def larger_and_smaller_by_where(x, y):
    return paddle.where(x > y, x, y), paddle.where(x < y, x, y)


def test_maximum_of_equal_operands(parity):
    parity(larger_and_smaller, TIED, np.float32([2, 3, 2]))


def test_maximum_of_unequal_operands(parity):
    parity(larger_and_smaller, TIED, np.float32([2, 4, 2]))


def test_maximum_by_where(parity):
    parity(larger_and_smaller_by_where, TIED, np.float32([2, 3, 2]))


AT_THE_BOUNDS = np.float32([-1, 0, 0.5, 1, 2])


def clipped(x):
    return x.clip(0, 1)


def clipped_with_no_gradient_at_the_bounds(x):
    return paddle.where((x > 0) & (x < 1), x, x.detach().clip(0, 1))


def test_clip_of_values_at_the_bounds(parity):
    parity(clipped, AT_THE_BOUNDS)


def test_clip_of_values_near_the_bounds(parity):
    parity(clipped, np.float32([-0.01, 0.01, 0.5, 0.99, 1.01]))


def test_clip_with_no_gradient_at_the_bounds(parity):
    parity(clipped_with_no_gradient_at_the_bounds, AT_THE_BOUNDS)


def test_remainder_in_a_sum(parity):
    parity(lambda x: x + x % 2, DISTINCT)


def test_floor_division_in_a_sum(parity):
    parity(lambda x: x + x // 2, DISTINCT)


def test_detached_remainder_in_a_sum(parity):
    parity(lambda x: x + (x % 2).detach(), DISTINCT)


REPEATED_MIDDLE = np.float32([1, 2, 2, 2, 5])


def median_by_topk(x):
    count = x.shape[0]
    lower_half, _ = paddle.topk(x, count // 2 + 1, largest=False)
    return lower_half[(count - 1) // 2 :].mean()


def test_median_of_a_repeated_value(parity):
    parity(lambda x: paddle.median(x), REPEATED_MIDDLE)


def test_median_of_distinct_values(parity):
    parity(lambda x: paddle.median(x), DISTINCT)


def test_median_by_topk(parity):
    parity(median_by_topk, REPEATED_MIDDLE)


WITH_A_ZERO = np.float32([0, 1.5, 2])


def test_polynomial_at_zero(parity):
    parity(lambda x: x**0 + x**2, WITH_A_ZERO)


def test_polynomial_away_from_zero(parity):
    parity(lambda x: x**0 + x**2, DISTINCT)


def test_polynomial_with_a_constant_term(parity):
    parity(lambda x: paddle.ones_like(x) + x**2, WITH_A_ZERO)


EXPONENTS = np.float32([2, 3, 0.5])


def power_with_no_gradient_at_zero(x, y):
    safe = paddle.where(x == 0, paddle.ones_like(x), x)
    return paddle.where(x == 0, (x**y).detach(), safe**y)


def test_zero_to_a_tensor_power(parity):
    parity(lambda x, y: x**y, WITH_A_ZERO, EXPONENTS)


def test_positive_base_to_a_tensor_power(parity):
    parity(lambda x, y: x**y, DISTINCT, EXPONENTS)


def test_power_with_no_gradient_at_zero(parity):
    parity(power_with_no_gradient_at_zero, WITH_A_ZERO, EXPONENTS)


NOT_ALL_PROBABILITIES = np.float32([-0.5, 0.25, 2])


def test_logit_outside_its_domain(parity):
    parity(lambda x: paddle.logit(x), NOT_ALL_PROBABILITIES)


def test_logit_of_probabilities(parity):
    parity(lambda x: paddle.logit(x), np.float32([0.1, 0.25, 0.9]))


def test_logit_with_eps(parity):
    parity(lambda x: paddle.logit(x, eps=1e-3), NOT_ALL_PROBABILITIES)


def lgamma_with_no_gradient_at_zero(x):
    safe = paddle.where(x == 0, paddle.ones_like(x), x)
    return paddle.where(x == 0, paddle.lgamma(x.detach()), paddle.lgamma(safe))


def test_lgamma_at_zero(parity):
    parity(lambda x: paddle.lgamma(x), WITH_A_ZERO)


def test_lgamma_away_from_zero(parity):
    parity(lambda x: paddle.lgamma(x), DISTINCT)


def test_lgamma_with_no_gradient_at_zero(parity):
    parity(lgamma_with_no_gradient_at_zero, WITH_A_ZERO)


PICKED = np.int64([1, 0])


def columns_and_areas(x, index):
    return paddle.index_select(x, index, axis=1), paddle.trapezoid(x.T, axis=0)


def test_gather_of_columns(parity):
    parity(lambda x, index: paddle.gather(x, index, axis=1), TABLE, PICKED)


def test_gather_of_rows(parity):
    parity(lambda x, index: paddle.gather(x, index, axis=0), TABLE, PICKED)


def test_columns_by_index_select(parity):
    parity(columns_and_areas, TABLE, PICKED)


def root_of_the_positive(x):
    return paddle.sqrt(paddle.where(x > 0, x, paddle.zeros_like(x)))


def root_of_a_safe_value(x):
    safe = paddle.where(x > 0, x, paddle.ones_like(x))
    return paddle.where(x > 0, paddle.sqrt(safe), paddle.zeros_like(x))


def test_infinite_gradient_into_where(parity):
    parity(root_of_the_positive, np.float32([-1, 4]))


def test_finite_gradient_into_where(parity):
    parity(root_of_the_positive, np.float32([1, 4]))


def test_where_before_and_after_the_root(parity):
    parity(root_of_a_safe_value, np.float32([-1, 4]))


def binary_loss(logit, pos_weight=None):
    label = paddle.to_tensor([0.0, 1.0, 1.0])
    return F.binary_cross_entropy_with_logits(logit, label, reduction="none", pos_weight=pos_weight)


def binary_loss_by_log_sigmoid(logit, pos_weight):
    label = paddle.to_tensor([0.0, 1.0, 1.0])
    return -(pos_weight * label * F.log_sigmoid(logit) + (1 - label) * F.log_sigmoid(-logit))


def test_binary_loss_of_zero_logits(parity):
    parity(binary_loss, np.float32([0, 0, 1]))


def test_binary_loss_of_small_logits(parity):
    parity(binary_loss, np.float32([1e-6, -1e-6, 1]))


def test_binary_loss_with_a_pos_weight_of_one(parity):
    parity(lambda logit: binary_loss(logit, paddle.ones_like(logit)), np.float32([0, 0, 1]))


LOGITS = np.float32([0.5, 1, -1])


def test_binary_loss_with_pos_weight(parity):
    parity(lambda logit: binary_loss(logit, paddle.full([3], 2.0)), LOGITS)


def test_binary_loss_without_pos_weight(parity):
    parity(binary_loss, LOGITS)


def test_binary_loss_by_log_sigmoid(parity):
    parity(lambda logit: binary_loss_by_log_sigmoid(logit, paddle.full([3], 2.0)), LOGITS)


IMAGE = np.float32([0, 0.1, 0.4, 0.9, 1.6, 2.5, 3.6, 4.9]).reshape(1, 2, 2, 2)


def test_group_norm_without_a_weight(parity):
    parity(lambda x: nn.GroupNorm(1, 2, weight_attr=False)(x), IMAGE)


def test_group_norm_without_a_bias(parity):
    parity(lambda x: nn.GroupNorm(1, 2, bias_attr=False)(x), IMAGE)


def test_group_norm_with_a_frozen_weight(parity):
    parity(lambda x: nn.GroupNorm(1, 2, weight_attr=paddle.ParamAttr(trainable=False))(x), IMAGE)


def test_einsum_of_one_complex_operand(parity):
    parity(lambda x, y: paddle.einsum("ij->i", paddle.complex(x, y)).abs(), TABLE, TABLE + 1)


def test_einsum_of_one_real_operand(parity):
    parity(lambda x: paddle.einsum("ij->i", x).abs(), TABLE)


def test_sum_of_a_complex_tensor(parity):
    parity(lambda x, y: paddle.complex(x, y).sum(axis=1).abs(), TABLE, TABLE + 1)


def written(x, index, value):
    x = x * 1
    x[index] = value
    return x


FILL = np.float32([9])


def test_masked_write_of_a_learned_value(parity):
    parity(lambda x, value: (written(x, x > 2, value), x.masked_fill(x > 2, value)), TABLE, FILL)


def test_masked_write_of_a_number(parity):
    parity(lambda x: (written(x, x > 2, 9.0), x.masked_fill(x > 2, 9.0)), TABLE)


def test_learned_value_by_where(parity):
    parity(lambda x, value: paddle.where(x > 2, value, x), TABLE, FILL)


TWICE = np.int64([0, 0])
PAIR = np.float32([7, 8])


def test_write_at_a_repeated_index(parity):
    parity(written, DISTINCT, TWICE, PAIR)


def test_write_at_distinct_indices(parity):
    parity(written, DISTINCT, PICKED, PAIR)


def test_index_put_at_a_repeated_index(parity):
    parity(lambda x, index, value: paddle.index_put(x, (index,), value), DISTINCT, TWICE, PAIR)


NEGATIVE = np.float32([-1.5, -0.5, 2])


def test_gammaln_of_negative_values(parity):
    parity(lambda x: paddle.gammaln(x), NEGATIVE)


def test_lgamma_of_negative_values(parity):
    parity(lambda x: paddle.lgamma(x), NEGATIVE)
