"""Examples, near misses and ways round for the causes about branches, loops and conditions."""

import math

import numpy as np
import paddle
import pytest
from paddle import nn

pytestmark = pytest.mark.full

X = np.float32([1, 2])
COUNT = np.array(3, "int64")
EITHER_SIGN = [(X,), (-X,)]


def loop_sets_a_name_in_its_condition(x):
    x = x.clone()
    while (doubled := x * 2).max() < 5:
        x = x * 2
    return doubled


def test_loop_sets_a_name_in_its_condition(parity):
    parity(loop_sets_a_name_in_its_condition, X, grad=False, expected=np.float32([4, 8]))


def loop_sets_the_name_before_and_inside(x):
    x = x.clone()
    doubled = x * 2
    while doubled.max() < 5:
        x = x * 2
        doubled = x * 2
    return doubled


def test_loop_sets_the_name_before_and_inside(parity):
    parity(loop_sets_the_name_before_and_inside, X, grad=False, expected=np.float32([4, 8]))


def both_arms_leave_a_tensor_in_the_name(x):
    extra = x * 0
    if x.sum() > 0:
        extra = x * 2
    return x + extra


def test_both_arms_leave_a_tensor_in_the_name(parity):
    parity(
        both_arms_leave_a_tensor_in_the_name,
        calls=EITHER_SIGN,
        expected=[np.float32([3, 6]), np.float32([-1, -2])],
    )


def name_is_none_in_one_arm_and_read_later(x):
    extra = None
    if x.sum() > 0:
        extra = x * 2
    return x * 1 if extra is None else x + extra


def test_name_is_none_in_one_arm_and_read_later(parity):
    parity(
        name_is_none_in_one_arm_and_read_later,
        calls=EITHER_SIGN,
        expected=[np.float32([3, 6]), np.float32([-1, -2])],
    )


def python_branch_leaves_a_name_none(x):
    extra = None
    if x.ndim == 2:
        extra = x * 2
    return x * 2 if extra is None else x + extra


def test_python_branch_leaves_a_name_none(parity):
    parity(python_branch_leaves_a_name_none, X, expected=np.float32([2, 4]))


def untaken_arm_leaves_the_argument_alone(x):
    if x.sum() > 0:
        x = x * x
    return x * 2


def test_untaken_arm_leaves_the_argument_alone(parity):
    parity(untaken_arm_leaves_the_argument_alone, -X, expected=np.float32([-2, -4]))


def branch_rebinds_a_clone_of_the_argument(x):
    x = x.clone()
    if x.sum() > 0:
        x = x * x
    return x * 2


def test_branch_rebinds_a_clone_of_the_argument(parity):
    parity(
        branch_rebinds_a_clone_of_the_argument,
        calls=EITHER_SIGN,
        expected=[np.float32([2, 8]), np.float32([-2, -4])],
    )


def loop_leaves_its_argument_alone(x):
    while x.max() < 5:
        x = x * 2
    return x


def test_loop_leaves_its_argument_alone(parity):
    parity(loop_leaves_its_argument_alone, X, grad=False, expected=np.float32([4, 8]))


def loop_rebinds_a_clone_of_the_argument(x):
    x = x.clone()
    while x.max() < 5:
        x = x * 2
    return x


def test_loop_rebinds_a_clone_of_the_argument(parity):
    parity(loop_rebinds_a_clone_of_the_argument, X, grad=False, expected=np.float32([4, 8]))


def gradient_passes_through_a_tensor_loop(x):
    x = x.clone()
    while x.max() < 5:
        x = x * 2
    return x


def test_gradient_passes_through_a_tensor_loop(parity):
    parity(gradient_passes_through_a_tensor_loop, X, expected=np.float32([4, 8]))


def loop_swaps_copies_of_two_tensors(x, count):
    a, b = x.clone(), x * 3
    step = paddle.zeros([], "int64")
    while step < count:
        a, b = paddle.assign(b), paddle.assign(a)
        step = step + 1
    return a - b, x * 2


def test_loop_swaps_copies_of_two_tensors(parity):
    parity(
        loop_swaps_copies_of_two_tensors,
        X,
        COUNT,
        grad=False,
        expected=(np.float32([2, 4]), np.float32([2, 4])),
    )


def argument_is_read_after_a_loop_over_its_clone(x):
    y = x.clone()
    while y.max() < 5:
        y = y * 2
    return y - x


def test_argument_is_read_after_a_loop_over_its_clone(parity):
    parity(argument_is_read_after_a_loop_over_its_clone, X, grad=False, expected=np.float32([3, 6]))


def last_pass_is_computed_after_the_loop(t):
    t = t.clone()
    while t < 4:
        t = t + 1
    previous = t - 1
    return previous * previous


def test_last_pass_is_computed_after_the_loop(parity):
    parity(last_pass_is_computed_after_the_loop, np.float32([1]), expected=np.float32([9]))


def overwritten_value_is_read_by_the_next_pass(t, last):
    t = t * 1.0
    last = last * 1.0
    while t < 4:
        last = last * 0 + t * t
        t = t + 1
    return last


def test_overwritten_value_is_read_by_the_next_pass(parity):
    parity(
        overwritten_value_is_read_by_the_next_pass,
        np.float32([1]),
        np.float32([7]),
        expected=np.float32([9]),
    )


def truth_of_a_negative_number(x):
    return x * 2 if x.sum() else x * 3


def test_truth_of_a_negative_number(parity):
    parity(truth_of_a_negative_number, -X)


def condition_compares_with_zero(x):
    return x * 2 if x.sum() != 0 else x * 3


def test_condition_compares_with_zero(parity):
    parity(
        condition_compares_with_zero,
        calls=[(X,), (-X,), (X * np.nan,)],
        grad=False,
        expected=[np.float32([2, 4]), np.float32([-2, -4]), X * np.nan],
    )


def code_after_the_loop_stands_for_its_else(x):
    for gain in [2, 3]:
        x = x * gain
    x = x * 10
    return x


def test_code_after_the_loop_stands_for_its_else(parity):
    parity(code_after_the_loop_stands_for_its_else, X, expected=np.float32([60, 120]))


def flag_stands_for_the_else_of_a_loop(x, limit):
    stopped = False
    for gain in [2, 3]:
        if gain > limit:
            stopped = True
            break
        x = x * gain
    if not stopped:
        x = x * 10
    return x


def test_flag_stands_for_the_else_of_a_loop(parity):
    parity(flag_stands_for_the_else_of_a_loop, X, 5, expected=np.float32([60, 120]))


def while_reads_a_list_that_grows(x):
    gains = [2]
    i = 0
    while i < len(gains):
        x = x * gains[i]
        if len(gains) < 3:
            gains.append(gains[i] + 1)
        i += 1
    return x


def test_while_reads_a_list_that_grows(parity):
    parity(while_reads_a_list_that_grows, X, expected=np.float32([24, 48]))


def loop_appends_to_another_list(x):
    gains, seen = [2, 3], []
    for gain in gains:
        x = x * gain
        seen.append(gain + 1)
    return x * len(seen)


def test_loop_appends_to_another_list(parity):
    parity(loop_appends_to_another_list, X, expected=np.float32([12, 24]))


def arms_share_the_name_of_a_temporary(x):
    if x.sum() > 0:
        t = x * 2
        y = t * t
    else:
        t = x * 3
        y = t * t
    return y


def test_arms_share_the_name_of_a_temporary(parity):
    parity(arms_share_the_name_of_a_temporary, X, expected=np.float32([4, 16]))


def each_arm_has_its_own_temporary(x):
    if x.sum() > 0:
        doubled = x * 2
        y = doubled * doubled
    else:
        tripled = x * 3
        y = tripled * tripled
    return y


def test_each_arm_has_its_own_temporary(parity):
    parity(
        each_arm_has_its_own_temporary,
        calls=EITHER_SIGN,
        expected=[np.float32([4, 16]), np.float32([9, 36])],
    )


def first_arm_gives_a_constant(x):
    if x.sum() > 0:
        y = paddle.ones([2])
    else:
        y = x * x
    return x * y


def test_first_arm_gives_a_constant(parity):
    parity(first_arm_gives_a_constant, -X, expected=np.float32([-1, -8]))


def second_arm_gives_a_constant(x):
    if x.sum() <= 0:
        y = x * x
    else:
        y = paddle.ones([2])
    return x * y


def test_second_arm_gives_a_constant(parity):
    parity(
        second_arm_gives_a_constant,
        calls=EITHER_SIGN,
        expected=[np.float32([1, 2]), np.float32([-1, -8])],
    )


def loop_adds_to_a_total_that_starts_as_zeros(x, count):
    total = paddle.zeros([2])
    step = paddle.zeros([], "int64")
    while step < count:
        total = total + x * x
        step = step + 1
    return total * x


def test_loop_adds_to_a_total_that_starts_as_zeros(parity):
    parity(loop_adds_to_a_total_that_starts_as_zeros, X, COUNT, expected=np.float32([3, 24]))


def python_loop_adds_to_a_total_of_zeros(x):
    total = paddle.zeros([2])
    for _ in range(3):
        total = total + x * x
    return total * x


def test_python_loop_adds_to_a_total_of_zeros(parity):
    parity(python_loop_adds_to_a_total_of_zeros, X, expected=np.float32([3, 24]))


def bounded_python_loop_masks_its_extra_passes(x, count):
    total = paddle.zeros([2])
    for step in range(5):
        total = paddle.where(count > step, total + x * x, total)
    return total * x


def test_bounded_python_loop_masks_its_extra_passes(parity):
    parity(bounded_python_loop_masks_its_extra_passes, X, COUNT, expected=np.float32([3, 24]))


def untaken_raise_does_not_reach_the_handler(x):
    try:
        if x.sum() < 0:
            raise ValueError("negative")
        y = x * 2
    except ValueError:
        y = x * 3
    return y


def test_untaken_raise_does_not_reach_the_handler(parity):
    parity(untaken_raise_does_not_reach_the_handler, X, expected=np.float32([2, 4]))


def else_and_assert_stand_for_a_raise(x):
    assert x.sum() < 100
    if x.sum() < 0:
        y = x * 3
    else:
        y = x * 2
    return y


def test_else_and_assert_stand_for_a_raise(parity):
    parity(
        else_and_assert_stand_for_a_raise,
        calls=EITHER_SIGN,
        expected=[np.float32([2, 4]), np.float32([-3, -6])],
    )


def untaken_python_branch_does_not_raise(x):
    try:
        if x.ndim == 0:
            raise ValueError("a scalar")
        y = x * 2
    except ValueError:
        y = x * 3
    return y


def test_untaken_python_branch_does_not_raise(parity):
    parity(untaken_python_branch_does_not_raise, X, expected=np.float32([2, 4]))


def condition_is_reduced_with_all(x):
    if (x > 0).all():
        return x * 2
    return x * 3


def test_condition_is_reduced_with_all(parity):
    parity(
        condition_is_reduced_with_all,
        calls=[(X,), (np.float32([1, -2]),)],
        expected=[np.float32([2, 4]), np.float32([3, -6])],
    )


def or_of_two_comparisons_is_a_bool(x):
    return x.sum() > 0 or x.max() > 0


def test_or_of_two_comparisons_is_a_bool(parity):
    parity(or_of_two_comparisons_is_a_bool, X, expected=np.array(True))


def where_picks_the_first_true_operand(x):
    total = x.sum()
    return paddle.where(total != 0, total, x.max())


def test_where_picks_the_first_true_operand(parity):
    parity(
        where_picks_the_first_true_operand,
        calls=[(X,), (np.float32([-2, 2]),)],
        expected=[np.array(3, "float32"), np.array(2, "float32")],
    )


def or_keeps_a_true_tensor_over_a_default(x):
    return x * (x.sum() or 2.0)


@pytest.mark.modes("ast", "saved", "predictor", "onednn")
def test_or_keeps_a_true_tensor_over_a_default(parity):
    parity(or_keeps_a_true_tensor_over_a_default, X, expected=np.float32([3, 6]))


def or_with_a_number_on_the_left(x):
    return x * (0.0 or x.sum())


def test_or_with_a_number_on_the_left(parity):
    parity(or_with_a_number_on_the_left, X, expected=np.float32([3, 6]))


def where_supplies_a_default_number(x):
    total = x.sum(keepdim=True)
    return x * paddle.where(total != 0, total, paddle.full_like(total, 2.0))


def test_where_supplies_a_default_number(parity):
    parity(
        where_supplies_a_default_number,
        calls=[(X,), (np.float32([-1, 1]),)],
        expected=[np.float32([3, 6]), np.float32([-2, 2])],
    )


def or_stops_at_a_true_tensor(x):
    gain = x.sum() or x.max()
    return x * gain


@pytest.mark.modes("sot")
def test_or_stops_at_a_true_tensor(parity):
    parity(or_stops_at_a_true_tensor, X, expected=np.float32([3, 6]))


def or_goes_past_a_false_tensor(x):
    gain = x.sum() or x.max()
    return x * gain


@pytest.mark.modes("sot")
def test_or_goes_past_a_false_tensor(parity):
    parity(or_goes_past_a_false_tensor, np.float32([-2, 2]), expected=np.float32([-4, 4]))


def nested_ifs_guard_an_index(x, index):
    y = x * 3
    if index < 2:
        if paddle.gather(x, index) > 0:
            y = x * 2
    return y


def test_nested_ifs_guard_an_index(parity):
    parity(
        nested_ifs_guard_an_index,
        calls=[(X, np.int64([5])), (X, np.int64([1]))],
        expected=[np.float32([3, 6]), np.float32([2, 4])],
    )


def branch_checks_an_index_in_the_data(x, index):
    if index < 2:
        y = paddle.gather(x, index)
    else:
        y = x[:1] * 0
    return y


def test_branch_checks_an_index_in_the_data(parity):
    parity(
        branch_checks_an_index_in_the_data,
        calls=[(X, np.int64([9])), (X, np.int64([1]))],
        expected=[np.float32([0]), np.float32([2])],
    )


def output_that_feeds_another_keeps_its_gradient(x):
    y = x * 2
    return y, y * 3


def test_output_that_feeds_another_keeps_its_gradient(parity):
    parity(
        output_that_feeds_another_keeps_its_gradient,
        X,
        expected=(np.float32([2, 4]), np.float32([6, 12])),
    )


def clone_is_returned_beside_a_later_output(x):
    y = x * 2
    return y.clone(), y * 3


def test_clone_is_returned_beside_a_later_output(parity):
    parity(
        clone_is_returned_beside_a_later_output,
        X,
        expected=(np.float32([2, 4]), np.float32([6, 12])),
    )


def arms_give_float32_tensors(x):
    if x.sum() > 0:
        gain = paddle.full([1], 0.5, x.dtype)
    else:
        gain = paddle.full([1], 2.0, x.dtype)
    return x * gain


def test_arms_give_float32_tensors(parity):
    parity(
        arms_give_float32_tensors,
        calls=EITHER_SIGN,
        expected=[np.float32([0.5, 1]), np.float32([-2, -4])],
    )


def arms_give_python_ints(x):
    if x.sum() > 0:
        gain = 3
    else:
        gain = 2
    return x * gain


def test_arms_give_python_ints(parity):
    parity(
        arms_give_python_ints,
        calls=EITHER_SIGN,
        expected=[np.float32([3, 6]), np.float32([-2, -4])],
    )


def equality_stands_for_membership(x):
    best = x.argmax()
    if best == 1 or best == 5:
        return x * 2
    return x * 3


def test_equality_stands_for_membership(parity):
    parity(
        equality_stands_for_membership,
        calls=EITHER_SIGN,
        expected=[np.float32([2, 4]), np.float32([-3, -6])],
    )


def builtin_max_picks_the_larger_tensor(x):
    return max(x * 3, x * 2)


def test_builtin_max_picks_the_larger_tensor(parity):
    parity(builtin_max_picks_the_larger_tensor, np.float32([1]), expected=np.float32([3]))


def paddle_functions_stand_for_the_builtins(x):
    return (
        paddle.maximum(x * 3, x * 2),
        paddle.minimum(x * 3, x * 2),
        paddle.sort(-x),
        paddle.all(x > 1),
        paddle.any(x > 1),
        0 < x.sum() and x.sum() < 5,
    )


def test_paddle_functions_stand_for_the_builtins(parity):
    parity(
        paddle_functions_stand_for_the_builtins,
        X,
        expected=(
            np.float32([3, 6]),
            np.float32([2, 4]),
            np.float32([-2, -1]),
            np.array(False),
            np.array(True),
            np.array(True),
        ),
    )


def conditional_picks_the_larger_tensor(x):
    return x * 3 if x * 3 > x * 2 else x * 2


def test_conditional_picks_the_larger_tensor(parity):
    parity(conditional_picks_the_larger_tensor, np.float32([1]), expected=np.float32([3]))


def cond_reads_a_tensor_argument(x, offset):
    return x + paddle.static.nn.cond(x.sum() > 0, lambda: offset * 2, lambda: paddle.zeros([2]))


def test_cond_reads_a_tensor_argument(parity):
    parity(
        cond_reads_a_tensor_argument,
        calls=[(X, X * 10), (-X, X * 10)],
        expected=[np.float32([21, 42]), np.float32([-1, -2])],
    )


def nested_loops_run_without_a_gradient(x, count):
    x = x.clone()
    i = paddle.zeros([], "int64")
    j = paddle.zeros([], "int64")
    while i < count:
        j = paddle.zeros([], "int64")
        while j < i:
            x = x + 1
            j = j + 1
        i = i + 1
    return x


def test_nested_loops_run_without_a_gradient(parity):
    parity(nested_loops_run_without_a_gradient, X, COUNT, grad=False, expected=np.float32([4, 5]))


def nested_loops_run_with_a_gradient(x, count):
    x = x.clone()
    i = paddle.zeros([], "int64")
    j = paddle.zeros([], "int64")
    while i < count:
        j = paddle.zeros([], "int64")
        while j < i:
            x = x + 1
            j = j + 1
        i = i + 1
    return x


def test_nested_loops_run_with_a_gradient(parity):
    parity(nested_loops_run_with_a_gradient, X, COUNT, expected=np.float32([4, 5]))


def nested_python_loops_mask_their_extra_passes(x, count):
    for i in range(4):
        for _ in range(i):
            x = paddle.where(count > i, x + 1, x)
    return x


def test_nested_python_loops_mask_their_extra_passes(parity):
    parity(nested_python_loops_mask_their_extra_passes, X, COUNT, expected=np.float32([4, 5]))


def loop_variable_starts_as_a_float32_tensor(x):
    x = x.clone()
    gain = paddle.ones([1], "float32")
    while x.max() < 20:
        x = x * 2
        gain = gain / 2
    return x * gain


def test_loop_variable_starts_as_a_float32_tensor(parity):
    parity(loop_variable_starts_as_a_float32_tensor, X, grad=False, expected=np.float32([1, 2]))


def loop_variable_starts_as_an_int(x):
    x = x.clone()
    gain = 1
    while x.max() < 20:
        x = x * 2
        gain = gain / 2
    return x * gain


def test_loop_variable_starts_as_an_int(parity):
    parity(loop_variable_starts_as_an_int, X, grad=False, expected=np.float32([1, 2]))


def break_on_a_tensor_in_a_tensor_while(x):
    x = x.clone()
    step = paddle.zeros([], "int64")
    while step < 5:
        step = step + 1
        x = x * 2
        if x.max() > 10:
            break
    return x


def test_break_on_a_tensor_in_a_tensor_while(parity):
    parity(
        break_on_a_tensor_in_a_tensor_while,
        calls=[(X,), (X / 8,)],
        grad=False,
        expected=[np.float32([8, 16]), np.float32([4, 8])],
    )


def branch_skips_the_passes_after_a_limit(x):
    x = x * 2
    for _ in range(4):
        if x.max() <= 10:
            x = x * 2
    return x


def test_branch_skips_the_passes_after_a_limit(parity):
    parity(
        branch_skips_the_passes_after_a_limit,
        calls=[(X,), (X / 8,)],
        expected=[np.float32([8, 16]), np.float32([4, 8])],
    )


def match_on_a_dotted_name(x):
    match x.dtype:
        case paddle.float32:
            return x * 2
        case _:
            return x * 3


def test_match_on_a_dotted_name(parity):
    parity(match_on_a_dotted_name, X, expected=np.float32([2, 4]))


def match_on_a_literal(x):
    match x.ndim:
        case 1:
            y = x * 2
        case _:
            y = x * 3
    return y


def test_match_on_a_literal(parity):
    parity(match_on_a_literal, X, expected=np.float32([2, 4]))


def if_stands_for_match(x, gain):
    if x.dtype == paddle.float32 and isinstance(gain, int):
        return x * gain
    return x * 3


def test_if_stands_for_match(parity):
    parity(if_stands_for_match, X, 2, expected=np.float32([2, 4]))


def older_syntax_stands_for_match_and_walrus(x):
    rank = x.ndim
    if rank == 1:
        y = x * 2
    elif rank == 2:
        y = x * 3
    else:
        y = x * 4
    return y


def test_older_syntax_stands_for_match_and_walrus(parity):
    parity(older_syntax_stands_for_match_and_walrus, X, expected=np.float32([2, 4]))


def name_is_deleted_after_the_branch(x):
    spare = x * 2
    if x.sum() > 0:
        y = x + spare
    else:
        y = x * 4
    del spare
    return y


def test_name_is_deleted_after_the_branch(parity):
    parity(
        name_is_deleted_after_the_branch,
        calls=EITHER_SIGN,
        expected=[np.float32([3, 6]), np.float32([-4, -8])],
    )


def list_is_indexed_by_a_python_int(x):
    return [x * 2, x * 3][x.ndim]


def test_list_is_indexed_by_a_python_int(parity):
    parity(list_is_indexed_by_a_python_int, X, expected=np.float32([3, 6]))


def tensor_picks_from_a_stack_or_by_a_branch(x):
    best = x.argmax()
    choices = [x * 2, x * 3]
    by_branch = choices[0] * 2 if best == 0 else choices[1] * 2
    return paddle.stack(choices)[best], by_branch


def test_tensor_picks_from_a_stack_or_by_a_branch(parity):
    parity(
        tensor_picks_from_a_stack_or_by_a_branch,
        calls=EITHER_SIGN,
        expected=[
            (np.float32([3, 6]), np.float32([6, 12])),
            (np.float32([-2, -4]), np.float32([-4, -8])),
        ],
    )


def while_stands_for_recursion_on_a_tensor(x):
    x = x.clone()
    while x.max() <= 20:
        x = x * 2
    return x


def test_while_stands_for_recursion_on_a_tensor(parity):
    parity(while_stands_for_recursion_on_a_tensor, X, grad=False, expected=np.float32([16, 32]))


def enumerate_takes_its_start_by_position(x):
    for number, gain in enumerate([2, 3], 5):
        x = x * gain + number
    return x


def test_enumerate_takes_its_start_by_position(parity):
    parity(enumerate_takes_its_start_by_position, X, expected=np.float32([27, 33]))


def for_over_flipped_rows(grid):
    total = paddle.zeros([2])
    for row in paddle.flip(grid, 0):
        total = total * 2 + row
    return total


def test_for_over_flipped_rows(parity):
    parity(for_over_flipped_rows, np.float32([[1, 2], [3, 4]]), expected=np.float32([7, 10]))


def for_over_a_reversed_list_of_tensors(x):
    total = paddle.zeros([2])
    for row in reversed([x, x * 3]):
        total = total * 2 + row
    return total


def test_for_over_a_reversed_list_of_tensors(parity):
    parity(for_over_a_reversed_list_of_tensors, X, expected=np.float32([7, 14]))


def index_resumes_after_a_break(x):
    gains = list(iter([2, 3, 4]))
    used = 0
    for gain in gains:
        x = x * gain
        used += 1
        break
    for gain in gains[used:]:
        x = x * gain
    return x


def test_index_resumes_after_a_break(parity):
    parity(index_resumes_after_a_break, X, expected=np.float32([24, 48]))


def named_iterator_is_read_without_a_break(x):
    gains = iter([2, 3, 4])
    for gain in gains:
        x = x * gain
    return x


def test_named_iterator_is_read_without_a_break(parity):
    parity(named_iterator_is_read_without_a_break, X, expected=np.float32([24, 48]))


def break_ends_a_loop_over_a_call(x):
    for name, gain in {"first": 2, "second": 3}.items():
        x = x * gain
        if name == "first":
            break
    return x


def test_break_ends_a_loop_over_a_call(parity):
    parity(break_ends_a_loop_over_a_call, X, expected=np.float32([2, 4]))


def break_ends_a_loop_over_a_named_list(x):
    items = list({"first": 2, "second": 3}.items())
    for item in items:
        name, gain = item
        x = x * gain
        if name == "first":
            break
    return x


def test_break_ends_a_loop_over_a_named_list(parity):
    parity(break_ends_a_loop_over_a_named_list, X, expected=np.float32([2, 4]))


def each_arm_applies_its_own_function(x):
    if x.sum() > 0:
        y = paddle.square(x)
    else:
        y = paddle.abs(x)
    return y


def test_each_arm_applies_its_own_function(parity):
    parity(
        each_arm_applies_its_own_function,
        calls=EITHER_SIGN,
        expected=[np.float32([1, 4]), np.float32([1, 2])],
    )


def both_arms_return_a_pair(x):
    if x.sum() > 0:
        return x * 2, x * 3
    return x * 4, paddle.zeros_like(x)


def test_both_arms_return_a_pair(parity):
    parity(
        both_arms_return_a_pair,
        calls=EITHER_SIGN,
        expected=[
            (np.float32([2, 4]), np.float32([3, 6])),
            (np.float32([-4, -8]), np.float32([0, 0])),
        ],
    )


def both_arms_give_float64(x):
    if x.sum() > 0:
        y = x.astype("float64")
    else:
        y = (x * 2).astype("float64")
    return y


def test_both_arms_give_float64(parity):
    parity(
        both_arms_give_float64,
        calls=EITHER_SIGN,
        expected=[np.float64([1, 2]), np.float64([-2, -4])],
    )


def both_arms_give_one_rank(x):
    if x.sum() > 0:
        y = x.sum(keepdim=True)
    else:
        y = x * 2
    return y


def test_both_arms_give_one_rank(parity):
    parity(
        both_arms_give_one_rank, calls=EITHER_SIGN, expected=[np.float32([3]), np.float32([-2, -4])]
    )


def return_from_a_nested_if(x):
    if x.max() > 0:
        if x.min() > 0:
            return x * 2
    return x * 3


def test_return_from_a_nested_if(parity):
    parity(return_from_a_nested_if, X, expected=np.float32([2, 4]))


def return_under_a_joined_condition(x):
    if x.max() > 0 and x.min() > 0:
        return x * 2
    return x * 3


def test_return_under_a_joined_condition(parity):
    parity(
        return_under_a_joined_condition,
        calls=EITHER_SIGN,
        expected=[np.float32([2, 4]), np.float32([-3, -6])],
    )


def result_of_a_nested_if_is_returned_at_the_end(x):
    y = x * 3
    if x.max() > 0:
        if x.min() > 0:
            y = x * 2
    return y


def test_result_of_a_nested_if_is_returned_at_the_end(parity):
    parity(
        result_of_a_nested_if_is_returned_at_the_end,
        calls=EITHER_SIGN,
        expected=[np.float32([2, 4]), np.float32([-3, -6])],
    )


def where_stands_for_a_loop_on_the_data(x):
    for _ in range(5):
        x = paddle.where(x.max() > 1, x / 2, x)
    return x


def test_where_stands_for_a_loop_on_the_data(parity):
    parity(
        where_stands_for_a_loop_on_the_data,
        calls=[(X * 4,), (X / 4,)],
        expected=[np.float32([0.5, 1]), np.float32([0.25, 0.5])],
    )


def loop_on_the_data_carries_no_gradient(x):
    peak = x.max(keepdim=True).detach()
    gain = paddle.ones([1])
    while peak * gain > 1:
        gain = gain / 2
    return x * gain


def test_loop_on_the_data_carries_no_gradient(parity):
    parity(
        loop_on_the_data_carries_no_gradient,
        calls=[(X * 4,), (X / 4,)],
        expected=[np.float32([0.5, 1]), np.float32([0.25, 0.5])],
    )


def paddle_functions_stand_for_math_and_round(x):
    length = paddle.shape(x)[:1].astype("float32")
    return paddle.floor(x), paddle.round(x), x / paddle.sqrt(length)


def test_paddle_functions_stand_for_math_and_round(parity):
    parity(
        paddle_functions_stand_for_math_and_round,
        calls=[(np.float32([1.75]),), (np.float32([0.25, 1.75, 2, 4]),)],
        grad=False,
        expected=[
            (np.float32([1]), np.float32([2]), np.float32([1.75])),
            (np.float32([0, 1, 2, 4]), np.float32([0, 2, 2, 4]), np.float32([0.125, 0.875, 1, 2])),
        ],
    )


def math_on_a_fixed_length(x):
    return x * math.floor(x.shape[0] * 1.5)


def test_math_on_a_fixed_length(parity):
    parity(math_on_a_fixed_length, X, expected=np.float32([3, 6]))


def format_of_a_fixed_length(x):
    return x * 2, f"{x.shape[0]:.2f}"


@pytest.mark.modes("ast", "sot")
def test_format_of_a_fixed_length(parity):
    parity(format_of_a_fixed_length, X, expected=(np.float32([2, 4]), "2.00"))


def slice_with_a_tensor_step_and_both_ends(x, step):
    return x[0:3:step]


def test_slice_with_a_tensor_step_and_both_ends(parity):
    parity(
        slice_with_a_tensor_step_and_both_ends,
        np.float32([1, 2, 3]),
        np.array(2, "int64"),
        expected=np.float32([1, 3]),
    )


def loop_body_sets_a_new_name(x):
    x = x.clone()
    while x.max() > 1:
        half = x / 2
        x = half * 1
    return x


def test_loop_body_sets_a_new_name(parity):
    parity(loop_body_sets_a_new_name, X, grad=False, expected=np.float32([0.5, 1]))


def loop_body_sets_a_name_from_before_the_loop(x):
    x = x.clone()
    half = x.clone()
    while x.max() > 1:
        half = x / 2
        x = half * 1
    return x


def test_loop_body_sets_a_name_from_before_the_loop(parity):
    parity(loop_body_sets_a_name_from_before_the_loop, X, grad=False, expected=np.float32([0.5, 1]))


def comprehension_over_a_python_range(x):
    return paddle.stack([x * (i + 1) for i in range(3)])


def test_comprehension_over_a_python_range(parity):
    parity(comprehension_over_a_python_range, X, expected=np.float32([[1, 2], [2, 4], [3, 6]]))


def arange_stands_for_a_comprehension(x, count):
    gains = paddle.arange(count).astype(x.dtype) + 1
    return gains.unsqueeze(1) * x


def test_arange_stands_for_a_comprehension(parity):
    parity(
        arange_stands_for_a_comprehension, X, COUNT, expected=np.float32([[1, 2], [2, 4], [3, 6]])
    )


def loop_result_is_divided_by_its_peak(x):
    x = x.clone()
    while x.max() < 5:
        x = x * 2
    return x / x.max()


def test_loop_result_is_divided_by_its_peak(parity):
    parity(loop_result_is_divided_by_its_peak, X, grad=False, expected=np.float32([0.5, 1]))


def loop_result_is_multiplied_by_its_peak(x):
    x = x.clone()
    while x.max() < 5:
        x = x * 2
    return x * x.max()


def test_loop_result_is_multiplied_by_its_peak(parity):
    parity(loop_result_is_multiplied_by_its_peak, X, grad=False, expected=np.float32([32, 64]))


def loop_result_is_multiplied_by_a_reciprocal(x):
    x = x.clone()
    while x.max() < 5:
        x = x * 2
    return x * x.max().reciprocal()


def test_loop_result_is_multiplied_by_a_reciprocal(parity):
    parity(loop_result_is_multiplied_by_a_reciprocal, X, grad=False, expected=np.float32([0.5, 1]))


def loop_halves_a_tensor_with_no_axis(x):
    gain = paddle.ones([])
    while gain > 0.3:
        gain = gain / 2
    return x * gain


def test_loop_halves_a_tensor_with_no_axis(parity):
    parity(loop_halves_a_tensor_with_no_axis, X, grad=False, expected=np.float32([0.25, 0.5]))


def loop_halves_a_tensor_with_one_axis(x):
    gain = paddle.ones([1])
    while gain > 0.3:
        gain = gain / 2
    return x * gain


def test_loop_halves_a_tensor_with_one_axis(parity):
    parity(loop_halves_a_tensor_with_one_axis, X, grad=False, expected=np.float32([0.25, 0.5]))


def arm_multiplies_by_a_sum_from_outside(x):
    total = x.sum()
    if x.max() > 0:
        y = x * total
    else:
        y = x * 2
    return y


def test_arm_multiplies_by_a_sum_from_outside(parity):
    parity(arm_multiplies_by_a_sum_from_outside, X, expected=np.float32([3, 6]))


def arm_multiplies_by_its_own_sum(x):
    if x.max() > 0:
        y = x * x.sum()
    else:
        y = x * 2
    return y


def test_arm_multiplies_by_its_own_sum(parity):
    parity(
        arm_multiplies_by_its_own_sum,
        calls=EITHER_SIGN,
        expected=[np.float32([3, 6]), np.float32([-2, -4])],
    )


def total_of(x):
    return x.sum()


@pytest.mark.modes("ast")
def test_value_is_formatted_outside_the_converted_function():
    total = paddle.jit.to_static(total_of, full_graph=True)(paddle.to_tensor(X))
    assert f"{total.item():.2f}" == "3.00"


class AdaptiveLoss(nn.Layer):
    def __init__(self):
        super().__init__()
        self.softmax = nn.AdaptiveLogSoftmaxWithLoss(2, 4, [2], div_value=1.0)

    def forward(self, x, label):
        return self.softmax(x, label)[1]


@pytest.mark.modes("ast")
def test_adaptive_log_softmax_gives_its_loss(parity):
    if not hasattr(nn, "AdaptiveLogSoftmaxWithLoss"):
        pytest.skip("This release has no AdaptiveLogSoftmaxWithLoss")
    parity(AdaptiveLoss(), np.float32([[1, 2], [3, -1]]), np.int64([0, 3]))


class PlainSoftmaxLoss(nn.Layer):
    def __init__(self):
        super().__init__()
        self.head = nn.Linear(2, 4)

    def forward(self, x, label):
        return nn.functional.cross_entropy(self.head(x), label)


@pytest.mark.modes("ast")
def test_plain_softmax_gives_its_loss(parity):
    parity(PlainSoftmaxLoss(), np.float32([[1, 2], [3, -1]]), np.int64([0, 3]))


def features_of(x):
    return x * 2


@pytest.mark.modes("ast")
def test_adaptive_log_softmax_runs_outside_the_converted_function():
    if not hasattr(nn, "AdaptiveLogSoftmaxWithLoss"):
        pytest.skip("This release has no AdaptiveLogSoftmaxWithLoss")
    softmax = nn.AdaptiveLogSoftmaxWithLoss(2, 4, [2], div_value=1.0)
    x = paddle.to_tensor([[1.0, 2.0], [3.0, -1.0]], stop_gradient=False)
    label = paddle.to_tensor([0, 3])
    _, eager = softmax(features_of(x), label)
    _, converted = softmax(paddle.jit.to_static(features_of, full_graph=True)(x), label)
    np.testing.assert_allclose(converted.numpy(), eager.numpy(), rtol=1e-6)
    np.testing.assert_allclose(
        paddle.grad(converted, x)[0].numpy(), paddle.grad(eager, x)[0].numpy(), rtol=1e-6
    )


ANY_LENGTH = [paddle.static.InputSpec([None])]


def weighted_by_a_list_of_positions(x):
    return x * paddle.to_tensor(list(range(x.shape[0])), "float32")


@pytest.mark.time_limit(3)
def test_list_of_a_range_of_dynamic_length(parity):
    parity(weighted_by_a_list_of_positions, X, input_spec=ANY_LENGTH, expected=np.float32([0, 2]))


def weighted_by_arange(x):
    return x * paddle.arange(x.shape[0]).astype("float32")


def test_arange_of_dynamic_length(parity):
    parity(weighted_by_arange, X, input_spec=ANY_LENGTH, expected=np.float32([0, 2]))
