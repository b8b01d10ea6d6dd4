"""Examples, near misses and ways round for the causes in tensor code with no control flow."""

import inspect
import tempfile
from pathlib import Path

import numpy as np
import paddle
import paddle.nn.functional as F
import pytest
from paddle import nn
from paddle.static import InputSpec

pytestmark = pytest.mark.full

converted = pytest.mark.modes("ast")
in_a_program = pytest.mark.modes("static")
exported = pytest.mark.modes("saved", "predictor")
predicted = pytest.mark.modes("predictor")
trained = pytest.mark.modes("ast", "sot")
with_a_spec = pytest.mark.modes("ast", "saved", "predictor")
outside_a_program = pytest.mark.modes("ast", "sot", "saved", "predictor")
in_a_graph = pytest.mark.modes("ast", "sot", "static", "saved", "predictor")

needs_numpy_indexing = pytest.mark.skipif(
    tuple(map(int, paddle.__version__.split(".")[:2])) < (3, 3),
    reason="An older eager does not follow NumPy for this index",
)

X = np.float32([1, 2, 3])
GRID = np.float32([[1, 2, 3], [4, 5, 6]])
CUBE = np.arange(8, dtype="float32").reshape(2, 2, 2)
HALVES = np.full(64, 0.5, "float32")
DIAGONAL = np.eye(2, dtype="bool")
ROWS = np.int64([1, 0])


# Indexing


def item_set_to_nine(x, index):
    y = x * 2
    y[index] = 9.0
    return y


@in_a_graph
def test_write_at_a_tensor_of_minus_one(parity):
    parity(item_set_to_nine, X, np.array(-1), grad=False, expected=[2.0, 4.0, 9.0])


@in_a_graph
def test_write_at_a_tensor_of_minus_two(parity):
    parity(item_set_to_nine, X, np.array(-2), grad=False, expected=[2.0, 9.0, 6.0])


def listed_item_set_to_nine(x, index):
    y = x * 2
    y[index.reshape([1])] = 9.0
    return y


@in_a_graph
def test_write_at_a_vector_of_minus_one(parity):
    parity(listed_item_set_to_nine, X, np.array(-1), grad=False, expected=[2.0, 4.0, 9.0])


def outer_columns_replaced(grid, values):
    y = grid * 2
    y[:, [0, 2]] = values
    return y


@in_a_graph
@needs_numpy_indexing
def test_vector_fills_the_listed_columns_of_each_row(parity):
    expected = np.float32([[7, 4, 8], [7, 10, 8]])
    parity(outer_columns_replaced, GRID, np.float32([7, 8]), grad=False, expected=expected)


@in_a_graph
def test_row_fills_the_listed_columns_of_each_row(parity):
    expected = np.float32([[7, 4, 8], [7, 10, 8]])
    parity(outer_columns_replaced, GRID, np.float32([[7, 8]]), grad=False, expected=expected)


def last_channel_under_a_mask(cube, mask):
    return cube[mask, 1]


@in_a_graph
@needs_numpy_indexing
def test_index_follows_a_mask_of_two_axes(parity):
    parity(last_channel_under_a_mask, CUBE, DIAGONAL, grad=False, expected=CUBE[DIAGONAL, 1])


@in_a_graph
def test_index_follows_a_mask_of_one_axis(parity):
    mask = DIAGONAL[0]
    parity(last_channel_under_a_mask, CUBE, mask, grad=False, expected=CUBE[mask, 1])


def last_channel_and_then_a_mask(cube, mask):
    return cube[:, :, 1][mask]


@in_a_graph
def test_mask_of_two_axes_has_its_own_brackets(parity):
    parity(last_channel_and_then_a_mask, CUBE, DIAGONAL, grad=False, expected=CUBE[DIAGONAL, 1])


def stepped_items_of_a_column_cleared(table, step):
    y = table * 2
    y[1:3:step, [0]] = 0.0
    return y


@in_a_graph
def test_write_with_a_tensor_step_and_a_list(parity):
    expected = np.float32([[2, 8], [0, 10], [0, 12]])
    parity(stepped_items_of_a_column_cleared, GRID.T, np.array(1), grad=False, expected=expected)


def stepped_items_of_column_zero_cleared(table, step):
    y = table * 2
    y[1:3:step, 0] = 0.0
    return y


@in_a_graph
def test_write_with_a_tensor_step_and_an_integer(parity):
    expected = np.float32([[2, 8], [0, 10], [0, 12]])
    parity(stepped_items_of_column_zero_cleared, GRID.T, np.array(1), grad=False, expected=expected)


def rows_before_an_ellipsis(grid, rows):
    return grid[rows, ...]


@in_a_graph
def test_tensor_index_comes_before_an_ellipsis(parity):
    parity(rows_before_an_ellipsis, GRID, ROWS, expected=GRID[ROWS])


def rows_before_a_colon(grid, rows):
    return grid[rows, :]


@in_a_graph
def test_tensor_index_comes_before_a_colon(parity):
    parity(rows_before_a_colon, GRID, ROWS, expected=GRID[ROWS])


def item_at_a_numpy_integer(x):
    return x[np.int64(1)]


@in_a_graph
def test_index_is_a_numpy_integer(parity):
    parity(item_at_a_numpy_integer, X, expected=2.0)


def item_at_a_python_integer(x):
    return x[int(np.int64(1))]


@in_a_graph
def test_numpy_integer_becomes_an_int_before_it_indexes(parity):
    parity(item_at_a_python_integer, X, expected=2.0)


def outer_positives(x):
    return x[x > 0][paddle.to_tensor([True, False, True])]


@in_a_graph
def test_mask_of_a_fixed_length_meets_a_dynamic_length(parity):
    parity(outer_positives, X, grad=False, expected=[1.0, 3.0])


def odd_positives(x):
    positives = x[x > 0]
    return positives[positives != 2]


@in_a_graph
def test_mask_of_a_dynamic_length_meets_a_dynamic_length(parity):
    parity(odd_positives, X, grad=False, expected=[1.0, 3.0])


def outer_positives_by_position(x):
    return x[x > 0][paddle.nonzero(paddle.to_tensor([True, False, True]))[:, 0]]


@in_a_graph
def test_positions_of_a_mask_meet_a_dynamic_length(parity):
    parity(outer_positives_by_position, X, grad=False, expected=[1.0, 3.0])


def rows_of_an_empty_list(grid):
    return grid[[]]


@in_a_graph
def test_index_is_an_empty_list(parity):
    parity(rows_of_an_empty_list, GRID, grad=False, expected=GRID[:0])


def rows_of_an_empty_array(grid):
    return grid[np.array([], "int64")]


@in_a_graph
def test_index_is_an_empty_array_of_integers(parity):
    parity(rows_of_an_empty_array, GRID, grad=False, expected=GRID[:0])


def items_at(grid, rows, columns):
    return grid[rows, columns]


@in_a_graph
@needs_numpy_indexing
def test_indices_are_int32_and_int64(parity):
    parity(items_at, GRID, ROWS.astype("int32"), ROWS, grad=False, expected=[5.0, 1.0])


@in_a_graph
def test_indices_are_both_int64(parity):
    parity(items_at, GRID, ROWS, ROWS.copy(), grad=False, expected=[5.0, 1.0])


def positives(x):
    return x[x > 0]


@in_a_graph
@needs_numpy_indexing
def test_mask_of_a_zero_dim_tensor(parity):
    parity(positives, np.array(2, "float32"), grad=False, expected=[2.0])


@in_a_graph
def test_mask_of_a_vector_of_one_value(parity):
    parity(positives, np.float32([2]), grad=False, expected=[2.0])


def selected_positives(x):
    return paddle.masked_select(x, x > 0)


@in_a_graph
def test_masked_select_of_a_zero_dim_tensor(parity):
    parity(selected_positives, np.array(2, "float32"), grad=False, expected=[2.0])


def later_rows_tripled(grid):
    y = grid * 2
    y[1:] = grid[1:] * 3
    return y


@outside_a_program
def test_empty_tensor_is_written_to_an_empty_slice(parity):
    parity(later_rows_tripled, GRID[:1], grad=False, expected=GRID[:1] * 2)


@outside_a_program
def test_one_row_is_written_to_a_slice_of_one_row(parity):
    parity(later_rows_tripled, GRID, grad=False, expected=GRID * np.float32([[2], [3]]))


def later_rows_tripled_by_concat(grid):
    return paddle.concat([grid[:1] * 2, grid[1:] * 3])


@outside_a_program
def test_empty_tensor_is_joined_to_a_row(parity):
    parity(later_rows_tripled_by_concat, GRID[:1], grad=False, expected=GRID[:1] * 2)


def listed_columns_of_the_transpose(square):
    return square.T[:, [1, 0]]


@in_a_graph
def test_listed_columns_of_a_view(parity):
    parity(listed_columns_of_the_transpose, CUBE[0], grad=False)


def listed_columns_of_a_cloned_transpose(square):
    return square.T.clone()[:, [1, 0]]


@in_a_graph
def test_listed_columns_of_a_clone_of_a_view(parity):
    parity(listed_columns_of_a_cloned_transpose, CUBE[0], grad=False, expected=CUBE[0].T[:, [1, 0]])


def new_axis_before_listed_columns(grid):
    return grid[None, :, [1, 0]]


@converted
def test_new_axis_comes_before_a_list_of_indices(parity):
    parity(new_axis_before_listed_columns, GRID, grad=False, expected=GRID[None, :, [1, 0]])


def new_axis_after_listed_columns(grid):
    return grid[:, [1, 0], None]


@converted
def test_new_axis_comes_after_a_list_of_indices(parity):
    parity(new_axis_after_listed_columns, GRID, grad=False, expected=GRID[:, [1, 0], None])


def listed_columns_and_then_a_new_axis(grid):
    return grid[:, [1, 0]][None]


@converted
def test_new_axis_has_its_own_brackets(parity):
    parity(listed_columns_and_then_a_new_axis, GRID, grad=False, expected=GRID[None, :, [1, 0]])


# Passes


def two_draws_differ(chances):
    return (paddle.bernoulli(chances) != paddle.bernoulli(chances)).any()


@outside_a_program
def test_two_draws_of_bernoulli_differ(parity):
    parity(two_draws_differ, HALVES, grad=False, expected=True)


def two_uniform_draws_differ(chances):
    return ((paddle.rand([64]) < chances) != (paddle.rand([64]) < chances)).any()


@outside_a_program
def test_two_draws_of_rand_differ(parity):
    parity(two_uniform_draws_differ, HALVES, grad=False, expected=True)


def two_predictions_differ(subject, *, folding=True):
    with tempfile.TemporaryDirectory() as folder:
        model = paddle.jit.to_static(subject, [InputSpec([64], name="x")], full_graph=True)
        paddle.jit.save(model, f"{folder}/model")
        (file,) = (f for f in Path(folder).iterdir() if f.suffix in (".json", ".pdmodel"))
        config = paddle.inference.Config(str(file), "")
        config.disable_mkldnn()
        if not folding:
            config.delete_pass("constant_folding_pass")
        predictor = paddle.inference.create_predictor(config)
    results = []
    for _ in range(2):
        predictor.get_input_handle("x").copy_from_cpu(HALVES)
        predictor.run()
        results.append(predictor.get_output_handle(predictor.get_output_names()[0]).copy_to_cpu())
    return not np.array_equal(*results)


def plus_coin_flips(x):
    return x + paddle.bernoulli(paddle.full([64], 0.5))


@converted
def test_bernoulli_of_a_constant_is_drawn_for_each_prediction():
    assert two_predictions_differ(plus_coin_flips), "both predictions have the same draw"


def plus_flips_by_chances(x):
    return x + paddle.bernoulli(x)


@converted
def test_bernoulli_of_an_input_is_drawn_for_each_prediction():
    assert two_predictions_differ(plus_flips_by_chances)


@converted
def test_bernoulli_of_a_constant_without_constant_folding():
    assert two_predictions_differ(plus_coin_flips, folding=False)


def times_distinct_constants(x):
    return x * paddle.unique(paddle.to_tensor([3.0, 1.0, 2.0, 1.0]))


@predicted
def test_unique_of_a_constant(parity):
    parity(times_distinct_constants, X, grad=False, expected=X * X)


def times_distinct_inputs(x):
    return x * paddle.unique(x)


@predicted
def test_unique_of_an_input(parity):
    parity(times_distinct_inputs, X, grad=False, expected=X * X)


def times_listed_constants(x):
    return x * paddle.to_tensor([1.0, 2.0, 3.0])


@predicted
def test_distinct_constants_are_listed_beforehand(parity):
    parity(times_listed_constants, X, grad=False, expected=X * X)


def over_both_zeros(x):
    return x / paddle.full([3], 0.0) > x / paddle.full([3], -0.0)


@in_a_graph
def test_constants_of_zero_and_minus_zero(parity):
    parity(over_both_zeros, X, grad=False, expected=[True, True, True])


def over_both_ones(x):
    return x / paddle.full([3], 1.0) > x / paddle.full([3], -1.0)


@in_a_graph
def test_constants_of_one_and_minus_one(parity):
    parity(over_both_ones, X, grad=False, expected=[True, True, True])


def over_zero_and_its_negative(x):
    zero = paddle.zeros([3])
    return x / zero > x / (zero * paddle.full([3], -1.0))


@in_a_graph
def test_minus_zero_is_computed_from_zero(parity):
    parity(over_zero_and_its_negative, X, grad=False, expected=[True, True, True])


def dropout_clears_something(x):
    return (F.dropout(x, 0.5, training=True) == 0).any()


@exported
def test_dropout_that_is_always_on(parity):
    parity(dropout_clears_something, HALVES, grad=False, expected=True)


def idle_dropout_clears_something(x):
    return (F.dropout(x, 0.5, training=False) == 0).any()


@exported
def test_dropout_that_is_always_off(parity):
    parity(idle_dropout_clears_something, HALVES, grad=False, expected=False)


def random_mask_clears_something(x):
    kept = (paddle.rand([64]) >= 0.5).astype(x.dtype)
    return (x * kept / 0.5 == 0).any()


@exported
def test_dropout_is_written_with_rand(parity):
    parity(random_mask_clears_something, HALVES, grad=False, expected=True)


# Declared dtypes and shapes


def exponential_as_integers(counts):
    return paddle.exp(counts).astype("int64")


@in_a_graph
def test_exp_of_integers_is_cast_back(parity):
    parity(exponential_as_integers, np.int64([1, 2]), expected=np.int64([2, 7]))


def float_exponential_as_integers(counts):
    return paddle.exp(counts.astype("float32")).astype("int64")


@in_a_graph
def test_integers_become_floats_before_exp(parity):
    parity(float_exponential_as_integers, np.int64([1, 2]), expected=np.int64([2, 7]))


def rebuilt_from_unique(x):
    values, inverse = paddle.unique(x, return_inverse=True)
    return values[inverse]


@in_a_graph
def test_inverse_of_unique_is_an_index(parity):
    parity(rebuilt_from_unique, X, grad=False, expected=X)


def rebuilt_from_unique_after_a_cast(x):
    values, inverse = paddle.unique(x, return_inverse=True)
    return values[inverse.astype("int64")]


@in_a_graph
def test_inverse_of_unique_is_cast_before_it_indexes(parity):
    parity(rebuilt_from_unique_after_a_cast, X, grad=False, expected=X)


def one_if_equal(x, y):
    return paddle.equal_all(x, y).astype("float32")


@in_a_graph
def test_equal_all_is_cast_to_float32(parity):
    parity(one_if_equal, X, X.copy(), grad=False, expected=np.float32(1))


def one_if_all_items_are_equal(x, y):
    return (x == y).all().astype("float32")


@in_a_graph
def test_all_of_a_comparison_is_cast_to_float32(parity):
    parity(one_if_all_items_are_equal, X, X.copy(), grad=False, expected=np.float32(1))


def gathered_over_their_length(grid, axis):
    picked = paddle.gather(grid, paddle.to_tensor([0]), axis)
    return picked / picked.shape[0]


@in_a_graph
def test_gather_along_a_tensor_axis_of_one(parity):
    parity(gathered_over_their_length, GRID, np.array(1), grad=False, expected=GRID[:, :1] / 2)


@in_a_graph
def test_gather_along_a_tensor_axis_of_zero(parity):
    parity(gathered_over_their_length, GRID, np.array(0), grad=False, expected=GRID[:1])


def column_over_its_length(grid):
    picked = paddle.gather(grid, paddle.to_tensor([0]), 1)
    return picked / picked.shape[0]


@in_a_graph
def test_gather_along_a_python_axis_of_one(parity):
    parity(column_over_its_length, GRID, grad=False, expected=GRID[:, :1] / 2)


def determinant_from_unpacked_parts(matrix):
    sign, logarithm = paddle.linalg.slogdet(matrix)
    return sign * paddle.exp(logarithm)


@in_a_graph
def test_slogdet_of_three_rows_is_unpacked(parity):
    parity(determinant_from_unpacked_parts, np.diag(X), grad=False, expected=6.0)


def determinant_from_indexed_parts(matrix):
    parts = paddle.linalg.slogdet(matrix)
    return parts[0] * paddle.exp(parts[1])


@in_a_graph
def test_slogdet_of_three_rows_is_indexed(parity):
    parity(determinant_from_indexed_parts, np.diag(X), grad=False, expected=6.0)


def first_column_after_squeeze(grid):
    return grid.squeeze(0)[..., 0]


@with_a_spec
def test_squeeze_leaves_a_dynamic_axis_of_two(parity):
    spec = [InputSpec([None, 3])]
    parity(first_column_after_squeeze, GRID, input_spec=spec, grad=False, expected=GRID[:, 0])


@with_a_spec
def test_squeeze_leaves_a_fixed_axis_of_two(parity):
    spec = [InputSpec([2, 3])]
    parity(first_column_after_squeeze, GRID, input_spec=spec, grad=False, expected=GRID[:, 0])


def large_or_default(grid, default):
    return paddle.where(grid > 2, grid, default)


@with_a_spec
def test_where_broadcasts_a_dynamic_axis_of_one(parity):
    spec, expected = [InputSpec([None, 3])] * 2, np.where(GRID > 2, GRID, -X)
    parity(large_or_default, GRID, -X[None], input_spec=spec, grad=False, expected=expected)


@with_a_spec
def test_where_broadcasts_a_fixed_axis_of_one(parity):
    spec, expected = [InputSpec([None, 3]), InputSpec([1, 3])], np.where(GRID > 2, GRID, -X)
    parity(large_or_default, GRID, -X[None], input_spec=spec, grad=False, expected=expected)


def large_or_broadcast_default(grid, default):
    return paddle.where(grid > 2, grid, paddle.broadcast_to(default, paddle.shape(grid)))


@with_a_spec
def test_dynamic_axis_is_broadcast_before_where(parity):
    spec, expected = [InputSpec([None, 3])] * 2, np.where(GRID > 2, GRID, -X)
    subject = large_or_broadcast_default
    parity(subject, GRID, -X[None], input_spec=spec, grad=False, expected=expected)


def first_of_the_unbound_rows(grid):
    return paddle.unbind(grid)[0]


@with_a_spec
def test_unbind_of_a_dynamic_axis(parity):
    spec = [InputSpec([None, 3])]
    parity(first_of_the_unbound_rows, GRID, input_spec=spec, grad=False, expected=X)


@with_a_spec
def test_unbind_beside_a_dynamic_axis(parity):
    spec = [InputSpec([2, None])]
    parity(first_of_the_unbound_rows, GRID, input_spec=spec, grad=False, expected=X)


@pytest.mark.modes("sot")
def test_unbind_meets_a_second_size(parity):
    parity(first_of_the_unbound_rows, calls=[(GRID,), (np.tile(GRID, (2, 1)),)], grad=False)


def first_row(grid):
    return grid[0]


@with_a_spec
def test_index_of_a_dynamic_axis(parity):
    parity(first_row, GRID, input_spec=[InputSpec([None, 3])], grad=False, expected=X)


def distances_between_rows(grid):
    return paddle.pdist(grid)


@pytest.mark.modes("sot")
@pytest.mark.skipif(not hasattr(paddle, "pdist"), reason="No paddle.pdist")
def test_pdist_meets_a_second_size(parity):
    parity(distances_between_rows, calls=[(GRID,), (GRID.T,)], grad=False)


def gated_halves(x):
    return F.swiglu(x)


@pytest.mark.modes("sot", "saved", "predictor")
@pytest.mark.skipif(not hasattr(F, "swiglu"), reason="No F.swiglu")
def test_swiglu_meets_a_second_size(parity):
    parity(gated_halves, calls=[(GRID.ravel(),), (CUBE.ravel(),)], grad=False)


# Constants


def capped_at_the_largest_integer(counts):
    return paddle.minimum(counts, paddle.to_tensor([2**63 - 1]))


@in_a_graph
def test_constant_is_the_largest_int64(parity):
    parity(capped_at_the_largest_integer, ROWS, expected=ROWS)


def capped_at_a_power_of_two(counts):
    return paddle.minimum(counts, paddle.to_tensor([2**62]))


@in_a_graph
def test_constant_is_a_large_power_of_two(parity):
    parity(capped_at_a_power_of_two, ROWS, expected=ROWS)


def capped_at_a_sum(counts):
    half = paddle.to_tensor([2**62])
    return paddle.minimum(counts, half - paddle.ones([1], "int64") + half)


@in_a_graph
def test_largest_int64_is_computed_from_exact_constants(parity):
    parity(capped_at_a_sum, ROWS, expected=ROWS)


def item_listed_with_a_number(counts):
    return paddle.to_tensor([counts[0], 2])


@in_a_graph
def test_to_tensor_of_an_int32_item_and_a_number(parity):
    parity(item_listed_with_a_number, np.int32([7]), expected=[7, 2])


@in_a_graph
def test_to_tensor_of_an_int64_item_and_a_number(parity):
    parity(item_listed_with_a_number, np.int64([7]), expected=[7, 2])


def item_listed_with_a_number_as_int32(counts):
    return paddle.to_tensor([counts[0], 2], "int32")


@in_a_graph
def test_to_tensor_of_an_item_and_a_number_is_given_its_dtype(parity):
    parity(item_listed_with_a_number_as_int32, np.int32([7]), expected=np.int32([7, 2]))


def mask_times_true(mask):
    return mask * True


@in_a_graph
def test_mask_times_a_python_bool(parity):
    parity(mask_times_true, DIAGONAL, expected=DIAGONAL)


def mask_and_true(mask):
    return mask & paddle.to_tensor(True)


@in_a_graph
def test_mask_and_a_bool_tensor(parity):
    parity(mask_and_true, DIAGONAL, expected=DIAGONAL)


# Gradients


def first_of_the_unstacked_rows(grid):
    return paddle.unstack(grid)[0]


@converted
def test_one_output_of_unstack_is_differentiated(parity):
    parity(first_of_the_unstacked_rows, GRID, expected=X)


def sum_of_the_unstacked_rows(grid):
    top, bottom = paddle.unstack(grid)
    return top + bottom


@converted
def test_every_output_of_unstack_is_differentiated(parity):
    parity(sum_of_the_unstacked_rows, GRID, expected=GRID.sum(0))


@converted
def test_one_output_of_unbind_is_differentiated(parity):
    parity(first_of_the_unbound_rows, GRID, expected=X)


def first_item_replaced(x, value):
    y = x * 2
    y[0] = value
    return y


@in_a_program
def test_item_write_has_gradients_in_a_program(parity):
    parity(first_item_replaced, X, np.array(9, "float32"), expected=[9.0, 4.0, 6.0])


@in_a_program
def test_item_write_has_values_in_a_program(parity):
    parity(first_item_replaced, X, np.array(9, "float32"), grad=False, expected=[9.0, 4.0, 6.0])


def first_item_replaced_by_setitem(x, value):
    return paddle.static.setitem(x * 2, 0, value)


@in_a_program
def test_static_setitem_has_gradients(parity):
    parity(first_item_replaced_by_setitem, X, np.array(9, "float32"), expected=[9.0, 4.0, 6.0])


def doubled_and_its_flat_triple(grid):
    doubled = grid * 2
    return doubled, doubled.flatten() * 3


@trained
def test_returned_tensor_is_flattened_and_scaled(parity):
    parity(doubled_and_its_flat_triple, GRID, expected=(GRID * 2, GRID.ravel() * 6))


def stepped_items_of_the_first_row(grid):
    return grid[0, ::2]


@trained
def test_integer_beside_a_step_is_differentiated(parity):
    parity(stepped_items_of_the_first_row, GRID, expected=GRID[0, ::2])


def first_row_and_then_stepped_items(grid):
    return grid[0][::2]


@trained
def test_integer_and_step_have_their_own_brackets(parity):
    parity(first_row_and_then_stepped_items, GRID, expected=GRID[0, ::2])


def times_a_row_expanded_as_it(grid, row):
    return grid * row.expand_as(grid)


def trainable(*shapes):
    return [InputSpec(shape, stop_gradient=False) for shape in shapes]


@converted
def test_expand_as_a_dynamic_shape_is_differentiated(parity):
    parity(times_a_row_expanded_as_it, GRID, X, input_spec=trainable([None, 3], [3]))


@converted
def test_expand_as_a_fixed_shape_is_differentiated(parity):
    parity(times_a_row_expanded_as_it, GRID, X, input_spec=trainable([2, 3], [3]))


def times_a_row_expanded_to_its_shape(grid, row):
    return grid * row.expand(paddle.shape(grid))


@converted
def test_expand_to_a_dynamic_shape_is_differentiated(parity):
    parity(times_a_row_expanded_to_its_shape, GRID, X, input_spec=trainable([None, 3], [3]))


VIDEO = np.arange(64, dtype="float32").reshape(1, 1, 4, 4, 4)
PEAKS = (VIDEO % 16 == 15).astype("float32")


def gradient_of_the_peaks(frames):
    return paddle.grad(frames.max([-2, -1]).sum(), frames)[0].detach()


@converted
def test_max_over_two_of_five_axes_has_a_gradient(parity):
    parity(gradient_of_the_peaks, VIDEO, expected=PEAKS)


@converted
def test_max_over_two_of_four_axes_has_a_gradient(parity):
    parity(gradient_of_the_peaks, VIDEO[0], expected=PEAKS[0])


def gradient_of_the_peaks_in_two_steps(frames):
    return paddle.grad(frames.max(-1).max(-1).sum(), frames)[0].detach()


@converted
def test_max_over_five_axes_takes_one_at_a_time(parity):
    parity(gradient_of_the_peaks_in_two_steps, VIDEO, expected=PEAKS)


# Layers


needs_max_norm = pytest.mark.skipif(
    "max_norm" not in inspect.signature(F.embedding).parameters, reason="No max_norm"
)
TABLE = np.float32([[3, 4], [0.5, 0]])


def rows_of_limited_norm(table, rows):
    return F.embedding(rows, table.clone(), max_norm=1.0)


@in_a_graph
@needs_max_norm
def test_embedding_has_a_max_norm(parity):
    parity(
        rows_of_limited_norm, TABLE, ROWS, grad=False, expected=np.float32([[0.5, 0], [0.6, 0.8]])
    )


def rows_limited_afterwards(table, rows):
    found = F.embedding(rows, table)
    return found / found.norm(axis=-1, keepdim=True).clip(min=1.0)


@in_a_graph
def test_norm_is_limited_after_the_embedding(parity):
    parity(
        rows_limited_afterwards,
        TABLE,
        ROWS,
        grad=False,
        expected=np.float32([[0.5, 0], [0.6, 0.8]]),
    )


@in_a_graph
def test_batch_norm_has_a_large_epsilon(parity):
    parity(nn.BatchNorm1D(3, epsilon=0.01), GRID, grad=False)


@in_a_graph
def test_batch_norm_has_an_epsilon_of_a_thousandth(parity):
    parity(nn.BatchNorm1D(3, epsilon=0.001), GRID, grad=False)


def product_and_its_triple(left, right):
    product = paddle.matmul(left, right)
    return product, product * 3


@predicted
def test_matrix_product_is_scaled_and_returned(parity):
    parity(product_and_its_triple, GRID, GRID.T, expected=(GRID @ GRID.T, GRID @ GRID.T * 3))


def triple_of_a_product(left, right):
    return paddle.matmul(left, right) * 3


@predicted
def test_matrix_product_is_only_scaled(parity):
    parity(triple_of_a_product, GRID, GRID.T, expected=GRID @ GRID.T * 3)


def product_and_that_of_a_triple(left, right):
    return paddle.matmul(left, right), paddle.matmul(left * 3, right)


@predicted
def test_operand_is_scaled_before_a_second_product(parity):
    parity(product_and_that_of_a_triple, GRID, GRID.T, expected=(GRID @ GRID.T, GRID @ GRID.T * 3))


class WithAWeight(nn.Layer):
    def __init__(self, dtype="float32"):
        super().__init__()
        self.weight = self.create_parameter([3, 2], dtype=dtype)
        self.bias = self.create_parameter([2], dtype=dtype)


class ScalesOneOfTwoProducts(WithAWeight):
    def forward(self, x):
        return paddle.matmul(x, self.weight) * 3 + paddle.matmul(x.sin(), self.weight)


@predicted
def test_one_of_two_products_with_a_weight_is_scaled(parity):
    parity(ScalesOneOfTwoProducts(), GRID)


class ScalesOneOfTwoOperands(WithAWeight):
    def forward(self, x):
        return paddle.matmul(x * 3, self.weight) + paddle.matmul(x.sin(), self.weight)


@predicted
def test_one_of_two_operands_of_a_weight_is_scaled(parity):
    parity(ScalesOneOfTwoOperands(), GRID)


class Affine(WithAWeight):
    def forward(self, x):
        return F.linear(x, self.weight, self.bias)


@predicted
def test_linear_layer_is_float64(parity):
    parity(Affine("float64"), np.float64(GRID))


@predicted
def test_linear_layer_is_float32(parity):
    parity(Affine(), GRID)


class AffineByEinsum(WithAWeight):
    def forward(self, x):
        return paddle.einsum("ij,jk->ik", x, self.weight) + self.bias


@predicted
def test_float64_linear_layer_is_written_with_einsum(parity):
    parity(AffineByEinsum("float64"), np.float64(GRID))
