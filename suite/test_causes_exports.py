"""Examples, near misses and ways round for the causes in jit.save, jit.load and the Predictor."""

import math
import tempfile
from pathlib import Path

import numpy as np
import paddle
import paddle.nn.functional as F
import pytest
from paddle import nn
from paddle.static import InputSpec

pytestmark = pytest.mark.full

X = np.array([1.5, -2.25, 3.75], "float32")
Y = np.array([0.5, 4.0, -1.25], "float32")
GRID = np.array([[1.0, -2.0, 3.0], [4.5, 5.0, -6.5]], "float32")
PIXELS = np.array([[[[0.0, 1.0, 2.0]]]], "float32")
STEPS = np.array([[[1.0, -1.0], [0.5, 2.0]]], "float32")


# jit.save and jit.load


def plus_one_after_a_product(x):
    return x * 2 + 1


def test_plus_one_after_another_operator(parity):
    parity(plus_one_after_a_product, X, expected=X * 2 + 1)


def clone_of_plus_one(x):
    return (x + 1).clone()


def test_clone_of_plus_one(parity):
    parity(clone_of_plus_one, X, expected=X + 1)


def result_of_assign(x):
    y = x * 2
    y = paddle.assign(x + 1, y)
    return y


def test_result_of_assign_is_used(parity):
    parity(result_of_assign, X, grad=False, expected=X + 1)


def overwritten_by_assign(x):
    y = x * 2
    paddle.assign(x + 1, y)
    return y


@pytest.mark.modes("ast")
def test_unpruned_export_keeps_an_assign():
    converted = paddle.jit.to_static(overwritten_by_assign, [InputSpec([3])], full_graph=True)
    with tempfile.TemporaryDirectory() as folder:
        paddle.jit.save(converted, f"{folder}/model", skip_prune_program=True)
        loaded = paddle.jit.load(f"{folder}/model")
    np.testing.assert_array_equal(loaded(paddle.to_tensor(X)).numpy(), X + 1)


def input_overwritten_then_read(x, y):
    y = paddle.assign(x * 2, y)
    return y + x


@pytest.mark.modes("saved", "predictor", "onednn")
def test_input_is_overwritten_then_read(parity):
    parity(input_overwritten_then_read, X, Y, grad=False, expected=X * 3)


def clone_overwritten_then_read(x, y):
    y = paddle.assign(x * 2, y.clone())
    return y + x


def test_clone_of_an_input_is_overwritten_then_read(parity):
    parity(clone_overwritten_then_read, X, Y, grad=False, expected=X * 3)


def tensor_and_its_clone(x):
    y = x * 2
    return y, y.clone()


def test_tensor_and_its_clone_are_returned(parity):
    parity(tensor_and_its_clone, X, grad=False, expected=(X * 2, X * 2))


def mask_then_values(x):
    return x > 0, x * 2


def test_bool_output_comes_first(parity):
    parity(mask_then_values, X, expected=(X > 0, X * 2))


def values_then_mask(x):
    return x * 2, x > 0


def test_bool_output_comes_last(parity):
    parity(values_then_mask, X, expected=(X * 2, X > 0))


def negatives_to_nan(x):
    return paddle.where(x > 0, x, paddle.full_like(x, math.nan))


def test_nan_as_a_constant(parity):
    parity(negatives_to_nan, X, expected=[1.5, math.nan, 3.75])


def negatives_to_infinity(x):
    return paddle.where(x > 0, x, paddle.full_like(x, math.inf))


def test_infinity_as_a_constant(parity):
    parity(negatives_to_infinity, X, expected=[1.5, math.inf, 3.75])


def negatives_to_a_computed_nan(x):
    return paddle.where(x > 0, x, paddle.full_like(x, math.inf) * 0)


def test_nan_is_computed_from_infinity(parity):
    parity(negatives_to_a_computed_nan, X, expected=[1.5, math.nan, 3.75])


def median_without_nan(x):
    return paddle.nanmedian(x)


def test_nanmedian(parity):
    parity(median_without_nan, np.float32([1, math.nan, 4, 2]), grad=False, expected=2.0)


def plain_median(x):
    return paddle.median(x)


def test_median(parity):
    parity(plain_median, np.float32([1, 4, 2]), grad=False, expected=2.0)


def middle_quantile_without_nan(x):
    return paddle.nanquantile(x, 0.5).astype("float32")


def test_nanquantile_at_a_half(parity):
    parity(middle_quantile_without_nan, np.float32([1, math.nan, 4, 2]), grad=False, expected=2.0)


def rrelu_for_inference(x):
    return F.rrelu(x, lower=0.125, upper=0.375, training=False)


def test_rrelu_for_inference(parity):
    parity(rrelu_for_inference, X, grad=False, expected=[1.5, -0.5625, 3.75])


def leaky_relu_with_the_mean_slope(x):
    return F.leaky_relu(x, (0.125 + 0.375) / 2)


def test_leaky_relu_with_the_mean_slope(parity):
    parity(leaky_relu_with_the_mean_slope, X, grad=False, expected=[1.5, -0.5625, 3.75])


def all_of_lstsq(a, b):
    return paddle.linalg.lstsq(a, b)


def test_every_output_of_lstsq(parity):
    parity(all_of_lstsq, np.float32([[1], [1]]), np.float32([[1], [3]]), grad=False)


def all_of_lstsq_by_svd(a, b):
    return paddle.linalg.lstsq(a, b, driver="gelsd")


def test_every_output_of_lstsq_by_svd(parity):
    parity(all_of_lstsq_by_svd, np.float32([[1], [1]]), np.float32([[1], [3]]), grad=False)


def solution_of_lstsq(a, b):
    return paddle.linalg.lstsq(a, b)[0]


def test_only_the_solution_of_lstsq(parity):
    a, b = np.float32([[1], [1]]), np.float32([[1], [3]])
    parity(solution_of_lstsq, a, b, grad=False, expected=[[2.0]])


def shaped_like(x, other):
    return x.reshape(other.shape)


def test_input_gives_only_its_shape(parity):
    parity(shaped_like, X, Y.reshape(3, 1), grad=False, expected=X.reshape(3, 1))


def shaped_like_at_run_time(x, other):
    return x.reshape(paddle.shape(other))


def test_input_gives_its_shape_as_a_tensor(parity):
    parity(shaped_like_at_run_time, X, Y.reshape(3, 1), grad=False, expected=X.reshape(3, 1))


@pytest.mark.modes("ast")
def test_unpruned_export_keeps_an_unused_input():
    specs = [InputSpec([3]), InputSpec([3, 1])]
    converted = paddle.jit.to_static(shaped_like, specs, full_graph=True)
    with tempfile.TemporaryDirectory() as folder:
        paddle.jit.save(converted, f"{folder}/model", skip_prune_program=True)
        loaded = paddle.jit.load(f"{folder}/model")
    result = loaded(paddle.to_tensor(X), paddle.zeros([3, 1]))
    np.testing.assert_array_equal(result.numpy(), X.reshape(3, 1))


class Double(paddle.autograd.PyLayer):
    @staticmethod
    def forward(ctx, x):
        return x * 2

    @staticmethod
    def backward(ctx, grad):
        return grad * 2


def pylayer_applied_twice(x):
    return Double.apply(Double.apply(x))


def test_pylayer_is_applied_twice(parity):
    parity(pylayer_applied_twice, X, expected=X * 4)


def pylayer_applied_once(x):
    return Double.apply(x)


def test_pylayer_is_applied_once(parity):
    parity(pylayer_applied_once, X, expected=X * 2)


class PyLayerOnlyInTraining(nn.Layer):
    def forward(self, x):
        if self.training:
            return Double.apply(Double.apply(x))
        return x * 2 * 2


def test_pylayer_is_applied_only_in_training(parity):
    parity(PyLayerOnlyInTraining(), X, expected=X * 4)


# The Predictor


def clone_of_an_argument(x, y):
    return x.clone(), y * 2


def test_clone_of_an_argument_is_returned(parity):
    parity(clone_of_an_argument, X, Y, expected=(X, Y * 2))


def same_product_twice(x):
    return x * 2, x * 2


def test_two_outputs_are_computed_alike(parity):
    parity(same_product_twice, X, expected=(X * 2, X * 2))


def two_products(x):
    return x * 2, x * 3


def test_two_outputs_are_computed_differently(parity):
    parity(two_products, X, expected=(X * 2, X * 3))


def overwritten_input(x, out):
    return paddle.assign(x * 2, out)


def test_overwritten_input_is_returned(parity):
    parity(overwritten_input, X, Y, grad=False, expected=X * 2)


def overwritten_clone(x, out):
    return paddle.assign(x * 2, out.clone())


def test_overwritten_clone_of_an_input_is_returned(parity):
    parity(overwritten_clone, X, Y, grad=False, expected=X * 2)


class RunningTotal(nn.Layer):
    def __init__(self):
        super().__init__()
        self.register_buffer("total", paddle.zeros([1]))

    def forward(self, x):
        self.total[:] = self.total + x[:1]
        return x * self.total


def test_buffer_adds_up_its_inputs(parity):
    parity(RunningTotal(), calls=[(X,), (X,)], grad=False, expected=[X * 1.5, X * 3])


def counted(x, seen):
    seen = seen + paddle.ones([1])
    return x * seen, seen


def test_count_is_an_input_and_an_output(parity):
    calls = [(X, np.float32([0])), (X, np.float32([1]))]
    parity(counted, calls=calls, grad=False, expected=[(X, [1.0]), (X * 2, [2.0])])


def frequencies():
    return paddle.fft.fftfreq(4)


def test_model_has_no_input(parity):
    parity(frequencies, expected=[0.0, 0.25, -0.5, -0.25])


def frequencies_at_a_rate(rate):
    return paddle.fft.fftfreq(4) * rate


def test_constant_is_scaled_by_an_input(parity):
    parity(frequencies_at_a_rate, np.float32([1]), expected=[0.0, 0.25, -0.5, -0.25])


@pytest.mark.modes("predictor", "onednn")
@pytest.mark.time_limit(3)
def test_rnn_over_a_cell(parity):
    parity(nn.RNN(nn.SimpleRNNCell(2, 2)), STEPS)


def test_simple_rnn(parity):
    parity(nn.SimpleRNN(2, 2), STEPS, grad=False)


@pytest.mark.modes("ast")
def test_rnn_over_a_cell_without_constant_folding():
    rnn = nn.RNN(nn.SimpleRNNCell(2, 2))
    eager, _ = rnn(paddle.to_tensor(STEPS))
    converted = paddle.jit.to_static(rnn, [InputSpec([1, 2, 2])], full_graph=True)
    with tempfile.TemporaryDirectory() as folder:
        paddle.jit.save(converted, f"{folder}/model")
        (model,) = (f for f in Path(folder).iterdir() if f.suffix in (".json", ".pdmodel"))
        config = paddle.inference.Config(str(model), f"{folder}/model.pdiparams")
        config.delete_pass("constant_folding_pass")
        predictor = paddle.inference.create_predictor(config)
    predictor.get_input_handle(predictor.get_input_names()[0]).copy_from_cpu(STEPS)
    predictor.run()
    result = predictor.get_output_handle(predictor.get_output_names()[0]).copy_to_cpu()
    np.testing.assert_allclose(result, eager.numpy(), atol=1e-5)


def spectrum(x):
    return paddle.fft.rfft(x)


def test_complex_output(parity):
    parity(spectrum, np.float32([1, 2, 3, 4]), grad=False, expected=[10, -2 + 2j, -2])


def spectrum_as_pairs(x):
    return paddle.as_real(paddle.fft.rfft(x))


def test_complex_output_as_real_pairs(parity):
    pairs = [[10.0, 0.0], [-2.0, 2.0], [-2.0, 0.0]]
    parity(spectrum_as_pairs, np.float32([1, 2, 3, 4]), grad=False, expected=pairs)


def as_bfloat16(x):
    return x.astype("bfloat16")


@pytest.mark.modes("saved", "predictor")
def test_bfloat16_output(parity):
    parity(as_bfloat16, X, grad=False)


def through_bfloat16(x):
    return x.astype("bfloat16").astype("float32")


def test_bfloat16_output_as_float32(parity):
    parity(through_bfloat16, X, grad=False, expected=X)


# oneDNN


def one_item(x):
    return x[1]


def test_one_item_has_no_axis(parity):
    parity(one_item, X, expected=-2.25)


def test_one_row_has_one_axis(parity):
    parity(one_item, GRID, expected=[4.5, 5.0, -6.5])


def one_item_reshaped(x):
    return x[1].reshape([])


def test_one_item_is_reshaped_to_no_axis(parity):
    parity(one_item_reshaped, X, expected=-2.25)


def matmul_of_vectors(x, y):
    return paddle.matmul(x, y)


def test_matmul_of_vectors_has_no_axis(parity):
    parity(matmul_of_vectors, X, Y, expected=-12.9375)


def dot_of_vectors(x, y):
    return paddle.dot(x, y)


def test_dot_of_vectors_has_no_axis(parity):
    parity(dot_of_vectors, X, Y, expected=-12.9375)


def rounded(x):
    return paddle.round(x)


def test_round_of_halves(parity):
    parity(rounded, np.float32([0.5, 2.5, -0.5]), grad=False)


def test_round_of_other_fractions(parity):
    parity(rounded, np.float32([0.75, 2.25, -0.75]), grad=False, expected=[1.0, 2.0, -1.0])


def rounded_in_float64(x):
    return paddle.round(x.astype("float64")).astype("float32")


def test_round_of_halves_in_float64(parity):
    parity(rounded_in_float64, np.float32([0.5, 2.5, -0.5]), grad=False)


def test_bfloat16_of_a_value_between_two(parity):
    parity(through_bfloat16, np.float32([1.007]), grad=False)


def through_float64_and_bfloat16(x):
    return x.astype("float64").astype("bfloat16").astype("float32")


def test_bfloat16_of_a_float64_between_two(parity):
    parity(through_float64_and_bfloat16, np.float32([1.007]), grad=False)


def four_pixels(image):
    return F.interpolate(image, size=[1, 4], mode="nearest")


def test_nearest_resize_by_a_fraction(parity):
    parity(four_pixels, PIXELS, expected=[[[[0.0, 0.0, 1.0, 2.0]]]])


def six_pixels(image):
    return F.interpolate(image, size=[1, 6], mode="nearest")


def test_nearest_resize_by_a_whole_factor(parity):
    parity(six_pixels, PIXELS, expected=[[[[0.0, 0.0, 1.0, 1.0, 2.0, 2.0]]]])


def six_bicubic_pixels(image):
    return F.interpolate(image, size=[1, 6], mode="bicubic")


def test_bicubic_resize(parity):
    parity(six_bicubic_pixels, PIXELS)


def resized_in_float64(image):
    wide = image.astype("float64")
    nearest = F.interpolate(wide, size=[1, 4], mode="nearest")
    bilinear = F.interpolate(wide, size=[1, 4], mode="bilinear")
    return nearest.astype("float32"), bilinear.astype("float32")


def test_resize_in_float64(parity):
    expected = [[[[0.0, 0.0, 1.0, 2.0]]]], [[[[0.0, 0.625, 1.375, 2.0]]]]
    parity(resized_in_float64, PIXELS, grad=False, expected=expected)


def sine_over_its_argument(x):
    y = x * 2
    return y.sin() / y


def test_argument_of_a_sine_is_read_again(parity):
    parity(sine_over_its_argument, X, expected=np.sin(X * 2) / (X * 2))


def sine_over_an_input(x):
    return x.sin() / x


def test_input_of_a_sine_is_read_again(parity):
    parity(sine_over_an_input, X, expected=np.sin(X) / X)


@pytest.mark.modes("ast")
def test_onednn_without_the_inplace_pass():
    converted = paddle.jit.to_static(sine_over_its_argument, [InputSpec([3])], full_graph=True)
    with tempfile.TemporaryDirectory() as folder:
        paddle.jit.save(converted, f"{folder}/model")
        (model,) = (f for f in Path(folder).iterdir() if f.suffix in (".json", ".pdmodel"))
        config = paddle.inference.Config(str(model), "")
        config.enable_mkldnn()
        config.delete_pass("inplace_pass")
        predictor = paddle.inference.create_predictor(config)
    predictor.get_input_handle(predictor.get_input_names()[0]).copy_from_cpu(X)
    predictor.run()
    result = predictor.get_output_handle(predictor.get_output_names()[0]).copy_to_cpu()
    np.testing.assert_allclose(result, np.sin(X * 2) / (X * 2), rtol=1e-5)


def distance(x, y):
    return paddle.abs(x - y)


def test_abs_of_a_float64_difference(parity):
    parity(distance, np.float64([1, 5]), np.float64([3, 2]), expected=[2.0, 3.0])


def test_abs_of_a_float32_difference(parity):
    parity(distance, np.float32([1, 5]), np.float32([3, 2]), expected=[2.0, 3.0])


@pytest.mark.modes("ast")
def test_onednn_without_the_elementwise_fusion():
    specs = [InputSpec([2], "float64", "x"), InputSpec([2], "float64", "y")]
    converted = paddle.jit.to_static(distance, specs, full_graph=True)
    with tempfile.TemporaryDirectory() as folder:
        paddle.jit.save(converted, f"{folder}/model")
        (model,) = (f for f in Path(folder).iterdir() if f.suffix in (".json", ".pdmodel"))
        config = paddle.inference.Config(str(model), "")
        config.enable_mkldnn()
        config.delete_pass("elementwise_act_onednn_fuse_pass")
        predictor = paddle.inference.create_predictor(config)
    predictor.get_input_handle("x").copy_from_cpu(np.float64([1, 5]))
    predictor.get_input_handle("y").copy_from_cpu(np.float64([3, 2]))
    predictor.run()
    result = predictor.get_output_handle(predictor.get_output_names()[0]).copy_to_cpu()
    assert result.tolist() == [2, 3]


def columns_in_a_line(grid):
    return grid.transpose([1, 0]).reshape([6])


def test_float64_transpose_then_reshape(parity):
    parity(columns_in_a_line, GRID.astype("float64"), expected=GRID.T.ravel())


def test_float32_transpose_then_reshape(parity):
    parity(columns_in_a_line, GRID, expected=GRID.T.ravel())


@pytest.mark.modes("ast")
def test_onednn_without_the_reshape_fusion():
    specs = [InputSpec([2, 3], "float64")]
    converted = paddle.jit.to_static(columns_in_a_line, specs, full_graph=True)
    with tempfile.TemporaryDirectory() as folder:
        paddle.jit.save(converted, f"{folder}/model")
        (model,) = (f for f in Path(folder).iterdir() if f.suffix in (".json", ".pdmodel"))
        config = paddle.inference.Config(str(model), "")
        config.enable_mkldnn()
        config.delete_pass("operator_reshape_onednn_fuse_pass")
        predictor = paddle.inference.create_predictor(config)
    predictor.get_input_handle(predictor.get_input_names()[0]).copy_from_cpu(np.float64(GRID))
    predictor.run()
    result = predictor.get_output_handle(predictor.get_output_names()[0]).copy_to_cpu()
    np.testing.assert_array_equal(result, GRID.T.ravel())


def test_convolution_then_leaky_relu(parity):
    block = nn.Sequential(nn.Conv2D(1, 2, 1), nn.BatchNorm2D(2), nn.LeakyReLU(0.1))
    block.eval()
    parity(block, PIXELS, grad=False)


def test_convolution_then_relu(parity):
    block = nn.Sequential(nn.Conv2D(1, 2, 1), nn.BatchNorm2D(2), nn.ReLU())
    block.eval()
    parity(block, PIXELS, grad=False)


@pytest.mark.modes("ast")
def test_onednn_without_the_convolution_fusion():
    block = nn.Sequential(nn.Conv2D(1, 2, 1), nn.BatchNorm2D(2), nn.LeakyReLU(0.1))
    block.eval()
    image = np.float32([[[[-1, 1, 2]]]])
    eager = block(paddle.to_tensor(image))
    converted = paddle.jit.to_static(block, [InputSpec([1, 1, 1, 3])], full_graph=True)
    with tempfile.TemporaryDirectory() as folder:
        paddle.jit.save(converted, f"{folder}/model")
        (model,) = (f for f in Path(folder).iterdir() if f.suffix in (".json", ".pdmodel"))
        config = paddle.inference.Config(str(model), f"{folder}/model.pdiparams")
        config.enable_mkldnn()
        config.delete_pass("conv_activation_onednn_fuse_pass")
        predictor = paddle.inference.create_predictor(config)
    predictor.get_input_handle(predictor.get_input_names()[0]).copy_from_cpu(image)
    predictor.run()
    result = predictor.get_output_handle(predictor.get_output_names()[0]).copy_to_cpu()
    np.testing.assert_allclose(result, eager.numpy(), atol=1e-5)


def padded_on_every_axis(image):
    return F.pad(image, [0, 0, 0, 0, 1, 1, 2, 3])


@pytest.mark.modes("predictor", "onednn")
@pytest.mark.time_limit(3)
def test_pad_with_a_pair_for_every_axis(parity):
    # With a small image, chance decides where a write past its end strikes.
    image = np.ones((1, 1, 256, 256), "float32")
    expected = np.pad(image, [(0, 0), (0, 0), (1, 1), (2, 3)])
    parity(padded_on_every_axis, image, expected=expected)


def padded_on_width_and_height(image):
    return F.pad(image, [2, 3, 1, 1])


def test_pad_with_pairs_for_width_and_height(parity):
    expected = np.pad(PIXELS, [(0, 0), (0, 0), (1, 1), (2, 3)])
    parity(padded_on_width_and_height, PIXELS, expected=expected)


def normalized_over_two_axes(x):
    return F.layer_norm(x, [2, 3])


def test_layer_norm_over_two_axes(parity):
    parity(normalized_over_two_axes, GRID[None], grad=False)


def normalized_over_one_axis(x):
    return F.layer_norm(x, [3])


def test_layer_norm_over_one_axis(parity):
    parity(normalized_over_one_axis, GRID[None], grad=False)


def normalized_over_flattened_axes(x):
    return F.layer_norm(x.flatten(1), [6]).reshape(x.shape)


def test_layer_norm_over_flattened_axes(parity):
    expected = (GRID[None] - GRID.mean()) / np.sqrt(GRID.var() + 1e-5)
    parity(normalized_over_flattened_axes, GRID[None], grad=False, expected=expected)


def times_a_constant_with_no_axis(x):
    return x * paddle.full([], 2.0)


def test_constant_with_no_axis(parity):
    parity(times_a_constant_with_no_axis, X, expected=X * 2)


def times_a_constant_with_one_axis(x):
    return x * paddle.full([1], 2.0)


def test_constant_with_one_axis(parity):
    parity(times_a_constant_with_one_axis, X, expected=X * 2)


def squeezed_sum(x):
    return x.sum().squeeze()


def test_squeeze_of_a_tensor_with_no_axis(parity):
    parity(squeezed_sum, X, expected=3.0)


def squeezed_sum_with_an_axis(x):
    return x.sum().reshape([1]).squeeze()


def test_squeeze_of_a_tensor_with_one_axis(parity):
    parity(squeezed_sum_with_an_axis, X, expected=3.0)


def doubled(x):
    return x * 2


def test_product_of_a_tensor_with_one_row(parity):
    parity(doubled, np.ones((1, 3), "float32"), expected=[[2.0, 2.0, 2.0]])


def doubled_in_float64(x):
    return (x.astype("float64") * 2).astype("float32")


def test_product_of_an_empty_tensor_in_float64(parity):
    empty = np.zeros((0, 3), "float32")
    parity(doubled_in_float64, empty, grad=False, expected=empty)


def row_at(grid, index):
    return grid[index]


def test_row_at_a_tensor_of_minus_one(parity):
    parity(row_at, GRID, np.array(-1), grad=False, expected=GRID[-1])


def test_row_at_a_tensor_of_minus_two(parity):
    parity(row_at, GRID, np.array(-2), grad=False, expected=GRID[-2])


def row_at_a_wrapped_index(grid, index):
    return grid[index % grid.shape[0]]


def test_row_at_a_wrapped_tensor_of_minus_one(parity):
    parity(row_at_a_wrapped_index, GRID, np.array(-1), grad=False, expected=GRID[-1])


def deconvolution_with_norm(groups):
    """Each output channel sums its group's inputs, and is divided by 1, 2, 4 or 8."""
    up = nn.Conv2DTranspose(4, 4, 1, groups=groups, bias_attr=False)
    up.weight.set_value(np.ones(up.weight.shape, "float32"))
    norm = nn.BatchNorm2D(4, epsilon=1e-9, use_global_stats=True)
    norm._variance.set_value(np.float32([1, 4, 16, 64]))
    return nn.Sequential(up, norm)


CHANNELS = np.float32([1, 2, 3, 4]).reshape(1, 4, 1, 1)
NORMED_PAIRS = np.float32([3, 3 / 2, 7 / 4, 7 / 8]).reshape(1, 4, 1, 1)


def test_grouped_deconvolution_then_batch_norm(parity):
    parity(deconvolution_with_norm(groups=2), CHANNELS, grad=False, expected=NORMED_PAIRS)


def test_ungrouped_deconvolution_then_batch_norm(parity):
    expected = np.float32([10, 10 / 2, 10 / 4, 10 / 8]).reshape(1, 4, 1, 1)
    parity(deconvolution_with_norm(groups=1), CHANNELS, grad=False, expected=expected)


@pytest.mark.modes("ast")
def test_onednn_without_the_deconvolution_fusion():
    layer, spec = deconvolution_with_norm(groups=2), [InputSpec(CHANNELS.shape)]
    with tempfile.TemporaryDirectory() as folder:
        paddle.jit.save(paddle.jit.to_static(layer, spec, full_graph=True), f"{folder}/model")
        (model,) = (f for f in Path(folder).iterdir() if f.suffix in (".json", ".pdmodel"))
        config = paddle.inference.Config(str(model), f"{folder}/model.pdiparams")
        config.enable_mkldnn()
        config.delete_pass("conv2d_transpose_bn_fuse_pass")
        predictor = paddle.inference.create_predictor(config)
    predictor.get_input_handle(predictor.get_input_names()[0]).copy_from_cpu(CHANNELS)
    predictor.run()
    result = predictor.get_output_handle(predictor.get_output_names()[0]).copy_to_cpu()
    np.testing.assert_allclose(result, NORMED_PAIRS, rtol=1e-5)


IMAGE = np.arange(24, dtype="float32").reshape(1, 2, 3, 4) / 8
KERNEL = np.float32([[1, 2], [-1, 0.5], [3, -2]]).reshape(3, 2, 1, 1)
MATRIX = np.float32([[1, 0], [2, -1], [0, 3], [-2, 1]])
CONVOLVED = np.einsum("nchw,oc->nohw", IMAGE, KERNEL[:, :, 0, 0])


def product_of_a_convolution(image, kernel, matrix):
    return paddle.matmul(F.conv2d(image, kernel), matrix)


def test_convolution_then_matmul(parity):
    parity(product_of_a_convolution, IMAGE, KERNEL, MATRIX, expected=CONVOLVED @ MATRIX)


def test_convolution_then_linear_with_no_bias(parity):
    layer = nn.Sequential(nn.Conv2D(2, 3, 1, bias_attr=False), nn.Linear(4, 2, bias_attr=False))
    layer[0].weight.set_value(KERNEL)
    layer[1].weight.set_value(MATRIX)
    parity(layer, IMAGE, expected=CONVOLVED @ MATRIX)


def product_of_a_convolutions_rows(image, kernel, matrix):
    features = F.conv2d(image, kernel)
    rows = features.reshape([-1, features.shape[-1]])
    return paddle.matmul(rows, matrix).reshape([*features.shape[:-1], -1])


def test_convolution_is_reshaped_before_matmul(parity):
    parity(product_of_a_convolutions_rows, IMAGE, KERNEL, MATRIX, expected=CONVOLVED @ MATRIX)


BIAS = np.float32([0.5, -4, 1])
CHANNELS_LAST = np.arange(40, dtype="float32").reshape(1, 4, 5, 2) / 8
CONVOLVED_LAST = CHANNELS_LAST @ KERNEL[:, :, 0, 0].T


def convolution_and_relu(data_format, has_bias=True):
    conv = nn.Conv2D(2, 3, 1, data_format=data_format, bias_attr=None if has_bias else False)
    conv.weight.set_value(KERNEL)
    if has_bias:
        conv.bias.set_value(BIAS)
    return nn.Sequential(conv, nn.ReLU())


def test_channels_last_convolution_with_a_bias(parity):
    parity(convolution_and_relu("NHWC"), CHANNELS_LAST, expected=(CONVOLVED_LAST + BIAS).clip(0))


def test_channels_last_convolution_of_equal_sides(parity):
    expected = (CONVOLVED_LAST + BIAS).clip(0)[:, :3, :3]
    parity(convolution_and_relu("NHWC"), CHANNELS_LAST[:, :3, :3].copy(), expected=expected)


def test_channels_last_convolution_with_no_bias(parity):
    layer = convolution_and_relu("NHWC", has_bias=False)
    parity(layer, CHANNELS_LAST, expected=CONVOLVED_LAST.clip(0))


class ChannelsFirstInside(nn.Layer):
    def __init__(self):
        super().__init__()
        self.body = convolution_and_relu("NCHW")

    def forward(self, image):
        return self.body(image.transpose([0, 3, 1, 2])).transpose([0, 2, 3, 1])


def test_channels_go_first_for_the_convolution(parity):
    parity(ChannelsFirstInside(), CHANNELS_LAST, expected=(CONVOLVED_LAST + BIAS).clip(0))
