"""Tensor methods that mean something special in a graph, and dtype predicates."""

import numpy as np
import paddle
import pytest

X = np.array([1.5, -2.25, 3.75], "float32")
GRID = np.array([[1.0, -2.0, 3.0], [4.5, 5.0, -6.5]], "float32")


def clone_keeps_values_and_gradient(x):
    return x.clone()


@pytest.mark.static
def test_clone_keeps_values_and_gradient(parity):
    parity(clone_keeps_values_and_gradient, X, expected=X)


def item_of_one_element(x):
    return (x * 2).item()


def test_item_of_one_element(parity):
    parity(item_of_one_element, np.array([1.5], "float32"), expected=3.0)


def item_at_an_index(grid):
    return grid * 2, grid.item(1, 2)


def test_item_at_an_index(parity):
    parity(item_at_an_index, GRID, grad=False, expected=(GRID * 2, -6.5))


def size_counts_the_elements(grid):
    return grid * 2, grid.size


@pytest.mark.static
def test_size_counts_the_elements(parity):
    parity(size_counts_the_elements, GRID, expected=(GRID * 2, 6))


def numel_is_a_tensor(x):
    return x + 1, x.numel()


def test_numel_is_a_tensor(parity):
    parity(numel_is_a_tensor, X, expected=(X + 1, 3))


def true_division_of_integers(x, y):
    return x / y


@pytest.mark.static
def test_true_division_of_integers(parity):
    parity(
        true_division_of_integers, np.array([3], "int64"), np.array([4], "int64"), expected=[0.75]
    )


def clear_gradient_inside(x):
    y = x * 2
    y.clear_gradient()
    return y


@pytest.mark.modes("ast")
def test_ast_refuses_an_eager_only_method():
    x = paddle.ones([2, 2])
    np.testing.assert_array_equal(clear_gradient_inside(x).numpy(), np.full((2, 2), 2))
    with pytest.raises(AssertionError, match=r"(?i)dy(namic )?graph"):
        paddle.jit.to_static(clear_gradient_inside)(x)


@pytest.mark.modes("sot")
def test_sot_runs_an_eager_only_method(parity):
    parity(clear_gradient_inside, X)


def with_is_integer(x):
    return x.astype("float32"), paddle.is_integer(x)


INTEGERS = ["uint8", "int8", "int16", "int32", "int64"]
OTHERS = ["bool", "float16", "bfloat16", "float32", "float64", "complex64", "complex128"]


@pytest.mark.static
@pytest.mark.parametrize("dtype", INTEGERS + OTHERS)
def test_is_integer(parity, dtype):
    x = paddle.ones([2]).astype(dtype)
    parity(with_is_integer, x, grad=False, expected=([1.0, 1.0], dtype in INTEGERS))


def dtype_predicates(x):
    return x * 2, paddle.is_floating_point(x), paddle.is_complex(x), paddle.is_tensor(x)


@pytest.mark.static
def test_dtype_predicates(parity):
    parity(dtype_predicates, X, expected=(X * 2, True, False, True))


def rank_and_element_size(grid):
    return grid * 2, grid.dim(), grid.element_size()


def test_rank_and_element_size(parity):
    parity(rank_and_element_size, GRID, expected=(GRID * 2, 2, 4))
