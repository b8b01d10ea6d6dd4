"""Remembers all the state that a subject can reach, so that each side starts from the same."""

import random
import sysconfig
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from sys import modules
from types import CodeType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np
import paddle

from paddlegrid.parity import internals

_ABSENT = object()
_INSTALLED = (
    *(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")),
    str(Path(__file__).parent),
)


class Memory:
    """A snapshot that is restored in place, so aliases and closures stay as they were.

    A copy would not do: hooks and closures go on pointing at the original.
    """

    def __init__(self, *roots: Any) -> None:
        #: The outermost layers and the loose tensors, by the name through which each was found.
        self.layers: dict[str, Any] = {}
        self.tensors: dict[str, Any] = {}
        self._values: dict[int, Any] = {}
        self._undo: list[Callable[[], Any]] = []
        seen: dict[int, Any] = {}
        queue = deque(("", root, False) for root in roots)
        while queue:
            name, value, in_layer = queue.popleft()
            if id(value) in seen or isinstance(value, str | int | float | None):
                continue
            seen[id(value)] = value
            is_layer = isinstance(value, paddle.nn.Layer)
            if not in_layer and (is_layer or isinstance(value, paddle.Tensor)):
                found = self.layers if is_layer else self.tensors
                found[name if name not in found else f"{name}#{len(found)}"] = value
            inside = (in_layer or is_layer) and not isinstance(value, FunctionType)
            queue.extend((label or name, part, inside) for label, part in self._save(value))

    def restore(self) -> None:
        for undo in self._undo:
            undo()

    def unchanged(self, tensor: Any) -> bool:
        return id(tensor) in self._values and internals.holds(tensor, self._values[id(tensor)])

    def values_of(self, tensor: Any) -> Any:
        return self._values[id(tensor)]

    def _save(self, value: Any) -> Iterator[tuple[str, Any]]:
        """Notes how to restore one object, and yields what it leads to."""
        if isinstance(value, paddle.Tensor):
            if internals.has_values(value):
                data = self._values[id(value)] = value.numpy()
                self._undo.append(partial(_put_tensor, value, data, value.stop_gradient))
        elif isinstance(value, np.ndarray):
            if value.flags.writeable:
                self._undo.append(partial(np.copyto, value, value.copy()))
        elif isinstance(value, dict):
            self._undo.append(partial(_refill, value, value.update, dict(value)))
            yield from ((key if isinstance(key, str) else "", part) for key, part in value.items())
        elif isinstance(value, list | deque | set | bytearray | tuple):
            if not isinstance(value, tuple):
                fill = value.update if isinstance(value, set) else value.extend
                self._undo.append(partial(_refill, value, fill, list(value)))
            yield from (("", part) for part in value)
        elif isinstance(value, np.random.Generator):
            bits = value.bit_generator
            self._undo.append(partial(setattr, bits, "state", bits.state))
        elif isinstance(value, np.random.RandomState):
            self._undo.append(partial(value.set_state, value.get_state()))
        elif isinstance(value, random.Random) and not isinstance(value, random.SystemRandom):
            self._undo.append(partial(value.setstate, value.getstate()))
        elif isinstance(value, FunctionType):
            yield from self._save_function(value)
        elif isinstance(value, MethodType):
            yield from (("self", value.__self__), ("", value.__func__))
        elif isinstance(value, partial):
            yield from (("", value.func), ("", value.args), ("", value.keywords))
        elif isinstance(value, internals.StaticFunction):
            yield "", value.dygraph_function
        elif isinstance(value, property | staticmethod | classmethod):
            yield "", value.fget if isinstance(value, property) else value.__func__
        elif isinstance(value, type | ModuleType):
            if _is_users(value.__module__ if isinstance(value, type) else value.__name__):
                for name, part in list(vars(value).items()):
                    if callable(part) or not name.startswith("_"):
                        self._undo.append(partial(_put_attribute, value, name, part))
                        yield name, part
                yield from (("", base) for base in getattr(value, "__bases__", ()))
        elif isinstance(value, paddle.nn.Layer | SimpleNamespace) or _is_users(
            type(value).__module__
        ):
            yield from (("", getattr(value, "__dict__", None)), ("", type(value)))
            for name in getattr(type(value), "__slots__", ()):
                if hasattr(value, name):
                    self._undo.append(partial(_put_attribute, value, name, getattr(value, name)))
                    yield name, getattr(value, name)

    def _save_function(self, function: FunctionType) -> Iterator[tuple[str, Any]]:
        yield "", getattr(function, "__wrapped__", None)
        if function.__code__.co_filename.startswith(_INSTALLED) and not _is_users(
            function.__module__
        ):
            return
        yield from (("", function.__defaults__), ("", function.__kwdefaults__))
        for name, cell in zip(
            function.__code__.co_freevars, function.__closure__ or (), strict=True
        ):
            with suppress(ValueError):  # The cell is still empty.
                self._undo.append(partial(setattr, cell, "cell_contents", cell.cell_contents))
                yield name, cell.cell_contents
        for name in _names(function.__code__):
            value = function.__globals__.get(name, _ABSENT)
            self._undo.append(partial(_put_global, function.__globals__, name, value))
            yield name, value
        for name, value in vars(function).items():
            if not name.startswith("__"):
                self._undo.append(partial(_put_attribute, function, name, value))
                yield name, value


@cache
def _is_users(module: str) -> bool:
    """Whether a module is a test or a model, rather than an installed library."""
    if module not in modules:
        return False
    file = getattr(modules[module], "__file__", None)
    return bool(file) and not str(file).startswith(_INSTALLED)


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


def _refill(container: Any, fill: Callable[[Any], None], items: Any) -> None:
    container.clear()
    fill(items)


def _put_global(table: dict[str, Any], name: str, value: Any) -> None:
    if value is not _ABSENT:
        table[name] = value
    elif name != "paddle":  # AST adds this name, and its cached functions go on needing it.
        table.pop(name, None)


def _put_attribute(owner: Any, name: str, value: Any) -> None:
    if vars(owner).get(name) is not value if hasattr(owner, "__dict__") else True:
        (setattr if isinstance(owner, type) else object.__setattr__)(owner, name, value)


def _put_tensor(tensor: Any, data: Any, stop_gradient: bool) -> None:
    if not internals.holds(tensor, data):
        internals.overwrite(tensor, data)
    if tensor.stop_gradient != stop_gradient:
        tensor.stop_gradient = stop_gradient
    internals.drop_gradient(tensor)
