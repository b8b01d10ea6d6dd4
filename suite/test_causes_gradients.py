"""Examples, near misses and ways round for the causes about gradients, views and writes."""

import inspect

import numpy as np
import paddle
import paddle.nn.functional as F
import pytest
from paddle import nn

pytestmark = pytest.mark.full

X = np.array([1.0, 2.0, 3.0], "float32")
Y = np.array([4.0, 5.0, 6.0], "float32")
GRID = np.array([[1.0, 2.0], [3.0, 4.0]], "float32")


def add_in_place(x, z):
    y = x * 2
    y.add_(z)
    return y


def test_add_in_place_changes_the_tensor(parity):
    parity(add_in_place, X, Y, expected=X * 2 + Y)


def add_in_place_and_rebind(x, z):
    y = x * 2
    y = y.add_(z)
    return y


def test_add_in_place_returns_the_sum(parity):
    parity(add_in_place_and_rebind, X, Y, expected=X * 2 + Y)


def add_and_rebind(x, z):
    y = x * 2
    y = y + z
    return y


def test_add_returns_the_sum(parity):
    parity(add_and_rebind, X, Y, expected=X * 2 + Y)


def scale_a_view_in_place(grid):
    row = (grid * 2)[0]
    return row.scale_(3.0)


def test_view_is_scaled_in_place(parity):
    parity(scale_a_view_in_place, GRID, grad=False, expected=GRID[0] * 6)


def scale_a_copy_in_place(grid):
    row = paddle.assign((grid * 2)[0])
    return row.scale_(3.0)


def test_copy_of_a_view_is_scaled_in_place(parity):
    parity(scale_a_copy_in_place, GRID, grad=False, expected=GRID[0] * 6)


def abs_in_place_by_keyword(x):
    return paddle.abs_(x=x * -2)


def test_in_place_api_takes_its_tensor_by_keyword(parity):
    parity(abs_in_place_by_keyword, X, grad=False, expected=X * 2)


def abs_in_place_by_position(x):
    return paddle.abs_(x * -2)


def test_in_place_api_takes_its_tensor_by_position(parity):
    parity(abs_in_place_by_position, X, grad=False, expected=X * 2)


def less_in_place(x, y):
    return paddle.less_(x * 3, y)


def test_less_in_place_compares(parity):
    if not hasattr(paddle, "less_"):
        pytest.skip("This release has no less_")
    parity(less_in_place, X, Y, grad=False, expected=X * 3 < Y)


def less_than_in_place(x, y):
    return paddle.less_than_(x * 3, y)


def test_less_than_in_place_compares(parity):
    parity(less_than_in_place, X, Y, grad=False, expected=X * 3 < Y)


def equal_in_place_to_a_copy(x):
    scores = x * 2
    return paddle.equal_(scores, scores.clone())


def test_equal_in_place_compares_a_tensor_with_its_copy(parity):
    parity(equal_in_place_to_a_copy, X, grad=False, expected=np.ones(3, "bool"))


def equal_to_itself(x):
    scores = x * 2
    return paddle.equal(scores, scores)


def test_equal_compares_a_tensor_with_itself(parity):
    parity(equal_to_itself, X, grad=False, expected=np.ones(3, "bool"))


def silu_in_place(x):
    return F.silu(x * 2, inplace=True)


@pytest.mark.modes("ast", "sot")
def test_silu_in_place_has_the_gradient_of_silu(parity):
    if "inplace" not in inspect.signature(F.silu).parameters:
        pytest.skip("This release's silu has no inplace")
    parity(silu_in_place, X, expected=X * 2 / (1 + np.exp(-X * 2)))


def silu(x):
    return F.silu(x * 2)


@pytest.mark.modes("ast", "sot")
def test_silu_has_its_gradient(parity):
    parity(silu, X, expected=X * 2 / (1 + np.exp(-X * 2)))


def write_through_a_row(grid):
    board = grid * 2
    board[0][1] = 9.0
    return board


def test_write_through_a_row_reaches_the_base(parity):
    parity(write_through_a_row, GRID, grad=False, expected=np.float32([[2, 9], [6, 8]]))


def write_with_one_index(grid):
    board = grid * 2
    board[0, 1] = 9.0
    return board


def test_write_with_one_index_reaches_the_base(parity):
    parity(write_with_one_index, GRID, grad=False, expected=np.float32([[2, 9], [6, 8]]))


def swap_copies(x):
    out = x * 3
    out[0], out[2] = out[2].clone(), out[0].clone()
    return out


def test_copies_of_two_items_are_swapped(parity):
    parity(swap_copies, X, grad=False, expected=np.float32([9, 6, 3]))


def write_an_argument_then_double(x):
    x[0] = 9.0
    return x * 2


@pytest.mark.modes("ast", "sot")
def test_written_argument_holds_only_the_write(parity):
    parity(write_an_argument_then_double, X, grad=False, expected=np.float32([18, 4, 6]))


def write_an_argument_then_sum(x):
    x[0] = 9.0
    return x.sum()


@pytest.mark.modes("ast", "sot")
def test_write_reaches_the_caller_before_a_sum(parity):
    parity(write_an_argument_then_sum, X, grad=False, expected=np.float32(14))


def write_a_copy_and_assign_it(x):
    written = x.clone()
    written[0] = 9.0
    paddle.assign(written, x)
    return written.sum()


@pytest.mark.modes("ast", "sot")
def test_assign_to_an_argument_reaches_the_caller(parity):
    parity(write_a_copy_and_assign_it, X, grad=False, expected=np.float32(14))


def write_and_return_the_argument(x):
    x[0] = 9.0
    return x, x * 2


@pytest.mark.modes("ast", "sot")
def test_written_argument_is_returned_and_read_by_one_name(parity):
    written = np.float32([9, 2, 3])
    parity(write_and_return_the_argument, X, grad=False, expected=(written, written * 2))


def write_one_and_read_the_other(x, y):
    x[0] = 9.0
    return y * 2


@pytest.mark.modes("ast", "sot")
def test_write_leaves_another_argument_alone(parity):
    parity(write_one_and_read_the_other, X, Y, grad=False, expected=Y * 2)


def assign_integers_to_floats(x):
    return paddle.assign(np.array([7, 8, 9], "int64"), x)


@pytest.mark.modes("ast")
def test_assign_changes_the_dtype_of_an_argument(parity):
    parity(assign_integers_to_floats, X, grad=False, expected=np.array([7, 8, 9]))


def assign_floats_to_floats(x):
    return paddle.assign(np.array([7, 8, 9], "float32"), x)


@pytest.mark.modes("ast")
def test_assign_changes_the_values_of_an_argument(parity):
    parity(assign_floats_to_floats, X, grad=False, expected=np.float32([7, 8, 9]))


def assign_integers_and_rebind(x):
    x = paddle.assign(np.array([7, 8, 9], "int64"))
    return x


@pytest.mark.modes("ast")
def test_assign_returns_a_tensor_of_another_dtype(parity):
    parity(assign_integers_and_rebind, X, grad=False, expected=np.array([7, 8, 9]))


def assign_into_zeros(x):
    return paddle.assign(x * 2, paddle.zeros([3]))


@pytest.mark.modes("ast", "sot")
def test_gradient_passes_through_the_output_of_assign(parity):
    parity(assign_into_zeros, X, expected=X * 2)


def assign_to_a_new_tensor(x):
    return paddle.assign(x * 2)


@pytest.mark.modes("ast", "sot")
def test_gradient_passes_through_the_result_of_assign(parity):
    parity(assign_to_a_new_tensor, X, expected=X * 2)


def set_the_value(x, y):
    total = x * 2
    total.set_value(y)
    return total * 2


@pytest.mark.modes("ast", "sot")
def test_set_value_replaces_the_values(parity):
    parity(set_the_value, X, Y, grad=False, expected=Y * 2)


def assign_the_value(x, y):
    total = x * 2
    paddle.assign(y, total)
    return total * 2


@pytest.mark.modes("ast", "sot")
def test_assign_replaces_the_values(parity):
    parity(assign_the_value, X, Y, grad=False, expected=Y * 2)


def scale_by_a_chained_draw(x):
    return x * float(np.random.RandomState(1).rand(2).sum())


@pytest.mark.time_limit(3)
@pytest.mark.modes("ast")
def test_chain_of_calls_on_a_random_state(parity):
    parity(scale_by_a_chained_draw, X)


def scale_by_a_chained_sum(x):
    return x * float(np.arange(4).reshape(2, 2).sum())


@pytest.mark.modes("ast")
def test_chain_of_calls_on_an_array(parity):
    parity(scale_by_a_chained_sum, X, expected=X * 6)


def scale_by_a_given_draw(x, draw):
    return x * draw.sum()


@pytest.mark.modes("ast")
def test_draw_from_a_random_state_is_passed_in(parity):
    draw = np.random.RandomState(1).rand(2).astype("float32")
    parity(scale_by_a_given_draw, X, draw, expected=X * draw.sum())


def reflect(x, tau):
    return paddle.linalg.householder_product(x, tau)


@pytest.mark.modes("ast", "sot")
def test_householder_product_leaves_its_input_alone(parity):
    parity(reflect, GRID * 2, np.float32([0.5, 0.25]), grad=False)


def reflect_a_copy(x, tau):
    return paddle.linalg.householder_product(x.clone(), tau)


@pytest.mark.modes("ast", "sot")
def test_householder_product_of_a_copy_leaves_the_input_alone(parity):
    parity(reflect_a_copy, GRID * 2, np.float32([0.5, 0.25]), grad=False)


def loop_over_an_argument(x):
    start = [paddle.zeros([], "int64"), x]
    return paddle.static.nn.while_loop(lambda i, x: i < 3, lambda i, x: (i + 1, x * 2), start)[1]


@pytest.mark.static
def test_while_loop_leaves_its_start_values_alone(parity):
    parity(loop_over_an_argument, X, grad=False, expected=X * 8)


def loop_over_a_copy(x):
    start = [paddle.zeros([], "int64"), x.clone()]
    return paddle.static.nn.while_loop(lambda i, x: i < 3, lambda i, x: (i + 1, x * 2), start)[1]


@pytest.mark.static
def test_while_loop_over_a_copy_leaves_the_argument_alone(parity):
    parity(loop_over_a_copy, X, grad=False, expected=X * 8)


def overwrite_with_a_number(x):
    y = x * 2
    y[0] = 9.0
    return y


def test_item_overwritten_by_a_number_has_no_gradient(parity):
    parity(overwrite_with_a_number, X, expected=np.float32([9, 4, 6]))


def overwrite_with_a_tensor(x):
    y = x * 2
    y[0] = paddle.full([], 9.0)
    return y


@pytest.mark.modes("ast", "sot")
def test_item_overwritten_by_a_tensor_has_no_gradient(parity):
    parity(overwrite_with_a_tensor, X, expected=np.float32([9, 4, 6]))


def scale_under_no_grad(x):
    with paddle.no_grad():
        scale = x * 2
    return x * scale


@pytest.mark.modes("ast", "sot")
def test_no_grad_cuts_the_gradient(parity):
    parity(scale_under_no_grad, X, expected=X * X * 2)


def scale_detached_under_no_grad(x):
    with paddle.no_grad():
        scale = (x * 2).detach()
    return x * scale


@pytest.mark.modes("ast", "sot")
def test_detach_under_no_grad_cuts_the_gradient(parity):
    parity(scale_detached_under_no_grad, X, expected=X * X * 2)


def scale_detached(x):
    y = (x * 2).detach()
    return x * y


@pytest.mark.modes("ast", "sot")
def test_detach_cuts_the_gradient(parity):
    parity(scale_detached, X, expected=X * X * 2)


def detach_after_a_use(x):
    y = x * 2
    z = y * y
    y = y.detach()
    return z + x


@pytest.mark.modes("ast", "sot")
def test_detach_after_a_use_keeps_its_gradient(parity):
    parity(detach_after_a_use, X, expected=X * X * 4 + X)


def scale_by_a_detached_float(x):
    return x * float(x.sum().detach())


@pytest.mark.modes("ast")
def test_float_of_a_detached_tensor_has_no_gradient(parity):
    parity(scale_by_a_detached_float, X, expected=X * 6)


def scale_by_to_tensor(x):
    return x * paddle.to_tensor(x)


@pytest.mark.modes("ast", "sot")
def test_to_tensor_leaves_the_gradient_of_its_source(parity):
    parity(scale_by_to_tensor, X, expected=X * X)


def scale_by_to_tensor_of_a_detached(x):
    return x * paddle.to_tensor(x.detach())


@pytest.mark.modes("ast", "sot")
def test_to_tensor_of_a_detached_tensor_leaves_the_gradient(parity):
    parity(scale_by_to_tensor_of_a_detached, X, expected=X * X)


def double_on_the_cpu(x):
    return (x * 2).cpu()


@pytest.mark.modes("ast", "sot")
def test_gradient_passes_through_cpu(parity):
    parity(double_on_the_cpu, X, expected=X * 2)


def double(x):
    return x * 2


def test_gradient_passes_through_cpu_outside_the_function():
    x = paddle.to_tensor(X, stop_gradient=False)
    paddle.jit.to_static(double)(x).cpu().sum().backward()
    np.testing.assert_array_equal(x.grad.numpy(), [2, 2, 2])


def return_the_argument(x):
    return x


@pytest.mark.modes("ast", "sot")
def test_returned_argument_has_a_gradient(parity):
    parity(return_the_argument, X, expected=X)


def return_a_copy(x):
    return x.clone()


@pytest.mark.modes("ast", "sot")
def test_returned_copy_has_a_gradient(parity):
    parity(return_a_copy, X, expected=X)


def two_branches(x, y):
    return x * 2, paddle.tanh(y)


@pytest.mark.modes("ast", "sot")
def test_each_of_two_branches_has_a_gradient(parity):
    parity(two_branches, X, Y, expected=(X * 2, np.tanh(Y)))


def two_scaled_branches(x, y):
    return x * 2, y * 3


@pytest.mark.modes("ast", "sot")
def test_each_of_two_scaled_branches_has_a_gradient(parity):
    parity(two_scaled_branches, X, Y, expected=(X * 2, Y * 3))


def two_branches_times_ones(x, y):
    return x * 2 * paddle.ones_like(x), paddle.tanh(y)


@pytest.mark.modes("ast", "sot")
def test_branch_times_ones_has_a_gradient(parity):
    parity(two_branches_times_ones, X, Y, expected=(X * 2, np.tanh(Y)))


def diagonal_matrix(x):
    return paddle.diagflat(x)


@pytest.mark.modes("ast", "sot")
def test_diagflat_has_a_gradient(parity):
    parity(diagonal_matrix, X, expected=np.diag(X))


def diagonal_matrix_by_eye(x):
    return paddle.eye(3) * x


@pytest.mark.modes("ast", "sot")
def test_eye_times_a_vector_has_a_gradient(parity):
    parity(diagonal_matrix_by_eye, X, expected=np.diag(X))


def smooth(label):
    return F.label_smooth(label, epsilon=0.25)


@pytest.mark.modes("ast", "sot")
def test_label_smooth_has_a_gradient(parity):
    parity(smooth, GRID, expected=GRID * 0.75 + 0.125)


def smooth_by_formula(label):
    return label * (1 - 0.25) + 0.25 / label.shape[-1]


@pytest.mark.modes("ast", "sot")
def test_formula_of_label_smooth_has_a_gradient(parity):
    parity(smooth_by_formula, GRID, expected=GRID * 0.75 + 0.125)


def increment_a_result(x):
    return paddle.increment(x * 2)


@pytest.mark.static
@pytest.mark.modes("ast", "sot", "static")
def test_increment_has_a_gradient(parity):
    parity(increment_a_result, np.float32([1]), expected=np.float32([3]))


def add_one_to_a_result(x):
    return x * 2 + 1


@pytest.mark.static
@pytest.mark.modes("ast", "sot", "static")
def test_adding_one_has_a_gradient(parity):
    parity(add_one_to_a_result, np.float32([1]), expected=np.float32([3]))


def gaussian_loss(x, label, variance):
    return F.gaussian_nll_loss(x, label, variance)


@pytest.mark.modes("ast", "sot")
def test_gaussian_nll_loss_has_a_gradient_for_the_variance(parity):
    parity(gaussian_loss, X, Y, X * 2, expected=np.mean(np.log(X * 2) + 9 / (X * 2)) / 2)


def gaussian_loss_of_a_fixed_variance(x, label, variance):
    return F.gaussian_nll_loss(x, label, variance.detach())


@pytest.mark.modes("ast", "sot")
def test_gaussian_nll_loss_of_a_fixed_variance(parity):
    parity(gaussian_loss_of_a_fixed_variance, X, Y, X * 2)


def gaussian_loss_by_formula(x, label, variance):
    variance = variance.clip(min=1e-6)
    return (0.5 * (variance.log() + (x - label).square() / variance)).mean()


@pytest.mark.modes("ast", "sot")
def test_formula_of_gaussian_nll_loss_has_a_gradient_for_the_variance(parity):
    parity(gaussian_loss_by_formula, X, Y, X * 2, expected=np.mean(np.log(X * 2) + 9 / (X * 2)) / 2)


def double_and_integer_product(x):
    return x * 2, paddle.prod(x, dtype="int64")


@pytest.mark.modes("ast", "sot")
def test_integer_product_with_a_zero_is_not_differentiated(parity):
    parity(double_and_integer_product, X - 1, expected=(X * 2 - 2, 0))


@pytest.mark.modes("ast", "sot")
def test_integer_product_without_a_zero_is_not_differentiated(parity):
    parity(double_and_integer_product, X, expected=(X * 2, 6))


def double_and_detached_integer_product(x):
    return x * 2, paddle.prod(x.detach(), dtype="int64")


@pytest.mark.modes("ast", "sot")
def test_integer_product_of_a_detached_tensor(parity):
    parity(double_and_detached_integer_product, X - 1, expected=(X * 2 - 2, 0))


def test_dense_embedding_has_a_gradient(parity):
    parity(nn.Embedding(5, 3, sparse=False), np.array([1, 4, 1]))


@pytest.mark.modes("ast", "sot")
def test_weight_norm_on_the_converted_layer_itself(parity):
    parity(nn.utils.weight_norm(nn.Linear(2, 3)), GRID)


class NormedLinear(nn.Layer):
    def __init__(self):
        super().__init__()
        self.v = self.create_parameter([2, 3])
        self.g = self.create_parameter([2, 1])

    def forward(self, x):
        weight = self.g * self.v / self.v.square().sum(axis=1, keepdim=True).sqrt()
        return F.linear(x, weight)


@pytest.mark.modes("ast", "sot")
def test_weight_is_normed_in_the_forward_of_a_sublayer(parity):
    parity(nn.Sequential(NormedLinear()), calls=[(GRID,), (GRID * 2,)])


class SumAndDifference(paddle.autograd.PyLayer):
    @staticmethod
    def forward(ctx, x, y):
        return x + y, x - y

    @staticmethod
    def backward(ctx, of_sum, of_difference):
        return of_sum + of_difference, of_sum - of_difference


def unpack_a_pylayer(x, y):
    total, difference = SumAndDifference.apply(x, y)
    return total, difference


@pytest.mark.modes("ast", "sot")
def test_outputs_of_a_pylayer_are_unpacked(parity):
    parity(unpack_a_pylayer, X, Y, expected=(X + Y, X - Y))


def detached_slope_of_a_cube(x):
    return paddle.grad((x * x * x).sum(), x)[0].detach()


@pytest.mark.modes("ast", "sot")
def test_detached_grad_has_no_gradient(parity):
    parity(detached_slope_of_a_cube, X, expected=X * X * 3)


def slope_of_exp(x):
    return paddle.grad(paddle.exp(x).sum(), x)[0]


@pytest.mark.modes("ast", "sot")
def test_grad_of_exp_needs_no_second_derivative(parity):
    parity(slope_of_exp, X, expected=np.exp(X))


def detached_slope_of_exp(x):
    return paddle.grad(paddle.exp(x).sum(), x)[0].detach()


@pytest.mark.modes("ast", "sot")
def test_detached_grad_of_exp_needs_no_second_derivative(parity):
    parity(detached_slope_of_exp, X, expected=np.exp(X))


def slopes_with_an_unused_input(x, y):
    of_x, of_y = paddle.grad((x * x).sum(), [x, y], allow_unused=True)
    return of_x.detach(), of_y


@pytest.mark.modes("ast", "sot")
def test_grad_of_an_unused_input_is_returned_as_none(parity):
    parity(slopes_with_an_unused_input, X, Y, expected=(X * 2, None))


def slope_with_an_unused_input_dropped(x, y):
    of_x, _ = paddle.grad((x * x).sum(), [x, y], allow_unused=True)
    return of_x.detach()


@pytest.mark.modes("ast", "sot")
def test_grad_of_an_unused_input_is_dropped(parity):
    parity(slope_with_an_unused_input_dropped, X, Y, expected=X * 2)


def slope_of_the_used_input(x, y):
    (of_x,) = paddle.grad((x * x).sum(), [x])
    return of_x.detach(), None


@pytest.mark.modes("ast", "sot")
def test_grad_of_the_used_input_alone(parity):
    parity(slope_of_the_used_input, X, Y, expected=(X * 2, None))


def backward_to_an_argument(y):
    (y * y).sum().backward()
    return y.grad * 1


def test_backward_inside_fills_the_grad_of_an_argument():
    y = paddle.to_tensor(X).detach()
    y.stop_gradient = False
    slope = paddle.jit.to_static(backward_to_an_argument, full_graph=False)(y)
    np.testing.assert_array_equal(slope.numpy(), X * 2)


def cube(x):
    return x * x * x


def test_first_derivative_through_a_converted_function():
    x = paddle.to_tensor(X, stop_gradient=False)
    (first,) = paddle.grad(paddle.jit.to_static(cube)(x).sum(), x, create_graph=True)
    np.testing.assert_array_equal(first.numpy(), X * X * 3)


def slope_of_a_cube(x):
    return paddle.grad((x * x * x).sum(), x, create_graph=True)[0]


def test_second_derivative_with_the_first_taken_inside():
    x = paddle.to_tensor(X, stop_gradient=False)
    first = paddle.jit.to_static(slope_of_a_cube)(x)
    (second,) = paddle.grad(first.sum(), x)
    np.testing.assert_array_equal(second.numpy(), X * 6)


def test_backward_once_with_a_retained_graph():
    x = paddle.to_tensor(X, stop_gradient=False)
    paddle.jit.to_static(cube)(x).sum().backward(retain_graph=True)
    np.testing.assert_array_equal(x.grad.numpy(), X * X * 3)


def test_one_forward_pass_for_each_backward_pass():
    x = paddle.to_tensor(X, stop_gradient=False)
    converted = paddle.jit.to_static(cube)
    converted(x).sum().backward()
    converted(x).sum().backward()
    np.testing.assert_array_equal(x.grad.numpy(), X * X * 6)


def test_hook_outside_the_function_is_removed():
    x = paddle.to_tensor(X, stop_gradient=False)
    y = paddle.jit.to_static(cube)(x)
    handle = y.register_hook(lambda grad: grad * 3)
    handle.remove()
    (y * 2).sum().backward()
    np.testing.assert_array_equal(x.grad.numpy(), X * X * 6)


TERMS = np.float32([1, 2]), np.float32([10, 20])
TERM_AND_SUM = np.float32([2, 4]), np.float32([12, 24])


def term_and_sum(x, y):
    term = x * 2
    return term, term + y


def test_returned_tensor_is_the_left_side_of_a_sum(parity):
    parity(term_and_sum, *TERMS, expected=TERM_AND_SUM)


def cloned_term_and_sum(x, y):
    term = x * 2
    return term.clone(), term + y


def test_clone_of_the_left_side_of_a_sum_is_returned(parity):
    parity(cloned_term_and_sum, *TERMS, expected=TERM_AND_SUM)


def slope_of_a_cholesky_factor(matrix):
    return paddle.grad(paddle.linalg.cholesky(matrix).sum(), matrix)[0]


@pytest.mark.modes("ast", "sot")
def test_grad_of_cholesky_needs_no_second_derivative(parity):
    parity(slope_of_a_cholesky_factor, np.float32([[4]]), expected=np.float32([[0.25]]))


def scaled_after_detach(x):
    return x.detach() * 8


def test_scaling_a_detached_tensor_leaves_its_source(parity):
    parity(scaled_after_detach, X, grad=False, expected=X * 8)


def scaled_after_detach_between_graph_breaks(x):
    doubled = x + x
    doubled.numpy()
    scaled = doubled.detach() * 8
    scaled.numpy()
    return scaled + doubled


@pytest.mark.modes("sot")
def test_next_graph_reads_the_source_of_a_detached_tensor(parity):
    parity(scaled_after_detach_between_graph_breaks, X, grad=False, expected=X * 18)


def detached_after_scaling(x):
    return (x * 8).detach()


def test_detach_comes_after_the_product(parity):
    parity(detached_after_scaling, X, grad=False, expected=X * 8)
