"""Finds the code that leads to a live object: `LOG`, `@.head.weight`, `f.__defaults__[0]`."""

import keyword
from collections import deque
from collections.abc import Iterable, Iterator
from functools import cached_property, partial
from types import CellType, FrameType, FunctionType, MethodType, ModuleType
from typing import Any

import paddle

from paddlegrid.parity.compat.evidence import StaticFunction
from paddlegrid.parity.compat.tensors import own_tensors
from paddlegrid.parity.engine.outcomes import Write
from paddlegrid.parity.engine.snapshots import slots_of
from paddlegrid.parity.engine.state import is_users_module
from paddlegrid.parity.engine.subject import Subject
from paddlegrid.parity.recording.literals import literal
from paddlegrid.schema.recipes import SUBJECT
from paddlegrid.system.source import names_in

_MOST_OBJECTS = 50_000


class ObstacleError(Exception):
    """Something has no code."""


class Places:
    """Prefers a global to a variable of the test's, and that to a part of the subject.

    So what is named through the subject is the subject's alone, and a new subject has it anew.
    """

    def __init__(self, subject: Subject, caller: FrameType) -> None:
        self._subject, self._caller = subject, caller

    @cached_property
    def globals(self) -> dict[str, Any]:
        """Those that the test or the subject's code mentions."""
        users = [(self._caller.f_code, self._caller.f_globals)]
        users += [(one.__code__, one.__globals__) for one in self._subject.state.functions]
        return {n: table[n] for code, table in users for n in names_in(code) if n in table}

    def has(self, value: Any) -> bool:
        return value is self._subject.code or id(value) in self._found

    def of(self, value: Any) -> str:
        if value is self._subject.code:
            return SUBJECT
        if id(value) not in self._found:
            raise ObstacleError(f"no name leads to a {type(value).__name__} that it uses")
        return self._found[id(value)][0]

    def of_write(self, write: Write) -> str:
        if not write.name:
            return self.of(write.owner)
        if isinstance(write.owner, dict):
            return write.name
        if isinstance(write.owner, CellType):
            return f"{self.of(write.owner)}.cell_contents"
        if not _is_name(write.name):
            raise ObstacleError("it writes to an attribute whose name is no identifier")
        return f"{self.of(write.owner)}.{write.name}"

    @cached_property
    def _found(self) -> dict[int, tuple[str, Any]]:
        code = self._subject.code
        found: dict[int, tuple[str, Any]] = {id(code): (SUBJECT, code)}
        variables = [item for item in self._caller.f_locals.items() if _is_name(item[0])]
        for roots in (self.globals.items(), variables, _links(SUBJECT, code)):
            queue = deque(roots)
            while queue and len(found) < _MOST_OBJECTS:
                place, value = queue.popleft()
                if id(value) not in found and not isinstance(value, str | int | float | None):
                    found[id(value)] = place, value
                    queue.extend(_links(place, value))
        return found


def _links(place: str, value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict):
        yield from ((f"{place}[{code}]", v) for k, v in value.items() if (code := literal(k)))
    elif isinstance(value, list | tuple | deque):
        yield from ((f"{place}[{index}]", part) for index, part in enumerate(value))
    elif isinstance(value, FunctionType):
        yield from _attributes(place, vars(value).items())
        yield from _named(place, value, "__closure__", "__defaults__", "__kwdefaults__")
    elif isinstance(value, CellType):
        yield from _named(place, value, "cell_contents")
    elif isinstance(value, MethodType):
        yield from _named(place, value, "__self__", "__func__")
    elif isinstance(value, partial):
        yield from _named(place, value, "func", "args", "keywords")
    elif isinstance(value, StaticFunction):
        yield from _named(place, value, "dygraph_function")
    elif isinstance(value, paddle.nn.Layer):
        yield from _parts_of_layer(place, value)
        yield from _parts_of_object(place, value)
    elif isinstance(value, type | ModuleType):
        if is_users_module(value.__module__ if isinstance(value, type) else value.__name__):
            yield from _attributes(place, vars(value).items())
            yield from _named(place, value, "__bases__")
    elif is_users_module(type(value).__module__) or type(value).__name__ == "SimpleNamespace":
        yield from _parts_of_object(place, value)


def _parts_of_layer(place: str, layer: Any) -> Iterator[tuple[str, Any]]:
    for table in (dict(layer.named_children()), *own_tensors(layer)):
        for name, part in table.items():
            if _is_name(name):
                yield f"{place}.{name}", part
            elif hasattr(layer, "__getitem__"):
                is_index = name.isdigit() and not hasattr(layer, "keys")
                yield f"{place}[{int(name) if is_index else repr(name)}]", part
            else:
                yield f"{place}.__getattr__({name!r})", part


def _parts_of_object(place: str, value: Any) -> Iterator[tuple[str, Any]]:
    yield from _attributes(place, {**getattr(value, "__dict__", {}), **slots_of(value)}.items())
    yield f"{place}.__class__", type(value)


def _attributes(place: str, items: Iterable[tuple[str, Any]]) -> Iterator[tuple[str, Any]]:
    for name, part in list(items):
        if _is_name(name) and (not name.startswith("__") or callable(part)):
            plain = part.__func__ if isinstance(part, staticmethod) else part
            yield f"{place}.{name}", plain


def _named(place: str, value: Any, *names: str) -> Iterator[tuple[str, Any]]:
    for name in names:
        try:
            yield f"{place}.{name}", getattr(value, name)
        except (AttributeError, ValueError):  # A cell may be empty.
            continue


def _is_name(text: Any) -> bool:
    return isinstance(text, str) and text.isidentifier() and not keyword.iskeyword(text)
