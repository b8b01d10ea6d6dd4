"""Examples, near misses and ways round for the causes that attributes and dynamic sizes bring."""

import numpy as np
import paddle
import paddle.nn.functional as F
import pytest
from paddle import nn

pytestmark = pytest.mark.full
in_ast = pytest.mark.modes("ast")
in_onednn = pytest.mark.modes("onednn")
in_predictors = pytest.mark.modes("predictor", "onednn")
in_exports = pytest.mark.modes("saved", "predictor", "onednn")

GRID = np.float32([[1, -2, 3], [4.5, 5, -6.5]])
ROW = np.float32([[[1, 2, 4, 8]]])
IMAGE = np.arange(-11, 13, dtype="float32").reshape(1, 2, 4, 3) / 4


# oneDNN: norms with no bias


@in_onednn
def test_batch_norm_with_no_bias(parity):
    parity(nn.BatchNorm2D(2, bias_attr=False), IMAGE)


@in_onednn
def test_batch_norm_with_a_frozen_bias(parity):
    parity(nn.BatchNorm2D(2, bias_attr=paddle.ParamAttr(trainable=False)), IMAGE)


GAIN = np.float32([2, -1, 0.5])
NORMED = (GRID - GRID.mean(1, keepdims=True)) / np.sqrt(GRID.var(1, keepdims=True) + 1e-5)


def layer_norm_with_no_bias(x, gain):
    return F.layer_norm(x, 3, weight=gain)


@in_onednn
def test_layer_norm_with_no_bias(parity):
    parity(layer_norm_with_no_bias, GRID, GAIN, grad=False, expected=NORMED * GAIN)


def layer_norm_with_a_bias(x, gain, bias):
    return F.layer_norm(x, 3, weight=gain, bias=bias)


@in_onednn
def test_layer_norm_with_a_bias_of_zeros(parity):
    parity(layer_norm_with_a_bias, GRID, GAIN, GAIN * 0, expected=NORMED * GAIN)


def layer_norm_then_gain(x, gain):
    return F.layer_norm(x, 3) * gain


@in_onednn
def test_gain_comes_after_the_layer_norm(parity):
    parity(layer_norm_then_gain, GRID, GAIN, expected=NORMED * GAIN)


# oneDNN: average pooling with ceil_mode


def inclusive_pool_with_ceil_mode(x):
    return F.avg_pool1d(x, 3, 2, exclusive=False, ceil_mode=True)


@in_onednn
def test_inclusive_pool_with_ceil_mode(parity):
    parity(inclusive_pool_with_ceil_mode, ROW, expected=np.float32([[[7 / 3, 6]]]))


def exclusive_pool_with_ceil_mode(x):
    return F.avg_pool1d(x, 3, 2, exclusive=True, ceil_mode=True)


@in_onednn
def test_exclusive_pool_with_ceil_mode(parity):
    parity(exclusive_pool_with_ceil_mode, ROW, expected=np.float32([[[7 / 3, 6]]]))


def zeros_then_exclusive_pool(x):
    return F.avg_pool1d(F.pad(x, [1, 1], data_format="NCL"), 3, 2, ceil_mode=True)


@in_onednn
def test_zeros_are_added_before_an_exclusive_pool(parity):
    parity(zeros_then_exclusive_pool, ROW, expected=np.float32([[[1, 14 / 3, 4]]]))


def padded_pool_with_ceil_mode(x):
    return F.avg_pool1d(x, 3, 3, padding=1, ceil_mode=True)


@in_onednn
def test_padded_pool_with_ceil_mode(parity):
    parity(padded_pool_with_ceil_mode, ROW, expected=np.float32([[[1.5, 6]]]))


def padded_pool(x):
    return F.avg_pool1d(x, 3, 3, padding=1)


@in_onednn
def test_padded_pool_without_ceil_mode(parity):
    parity(padded_pool, ROW, expected=np.float32([[[1.5, 6]]]))


def pool_over_pool_of_ones(x):
    sums = F.avg_pool1d(x, 3, 3, padding=1, exclusive=False, ceil_mode=True)
    counts = F.avg_pool1d(paddle.ones_like(x), 3, 3, padding=1, exclusive=False, ceil_mode=True)
    return sums / counts


@in_onednn
def test_pool_is_divided_by_a_pool_of_ones(parity):
    parity(pool_over_pool_of_ones, ROW, expected=np.float32([[[1.5, 6]]]))


# oneDNN: channels last

POOLED = IMAGE.reshape(1, 1, 2, 2, 2, 3).mean((2, 4))


def adaptive_pool_of_channels_last(x):
    return F.adaptive_avg_pool2d(x, [1, 2], data_format="NHWC")


@in_onednn
def test_adaptive_pool_of_channels_last(parity):
    parity(adaptive_pool_of_channels_last, IMAGE, expected=POOLED)


def global_pool_of_channels_last(x):
    return F.adaptive_avg_pool2d(x, 1, data_format="NHWC")


@in_onednn
def test_global_pool_of_channels_last(parity):
    parity(global_pool_of_channels_last, IMAGE, expected=IMAGE.mean((1, 2), keepdims=True))


def adaptive_pool_between_transposes(x):
    return F.adaptive_avg_pool2d(x.transpose([0, 3, 1, 2]), [1, 2]).transpose([0, 2, 3, 1])


@in_onednn
def test_channels_go_first_for_the_adaptive_pool(parity):
    parity(adaptive_pool_between_transposes, IMAGE, expected=POOLED)


CUBE = np.arange(-20, 7, dtype="float32").reshape(1, 3, 3, 3) / 4
SLOPED = np.where(CUBE > 0, CUBE, CUBE * GAIN)


def prelu_of_channels_last(x, slopes):
    return F.prelu(x, slopes, data_format="NHWC")


@in_onednn
def test_prelu_of_channels_last(parity):
    parity(prelu_of_channels_last, CUBE, GAIN, expected=SLOPED)


def prelu_of_channels_first(x, slopes):
    return F.prelu(x, slopes)


@in_onednn
def test_prelu_of_channels_first(parity):
    sloped = np.where(CUBE > 0, CUBE, CUBE * GAIN[:, None, None])
    parity(prelu_of_channels_first, CUBE, GAIN, expected=sloped)


def prelu_by_where(x, slopes):
    return paddle.where(x > 0, x, x * slopes)


@in_onednn
def test_prelu_is_written_with_where(parity):
    parity(prelu_by_where, CUBE, GAIN, expected=SLOPED)


STEPS = IMAGE[0]
LENGTHS = np.sqrt((STEPS.reshape(2, 2, 2, 3) ** 2).sum(2))


def lp_pool(parity, subject, x, expected):
    if not hasattr(F, "lp_pool1d"):
        parity.unsupported("this release has no lp_pool1d")
    parity(subject, x, expected=expected)


def lp_pool_of_channels_last(x):
    return F.lp_pool1d(x, 2.0, 2, data_format="NLC")


@in_onednn
def test_lp_pool_of_channels_last(parity):
    lp_pool(parity, lp_pool_of_channels_last, STEPS, LENGTHS)


def lp_pool_between_transposes(x):
    return F.lp_pool1d(x.transpose([0, 2, 1]), 2.0, 2).transpose([0, 2, 1])


@in_onednn
def test_channels_go_first_for_the_lp_pool(parity):
    lp_pool(parity, lp_pool_between_transposes, STEPS, LENGTHS)


PEAKS = IMAGE.reshape(1, 1, 2, 2, 2, 3).max((2, 4))


def max_pool_then_flatten(x):
    return F.max_pool2d(x, 2, data_format="NHWC").flatten(1)


@in_onednn
def test_channels_last_pool_then_flatten(parity):
    parity(max_pool_then_flatten, IMAGE, expected=PEAKS.reshape(1, 6))


def max_pool_of_channels_last(x):
    return F.max_pool2d(x, 2, data_format="NHWC")


@in_onednn
def test_channels_last_pool_is_the_result(parity):
    parity(max_pool_of_channels_last, IMAGE, expected=PEAKS)


def max_pool_between_transposes(x):
    return F.max_pool2d(x.transpose([0, 3, 1, 2]), 2).transpose([0, 2, 3, 1]).flatten(1)


@in_onednn
def test_channels_go_first_for_the_pool_before_flatten(parity):
    parity(max_pool_between_transposes, IMAGE, expected=PEAKS.reshape(1, 6))


# oneDNN: a negative axis


def transpose_by_negative_axes(x):
    return x.transpose([0, -1, -2])


@in_onednn
@pytest.mark.time_limit(3)
def test_transpose_by_negative_axes(parity):
    parity(transpose_by_negative_axes, STEPS, expected=STEPS.transpose(0, 2, 1))


def transpose_by_positive_axes(x):
    return x.transpose([0, 2, 1])


@in_onednn
def test_transpose_by_positive_axes(parity):
    parity(transpose_by_positive_axes, STEPS, expected=STEPS.transpose(0, 2, 1))


# The Predictor

PUTS = [(GRID, np.int64([0]), GAIN), (GRID * 2, np.int64([0]), GAIN)]
PUT = [np.stack([GAIN, GRID[1]]), np.stack([GAIN, GRID[1] * 2])]


def put_into_an_input(x, rows, values):
    return paddle.index_put(x, (rows,), values)


@in_predictors
def test_index_put_into_an_input_is_called_twice(parity):
    parity(put_into_an_input, calls=PUTS, grad=False, expected=PUT)


@in_predictors
def test_index_put_into_an_input_is_called_once(parity):
    parity(put_into_an_input, *PUTS[0], grad=False, expected=PUT[0])


def rows_by_scatter(x, rows, values):
    return paddle.scatter(x, rows, values.unsqueeze(0))


@in_predictors
def test_scatter_into_an_input_is_called_twice(parity):
    parity(rows_by_scatter, calls=PUTS, grad=False, expected=PUT)


# oneDNN: a kernel that is an input

PLANES = IMAGE.reshape(1, 2, 3, 4)
KERNELS = [np.float32(pair).reshape(1, 2, 1, 1) for pair in ([1, 2], [-3, 0.5])]
WITH_EACH_KERNEL = [(PLANES, kernel) for kernel in KERNELS]
MIXED = [(PLANES * kernel).sum(1, keepdims=True) for kernel in KERNELS]


def convolved(x, kernel):
    return F.conv2d(x, kernel)


@in_onednn
def test_convolution_gets_another_kernel(parity):
    parity(convolved, calls=WITH_EACH_KERNEL, expected=MIXED)


@in_onednn
def test_convolution_gets_another_image(parity):
    calls = [(PLANES, KERNELS[0]), (PLANES * 2, KERNELS[0])]
    parity(convolved, calls=calls, expected=[MIXED[0], MIXED[0] * 2])


def convolved_by_matmul(x, kernel):
    return paddle.matmul(kernel.flatten(1), F.unfold(x, [1, 1])).reshape([1, 1, 3, 4])


@in_onednn
def test_unfold_and_matmul_get_another_kernel(parity):
    parity(convolved_by_matmul, calls=WITH_EACH_KERNEL, expected=MIXED)


# oneDNN: broadcasting


def quotient(x, y):
    return x / y


@in_onednn
def test_vector_is_divided_by_a_matrix(parity):
    parity(quotient, GAIN, GRID, expected=GAIN / GRID)


@in_onednn
def test_matrix_is_divided_by_a_vector(parity):
    parity(quotient, GRID, GAIN, expected=GRID / GAIN)


def product_with_the_reciprocal(x, y):
    return x * y.reciprocal()


@in_onednn
def test_vector_is_multiplied_by_a_reciprocal(parity):
    parity(product_with_the_reciprocal, GAIN, GRID, expected=GAIN / GRID)


# Attributes that the old IR loses


@in_ast
def test_batch_norm_with_no_bias_is_trained(parity):
    parity(nn.BatchNorm2D(2, bias_attr=False), IMAGE)


@in_ast
def test_batch_norm_whose_bias_has_no_learning_rate_is_trained(parity):
    parity(nn.BatchNorm2D(2, bias_attr=paddle.ParamAttr(learning_rate=0.0)), IMAGE)


SCALES = np.float32([2, -0.5])
STANDARD = NORMED.reshape(1, 2, 3)


def instance_norm_with_no_bias(x, scales):
    return F.instance_norm(x, weight=scales)


@in_ast
def test_instance_norm_with_no_bias(parity):
    expected = STANDARD * SCALES[:, None]
    parity(instance_norm_with_no_bias, GRID[None], SCALES, grad=False, expected=expected)


def instance_norm_with_a_bias(x, scales):
    return F.instance_norm(x, weight=scales, bias=paddle.zeros_like(scales))


@in_ast
def test_instance_norm_with_a_bias_of_zeros(parity):
    expected = STANDARD * SCALES[:, None]
    parity(instance_norm_with_a_bias, GRID[None], SCALES, grad=False, expected=expected)


def second_smallest_with_its_axis(x):
    return paddle.kthvalue(x, 2, axis=1, keepdim=True)[0]


@in_ast
def test_kthvalue_keeps_its_axis(parity):
    parity(second_smallest_with_its_axis, GRID, expected=np.float32([[1], [4.5]]))


def second_smallest_then_unsqueeze(x):
    return paddle.kthvalue(x, 2, axis=1)[0].unsqueeze(1)


@in_ast
def test_kthvalue_then_unsqueeze(parity):
    parity(second_smallest_then_unsqueeze, GRID, expected=np.float32([[1], [4.5]]))


# Dynamic sizes

LOGS = np.log(np.float32([[0.5, 0.5], [0.25, 0.75], [0.125, 0.875]]))
TARGETS = np.float32([[0.25, 0.75], [0.5, 0.5], [0.75, 0.25]])
BATCHES = [(LOGS[:2], TARGETS[:2]), (LOGS, TARGETS)]
SUMS = [(target * (np.log(target) - logs)).sum() for logs, target in BATCHES]


def mean_divergence(logs, target):
    return F.kl_div(logs, target, reduction="batchmean")


@in_exports
def test_batch_mean_of_a_dynamic_batch(parity):
    parity(mean_divergence, calls=BATCHES, expected=[SUMS[0] / 2, SUMS[1] / 3])


@in_exports
def test_batch_mean_of_a_fixed_batch(parity):
    parity(mean_divergence, LOGS, TARGETS, expected=SUMS[1] / 3)


def divergence_over_batch_size(logs, target):
    return F.kl_div(logs, target, reduction="sum") / paddle.shape(logs)[0].astype("float32")


@in_exports
def test_sum_is_divided_by_the_dynamic_batch(parity):
    parity(divergence_over_batch_size, calls=BATCHES, expected=[SUMS[0] / 2, SUMS[1] / 3])


SQUARES = [(np.arange(n * n, dtype="float32").reshape(1, 1, n, n),) for n in (2, 4)]


def unshuffled(x):
    return F.pixel_unshuffle(x, 2)


@in_exports
def test_pixel_unshuffle_of_a_dynamic_height(parity):
    parity(unshuffled, calls=SQUARES)


@in_exports
def test_pixel_unshuffle_of_a_dynamic_batch(parity):
    parity(unshuffled, calls=[(IMAGE[..., :2],), (IMAGE.reshape(3, 2, 2, 2).repeat(2, 2),)])


def unshuffled_by_reshapes(x):
    height, width = paddle.shape(x)[2] // 2, paddle.shape(x)[3] // 2
    blocks = x.reshape([1, 1, height, 2, width, 2]).transpose([0, 1, 3, 5, 2, 4])
    return blocks.reshape([1, 4, height, width])


@in_exports
def test_pixel_unshuffle_is_written_with_reshapes(parity):
    expected = [
        np.stack([x[:, 0, i::2, j::2] for i in (0, 1) for j in (0, 1)], 1) for (x,) in SQUARES
    ]
    parity(unshuffled_by_reshapes, calls=SQUARES, expected=expected)
