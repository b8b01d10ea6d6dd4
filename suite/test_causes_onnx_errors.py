"""Causes for which paddle2onnx aborts, or writes a model that ONNX Runtime refuses."""

from functools import partial

import numpy as np
import paddle
import paddle.nn.functional as F
import pytest
from paddle import nn
from paddle.static import InputSpec

pytestmark = [pytest.mark.full, pytest.mark.modes("onnx")]

X = np.float32([-1.5, 2])
M = np.float32([[1, 5, 2], [4, 3, 6]])
IMAGE = np.arange(8, dtype="float32").reshape(1, 2, 2, 2)


@pytest.fixture
def opset_17(monkeypatch):
    paddle2onnx = pytest.importorskip("paddle2onnx")
    monkeypatch.setattr(paddle2onnx, "export", partial(paddle2onnx.export, opset_version=17))


def expm1(x):
    return paddle.expm1(x)


def test_expm1_is_converted(parity):
    parity(expm1, X, expected=np.expm1(X))


def exp(x):
    return paddle.exp(x)


def test_exp_has_a_converter(parity):
    parity(exp, X, expected=np.exp(X))


def exp_less_one(x):
    return paddle.exp(x) - 1


def test_exp_less_one_stands_for_expm1(parity):
    parity(exp_less_one, X, expected=np.expm1(X))


def atan(x):
    return paddle.atan(x)


def test_atan_of_float64(parity):
    parity(atan, np.float64([0, 1]), expected=np.float64([0, np.pi / 4]))


def test_atan_of_float32(parity):
    parity(atan, np.float32([0, 1]), expected=np.float32([0, np.pi / 4]))


def atan_in_float32(x):
    return paddle.atan(x.astype("float32"))


def test_atan_after_a_cast_to_float32(parity):
    parity(atan_in_float32, np.float64([0, 1]), expected=np.float32([0, np.pi / 4]))


ERF = np.float32([-0.96610515, 0.99532227])


def erf(x):
    return paddle.erf(x)


def test_erf(parity):
    parity(erf, X, expected=ERF)


def erf_beside_a_sum(x):
    return paddle.erf(x), x.sum(keepdim=True)


def test_erf_beside_a_sum(parity):
    parity(erf_beside_a_sum, X)


@pytest.mark.usefixtures("opset_17")
def test_erf_in_a_later_opset(parity):
    parity(erf, X, expected=ERF)


def mean_with_no_axis(x):
    return x.mean(keepdim=True)


def test_mean_with_no_axis(parity):
    parity(mean_with_no_axis, M, expected=np.float32([[3.5]]))


def sum_with_no_axis(x):
    return x.sum(keepdim=True)


def test_sum_with_no_axis(parity):
    parity(sum_with_no_axis, M, expected=np.float32([[21]]))


def mean_with_all_axes_listed(x):
    return x.mean(axis=[0, 1], keepdim=True)


def test_mean_with_all_axes_listed(parity):
    parity(mean_with_all_axes_listed, M, expected=np.float32([[3.5]]))


def pool_with_channels_last(x):
    return F.max_pool2d(x, 2, data_format="NHWC")


def test_pool_with_channels_last(parity):
    parity(pool_with_channels_last, IMAGE, expected=np.float32([[[[6, 7]]]]))


def pool_with_channels_first(x):
    return F.max_pool2d(x, 2)


def test_pool_with_channels_first(parity):
    parity(pool_with_channels_first, IMAGE, expected=np.float32([[[[3]], [[7]]]]))


def pool_between_transposes(x):
    return F.max_pool2d(x.transpose([0, 3, 1, 2]), 2).transpose([0, 2, 3, 1])


def test_pool_between_transposes(parity):
    parity(pool_between_transposes, IMAGE, expected=np.float32([[[[6, 7]]]]))


def flip_a_dynamic_axis(x):
    return x.flip(0)


def test_flip_a_dynamic_axis(parity):
    parity(flip_a_dynamic_axis, M, input_spec=[InputSpec([None, 3])], expected=M[::-1])


def test_flip_a_fixed_axis(parity):
    parity(flip_a_dynamic_axis, M, input_spec=[InputSpec([2, None])], expected=M[::-1])


def test_flip_with_a_fixed_shape(parity):
    parity(flip_a_dynamic_axis, M, input_spec=[InputSpec([2, 3])], expected=M[::-1])


KERNEL = np.ones((1, 2, 3, 3), "float32")


def same_padding_with_dilation(x, kernel):
    return F.conv2d(x, kernel, padding="SAME", dilation=2)


def test_same_padding_with_dilation(parity):
    parity(same_padding_with_dilation, IMAGE, KERNEL)


def same_padding_with_no_dilation(x, kernel):
    return F.conv2d(x, kernel, padding="SAME")


def test_same_padding_with_no_dilation(parity):
    parity(same_padding_with_no_dilation, IMAGE, KERNEL)


def padding_in_numbers_with_dilation(x, kernel):
    return F.conv2d(x, kernel, padding=2, dilation=2)


def test_padding_in_numbers_with_dilation(parity):
    parity(padding_in_numbers_with_dilation, IMAGE, KERNEL)


def and_with_a_bool_constant(x):
    return (x < 3) & paddle.to_tensor([True, False])


def test_and_with_a_bool_constant(parity):
    parity(and_with_a_bool_constant, X, expected=np.array([True, False]))


def and_with_bool_ones(x):
    return (x < 3) & paddle.ones([2], "bool")


def test_and_with_bool_ones(parity):
    parity(and_with_bool_ones, X, expected=np.array([True, True]))


def and_with_integers_cast_to_bool(x):
    return (x < 3) & paddle.to_tensor([1, 0]).astype("bool")


def test_and_with_integers_cast_to_bool(parity):
    parity(and_with_integers_cast_to_bool, X, expected=np.array([True, False]))


def logical_and_of_floats(x, y):
    return paddle.logical_and(x, y)


def test_logical_and_of_floats(parity):
    parity(logical_and_of_floats, X, np.float32([0, 1]), expected=np.array([False, True]))


def test_logical_and_of_bools(parity):
    parity(
        logical_and_of_floats,
        np.array([True, True]),
        np.array([False, True]),
        expected=np.array([False, True]),
    )


def logical_and_after_casts(x, y):
    return paddle.logical_and(x.astype("bool"), y.astype("bool"))


def test_logical_and_after_casts(parity):
    parity(logical_and_after_casts, X, np.float32([0, 1]), expected=np.array([False, True]))


def expand_as_a_dynamic_tensor(x, y):
    return x.expand_as(y) * y


def test_expand_as_a_dynamic_tensor(parity):
    parity(
        expand_as_a_dynamic_tensor,
        M[:1],
        M,
        input_spec=[InputSpec([1, 3]), InputSpec([None, 3])],
        expected=M[:1] * M,
    )


def test_expand_as_a_fixed_tensor(parity):
    parity(expand_as_a_dynamic_tensor, M[:1], M, expected=M[:1] * M)


def broadcast_to_a_dynamic_shape(x, y):
    return paddle.broadcast_to(x, paddle.shape(y)) * y


def test_broadcast_to_a_dynamic_shape(parity):
    parity(
        broadcast_to_a_dynamic_shape,
        M[:1],
        M,
        input_spec=[InputSpec([1, 3]), InputSpec([None, 3])],
        expected=M[:1] * M,
    )


def last_row_by_a_tensor(x, index):
    return x[index]


def test_last_row_by_a_tensor(parity):
    parity(last_row_by_a_tensor, M, np.array(-1), expected=M[1])


def test_first_row_by_a_negative_tensor(parity):
    parity(last_row_by_a_tensor, M, np.array(-2), expected=M[0])


def last_row_by_a_remainder(x, index):
    return x[index % x.shape[0]]


def test_last_row_by_a_remainder(parity):
    parity(last_row_by_a_remainder, M, np.array(-1), expected=M[1])


def transposed_product_of_float64(x, y):
    return paddle.matmul(x, y, transpose_y=True)


def test_transposed_product_of_float64(parity):
    parity(
        transposed_product_of_float64,
        M.astype("float64"),
        M.astype("float64"),
        expected=np.float64(M @ M.T),
    )


def test_transposed_product_of_float32(parity):
    parity(transposed_product_of_float64, M, M.copy(), expected=M @ M.T)


def product_with_its_own_transpose(x, y):
    return paddle.matmul(x, y.transpose([1, 0]))


def test_product_with_its_own_transpose(parity):
    parity(
        product_with_its_own_transpose,
        M.astype("float64"),
        M.astype("float64"),
        expected=np.float64(M @ M.T),
    )


def transpose_with_a_negative_axis(x):
    return x.transpose([-1, 0])


def test_transpose_with_a_negative_axis(parity):
    parity(transpose_with_a_negative_axis, M, expected=M.T)


def move_a_negative_axis(x):
    return x.moveaxis(-1, 0)


def test_move_a_negative_axis(parity):
    parity(move_a_negative_axis, M, expected=M.T)


def transpose_with_axes_from_zero(x):
    return x.transpose([1, 0])


def test_transpose_with_axes_from_zero(parity):
    parity(transpose_with_axes_from_zero, M, expected=M.T)


def repeat_columns_of_a_dynamic_batch(x):
    return x.repeat_interleave(2, axis=1)


def test_repeat_columns_of_a_dynamic_batch(parity):
    parity(
        repeat_columns_of_a_dynamic_batch,
        M,
        input_spec=[InputSpec([None, 3])],
        expected=M.repeat(2, 1),
    )


def test_repeat_columns_of_a_fixed_batch(parity):
    parity(repeat_columns_of_a_dynamic_batch, M, expected=M.repeat(2, 1))


def stack_copies_and_flatten(x):
    return paddle.stack([x, x], axis=2).flatten(1)


def test_stack_copies_and_flatten(parity):
    parity(stack_copies_and_flatten, M, input_spec=[InputSpec([None, 3])], expected=M.repeat(2, 1))


def roll_by_a_tensor(x, shift):
    return paddle.roll(x, shift, axis=1)


def test_roll_by_a_tensor(parity):
    parity(roll_by_a_tensor, M, np.int64([1]), expected=M[:, [2, 0, 1]])


def roll_by_a_number(x):
    return paddle.roll(x, 1, axis=1)


def test_roll_by_a_number(parity):
    parity(roll_by_a_number, M, expected=M[:, [2, 0, 1]])


def roll_with_two_slices(x, shift):
    cut = x.shape[1] - shift
    return paddle.concat([x[:, cut:], x[:, :cut]], axis=1)


def test_roll_with_two_slices(parity):
    parity(roll_with_two_slices, M, np.int64([1]), expected=M[:, [2, 0, 1]])


def squeeze_a_long_axis_of_one_row(x):
    return x.squeeze(1) * 2


def test_squeeze_a_long_axis_of_one_row(parity):
    parity(squeeze_a_long_axis_of_one_row, M[:1], expected=M[:1] * 2)


def test_squeeze_a_long_axis_of_two_rows(parity):
    parity(squeeze_a_long_axis_of_one_row, M, expected=M * 2)


def squeeze_only_a_short_axis(x):
    return (x.squeeze(1) if x.shape[1] == 1 else x) * 2


def test_squeeze_only_a_short_axis(parity):
    parity(squeeze_only_a_short_axis, M[:1], expected=M[:1] * 2)


def tile_a_vector_to_a_matrix(x):
    return x.tile([2, 2])


def test_tile_a_vector_to_a_matrix(parity):
    parity(tile_a_vector_to_a_matrix, X, expected=np.tile(X, (2, 2)))


def tile_a_matrix_with_one_repeat(x):
    return x.tile([2])


def test_tile_a_matrix_with_one_repeat(parity):
    parity(tile_a_matrix_with_one_repeat, M, expected=np.tile(M, 2))


def tile_after_unsqueeze(x):
    return x.unsqueeze(0).tile([2, 2])


def test_tile_after_unsqueeze(parity):
    parity(tile_after_unsqueeze, X, expected=np.tile(X, (2, 2)))


def unique_integers(x):
    return paddle.unique(x)


def test_unique_integers(parity):
    parity(unique_integers, np.int64([3, 1, 3]), expected=np.int64([1, 3]))


def test_unique_floats(parity):
    parity(unique_integers, np.float32([3, 1, 3]), expected=np.float32([1, 3]))


def unique_integers_as_floats(x):
    return paddle.unique(x.astype("float32")).astype("int64")


def test_unique_integers_as_floats(parity):
    parity(unique_integers_as_floats, np.int64([3, 1, 3]), expected=np.int64([1, 3]))


def test_simple_rnn(parity):
    parity(nn.SimpleRNN(2, 2), IMAGE[0] / 8)


def test_lstm(parity):
    parity(nn.LSTM(2, 2), IMAGE[0] / 8)


class CellInALoop(nn.Layer):
    def __init__(self):
        super().__init__()
        self.cell = nn.SimpleRNNCell(2, 2)

    def forward(self, x):
        state, outputs = None, []
        for step in x.unbind(1):
            output, state = self.cell(step, state)
            outputs.append(output)
        return paddle.stack(outputs, axis=1)


def test_simple_rnn_cell_in_a_loop(parity):
    parity(CellInALoop(), IMAGE[0] / 8)


def append_in_a_tensor_loop(x, count):
    items = []
    while count > 0:
        count = count - 1
        x = x * 2
        items.append(x)
    return paddle.concat(items)


def test_append_in_a_tensor_loop(parity):
    parity(append_in_a_tensor_loop, X, np.array(2), expected=np.float32([-3, 4, -6, 8]))


def update_in_a_tensor_loop(x, count):
    while count > 0:
        count = count - 1
        x = x * 2
    return x


def test_update_in_a_tensor_loop(parity):
    parity(update_in_a_tensor_loop, X, np.array(2), expected=np.float32([-6, 8]))


def write_rows_in_a_tensor_loop(x, count):
    rows, step = paddle.zeros([count, 2]), 0
    while step < count:
        x = x * 2
        rows[step] = x
        step = step + 1
    return rows.flatten()


def test_write_rows_in_a_tensor_loop(parity):
    parity(write_rows_in_a_tensor_loop, X, np.array(2), expected=np.float32([-3, 4, -6, 8]))


def fibonacci_in_a_tensor_loop(x, count):
    a, b = x * 2, x * 3
    while count > 0:
        count = count - 1
        a, b = b, a + b
    return a, b


def test_fibonacci_in_a_tensor_loop(parity):
    parity(fibonacci_in_a_tensor_loop, X, np.array(2), expected=(X * 5, X * 8))


def two_sums_in_a_tensor_loop(x, count):
    a, b = x * 2, x * 3
    while count > 0:
        count = count - 1
        a, b = a + x, a + b
    return a, b


def test_two_sums_in_a_tensor_loop(parity):
    parity(two_sums_in_a_tensor_loop, X, np.array(2), expected=(X * 4, X * 8))


def fibonacci_with_a_product(x, count):
    a, b = x * 2, x * 3
    while count > 0:
        count = count - 1
        a, b = b * 1, a + b
    return a, b


def test_fibonacci_with_a_product(parity):
    parity(fibonacci_with_a_product, X, np.array(2), expected=(X * 5, X * 8))


def deform_with_no_mask(x, offset, kernel):
    return paddle.vision.ops.deform_conv2d(x, offset, kernel)


def test_deform_with_no_mask(parity):
    parity(
        deform_with_no_mask,
        IMAGE,
        np.zeros((1, 2, 2, 2), "float32"),
        np.ones((1, 2, 1, 1), "float32"),
        expected=IMAGE.sum(1, keepdims=True),
    )


def deform_with_a_mask(x, offset, kernel, mask):
    return paddle.vision.ops.deform_conv2d(x, offset, kernel, mask=mask)


def test_deform_with_a_mask(parity):
    parity(
        deform_with_a_mask,
        IMAGE,
        np.zeros((1, 2, 2, 2), "float32"),
        np.ones((1, 2, 1, 1), "float32"),
        np.full((1, 1, 2, 2), 0.5, "float32"),
        expected=IMAGE.sum(1, keepdims=True) / 2,
    )


def deform_with_a_mask_of_ones(x, offset, kernel):
    return paddle.vision.ops.deform_conv2d(x, offset, kernel, mask=paddle.ones([1, 1, 2, 2]))


def test_deform_with_a_mask_of_ones(parity):
    parity(
        deform_with_a_mask_of_ones,
        IMAGE,
        np.zeros((1, 2, 2, 2), "float32"),
        np.ones((1, 2, 1, 1), "float32"),
        expected=IMAGE.sum(1, keepdims=True),
    )


def resize_by_a_factor(x):
    return F.interpolate(x, scale_factor=2)


def test_resize_by_a_factor(parity):
    parity(resize_by_a_factor, IMAGE, expected=IMAGE.repeat(2, 2).repeat(2, 3))


def resize_to_a_size(x):
    return F.interpolate(x, size=[4, 4])


def test_resize_to_a_size(parity):
    parity(resize_to_a_size, IMAGE, expected=IMAGE.repeat(2, 2).repeat(2, 3))


def resize_by_a_tensor_of_factors(x):
    return F.interpolate(x, scale_factor=paddle.to_tensor([2.0, 2.0]))


def test_resize_by_a_tensor_of_factors(parity):
    parity(resize_by_a_tensor_of_factors, IMAGE, expected=IMAGE.repeat(2, 2).repeat(2, 3))


def write_from_before_the_start(x):
    y = x * 2
    y[-9:1] = x[1:]
    return y


def test_write_from_before_the_start(parity):
    parity(write_from_before_the_start, X, expected=np.float32([2, 4]))


def write_to_beyond_the_end(x):
    y = x * 2
    y[1:9] = x[1:]
    return y


def test_write_to_beyond_the_end(parity):
    parity(write_to_beyond_the_end, X, expected=np.float32([-3, 2]))


def write_from_the_start(x):
    y = x * 2
    y[0:1] = x[1:]
    return y


def test_write_from_the_start(parity):
    parity(write_from_the_start, X, expected=np.float32([2, 4]))


def layer_norm_beside_a_bitwise_not(x, weight, bits):
    return F.layer_norm(x, [2, 2], weight), paddle.bitwise_not(bits)


def test_layer_norm_beside_a_bitwise_not(parity):
    parity(layer_norm_beside_a_bitwise_not, IMAGE, np.float32([1, 2, 3, 4]), np.int64([1]))


def layer_norm_over_two_axes(x, weight):
    return F.layer_norm(x, [2, 2], weight)


def test_layer_norm_over_two_axes(parity):
    parity(layer_norm_over_two_axes, IMAGE, np.float32([1, 2, 3, 4]))


class FlatLayerNorm(nn.Layer):
    def __init__(self):
        super().__init__()
        self.norm = nn.LayerNorm(4)

    def forward(self, x):
        return self.norm(x.flatten(2)).reshape(x.shape)


@pytest.mark.usefixtures("opset_17")
def test_layer_norm_over_flattened_axes(parity):
    parity(FlatLayerNorm(), IMAGE)


def complex_spectrum(x):
    return paddle.fft.rfft(x)


def test_complex_spectrum(parity):
    parity(complex_spectrum, M, expected=np.fft.rfft(M).astype("complex64"))


def magnitude_of_a_spectrum(x):
    return paddle.fft.rfft(x).abs()


def test_magnitude_of_a_spectrum(parity):
    parity(magnitude_of_a_spectrum, M, expected=np.abs(np.fft.rfft(M)).astype("float32"))


def spectrum_as_two_products(x, cosines, sines):
    return x @ cosines, -(x @ sines)


def test_spectrum_as_two_products(parity):
    angles = np.float32(2 * np.pi / 3 * np.outer(range(3), range(2)))
    spectrum = np.fft.rfft(M).astype("complex64")
    tables = np.cos(angles), np.sin(angles)
    parity(spectrum_as_two_products, M, *tables, expected=(spectrum.real, spectrum.imag))


def pool_indices(x):
    return F.max_pool2d(x, 2, return_mask=True)[1]


def test_pool_indices(parity):
    parity(pool_indices, IMAGE, expected=np.int32([[[[3]], [[3]]]]))


def pool_values_beside_unused_indices(x):
    return F.max_pool2d(x, 2, return_mask=True)[0]


def test_pool_values_beside_unused_indices(parity):
    parity(pool_values_beside_unused_indices, IMAGE, expected=np.float32([[[[3]], [[7]]]]))


def argmax_over_windows(x):
    return F.unfold(x, 2, strides=2).reshape([1, 2, 4, 1, 1]).argmax(axis=2, dtype="int32")


def test_argmax_over_windows(parity):
    parity(argmax_over_windows, IMAGE, expected=np.int32([[[[3]], [[3]]]]))


def write_a_number(x):
    y = x * 2
    y[0:1] = 7
    return y


def test_write_a_number(parity):
    parity(write_a_number, X, expected=np.float32([7, 4]))


def write_an_item(x):
    y = x * 2
    y[0] = x[1]
    return y


def test_write_an_item(parity):
    parity(write_an_item, X, expected=np.float32([2, 4]))


def write_a_full_tensor(x):
    y = x * 2
    y[0:1] = paddle.full([1], 7.0)
    return y


def test_write_a_full_tensor(parity):
    parity(write_a_full_tensor, X, expected=np.float32([7, 4]))


def flatten_an_empty_batch(x):
    return x.flatten(1)


def test_flatten_an_empty_batch(parity):
    parity(
        flatten_an_empty_batch,
        calls=[(IMAGE,), (IMAGE[:0],)],
        input_spec=[InputSpec([None, 2, 2, 2])],
    )


def flatten_an_empty_batch_with_its_axis(x):
    return x.flatten(0, 1)


def test_flatten_an_empty_batch_with_its_axis(parity):
    parity(
        flatten_an_empty_batch_with_its_axis,
        calls=[(IMAGE,), (IMAGE[:0],)],
        input_spec=[InputSpec([None, 2, 2, 2])],
    )


def reshape_an_empty_batch(x):
    return x.reshape([x.shape[0], 8])


def test_reshape_an_empty_batch(parity):
    parity(
        reshape_an_empty_batch,
        calls=[(IMAGE,), (IMAGE[:0],)],
        input_spec=[InputSpec([None, 2, 2, 2])],
    )


def largest_value(x):
    return x.max(keepdim=True)


def test_largest_value_of_a_zero_dim(parity):
    parity(largest_value, np.array(2, "float32"), expected=np.array(2, "float32"))


def test_largest_value_of_a_vector(parity):
    parity(largest_value, X[1:], expected=np.float32([2]))


def largest_value_between_reshapes(x):
    return x.reshape([1]).max(keepdim=True).reshape([])


def test_largest_value_between_reshapes(parity):
    parity(largest_value_between_reshapes, np.array(2, "float32"), expected=np.array(2, "float32"))


def cast_to_int16(x):
    return x.astype("int16")


def test_cast_to_int16(parity):
    parity(cast_to_int16, X, expected=np.int16([-1, 2]))


def cast_to_int8(x):
    return x.astype("int8")


def test_cast_to_int8(parity):
    parity(cast_to_int8, X, expected=np.int8([-1, 2]))


def cast_to_int32(x):
    return x.astype("int32")


def test_int32_stands_for_int16(parity):
    parity(cast_to_int32, X, expected=np.int32([-1, 2]))


SQUARE = np.ones((3, 3), "float32")
COLUMN = np.float32([[7], [8]])
WRITTEN = np.float32([[2, 7, 7], [2, 8, 8], [2, 2, 2]])


def spread_a_column_over_a_block(x, column):
    y = x * 2
    y[0:2, 1:3] = column
    return y


def test_spread_a_column_over_a_block(parity):
    parity(spread_a_column_over_a_block, SQUARE, COLUMN, expected=WRITTEN)


def spread_a_column_over_a_slice(x, column):
    y = x * 2
    y[:, 1:3] = column
    return y


def test_spread_a_column_over_a_slice(parity):
    parity(spread_a_column_over_a_slice, SQUARE[:2], COLUMN, expected=WRITTEN[:2])


def spread_a_column_one_axis_at_a_time(x, column):
    y = x * 2
    rows = y[0:2].clone()
    rows[:, 1:3] = column
    y[0:2] = rows
    return y


def test_spread_a_column_one_axis_at_a_time(parity):
    parity(spread_a_column_one_axis_at_a_time, SQUARE, COLUMN, expected=WRITTEN)
