"""Steps from the calls that the API rows record, and so from the whole API."""

import ast
import re
from functools import cache
from pathlib import Path

import msgspec
import numpy as np
from msgspec import Struct

from paddlegrid.parity.api import catalog
from paddlegrid.parity.api.cases import Table, call_code, example_calls
from paddlegrid.parity.api.edges.options import options_of
from paddlegrid.parity.api.edges.sweep import Sweep
from paddlegrid.parity.fuzz.builder import Builder, RefusedError, is_usable
from paddlegrid.schema.programs import Shape, Value
from paddlegrid.system.bundle import SUITE
from paddlegrid.system.files import write_whole

#: Given other shapes or options than their example's, these reach outside their memory.
_UNCHECKED = re.compile(r"(?i)pool|ctc_?loss|rnnt|as_strided|\.set_$|resize_|hsigmoid|lu_|smooth$")
_LIST = re.compile(r"\d, -?\d")
#: Their results are defined only up to signs, or follow from how a tensor lies in memory.
_ARBITRARY = re.compile(r"lowrank|contiguous|stride|offset|data_ptr")


class _Operand(Struct, frozen=True):
    array: str
    dtype: str
    shape: Shape
    span: tuple[float, float]


class _Call(Struct, frozen=True):
    #: With `{}` for each operand, and `self.layer` for the layer.
    code: str
    layer: str
    operands: list[_Operand]


class _Recording(Struct, frozen=True):
    calls: list[_Call]
    #: The code of the values to try for each optional argument.
    options: dict[str, list[str]]


@cache
def _tables() -> Sweep:
    return Sweep.read(SUITE / "edges.toml", Table.read(SUITE / "api.toml"))


@cache
def api_names() -> list[str]:
    """A function counts thrice, since most methods and in-place forms only repeat one."""
    table = _tables().api
    barred = {*table.left_out, *table.random, *table.forward_only}
    names = [n for n in table.names() if n not in barred and not _ARBITRARY.search(n)]
    names = [name for name in names if catalog.resolve(name) is not None]
    own = [n for n in names if not (n.startswith(catalog.METHODS) or n.endswith("_"))]
    return names + 2 * own


class RecordedCalls:
    """An API's examples run when it is first drawn. `folder` keeps their calls."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def add_step(self, builder: Builder) -> None:
        name = builder.random.choice(api_names())
        recording = self._recording(name)
        if not recording.calls:
            raise RefusedError
        call, is_free = builder.random.choice(recording.calls), not _UNCHECKED.search(name)
        # With other shapes, an index could point outside its tensor.
        is_bound = not is_free or any("int" in operand.dtype for operand in call.operands[1:])
        for attempt in range(3):
            operands = _operands(builder, call, keeps_shapes=is_bound or attempt > 0)
            names = [operand.name for operand in operands]
            if name.endswith("_"):
                names[0] += ".clone()"
            code, layer = call.code.format(*names), call.layer
            options = recording.options if is_free and attempt < 2 else {}
            for keyword in (one for one in options if builder.maybe(1 / (1 + len(options)))):
                value = builder.random.choice(options[keyword])
                if layer:
                    layer = _with_option(layer, keyword, value)
                else:
                    code = _with_option(code, keyword, value)
            try:
                builder.add(code.replace("self.layer", builder.layer(layer)) if layer else code)
                return
            except RefusedError:
                continue

    def _recording(self, name: str) -> _Recording:
        file = self._folder / f"{name}.json"
        if not file.exists():
            write_whole(file, msgspec.json.encode(_record(name)).decode())
        return msgspec.json.decode(file.read_bytes(), type=_Recording)


def _record(name: str) -> _Recording:
    calls = []
    for call in next(filter(None, example_calls(_tables().api, name)), []):
        operands = list(map(_operand, call.arguments.arrays))
        # What an example passes as `out` may never have been set.
        if operands and all(operands) and "out={}" not in call.arguments.parts:
            calls.append(_Call(call_code(name, call), call.layer, list(filter(None, operands))))
    options: dict[str, list[str]] = {}
    for keyword, value in options_of(catalog.resolve(name), _tables().options):
        options.setdefault(keyword, []).append(value)
    # These write to an operand, or draw random numbers.
    barred = ("inplace", "sparse", "training")
    return _Recording(calls, {key: options[key] for key in options if key not in barred})


def _operand(source: str) -> _Operand | None:
    data = eval(source, {"np": np})
    if not is_usable(data):
        return None
    span = float(data.real.min()), float(data.real.max())
    return _Operand(source, str(data.dtype), data.shape, span)


def _operands(builder: Builder, call: _Call, *, keeps_shapes: bool) -> list[Value]:
    """An operand that the example shapes like its first is shaped like the new first."""
    first, chosen = call.operands[0], list[Value]()
    for operand in call.operands:
        is_float, rank = "float" in operand.dtype, len(operand.shape)
        dtype = "float32" if is_float and builder.maybe(0.9) else operand.dtype
        low, high = operand.span
        span = (low, high if high > low or not is_float else low + 1)
        if not chosen and not keeps_shapes:
            # Eager may take a list of too few axes, and make nonsense of it.
            has_list = bool(_LIST.search(call.code))
            ranks = (rank,) if builder.maybe(0.6) or has_list else (0, 1, 2, 3, 4)
            chosen.append(builder.operand(*ranks, dtypes=() if is_float else (dtype,)))
        elif not is_float and (keeps_shapes or operand.shape != first.shape):
            chosen.append(builder.given_input(operand.array))
        elif chosen and operand.shape == first.shape:
            chosen.append(builder.new_input(chosen[0].shapes, dtype, span))
        elif builder.maybe(0.15):
            # It may need more than a range, as a matrix that has to be positive definite does.
            chosen.append(builder.given_input(operand.array))
        else:
            chosen.append(builder.new_input([operand.shape], dtype, span))
    return chosen


def _with_option(code: str, keyword: str, value: str) -> str:
    call = ast.parse(code, mode="eval").body
    if isinstance(call, ast.Call):
        call.keywords = [one for one in call.keywords if one.arg != keyword]
        call.keywords.append(ast.keyword(keyword, ast.parse(value, mode="eval").body))
    return ast.unparse(call)
