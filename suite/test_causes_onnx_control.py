"""Causes of ONNX failures in branches, loops, item writes and state."""

import numpy as np
import paddle
import paddle.nn.functional as F
import pytest
from paddle import nn
from paddle.static import InputSpec

pytestmark = [pytest.mark.full, pytest.mark.modes("onnx")]

X = np.float32([1, 2, 3])
M = np.float32([[1, 5, 2], [4, 3, 6]])
IMAGE = np.arange(8, dtype="float32").reshape(1, 1, 2, 4)
COUNT = np.array(3, "int64")
EITHER_SIGN = [(X,), (-X,)]
ANY_BATCH = [InputSpec([None, 3])]


class RunningTotal(nn.Layer):
    def __init__(self):
        super().__init__()
        self.register_buffer("total", paddle.zeros([3]))

    def forward(self, x):
        self.total[0:3] = self.total + x
        return x * self.total


def test_buffer_adds_up_two_calls(parity):
    parity(RunningTotal(), calls=[(X,), (X,)], grad=False, expected=[X * X, X * X * 2])


def test_buffer_adds_up_one_call(parity):
    parity(RunningTotal(), X, grad=False, expected=X * X)


def total_in_an_argument(x, total):
    total = total + x
    return x * total, total


def test_total_is_an_input_and_an_output(parity):
    parity(
        total_in_an_argument,
        calls=[(X, X * 0), (X, X * 1)],
        expected=[(X * X, X), (X * X * 2, X * 2)],
    )


def bonus_from_one_arm(x):
    positive = x.sum() > 0
    if positive:
        bonus = x * 2
    y = x + 1
    if positive:
        y = y + bonus
    return y


def test_name_is_set_in_one_arm(parity):
    parity(bonus_from_one_arm, calls=EITHER_SIGN, expected=[X * 3 + 1, 1 - X])


def bonus_from_both_arms(x):
    positive = x.sum() > 0
    bonus = x * 2 if positive else x * 0
    y = x + 1
    if positive:
        y = y + bonus
    return y


def test_name_is_set_in_both_arms(parity):
    parity(bonus_from_both_arms, calls=EITHER_SIGN, expected=[X * 3 + 1, 1 - X])


def bonus_from_before_the_branch(x):
    positive = x.sum() > 0
    bonus = paddle.zeros_like(x)
    if positive:
        bonus = x * 2
    y = x + 1
    if positive:
        y = y + bonus
    return y


def test_name_is_set_before_the_branch(parity):
    parity(bonus_from_before_the_branch, calls=EITHER_SIGN, expected=[X * 3 + 1, 1 - X])


def loop_in_a_tensor_loop(x, count):
    y = x * 1
    row, column = paddle.zeros([], "int64"), paddle.zeros([], "int64")
    while row < count:
        column = paddle.zeros([], "int64")
        while column < count:
            y, column = y + 1, column + 1
        row = row + 1
    return y


def test_tensor_loop_in_a_tensor_loop(parity):
    parity(loop_in_a_tensor_loop, X, COUNT, grad=False, expected=X + 9)


def loop_in_a_python_loop(x, count):
    y = x * 1
    for _row in (0, 1, 2):
        step = paddle.zeros([], "int64")
        while step < count:
            y = y + 1
            step = step + 1
        y = y * 1
    return y


def test_tensor_loop_in_a_python_loop(parity):
    parity(loop_in_a_python_loop, X, COUNT, grad=False, expected=X + 9)


def one_loop_over_all_pairs(x, count):
    y = x * 1
    pair = paddle.zeros([], "int64")
    while pair < count * count:
        y, pair = y + 1, pair + 1
    return y


def test_one_loop_over_all_pairs(parity):
    parity(one_loop_over_all_pairs, X, COUNT, grad=False, expected=X + 9)


def grow_the_argument(x, count):
    step = paddle.zeros([], "int64")
    while step < count:
        x = paddle.concat([x, x[-1:] * 2])
        step = step + 1
    return x


def test_loop_grows_its_argument(parity):
    parity(grow_the_argument, X, COUNT, grad=False, expected=np.float32([1, 2, 3, 6, 12, 24]))


def double_the_argument(x, count):
    step = paddle.zeros([], "int64")
    while step < count:
        x = x * 2
        step = step + 1
    return x


def test_loop_doubles_its_argument(parity):
    parity(double_the_argument, X, COUNT, grad=False, expected=X * 8)


def grow_a_copy(x, count):
    y = x * 1
    step = paddle.zeros([], "int64")
    while step < count:
        y = paddle.concat([y, y[-1:] * 2])
        step = step + 1
    return y


def test_loop_grows_a_copy(parity):
    parity(grow_a_copy, X, COUNT, grad=False, expected=np.float32([1, 2, 3, 6, 12, 24]))


def write_to_both_rows(grid, value):
    y = grid * 2
    y[0:2] = value
    return y


def test_write_one_row_to_all_rows(parity):
    parity(write_to_both_rows, M, X, expected=np.stack([X, X]))


def test_write_a_matrix_to_all_rows(parity):
    parity(write_to_both_rows, M, -M, expected=-M)


def write_a_broadcast_row(grid, row):
    y = grid * 2
    y[0:2] = paddle.broadcast_to(row, y.shape)
    return y


def test_write_a_broadcast_row_to_all_rows(parity):
    parity(write_a_broadcast_row, M, X, expected=np.stack([X, X]))


def write_to_a_bare_colon(grid, value):
    y = grid * 2
    y[:] = value
    return y


def test_write_to_a_bare_colon(parity):
    parity(write_to_a_bare_colon, M, -M, expected=-M)


def write_through_a_mask(x, values):
    y = x * 2
    y[x > 1] = values
    return y


def test_write_two_values_through_a_mask(parity):
    parity(write_through_a_mask, X, np.float32([7, 8]), grad=False, expected=np.float32([2, 7, 8]))


def test_write_one_value_through_a_mask(parity):
    parity(write_through_a_mask, X, np.float32([7]), grad=False, expected=np.float32([2, 7, 7]))


def choose_by_a_mask(x, values):
    return paddle.where(x > 1, values, x * 2)


def test_where_stands_for_a_masked_write(parity):
    parity(choose_by_a_mask, X, np.float32([0, 7, 8]), expected=np.float32([2, 7, 8]))


def reshape_to_a_computed_length(grid):
    return grid.reshape([grid.shape[0] * 3])


def test_reshape_to_one_computed_length(parity):
    parity(reshape_to_a_computed_length, M, input_spec=ANY_BATCH, expected=M.ravel())


def reshape_to_a_computed_column(grid):
    return grid.reshape([grid.shape[0] * 3, 1])


def test_reshape_to_a_computed_column(parity):
    parity(reshape_to_a_computed_column, M, input_spec=ANY_BATCH, expected=M.reshape(6, 1))


def reshape_to_minus_one(grid):
    return grid.reshape([-1])


def test_reshape_to_minus_one(parity):
    parity(reshape_to_minus_one, M, input_spec=ANY_BATCH, expected=M.ravel())


def pool_to_half_the_measured_size(image):
    sides = paddle.shape(image)
    return F.adaptive_avg_pool2d(image, [sides[2] // 2, sides[3] // 2])


def test_pool_to_a_tensor_size(parity):
    parity(pool_to_half_the_measured_size, IMAGE, expected=np.float32([[[[2.5, 4.5]]]]))


def pool_to_half_the_fixed_size(image):
    return F.adaptive_avg_pool2d(image, [image.shape[2] // 2, image.shape[3] // 2])


def test_pool_to_a_constant_size(parity):
    parity(pool_to_half_the_fixed_size, IMAGE, expected=np.float32([[[[2.5, 4.5]]]]))


def pool_by_two(image):
    return F.avg_pool2d(image, 2)


def test_pool_with_a_fixed_window(parity):
    spec = [InputSpec([1, 1, None, None])]
    parity(pool_by_two, IMAGE, input_spec=spec, expected=np.float32([[[[2.5, 4.5]]]]))


def squeeze_a_reshaped_sum(x):
    return x.sum().reshape([1]).squeeze()


def test_squeeze_a_reshaped_sum(parity):
    parity(squeeze_a_reshaped_sum, X, expected=np.array(6, "float32"))


def squeeze_a_sum_that_keeps_its_axis(x):
    return x.sum(keepdim=True).squeeze()


def test_squeeze_a_sum_that_keeps_its_axis(parity):
    parity(squeeze_a_sum_that_keeps_its_axis, X, expected=np.array(6, "float32"))


def squeeze_axis_zero_of_a_reshaped_sum(x):
    return x.sum().reshape([1]).squeeze(0)


def test_squeeze_axis_zero_of_a_reshaped_sum(parity):
    parity(squeeze_axis_zero_of_a_reshaped_sum, X, expected=np.array(6, "float32"))
