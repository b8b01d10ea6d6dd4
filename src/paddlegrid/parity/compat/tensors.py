"""The values, dtypes and gradients of tensors, and the tensors of layers."""

from functools import cache
from typing import Any

import numpy as np
import paddle
from paddle.base import framework

_STATIC_VALUES = (
    framework.Variable,
    paddle.pir.Value,
    getattr(paddle.pir, "OpResult", paddle.pir.Value),
)


def is_static_value(value: object) -> bool:
    # Paddle makes `isinstance(tensor, Variable)` true in eager mode.
    return issubclass(type(value), _STATIC_VALUES)


def is_parameter(tensor: Any) -> bool:
    return hasattr(tensor, "trainable")


def dtype_name(dtype: object) -> str:
    """`paddle.float32`, which the PIR of 2.6 spells `DataType.FLOAT32`, gives `float32`."""
    return str(dtype).rpartition(".")[2].lower()


def to_numpy(tensor: Any) -> Any:
    """A copy of the values. NumPy has no bfloat16, so that comes as float32."""
    data = tensor.numpy()
    if dtype_name(tensor.dtype) == "bfloat16":
        return widen_bfloat16(data)
    return data


def holds(tensor: Any, data: Any) -> bool:
    """Whether a tensor has these very bits."""
    if not has_values(tensor):
        return False
    now = tensor.numpy()
    if now.shape != data.shape or now.dtype != data.dtype:
        return False
    bits = f"u{min(8, data.itemsize)}"
    return bool(np.array_equal(np.ravel(now).view(bits), np.ravel(data).view(bits)))


def widen_bfloat16(bits: Any) -> Any:
    return np.asarray(bits.astype(np.uint32) << 16).view(np.float32)


def narrow_bfloat16(values: Any) -> Any:
    return np.asarray(np.asarray(values, np.float32).view(np.uint32) >> 16, np.uint16)


def has_values(tensor: Any) -> bool:
    return bool(tensor._is_initialized()) or 0 in tensor.shape


def overwrite(tensor: Any, data: Any) -> None:
    """Gives a tensor its old values and shape back, out of autograd's sight."""
    on_gpu = tensor.place.is_gpu_place()
    place = paddle.CUDAPlace(tensor.place.gpu_device_id()) if on_gpu else paddle.CPUPlace()
    tensor.value().get_tensor().set(data, place)


def fill(tensor: Any, values: Any) -> None:
    """Gives a tensor values of any dtype, in its own. To Paddle, uint16 is a bfloat16's bits."""
    values, dtype = np.asarray(values), tensor.numpy().dtype
    if values.dtype == np.uint16:
        values = widen_bfloat16(values)
    overwrite(tensor, narrow_bfloat16(values) if dtype == np.uint16 else values.astype(dtype))


def gradient_of(tensor: Any) -> Any:
    grad = tensor._grad_ivar()
    if grad is None or not grad._is_initialized():
        return None
    if not grad.is_selected_rows():
        return grad
    dense = np.zeros(tensor.shape, dtype_name(tensor.dtype))
    rows = grad.value().get_selected_rows()
    np.add.at(dense, list(rows.rows()), np.array(rows.get_tensor()))
    return paddle.to_tensor(dense)


def drop_gradient(tensor: Any) -> None:
    if tensor._grad_ivar() is not None:
        tensor.clear_gradient(False)


def own_tensors(layer: Any) -> tuple[dict[str, Any], dict[str, Any]]:
    """The tables that hold a layer's own parameters and buffers."""
    return layer._parameters, layer._buffers


def fused_weights(layer: Any) -> list[Any]:
    """A recurrent layer keeps its parameters in one block of memory too. No operator reads it."""
    return list(vars(layer).get("_flat_weight", ()))


def statistics(layer: Any) -> tuple[Any, Any, int] | None:
    """A BatchNorm's running mean and variance, and its channel axis."""
    if not all(
        isinstance(getattr(layer, name, None), paddle.Tensor) for name in ("_mean", "_variance")
    ):
        return None
    layout = getattr(layer, "_data_format", None) or getattr(layer, "_data_layout", "NCHW")
    return layer._mean, layer._variance, 1 if layout.startswith("NC") else -1


def step_schedule(optimizer: Any) -> None:
    if isinstance(optimizer._learning_rate, paddle.optimizer.lr.LRScheduler):
        optimizer._learning_rate.step()


@cache
def layer_bookkeeping() -> frozenset[str]:
    """The attributes that Paddle itself keeps in a layer, or adds as it converts one."""
    with paddle.utils.unique_name.guard():
        own = vars(paddle.nn.Layer()).keys() - {"training"}
    return frozenset(own | {"forward"})


def hooks_of(layer: Any) -> tuple[list[Any], list[Any]]:
    """Those that run before its `forward`, and those that run after it."""
    return list(layer._forward_pre_hooks.values()), list(layer._forward_post_hooks.values())
