"""All the state that a subject can reach: puts it back, and says what a call wrote to it."""

import copy
import operator
import random
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cache, partial
from types import CellType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
import paddle

from paddlegrid.parity.compat.caches import is_sots_global
from paddlegrid.parity.compat.evidence import StaticFunction
from paddlegrid.parity.compat.tensors import (
    drop_gradient,
    has_values,
    holds,
    layer_bookkeeping,
    overwrite,
)
from paddlegrid.parity.engine.outcomes import Write
from paddlegrid.parity.engine.snapshots import slots_of, snapshot
from paddlegrid.parity.engine.values import NOTHING
from paddlegrid.system.source import is_installed, names_in


class _Link(NamedTuple):
    """Leads from one object to another."""

    value: Any
    #: `None` for what is only restored, since it is compared in another way or is Paddle's own.
    path: str | None
    #: The variable that holds it, after which a layer or a loose tensor is named.
    name: str = ""


class StateSnapshot:
    """Is restored in place, so aliases and closures stay as they were.

    A copy would not do: hooks and closures go on pointing at the original. The search goes from
    the subject through globals, closures, attributes and containers, and stops at the objects of
    installed libraries. Each object is saved one level deep, under the shortest path to it.
    """

    def __init__(self, subject: Any, *others: Any) -> None:
        """Writes are watched only in what `subject` reaches."""
        #: The outermost layers and the loose tensors, by the name through which each was found.
        self.layers: dict[str, Any] = {}
        self.tensors: dict[str, Any] = {}
        #: Every tensor with values that it came to, and every NumPy array.
        self.all_tensors: list[Any] = []
        self.arrays: list[Any] = []
        #: The user's functions that the search came to.
        self.functions: list[FunctionType] = []
        self._values: dict[int, Any] = {}
        self._undo: list[Callable[[], Any]] = []
        self._watched: list[Callable[[], Iterable[Write]]] = []
        seen: dict[int, Any] = {}
        queue = deque([(_Link(subject, "self"), False)])
        queue += ((_Link(other, None), False) for other in others)
        while queue:
            (value, path, name), in_layer = queue.popleft()
            if id(value) in seen or isinstance(value, str | int | float | None):
                continue
            seen[id(value)] = value
            is_layer = isinstance(value, paddle.nn.Layer)
            if not in_layer and (is_layer or isinstance(value, paddle.Tensor)):
                found = self.layers if is_layer else self.tensors
                found[name if name not in found else f"{name}#{len(found)}"] = value
            inside = (in_layer or is_layer) and not isinstance(value, FunctionType)
            queue.extend(
                (link._replace(name=link.name or name), inside) for link in self._save(value, path)
            )

    def restore(self) -> None:
        for undo in self._undo:
            undo()

    def writes(self) -> dict[str, Write]:
        # Several functions may watch one global, and two variables may have one name.
        found: dict[str, Write] = {}
        for write in (write for watch in self._watched for write in watch()):
            path = write.path
            while found.setdefault(path, write).now is not write.now:
                path += "'"
        return found

    def unchanged(self, tensor: Any) -> bool:
        return id(tensor) in self._values and holds(tensor, self._values[id(tensor)])

    def values_of(self, tensor: Any) -> Any:
        return self._values[id(tensor)]

    def _watch(self, path: str | None, before: Any, value: Any, same: Callable[[], Any]) -> None:
        if path is not None:
            self._watched.append(lambda: () if same() else [Write(path, before, value, value)])

    def _save(self, value: Any, path: str | None) -> Iterable[_Link]:
        """Notes how to restore and to watch one object, and gives what it leads to."""
        if isinstance(value, paddle.Tensor):
            if has_values(value):
                self.all_tensors.append(value)
                data = self._values[id(value)] = value.numpy()
                self._undo.append(partial(_put_tensor, value, data, value.stop_gradient))
                self._watch(path, path and snapshot(value), value, partial(holds, value, data))
        elif isinstance(value, np.ndarray):
            self.arrays.append(value)
            if value.flags.writeable:
                data = value.copy()
                self._undo.append(partial(np.copyto, value, data))
                self._watch(path, data, value, lambda: value.tobytes() == data.tobytes())
        elif isinstance(value, dict | list | deque | set | bytearray | tuple):
            return self._save_container(value, path)
        elif isinstance(value, np.random.Generator):
            bits = value.bit_generator
            self._undo.append(partial(setattr, bits, "state", bits.state))
        elif isinstance(value, np.random.RandomState):
            self._undo.append(partial(value.set_state, value.get_state()))
        elif isinstance(value, random.Random) and not isinstance(value, random.SystemRandom):
            self._undo.append(partial(value.setstate, value.getstate()))
        elif isinstance(value, FunctionType):
            return self._save_function(value, path)
        elif isinstance(value, MethodType):
            return _Link(value.__self__, path, "self"), _Link(value.__func__, path)
        elif isinstance(value, partial):
            return (_Link(part, path) for part in (value.func, value.args, value.keywords))
        elif isinstance(value, StaticFunction):
            return [_Link(value.dygraph_function, path)]
        elif isinstance(value, property | staticmethod | classmethod):
            return [_Link(value.fget if isinstance(value, property) else value.__func__, path)]
        elif isinstance(value, type | ModuleType):
            return self._save_namespace(value, path)
        elif isinstance(value, paddle.nn.Layer | SimpleNamespace) or is_users_module(
            type(value).__module__
        ):
            return self._save_object(value, path)
        return ()

    def _save_container(self, value: Any, path: str | None) -> Iterator[_Link]:
        is_dict = isinstance(value, dict)
        if not isinstance(value, tuple):
            items = dict(value) if is_dict else list(value)
            fill = value.update if isinstance(value, dict | set) else value.extend
            self._undo.append(partial(_refill, value, fill, items))
            held = _members(value)
            self._watch(path, path and copy.copy(value), value, partial(_has_members, value, held))
        for key, part in value.items() if is_dict else enumerate(value):
            yield _Link(part, path and f"{path}[{key!r}]", key if isinstance(key, str) else "")

    def _save_variables(
        self,
        owner: Any,
        read: Callable[[], dict[str, Any]],
        put: Callable[[str, Any], None],
        path_of: Callable[[str], str | None],
        cells: Mapping[str, CellType] = {},
    ) -> Iterator[_Link]:
        """`put` deletes a variable when it is given `NOTHING`."""
        saved = read()

        def changes() -> Iterator[tuple[str, Any, Any]]:
            now = read()
            for name in saved | now:
                old, new = saved.get(name, NOTHING), now.get(name, NOTHING)
                # AST adds modules to the globals, and its cached functions go on needing them.
                if old is not new and not (old is NOTHING and isinstance(new, ModuleType)):
                    yield name, old, new

        def undo() -> None:
            for name, old, _ in list(changes()):
                put(name, old)

        def writes() -> Iterator[Write]:
            for name, old, new in changes():
                if (path := path_of(name)) and not isinstance(new, StaticFunction):
                    yield Write(path, old, new, cells.get(name, owner), name)

        self._undo.append(undo)
        self._watched.append(writes)
        return (_Link(part, path_of(name), name) for name, part in saved.items())

    def _save_object(self, value: Any, path: str | None) -> Iterator[_Link]:
        is_layer, is_users = (
            isinstance(value, paddle.nn.Layer),
            is_users_module(type(value).__module__),
        )

        def path_of(name: str) -> str | None:
            paddles = is_layer and (
                name in layer_bookkeeping() or (name[0] == "_" and not is_users)
            )
            return None if paddles or path is None else f"{path}.{name}"

        if is_layer:
            yield from (
                _Link(part, path and f"{path}.{n}", n) for n, part in value.named_children()
            )
        if (table := getattr(value, "__dict__", None)) is not None:
            yield from self._save_variables(value, table.copy, partial(_put_item, table), path_of)
        if hasattr(type(value), "__slots__"):
            yield from self._save_variables(
                value, partial(slots_of, value), partial(_put, value), path_of
            )
        yield _Link(type(value), path)

    def _save_namespace(self, value: type | ModuleType, path: str | None) -> Iterator[_Link]:
        if is_users_module(value.__module__ if isinstance(value, type) else value.__name__):
            yield from self._save_attributes(value, path and value.__name__)
            yield from (_Link(base, path) for base in getattr(value, "__bases__", ()))

    def _save_attributes(self, owner: Any, path: str | None) -> Iterator[_Link]:
        def read() -> dict[str, Any]:
            found = vars(owner).items()
            if isinstance(owner, ModuleType):
                return {name: value for name, value in found if not is_sots_global(name)}
            return {k: v for k, v in found if not k.startswith("__") or isinstance(v, FunctionType)}

        return self._save_variables(
            owner, read, partial(_put, owner), lambda k: path and f"{path}.{k}"
        )

    def _save_function(self, function: FunctionType, path: str | None) -> Iterator[_Link]:
        yield _Link(getattr(function, "__wrapped__", None), path)
        code, table = function.__code__, function.__globals__
        if is_installed(code.co_filename) and not is_users_module(function.__module__):
            return
        self.functions.append(function)
        for defaults in (function.__defaults__, function.__kwdefaults__):
            yield _Link(defaults, path and f"defaults of {function.__name__}")
        cells = dict(zip(code.co_freevars, function.__closure__ or (), strict=True))
        yield from self._save_variables(
            function,
            partial(_read_cells, cells),
            partial(_put_cell, cells),
            lambda k: path and f"closure {k}",
            cells,
        )
        names = dict.fromkeys(names_in(code))
        yield from self._save_variables(
            table,
            lambda: {name: table[name] for name in names if name in table},
            partial(_put_item, table),
            lambda name: path and f"global {name}",
        )
        yield from self._save_attributes(function, path and function.__name__)


@cache
def is_users_module(module: str) -> bool:
    """Whether a module is a test or a model, rather than an installed library."""
    file = getattr(sys.modules.get(module), "__file__", None)
    return bool(file) and not is_installed(str(file))


def _members(container: Any) -> list[Any]:
    return [*container, *container.values()] if isinstance(container, dict) else list(container)


def _has_members(container: Any, members: list[Any]) -> bool:
    now = _members(container)
    return len(now) == len(members) and all(map(operator.is_, now, members))


def _refill(container: Any, fill: Callable[[Any], None], items: Any) -> None:
    container.clear()
    fill(items)


def _put_item(table: dict[str, Any], name: str, value: Any) -> None:
    if value is NOTHING:
        del table[name]
    else:
        table[name] = value


def _put(owner: Any, name: str, value: Any) -> None:
    """Goes round an instance's own `__setattr__`."""
    kind: Any = type if isinstance(owner, type) else object
    if value is NOTHING:
        kind.__delattr__(owner, name)
    else:
        kind.__setattr__(owner, name, value)


def _read_cells(cells: dict[str, CellType]) -> dict[str, Any]:
    found = {}
    for name, cell in cells.items():
        with suppress(ValueError):  # The cell is empty.
            found[name] = cell.cell_contents
    return found


def _put_cell(cells: dict[str, CellType], name: str, value: Any) -> None:
    if value is NOTHING:
        del cells[name].cell_contents
    else:
        cells[name].cell_contents = value


def _put_tensor(tensor: Any, data: Any, stop_gradient: bool) -> None:
    if not holds(tensor, data):
        overwrite(tensor, data)
    if tensor.stop_gradient != stop_gradient:
        tensor.stop_gradient = stop_gradient
    drop_gradient(tensor)
