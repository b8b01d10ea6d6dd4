"""Grows a tensor program one step at a time. Eager runs each step, and may refuse it."""

import math
from collections.abc import Sequence
from random import Random
from typing import Any

import numpy as np
import paddle

from paddlegrid.parity.compat.tensors import dtype_name
from paddlegrid.programs.features import features_of_step
from paddlegrid.programs.graphs import names_read, needed_part, random_input
from paddlegrid.programs.source import FILLED
from paddlegrid.schema.programs import Input, Shape, Step, TensorProgram, Value

#: Beyond this, a rounding in one operator may decide what the next gives.
LARGEST_VALUE = 1000
_MOST_ELEMENTS = 20_000
_DTYPES = ("float32", "float64", "int32", "int64", "bool")
_SIZES = (1, 2, 2, 3, 3, 4, 4, 5, 6, 8)


class RefusedError(Exception):
    """The step is of no use, and the program is as it was before it."""


class Builder:
    def __init__(self, random: Random, avoid: Sequence[frozenset[str]]) -> None:
        self.random, self._avoid = random, avoid
        #: A second call has other sizes.
        self.calls = random.choice((1, 1, 2))
        self.values: dict[str, Value] = {}
        self.steps: dict[str, Step] = {}
        self._inputs: list[Input] = []
        self._members: dict[str, str] = {}
        self._features: set[str] = set()
        names = {"np": np, "paddle": paddle, "nn": paddle.nn, "F": paddle.nn.functional}
        self._self = paddle.nn.Layer()
        self._scopes: list[dict[str, Any]] = [
            names | {"self": self._self} for _ in range(self.calls)
        ]
        exec(FILLED, self._scopes[0])

    def one_of(self, *choices: Any) -> Any:
        return self.random.choice(choices)

    def maybe(self, chance: float = 0.5) -> bool:
        return self.random.random() < chance

    def options(self, chance: float = 0.35, **choices: Sequence[object]) -> str:
        """Some of the keywords, each with one of its values, to follow a call's arguments."""
        chosen = (name for name in choices if self.maybe(chance))
        return "".join(f", {name}={self.random.choice(choices[name])!r}" for name in chosen)

    def axis_of(self, value: Value) -> int:
        return self.random.randrange(-value.rank, value.rank) if value.rank else 0

    def size(self, value: Value, axis: int) -> str:
        """As code, which reads the tensor's shape if the size is dynamic."""
        sizes = {shape[axis] for shape in value.shapes}
        return str(*sizes) if len(sizes) == 1 else f"{value.name}.shape[{axis}]"

    def fixed_size(self, value: Value, axis: int) -> int:
        if len({shape[axis] for shape in value.shapes}) > 1:
            raise RefusedError
        return value.shapes[0][axis]

    def operand(self, *ranks: int, fixed: int | None = None, dtypes: Sequence[str] = ()) -> Value:
        """Mostly the newest value that suits. The size of its axis `fixed` is not dynamic."""
        fitting = [
            value
            for value in self.values.values()
            if value.rank in ranks and value.dtype in (dtypes or ("float32", "float64"))
            if fixed is None or len({shape[fixed] for shape in value.shapes}) == 1
        ]
        if fitting and self.maybe(0.92):
            return fitting[-1] if self.maybe(0.7) else self.random.choice(fitting)
        rank = self.random.choice(ranks)
        shape = [self.one_of(*_SIZES) + 2 * (axis > 1 and self.maybe(0.7)) for axis in range(rank)]
        while math.prod(shape) > _MOST_ELEMENTS // 20:
            shape[shape.index(max(shape))] //= 2
        grows = [axis == 0 or self.maybe(0.4) for axis in range(rank)]
        if fixed is not None:
            grows[fixed] = False
        second = tuple(size + self.one_of(1, 2) * g for size, g in zip(shape, grows, strict=True))
        dtype = self.one_of(*dtypes or ("float32",) * 15 + ("float64",))
        return self.new_input([tuple(shape), second][: self.calls], dtype)

    def new_input(
        self, shapes: Sequence[Shape], dtype: str, span: tuple[float, float] | None = None
    ) -> Value:
        low, high = span or ((0, 1) if dtype == "bool" else self.one_of((-2, 2), (-2, 2), (-7, 7)))
        shapes = tuple(shapes) * (self.calls // len(shapes))
        return self._take(random_input(Value(self._name("x"), dtype, tuple(shapes), low, high)))

    def given_input(self, array: str) -> Value:
        """An input that has these very values in each call."""
        data = [eval(array, self._scopes[0])] * self.calls
        return self._take(Input(_described(self._name("x"), data), (array,) * self.calls))

    def _take(self, given: Input) -> Value:
        for scope, array in zip(self._scopes, given.arrays, strict=True):
            scope[given.value.name] = paddle.to_tensor(eval(array, scope))
        self._inputs.append(given)
        self.values[given.value.name] = given.value
        return given.value

    def weight(self, shape: Sequence[int]) -> str:
        return self._member("weight", f"self.create_parameter({list(shape)})")

    def layer(self, code: str) -> str:
        return self._member("layer", code)

    def _member(self, kind: str, code: str) -> str:
        name, holder = f"{kind}{len(self._members) + 1}", paddle.nn.Layer()
        try:
            setattr(holder, name, member := eval(code, self._scopes[0]))
            self._scopes[0]["filled"](holder).eval()
        except Exception:
            raise RefusedError from None
        setattr(self._self, name, member)
        self._members[name] = code
        return f"self.{name}"

    def add(self, code: str, write: str = "") -> Value:
        """`write` is a statement in which `{}` stands for the new value."""
        name = self._name("v")
        write = write.replace("{}", name)
        try:
            results = [eval(code, scope) for scope in self._scopes]
            while isinstance(results[0], list | tuple):
                index = self.random.randrange(len(results[0]))
                code, results = f"{code}[{index}]", [result[index] for result in results]
            if results[0].is_complex():
                code, results = f"paddle.as_real({code})", list(map(paddle.as_real, results))
            for scope, result in zip(self._scopes, results, strict=True):
                scope[name] = result
                exec(write, scope)
            data = [result.numpy() for result in results]
        except Exception:
            raise RefusedError from None
        if dtype_name(results[0].dtype) not in _DTYPES or not all(map(is_usable, data)):
            raise RefusedError
        step = Step(_described(name, data), code, write)
        features = self._features | features_of_step(step, self.values, self.steps, self._members)
        is_ragged = len({array.ndim for array in data}) > 1
        if is_ragged or self._ranks_ties(step) or any(map(features.issuperset, self._avoid)):
            raise RefusedError
        self.values[name], self.steps[name], self._features = step.value, step, features
        return step.value

    def _ranks_ties(self, step: Step) -> bool:
        """Whether it may give the indexes of equal floats, whose order nothing promises."""
        read = (name for name in names_read(step) if name in self.values)
        floats = (name for name in read if "float" in self.values[name].dtype)
        arrays = (scope[name].numpy() for name in floats for scope in self._scopes)
        return "int" in step.value.dtype and any(np.unique(a).size < a.size for a in arrays)

    def _name(self, letter: str) -> str:
        return f"{letter}{len(self.values) + 1}"

    def program(self) -> TensorProgram:
        """It returns each value that no step reads, and sometimes one that a step does."""
        read = {name for step in self.steps.values() for name in names_read(step)}
        outputs = [name for name in self.steps if name not in read]
        if self.steps and self.maybe(0.3):
            outputs.insert(self.one_of(0, len(outputs)), self.one_of(*self.steps))
        return needed_part(self._inputs, self._members, self.steps.values(), outputs, grad=True)


def is_usable(data: Any) -> bool:
    return 0 < data.size <= _MOST_ELEMENTS and bool((np.abs(data) <= LARGEST_VALUE).all())


def _described(name: str, data: Sequence[Any]) -> Value:
    low, high = min(one.real.min() for one in data), max(one.real.max() for one in data)
    shapes = tuple(one.shape for one in data)
    return Value(name, str(data[0].dtype), shapes, float(low), float(high))
