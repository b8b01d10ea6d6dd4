"""Writes a stretch as a test that needs nothing of the user's.

Paddle's layers become calls of their constructors. A function or a class of the user's is copied,
as far as the stretch can reach it, and the shrinker then drops what the fault does not need.
Weights and arguments become random numbers in the same range.
"""

import ast
import inspect
import sys
from argparse import Namespace
from dataclasses import dataclass, field, fields, is_dataclass
from functools import partial, reduce
from types import FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np
import paddle

from paddlegrid.parity.compat.tensors import is_parameter, layer_bookkeeping
from paddlegrid.parity.engine.state import is_users_module
from paddlegrid.parity.engine.subject import NoGradient
from paddlegrid.parity.recording.literals import literal
from paddlegrid.parity.stretches.built import Built
from paddlegrid.parity.stretches.callees import function_of, is_models_code
from paddlegrid.parity.stretches.cutting import Cut
from paddlegrid.parity.stretches.inlining import OpaqueError
from paddlegrid.parity.stretches.syntax import (
    definition_of,
    parameter_names,
    read_names,
    renamed,
    stored_names,
    without_docstring,
)
from paddlegrid.schema.cases import Lift

_OPENING = """
import numpy as np
import paddle

def filled(layer):
    for name, value in layer.state_dict().items():
        low = 0.5 if "variance" in name else -0.5
        value.set_value(np.random.RandomState({seed}).uniform(low, low + 1, value.shape).astype(value.numpy().dtype))
    return layer
"""  # noqa: E501
_PUBLIC = ("paddle", "paddle.nn", "paddle.nn.functional", "paddle.linalg", "paddle.vision.ops")
_CALLS = {"forward", "__call__"}
_NAMESPACES = (Namespace, SimpleNamespace)
#: With more copies of the user's functions and objects than this, it is no small test.
_MOST_COPIES = 30


def lifted(model: Built, cut: Cut, case: Lift) -> str | None:
    """`None` if something in it cannot be written as code."""
    try:
        return _Lifter(model, cut, case).source()
    except OpaqueError:
        return None


@dataclass
class _Twin:
    """The class that stands for one object of the user's, with the attributes that are named."""

    original: Any
    name: str
    attributes: dict[str, str] = field(default_factory=dict)
    methods: list[ast.stmt] = field(default_factory=list)
    tried: set[str] = field(default_factory=set)

    def definition(self) -> ast.stmt:
        base = "paddle.nn.Layer" if isinstance(self.original, paddle.nn.Layer) else ""
        lines = ["super().__init__()", *(f"self.{k} = {v}" for k, v in self.attributes.items())]
        # SOT treats a dataclass in its own way.
        decorator = "@dataclasses.dataclass\n" if is_dataclass(self.original) else ""
        head = f"{decorator}class {self.name}"
        node = ast.parse(f"{head}({base}):\n def __init__(self): {'; '.join(lines)}")
        vars(node.body[0])["body"] += self.methods
        # Inside its class, a private name is written as the user wrote it.
        return ast.parse(ast.unparse(node).replace(f"_{self.name}__", "__")).body[0]


class _Lifter:
    def __init__(self, model: Built, cut: Cut, case: Lift) -> None:
        self._model, self._cut, self._case = model, cut, case
        self._seed = 100 * case.seed
        self._taken = {"filled", *cut.constants, *read_names(cut.function), cut.function.name}
        self._imports: list[str] = []
        self._functions: list[ast.stmt] = []
        self._variables: list[str] = []
        self._twins: list[_Twin] = []
        self._names: dict[int, str] = {id(paddle): "paddle", id(np): "np"}

    def source(self) -> str:
        cut = self._cut
        names = {name: self._global(value, name) for name, value in cut.constants.items()}
        subject = renamed(cut.function, names)
        attributes = [part for part in ast.walk(subject) if isinstance(part, ast.Attribute)]
        owners = [part.value for part in attributes]
        whole = {n.id for n in ast.walk(subject) if isinstance(n, ast.Name) and n not in owners}
        for twin in self._twins:
            # Where only its attributes are used, its `forward` would bring the whole model along.
            if (name := self._names.get(id(twin.original))) and name not in whole:
                twin.tried |= _CALLS - {part.attr for part in attributes}
        self._fill_twins(subject)
        grad = self._case.stretch.training and cut.needs_gradient
        for parameter, value in zip(subject.args.args, cut.calls[0].args, strict=True):
            if grad and isinstance(value, NoGradient) and value.dtype.kind == "f":
                subject.body[:0] = ast.parse(f"{parameter.arg}.stop_gradient = True").body
        calls = [f"({''.join(f'{self._code(one)}, ' for one in call.args)})" for call in cut.calls]
        arguments = calls[0][1:-1] if len(calls) == 1 else f"calls=[{', '.join(calls)}], "
        definitions = [*self._functions, *(twin.definition() for twin in self._twins)]
        parts = [
            *dict.fromkeys(self._imports),
            _OPENING.format(seed=self._case.seed),
            *map(ast.unparse, definitions),
            *self._variables,
            ast.unparse(subject),
            f"def test_case(parity):\n    parity({subject.name}, {arguments}grad={grad})",
        ]
        return ast.unparse(ast.parse("\n".join(parts)))

    def _global(self, value: Any, name: str) -> str:
        """Defines it at the top level, and gives the name that it has there."""
        if id(value) not in self._names:
            if len(self._functions) + len(self._twins) > _MOST_COPIES:
                raise OpaqueError
            self._names[id(value)] = name
            if isinstance(value, ModuleType):
                self._imports.append(f"import {_public(value.__name__)} as {name}")
            elif isinstance(value, FunctionType) and is_models_code(function_of(value)):
                self._names[id(value)] = self._copy_function(function_of(value), name)
            else:
                code = self._code(value)
                self._variables.append(f"{name} = {code}")
                if isinstance(value, paddle.nn.Layer) and not value.training:
                    self._variables.append(f"{name}.eval()")
        return self._names[id(value)]

    def _new_name(self, name: str) -> str:
        names = (f"{name}{number if number > 1 else ''}" for number in range(1, 10**4))
        self._taken.add(free := next(one for one in names if one not in self._taken))
        return free

    def _copy_function(self, function: FunctionType, name: str) -> str:
        """Gives its code. AST treats a method that is taken from its class in another way."""
        owner, _, own = function.__qualname__.rpartition(".")
        if not (owner.isidentifier() and own.isidentifier()):
            self._functions.append(self._copy(function, name))
            return name
        holder: Any = ast.parse(f"class {(owner := self._new_name(owner))}: pass").body[0]
        holder.body = [self._copy(function, own)]
        self._functions.append(holder)
        return f"{owner}.{own}"

    def _copy(self, function: FunctionType, name: str) -> ast.FunctionDef:
        if (node := definition_of(function)) is None:
            raise OpaqueError
        node.name, node.decorator_list = "_", []
        node.body = without_docstring(node.body)
        cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
        outer = function.__globals__ | {key: cell.cell_contents for key, cell in cells}
        own = {*parameter_names(node), *stored_names(node)}
        names = {
            key: self._names.get(id(outer[key])) or self._global(outer[key], self._new_name(key))
            for key in dict.fromkeys(read_names(node))
            if key in outer and key not in own
        }
        node = renamed(node, names)
        node.name = name
        return node

    def _fill_twins(self, subject: ast.stmt) -> None:
        """Each method that is copied may name more attributes."""
        while True:
            code = [subject, *self._functions, *(m for twin in self._twins for m in twin.methods)]
            nodes = (part for node in code for part in ast.walk(node))
            named = {part.attr for part in nodes if isinstance(part, ast.Attribute)}
            named |= _CALLS
            wanted = [(twin, name) for twin in self._twins for name in sorted(named - twin.tried)]
            if not wanted:
                return
            for twin, name in wanted:
                twin.tried.add(name)
                self._add_attribute(twin, name)

    def _add_attribute(self, twin: _Twin, name: str) -> None:
        found = inspect.getattr_static(type(twin.original), name, None)
        function = getattr(found, "fget", None) or getattr(found, "__func__", found)
        if isinstance(function, FunctionType):
            if is_models_code(function := function_of(function)):
                twin.methods.append(method := self._copy(function, name))
                if isinstance(found, property | staticmethod | classmethod):
                    method.decorator_list = [ast.Name(type(found).__name__, ast.Load())]
        elif name not in layer_bookkeeping() | {"training"} and hasattr(twin.original, name):
            twin.attributes[name] = self._code(getattr(twin.original, name))

    def _code(self, value: Any) -> str:
        if isinstance(value, paddle.Tensor):
            return self._tensor(value)
        if isinstance(value, np.ndarray):
            return self._array(np.asarray(value))
        if type(value) in (list, tuple):
            parts = "".join(f"{self._code(part)}, " for part in value)
            return f"[{parts}]" if isinstance(value, list) else f"({parts})"
        if isinstance(value, dict):
            items = (f"{self._code(key)}: {self._code(part)}" for key, part in value.items())
            return f"{{{', '.join(items)}}}"
        if code := literal(value) or _paddles_name(value):
            return code
        if isinstance(value, MethodType):
            return f"{self._code(value.__self__)}.{value.__name__}"
        if isinstance(value, FunctionType) and is_models_code(function_of(value)):
            return self._global(value, self._new_name(value.__name__.replace("<lambda>", "step")))
        if isinstance(value, partial):
            self._imports.append("import functools")
            parts = f"*{self._code((value.func, *value.args))}, **{self._code(value.keywords)}"
            return f"functools.partial({parts})"
        if isinstance(value, type) and is_dataclass(value):
            self._imports.append("import dataclasses")
            names = [one.name for one in fields(value)]
            return f"dataclasses.make_dataclass({value.__name__!r}, {names})"
        if isinstance(value, type | FunctionType) or inspect.isbuiltin(value):
            self._imports.append(f"import {_public(value.__module__)}")
            return f"{value.__module__}.{value.__qualname__}"
        return self._object(value)

    def _object(self, value: Any) -> str:
        kind = type(value)
        if isinstance(value, paddle.nn.Layer):
            # A subclass with no `forward` of its own only chooses its base's arguments.
            is_users = is_models_code(function_of(kind.forward))
            if not is_users and (code := self._builtin_layer(value)):
                return code
        elif not (kind in _NAMESPACES or is_users_module(kind.__module__)):
            raise OpaqueError
        if is_dataclass(value):
            self._imports.append("import dataclasses")
        self._twins.append(twin := _Twin(value, self._new_name(kind.__name__)))
        if len(self._twins) > _MOST_COPIES:
            raise OpaqueError
        return f"{twin.name}()"

    def _builtin_layer(self, layer: Any) -> str:
        has_weights = bool(layer.state_dict())
        kind = next(base for base in type(layer).__mro__ if _paddles_name(base))
        if kind is paddle.nn.Layer:
            return ""
        if kind in (paddle.nn.Sequential, paddle.nn.LayerList):
            parts = ", ".join(map(self._code, layer.children()))
            parts = parts if kind is paddle.nn.Sequential else f"[{parts}]"
            return f"{_paddles_name(kind)}({parts})"
        making = self._model.makings.get(layer.full_name())
        if making is None or kind is not type(layer):
            raise OpaqueError
        given, arguments = making.arguments, []
        for name, parameter in list(inspect.signature(kind.__init__).parameters.items())[1:]:
            value = given.get(name, parameter.default)
            # A name, an initialiser and a regulariser are of no use with random weights.
            is_idle = name == "name" or (name.endswith("_attr") and value is not False)
            if is_idle or parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
                continue
            if parameter.default is parameter.empty:
                arguments.append(self._code(value))
            elif literal(value) != literal(parameter.default) or not literal(value):
                arguments.append(f"{name}={self._code(value)}")
        code = f"{_paddles_name(kind)}({', '.join(arguments)})"
        return f"filled({code})" if has_weights else code

    def _tensor(self, tensor: Any) -> str:
        values = self._random_like(data := tensor.numpy())
        if not is_parameter(tensor):
            return f"paddle.to_tensor({values})"
        start = f"default_initializer=paddle.nn.initializer.Assign({values})"
        return f"paddle.create_parameter({list(data.shape)}, '{data.dtype}', {start})"

    def _array(self, data: Any) -> str:
        """Only a few sizes or indexes are spelled out."""
        is_index = data.dtype.kind in "iu" and data.size <= 8
        return (is_index and literal(data)) or self._random_like(data)

    def _random_like(self, data: Any) -> str:
        self._seed += 1
        random, shape = f"np.random.RandomState({self._seed})", tuple(data.shape)
        finite = data[np.isfinite(data)] if data.size else data
        low, high = (finite.min(), finite.max()) if finite.size else (0, 1)
        if data.dtype.kind in "iub":
            return f"{random}.randint({int(low)}, {int(high) + 1}, {shape}).astype('{data.dtype}')"
        # The range is so coarse that it gives nothing away, even of a single value.
        size = 2.0 ** np.ceil(np.log2(max(abs(low), abs(high), 2**-20)))
        span = f"{-size if low < 0 else 0:g}, {size:g}"
        return f"{random}.uniform({span}, {shape}).astype('{data.dtype}')"


def _public(module: str) -> str:
    """Raises unless a script with only Paddle and NumPy can import it."""
    if module.partition(".")[0] not in {"paddle", "numpy", *sys.stdlib_module_names}:
        raise OpaqueError
    return module


def _paddles_name(value: Any) -> str:
    name = getattr(value, "__name__", "") if callable(value) else ""
    for module in _PUBLIC:
        if name and getattr(reduce(getattr, module.split(".")[1:], paddle), name, None) is value:
            return f"{module}.{name}"
    return ""
