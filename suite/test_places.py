"""Copies between the CPU and a GPU, under each default place."""

import warnings

import numpy as np
import paddle
import pytest

VALUES = np.arange(6, dtype="float32").reshape(1, 2, 3)
DEFAULT_PLACES = ["cpu", pytest.param("gpu", marks=pytest.mark.gpu)]


def to_cpu(x):
    return (x * 2).cpu()


def to_gpu(x):
    return (x * 2).cuda()


def to_gpu_with_options(x):
    return (x * 2).cuda(device_id=0, blocking=False)


def converted_copy(function, default):
    paddle.set_device(default)
    x = paddle.to_tensor(VALUES)
    copy = paddle.jit.to_static(function)(x)
    assert x.place.is_gpu_place() == (default == "gpu")
    np.testing.assert_array_equal(copy.numpy(), VALUES * 2)
    return copy


@pytest.mark.parametrize("default", DEFAULT_PLACES)
def test_copy_to_the_cpu_lands_there(default):
    place = converted_copy(to_cpu, default).place
    assert place.is_cpu_place()


@pytest.mark.gpu
@pytest.mark.parametrize("default", DEFAULT_PLACES)
def test_copy_to_the_gpu_lands_there(default):
    place = converted_copy(to_gpu, default).place
    assert place.is_gpu_place()


@pytest.mark.modes("ast", "sot")
@pytest.mark.parametrize("default", DEFAULT_PLACES)
def test_copy_to_the_cpu_has_eager_gradients(parity, default):
    paddle.set_device(default)
    parity(to_cpu, VALUES, expected=VALUES * 2)


@pytest.mark.gpu
@pytest.mark.modes("ast")
@pytest.mark.parametrize("default", DEFAULT_PLACES)
def test_ast_warns_that_it_ignores_device_id_and_blocking(default):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        place = converted_copy(to_gpu_with_options, default).place
    said = " ".join(str(warning.message) for warning in caught)
    assert "device_id is not supported" in said and "blocking is not supported" in said
    assert place.is_gpu_place()
