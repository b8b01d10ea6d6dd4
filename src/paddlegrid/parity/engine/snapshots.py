"""Turns arguments into tensors, and live results into snapshots."""

import copy
import dataclasses
import os
from collections import OrderedDict, deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from enum import Enum
from types import FunctionType, MemberDescriptorType, ModuleType
from typing import Any

import numpy as np
import paddle

from paddlegrid.parity.compat.tensors import (
    dtype_name,
    has_values,
    is_static_value,
    to_numpy,
    widen_bfloat16,
)
from paddlegrid.parity.engine.values import Array, Group, Other

_DEPTH_LIMIT = 50


def is_array(value: Any) -> bool:
    return isinstance(value, np.ndarray | paddle.Tensor)


def map_arrays(value: Any, convert: Callable[[Any], Any]) -> Any:
    """A copy of the arguments with each array converted. What was one object stays one."""
    done: dict[int, Any] = {}

    def visit(part: Any) -> Any:
        if id(part) not in done:
            done[id(part)] = rebuild(part)
        return done[id(part)]

    def rebuild(part: Any) -> Any:
        if is_array(part):
            return convert(part)
        if isinstance(part, tuple | list):
            items = [visit(item) for item in part]
            return type(part)(*items) if hasattr(part, "_fields") else type(part)(items)
        if isinstance(part, dict):
            clone = copy.copy(part)
            for key, item in part.items():
                clone[key] = visit(item)
            return clone
        return part

    return visit(value)


def arrays_in(value: Any) -> Iterator[Any]:
    """Those that `map_arrays` converts, in its order. An array inside any other object is none."""
    if is_array(value):
        yield value
    elif isinstance(value, tuple | list | dict):
        for part in value.values() if isinstance(value, dict) else value:
            yield from arrays_in(part)


def _parts(value: Any) -> dict[str, Any] | None:
    if isinstance(value, tuple) and hasattr(value, "_fields"):
        return {f".{name}": part for name, part in zip(value._fields, value, strict=True)}
    if isinstance(value, tuple | list | deque):
        return {f"[{index}]": part for index, part in enumerate(value)}
    if isinstance(value, Mapping):
        return {f"[{key!r}]": part for key, part in value.items()}
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {f".{field.name}": getattr(value, field.name) for field in dataclasses.fields(value)}
    # A path, for one, keeps caches in its slots, and says all there is in its `repr`.
    code = isinstance(
        value, type | FunctionType | ModuleType | Enum | paddle.nn.Layer | os.PathLike
    )
    if code or is_array(value) or is_static_value(value) or isinstance(value, BaseException):
        return None
    if type(value).__module__.startswith("paddle."):
        return None
    attributes = {**getattr(value, "__dict__", {}), **slots_of(value)}
    return {f".{name}": part for name, part in attributes.items()} or None


def slots_of(value: Any) -> dict[str, Any]:
    """The slots that are set, those of base classes included."""
    owners = (owner for owner in type(value).__mro__ if "__slots__" in vars(owner))
    found = {}
    for name, slot in (item for owner in owners for item in vars(owner).items()):
        if isinstance(slot, MemberDescriptorType):
            with suppress(AttributeError):
                found[name] = slot.__get__(value)
    return found


def walk(value: Any, where: str = "", depth: int = 0) -> Iterator[tuple[str, Any]]:
    """Every leaf, with the path to it."""
    if depth > _DEPTH_LIMIT or (parts := _parts(value)) is None:
        yield where, value
    else:
        for key, part in parts.items():
            yield from walk(part, where + key, depth + 1)


def snapshot(
    value: Any, fetched: Mapping[int, Array] | None = None, above: tuple[int, ...] = ()
) -> Any:
    """What the judge works on: a copy that nothing can change later.

    `fetched` holds the values of static variables, by their `id`.
    """
    if isinstance(value, paddle.Tensor):
        if not has_values(value):
            return Other("a tensor with no storage")
        if 0 in value.shape:  # It has no storage, and in some releases no place either.
            return Array(np.zeros(value.shape), dtype_name(value.dtype))
        place = str(value.place).removeprefix("Place(").removesuffix(")")
        return Array(to_numpy(value), dtype_name(value.dtype), place)
    if isinstance(value, np.ndarray):
        return Array(value.copy(), str(value.dtype), "numpy")
    if isinstance(value, Array | Other):
        return value
    if isinstance(value, np.generic):
        return value.item()
    if value is None or type(value) in (bool, int, float, complex, str, bytes):
        return value
    if isinstance(value, int) and type(value).__module__.startswith("paddle"):
        return int(value)  # `Tensor.size` is an int that can also be called.
    if is_static_value(value):
        return (fetched or {}).get(id(value), Other("a static-graph variable, with no value"))
    if id(value) in above:
        return Other("itself")
    if (parts := _parts(value)) is not None:
        # paddle.Size, for one, is a list by another name.
        is_paddles = type(value).__module__.partition(".")[0] == "paddle"
        kind = "list" if is_paddles and isinstance(value, list) else type(value).__name__
        copies = {key: snapshot(part, fetched, (*above, id(value))) for key, part in parts.items()}
        return Group(
            kind, copies, isinstance(value, OrderedDict), is_paddles and isinstance(value, tuple)
        )
    if isinstance(value, set | frozenset):
        return Other(f"{type(value).__name__}({sorted(map(repr, value))})")
    text = repr(value)
    if " at 0x" in text or isinstance(value, paddle.nn.Layer):
        return Other(type(value).__name__, opaque=True)
    return Other(text)


def fetched_array(data: Any) -> Array:
    """What an Executor or a Predictor returned. Paddle hands out bfloat16 as uint16."""
    data = np.array(data)
    if data.dtype == np.uint16:
        return Array(widen_bfloat16(data), "bfloat16")
    return Array(data, str(data.dtype))


def differentiable(dtype: object) -> bool:
    return dtype_name(dtype).startswith(("float", "bfloat", "complex"))


def cotangent(where: str, shape: Any, dtype: object) -> Any:
    """Random weights for one output. Those of `sum()` would hide a permuted gradient."""
    name = dtype_name(dtype)
    size = (*shape, 2) if name.startswith("complex") else tuple(shape)
    weights = np.random.default_rng(list(where.encode()) or [0]).uniform(0.5, 1.5, size)
    return np.asarray(weights, "float64" if name in ("float64", "complex128") else "float32")


def as_real(tensor: Any) -> Any:
    """The tensor in the dtype and the shape of its cotangent."""
    name = dtype_name(tensor.dtype)
    if name.startswith("complex"):
        return paddle.as_real(tensor)
    return tensor if name in ("float32", "float64") else tensor.astype("float32")
