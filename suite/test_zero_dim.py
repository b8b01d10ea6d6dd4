"""0-D tensors in static programs."""

import numpy as np
import paddle
import paddle.nn.functional as F
import pytest

BLOCK = np.arange(120, dtype="float32").reshape(2, 3, 4, 5)
ONE = np.array(1, "int32")


def scalar(value):
    return np.array(value, "float32")


def fetch(*variables):
    executor = paddle.static.Executor()
    executor.run(paddle.static.default_startup_program())
    return executor.run(fetch_list=list(variables))


def assert_scalar(found, value):
    assert found.shape == ()
    np.testing.assert_allclose(found, value, rtol=1e-6)


@pytest.mark.modes("static")
def test_create_global_var():
    paddle.enable_static()
    variable = paddle.static.create_global_var([], 0.5, "float32", persistable=True)
    assert tuple(variable.shape) == ()
    assert_scalar(*fetch(variable), 0.5)


@pytest.mark.modes("static")
def test_create_parameter():
    paddle.enable_static()
    quarter = paddle.nn.initializer.Constant(0.25)
    parameter = paddle.create_parameter([], "float32", default_initializer=quarter)
    assert tuple(parameter.shape) == ()
    assert_scalar(*fetch(parameter * 2), 0.5)


def item_at_ints(block):
    return block[1, 2, 3, 4]


@pytest.mark.static
def test_getitem_with_an_int_for_every_axis(parity):
    parity(item_at_ints, BLOCK, expected=119.0)


def plane_at_tensors(block, index):
    return block[index, index]


@pytest.mark.static
def test_getitem_with_zero_dim_indices_drops_their_axes(parity):
    parity(plane_at_tensors, BLOCK, ONE, expected=BLOCK[1, 1])


def item_with_a_new_axis(block):
    return block[1, 2, None, 3, 4]


@pytest.mark.static
def test_getitem_with_none_keeps_one_axis(parity):
    parity(item_with_a_new_axis, BLOCK, expected=[119.0])


def setitem_and_gradients(index, value, *more):
    """Doubles a block, sets a part of it, and differentiates the sum."""
    block = paddle.assign(BLOCK)
    block.stop_gradient = False
    out = paddle.static.setitem(block * 2, index, value)
    return fetch(out, *paddle.static.gradients(out.sum(), [block, *more]))


def assert_set(out, gradient, index, value):
    expected, slope = BLOCK * 2, np.full_like(BLOCK, 2)
    expected[index], slope[index] = value, 0
    np.testing.assert_array_equal(out, expected, strict=True)
    np.testing.assert_array_equal(gradient, slope, strict=True)


@pytest.mark.modes("static")
def test_setitem_with_an_int_for_every_axis():
    paddle.enable_static()
    assert_set(*setitem_and_gradients((1, 2, 3, 4), 10), (1, 2, 3, 4), 10)


@pytest.mark.modes("static")
def test_setitem_with_zero_dim_indices():
    paddle.enable_static()
    index = paddle.full([], 1, "int32")
    assert_set(*setitem_and_gradients((index, index), 0.5), (1, 1), 0.5)


@pytest.mark.modes("static")
def test_setitem_broadcasts_a_tensor_value():
    paddle.enable_static()
    value = paddle.full([4, 5], 5.0)
    value.stop_gradient = False
    out, gradient, of_value = setitem_and_gradients(paddle.full([], 1, "int32"), value, value)
    assert_set(out, gradient, 1, 5)
    np.testing.assert_array_equal(of_value, np.full((4, 5), 3, "float32"), strict=True)


def expanded(x):
    return paddle.expand(x, []), paddle.expand(x, [1]), paddle.expand(x, [3, 3])


@pytest.mark.static
def test_expand(parity):
    parity(expanded, scalar(1.5), expected=(1.5, [1.5], np.full((3, 3), 1.5)))


def pair_as_complex(pair):
    return paddle.as_complex(pair)


@pytest.mark.static
def test_as_complex(parity):
    parity(pair_as_complex, np.array([1.5, -2.0], "float32"), expected=1.5 - 2j)


SCORES = np.array([[0.9, 0.1], [0.6, 0.4], [0.65, 0.35], [0.2, 0.8]], "float32")
LABELS = np.array([[0], [0], [1], [1]], "int64")


@pytest.mark.modes("static")
def test_accuracy():
    paddle.enable_static()
    accuracy = paddle.static.accuracy(paddle.assign(SCORES), paddle.assign(LABELS), k=1)
    assert_scalar(*fetch(accuracy), 0.75)


@pytest.mark.modes("static")
def test_auc():
    paddle.enable_static()
    # Three of the four pairs of a positive and a negative are in the right order.
    area = paddle.static.auc(paddle.assign(SCORES), paddle.assign(LABELS))[0]
    assert_scalar(*fetch(area), 0.75)


def deviation(x):
    return paddle.std(x, unbiased=False)


@pytest.mark.static
def test_std_of_a_vector_is_zero_dim(parity):
    parity(deviation, np.array([1.0, 5.0], "float32"), expected=2.0)


@pytest.mark.static
def test_std_of_a_zero_dim_tensor(parity):
    parity(deviation, scalar(1.5), expected=0.0, grad=False)


def leaky(x, slope):
    return F.prelu(x, slope)


@pytest.mark.static
def test_functional_prelu(parity):
    calls = [(scalar(-2), scalar(0.25)), (scalar(3), scalar(0.25))]
    parity(leaky, calls=calls, expected=[-0.5, 3.0])


@pytest.mark.modes("static")
def test_static_prelu():
    paddle.enable_static()
    x = paddle.full([], -2.0)
    x.stop_gradient = False
    out = paddle.static.nn.prelu(x, "all")
    value, slope = fetch(out, *paddle.static.gradients(out, [x]))
    assert_scalar(value, -0.5)
    assert_scalar(slope, 0.25)


def doubled_until_ten(i, x):
    return paddle.static.nn.while_loop(lambda i, x: i < 10, lambda i, x: (i + 3, x * 2), [i, x])


@pytest.mark.static
def test_while_loop(parity):
    parity(doubled_until_ten, np.array(1, "int64"), scalar(1.5), expected=[10, 12.0])
