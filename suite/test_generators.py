"""Generators and comprehensions."""

import itertools
import operator

import numpy as np
import paddle
import pytest

X = np.array([1.5, -2.25, 3.75], "float32")
Y = np.array([0.5, 4.0, -1.25], "float32")
GRID = np.array([[1.0, -2.0, 3.0], [4.5, 5.0, -6.5]], "float32")
COUNT = np.array(4, "int64")
EITHER_SIGN = [(X,), (-X,)]


def powers(x, count):
    for _ in range(count):
        yield x
        x = x * x


def generator_is_consumed_by_a_loop(x):
    total = paddle.zeros([3])
    for power in powers(x, 3):
        total = total + power
    return total


def test_generator_is_consumed_by_a_loop(parity):
    parity(generator_is_consumed_by_a_loop, X)


def generator_is_advanced_by_next(x):
    source = powers(x, 3)
    next(source)
    return next(source) + next(source)


def test_generator_is_advanced_by_next(parity):
    parity(generator_is_advanced_by_next, X)


def generator_is_spent_after_one_pass(x):
    source = powers(x, 2)
    first = list(source)
    return first[-1] + len(list(source))


def test_generator_is_spent_after_one_pass(parity):
    parity(generator_is_spent_after_one_pass, X)


def chained_powers(x):
    yield x + 1
    yield from powers(x, 2)


def yield_from_another_generator(x):
    return paddle.stack(list(chained_powers(x)))


def test_yield_from_another_generator(parity):
    parity(yield_from_another_generator, X)


def running_total(total):
    while True:
        total = total + (yield total)


def send_into_a_generator(x):
    adder = running_total(x)
    next(adder)
    adder.send(x * 2)
    return adder.send(x * x)


def test_send_into_a_generator(parity):
    parity(send_into_a_generator, X)


def positive_items(x):
    for i in range(3):
        if x[i] > 0:
            yield x[i]


def generator_branches_on_a_tensor(x):
    return sum(positive_items(x))


def test_generator_branches_on_a_tensor(parity):
    parity(generator_branches_on_a_tensor, calls=EITHER_SIGN)


def stops_early(x):
    yield x * 2
    if x.ndim == 1:
        return
    yield x * 100


def return_ends_a_generator(x):
    return paddle.stack(list(stops_early(x)))


def test_return_ends_a_generator(parity):
    parity(return_ends_a_generator, X)


def generator_expression_is_lazy(x):
    gain = 2
    scaled = (x * gain for _ in range(1))
    gain = 5
    return next(scaled)


def test_generator_expression_is_lazy(parity):
    parity(generator_expression_is_lazy, X)


def list_comprehension_over_a_tensor(grid):
    return paddle.stack([row * 2 for row in grid])


def test_list_comprehension_over_a_tensor(parity):
    parity(list_comprehension_over_a_tensor, GRID)


def comprehension_filters_on_a_tensor(x):
    return paddle.stack([x[i] for i in range(3) if x[i] > 0])


def test_comprehension_filters_on_a_tensor(parity):
    parity(comprehension_filters_on_a_tensor, calls=EITHER_SIGN)


def comprehension_with_a_tensor_conditional(x):
    return paddle.stack([x[i] * 2 if x[i] > 0 else -x[i] for i in range(3)])


def test_comprehension_with_a_tensor_conditional(parity):
    parity(comprehension_with_a_tensor_conditional, calls=EITHER_SIGN)


def comprehension_over_a_tensor_range(x, count):
    return paddle.stack([x * (i + 1) for i in range(count)])


@pytest.mark.time_limit(3)
def test_comprehension_over_a_tensor_range(parity):
    parity(comprehension_over_a_tensor_range, X, COUNT)


def comprehension_with_two_loops(grid):
    return paddle.stack([grid[i, j] * (i + j) for i in range(2) for j in range(i, 3)])


def test_comprehension_with_two_loops(parity):
    parity(comprehension_with_two_loops, GRID)


def comprehension_variable_does_not_leak(x):
    i = 10
    parts = [x * i for i in range(2)]
    return parts[1] + i


def test_comprehension_variable_does_not_leak(parity):
    parity(comprehension_variable_does_not_leak, X)


def comprehension_inside_a_tensor_branch(x):
    i = 10
    if x.sum() > 0:
        x = sum([x * i for i in range(3)])
    return x + i


def test_comprehension_inside_a_tensor_branch(parity):
    parity(comprehension_inside_a_tensor_branch, calls=EITHER_SIGN)


def walrus_leaks_from_a_comprehension(x):
    parts = [x := x * 2 for _ in range(3)]
    return parts[0] + x


def test_walrus_leaks_from_a_comprehension(parity):
    parity(walrus_leaks_from_a_comprehension, X)


def dict_comprehension(x):
    return {name: x * gain for name, gain in [("b", 2), ("a", 3)]}


def test_dict_comprehension(parity):
    parity(dict_comprehension, X)


def set_comprehension(x):
    return x * len({size % 2 for size in (1, 2, 3, x.shape[0])})


def test_set_comprehension(parity):
    parity(set_comprehension, X)


def itertools_accumulates_tensors(x, y):
    return list(itertools.accumulate([x, y, x], operator.mul))


def test_itertools_accumulates_tensors(parity):
    parity(itertools_accumulates_tensors, X, Y)


def itertools_product_of_tensors(x, y):
    return paddle.stack([a * b for a, b in itertools.product([x, y], repeat=2)])


def test_itertools_product_of_tensors(parity):
    parity(itertools_product_of_tensors, X, Y)
