"""Branches on tensors and on Python values, and early returns."""

import numpy as np
import paddle
import pytest

X = np.array([1.5, -2.25, 3.75], "float32")
Y = np.array([0.5, 4.0, -1.25], "float32")
GRID = np.array([[1.0, -2.0, 3.0], [4.5, 5.0, -6.5]], "float32")
INTS = np.array([7, -3, 4], "int64")
EITHER_SIGN = [(X,), (-X,)]


def each_arm_of_an_if(x):
    if x.sum() > 0:
        y = x * 2
    else:
        y = x - 1
    return y


def test_each_arm_of_an_if(parity):
    parity(each_arm_of_an_if, calls=EITHER_SIGN)


def if_without_else(x):
    if x.sum() > 0:
        x = x * x
    return x + 1


def test_if_without_else(parity):
    parity(if_without_else, calls=EITHER_SIGN)


def elif_chain(x):
    total = x.sum()
    if total > 5:
        y = x * 3
    elif total > 0:
        y = x * 2
    else:
        y = -x
    return y


def test_elif_chain(parity):
    parity(elif_chain, calls=[(X * 2,), (X,), (-X,)])


def nested_ifs(x):
    y = x
    if x.max() > 3:
        if x.min() < 0:
            y = x.abs()
        else:
            y = x + 10
    return y * 2


def test_nested_ifs(parity):
    parity(nested_ifs, calls=[(X,), (X + 5,), (-X,)])


def name_defined_in_one_arm_only(x):
    if x.sum() > 0:
        bonus = x * 2
        x = x + bonus
    return x * 3


def test_name_defined_in_one_arm_only(parity):
    parity(name_defined_in_one_arm_only, calls=EITHER_SIGN)


def name_from_one_arm_read_under_the_same_condition(x):
    positive = x.sum() > 0
    if positive:
        bonus = x * 2
    x = x + 1
    if positive:
        x = x + bonus
    return x


def test_name_from_one_arm_read_under_the_same_condition(parity):
    parity(name_from_one_arm_read_under_the_same_condition, calls=EITHER_SIGN)


def arms_give_different_shapes(x):
    if x.sum() > 0:
        y = x[:2]
    else:
        y = x * 2
    return y


def test_arms_give_different_shapes(parity):
    parity(arms_give_different_shapes, calls=EITHER_SIGN)


def arms_give_different_ranks(x):
    if x.sum() > 0:
        y = x.sum()
    else:
        y = x * 2
    return y


def test_arms_give_different_ranks(parity):
    parity(arms_give_different_ranks, calls=EITHER_SIGN)


def arms_give_different_dtypes(x):
    if x.sum() > 0:
        y = x.astype("float64")
    else:
        y = x * 2
    return y


def test_arms_give_different_dtypes(parity):
    parity(arms_give_different_dtypes, calls=EITHER_SIGN)


def arms_give_python_floats(x):
    if x.sum() > 0:
        gain = 0.1
    else:
        gain = 0.7
    return x * gain


def test_arms_give_python_floats(parity):
    parity(arms_give_python_floats, calls=EITHER_SIGN)


def arms_give_an_int_and_a_float(x):
    if x.sum() > 0:
        gain = 2
    else:
        gain = 0.5
    return x * gain


def test_arms_give_an_int_and_a_float(parity):
    parity(arms_give_an_int_and_a_float, calls=EITHER_SIGN)


def arms_give_strings(x):
    if x.sum() > 0:
        name = "up"
    else:
        name = "downward"
    return x * len(name)


def test_arms_give_strings(parity):
    parity(arms_give_strings, calls=EITHER_SIGN)


def arm_leaves_a_name_none(x):
    extra = None
    if x.sum() > 0:
        extra = x * 2
    return x + 1 if extra is None else x + extra


def test_arm_leaves_a_name_none(parity):
    parity(arm_leaves_a_name_none, calls=EITHER_SIGN)


def arms_choose_a_function(x):
    if x.sum() > 0:
        act = paddle.tanh
    else:
        act = paddle.exp
    return act(x)


def test_arms_choose_a_function(parity):
    parity(arms_choose_a_function, calls=EITHER_SIGN)


def arm_swaps_two_names(x, y):
    if x.sum() > y.sum():
        x, y = y, x
    return x - 2 * y


def test_arm_swaps_two_names(parity):
    parity(arm_swaps_two_names, calls=[(X, Y), (Y, X)])


def arm_sets_a_python_flag(x):
    flipped = False
    if x.sum() < 0:
        flipped = True
    return -x if flipped else x * 2


def test_arm_sets_a_python_flag(parity):
    parity(arm_sets_a_python_flag, calls=EITHER_SIGN)


def untaken_arm_would_index_out_of_range(x):
    if x.sum() > 100:
        y = x[7]
    else:
        y = x[0]
    return y


def test_untaken_arm_would_index_out_of_range(parity):
    parity(untaken_arm_would_index_out_of_range, X)


def untaken_arm_would_give_a_nan_gradient(x):
    if x.min() > 0:
        y = x.sqrt()
    else:
        y = x * 2
    return y


def test_untaken_arm_would_give_a_nan_gradient(parity):
    parity(untaken_arm_would_give_a_nan_gradient, X)


def conditional_expression(x):
    return x * 2 if x.sum() > 0 else x - 1


def test_conditional_expression(parity):
    parity(conditional_expression, calls=EITHER_SIGN)


def nested_conditional_expressions(x):
    return x * 3 if x.sum() > 5 else x * 2 if x.sum() > 0 else -x


def test_nested_conditional_expressions(parity):
    parity(nested_conditional_expressions, calls=[(X * 2,), (X,), (-X,)])


def early_return(x):
    if x.sum() > 0:
        return x * 2
    x = x - 1
    return x * x


def test_early_return(parity):
    parity(early_return, calls=EITHER_SIGN)


def early_return_from_a_nested_if(x):
    if x.max() > 3:
        if x.min() < 0:
            return x.abs()
        x = x + 10
    return x * 2


def test_early_return_from_a_nested_if(parity):
    parity(early_return_from_a_nested_if, calls=[(X,), (X + 5,), (-X,)])


def early_return_of_a_pair(x):
    if x.sum() > 0:
        return x * 2, x.sum()
    return x - 1, x.max()


def test_early_return_of_a_pair(parity):
    parity(early_return_of_a_pair, calls=EITHER_SIGN)


def returns_of_different_lengths(x):
    if x.sum() > 0:
        return x * 2, x + 1
    return (x - 1,)


@pytest.mark.modes("ast", "sot")
def test_returns_of_different_lengths(parity):
    parity(returns_of_different_lengths, calls=EITHER_SIGN)


def return_in_one_arm_and_none_in_the_other(x):
    if x.sum() > 0:
        return x * 2


@pytest.mark.modes("ast", "sot")
def test_return_in_one_arm_and_none_in_the_other(parity):
    parity(return_in_one_arm_and_none_in_the_other, calls=EITHER_SIGN)


def branch_on_a_python_argument(x, negate):
    if negate:
        return -x
    return x * 2


def test_branch_on_a_python_argument(parity):
    parity(branch_on_a_python_argument, calls=[(X, True), (X, False)])


def branch_on_the_rank(x):
    if x.ndim == 1:
        x = x.unsqueeze(0)
    return x.sum(axis=1)


def test_branch_on_the_rank(parity):
    parity(branch_on_the_rank, calls=[(X,), (GRID,)])


def branch_on_the_dtype(x):
    if x.dtype == paddle.float32:
        return x * 2
    return x + 1


def test_branch_on_the_dtype(parity):
    parity(branch_on_the_dtype, calls=[(X,), (INTS,)])


def branch_on_a_dynamic_length(x):
    if x.shape[0] > 2:
        return x * 2
    return x + 1


def test_branch_on_a_dynamic_length(parity):
    parity(branch_on_a_dynamic_length, calls=[(X,), (X[:2],)])


def walrus_in_the_condition(x):
    if (total := x.sum()) > 0:
        return x / total
    return x * total


def test_walrus_in_the_condition(parity):
    parity(walrus_in_the_condition, calls=EITHER_SIGN)


def arm_deletes_a_name(x):
    spare = x * 2
    if x.sum() > 0:
        x = x + spare
        del spare
    return x * 3


def test_arm_deletes_a_name(parity):
    parity(arm_deletes_a_name, calls=EITHER_SIGN)


OFFSET = paddle.to_tensor([10.0, 20.0, 30.0])


def doubled_offset():
    return OFFSET * 2.0


def no_offset():
    return paddle.zeros([3])


def cond_reads_a_module_level_tensor(x):
    return x + paddle.static.nn.cond(x.sum() > 0, doubled_offset, no_offset)


def test_cond_reads_a_module_level_tensor(parity):
    parity(cond_reads_a_module_level_tensor, X)


def if_reads_a_module_level_tensor(x):
    if x.sum() > 0:
        x = x + OFFSET
    return x * 2


def test_if_reads_a_module_level_tensor(parity):
    parity(if_reads_a_module_level_tensor, calls=EITHER_SIGN)


def cond_reads_its_closure(x):
    return paddle.static.nn.cond(x.sum() > 0, lambda: x * 2, lambda: x - 1)


@pytest.mark.static
def test_cond_reads_its_closure(parity):
    parity(cond_reads_its_closure, calls=EITHER_SIGN)
