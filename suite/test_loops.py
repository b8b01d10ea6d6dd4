"""Loops over tensors and Python values, with break, continue, else and return."""

import numpy as np
import paddle
import pytest

X = np.array([1.5, -2.25, 3.75], "float32")
Y = np.array([0.5, 4.0, -1.25], "float32")
POSITIVE = np.array([1.0, 2.0, 3.0], "float32")
GRID = np.array([[1.0, -2.0, 3.0], [4.5, 5.0, -6.5]], "float32")
COUNT = np.array(4, "int64")
EITHER_SIGN = [(X,), (-X,)]


def loop_count_depends_on_the_data(x):
    while x.max() > 1:
        x = x / 2
    return x


def test_loop_count_depends_on_the_data(parity):
    parity(loop_count_depends_on_the_data, calls=[(POSITIVE * 8,), (POSITIVE / 8,)])


def else_runs_after_the_loop(x):
    while x.sum() < 10:
        x = x * 2
    else:
        x = x + 1
    return x


def test_else_runs_after_the_loop(parity):
    parity(else_runs_after_the_loop, POSITIVE)


def break_skips_the_else_of_a_while(x):
    while x.sum() < 100:
        x = x * 2
        if x.max() > 10:
            break
    else:
        x = x + 1
    return x


def test_break_skips_the_else_of_a_while(parity):
    parity(break_skips_the_else_of_a_while, POSITIVE)


def else_runs_after_a_for_over_a_tensor_range(x, count):
    for _ in range(count):
        x = x * 2
    else:
        x = x + 1
    return x


def test_else_runs_after_a_for_over_a_tensor_range(parity):
    parity(else_runs_after_a_for_over_a_tensor_range, X, COUNT)


def else_runs_after_a_for_over_a_list(x):
    for gain in [2, 3]:
        x = x * gain
    else:
        x = x + 1
    return x


def test_else_runs_after_a_for_over_a_list(parity):
    parity(else_runs_after_a_for_over_a_list, X)


def else_runs_when_no_break_happens(x):
    for limit in [10, 20]:
        if x.max() > limit:
            break
    else:
        x = x + 1
    return x * 2


def test_else_runs_when_no_break_happens(parity):
    parity(else_runs_when_no_break_happens, calls=[(X,), (X * 4,)])


def else_runs_after_a_python_while(x):
    steps = 0
    while steps < 2:
        steps += 1
    else:
        x = x + steps
    return x * 2


def test_else_runs_after_a_python_while(parity):
    parity(else_runs_after_a_python_while, X)


def overwritten_value_has_the_last_pass_gradient(t, last):
    t = t * 1.0
    last = last * 1.0
    while t < 4:
        last = t * t
        t = t + 1
    return last


def test_overwritten_value_has_the_last_pass_gradient(parity):
    parity(
        overwritten_value_has_the_last_pass_gradient,
        np.array([1.0], "float32"),
        np.array([7.0], "float32"),
    )


def loop_reuses_an_outer_tensor(x, weight):
    while x.sum() < 50:
        x = x * weight
    return x


def test_loop_reuses_an_outer_tensor(parity):
    parity(loop_reuses_an_outer_tensor, POSITIVE, POSITIVE + 1)


def break_on_a_tensor_in_a_python_range(x):
    for _ in range(5):
        x = x * 2
        if x.max() > 10:
            break
    return x


def test_break_on_a_tensor_in_a_python_range(parity):
    parity(break_on_a_tensor_in_a_python_range, calls=[(X,), (X / 100,)])


def continue_on_a_tensor(x):
    total = paddle.zeros([])
    for i in range(3):
        if x[i] < 0:
            continue
        total = total + x[i]
    return total


def test_continue_on_a_tensor(parity):
    parity(continue_on_a_tensor, calls=EITHER_SIGN)


def break_and_continue_together(x, count):
    for i in range(count):
        if i == 0:
            continue
        if i == 3:
            break
        x = x * 2
    return x


def test_break_and_continue_together(parity):
    parity(break_and_continue_together, X, COUNT)


def while_true_with_a_break(x):
    while True:
        x = x * 2
        if x.max() > 20:
            break
    return x


def test_while_true_with_a_break(parity):
    parity(while_true_with_a_break, POSITIVE)


def return_from_inside_a_for(x):
    for i in range(3):
        if x[i] < 0:
            return x * i
    return x + 1


def test_return_from_inside_a_for(parity):
    parity(return_from_inside_a_for, calls=[(X,), (POSITIVE,)])


def return_from_inside_a_tensor_while(x):
    while x.sum() < 100:
        x = x * 2
        if x.max() > 10:
            return -x
    return x


def test_return_from_inside_a_tensor_while(parity):
    parity(return_from_inside_a_tensor_while, POSITIVE)


def break_leaves_only_the_inner_loop(x):
    for _ in range(2):
        for _ in range(4):
            x = x + 1
            if x.max() > 5:
                break
        x = x * 2
    return x


def test_break_leaves_only_the_inner_loop(parity):
    parity(break_leaves_only_the_inner_loop, X)


def nested_tensor_loops(x, count):
    for i in range(count):
        for _ in range(i):
            x = x + 1
    return x


def test_nested_tensor_loops(parity):
    parity(nested_tensor_loops, X, COUNT)


def loop_variable_keeps_its_last_value(x, count):
    i = 0
    for i in range(count):
        x = x + 1
    return x * i


def test_loop_variable_keeps_its_last_value(parity):
    parity(loop_variable_keeps_its_last_value, X, COUNT)


def loop_variable_after_a_break(x):
    for i in range(3):
        if x[i] < 0:
            break
    return x * i


def test_loop_variable_after_a_break(parity):
    parity(loop_variable_after_a_break, X)


def assigning_the_loop_variable_does_not_skip(x):
    for i in range(4):
        x = x + i
        i = i + 2
    return x


def test_assigning_the_loop_variable_does_not_skip(parity):
    parity(assigning_the_loop_variable_does_not_skip, X)


def range_is_fixed_before_the_loop(x):
    stop = 3
    for _ in range(stop):
        stop = 1
        x = x * 2
    return x


def test_range_is_fixed_before_the_loop(parity):
    parity(range_is_fixed_before_the_loop, X)


def tensor_range_with_a_step(x, count):
    for _ in range(1, count, 2):
        x = x * 2
    return x


def test_tensor_range_with_a_step(parity):
    parity(tensor_range_with_a_step, X, COUNT)


def tensor_range_counts_down(x, count):
    for _ in range(count, 0, -1):
        x = x * 2
    return x


def test_tensor_range_counts_down(parity):
    parity(tensor_range_counts_down, X, COUNT)


def range_step_is_a_negative_variable(x, step):
    for i in range(3, 0, step):
        x = x * 2 + i
    return x


def test_range_step_is_a_negative_variable(parity):
    parity(range_step_is_a_negative_variable, X, -1)


def loop_that_runs_no_pass(x, count):
    for _ in range(count):
        x = x * 2
    return x + 1


def test_loop_that_runs_no_pass(parity):
    parity(loop_that_runs_no_pass, X, np.array(0, "int64"))


def for_over_the_rows_of_a_tensor(grid):
    total = paddle.zeros([3])
    for row in grid:
        total = total * 2 + row
    return total


def test_for_over_the_rows_of_a_tensor(parity):
    parity(for_over_the_rows_of_a_tensor, GRID)


def for_over_a_dynamic_number_of_rows(grid):
    total = paddle.zeros([3])
    for row in grid:
        total = total + row
    return total


def test_for_over_a_dynamic_number_of_rows(parity):
    parity(for_over_a_dynamic_number_of_rows, calls=[(GRID,), (GRID[:1],)])


def enumerate_with_a_start(grid):
    total = paddle.zeros([3])
    for number, row in enumerate(grid, 1):
        total = total + row * number
    return total


def test_enumerate_with_a_start(parity):
    parity(enumerate_with_a_start, GRID)


def enumerate_with_a_start_keyword(x):
    for number, gain in enumerate([2, 3], start=5):
        x = x * gain + number
    return x


def test_enumerate_with_a_start_keyword(parity):
    parity(enumerate_with_a_start_keyword, X)


def zip_of_two_tensors(x, y):
    total = paddle.zeros([])
    for a, b in zip(x, y):
        total = total * 2 + a * b
    return total


def test_zip_of_two_tensors(parity):
    parity(zip_of_two_tensors, X, Y)


def zip_stops_at_the_shorter(x):
    for gain, shift in zip([2, 3, 4], [1, 5]):
        x = x * gain + shift
    return x


def test_zip_stops_at_the_shorter(parity):
    parity(zip_stops_at_the_shorter, X)


def for_over_reversed_rows(grid):
    total = paddle.zeros([3])
    for row in reversed(grid):
        total = total * 2 + row
    return total


def test_for_over_reversed_rows(parity):
    parity(for_over_reversed_rows, GRID)


def for_unpacks_nested_targets(x):
    for gain, (low, high) in [(2, (0, 5)), (3, (1, 9))]:
        x = (x * gain).clip(low, high)
    return x


def test_for_unpacks_nested_targets(parity):
    parity(for_unpacks_nested_targets, X)


def list_grows_while_it_is_iterated(x):
    gains = [2]
    for gain in gains:
        x = x * gain
        if len(gains) < 3:
            gains.append(gain + 1)
    return x


def test_list_grows_while_it_is_iterated(parity):
    parity(list_grows_while_it_is_iterated, X)


def iterator_resumes_after_a_break(x):
    gains = iter([2, 3, 4])
    for gain in gains:
        x = x * gain
        break
    for gain in gains:
        x = x + gain
    return x


def test_iterator_resumes_after_a_break(parity):
    parity(iterator_resumes_after_a_break, X)


def python_counter_in_a_tensor_loop(x):
    steps = 0
    while x.max() < 20:
        x = x * 2
        steps += 1
    return x, steps


def test_python_counter_in_a_tensor_loop(parity):
    parity(python_counter_in_a_tensor_loop, POSITIVE)


def python_int_becomes_a_float_in_a_tensor_loop(x):
    gain = 1
    while x.max() < 20:
        x = x * 2
        gain = gain / 2
    return x * gain


def test_python_int_becomes_a_float_in_a_tensor_loop(parity):
    parity(python_int_becomes_a_float_in_a_tensor_loop, POSITIVE)


def name_first_defined_inside_a_tensor_loop(x):
    while x.max() < 20:
        before = x
        x = x * 2
    return before


def test_name_first_defined_inside_a_tensor_loop(parity):
    parity(name_first_defined_inside_a_tensor_loop, POSITIVE)


def tensor_grows_in_a_loop(x, count):
    for _ in range(count):
        x = paddle.concat([x, x[-1:] * 2])
    return x


def test_tensor_grows_in_a_loop(parity):
    parity(tensor_grows_in_a_loop, X, COUNT)


def swap_in_a_tensor_loop(x, y, count):
    for _ in range(count):
        x, y = y, x + y
    return x, y


def test_swap_in_a_tensor_loop(parity):
    parity(swap_in_a_tensor_loop, X, Y, COUNT)


def plain_swap_in_a_tensor_loop(x, y, count):
    for _ in range(count - 1):
        x, y = y, x
    return x - 2 * y


def test_plain_swap_in_a_tensor_loop(parity):
    parity(plain_swap_in_a_tensor_loop, X, Y, COUNT)


def alias_from_before_the_loop_is_kept(x):
    start = x
    while x.max() < 20:
        x = x * 2
    return x - start


def test_alias_from_before_the_loop_is_kept(parity):
    parity(alias_from_before_the_loop_is_kept, POSITIVE)


def while_with_two_conditions(x):
    steps = 0
    while steps < 2 and x.max() < 100:
        x = x * 2
        steps += 1
    return x


def test_while_with_two_conditions(parity):
    parity(while_with_two_conditions, POSITIVE)


def walrus_in_a_while(x):
    while (peak := x.max()) < 20:
        x = x * 2
    return x / peak


def test_walrus_in_a_while(parity):
    parity(walrus_in_a_while, POSITIVE)


def branch_inside_a_tensor_loop(x, count):
    for i in range(count):
        if i % 2 == 0:
            x = x * 2
        else:
            x = x - 1
    return x


def test_branch_inside_a_tensor_loop(parity):
    parity(branch_inside_a_tensor_loop, X, COUNT)


def explicit_while_loop(x):
    _, x = paddle.static.nn.while_loop(
        lambda i, x: i < 3, lambda i, x: (i + 1, x * 2), [paddle.zeros([], "int64"), x]
    )
    return x


@pytest.mark.static
def test_explicit_while_loop(parity):
    parity(explicit_while_loop, X)
