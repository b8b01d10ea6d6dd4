"""A recorded call with its arguments by parameter name, so that one of them can be changed."""

import ast
import inspect
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, NamedTuple, Self

import numpy as np

from paddlegrid.parity.api import catalog
from paddlegrid.parity.api.literals import Written, array_source
from paddlegrid.parity.api.recorder import Call


class Argument(NamedTuple):
    """`code` has `{}` for each of `arrays`."""

    code: str
    arrays: tuple[Any, ...] = ()
    is_keyword: bool = True


@dataclass(frozen=True)
class BoundCall:
    api: str
    #: What the function or the layer's `forward` is given.
    arguments: Mapping[str, Argument]
    #: What a layer's constructor is given. `None` for a function.
    constructor: Mapping[str, Argument] | None = None

    @classmethod
    def of(cls, api: str, call: Call) -> Self:
        arrays = (eval(source, {"np": np}) for source in call.arguments.arrays)
        if not call.layer:
            return cls(api, _bind(call.arguments.parts, parameters_of(api), arrays))
        built = ast.parse(call.layer, mode="eval").body
        assert isinstance(built, ast.Call)
        parts = [ast.unparse(part) for part in (*built.args, *built.keywords)]
        forward = list(parameters_of(f"{api}.forward"))[1:]
        arguments = _bind(call.arguments.parts, forward, arrays)
        return cls(api, arguments, _bind(parts, parameters_of(api), iter(())))

    @property
    def options(self) -> Mapping[str, Argument]:
        """The arguments among which its attributes are."""
        return self.arguments if self.constructor is None else self.constructor

    @property
    def operands(self) -> list[tuple[str, Any]]:
        """Each array with the name of its parameter."""
        return [(name, array) for name, one in self.arguments.items() for array in one.arrays]

    def with_options(self, values: Mapping[str, Any]) -> Self:
        options = dict(self.options)
        for name, value in values.items():
            is_keyword = options[name].is_keyword if name in options else True
            options[name] = Argument(repr(value), (), is_keyword)
        if self.constructor is None:
            return replace(self, arguments=options)
        return replace(self, constructor=options)

    def with_operands(self, change: Callable[[str, Any], Any]) -> Self:
        """`change` gets each of `operands`, and gives the array to take its place."""
        arguments = {
            name: one._replace(arrays=tuple(change(name, array) for array in one.arrays))
            for name, one in self.arguments.items()
        }
        return replace(self, arguments=arguments)

    def written(self) -> Call:
        arrays = [array_source(array) for _, array in self.operands]
        arguments = Written(_parts(self.arguments), arrays)
        if self.constructor is None:
            return Call(arguments)
        return Call(arguments, f"{self.api}({', '.join(_parts(self.constructor))})")


@cache
def parameters_of(api: str) -> dict[str, Any]:
    """The default of each named parameter. A function in C++ may tell of none."""
    try:
        parameters = inspect.signature(catalog.resolve(api)).parameters.values()
    except (TypeError, ValueError):
        return {}
    return {
        p.name: p.default for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)
    }


def resized(array: Any, shape: Iterable[int], seed: int = 0) -> Any:
    """Floats are drawn from the range of the old values, and any other values are repeated."""
    shape = tuple(shape)
    finite = array[np.isfinite(array)]
    if array.dtype.kind != "f" or not finite.size:
        return np.resize(array, shape)
    low, high = finite.min().item(), finite.max().item()
    drawn = np.random.RandomState(seed).uniform(low, high if high > low else low + 1, shape)
    return drawn.astype(array.dtype)


def _bind(parts: list[str], names: Iterable[str], arrays: Any) -> dict[str, Argument]:
    bound, positions = {}, iter(names)
    for number, part in enumerate(parts):
        keyword, equals, value = part.partition("=")
        is_keyword = bool(equals) and keyword.isidentifier()
        name, code = (keyword, value) if is_keyword else (next(positions, str(number)), part)
        own = tuple(next(arrays) for _ in range(code.count("{}")))
        bound[name] = Argument(code, own, is_keyword)
    return bound


def _parts(arguments: Mapping[str, Argument]) -> list[str]:
    return [f"{name}={one.code}" if one.is_keyword else one.code for name, one in arguments.items()]
