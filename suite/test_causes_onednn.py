"""Examples, near misses and ways round for the causes in oneDNN's fusions, layouts and kernels."""

import math

import numpy as np
import paddle
import paddle.nn.functional as F
import pytest
from paddle import nn

pytestmark = [pytest.mark.full, pytest.mark.modes("onednn")]


def ramp(*shape):
    """Distinct small values of both signs."""
    return (np.arange(math.prod(shape), dtype="float32").reshape(shape) - 2.5) / 4


X, WEIGHT, BIAS = ramp(2, 3), ramp(3, 4), np.float32([1, -2, 3, -4])
LINEAR = X @ WEIGHT + BIAS
IMAGE, KERNEL = ramp(1, 2, 2, 3), np.float32([[1, 2], [-1, 0.5]]).reshape(2, 2, 1, 1)


def convolve(image):
    return np.einsum("nchw,oc->nohw", image, KERNEL[:, :, 0, 0])


# Linear layers


def linear_scaled_twice(x, weight, bias):
    return F.linear(x, weight, bias) / 2 * 3


def test_linear_is_scaled_twice(parity):
    parity(linear_scaled_twice, X, WEIGHT, BIAS, expected=LINEAR * 1.5)


def linear_scaled_once(x, weight, bias):
    return F.linear(x, weight, bias) * (3 / 2)


def test_linear_is_scaled_once(parity):
    parity(linear_scaled_once, X, WEIGHT, BIAS, expected=LINEAR * 1.5)


class ScaledLinear(nn.Layer):
    def __init__(self):
        super().__init__()
        self.linear = nn.Linear(3, 4)
        self.linear.weight.set_value(WEIGHT)
        self.linear.bias.set_value(BIAS)

    def forward(self, x):
        return self.linear(x) * 3


def test_linear_of_four_axes_is_scaled(parity):
    parity(ScaledLinear(), X[None, None], expected=LINEAR[None, None] * 3)


def test_linear_of_three_axes_is_scaled(parity):
    parity(ScaledLinear(), X[None], expected=LINEAR[None] * 3)


class ScaledCloneOfLinear(ScaledLinear):
    def forward(self, x):
        return self.linear(x).clone() * 3


def test_clone_of_a_linear_of_four_axes_is_scaled(parity):
    parity(ScaledCloneOfLinear(), X[None, None], expected=LINEAR[None, None] * 3)


def linear_with_two_activations(x, weight, bias):
    return F.relu(paddle.tanh(F.linear(x, weight, bias)))


def test_linear_has_two_activations(parity):
    parity(linear_with_two_activations, X, WEIGHT, BIAS, expected=np.tanh(LINEAR).clip(0))


def linear_with_relu_first(x, weight, bias):
    return paddle.tanh(F.relu(F.linear(x, weight, bias)))


def test_linear_has_relu_and_then_another_activation(parity):
    parity(linear_with_relu_first, X, WEIGHT, BIAS, expected=np.tanh(LINEAR.clip(0)))


def clone_between_activations(x, weight, bias):
    return F.relu(paddle.tanh(F.linear(x, weight, bias)).clone())


def test_linear_has_a_clone_between_two_activations(parity):
    parity(clone_between_activations, X, WEIGHT, BIAS, expected=np.tanh(LINEAR).clip(0))


def linear_of_inputs(x, weight, bias):
    return F.linear(x, weight, bias)


def test_linear_gets_another_weight(parity):
    calls = [(X, WEIGHT, BIAS), (X, -WEIGHT, BIAS)]
    parity(linear_of_inputs, calls=calls, expected=[LINEAR, BIAS - X @ WEIGHT])


def test_linear_gets_another_batch(parity):
    calls = [(X, WEIGHT, BIAS), (-X, WEIGHT, BIAS)]
    parity(linear_of_inputs, calls=calls, expected=[LINEAR, BIAS - X @ WEIGHT])


def addmm_of_inputs(x, weight, bias):
    return paddle.addmm(bias, x, weight)


def test_addmm_gets_another_weight(parity):
    calls = [(X, WEIGHT, BIAS), (X, -WEIGHT, BIAS)]
    parity(addmm_of_inputs, calls=calls, expected=[LINEAR, BIAS - X @ WEIGHT])


def score_reshaped(x, weight, bias):
    return F.linear(x, weight, bias).reshape([])


ONE_SCORE = np.float32([[1, 2]]), np.float32([[3], [4]]), np.float32([5])


def test_linear_is_reshaped_to_no_axis(parity):
    parity(score_reshaped, *ONE_SCORE, expected=16.0)


def score_squeezed(x, weight, bias):
    return F.linear(x, weight, bias).squeeze()


def test_linear_is_squeezed_to_no_axis(parity):
    parity(score_squeezed, *ONE_SCORE, expected=16.0)


# Matrix products


def product_plus(x, y, addend):
    return paddle.matmul(x, y) + addend


def test_product_is_broadcast_to_its_addend(parity):
    parity(product_plus, X[:1], WEIGHT, ramp(2, 4), expected=X[:1] @ WEIGHT + ramp(2, 4))


def test_product_with_a_vector_has_an_addend(parity):
    parity(product_plus, X, ramp(3), ramp(2), expected=X @ ramp(3) + ramp(2))


def test_product_has_the_shape_of_its_addend(parity):
    parity(product_plus, X, WEIGHT, ramp(2, 4), expected=X @ WEIGHT + ramp(2, 4))


def product_minus_the_negative(x, y, addend):
    return paddle.matmul(x, y) - (-addend)


def test_product_is_broadcast_in_a_subtraction(parity):
    expected = X[:1] @ WEIGHT + ramp(2, 4)
    parity(product_minus_the_negative, X[:1], WEIGHT, ramp(2, 4), expected=expected)


SCORES, VALUES, RESIDUAL = ramp(1, 2, 3, 3), ramp(1, 2, 3, 2), ramp(1, 3, 4)
MERGED = (SCORES @ VALUES).transpose(0, 2, 1, 3).reshape(1, 3, 4)


def merged_heads_plus(scores, values, residual):
    return paddle.matmul(scores, values).transpose([0, 2, 1, 3]).reshape([1, 3, 4]) + residual


def test_residual_is_added_to_merged_heads(parity):
    parity(merged_heads_plus, SCORES, VALUES, RESIDUAL, expected=MERGED + RESIDUAL)


def merged_heads_times(scores, values, gate):
    return paddle.matmul(scores, values).transpose([0, 2, 1, 3]).reshape([1, 3, 4]) * gate


def test_merged_heads_are_multiplied_by_a_gate(parity):
    parity(merged_heads_times, SCORES, VALUES, RESIDUAL, expected=MERGED * RESIDUAL)


def flattened_heads_plus(scores, values, residual):
    return paddle.matmul(scores, values).transpose([0, 2, 1, 3]).flatten(2) + residual


def test_residual_is_added_to_flattened_heads(parity):
    parity(flattened_heads_plus, SCORES, VALUES, RESIDUAL, expected=MERGED + RESIDUAL)


STEPS = ramp(2, 2, 3)


def tensordot_plus(x, weight, bias):
    return paddle.tensordot(x, weight, 1) + bias


def test_bias_is_added_to_a_tensordot(parity):
    parity(tensordot_plus, STEPS, WEIGHT, BIAS, expected=STEPS @ WEIGHT + BIAS)


def tensordot_times(x, weight, gain):
    return paddle.tensordot(x, weight, 1) * gain


def test_tensordot_is_multiplied_by_a_gain(parity):
    parity(tensordot_times, STEPS, WEIGHT, BIAS, expected=STEPS @ WEIGHT * BIAS)


def bias_before_the_reshape(x, weight, bias):
    return (paddle.matmul(x.reshape([4, 3]), weight.reshape([3, 4])) + bias).reshape([2, 2, 4])


def test_bias_is_added_before_the_product_is_reshaped(parity):
    parity(bias_before_the_reshape, STEPS, WEIGHT, BIAS, expected=STEPS @ WEIGHT + BIAS)


TOKENS = convolve(IMAGE).reshape(1, 2, 6).transpose(0, 2, 1)


def product_of_reshaped_features(image, kernel, matrix):
    tokens = F.conv2d(image, kernel).reshape([1, 2, 6]).transpose([0, 2, 1])
    return paddle.matmul(tokens, matrix)


def test_convolution_is_reshaped_and_transposed_for_a_product(parity):
    parity(product_of_reshaped_features, IMAGE, KERNEL, X, expected=TOKENS @ X)


def product_of_flattened_features(image, kernel, matrix):
    tokens = F.conv2d(image, kernel).flatten(2).transpose([0, 2, 1])
    return paddle.matmul(tokens, matrix)


def test_convolution_is_flattened_and_transposed_for_a_product(parity):
    parity(product_of_flattened_features, IMAGE, KERNEL, X, expected=TOKENS @ X)


def product_with_a_transposed(x, y):
    return paddle.matmul(x, y, transpose_y=True)


def test_product_with_a_transposed_vector(parity):
    parity(product_with_a_transposed, X, ramp(3), expected=X @ ramp(3))


def test_product_with_a_transposed_row(parity):
    parity(product_with_a_transposed, X, ramp(1, 3), expected=X @ ramp(3, 1))


def product(x, y):
    return paddle.matmul(x, y)


def test_product_with_a_vector(parity):
    parity(product, X, ramp(3), expected=X @ ramp(3))


def scaled_product(x, y):
    return paddle.matmul(x, y) * 2


def test_scaled_product_of_vectors_has_no_axis(parity):
    parity(scaled_product, np.float32([1, 2]), np.float32([3, 4]), expected=22.0)


def test_scaled_product_in_float64(parity):
    parity(scaled_product, np.float64(X), np.float64(WEIGHT), expected=X @ WEIGHT * 2)


# Convolutions


def convolution(**options):
    layer = nn.Conv2D(2, 2, 1, **options)
    layer.weight.set_value(KERNEL)
    return layer


class ColumnOffsets(nn.Layer):
    def __init__(self, shape):
        super().__init__()
        self.conv = convolution(bias_attr=False)
        self.offsets = self.create_parameter(shape)
        self.offsets.set_value(np.float32([10, 20]).reshape(shape))

    def forward(self, image):
        return self.conv(image) + self.offsets


SQUARE = ramp(1, 2, 2, 2)


def test_vector_is_added_to_the_columns_of_a_convolution(parity):
    parity(ColumnOffsets([2]), SQUARE, expected=convolve(SQUARE) + np.float32([10, 20]))


def test_four_axes_are_added_to_the_columns_of_a_convolution(parity):
    parity(ColumnOffsets([1, 1, 1, 2]), SQUARE, expected=convolve(SQUARE) + np.float32([10, 20]))


class ReluAfterConcat(nn.Layer):
    def __init__(self, **options):
        super().__init__()
        self.left, self.right = convolution(**options), nn.Conv2D(2, 1, 1, **options)

    def forward(self, image):
        return F.relu(paddle.concat([self.left(image), self.right(image)], 1))


def test_relu_of_joined_convolutions(parity):
    parity(ReluAfterConcat(), IMAGE)


def test_relu_of_joined_convolutions_with_no_bias(parity):
    parity(ReluAfterConcat(bias_attr=False), IMAGE)


class ReluBeforeConcat(ReluAfterConcat):
    def forward(self, image):
        return paddle.concat([F.relu(self.left(image)), F.relu(self.right(image))], 1)


def test_convolutions_are_joined_after_their_relu(parity):
    parity(ReluBeforeConcat(), IMAGE)


def convolution_plus(image, kernel, addend):
    return F.conv2d(image, kernel) + addend


def of_any_batch(*shapes):
    image, addend = (paddle.static.InputSpec([None, *shape]) for shape in shapes)
    return [image, paddle.static.InputSpec(KERNEL.shape), addend]


BATCH = ramp(2, 2, 2, 3)


def test_convolution_has_a_dynamic_addend_that_is_broadcast(parity):
    spec, expected = of_any_batch([2, 2, 3], [2, 2, 3]), convolve(BATCH) + IMAGE
    parity(convolution_plus, BATCH, KERNEL, IMAGE, input_spec=spec, expected=expected)


def test_convolution_has_a_dynamic_addend_of_its_shape(parity):
    spec, expected = of_any_batch([2, 2, 3], [2, 2, 3]), convolve(BATCH) - BATCH
    parity(convolution_plus, BATCH, KERNEL, -BATCH, input_spec=spec, expected=expected)


def convolution_minus_the_negative(image, kernel, addend):
    return F.conv2d(image, kernel) - (-addend)


def test_convolution_subtracts_a_dynamic_tensor_that_is_broadcast(parity):
    spec, expected = of_any_batch([2, 2, 3], [2, 2, 3]), convolve(BATCH) + IMAGE
    parity(convolution_minus_the_negative, BATCH, KERNEL, IMAGE, input_spec=spec, expected=expected)


def convolved_in_a_loop(image, kernel, steps):
    state = image * 2
    while steps > 0:
        state = F.conv2d(state, kernel)
        steps = steps - 1
    return state


def test_loop_convolves_twice(parity):
    expected = convolve(convolve(IMAGE * 2))
    parity(convolved_in_a_loop, IMAGE, KERNEL, np.array(2), grad=False, expected=expected)


def test_loop_convolves_once(parity):
    expected = convolve(IMAGE * 2)
    parity(convolved_in_a_loop, IMAGE, KERNEL, np.array(1), grad=False, expected=expected)


def convolved_and_reshaped_in_a_loop(image, kernel, steps):
    state = image * 2
    while steps > 0:
        state = F.conv2d(state, kernel).flatten().reshape(image.shape)
        steps = steps - 1
    return state


def test_loop_reshapes_each_convolution(parity):
    arguments, expected = (IMAGE, KERNEL, np.array(2)), convolve(convolve(IMAGE * 2))
    parity(convolved_and_reshaped_in_a_loop, *arguments, grad=False, expected=expected)


# Layouts and shapes


CHANNELS_LAST = ramp(1, 2, 4, 6)
POOLED = CHANNELS_LAST.reshape(1, 1, 2, 2, 2, 6).max((2, 4))


def scaled_then_pooled(image):
    return F.max_pool2d(image * 2, 2, data_format="NHWC")


def test_image_is_scaled_before_a_channels_last_pool(parity):
    parity(scaled_then_pooled, CHANNELS_LAST, expected=POOLED * 2)


def pooled_then_scaled(image):
    return F.max_pool2d(image, 2, data_format="NHWC") * 2


def test_image_is_scaled_after_a_channels_last_pool(parity):
    parity(pooled_then_scaled, CHANNELS_LAST, expected=POOLED * 2)


def scaled_then_pooled_with_channels_first(image):
    return F.max_pool2d((image * 2).transpose([0, 3, 1, 2]), 2).transpose([0, 2, 3, 1])


def test_image_is_scaled_before_a_channels_first_pool(parity):
    parity(scaled_then_pooled_with_channels_first, CHANNELS_LAST, expected=POOLED * 2)


class SliceBesideANorm(nn.Layer):
    def __init__(self):
        super().__init__()
        self.norm = nn.BatchNorm1D(2, data_format="NLC", use_global_stats=True)

    def forward(self, x):
        return self.norm(x), x[:1]


def test_slice_stands_beside_a_channels_last_norm(parity):
    parity(SliceBesideANorm(), ramp(2, 2, 2), grad=False)


FOUR_CHANNELS = ramp(1, 4, 2, 3)
SHUFFLED = FOUR_CHANNELS[:, [0, 2, 1, 3]]


def shuffled_into_a_column(image):
    return image.reshape([1, 2, 2, 2, 3]).transpose([0, 2, 1, 3, 4]).reshape([1, 4, 6, 1])


def test_shuffled_channels_get_another_height(parity):
    parity(shuffled_into_a_column, FOUR_CHANNELS, expected=SHUFFLED.reshape(1, 4, 6, 1))


def shuffled(image):
    return image.reshape([1, 2, 2, 2, 3]).transpose([0, 2, 1, 3, 4]).reshape([1, 4, 2, 3])


def test_shuffled_channels_keep_their_shape(parity):
    parity(shuffled, FOUR_CHANNELS, expected=SHUFFLED)


def shuffled_and_flattened_into_a_column(image):
    groups = image.reshape([1, 2, 2, 2, 3]).transpose([0, 2, 1, 3, 4])
    return groups.flatten(1, 2).reshape([1, 4, 6, 1])


def test_shuffled_channels_are_flattened_first(parity):
    expected = SHUFFLED.reshape(1, 4, 6, 1)
    parity(shuffled_and_flattened_into_a_column, FOUR_CHANNELS, expected=expected)


def transposed_with_falling_axes(x):
    return x.transpose([1, 0]).unsqueeze([1, 0])


def test_transpose_is_unsqueezed_at_falling_axes(parity):
    parity(transposed_with_falling_axes, X, expected=X.T.reshape(1, 3, 1, 2))


def transposed_with_rising_axes(x):
    return x.transpose([1, 0]).unsqueeze([0, 2])


def test_transpose_is_unsqueezed_at_rising_axes(parity):
    parity(transposed_with_rising_axes, X, expected=X.T.reshape(1, 3, 1, 2))


def squeezed_then_read_again(x):
    y = x * 2
    return y.squeeze(1).transpose([1, 0]), y + 1


def test_tensor_is_read_after_its_squeeze_is_transposed(parity):
    parity(squeezed_then_read_again, X[:, None], expected=(X.T * 2, X[:, None] * 2 + 1))


def reshaped_then_read_again(x):
    y = x * 2
    return y.reshape([2, 3]).transpose([1, 0]), y + 1


def test_tensor_is_read_after_its_reshape_is_transposed(parity):
    parity(reshaped_then_read_again, X[:, None], expected=(X.T * 2, X[:, None] * 2 + 1))


def joined_after_a_reshape(x, y):
    return paddle.concat([x.transpose([1, 0]).reshape([6]), y])


def test_reshaped_transpose_is_joined_to_another_tensor(parity):
    parity(joined_after_a_reshape, X, BIAS, expected=np.concatenate([X.T.ravel(), BIAS]))


def joined_after_a_clone(x, y):
    return paddle.concat([x.transpose([1, 0]).reshape([6]).clone(), y])


def test_clone_of_a_reshaped_transpose_is_joined_to_another_tensor(parity):
    parity(joined_after_a_clone, X, BIAS, expected=np.concatenate([X.T.ravel(), BIAS]))


def split_with_an_open_middle(x):
    return paddle.split(x, [1, -1, 1])


def test_split_has_minus_one_in_the_middle(parity):
    parity(split_with_an_open_middle, BIAS, expected=[BIAS[:1], BIAS[1:3], BIAS[3:]])


def split_with_an_open_end(x):
    return paddle.split(x, [1, 2, -1])


def test_split_has_minus_one_at_the_end(parity):
    parity(split_with_an_open_end, BIAS, expected=[BIAS[:1], BIAS[1:3], BIAS[3:]])


def split_with_every_size(x):
    return paddle.split(x, [1, x.shape[0] - 2, 1])


def test_split_is_given_every_size(parity):
    parity(split_with_every_size, BIAS, expected=[BIAS[:1], BIAS[1:3], BIAS[3:]])


def last_four_columns(x):
    return x[:, -4:] * 2


def test_slice_starts_before_its_axis(parity):
    parity(last_four_columns, X, expected=X * 2)


def test_slice_starts_inside_its_axis(parity):
    parity(last_four_columns, ramp(2, 5), expected=ramp(2, 5)[:, -4:] * 2)


def at_most_four_last_columns(x):
    return x[:, max(x.shape[1] - 4, 0) :] * 2


def test_start_of_a_slice_is_held_inside_its_axis(parity):
    parity(at_most_four_last_columns, X, expected=X * 2)


def doubled(x):
    return x * 2


SEVEN_AXES = ramp(8).reshape([2, 1, 1, 2, 1, 1, 2])


def test_tensor_has_seven_axes(parity):
    parity(doubled, SEVEN_AXES, expected=SEVEN_AXES * 2)


def test_tensor_has_six_axes(parity):
    parity(doubled, SEVEN_AXES[0], expected=SEVEN_AXES[0] * 2)


def test_tensor_of_float64_has_seven_axes(parity):
    parity(doubled, np.float64(SEVEN_AXES), expected=SEVEN_AXES * 2)


def cropped_by_a_pad(image):
    return F.pad(image, [0, -1, 1, 0])


CROPPED = np.pad(IMAGE[..., :-1], [(0, 0), (0, 0), (1, 0), (0, 0)])


def test_pad_is_negative(parity):
    parity(cropped_by_a_pad, IMAGE, expected=CROPPED)


def cropped_by_a_slice(image):
    return F.pad(image[:, :, :, :-1], [0, 0, 1, 0])


def test_slice_crops_before_the_pad(parity):
    parity(cropped_by_a_slice, IMAGE, expected=CROPPED)


def add_n_of_two(x, y):
    return paddle.add_n([x, y])


def test_add_n_of_tensors_with_no_axis(parity):
    parity(add_n_of_two, np.array(1, "float32"), np.array(2, "float32"), expected=3.0)


def test_add_n_of_tensors_with_one_axis(parity):
    parity(add_n_of_two, np.float32([1]), np.float32([2]), expected=[3.0])


def sum_of_two(x, y):
    return x + y


def test_plus_of_tensors_with_no_axis(parity):
    parity(sum_of_two, np.array(1, "float32"), np.array(2, "float32"), expected=3.0)


def scaled_quotient(x, y):
    return x / y * 2


def test_quotient_of_a_vector_and_a_matrix_is_scaled(parity):
    parity(scaled_quotient, ramp(3), X, expected=ramp(3) / X * 2)


# Control flow


def sines_of_a_clone(x, steps):
    state = x.clone()
    while steps > 0:
        state = state.sin() * 2
        steps = steps - 1
    return state


TWO_SINES = np.sin(np.sin(X) * 2) * 2


def test_loop_takes_two_sines_of_a_clone(parity):
    parity(sines_of_a_clone, X, np.array(2), grad=False, expected=TWO_SINES)


def test_loop_takes_one_sine_of_a_clone(parity):
    parity(sines_of_a_clone, X, np.array(1), grad=False, expected=np.sin(X) * 2)


def sines_of_a_sum(x, steps):
    state = paddle.zeros(x.shape) + x
    while steps > 0:
        state = state.sin() * 2
        steps = steps - 1
    return state


def test_loop_takes_two_sines_of_a_sum(parity):
    parity(sines_of_a_sum, X, np.array(2), grad=False, expected=TWO_SINES)


def sine_after_a_branch(x):
    y = x * 3 if x.max() > 0 else x * 2
    return y.sin()


def test_sine_of_the_result_of_a_branch(parity):
    parity(sine_after_a_branch, X, expected=np.sin(X * 3))


def flipped_after_a_branch(image, kernel):
    features = F.conv2d(image, kernel) if image.max() > 0 else image * 2
    return features.flip(1)


def test_convolution_leaves_a_branch_and_is_flipped(parity):
    parity(flipped_after_a_branch, IMAGE, KERNEL, grad=False, expected=convolve(IMAGE)[:, ::-1])


def flipped_in_each_arm(image, kernel):
    return F.conv2d(image, kernel).flip(1) if image.max() > 0 else (image * 2).flip(1)


def test_convolution_is_flipped_inside_its_branch(parity):
    parity(flipped_in_each_arm, IMAGE, KERNEL, grad=False, expected=convolve(IMAGE)[:, ::-1])


def reshaped_after_a_branch(image, kernel):
    features = F.conv2d(image, kernel) if image.max() > 0 else image * 2
    return features.flatten().reshape(image.shape).flip(1)


def test_convolution_leaves_a_branch_and_is_reshaped(parity):
    parity(reshaped_after_a_branch, IMAGE, KERNEL, grad=False, expected=convolve(IMAGE)[:, ::-1])


# Values


def softplus_with_a_low_threshold(x):
    return F.softplus(x, threshold=1)


def test_softplus_passes_its_threshold(parity):
    parity(softplus_with_a_low_threshold, np.float32([0, 2]), expected=[math.log(2), 2])


def test_softplus_stays_below_its_threshold(parity):
    parity(softplus_with_a_low_threshold, np.float32([0]), expected=[math.log(2)])


def softplus_with_where(x):
    return paddle.where(x > 1, x, F.softplus(x))


def test_threshold_of_softplus_is_written_with_where(parity):
    parity(softplus_with_where, np.float32([0, 2]), expected=[math.log(2), 2])


def summed_as_float64(x):
    return x.sum(dtype="float64")


def test_sum_is_given_another_dtype(parity):
    parity(summed_as_float64, np.float32([1, 2]), grad=False, expected=np.float64(3))


def cast_then_summed(x):
    return x.astype("float64").sum()


def test_sum_comes_after_a_cast(parity):
    parity(cast_then_summed, np.float32([1, 2]), grad=False, expected=np.float64(3))


def clipped(x):
    return paddle.clip(x, -1, 1)


def test_clip_of_nan(parity):
    parity(clipped, np.float32([math.nan, 2]), grad=False, expected=[math.nan, 1])


def test_clip_of_infinity(parity):
    parity(clipped, np.float32([math.inf, 2]), grad=False, expected=[1.0, 1.0])


def clipped_unless_nan(x):
    return paddle.where(paddle.isnan(x), x, paddle.clip(x, -1, 1))


def test_nan_is_put_back_after_clip(parity):
    parity(clipped_unless_nan, np.float32([math.nan, 2]), grad=False, expected=[math.nan, 1])


def sum_clipped_to_tensors(x, y, low, high):
    return paddle.clip(x + y, low, high)


LOW, HIGH = np.float32([-1]), np.float32([1])


def test_sum_is_clipped_to_tensors(parity):
    parity(sum_clipped_to_tensors, X, X * 2, LOW, HIGH, grad=False, expected=(X * 3).clip(-1, 1))


def sum_clipped_to_numbers(x, y):
    return paddle.clip(x + y, -1, 1)


def test_sum_is_clipped_to_numbers(parity):
    parity(sum_clipped_to_numbers, X, X * 2, grad=False, expected=(X * 3).clip(-1, 1))


def sum_held_between_tensors(x, y, low, high):
    return paddle.minimum(paddle.maximum(x + y, low), high)


def test_sum_is_held_by_maximum_and_minimum(parity):
    parity(sum_held_between_tensors, X, X * 2, LOW, HIGH, grad=False, expected=(X * 3).clip(-1, 1))


def largest_of_each_row(x):
    return paddle.max(x, axis=1)


MASKED = np.float32([[-math.inf, -math.inf], [-math.inf, 1]])


def test_max_of_a_row_of_minus_infinity(parity):
    parity(largest_of_each_row, MASKED, grad=False, expected=[-math.inf, 1])


def test_max_of_a_row_with_one_finite_value(parity):
    parity(largest_of_each_row, MASKED[1:], grad=False, expected=[1.0])


def amax_of_each_row(x):
    return paddle.amax(x, axis=1)


def test_amax_of_a_row_of_minus_infinity(parity):
    parity(amax_of_each_row, MASKED, grad=False, expected=[-math.inf, 1])


def log_probabilities(logits):
    return F.log_softmax(logits)


def test_log_softmax_of_distant_logits(parity):
    parity(log_probabilities, np.float32([[0, -100]]), grad=False)


def test_log_softmax_of_close_logits(parity):
    parity(log_probabilities, np.float32([[0, -60]]), grad=False, expected=[[0.0, -60.0]])


def log_probabilities_by_logsumexp(logits):
    return logits - paddle.logsumexp(logits, axis=-1, keepdim=True)


def test_logsumexp_of_distant_logits(parity):
    logits = np.float32([[0, -100]])
    parity(log_probabilities_by_logsumexp, logits, grad=False, expected=[[0.0, -100.0]])
