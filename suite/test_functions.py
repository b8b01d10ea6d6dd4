"""Closures, scopes, decorators, recursion and ways to pass arguments."""

import functools
import sys

import numpy as np
import paddle
import pytest

X = np.array([1.5, -2.25, 3.75], "float32")
Y = np.array([0.5, 4.0, -1.25], "float32")
POSITIVE = np.array([1.0, 2.0, 3.0], "float32")
GRID = np.array([[1.0, -2.0, 3.0], [4.5, 5.0, -6.5]], "float32")
COUNT = np.array(4, "int64")
EITHER_SIGN = [(X,), (-X,)]
THRICE = [(X,), (X,), (X,)]


def closure_reads_a_tensor(x):
    def shifted(y):
        return y + x

    return shifted(x * 2)


@pytest.mark.static
def test_closure_reads_a_tensor(parity):
    parity(closure_reads_a_tensor, X)


def closure_sees_a_later_assignment(x):
    gain = 2

    def scaled():
        return x * gain

    gain = 5
    return scaled()


def test_closure_sees_a_later_assignment(parity):
    parity(closure_sees_a_later_assignment, X)


def lambdas_share_the_loop_variable(x):
    steps = [lambda y: y + i for i in range(3)]
    return steps[0](x) * steps[1](x)


def test_lambdas_share_the_loop_variable(parity):
    parity(lambdas_share_the_loop_variable, X)


def default_binds_the_loop_variable(x):
    steps = []
    for i in range(3):
        steps.append(lambda y, i=i: y + i)
    return steps[0](x) * steps[2](x)


def test_default_binds_the_loop_variable(parity):
    parity(default_binds_the_loop_variable, X)


def nonlocal_rebinds_a_tensor(x):
    def double():
        nonlocal x
        x = x * 2

    double()
    double()
    return x


def test_nonlocal_rebinds_a_tensor(parity):
    parity(nonlocal_rebinds_a_tensor, X)


def nonlocal_written_in_a_tensor_branch(x):
    total = x * 1

    def bump():
        nonlocal total
        total = total + 10

    if x.sum() > 0:
        bump()
    return total


def test_nonlocal_written_in_a_tensor_branch(parity):
    parity(nonlocal_written_in_a_tensor_branch, calls=EITHER_SIGN)


def nonlocal_written_in_a_tensor_loop(x, count):
    total = x * 1

    def bump():
        nonlocal total
        total = total + 10

    for _ in range(count):
        bump()
    return total


def test_nonlocal_written_in_a_tensor_loop(parity):
    parity(nonlocal_written_in_a_tensor_loop, X, COUNT)


def make_counter():
    calls = 0

    def counted(x):
        nonlocal calls
        calls += 1
        return x * calls

    return counted


@pytest.mark.modes("ast", "sot")
def test_closure_counts_its_calls(parity):
    parity(make_counter(), calls=THRICE)


def make_scaler(gain):
    def scaled(x):
        return x * gain

    return scaled


def two_closures_share_their_code(x):
    return make_scaler(2)(x) + make_scaler(5)(x)


def test_two_closures_share_their_code(parity):
    parity(two_closures_share_their_code, X)


CALLS = 0


def global_counts_the_calls(x):
    global CALLS
    CALLS += 1
    return x * CALLS


@pytest.mark.modes("ast", "sot")
def test_global_counts_the_calls(parity):
    parity(global_counts_the_calls, calls=THRICE)


LEVEL = 1


def read_level():
    return LEVEL


def callee_sees_a_global_write(x):
    global LEVEL
    LEVEL = 7
    return x * read_level()


def test_callee_sees_a_global_write(parity):
    parity(callee_sees_a_global_write, X)


def raise_level():
    global LEVEL
    LEVEL = 9


def caller_sees_a_global_write(x):
    raise_level()
    return x * LEVEL


def test_caller_sees_a_global_write(parity):
    parity(caller_sees_a_global_write, X)


def mutable_default_is_shared_by_calls(x, seen=[]):
    seen.append(1)
    return x * len(seen)


@pytest.mark.modes("ast", "sot")
def test_mutable_default_is_shared_by_calls(parity):
    parity(mutable_default_is_shared_by_calls, calls=THRICE)


def with_doubled_result(function):
    @functools.wraps(function)
    def wrapper(x):
        return function(x) * 2

    return wrapper


def with_shifted_input(shift):
    def decorate(function):
        def wrapper(x):
            return function(x + shift)

        return wrapper

    return decorate


@with_doubled_result
def decorator_with_wraps(x):
    return x * x


def test_decorator_with_wraps(parity):
    parity(decorator_with_wraps, X)


@with_shifted_input(3)
def decorator_with_an_argument(x):
    return x * x


def test_decorator_with_an_argument(parity):
    parity(decorator_with_an_argument, X)


@with_doubled_result
@with_shifted_input(1)
def stacked_decorators(x):
    return x * x


def test_stacked_decorators(parity):
    parity(stacked_decorators, X)


def callee_is_decorated(x):
    return decorator_with_wraps(x) + 1


def test_callee_is_decorated(parity):
    parity(callee_is_decorated, X)


def decorator_applied_by_a_call(x):
    return with_doubled_result(paddle.tanh)(x)


def test_decorator_applied_by_a_call(parity):
    parity(decorator_applied_by_a_call, X)


def inner_function_is_decorated(x):
    @with_doubled_result
    def squared(y):
        return y * y

    return squared(x)


def test_inner_function_is_decorated(parity):
    parity(inner_function_is_decorated, X)


@functools.lru_cache
def ramp(size):
    return paddle.arange(size).astype("float32")


def callee_caches_a_tensor(x):
    return x + ramp(3)


def test_callee_caches_a_tensor(parity):
    parity(
        callee_caches_a_tensor,
        calls=[lambda _: ramp.cache_clear(), (X,), (GRID,), lambda _: ramp.cache_clear()],
    )


@functools.singledispatch
def gain_for(value):
    return 1


@gain_for.register(paddle.Tensor)
def gain_for_a_tensor(value):
    return 5


def single_dispatch_on_a_tensor(x):
    return x * gain_for(x)


def test_single_dispatch_on_a_tensor(parity):
    parity(single_dispatch_on_a_tensor, X)


def recursion_on_a_python_depth(x, depth):
    return x if depth == 0 else recursion_on_a_python_depth(x * 2 + 1, depth - 1)


def test_recursion_on_a_python_depth(parity):
    parity(recursion_on_a_python_depth, X, 3)


def recursion_on_a_tensor(x):
    if x.max() > 20:
        return x
    return recursion_on_a_tensor(x * 2)


def test_recursion_on_a_tensor(parity):
    # AST recurses without end here, and takes many seconds to reach the usual limit.
    sys.setrecursionlimit(300)
    parity(recursion_on_a_tensor, POSITIVE)


def recursion_over_a_nested_list(tree):
    if isinstance(tree, list):
        return sum(recursion_over_a_nested_list(part) for part in tree)
    return tree * 2


def test_recursion_over_a_nested_list(parity):
    parity(recursion_over_a_nested_list, [X, [Y, [POSITIVE]]])


def ping(x, depth):
    return pong(x * 2, depth - 1) if depth else x


def pong(x, depth):
    return ping(x + 1, depth - 1) if depth else x


def test_mutual_recursion(parity):
    parity(ping, X, 3)


def variable_positional_arguments(*parts):
    return parts[0] - parts[-1] * len(parts)


def test_variable_positional_arguments(parity):
    parity(variable_positional_arguments, X, Y)


def affine(x, /, gain=2, *, shift=0, **rest):
    return x * gain + shift + len(rest)


def keywords_and_unpacking(x):
    return affine(*[x], **{"shift": x, "other": 1}, gain=3)


@pytest.mark.static
def test_keywords_and_unpacking(parity):
    parity(keywords_and_unpacking, X)


def keyword_only_default(x, *, gain=3):
    return x * gain


def test_keyword_only_default(parity):
    parity(keyword_only_default, X)


def positional_only_parameter(x, /, gain=3):
    return x * gain


def test_positional_only_parameter(parity):
    parity(positional_only_parameter, X)


def partial_inside(x):
    return functools.partial(affine, gain=x, shift=1)(x)


def test_partial_inside(parity):
    parity(partial_inside, X)


def test_lambda_as_the_subject(parity):
    parity(lambda x: x * 2 + 1, X)


def two_lambdas_on_one_line(x):
    first, second = lambda y: y * 2, lambda y: y + 10
    return first(x) * second(x)


def test_two_lambdas_on_one_line(parity):
    parity(two_lambdas_on_one_line, X)


def reduce_with_a_lambda(x, y):
    return functools.reduce(lambda a, b: a * 2 - b, [x, y, x])


def test_reduce_with_a_lambda(parity):
    parity(reduce_with_a_lambda, X, Y)


def arguments_are_evaluated_in_order(x):
    gains = [2, 3]
    return affine(x, shift=gains.pop(), gain=gains.pop())


def test_arguments_are_evaluated_in_order(parity):
    parity(arguments_are_evaluated_in_order, X)


def local_shadows_a_builtin(x):
    len = paddle.tanh
    return len(x)


def test_local_shadows_a_builtin(parity):
    parity(local_shadows_a_builtin, X)


def parameter_named_paddle(x, paddle):
    if x.sum() > 0:
        x = x * paddle
    return x


def test_parameter_named_paddle(parity):
    parity(parameter_named_paddle, X, 3)


def import_inside_the_function(x):
    from math import pi

    return x * pi


def test_import_inside_the_function(parity):
    parity(import_inside_the_function, X)


def locals_names_the_variables(x):
    gain = 3  # noqa: F841
    return x * len(locals())


def test_locals_names_the_variables(parity):
    parity(locals_names_the_variables, X)


def eval_sees_the_locals(x):
    return eval("x * 2") + x


def test_eval_sees_the_locals(parity):
    parity(eval_sees_the_locals, X)


@paddle.jit.to_static
def already_converted(x):
    return x * 2 if x.sum() > 0 else x + 1


def callee_is_already_converted(x):
    return already_converted(x) * 3


def test_callee_is_already_converted(parity):
    parity(callee_is_already_converted, calls=EITHER_SIGN)
