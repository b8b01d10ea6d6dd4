"""Gradients: hooks, PyLayer, no_grad, detach, paddle.grad and AMP."""

import numpy as np
import paddle
import pytest

X = np.array([1.5, -2.25, 3.75], "float32")
Y = np.array([0.5, 4.0, -1.25], "float32")
GRID = np.array([[1.0, -2.0, 3.0], [4.5, 5.0, -6.5]], "float32")
EITHER_SIGN = [(X,), (-X,)]


def detach_cuts_one_path(x):
    return x * x.detach()


@pytest.mark.static
def test_detach_cuts_one_path(parity):
    parity(detach_cuts_one_path, X)


def straight_through_estimator(x):
    return x + (x.round() - x).detach()


@pytest.mark.static
def test_straight_through_estimator(parity):
    parity(straight_through_estimator, X)


def stop_gradient_is_set_inside(x):
    y = x * 2
    y.stop_gradient = True
    return x * y


@pytest.mark.static
def test_stop_gradient_is_set_inside(parity):
    parity(stop_gradient_is_set_inside, X)


def stop_gradient_set_after_a_use(x):
    y = x * 2
    z = y * y
    y.stop_gradient = True
    return z + x


def test_stop_gradient_set_after_a_use(parity):
    parity(stop_gradient_set_after_a_use, X)


def branch_on_stop_gradient(x):
    return x * 2 if x.stop_gradient else x * 3


@pytest.mark.modes("ast", "sot")
def test_branch_on_stop_gradient(parity):
    parity(branch_on_stop_gradient, X)


def no_grad_block(x):
    with paddle.no_grad():
        scale = x.abs().max()
    return x / scale


def test_no_grad_block(parity):
    parity(no_grad_block, X)


@paddle.no_grad()
def peak(x):
    return x.abs().max()


def no_grad_decorator_on_a_callee(x):
    return x / peak(x)


def test_no_grad_decorator_on_a_callee(parity):
    parity(no_grad_decorator_on_a_callee, X)


def set_grad_enabled_block(x):
    with paddle.set_grad_enabled(False):
        scale = x * x
    return x * scale


def test_set_grad_enabled_block(parity):
    parity(set_grad_enabled_block, X)


def enable_grad_inside_no_grad(x):
    with paddle.no_grad():
        fixed = x * 3
        with paddle.enable_grad():
            live = x * x
    return fixed * live


def test_enable_grad_inside_no_grad(parity):
    parity(enable_grad_inside_no_grad, X)


def is_grad_enabled_inside_no_grad(x):
    with paddle.no_grad():
        gain = 5 if paddle.is_grad_enabled() else 2
    return x * gain


def test_is_grad_enabled_inside_no_grad(parity):
    parity(is_grad_enabled_inside_no_grad, X)


def no_grad_inside_a_tensor_branch(x):
    y = x * x
    if x.sum() > 0:
        with paddle.no_grad():
            y = y * 2
    return x * y


def test_no_grad_inside_a_tensor_branch(parity):
    parity(no_grad_inside_a_tensor_branch, calls=EITHER_SIGN)


def gradient_through_an_integer_cast(x):
    return x * x.astype("int64").astype("float32")


@pytest.mark.static
def test_gradient_through_an_integer_cast(parity):
    parity(gradient_through_an_integer_cast, X)


def gradient_adds_up_over_many_uses(x):
    y = paddle.tanh(x)
    return y * y + y, y.sum()


@pytest.mark.static
def test_gradient_adds_up_over_many_uses(parity):
    parity(gradient_adds_up_over_many_uses, X)


def gradient_of_tied_maxima(x):
    return paddle.concat([x, x]).max()


@pytest.mark.static
def test_gradient_of_tied_maxima(parity):
    parity(gradient_of_tied_maxima, X)


def hook_scales_a_gradient(x):
    y = x * x
    y.register_hook(lambda grad: grad * 10)
    return y + x


@pytest.mark.modes("ast", "sot")
def test_hook_scales_a_gradient(parity):
    parity(hook_scales_a_gradient, X)


def hook_is_a_named_function(x):
    def clipped(grad):
        return grad.clip(max=0.25)

    y = x * x
    y.register_hook(clipped)
    return y * 2


@pytest.mark.modes("ast", "sot")
def test_hook_is_a_named_function(parity):
    parity(hook_is_a_named_function, X)


def hook_on_an_argument(x):
    def tripled(grad):
        return grad * 3

    x.register_hook(tripled)
    return x * x


@pytest.mark.modes("ast", "sot")
def test_hook_on_an_argument(parity):
    parity(hook_on_an_argument, X)


def hook_is_removed(x):
    def tripled(grad):
        return grad * 3

    y = x * x
    handle = y.register_hook(tripled)
    handle.remove()
    return y * 2


@pytest.mark.modes("ast", "sot")
def test_hook_is_removed(parity):
    parity(hook_is_removed, X)


class Reverse(paddle.autograd.PyLayer):
    @staticmethod
    def forward(ctx, x):
        return x * 1

    @staticmethod
    def backward(ctx, grad):
        return -grad


def pylayer_has_its_own_gradient(x):
    return Reverse.apply(x * x)


def test_pylayer_has_its_own_gradient(parity):
    parity(pylayer_has_its_own_gradient, X)


def pylayer_inside_a_tensor_branch(x):
    y = x * x
    if x.sum() > 0:
        y = Reverse.apply(y)
    return y


def test_pylayer_inside_a_tensor_branch(parity):
    parity(pylayer_inside_a_tensor_branch, calls=EITHER_SIGN)


class Cube(paddle.autograd.PyLayer):
    @staticmethod
    def forward(ctx, x, gain):
        ctx.save_for_backward(x)
        ctx.gain = gain
        return x * x * x * gain

    @staticmethod
    def backward(ctx, grad):
        (x,) = ctx.saved_tensor()
        return grad * 3 * x * x * ctx.gain


def pylayer_saves_a_tensor_and_a_number(x):
    return Cube.apply(x, 2.0) + Cube.apply(x + 1, 5.0)


def test_pylayer_saves_a_tensor_and_a_number(parity):
    parity(pylayer_saves_a_tensor_and_a_number, X)


class SumAndProduct(paddle.autograd.PyLayer):
    @staticmethod
    def forward(ctx, x, y):
        ctx.save_for_backward(x, y)
        return x + y, x * y

    @staticmethod
    def backward(ctx, of_sum, of_product):
        x, y = ctx.saved_tensor()
        return of_sum + of_product * y, of_sum + of_product * x


def pylayer_with_two_outputs(x, y):
    return SumAndProduct.apply(x, y)


def test_pylayer_with_two_outputs(parity):
    parity(pylayer_with_two_outputs, X, Y)


def pylayer_with_an_unused_output(x, y):
    return SumAndProduct.apply(x, y)[1] * 2


def test_pylayer_with_an_unused_output(parity):
    parity(pylayer_with_an_unused_output, X, Y)


def grad_inside(x):
    return paddle.grad((x * x * x).sum(), x)[0]


@pytest.mark.modes("ast", "sot")
def test_grad_inside(parity):
    parity(grad_inside, X)


def grad_with_given_output_gradients(x, y):
    return paddle.grad(x * x, x, grad_outputs=y.detach())[0]


@pytest.mark.modes("ast", "sot")
def test_grad_with_given_output_gradients(parity):
    parity(grad_with_given_output_gradients, X, Y)


def grad_of_an_unused_input_is_none(x, y):
    of_x, of_y = paddle.grad((x * x).sum(), [x, y], allow_unused=True)
    return of_x, of_y is None


@pytest.mark.modes("ast", "sot")
def test_grad_of_an_unused_input_is_none(parity):
    parity(grad_of_an_unused_input_is_none, X, Y)


def second_derivative(x):
    (first,) = paddle.grad(paddle.tanh(x).sum(), x, create_graph=True)
    return paddle.grad(first.sum(), x)[0]


@pytest.mark.modes("ast", "sot")
def test_second_derivative(parity):
    parity(second_derivative, X)


def gradient_penalty_is_differentiated(x):
    (slope,) = paddle.grad((x * x * x).sum(), x, create_graph=True)
    return (slope * slope).sum()


@pytest.mark.modes("ast", "sot")
def test_gradient_penalty_is_differentiated(parity):
    parity(gradient_penalty_is_differentiated, X)


def backward_inside(x):
    y = x.detach()
    y.stop_gradient = False
    (y * y).sum().backward()
    return y.grad * 1


@pytest.mark.modes("ast", "sot")
def test_backward_inside(parity):
    parity(backward_inside, X, grad=False)


def amp_block_with_a_matmul(grid):
    with paddle.amp.auto_cast(dtype="bfloat16"):
        return paddle.matmul(grid, grid, transpose_y=True)


def test_amp_block_with_a_matmul(parity):
    parity(amp_block_with_a_matmul, GRID, grad=False)


def amp_block_switched_off(grid):
    with paddle.amp.auto_cast(enable=False):
        return paddle.matmul(grid, grid, transpose_y=True)


def test_amp_block_switched_off(parity):
    parity(amp_block_switched_off, GRID)


def amp_black_list_keeps_float32(grid):
    with paddle.amp.auto_cast(
        custom_black_list={"matmul_v2", "matmul"}, level="O2", dtype="bfloat16"
    ):
        return paddle.matmul(grid / 7, grid, transpose_y=True)


def test_amp_black_list_keeps_float32(parity):
    parity(amp_black_list_keeps_float32, GRID)


def bfloat16_round_trip(x):
    return (x / 7).astype("bfloat16").astype("float32")


def test_bfloat16_round_trip(parity):
    parity(bfloat16_round_trip, X)


def cubed(x):
    return x * x * x


def test_second_derivative_through_a_converted_function():
    x = paddle.to_tensor(X, stop_gradient=False)
    (first,) = paddle.grad(paddle.jit.to_static(cubed)(x).sum(), x, create_graph=True)
    (second,) = paddle.grad(first.sum(), x)
    np.testing.assert_allclose(second.numpy(), 6 * X, rtol=1e-6)


def test_backward_twice_with_a_retained_graph():
    x = paddle.to_tensor(X, stop_gradient=False)
    loss = paddle.jit.to_static(cubed)(x).sum()
    loss.backward(retain_graph=True)
    loss.backward()
    np.testing.assert_allclose(x.grad.numpy(), 6 * X * X, rtol=1e-6)


def test_two_forward_passes_before_one_backward():
    x = paddle.to_tensor(X, stop_gradient=False)
    converted = paddle.jit.to_static(cubed)
    (converted(x * 1) + converted(x * 2)).sum().backward()
    np.testing.assert_allclose(x.grad.numpy(), 27 * X * X, rtol=1e-6)


def test_call_under_no_grad_then_with_gradients():
    x = paddle.to_tensor(X, stop_gradient=False)
    converted = paddle.jit.to_static(cubed)
    with paddle.no_grad():
        assert converted(x).stop_gradient
    converted(x).sum().backward()
    assert x.grad is not None
    np.testing.assert_allclose(x.grad.numpy(), 3 * X * X, rtol=1e-6)
