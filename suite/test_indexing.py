"""Reading and assigning by index."""

import numpy as np
import paddle
import pytest

X = np.array([1.5, -2.25, 3.75], "float32")
Y = np.array([0.5, 4.0, -1.25], "float32")
GRID = np.array([[1.0, -2.0, 3.0], [4.5, 5.0, -6.5]], "float32")
INTS = np.array([7, -3, 4], "int64")
EITHER_SIGN = [(X,), (-X,)]


def negative_index(grid):
    return grid[-1, -2]


@pytest.mark.static
def test_negative_index(parity):
    parity(negative_index, GRID)


def slice_with_a_negative_step(grid):
    return grid[::-1, 2:0:-1]


@pytest.mark.static
def test_slice_with_a_negative_step(parity):
    parity(slice_with_a_negative_step, GRID)


def slice_past_the_end(x):
    return x[1:99]


@pytest.mark.static
def test_slice_past_the_end(parity):
    parity(slice_past_the_end, X)


def slice_that_selects_nothing(x):
    return x[2:1], x * 2


def test_slice_that_selects_nothing(parity):
    parity(slice_that_selects_nothing, X)


def ellipsis_and_new_axes(grid):
    return grid[None, ..., None, 1]


@pytest.mark.static
def test_ellipsis_and_new_axes(parity):
    parity(ellipsis_and_new_axes, GRID)


def index_by_a_zero_dim_tensor(grid):
    return grid[grid.sum(axis=1).argmax()]


@pytest.mark.static
def test_index_by_a_zero_dim_tensor(parity):
    parity(index_by_a_zero_dim_tensor, GRID)


def index_by_a_negative_tensor(x, index):
    return x[index]


@pytest.mark.static
def test_index_by_a_negative_tensor(parity):
    parity(index_by_a_negative_tensor, X, np.array(-1, "int64"))


def slice_up_to_a_tensor(x, stop):
    return x[:stop] * 2


def test_slice_up_to_a_tensor(parity):
    parity(slice_up_to_a_tensor, calls=[(X, np.array(1, "int64")), (X, np.array(2, "int64"))])


def slice_with_a_tensor_step(x, step):
    return x[::step]


def test_slice_with_a_tensor_step(parity):
    parity(slice_with_a_tensor_step, X, np.array(2, "int64"))


def list_index_with_repeats(x):
    return x[[2, 0, 2]]


@pytest.mark.static
def test_list_index_with_repeats(parity):
    parity(list_index_with_repeats, X)


def two_index_tensors(grid, rows, columns):
    return grid[rows, columns]


@pytest.mark.static
def test_two_index_tensors(parity):
    parity(two_index_tensors, GRID, np.array([1, 0, 1]), np.array([2, 2, 0]))


def index_tensors_apart(grid):
    cube = grid.unsqueeze(1) * grid.unsqueeze(2)
    return cube[[0, 1], :, [2, 0]]


def test_index_tensors_apart(parity):
    parity(index_tensors_apart, GRID)


def boolean_mask(grid):
    return grid[grid > 0]


@pytest.mark.static
def test_boolean_mask(parity):
    parity(boolean_mask, calls=[(GRID,), (-GRID,)])


def boolean_mask_that_selects_nothing(x):
    return x[x > 100]


def test_boolean_mask_that_selects_nothing(parity):
    parity(boolean_mask_that_selects_nothing, X)


def boolean_mask_on_one_axis(grid):
    return grid[:, grid[0] > 0]


def test_boolean_mask_on_one_axis(parity):
    parity(boolean_mask_on_one_axis, GRID)


def python_bool_as_an_index(x):
    return x[True]


def test_python_bool_as_an_index(parity):
    parity(python_bool_as_an_index, X)


def shape_after_a_mask(x):
    kept = x[x > 0]
    return kept.sum() / kept.shape[0]


def test_shape_after_a_mask(parity):
    parity(shape_after_a_mask, calls=EITHER_SIGN)


def index_out_of_range_is_refused(x):
    return x[5]


def test_index_out_of_range_is_refused(parity):
    parity(index_out_of_range_is_refused, X, raises=IndexError)


def tensor_index_out_of_range_is_refused(x, index):
    return x[index]


@pytest.mark.modes("ast", "sot")
def test_tensor_index_out_of_range_is_refused(parity):
    parity(tensor_index_out_of_range_is_refused, X, np.array(5, "int64"), raises=Exception)


def scale_a_column_in_place(grid, gain):
    out = grid * 3
    out[:, 1] = out[:, 1].clone() * gain
    return out


def test_scale_a_column_in_place(parity):
    parity(scale_a_column_in_place, GRID, np.array([5.0], "float32"))


def assign_a_broadcast_row(grid, x):
    out = grid * 3
    out[:] = x
    return out


def test_assign_a_broadcast_row(parity):
    parity(assign_a_broadcast_row, GRID, X)


def assign_with_a_negative_step(x, y):
    out = x * 3
    out[::-1] = y
    return out


def test_assign_with_a_negative_step(parity):
    parity(assign_with_a_negative_step, X, Y)


def assign_a_number_through_a_mask(grid):
    out = grid * 3
    out[grid < 0] = 0.5
    return out


def test_assign_a_number_through_a_mask(parity):
    parity(assign_a_number_through_a_mask, GRID)


def assign_a_tensor_through_a_mask(x, y):
    out = x * 3
    out[x > 0] = y[x > 0]
    return out


def test_assign_a_tensor_through_a_mask(parity):
    parity(assign_a_tensor_through_a_mask, X, Y)


def assign_by_a_list(x, y):
    out = x * 3
    out[[2, 0]] = y[:2]
    return out


def test_assign_by_a_list(parity):
    parity(assign_by_a_list, X, Y)


def assign_by_a_zero_dim_tensor(x):
    out = x * 3
    out[x.argmax()] = 0.0
    return out


def test_assign_by_a_zero_dim_tensor(parity):
    parity(assign_by_a_zero_dim_tensor, calls=EITHER_SIGN)


def assign_a_numpy_array(grid):
    out = grid * 3
    out[0] = np.array([7, 8, 9], "float32")
    return out


def test_assign_a_numpy_array(parity):
    parity(assign_a_numpy_array, GRID)


def assign_another_dtype(x, ints):
    out = x * 3
    out[:2] = ints[:2]
    return out


def test_assign_another_dtype(parity):
    parity(assign_another_dtype, X, INTS)


def assign_a_float64_number(x):
    out = x * 3
    out[0] = 0.1
    return out


def test_assign_a_float64_number(parity):
    parity(assign_a_float64_number, X.astype("float64"))


def augmented_assignment_to_a_slice(x):
    out = x * 3
    out[1:] += x[:2]
    return out


def test_augmented_assignment_to_a_slice(parity):
    parity(augmented_assignment_to_a_slice, X)


def assign_an_overlapping_slice(x):
    out = x * 3
    out[1:] = out[:2].clone()
    return out


def test_assign_an_overlapping_slice(parity):
    parity(assign_an_overlapping_slice, X)


def swap_two_items(x):
    out = x * 3
    out[0], out[2] = out[2], out[0]
    return out


def test_swap_two_items(parity):
    parity(swap_two_items, X, grad=False)


def assignment_starts_a_gradient(x):
    out = paddle.zeros([2, 3])
    out[1] = x * x
    return out


def test_assignment_starts_a_gradient(parity):
    parity(assignment_starts_a_gradient, X)
