"""Makes a function of a stretch of statements, with the calls that eager would give it.

For the stretch `y = self.fc(x) * scale`, where `scale` is 2 and a later statement reads `y`:

    def subject(x):
        scale = 2
        y = fc(x) * scale
        return y

Tensors become arguments, and layers and other objects become globals. It returns the tensors that
it has made or changed, if the rest of the model reads them.
"""

import ast
import builtins
import keyword
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from operator import getitem
from types import ModuleType
from typing import Any

import numpy as np
import paddle

from paddlegrid.parity.compat.tensors import has_values, holds, is_parameter
from paddlegrid.parity.engine.snapshots import is_array, walk
from paddlegrid.parity.engine.state import StateSnapshot, is_users_module
from paddlegrid.parity.engine.subject import Arguments, NoGradient, Subject
from paddlegrid.parity.engine.values import is_number
from paddlegrid.parity.recording.literals import is_code, literal
from paddlegrid.parity.stretches.built import Built, execute
from paddlegrid.parity.stretches.syntax import (
    FreshNames,
    expression,
    free_names,
    read_names,
    renamed,
    stored_names,
)
from paddlegrid.schema.cases import Stretch
from paddlegrid.schema.statements import RESULT, own_name

SUBJECT_NAME = "subject"
#: One value for each call.
_Values = list[Any]


@dataclass
class Cut:
    function: ast.FunctionDef
    constants: dict[str, Any]
    calls: list[Arguments]
    #: Whether any of its arguments or weights has a gradient in eager.
    needs_gradient: bool


def cut(model: Built, stretch: Stretch) -> Cut:
    return _Cutter(model, stretch).cut()


class _Cutter:
    def __init__(self, model: Built, stretch: Stretch) -> None:
        self._stretch = stretch
        self._statements = stretch.statements[stretch.start : stretch.stop]
        # The model is left as the first call finds it.
        calls = reversed(model.calls(stretch))
        self._before = [model.variables_before(stretch, call) for call in calls][::-1]
        self._after = dict(self._before[0])
        words = {word for one in self._statements for word in re.findall(r"\w+", one.code)}
        self._taken = {
            SUBJECT_NAME,
            "np",
            "paddle",
            "parity",
            "filled",
            *words & set(vars(builtins)),
        }
        self._constants: dict[str, Any] = {}
        self._arguments: dict[str, _Values] = {}
        self._by_identity: dict[int, str] = {}
        self._needs_gradient = False
        #: The `id` of each tensor that the stretch starts with and writes to.
        self._written: set[int] = set()
        #: What glue has bound, where that is a constant. Its statement then goes.
        self._glue: dict[str, Any] = {}
        self._fresh = FreshNames(stretch.statements)

    def cut(self) -> Cut:
        state = StateSnapshot(None, *self._live_before())
        body = self._run()
        state.restore()
        body = self._with_opening(*self._outer_variables(body))
        tensors = [name for name, values in self._arguments.items() if is_array(values[0])]
        if self._stretch.for_export and len(tensors) > 1:
            name, used = self._name("used"), (f"paddle.zeros_like({one})" for one in tensors)
            body[:0] = ast.parse(f"{name} = [{', '.join(used)}]").body
            body[-1:] = ast.parse(f"{ast.unparse(body[-1])}, {name}").body
        function: Any = ast.parse(f"def {SUBJECT_NAME}({', '.join(self._arguments)}): pass").body[0]
        function.body = body
        calls = [
            Arguments(tuple(values[index] for values in self._arguments.values()), {})
            for index in range(len(self._before))
        ]
        has_weights = bool(Subject(list(self._constants.values()), []).weights())
        return Cut(function, self._constants, calls, self._needs_gradient or has_weights)

    def _outer_variables(self, body: list[ast.stmt]) -> tuple[list[ast.stmt], dict[str, _Values]]:
        """The statements, and the values of the variables that they read and do not set."""
        known = self._before[0].keys() | self._glue.keys()
        outer = {name: self._values(name) for name in free_names(body) if name in known}
        # Two names of one object must not be taken for two objects.
        first: dict[int, str] = {}
        aliases = {
            name: first.setdefault(id(values[0]), name)
            for name, values in outer.items()
            if hasattr(values[0], "__dict__") and name not in stored_names(*body)
        }
        body = [renamed(node, aliases) for node in body]
        outer = {name: v for name, v in outer.items() if aliases.get(name, name) == name}
        self._fold(body, outer)
        return body, outer

    def _with_opening(self, body: list[ast.stmt], outer: dict[str, _Values]) -> list[ast.stmt]:
        """Sets each outer variable from an argument or a global, and gives plain names back."""
        stored, opening = stored_names(*body), []
        names = {name: self._name(name) for name in sorted(stored - outer.keys())}
        for name, values in outer.items():
            is_new = id(values[0]) not in self._by_identity
            code = self._code(values, name)
            if code in self._constants:
                is_itself = name not in stored
            else:
                is_itself = code in self._arguments and (is_new or name not in stored)
            names[name] = code if is_itself else self._name(name)
            opening += [] if is_itself else [f"{names[name]} = {code}"]
        if not self._stretch.writes_arguments:
            written = (name for key, name in self._by_identity.items() if key in self._written)
            opening[:0] = (f"{name} = {name}.clone()" for name in written)
        return [*ast.parse("\n".join(opening)).body, *(renamed(node, names) for node in body)]

    def _live_before(self) -> list[Any]:
        nodes = (ast.parse(statement.code) for statement in self._statements)
        return [self._after.get(name) for node in nodes for name in read_names(node)]

    def _values(self, name: str) -> _Values:
        if name in self._glue:
            return [self._glue[name]] * len(self._before)
        return [variables[name] for variables in self._before]

    def _run(self) -> list[ast.stmt]:
        """Runs the stretch in eager. Gives the statements that are left, and a `return`."""
        variables = self._after
        nodes = [ast.parse(statement.code).body[0] for statement in self._statements]
        old = {id(t): (t, t.numpy()) for _, t in self._tensors(free_names(nodes)) if has_values(t)}
        body: list[ast.stmt] = []
        for statement, node in zip(self._statements, nodes, strict=True):
            # If eager raises, so will the function, and the comparison says what that means.
            with suppress(Exception):
                execute(statement.code, variables)
            name = statement.code.partition(" = ")[0]
            if statement.is_glue and name in variables and self._binds_constant(name, node):
                others = (other for other in nodes if other is not node)
                if name not in self._before[0] and name not in stored_names(*others):
                    self._glue[name] = variables[name]
                    continue
            body.append(node)
        self._written = {key for key, pair in old.items() if not holds(*pair)}
        outputs = dict.fromkeys(self._outputs(body, old.keys() - self._written))
        # An export has to return a tensor.
        return [*body, ast.Return(expression(", ".join(outputs) or "paddle.ones([1])"))]

    def _outputs(self, body: list[ast.stmt], unchanged: set[int]) -> list[str]:
        stretch, stored = self._stretch, stored_names(*body)
        if stretch.stop == len(stretch.statements) and RESULT in stored:
            return [RESULT]
        rest = (ast.parse(one.code).body[0] for one in stretch.statements[stretch.stop :])
        live = [*free_names(rest), RESULT]
        if stretch.numbers:
            numbers = (name for name in live if name in stored and is_number(self._after.get(name)))
            return [f"paddle.to_tensor({name}).astype('float32')" for name in numbers]
        own = reversed(list(self._tensors(sorted(stored) + free_names(body))))
        made = {id(tensor): code for code, tensor in own if id(tensor) not in unchanged}
        # Eager may only pass a tensor on, where a mode computes another.
        codes = [
            made.get(id(tensor), code)
            for code, tensor in self._tensors(live)
            if id(tensor) in made or code in stored
        ] or list(made.values())[:1]
        return [f"{code}.clone()" for code in codes] if stretch.for_export else codes

    def _binds_constant(self, name: str, glue: ast.stmt) -> bool:
        """A list or a number is one only if the stretch has had no hand in it."""
        value, reads = self._after[name], (n for n in read_names(glue) if n in self._after)
        if not all(read in self._glue or _is_object(self._after[read]) for read in reads):
            return _is_object(value)
        return ".__" in ast.unparse(glue) or not any(_is_data(part) for _, part in _leaves(value))

    def _tensors(self, names: list[str]) -> Iterator[tuple[str, Any]]:
        """Those that the variables hold, each with its code."""
        for name in (name for name in names if name in self._after):
            for path, part in _leaves(self._after[name]):
                if _is_data(part) and is_code(path):
                    yield name + path, part

    def _fold(self, body: list[ast.stmt], outer: dict[str, _Values]) -> None:
        """Where only parts of an object are read, as in `self.fc`, each becomes a variable."""
        pending = list(outer)
        while pending:
            name = pending.pop(0)
            nodes = [part for node in body for part in ast.walk(node)]
            uses = [part for part in nodes if isinstance(part, ast.Name) and part.id == name]
            reads = [part for part in nodes if getattr(part, "value", None) in uses]
            try:
                parts = [[_part_of(value, read) for value in outer[name]] for read in reads]
            except LookupError:
                continue
            if len(reads) < len(uses):
                continue
            del outer[name]
            folded: dict[str, str] = {}
            for read, values in zip(reads, parts, strict=True):
                key = read.attr if isinstance(read, ast.Attribute) else _key_name(read, name)
                if (new := folded.get(ast.unparse(read))) is None:
                    new = folded[ast.unparse(read)] = self._fresh(key)
                    outer[new] = values
                    pending.append(new)
                _replace(body, read, ast.Name(new, ast.Load()))

    def _code(self, values: _Values, name: str) -> str:
        """Code for a value that the stretch starts with."""
        value = values[0]
        if id(value) in self._by_identity:
            return self._by_identity[id(value)]
        if _is_data(value):
            self._needs_gradient |= not value.stop_gradient
            kind = NoGradient if value.stop_gradient else np.ndarray
            arrays = [one.numpy().view(kind) for one in values]
            return self._enter(self._arguments, name, arrays, value)
        if type(value) in (list, tuple, dict) and not _is_alike(values):
            keys = list(value) if isinstance(value, dict) else range(len(value))
            parts = [self._code([one[key] for one in values], _word(key, name)) for key in keys]
            if isinstance(value, dict):
                parts = [f"{self._code([k], name)}: {v}" for k, v in zip(keys, parts, strict=True)]
            shape = {"list": "[%s]", "tuple": "(%s)", "dict": "{%s}"}[type(value).__name__]
            return shape % "".join(f"{part}, " for part in parts)
        if _is_alike(values):
            return _literal(value)
        if _literal(value):
            return self._enter(self._arguments, name, values, values)
        return self._enter(self._constants, name, value, value)

    def _enter(self, table: dict[str, Any], name: str, entry: Any, identity: Any) -> str:
        name = "paddle" if identity is paddle else self._name(name)
        table[name], self._by_identity[id(identity)] = entry, name
        return name

    def _name(self, wanted: str) -> str:
        """The user's own name for a variable, if it is free."""
        name = base = own_name(wanted).strip("_") or "unused"
        number = 1
        while name in self._taken or keyword.iskeyword(name) or not name.isidentifier():
            name = f"{base if base.isidentifier() else 'value'}{(number := number + 1)}"
        self._taken.add(name)
        return name


def _is_data(value: Any) -> bool:
    return isinstance(value, paddle.Tensor) and not is_parameter(value)


def _leaves(value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, list | tuple | dict | paddle.Tensor):
        yield from walk(value)


def _is_object(value: Any) -> bool:
    return not (_is_data(value) or isinstance(value, list | tuple | dict | int | float))


def _literal(value: Any) -> str:
    # `paddle.Size` is a list by another name.
    return literal(list(value) if isinstance(value, list) else value)


def _is_alike(values: _Values) -> bool:
    codes = set(map(_literal, values))
    return len(codes) == 1 and "" not in codes


def _part_of(value: Any, read: ast.AST) -> Any:
    """Raises `LookupError` unless it is plain data that is only read."""
    if not isinstance(getattr(read, "ctx", None), ast.Load):
        raise LookupError
    if isinstance(read, ast.Subscript) and isinstance(read.slice, ast.Constant):
        if isinstance(value, list | tuple | dict | paddle.nn.LayerList):
            return getitem(value, ast.literal_eval(read.slice))
    elif isinstance(read, ast.Attribute) and not isinstance(value, paddle.Tensor):
        if isinstance(value, ModuleType) and not is_users_module(value.__name__):
            raise LookupError
        if not hasattr(type(value), read.attr) and hasattr(value, read.attr):
            return getattr(value, read.attr)
    raise LookupError


def _key_name(read: ast.AST, name: str) -> str:
    return _word(getattr(getattr(read, "slice", None), "value", None), name)


def _word(key: Any, name: str) -> str:
    return key if isinstance(key, str) and key.isidentifier() else own_name(name)


def _replace(body: list[ast.stmt], old: ast.AST, new: ast.AST) -> None:
    class Replacer(ast.NodeTransformer):
        def visit(self, node: ast.AST) -> Any:
            return new if node is old else self.generic_visit(node)

    for node in body:
        Replacer().visit(node)
