"""Examples, near misses and ways round for causes about jumps, scopes and nested blocks."""

import numpy as np
import paddle
import pytest

pytestmark = pytest.mark.full

CONVERTED = pytest.mark.modes("ast", "saved", "predictor", "onednn")
X = np.float32([1, 2])
EITHER_SIGN = [(X,), (-X,)]


def inner_loop_breaks_in_each_outer_pass(x):
    for _ in range(3):
        for step in range(3):
            if step == 1:
                break
            x = x * 2
    return x


@CONVERTED
def test_inner_loop_breaks_in_each_outer_pass(parity):
    parity(inner_loop_breaks_in_each_outer_pass, X, grad=False, expected=np.float32([8, 16]))


def inner_loop_continues_in_each_outer_pass(x):
    for _ in range(3):
        for step in range(3):
            if step >= 1:
                continue
            x = x * 2
    return x


@CONVERTED
def test_inner_loop_continues_in_each_outer_pass(parity):
    parity(inner_loop_continues_in_each_outer_pass, X, grad=False, expected=np.float32([8, 16]))


def inner_loop_breaks_in_its_own_function(x):
    def refine(y):
        for step in range(3):
            if step == 1:
                break
            y = y * 2
        return y

    for _ in range(3):
        x = refine(x)
    return x


@CONVERTED
def test_inner_loop_breaks_in_its_own_function(parity):
    parity(inner_loop_breaks_in_its_own_function, X, grad=False, expected=np.float32([8, 16]))


def index_is_read_after_a_break(x):
    for index in range(5):
        if index == 2:
            break
    return x * index


@CONVERTED
def test_index_is_read_after_a_break(parity):
    parity(index_is_read_after_a_break, X, grad=False, expected=np.float32([2, 4]))


def index_is_read_after_a_whole_loop(x):
    for index in range(3):
        if index == 2:
            x = x * 3
    return x * index


@CONVERTED
def test_index_is_read_after_a_whole_loop(parity):
    parity(index_is_read_after_a_whole_loop, X, grad=False, expected=np.float32([6, 12]))


def copy_of_the_index_is_read_after_a_break(x):
    for index in range(5):
        last = index
        if index == 2:
            break
    return x * last


@CONVERTED
def test_copy_of_the_index_is_read_after_a_break(parity):
    parity(copy_of_the_index_is_read_after_a_break, X, grad=False, expected=np.float32([2, 4]))


def item_is_read_after_a_break(x):
    for gain in [2, 3, 4]:
        if gain == 3:
            break
    return x * gain


@pytest.mark.modes("ast")
def test_item_is_read_after_a_break(parity):
    parity(item_is_read_after_a_break, X, grad=False, expected=np.float32([3, 6]))


def loop_with_a_break_shortens_its_bound(x):
    gains = [5, 4, 3, 2]
    for _ in range(len(gains)):
        if gains[-1] == 0:
            break
        x = x * gains.pop()
    return x


@CONVERTED
def test_loop_with_a_break_shortens_its_bound(parity):
    parity(loop_with_a_break_shortens_its_bound, X, grad=False, expected=np.float32([120, 240]))


def loop_without_a_break_shortens_its_bound(x):
    gains = [5, 4, 3, 2]
    for _ in range(len(gains)):
        x = x * gains.pop()
    return x


@CONVERTED
def test_loop_without_a_break_shortens_its_bound(parity):
    parity(loop_without_a_break_shortens_its_bound, X, grad=False, expected=np.float32([120, 240]))


def loop_with_a_break_has_a_stored_bound(x):
    gains = [5, 4, 3, 2]
    count = len(gains)
    for _ in range(count):
        if gains[-1] == 0:
            break
        x = x * gains.pop()
    return x


@CONVERTED
def test_loop_with_a_break_has_a_stored_bound(parity):
    parity(loop_with_a_break_has_a_stored_bound, X, grad=False, expected=np.float32([120, 240]))


def loop_over_pairs_breaks(x):
    pairs = [(2, 1), (3, 0)]
    for gain, is_wanted in pairs:
        if not is_wanted:
            break
        x = x * gain
    return x


@CONVERTED
def test_loop_over_pairs_breaks(parity):
    parity(loop_over_pairs_breaks, X, grad=False, expected=np.float32([2, 4]))


def loop_over_pairs_continues(x):
    pairs = [(2, 1), (3, 0)]
    for gain, is_wanted in pairs:
        if not is_wanted:
            continue
        x = x * gain
    return x


@CONVERTED
def test_loop_over_pairs_continues(parity):
    parity(loop_over_pairs_continues, X, grad=False, expected=np.float32([2, 4]))


def loop_unpacks_its_pair_and_breaks(x):
    pairs = [(2, 1), (3, 0)]
    for pair in pairs:
        gain, is_wanted = pair
        if not is_wanted:
            break
        x = x * gain
    return x


@CONVERTED
def test_loop_unpacks_its_pair_and_breaks(parity):
    parity(loop_unpacks_its_pair_and_breaks, X, grad=False, expected=np.float32([2, 4]))


def loop_with_a_named_step_breaks(x):
    step = 2
    for start in range(0, 6, step):
        if start == 4:
            break
        x = x * 2
    return x


@CONVERTED
def test_loop_with_a_named_step_breaks(parity):
    parity(loop_with_a_named_step_breaks, X, grad=False, expected=np.float32([4, 8]))


def loop_with_a_written_step_breaks(x):
    for start in range(0, 6, 2):
        if start == 4:
            break
        x = x * 2
    return x


@CONVERTED
def test_loop_with_a_written_step_breaks(parity):
    parity(loop_with_a_written_step_breaks, X, grad=False, expected=np.float32([4, 8]))


def loop_multiplies_by_its_step_and_breaks(x):
    step = 2
    for number in range(6 // step):
        if number * step == 4:
            break
        x = x * 2
    return x


@CONVERTED
def test_loop_multiplies_by_its_step_and_breaks(parity):
    parity(loop_multiplies_by_its_step_and_breaks, X, grad=False, expected=np.float32([4, 8]))


def continue_stands_after_a_break(x):
    for step in range(4):
        if step == 3:
            break
        if step == 1:
            continue
        x = x * 2
    return x


@pytest.mark.modes("ast")
@pytest.mark.time_limit(3)
def test_continue_stands_after_a_break(parity):
    parity(continue_stands_after_a_break, X, grad=False, expected=np.float32([4, 8]))


def continue_stands_before_a_break(x):
    for step in range(4):
        if step == 1:
            continue
        if step == 3:
            break
        x = x * 2
    return x


@pytest.mark.modes("ast")
def test_continue_stands_before_a_break(parity):
    parity(continue_stands_before_a_break, X, grad=False, expected=np.float32([4, 8]))


def if_stands_for_a_continue_after_a_break(x):
    for step in range(4):
        if step == 3:
            break
        if step != 1:
            x = x * 2
    return x


@pytest.mark.modes("ast")
def test_if_stands_for_a_continue_after_a_break(parity):
    parity(if_stands_for_a_continue_after_a_break, X, grad=False, expected=np.float32([4, 8]))


def continue_stands_after_a_break_over_a_list(x):
    for gain in [2, 3, 4]:
        if gain == 4:
            break
        if gain == 3:
            continue
        x = x * gain
    return x


@pytest.mark.modes("ast")
def test_continue_stands_after_a_break_over_a_list(parity):
    parity(continue_stands_after_a_break_over_a_list, X, grad=False, expected=np.float32([2, 4]))


def for_has_two_breaks(x):
    for step in range(4):
        if step == 3:
            break
        x = x * 2
        if step == 1:
            break
    return x


@CONVERTED
def test_for_has_two_breaks(parity):
    parity(for_has_two_breaks, X, grad=False, expected=np.float32([4, 8]))


def for_has_one_break(x):
    for step in range(4):
        x = x * 2
        if step == 1:
            break
    return x


@CONVERTED
def test_for_has_one_break(parity):
    parity(for_has_one_break, X, grad=False, expected=np.float32([4, 8]))


def while_has_two_breaks(x):
    step = 0
    while step < 4:
        if step == 3:
            break
        x = x * 2
        if step == 1:
            break
        step += 1
    return x


@CONVERTED
def test_while_has_two_breaks(parity):
    parity(while_has_two_breaks, X, grad=False, expected=np.float32([4, 8]))


def loop_returns_at_its_first_item(x):
    gains = [2, 3]
    for gain in gains:
        return x * gain
    return x * 5


@CONVERTED
def test_loop_returns_at_its_first_item(parity):
    parity(loop_returns_at_its_first_item, X, grad=False, expected=np.float32([2, 4]))


def loop_returns_under_an_if(x):
    gains = [2, 3]
    for gain in gains:
        if len(gains) > 0:
            return x * gain
    return x * 5


@CONVERTED
def test_loop_returns_under_an_if(parity):
    parity(loop_returns_under_an_if, X, grad=False, expected=np.float32([2, 4]))


def if_stands_for_a_loop_that_returns(x):
    gains = [2, 3]
    if len(gains) > 0:
        return x * gains[0]
    return x * 5


@CONVERTED
def test_if_stands_for_a_loop_that_returns(parity):
    parity(if_stands_for_a_loop_that_returns, X, grad=False, expected=np.float32([2, 4]))


def condition_of_a_return_pops(x):
    gains = [2, 3, 4]
    if gains.pop() == 4:
        return x * gains[-1]
    return x * 5


@CONVERTED
def test_condition_of_a_return_pops(parity):
    parity(condition_of_a_return_pops, X, grad=False, expected=np.float32([3, 6]))


def condition_of_a_return_reads_a_popped_item(x):
    gains = [2, 3, 4]
    last = gains.pop()
    if last == 4:
        return x * gains[-1]
    return x * 5


@CONVERTED
def test_condition_of_a_return_reads_a_popped_item(parity):
    parity(condition_of_a_return_reads_a_popped_item, X, grad=False, expected=np.float32([3, 6]))


def condition_of_an_assignment_pops(x):
    gains = [2, 3, 4]
    result = x * 5
    if gains.pop() == 4:
        result = x * gains[-1]
    return result


@CONVERTED
def test_condition_of_an_assignment_pops(parity):
    parity(condition_of_an_assignment_pops, X, grad=False, expected=np.float32([3, 6]))


def condition_of_a_return_is_guarded(x):
    gain = None
    if gain is not None:
        x = x * gain
        if gain > 1:
            return x * 2
    return x * 3


@pytest.mark.modes("ast")
def test_condition_of_a_return_is_guarded(parity):
    parity(condition_of_a_return_is_guarded, X, grad=False, expected=np.float32([3, 6]))


def condition_of_a_return_reads_the_loop_variable(x):
    for gain in [2, 3]:
        if gain > 2:
            return x * gain
    return x * 5


@pytest.mark.modes("ast")
def test_condition_of_a_return_reads_the_loop_variable(parity):
    parity(
        condition_of_a_return_reads_the_loop_variable, X, grad=False, expected=np.float32([3, 6])
    )


def tensor_loop_starts_from_none(x):
    x, previous = x * 2, None
    while x.max() < 20:
        if previous is not None:
            x = x + previous
        previous = x * 3
        x = x * 2
    return x


@CONVERTED
def test_tensor_loop_starts_from_none(parity):
    parity(tensor_loop_starts_from_none, X, grad=False, expected=np.float32([20, 40]))


def python_loop_starts_from_none(x):
    x, previous = x * 2, None
    for _ in range(2):
        if previous is not None:
            x = x + previous
        previous = x * 3
        x = x * 2
    return x


@CONVERTED
def test_python_loop_starts_from_none(parity):
    parity(python_loop_starts_from_none, X, grad=False, expected=np.float32([20, 40]))


def tensor_loop_starts_from_zeros(x):
    x, previous = x * 2, x * 0
    while x.max() < 20:
        x = x + previous
        previous = x * 3
        x = x * 2
    return x


@CONVERTED
def test_tensor_loop_starts_from_zeros(parity):
    parity(tensor_loop_starts_from_zeros, X, grad=False, expected=np.float32([20, 40]))


def name_from_none_is_read_after_a_tensor_loop(x):
    x, last = x * 2, None
    while x.max() < 5:
        last = x * 3
        x = x * 2
    return last * 2


@pytest.mark.modes("ast")
def test_name_from_none_is_read_after_a_tensor_loop(parity):
    parity(name_from_none_is_read_after_a_tensor_loop, X, grad=False, expected=np.float32([12, 24]))


def tensor_loop_breaks_on_a_true_setting(x, once=True):
    x = x * 2
    while x.max() < 20:
        x = x * 2
        if once:
            break
    return x


@CONVERTED
def test_tensor_loop_breaks_on_a_true_setting(parity):
    parity(tensor_loop_breaks_on_a_true_setting, X, grad=False, expected=np.float32([4, 8]))


def tensor_loop_breaks_on_a_false_setting(x, once=False):
    x = x * 2
    while x.max() < 20:
        x = x * 2
        if once:
            break
    return x


@CONVERTED
def test_tensor_loop_breaks_on_a_false_setting(parity):
    parity(tensor_loop_breaks_on_a_false_setting, X, grad=False, expected=np.float32([16, 32]))


def setting_picks_a_branch_or_a_tensor_loop(x, once=True):
    x = x * 2
    if once:
        if x.max() < 20:
            x = x * 2
    else:
        while x.max() < 20:
            x = x * 2
    return x


@CONVERTED
def test_setting_picks_a_branch_or_a_tensor_loop(parity):
    parity(setting_picks_a_branch_or_a_tensor_loop, X, grad=False, expected=np.float32([4, 8]))


def arms_give_a_float_and_a_count(x):
    gain = 0.5
    if x.sum() > 0:
        gain = (x > 0).astype("int64").sum()
    return x * paddle.to_tensor(gain).astype("float32")


@CONVERTED
def test_arms_give_a_float_and_a_count(parity):
    parity(
        arms_give_a_float_and_a_count,
        calls=EITHER_SIGN,
        grad=False,
        expected=[np.float32([2, 4]), np.float32([-0.5, -1])],
    )


def arms_give_an_int_and_a_count(x):
    gain = 3
    if x.sum() > 0:
        gain = (x > 0).astype("int64").sum()
    return x * paddle.to_tensor(gain).astype("float32")


@CONVERTED
def test_arms_give_an_int_and_a_count(parity):
    parity(
        arms_give_an_int_and_a_count,
        calls=EITHER_SIGN,
        grad=False,
        expected=[np.float32([2, 4]), np.float32([-3, -6])],
    )


def arms_give_a_float_tensor_and_a_cast_count(x):
    gain = paddle.full([1], 0.5)
    if x.sum() > 0:
        gain = (x > 0).astype("float32").sum(keepdim=True)
    return x * gain


@CONVERTED
def test_arms_give_a_float_tensor_and_a_cast_count(parity):
    parity(
        arms_give_a_float_tensor_and_a_cast_count,
        calls=EITHER_SIGN,
        grad=False,
        expected=[np.float32([2, 4]), np.float32([-0.5, -1])],
    )


def arm_defines_a_function_anew(x, doubles=True):
    def scale(y):
        return y * 5

    if doubles:

        def scale(y):
            return y * 2

    return scale(x)


@CONVERTED
def test_arm_defines_a_function_anew(parity):
    parity(arm_defines_a_function_anew, X, grad=False, expected=np.float32([2, 4]))


def arm_defines_and_calls_a_function(x, doubles=True):
    if doubles:

        def scale(y):
            return y * 2

        x = scale(x)
    return x


@CONVERTED
def test_arm_defines_and_calls_a_function(parity):
    parity(arm_defines_and_calls_a_function, X, grad=False, expected=np.float32([2, 4]))


def arm_picks_a_function_from_before(x, doubles=True):
    def scale(y):
        return y * 5

    def double(y):
        return y * 2

    if doubles:
        scale = double
    return scale(x)


@CONVERTED
def test_arm_picks_a_function_from_before(parity):
    parity(arm_picks_a_function_from_before, X, grad=False, expected=np.float32([2, 4]))


def arm_imports_a_module(x, floors=True):
    if floors:
        import math
    return x * math.floor(2.5)


@pytest.mark.modes("ast")
def test_arm_imports_a_module(parity):
    parity(arm_imports_a_module, X, grad=False, expected=np.float32([2, 4]))


def for_has_a_starred_name(x):
    for gain, *shifts in [(2, 3, 4)]:
        x = x * gain + sum(shifts)
    return x


@CONVERTED
def test_for_has_a_starred_name(parity):
    parity(for_has_a_starred_name, X, grad=False, expected=np.float32([9, 11]))


def for_has_three_plain_names(x):
    for gain, first, second in [(2, 3, 4)]:
        x = x * gain + sum([first, second])
    return x


@CONVERTED
def test_for_has_three_plain_names(parity):
    parity(for_has_three_plain_names, X, grad=False, expected=np.float32([9, 11]))


def body_unpacks_with_a_starred_name(x):
    for row in [(2, 3, 4)]:
        gain, *shifts = row
        x = x * gain + sum(shifts)
    return x


@CONVERTED
def test_body_unpacks_with_a_starred_name(parity):
    parity(body_unpacks_with_a_starred_name, X, grad=False, expected=np.float32([9, 11]))


def arm_sets_an_attribute_of_its_own_tensor(x):
    x = x * 2
    if x.sum() > 0:
        gain = x * 3
        gain.stop_gradient = True
        x = x * gain
    return x


@CONVERTED
def test_arm_sets_an_attribute_of_its_own_tensor(parity):
    parity(
        arm_sets_an_attribute_of_its_own_tensor,
        calls=EITHER_SIGN,
        grad=False,
        expected=[np.float32([12, 48]), np.float32([-2, -4])],
    )


def python_arm_sets_an_attribute_of_its_own_tensor(x, scales=True):
    x = x * 2
    if scales:
        gain = x * 3
        gain.stop_gradient = True
        x = x * gain
    return x


@CONVERTED
def test_python_arm_sets_an_attribute_of_its_own_tensor(parity):
    parity(
        python_arm_sets_an_attribute_of_its_own_tensor, X, grad=False, expected=np.float32([12, 48])
    )


def arm_detaches_its_own_tensor(x):
    x = x * 2
    if x.sum() > 0:
        x = x * (x * 3).detach()
    return x


@CONVERTED
def test_arm_detaches_its_own_tensor(parity):
    parity(
        arm_detaches_its_own_tensor,
        calls=EITHER_SIGN,
        grad=False,
        expected=[np.float32([12, 48]), np.float32([-2, -4])],
    )


def list_from_a_branch_is_summed(x):
    parts = [x * 2]
    if x.sum() > 0:
        parts.append(x * 3)
    return sum(parts)


@pytest.mark.modes("ast")
@pytest.mark.time_limit(3)
def test_list_from_a_branch_is_summed(parity):
    parity(
        list_from_a_branch_is_summed,
        calls=EITHER_SIGN,
        grad=False,
        expected=[np.float32([5, 10]), np.float32([-2, -4])],
    )


def list_from_a_python_branch_is_summed(x):
    parts = [x * 2]
    if len(x) > 1:
        parts.append(x * 3)
    return sum(parts)


@pytest.mark.modes("ast")
def test_list_from_a_python_branch_is_summed(parity):
    parity(list_from_a_python_branch_is_summed, X, grad=False, expected=np.float32([5, 10]))


def list_from_a_branch_is_stacked_and_summed(x):
    parts = [x * 2]
    if x.sum() > 0:
        parts.append(x * 3)
    return paddle.stack(parts).sum(0)


@pytest.mark.modes("ast")
def test_list_from_a_branch_is_stacked_and_summed(parity):
    parity(
        list_from_a_branch_is_stacked_and_summed,
        calls=EITHER_SIGN,
        grad=False,
        expected=[np.float32([5, 10]), np.float32([-2, -4])],
    )


def list_from_a_branch_is_returned(x):
    parts = [x * 2]
    if x.sum() > 0:
        parts.append(x * 3)
    return parts


@pytest.mark.modes("ast")
def test_list_from_a_branch_is_returned(parity):
    parity(list_from_a_branch_is_returned, X, grad=False)


def branch_appends_to_a_list_of_numbers(x):
    gains = [2.0]
    if x.sum() > 0:
        gains.append(3.0)
    return x * gains[-1]


@CONVERTED
def test_branch_appends_to_a_list_of_numbers(parity):
    parity(
        branch_appends_to_a_list_of_numbers,
        calls=EITHER_SIGN,
        grad=False,
        expected=[np.float32([3, 6]), np.float32([-2, -4])],
    )


def python_branch_appends_to_a_list_of_numbers(x):
    gains = [2.0]
    if len(x) > 1:
        gains.append(3.0)
    return x * gains[-1]


@CONVERTED
def test_python_branch_appends_to_a_list_of_numbers(parity):
    parity(python_branch_appends_to_a_list_of_numbers, X, grad=False, expected=np.float32([3, 6]))


def branch_appends_numbers_as_tensors(x):
    gains = [paddle.full_like(x, 2.0)]
    if x.sum() > 0:
        gains.append(paddle.full_like(x, 3.0))
    return x * gains[-1]


@CONVERTED
def test_branch_appends_numbers_as_tensors(parity):
    parity(
        branch_appends_numbers_as_tensors,
        calls=EITHER_SIGN,
        grad=False,
        expected=[np.float32([3, 6]), np.float32([-2, -4])],
    )


def item_of_a_list_with_two_lengths_is_measured(x):
    parts = [x * 2]
    if x.sum() > 0:
        parts.append(paddle.concat([x, x]))
    return x * parts[0].shape[0]


@CONVERTED
def test_item_of_a_list_with_two_lengths_is_measured(parity):
    parity(item_of_a_list_with_two_lengths_is_measured, X, grad=False, expected=np.float32([2, 4]))


def item_of_a_list_with_one_length_is_measured(x):
    parts = [x * 2]
    if x.sum() > 0:
        parts.append(x * 3)
    return x * parts[0].shape[0]


@CONVERTED
def test_item_of_a_list_with_one_length_is_measured(parity):
    parity(item_of_a_list_with_one_length_is_measured, X, grad=False, expected=np.float32([2, 4]))


def item_of_a_list_is_measured_by_an_operator(x):
    parts = [x * 2]
    if x.sum() > 0:
        parts.append(paddle.concat([x, x]))
    return x * paddle.shape(parts[0])[0].astype("float32")


@CONVERTED
def test_item_of_a_list_is_measured_by_an_operator(parity):
    parity(item_of_a_list_is_measured_by_an_operator, X, grad=False, expected=np.float32([2, 4]))


def tensor_loop_measures_a_growing_tensor(x):
    tokens = x * 2
    while tokens.sum() < 20:
        tokens = paddle.concat([tokens, tokens[-1:] + tokens.shape[0]])
    return tokens


@CONVERTED
def test_tensor_loop_measures_a_growing_tensor(parity):
    parity(tensor_loop_measures_a_growing_tensor, X, grad=False, expected=np.float32([2, 4, 6, 9]))


def tensor_loop_measures_a_fixed_tensor(x):
    tokens = x * 2
    while tokens.sum() < 20:
        tokens = paddle.concat([tokens, tokens[-1:] + x.shape[0]])
    return tokens


@CONVERTED
def test_tensor_loop_measures_a_fixed_tensor(parity):
    parity(tensor_loop_measures_a_fixed_tensor, X, grad=False, expected=np.float32([2, 4, 6, 8]))


def tensor_loop_measures_by_an_operator(x):
    tokens = x * 2
    while tokens.sum() < 20:
        tokens = paddle.concat([tokens, tokens[-1:] + paddle.shape(tokens)[0].astype("float32")])
    return tokens


@CONVERTED
def test_tensor_loop_measures_by_an_operator(parity):
    parity(tensor_loop_measures_by_an_operator, X, grad=False, expected=np.float32([2, 4, 6, 9]))


def inner_generator_yields_under_an_if(x):
    def gains(has_second):
        yield 2
        if has_second:
            yield 3

    for gain in gains(True):
        x = x * gain
    return x


@CONVERTED
def test_inner_generator_yields_under_an_if(parity):
    parity(inner_generator_yields_under_an_if, X, grad=False, expected=np.float32([6, 12]))


def inner_generator_yields_with_no_block(x):
    def gains():
        yield 2
        yield 3

    for gain in gains():
        x = x * gain
    return x


@CONVERTED
def test_inner_generator_yields_with_no_block(parity):
    parity(inner_generator_yields_with_no_block, X, grad=False, expected=np.float32([6, 12]))


def some_gains(has_second):
    yield 2
    if has_second:
        yield 3


def outer_generator_yields_under_an_if(x):
    for gain in some_gains(True):
        x = x * gain
    return x


@CONVERTED
def test_outer_generator_yields_under_an_if(parity):
    parity(outer_generator_yields_under_an_if, X, grad=False, expected=np.float32([6, 12]))


def walrus_stands_after_an_and(x):
    items, count = [1, 2], 5
    if items and (count := len(items)) > 1:
        x = x * 3
    return x * count


@CONVERTED
def test_walrus_stands_after_an_and(parity):
    parity(walrus_stands_after_an_and, X, grad=False, expected=np.float32([6, 12]))


def assignment_stands_before_an_and(x):
    items = [1, 2]
    count = len(items)
    if items and count > 1:
        x = x * 3
    return x * count


@CONVERTED
def test_assignment_stands_before_an_and(parity):
    parity(assignment_stands_before_an_and, X, grad=False, expected=np.float32([6, 12]))


def nested_ifs_stand_for_a_walrus(x):
    items, count = [1, 2], 5
    if items:
        count = len(items)
        if count > 1:
            x = x * 3
    return x * count


@CONVERTED
def test_nested_ifs_stand_for_a_walrus(parity):
    parity(nested_ifs_stand_for_a_walrus, X, grad=False, expected=np.float32([6, 12]))


GAIN = 3


def arm_assigns_a_global(x):
    global GAIN  # noqa: PLW0603
    if len(x) > 1:
        GAIN = 3
    return x * GAIN


@CONVERTED
def test_arm_assigns_a_global(parity):
    parity(arm_assigns_a_global, X, grad=False, expected=np.float32([3, 6]))


def global_is_assigned_outside_any_block(x):
    global GAIN  # noqa: PLW0603
    GAIN = 3 if len(x) > 1 else 2
    return x * GAIN


@CONVERTED
def test_global_is_assigned_outside_any_block(parity):
    parity(global_is_assigned_outside_any_block, X, grad=False, expected=np.float32([3, 6]))


SETTINGS = {"gain": 3}


def arm_writes_to_a_global_dict(x):
    settings = SETTINGS
    if len(x) > 1:
        settings["gain"] = 3
    return x * settings["gain"]


@CONVERTED
def test_arm_writes_to_a_global_dict(parity):
    parity(arm_writes_to_a_global_dict, X, grad=False, expected=np.float32([3, 6]))


def loop_appends_to_the_result_of_a_call(x):
    groups = {}
    for key in ["a", "b"]:
        groups.setdefault(key, []).append(x * 2)
    return groups["a"][0]


@CONVERTED
def test_loop_appends_to_the_result_of_a_call(parity):
    parity(loop_appends_to_the_result_of_a_call, X, grad=False, expected=np.float32([2, 4]))


def loop_appends_to_an_item_of_a_dict(x):
    groups = {"a": [], "b": []}
    for key in ["a", "b"]:
        groups[key].append(x * 2)
    return groups["a"][0]


@CONVERTED
def test_loop_appends_to_an_item_of_a_dict(parity):
    parity(loop_appends_to_an_item_of_a_dict, X, grad=False, expected=np.float32([2, 4]))


def loop_names_the_result_of_a_call_and_appends(x):
    groups = {}
    for key in ["a", "b"]:
        group = groups.setdefault(key, [])
        group.append(x * 2)
    return groups["a"][0]


@CONVERTED
def test_loop_names_the_result_of_a_call_and_appends(parity):
    parity(loop_names_the_result_of_a_call_and_appends, X, grad=False, expected=np.float32([2, 4]))


def skip_connection_goes_round_a_branch(x):
    y = x
    if x.sum() > 0:
        y = y * 3
    return y * x


@pytest.mark.modes("ast")
def test_skip_connection_goes_round_a_branch(parity):
    parity(
        skip_connection_goes_round_a_branch,
        calls=EITHER_SIGN,
        expected=[np.float32([3, 12]), np.float32([1, 4])],
    )


def skip_connection_goes_round_two_computing_arms(x):
    y = x * 3 if x.sum() > 0 else x * 2
    return y * x


@pytest.mark.modes("ast")
def test_skip_connection_goes_round_two_computing_arms(parity):
    parity(
        skip_connection_goes_round_two_computing_arms,
        calls=EITHER_SIGN,
        expected=[np.float32([3, 12]), np.float32([2, 8])],
    )


def copy_goes_through_a_branch(x):
    y = x.clone()
    if x.sum() > 0:
        y = y * 3
    return y * x


@pytest.mark.modes("ast")
def test_copy_goes_through_a_branch(parity):
    parity(
        copy_goes_through_a_branch,
        calls=EITHER_SIGN,
        expected=[np.float32([3, 12]), np.float32([1, 4])],
    )


def arm_returns_a_name_that_it_sets(x):
    if x.sum() > 0:
        y = x * x
        return y
    y = x * 3
    return y


@pytest.mark.modes("ast")
def test_arm_returns_a_name_that_it_sets(parity):
    parity(
        arm_returns_a_name_that_it_sets,
        calls=EITHER_SIGN,
        expected=[np.float32([1, 4]), np.float32([-3, -6])],
    )


def tensor_from_before_a_branch_is_read_again(x):
    start = x * 2
    y = start
    if x.sum() > 0:
        y = y * x
    return y * 2 + start


@pytest.mark.modes("ast", "saved", "predictor")
def test_tensor_from_before_a_branch_is_read_again(parity):
    parity(
        tensor_from_before_a_branch_is_read_again,
        calls=EITHER_SIGN,
        grad=False,
        expected=[np.float32([6, 20]), np.float32([-6, -12])],
    )


def computed_start_of_a_loop_is_read_again(x):
    start = x * 2
    y = start
    while y.max() < 5:
        y = y * 2
    return y + start


@CONVERTED
def test_computed_start_of_a_loop_is_read_again(parity):
    parity(computed_start_of_a_loop_is_read_again, X, grad=False, expected=np.float32([6, 12]))


def tensor_loop_adds_floats_to_an_int(x):
    total, x = 0, x * 2
    while x.max() < 20:
        total = total + x.sum() / 4
        x = x * 2
    return total * 2


@pytest.mark.modes("ast", "saved", "predictor")
def test_tensor_loop_adds_floats_to_an_int(parity):
    parity(tensor_loop_adds_floats_to_an_int, X, grad=False)


def loop_over_a_dict_breaks(x):
    gains = {1: 5, 0: 7}
    for key in gains:
        if key == 9:
            break
        x = x * 2 + key
    return x


@pytest.mark.modes("ast")
def test_loop_over_a_dict_breaks(parity):
    parity(loop_over_a_dict_breaks, X, grad=False, expected=np.float32([6, 10]))


def tensor_loop_appends_to_a_computed_list(x):
    parts, step = [x * 2], paddle.zeros([1])
    while step < 2:
        step = step + 1
        parts.append(x * 3)
    return parts[-1] * 2


@pytest.mark.modes("ast")
def test_tensor_loop_appends_to_a_computed_list(parity):
    parity(tensor_loop_appends_to_a_computed_list, X, expected=np.float32([6, 12]))


def outer_tensor_loop_replaces_what_the_inner_reads(x):
    total, shift = x * 2, x * 3
    outer, inner = paddle.zeros([1]), paddle.zeros([1])
    while outer < 2:
        outer, inner = outer + 1, inner * 0
        while inner < 2:
            inner, total = inner + 1, total + shift
        shift = shift * 2
    return total


@pytest.mark.modes("ast")
def test_outer_tensor_loop_replaces_what_the_inner_reads(parity):
    parity(outer_tensor_loop_replaces_what_the_inner_reads, X, expected=np.float32([20, 40]))


def condition_of_a_while_pops(x):
    flags = [0, 1, 1]
    while flags.pop():
        x = x * 2
    return x


@CONVERTED
def test_condition_of_a_while_pops(parity):
    parity(condition_of_a_while_pops, X, grad=False, expected=np.float32([4, 8]))


def condition_of_a_while_reads_the_last_item(x):
    flags = [0, 1, 1]
    while flags[-1]:
        flags.pop()
        x = x * 2
    return x


@CONVERTED
def test_condition_of_a_while_reads_the_last_item(parity):
    parity(condition_of_a_while_reads_the_last_item, X, grad=False, expected=np.float32([4, 8]))


def while_tests_a_popped_item(x):
    flags = [0, 1, 1]
    flag = flags.pop()
    while flag:
        x = x * 2
        flag = flags.pop()
    return x


@CONVERTED
def test_while_tests_a_popped_item(parity):
    parity(while_tests_a_popped_item, X, grad=False, expected=np.float32([4, 8]))


def arm_writes_an_item_of_a_global(x):
    if len(x) > 1:
        SETTINGS["gain"] = 3
    return x * SETTINGS["gain"]


@CONVERTED
def test_arm_writes_an_item_of_a_global(parity):
    parity(arm_writes_an_item_of_a_global, X, grad=False, expected=np.float32([3, 6]))


def item_of_a_global_is_written_outside_any_block(x):
    SETTINGS["gain"] = 3
    return x * SETTINGS["gain"]


@CONVERTED
def test_item_of_a_global_is_written_outside_any_block(parity):
    parity(
        item_of_a_global_is_written_outside_any_block, X, grad=False, expected=np.float32([3, 6])
    )


def zeros_are_marked_at_the_peak(x):
    marks = paddle.zeros([2])
    marks[x.argmax()] = 1.0
    return marks + x


@pytest.mark.modes("predictor", "onednn")
def test_zeros_are_marked_at_the_peak(parity):
    parity(
        zeros_are_marked_at_the_peak,
        calls=EITHER_SIGN,
        grad=False,
        expected=[np.float32([1, 3]), np.float32([0, -2])],
    )


def zeros_are_marked_at_a_fixed_item(x):
    marks = paddle.zeros([2])
    marks[0] = 1.0
    return marks + x


@pytest.mark.modes("predictor", "onednn")
def test_zeros_are_marked_at_a_fixed_item(parity):
    parity(
        zeros_are_marked_at_a_fixed_item,
        calls=EITHER_SIGN,
        grad=False,
        expected=[np.float32([2, 2]), np.float32([0, -2])],
    )


def zeros_from_the_input_are_marked_at_the_peak(x):
    marks = x * 0
    marks[x.argmax()] = 1.0
    return marks + x


@pytest.mark.modes("predictor", "onednn")
def test_zeros_from_the_input_are_marked_at_the_peak(parity):
    parity(
        zeros_from_the_input_are_marked_at_the_peak,
        calls=EITHER_SIGN,
        grad=False,
        expected=[np.float32([1, 3]), np.float32([0, -2])],
    )


def outer_tensor_loop_keeps_what_the_inner_reads(x):
    total, shift = x * 2, x * 3
    outer, inner = paddle.zeros([1]), paddle.zeros([1])
    while outer < 2:
        outer, inner = outer + 1, inner * 0
        while inner < 2:
            inner, total = inner + 1, total + shift
    return total


@pytest.mark.modes("ast")
def test_outer_tensor_loop_keeps_what_the_inner_reads(parity):
    parity(outer_tensor_loop_keeps_what_the_inner_reads, X, expected=np.float32([14, 28]))


def outer_tensor_loop_replaces_what_a_python_loop_reads(x):
    total, shift, outer = x * 2, x * 3, paddle.zeros([1])
    while outer < 2:
        outer = outer + 1
        total = total + sum([shift for _ in range(2)])
        shift = shift * 2
    return total


@pytest.mark.modes("ast")
def test_outer_tensor_loop_replaces_what_a_python_loop_reads(parity):
    parity(outer_tensor_loop_replaces_what_a_python_loop_reads, X, expected=np.float32([20, 40]))


def tensor_in_a_list_is_written_to(x):
    y = x * 2
    parts = [y, x]
    y[0] = x[1] * 3
    return paddle.concat(parts)


@pytest.mark.modes("ast")
def test_tensor_in_a_list_is_written_to(parity):
    parity(tensor_in_a_list_is_written_to, X, expected=np.float32([6, 4, 1, 2]))


def written_tensor_is_taken_from_its_list(x):
    y = x * 2
    parts = [y, x]
    y[0] = x[1] * 3
    return paddle.concat([parts[0], x])


@pytest.mark.modes("ast")
def test_written_tensor_is_taken_from_its_list(parity):
    parity(written_tensor_is_taken_from_its_list, X, expected=np.float32([6, 4, 1, 2]))


def written_tensor_is_put_in_a_list(x):
    y = x * 2
    y[0] = x[1] * 3
    parts = [y, x]
    return paddle.concat(parts)


@pytest.mark.modes("ast")
def test_written_tensor_is_put_in_a_list(parity):
    parity(written_tensor_is_put_in_a_list, X, expected=np.float32([6, 4, 1, 2]))


def tensor_from_a_branch_is_written_to(x):
    first, second = x * 2, x * 3
    target = first if x.sum() > 0 else second
    target[0] = x[1] * 5
    return first + second


@pytest.mark.modes("ast", "saved", "predictor")
def test_tensor_from_a_branch_is_written_to(parity):
    parity(
        tensor_from_a_branch_is_written_to,
        calls=EITHER_SIGN,
        grad=False,
        expected=[np.float32([13, 10]), np.float32([-12, -10])],
    )


def tensor_from_a_python_branch_is_written_to(x):
    first, second = x * 2, x * 3
    target = first if len(x) > 1 else second
    target[0] = x[1] * 5
    return first + second


@pytest.mark.modes("ast", "saved", "predictor")
def test_tensor_from_a_python_branch_is_written_to(parity):
    parity(tensor_from_a_python_branch_is_written_to, X, grad=False, expected=np.float32([13, 10]))


def each_arm_writes_to_its_own_tensor(x):
    first, second = x * 2, x * 3
    if x.sum() > 0:
        first[0] = x[1] * 5
    else:
        second[0] = x[1] * 5
    return first + second


@pytest.mark.modes("ast", "saved", "predictor")
def test_each_arm_writes_to_its_own_tensor(parity):
    parity(
        each_arm_writes_to_its_own_tensor,
        calls=EITHER_SIGN,
        grad=False,
        expected=[np.float32([13, 10]), np.float32([-12, -10])],
    )


def flag_from_a_branch_is_tested_with_is(x):
    found = False
    if x.sum() > 0:
        found = True
    return x * 2 if found is True else x * 3


@CONVERTED
def test_flag_from_a_branch_is_tested_with_is(parity):
    parity(
        flag_from_a_branch_is_tested_with_is,
        calls=EITHER_SIGN,
        grad=False,
        expected=[np.float32([2, 4]), np.float32([-3, -6])],
    )


def flag_from_a_python_branch_is_tested_with_is(x):
    found = False
    if len(x) > 1:
        found = True
    return x * 2 if found is True else x * 3


@CONVERTED
def test_flag_from_a_python_branch_is_tested_with_is(parity):
    parity(flag_from_a_python_branch_is_tested_with_is, X, grad=False, expected=np.float32([2, 4]))


def flag_from_a_branch_is_tested_for_truth(x):
    found = False
    if x.sum() > 0:
        found = True
    return x * 2 if found else x * 3


@CONVERTED
def test_flag_from_a_branch_is_tested_for_truth(parity):
    parity(
        flag_from_a_branch_is_tested_for_truth,
        calls=EITHER_SIGN,
        grad=False,
        expected=[np.float32([2, 4]), np.float32([-3, -6])],
    )


def item_popped_after_a_branch_is_added(x):
    parts = [x * 2]
    if x.sum() > 0:
        parts.append(x * 3)
    return parts.pop() + x


@pytest.mark.modes("ast", "saved")
def test_item_popped_after_a_branch_is_added(parity):
    parity(
        item_popped_after_a_branch_is_added,
        calls=EITHER_SIGN,
        grad=False,
        expected=[np.float32([4, 8]), np.float32([-3, -6])],
    )


def item_popped_after_a_branch_is_scaled(x):
    parts = [x * 2]
    if x.sum() > 0:
        parts.append(x * 3)
    return parts.pop() * 2


@pytest.mark.modes("ast", "saved")
def test_item_popped_after_a_branch_is_scaled(parity):
    parity(
        item_popped_after_a_branch_is_scaled,
        calls=EITHER_SIGN,
        grad=False,
        expected=[np.float32([6, 12]), np.float32([-4, -8])],
    )


def last_item_after_a_branch_is_added(x):
    parts = [x * 2]
    if x.sum() > 0:
        parts.append(x * 3)
    return parts[-1] + x


@pytest.mark.modes("ast", "saved")
def test_last_item_after_a_branch_is_added(parity):
    parity(
        last_item_after_a_branch_is_added,
        calls=EITHER_SIGN,
        grad=False,
        expected=[np.float32([4, 8]), np.float32([-3, -6])],
    )


def tensor_loop_makes_a_list_for_a_branch(x):
    x = x * 2
    while x.max() < 20:
        parts = [x, x]
        if x.max() < 5:
            parts.append(x)
        x = paddle.stack(parts).sum(0)
    return x


@pytest.mark.modes("ast")
def test_tensor_loop_makes_a_list_for_a_branch(parity):
    parity(tensor_loop_makes_a_list_for_a_branch, X, grad=False, expected=np.float32([12, 24]))


def tensor_loop_replaces_a_list_for_a_branch(x):
    x = x * 2
    parts = [x, x]
    while x.max() < 20:
        parts = [x, x]
        if x.max() < 5:
            parts.append(x)
        x = paddle.stack(parts).sum(0)
    return x


@pytest.mark.modes("ast")
def test_tensor_loop_replaces_a_list_for_a_branch(parity):
    parity(tensor_loop_replaces_a_list_for_a_branch, X, grad=False, expected=np.float32([12, 24]))


def tensor_loop_calls_a_function_that_makes_a_list(x):
    def grow(y):
        parts = [y, y]
        if y.max() < 5:
            parts.append(y)
        return paddle.stack(parts).sum(0)

    x = x * 2
    while x.max() < 20:
        x = grow(x)
    return x


@pytest.mark.modes("ast")
def test_tensor_loop_calls_a_function_that_makes_a_list(parity):
    parity(
        tensor_loop_calls_a_function_that_makes_a_list, X, grad=False, expected=np.float32([12, 24])
    )


def tensor_that_an_arm_reads_is_added_after_it(x):
    shift = x * 2
    y = shift * x if x.sum() > 0 else x * 3
    return y * 2 + shift


@pytest.mark.modes("ast")
def test_tensor_that_an_arm_reads_is_added_after_it(parity):
    parity(tensor_that_an_arm_reads_is_added_after_it, X, expected=np.float32([6, 20]))


def tensor_loop_hands_on_an_unchanged_variable(x, decays=False):
    source, last, step = x * 2, x * 3, paddle.zeros([1])
    while step < 2:
        step = step + 1
        if decays:
            source = source / 2
        last = source
    return last


@pytest.mark.modes("ast")
def test_tensor_loop_hands_on_an_unchanged_variable(parity):
    parity(tensor_loop_hands_on_an_unchanged_variable, X, grad=False, expected=np.float32([2, 4]))


def tensor_loop_hands_on_a_changed_variable(x, decays=True):
    source, last, step = x * 2, x * 3, paddle.zeros([1])
    while step < 2:
        step = step + 1
        if decays:
            source = source / 2
        last = source
    return last


@pytest.mark.modes("ast")
def test_tensor_loop_hands_on_a_changed_variable(parity):
    parity(tensor_loop_hands_on_a_changed_variable, X, grad=False, expected=np.float32([0.5, 1]))


def tensor_loop_clones_an_unchanged_variable(x, decays=False):
    source, last, step = x * 2, x * 3, paddle.zeros([1])
    while step < 2:
        step = step + 1
        if decays:
            source = source / 2
        last = source.clone()
    return last


@pytest.mark.modes("ast")
def test_tensor_loop_clones_an_unchanged_variable(parity):
    parity(tensor_loop_clones_an_unchanged_variable, X, grad=False, expected=np.float32([2, 4]))


def tensor_loop_assigns_an_outer_tensor_with_a_gradient(x):
    source, last, step = x * 2, x * 3, paddle.zeros([1])
    while step < 2:
        step = step + 1
        last = source
    return last * 2


@pytest.mark.modes("ast")
def test_tensor_loop_assigns_an_outer_tensor_with_a_gradient(parity):
    parity(tensor_loop_assigns_an_outer_tensor_with_a_gradient, X, expected=np.float32([4, 8]))


def tensor_loop_assigns_an_outer_tensor_without_a_gradient(x):
    source, last, step = x * 2, x * 3, paddle.zeros([1])
    while step < 2:
        step = step + 1
        last = source
    return last * 2


@pytest.mark.modes("ast")
def test_tensor_loop_assigns_an_outer_tensor_without_a_gradient(parity):
    parity(
        tensor_loop_assigns_an_outer_tensor_without_a_gradient,
        X,
        grad=False,
        expected=np.float32([4, 8]),
    )


def outer_tensor_is_chosen_after_a_tensor_loop(x):
    source, last, step = x * 2, x * 3, paddle.zeros([1])
    while step < 2:
        step = step + 1
    return paddle.where(step > 0, source, last) * 2


@pytest.mark.modes("ast")
def test_outer_tensor_is_chosen_after_a_tensor_loop(parity):
    parity(outer_tensor_is_chosen_after_a_tensor_loop, X, expected=np.float32([4, 8]))


def name_from_one_arm_is_returned(x):
    if x.sum() > 0:
        y = x * 2
    return y


@pytest.mark.modes("ast")
def test_name_from_one_arm_is_returned(parity):
    parity(name_from_one_arm_is_returned, X, grad=False, expected=np.float32([2, 4]))


def product_leaves_a_branch_and_goes_into_a_sine(x):
    if x.sum() > 0:
        x = x * x
    return paddle.sin(x) * 2


@pytest.mark.modes("onednn")
def test_product_leaves_a_branch_and_goes_into_a_sine(parity):
    parity(product_leaves_a_branch_and_goes_into_a_sine, X, grad=False)
