"""Exceptions, with and assert."""

import contextlib

import numpy as np
import paddle
import pytest

X = np.array([1.5, -2.25, 3.75], "float32")
EITHER_SIGN = [(X,), (-X,)]


def except_handles_a_python_error(x):
    try:
        gain = {}["gain"]
    except KeyError:
        gain = 3
    return x * gain


def test_except_handles_a_python_error(parity):
    parity(except_handles_a_python_error, X)


def except_handles_a_shape_error(x):
    try:
        y = x.reshape([2, 2])
    except ValueError:
        y = x * 2
    return y


def test_except_handles_a_shape_error(parity):
    parity(except_handles_a_shape_error, X)


def except_handles_a_bad_index_in_the_data(x, index):
    try:
        y = paddle.gather(x, index)
    except (IndexError, ValueError):
        y = x[:1] * 0
    return y


def test_except_handles_a_bad_index_in_the_data(parity):
    parity(except_handles_a_bad_index_in_the_data, X, np.array([9], "int64"))


def work_before_the_raise_is_kept(x):
    try:
        x = x * 2
        raise ValueError("halfway")
    except ValueError:
        x = x + 1
    return x


def test_work_before_the_raise_is_kept(parity):
    parity(work_before_the_raise_is_kept, X)


def else_runs_when_nothing_is_raised(x):
    try:
        x = x * 2
    except ValueError:
        x = x - 100
    else:
        x = x + 1
    return x


def test_else_runs_when_nothing_is_raised(parity):
    parity(else_runs_when_nothing_is_raised, X)


def finally_runs_after_a_return(x):
    held = [x * 2]
    try:
        return held
    finally:
        held.append(x + 1)


def test_finally_runs_after_a_return(parity):
    parity(finally_runs_after_a_return, X)


def return_in_finally_wins(x):
    try:
        return x * 2
    finally:
        return x + 1


@pytest.mark.time_limit(3)
def test_return_in_finally_wins(parity):
    parity(return_in_finally_wins, X)


def return_in_try_skips_the_else(x):
    try:
        return x * 2
    except ValueError:
        pass
    else:
        return x + 1


def test_return_in_try_skips_the_else(parity):
    parity(return_in_try_skips_the_else, X)


def finally_runs_on_continue(x):
    for i in range(3):
        try:
            if i == 1:
                continue
            x = x * 2
        finally:
            x = x + 1
    return x


def test_finally_runs_on_continue(parity):
    parity(finally_runs_on_continue, X)


def break_inside_try(x):
    for i in range(4):
        try:
            if i == 2:
                break
            x = x * 2
        except ValueError:
            x = x - 100
        else:
            x = x + 1
    return x


def test_break_inside_try(parity):
    parity(break_inside_try, X)


def raise_under_a_false_tensor_condition(x):
    if x.sum() > 100:
        raise ValueError("too large")
    return x * 2


def test_raise_under_a_false_tensor_condition(parity):
    parity(raise_under_a_false_tensor_condition, X)


def test_raise_under_a_true_tensor_condition(parity):
    parity(raise_under_a_false_tensor_condition, X * 100, raises=ValueError)


def raise_caught_outside_a_tensor_if(x):
    try:
        if x.sum() < 0:
            raise ValueError("negative")
        y = x * 2
    except ValueError:
        y = x + 1
    return y


def test_raise_caught_outside_a_tensor_if(parity):
    parity(raise_caught_outside_a_tensor_if, calls=EITHER_SIGN)


def raise_on_a_python_argument(x, gain):
    if gain < 0:
        raise ValueError("the gain is negative")
    return x * gain


def test_raise_on_a_python_argument(parity):
    parity(raise_on_a_python_argument, calls=[(X, 2), (X, -1), (X, 3)], raises=ValueError)


class RejectedError(Exception):
    pass


def own_exception_type_reaches_the_caller(x):
    raise RejectedError(f"rank {x.ndim}")


def test_own_exception_type_reaches_the_caller(parity):
    parity(own_exception_type_reaches_the_caller, X, raises=RejectedError)


def exception_carries_a_tensor(x):
    try:
        raise RejectedError(x * 2)
    except RejectedError as error:
        return error.args[0] + 1


def test_exception_carries_a_tensor(parity):
    parity(exception_carries_a_tensor, X)


def reraise_from_a_handler(x):
    try:
        try:
            raise KeyError("inner")
        except KeyError as error:
            raise RejectedError from error
    except RejectedError as error:
        return x * len(error.__cause__.args[0])


def test_reraise_from_a_handler(parity):
    parity(reraise_from_a_handler, X)


def reject(x):
    raise RejectedError("no")


def error_from_a_callee_is_caught(x):
    try:
        return reject(x * 2)
    except RejectedError:
        return x + 1


def test_error_from_a_callee_is_caught(parity):
    parity(error_from_a_callee_is_caught, X)


def exception_group_is_split(x):
    try:
        raise ExceptionGroup("both", [KeyError(), ValueError()])
    except* KeyError:
        x = x * 2
    except* ValueError:
        x = x + 1
    return x


def test_exception_group_is_split(parity):
    parity(exception_group_is_split, X)


def division_of_python_numbers_by_zero(x, parts):
    return x * (1 / parts)


def test_division_of_python_numbers_by_zero(parity):
    parity(division_of_python_numbers_by_zero, X, 0, raises=ZeroDivisionError)


def assert_on_a_tensor(x):
    assert x.sum() > 0
    return x * 2


def test_assert_on_a_tensor_holds(parity):
    parity(assert_on_a_tensor, X)


def test_assert_on_a_tensor_fails(parity):
    parity(assert_on_a_tensor, -X, raises=AssertionError)


def assert_keeps_its_message(x):
    assert x.ndim == 2, "a matrix is needed"
    return x * 2


def test_assert_keeps_its_message(parity):
    parity(assert_keeps_its_message, X, raises=AssertionError)


def assert_message_is_lazy(x, names):
    assert not names, names[0]
    return x * 2


def test_assert_message_is_lazy(parity):
    parity(assert_message_is_lazy, X, [])


def failed_tensor_assert_is_caught(x):
    try:
        assert x.sum() > 100
    except AssertionError:
        return x + 1
    return x * 2


def test_failed_tensor_assert_is_caught(parity):
    parity(failed_tensor_assert_is_caught, X)


class Gain:
    def __init__(self):
        self.value = 1

    def __enter__(self):
        self.value = 5
        return self

    def __exit__(self, kind, error, traceback):
        self.value = 2
        return kind is RejectedError


def with_enters_and_exits(x):
    with Gain() as gain:
        x = x * gain.value
    return x + gain.value


def test_with_enters_and_exits(parity):
    parity(with_enters_and_exits, X)


def with_swallows_an_exception(x):
    with Gain():
        x = x * 2
        raise RejectedError
    return x + 1


def test_with_swallows_an_exception(parity):
    parity(with_swallows_an_exception, X)


def tensor_branch_returns_from_a_with(x):
    with Gain() as gain:
        if x.sum() > 0:
            return x * gain.value
    return x * gain.value


def test_tensor_branch_returns_from_a_with(parity):
    parity(tensor_branch_returns_from_a_with, calls=EITHER_SIGN)


@contextlib.contextmanager
def doubled(box):
    box[0] = box[0] * 2
    yield box[0]
    box[0] = box[0] + 1


def generator_based_context_manager(x):
    box = [x]
    with doubled(box) as inside:
        y = inside * 3
    return y, box[0]


def test_generator_based_context_manager(parity):
    parity(generator_based_context_manager, X)


def suppress_ends_the_block(x):
    with contextlib.suppress(IndexError):
        x = x * 2
        x = x * [][0]
    return x + 1


def test_suppress_ends_the_block(parity):
    parity(suppress_ends_the_block, X)
