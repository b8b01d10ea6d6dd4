"""Causes for which an ONNX model gets an activation, a pool or another layer wrong."""

from functools import partial
from pathlib import Path

import numpy as np
import paddle
import paddle.nn.functional as F
import pytest
from paddle import nn

pytestmark = [pytest.mark.full, pytest.mark.modes("onnx")]

X = np.float32([-1.5, 2])
SQUARE = np.arange(9, dtype="float32").reshape(1, 1, 3, 3)


@pytest.fixture
def opset_17(monkeypatch):
    paddle2onnx = pytest.importorskip("paddle2onnx")
    monkeypatch.setattr(paddle2onnx, "export", partial(paddle2onnx.export, opset_version=17))


TAIL = np.float32([-2.7])
TANH_GELU = np.float32([-0.00888759])


def gelu_with_tanh(x):
    return F.gelu(x, approximate=True)


def test_gelu_with_tanh(parity):
    parity(gelu_with_tanh, TAIL, expected=TANH_GELU)


def gelu_with_erf(x):
    return F.gelu(x)


def test_gelu_with_erf(parity):
    parity(gelu_with_erf, TAIL)


def gelu_written_out(x):
    return 0.5 * x * (1 + paddle.tanh(0.7978845608 * (x + 0.044715 * x * x * x)))


def test_gelu_written_out(parity):
    parity(gelu_written_out, TAIL, expected=TANH_GELU)


def log_sigmoid_far_below_zero(x):
    return F.log_sigmoid(x)


def test_log_sigmoid_far_below_zero(parity):
    parity(log_sigmoid_far_below_zero, np.float32([-30]), expected=np.float32([-30]))


def test_log_sigmoid_near_zero(parity):
    parity(log_sigmoid_far_below_zero, np.float32([0]), expected=np.float32([-np.log(2)]))


def log_sigmoid_written_out(x):
    return -F.relu(-x) - paddle.log1p(paddle.exp(-x.abs()))


def test_log_sigmoid_written_out(parity):
    parity(log_sigmoid_written_out, np.float32([-30, 0]), expected=np.float32([-30, -np.log(2)]))


def hardtanh_with_bounds(x):
    return F.hardtanh(x, 0.0, 6.0)


def test_hardtanh_with_bounds(parity):
    parity(hardtanh_with_bounds, X, expected=np.float32([0, 2]))


def hardtanh_with_default_bounds(x):
    return F.hardtanh(x)


def test_hardtanh_with_default_bounds(parity):
    parity(hardtanh_with_default_bounds, X, expected=np.float32([-1, 1]))


def clip_stands_for_hardtanh(x):
    return paddle.clip(x, 0.0, 6.0)


def test_clip_stands_for_hardtanh(parity):
    parity(clip_stands_for_hardtanh, X, expected=np.float32([0, 2]))


def thresholded_relu_with_a_value(x):
    return F.thresholded_relu(x, 1.0, value=5.0)


@pytest.mark.skipif(paddle.__version__.startswith("2."), reason="It takes no value")
def test_thresholded_relu_with_a_value(parity):
    parity(thresholded_relu_with_a_value, X, expected=np.float32([5, 2]))


def thresholded_relu_with_no_value(x):
    return F.thresholded_relu(x, 1.0)


def test_thresholded_relu_with_no_value(parity):
    parity(thresholded_relu_with_no_value, X, expected=np.float32([0, 2]))


def where_stands_for_thresholded_relu(x):
    return paddle.where(x > 1, x, paddle.full_like(x, 5.0))


def test_where_stands_for_thresholded_relu(parity):
    parity(where_stands_for_thresholded_relu, X, expected=np.float32([5, 2]))


LAST_SLOPES = np.tile(np.float32([-0.5, -2]), (1, 2, 2, 1))


def prelu_with_channels_last(x, slopes):
    return F.prelu(x, slopes, data_format="NHWC")


def test_prelu_with_channels_last(parity):
    parity(
        prelu_with_channels_last,
        -np.ones((1, 2, 2, 2), "float32"),
        np.float32([0.5, 2]),
        expected=LAST_SLOPES,
    )


def prelu_with_channels_first(x, slopes):
    return F.prelu(x, slopes)


def test_prelu_with_channels_first(parity):
    parity(
        prelu_with_channels_first,
        -np.ones((1, 2, 2, 2), "float32"),
        np.float32([0.5, 2]),
        expected=LAST_SLOPES.transpose(0, 3, 1, 2),
    )


def prelu_between_transposes(x, slopes):
    return F.prelu(x.transpose([0, 3, 1, 2]), slopes).transpose([0, 2, 3, 1])


def test_prelu_between_transposes(parity):
    parity(
        prelu_between_transposes,
        -np.ones((1, 2, 2, 2), "float32"),
        np.float32([0.5, 2]),
        expected=LAST_SLOPES,
    )


FIVE = np.arange(5, dtype="float32").reshape(1, 1, 5)


def pool_five_values_to_three(x):
    return F.adaptive_avg_pool1d(x, 3)


def test_pool_five_values_to_three(parity):
    parity(pool_five_values_to_three, FIVE, expected=np.float32([[[0.5, 2, 3.5]]]))


def test_pool_six_values_to_three(parity):
    parity(
        pool_five_values_to_three,
        np.arange(6, dtype="float32").reshape(1, 1, 6),
        expected=np.float32([[[0.5, 2.5, 4.5]]]),
    )


def pool_each_window_by_itself(x):
    windows = [x[:, :, 0:2], x[:, :, 1:4], x[:, :, 3:5]]
    return paddle.stack([window.mean(axis=2) for window in windows], axis=2)


def test_pool_each_window_by_itself(parity):
    parity(pool_each_window_by_itself, FIVE, expected=np.float32([[[0.5, 2, 3.5]]]))


def pool_with_an_empty_last_window(x):
    return F.max_pool2d(x, 2, stride=2, padding=1, ceil_mode=True)


def test_pool_with_an_empty_last_window(parity):
    parity(pool_with_an_empty_last_window, SQUARE)


def pool_with_a_short_last_window(x):
    return F.max_pool2d(x, 2, stride=2, ceil_mode=True)


def test_pool_with_a_short_last_window(parity):
    parity(pool_with_a_short_last_window, SQUARE, expected=np.float32([[[[4, 5], [7, 8]]]]))


def pool_without_ceil_mode(x):
    return F.max_pool2d(x, 2, stride=2, padding=1)


def test_pool_without_ceil_mode(parity):
    parity(pool_without_ceil_mode, SQUARE, expected=np.float32([[[[0, 2], [6, 8]]]]))


def resize_to_one_pixel(x):
    return F.interpolate(x, [1, 1], mode="bilinear")


def test_resize_to_one_pixel(parity):
    parity(resize_to_one_pixel, SQUARE)


def resize_to_four_pixels(x):
    return F.interpolate(x, [2, 2], mode="bilinear")


def test_resize_to_four_pixels(parity):
    parity(resize_to_four_pixels, SQUARE, expected=np.float32([[[[1, 2.5], [5.5, 7]]]]))


def resize_to_one_pixel_by_its_corner(x):
    return F.interpolate(x, [1, 1], mode="bilinear", align_corners=True)


def test_resize_to_one_pixel_by_its_corner(parity):
    parity(resize_to_one_pixel_by_its_corner, SQUARE + 1, expected=np.float32([[[[1]]]]))


PADDED_ONES = np.pad(np.ones((4, 4), "float32"), (0, 1)).reshape(1, 1, 5, 5)


def deconvolve_to_a_larger_size(x, kernel):
    return F.conv2d_transpose(x, kernel, stride=2, output_size=[5, 5])


def test_deconvolve_to_a_larger_size(parity):
    parity(
        deconvolve_to_a_larger_size,
        np.ones((1, 1, 2, 2), "float32"),
        np.ones((1, 1, 2, 2), "float32"),
        expected=PADDED_ONES,
    )


def deconvolve_to_the_smallest_size(x, kernel):
    return F.conv2d_transpose(x, kernel, stride=2, output_size=[4, 4])


def test_deconvolve_to_the_smallest_size(parity):
    parity(
        deconvolve_to_the_smallest_size,
        np.ones((1, 1, 2, 2), "float32"),
        np.ones((1, 1, 2, 2), "float32"),
        expected=PADDED_ONES[:, :, :4, :4],
    )


def deconvolve_with_output_padding(x, kernel):
    return F.conv2d_transpose(x, kernel, stride=2, output_padding=1)


def test_deconvolve_with_output_padding(parity):
    parity(
        deconvolve_with_output_padding,
        np.ones((1, 1, 2, 2), "float32"),
        np.ones((1, 1, 2, 2), "float32"),
        expected=PADDED_ONES,
    )


def deconvolve_same_with_a_stride(x, kernel):
    return F.conv2d_transpose(x, kernel, stride=2, padding="SAME")


def test_deconvolve_same_with_a_stride(parity):
    parity(deconvolve_same_with_a_stride, SQUARE, np.ones((1, 1, 3, 3), "float32"))


def deconvolve_same_with_no_stride(x, kernel):
    return F.conv2d_transpose(x, kernel, padding="SAME")


def test_deconvolve_same_with_no_stride(parity):
    parity(deconvolve_same_with_no_stride, SQUARE, np.ones((1, 1, 3, 3), "float32"))


def deconvolve_with_padding_in_numbers(x, kernel):
    return F.conv2d_transpose(x, kernel, stride=2, padding=1)


def test_deconvolve_with_padding_in_numbers(parity):
    parity(deconvolve_with_padding_in_numbers, SQUARE, np.ones((1, 1, 3, 3), "float32"))


def loss_of_probabilities(x, label):
    return F.cross_entropy(x, label, reduction="none", use_softmax=False)


def test_loss_of_probabilities(parity):
    parity(
        loss_of_probabilities,
        np.float32([[0.25, 0.75]]),
        np.int64([1]),
        expected=-np.log(np.float32([0.75])),
    )


def loss_of_logits(x, label):
    return F.cross_entropy(x, label, reduction="none")


def test_loss_of_logits(parity):
    parity(loss_of_logits, np.float32([[0.25, 0.75]]), np.int64([1]))


def loss_of_log_probabilities(x, label):
    return F.cross_entropy(x.log(), label, reduction="none")


def test_loss_of_log_probabilities(parity):
    parity(
        loss_of_log_probabilities,
        np.float32([[0.25, 0.75]]),
        np.int64([1]),
        expected=-np.log(np.float32([0.75])),
    )


STEPS = np.float32([[[1, -1], [0.5, 2], [-2, 1]]])


def test_gru_of_two_layers(parity):
    parity(nn.GRU(2, 2, num_layers=2), STEPS)


def test_gru_of_one_layer(parity):
    parity(nn.GRU(2, 2), STEPS)


class ChainedGrus(nn.Layer):
    def __init__(self):
        super().__init__()
        self.first, self.second = nn.GRU(2, 2), nn.GRU(2, 2)

    def forward(self, x):
        x, first_state = self.first(x)
        x, second_state = self.second(x)
        return x, paddle.concat([first_state, second_state])


def test_two_chained_grus(parity):
    parity(ChainedGrus(), STEPS)


class GruWithLengths(nn.Layer):
    def __init__(self):
        super().__init__()
        self.gru = nn.GRU(2, 2)

    def forward(self, x, lengths):
        return self.gru(x, sequence_length=lengths)[0]


def test_gru_of_a_padded_sequence(parity):
    parity(GruWithLengths(), STEPS, np.int64([2]))


def test_gru_of_a_full_sequence(parity):
    parity(GruWithLengths(), STEPS, np.int64([3]))


class MaskedGru(GruWithLengths):
    def forward(self, x, lengths):
        mask = paddle.arange(x.shape[1]) < lengths.unsqueeze(1)
        return self.gru(x)[0] * mask.astype("float32").unsqueeze(2)


def test_gru_with_a_mask(parity):
    parity(MaskedGru(), STEPS, np.int64([2]))


BOX = np.float32([[0.5, 0.5, 2, 2]])


def aligned_box(x, boxes, counts):
    return paddle.vision.ops.roi_align(x, boxes, counts, 1, sampling_ratio=1)


def test_aligned_box(parity):
    parity(aligned_box, SQUARE, BOX, np.int32([1]), expected=np.float32([[[[3]]]]))


def unaligned_box(x, boxes, counts):
    return paddle.vision.ops.roi_align(x, boxes, counts, 1, sampling_ratio=1, aligned=False)


def test_unaligned_box(parity):
    parity(unaligned_box, SQUARE, BOX, np.int32([1]), expected=np.float32([[[[5]]]]))


@pytest.mark.usefixtures("opset_17")
def test_aligned_box_in_a_later_opset(parity):
    parity(aligned_box, SQUARE, BOX, np.int32([1]), expected=np.float32([[[[3]]]]))


TWO_IMAGES = np.concatenate([SQUARE, SQUARE + 10])


def boxes_of_two_images(x, boxes, counts):
    return paddle.vision.ops.roi_align(x, boxes, counts, 1, sampling_ratio=1, aligned=False)


def test_boxes_of_two_images(parity):
    parity(
        boxes_of_two_images,
        TWO_IMAGES,
        np.tile(BOX, (2, 1)),
        np.int32([1, 1]),
        expected=np.float32([5, 15]).reshape(2, 1, 1, 1),
    )


def test_boxes_of_the_first_image(parity):
    parity(
        boxes_of_two_images,
        TWO_IMAGES,
        np.tile(BOX, (2, 1)),
        np.int32([2, 0]),
        expected=np.float32([5, 5]).reshape(2, 1, 1, 1),
    )


def boxes_of_one_image_at_a_time(x, boxes, counts):
    first = boxes_of_two_images(x[:1], boxes[:1], counts[:1])
    return paddle.concat([first, boxes_of_two_images(x[1:], boxes[1:], counts[1:])])


def test_boxes_of_one_image_at_a_time(parity):
    parity(
        boxes_of_one_image_at_a_time,
        TWO_IMAGES,
        np.tile(BOX, (2, 1)),
        np.int32([1, 1]),
        expected=np.float32([5, 15]).reshape(2, 1, 1, 1),
    )


def log_softmax_of_distant_logits(x):
    return F.log_softmax(x)


def test_log_softmax_of_distant_logits(parity):
    parity(log_softmax_of_distant_logits, np.float32([[0, 200]]))


@pytest.fixture
def float_attributes(monkeypatch):
    """Keeps `onnx-loses-leaky-relu-slope` away from the norm's `epsilon`."""
    paddle2onnx = pytest.importorskip("paddle2onnx")
    export = paddle2onnx.export

    def export_with_floats(model, weights):
        file = Path(model)
        if file.suffix == ".json":
            file.write_text(file.read_text().replace("0.a_f64", "0.a_f32"))
        return export(model, weights)

    monkeypatch.setattr(paddle2onnx, "export", export_with_floats)


TWOS = nn.initializer.Constant(2)


@pytest.mark.usefixtures("float_attributes")
def test_group_norm_with_only_a_weight(parity):
    parity(nn.GroupNorm(1, 1, weight_attr=TWOS, bias_attr=False), SQUARE)


@pytest.mark.usefixtures("float_attributes")
def test_group_norm_with_neither_weight_nor_bias(parity):
    parity(nn.GroupNorm(1, 1, weight_attr=False, bias_attr=False), SQUARE)


@pytest.mark.usefixtures("float_attributes")
def test_group_norm_with_a_bias_of_zeros(parity):
    parity(nn.GroupNorm(1, 1, weight_attr=TWOS), SQUARE)


def box_with_the_default_ratio(x, boxes, counts):
    return paddle.vision.ops.roi_align(x, boxes, counts, 1, aligned=False)


def test_box_with_the_default_ratio(parity):
    parity(box_with_the_default_ratio, SQUARE, BOX, np.int32([1]), expected=np.float32([[[[5]]]]))


def box_with_two_samples(x, boxes, counts):
    return paddle.vision.ops.roi_align(x, boxes, counts, 1, sampling_ratio=2, aligned=False)


def test_box_with_two_samples(parity):
    parity(box_with_two_samples, SQUARE, BOX, np.int32([1]), expected=np.float32([[[[5]]]]))


def box_with_a_ratio_of_zero(x, boxes, counts):
    return paddle.vision.ops.roi_align(x, boxes, counts, 1, sampling_ratio=0, aligned=False)


def test_box_with_a_ratio_of_zero(parity):
    parity(box_with_a_ratio_of_zero, SQUARE, BOX, np.int32([1]), expected=np.float32([[[[5]]]]))


def test_batch_norm_with_no_bias(parity):
    parity(nn.BatchNorm2D(1, bias_attr=False), SQUARE)


def test_batch_norm_with_a_bias(parity):
    parity(nn.BatchNorm2D(1), SQUARE)


def test_batch_norm_with_a_frozen_bias(parity):
    parity(nn.BatchNorm2D(1, bias_attr=paddle.ParamAttr(trainable=False)), SQUARE)
