"""Views, and changes in place."""

import numpy as np
import paddle
import paddle.nn.functional as F
import pytest

X = np.array([1.5, -2.25, 3.75], "float32")
GRID = np.array([[1.0, -2.0, 3.0], [4.5, 5.0, -6.5]], "float32")
EITHER_SIGN = [(X,), (-X,)]


def flattened_view_shows_a_later_write(grid):
    board = grid * 2
    line = board.flatten()
    board[1, 2] = -50.0
    return line


def test_flattened_view_shows_a_later_write(parity):
    parity(flattened_view_shows_a_later_write, GRID)


def write_to_a_reshaped_view_reaches_the_base(grid):
    board = grid * 2
    board.reshape([6])[0] = 9.0
    return board


def test_write_to_a_reshaped_view_reaches_the_base(parity):
    parity(write_to_a_reshaped_view_reaches_the_base, GRID, grad=False)


def write_to_a_row_reaches_the_base(grid):
    board = grid * 2
    row = board[0]
    row[1] = 9.0
    return board


def test_write_to_a_row_reaches_the_base(parity):
    parity(write_to_a_row_reaches_the_base, GRID, grad=False)


def chained_index_assignment(grid):
    board = grid * 2
    board[0][1] = 9.0
    return board


def test_chained_index_assignment(parity):
    parity(chained_index_assignment, GRID, grad=False)


def transposed_view_shows_a_later_write(grid):
    board = grid * 2
    turned = board.transpose([1, 0])
    board[0, 1] = 9.0
    return turned + 0


def test_transposed_view_shows_a_later_write(parity):
    parity(transposed_view_shows_a_later_write, GRID, grad=False)


def detached_tensor_shares_its_values(x):
    y = x * 2
    frozen = y.detach()
    y[0] = 9.0
    return frozen + 0


def test_detached_tensor_shares_its_values(parity):
    parity(detached_tensor_shares_its_values, X, grad=False)


def clone_does_not_show_a_later_write(x):
    y = x * 2
    kept = y.clone()
    y[0] = 9.0
    return kept, y


def test_clone_does_not_show_a_later_write(parity):
    parity(clone_does_not_show_a_later_write, X)


def second_name_shows_a_write(x):
    y = x * 2
    alias = y
    y[0] = 9.0
    return alias


def test_second_name_shows_a_write(parity):
    parity(second_name_shows_a_write, X)


def tensor_in_a_list_shows_a_write(x):
    y = x * 2
    held = [y]
    y[0] = 9.0
    return held[0]


def test_tensor_in_a_list_shows_a_write(parity):
    parity(tensor_in_a_list_shows_a_write, X)


def clear_first(x):
    x[0] = 0.0


def callee_writes_its_argument(x):
    y = x * 2
    clear_first(y)
    return y


def test_callee_writes_its_argument(parity):
    parity(callee_writes_its_argument, X)


def result_from_before_a_write_is_kept(x):
    y = x * 2
    before = y + 1
    y[0] = 9.0
    return before, y


def test_result_from_before_a_write_is_kept(parity):
    parity(result_from_before_a_write_is_kept, X)


def add_in_place_as_a_statement(x):
    total = x * 2
    total.add_(paddle.ones_like(x))
    return total


def test_add_in_place_as_a_statement(parity):
    parity(add_in_place_as_a_statement, X)


def add_in_place_with_its_result_used(x):
    total = x * 2
    return total.add_(x * x)


def test_add_in_place_with_its_result_used(parity):
    parity(add_in_place_with_its_result_used, X)


def scale_in_place_as_a_statement(x):
    y = x * 2
    y.scale_(3.0)
    return y


def test_scale_in_place_as_a_statement(parity):
    parity(scale_in_place_as_a_statement, X)


def activation_in_place_as_a_statement(x):
    y = x * 2
    F.relu_(y)
    return y


def test_activation_in_place_as_a_statement(parity):
    parity(activation_in_place_as_a_statement, X)


def reshape_in_place_as_a_statement(grid):
    board = grid * 2
    board.reshape_([3, 2])
    return board


def test_reshape_in_place_as_a_statement(parity):
    parity(reshape_in_place_as_a_statement, GRID)


def zero_in_place(x):
    y = x * 2
    y.zero_()
    return y + x


def test_zero_in_place(parity):
    parity(zero_in_place, X, grad=False)


def fill_a_slice_in_place(x):
    y = x * 2
    y[:2].fill_(7.0)
    return y


def test_fill_a_slice_in_place(parity):
    parity(fill_a_slice_in_place, X, grad=False)


def assign_into_an_output(x):
    y = x * 2
    paddle.assign(x + 1, y)
    return y


def test_assign_into_an_output(parity):
    parity(assign_into_an_output, X, grad=False)


def increment_as_a_statement(x):
    total = x.sum().reshape([1])
    paddle.increment(total, 2.0)
    return total


def test_increment_as_a_statement(parity):
    parity(increment_as_a_statement, X, grad=False)


def plus_equals_leaves_an_alias_alone(x):
    y = x * 2
    alias = y
    y += 1
    return alias, y


def test_plus_equals_leaves_an_alias_alone(parity):
    parity(plus_equals_leaves_an_alias_alone, X)


def caller_sees_an_item_write(x):
    x[0] = 9.0
    return x * 2


@pytest.mark.modes("ast", "sot")
def test_caller_sees_an_item_write(parity):
    parity(caller_sees_an_item_write, X)


def caller_sees_an_in_place_operator(x):
    x.scale_(3.0)
    return x + 1


@pytest.mark.modes("ast", "sot")
def test_caller_sees_an_in_place_operator(parity):
    parity(caller_sees_an_in_place_operator, X)


def two_arguments_are_one_tensor(x, y):
    x[0] = 9.0
    return y * 2


def test_two_arguments_are_one_tensor(parity):
    # A graph's threads race to write and to read, so one call would pass or fail by chance.
    parity(two_arguments_are_one_tensor, calls=[(X, X)] * 300, grad=False)


def write_in_a_tensor_branch(x):
    y = x * 2
    if x.sum() > 0:
        y[0] = 9.0
    return y


def test_write_in_a_tensor_branch(parity):
    parity(write_in_a_tensor_branch, calls=EITHER_SIGN)


def write_in_a_tensor_loop(x):
    y = x * 2
    for i in range(paddle.shape(x)[0]):
        y[i] = y[i] + 1
    return y


def test_write_in_a_tensor_loop(parity):
    parity(write_in_a_tensor_loop, X, grad=False)


def equal_in_place_on_floats_is_refused(x):
    scores = x * 2
    flags = paddle.equal_(scores, scores)
    return scores, flags


def test_equal_in_place_on_floats_is_refused(parity):
    parity(equal_in_place_on_floats_is_refused, X, raises=ValueError)


def write_to_a_tensor_that_backward_needs_is_refused(x):
    y = paddle.exp(x)
    y[0] = 1.0
    return paddle.grad(y.sum(), x)[0]


@pytest.mark.modes("ast", "sot")
def test_write_to_a_tensor_that_backward_needs_is_refused(parity):
    parity(write_to_a_tensor_that_backward_needs_is_refused, X, raises=RuntimeError)
