"""Which calls the sweep makes of one API.

A function of one or two tensors gets the same calls on every release, whatever its signature says.
Any other API needs operands that fit each other, so its docstring's calls are varied.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from paddlegrid.parity.api.edges.operands import DTYPES, EDGES, Operand, operand, recast

_PILOTS = ("float32", "int64", "bool", "complex64")
_UNARY = (
    *DTYPES,
    *EDGES,
    *("negative int64", "zeros int64", "ties float64", "nan float64"),
    *("empty", "empty int64", "0-D", "0-D int64", "0-D bool"),
)
_PAIRS = (
    *((kind, kind) for kind in (*DTYPES, *EDGES, "negative int64", "negative int32")),
    *(("empty", "empty"), ("0-D", "0-D"), ("0-D int64", "0-D int64"), ("negative", "zeros")),
    *(("float32", "0-D"), ("0-D", "float32"), ("float32", "inf"), ("float32", "nan")),
    *(("float32", "0-D float64"), ("0-D float64", "float32"), ("int64", "0-D")),
    *(("float32", "0-D int64"), ("int32", "0-D int64"), ("nan", "float32")),
    *(("float32", other) for other in ("float64", "float16", "int64", "bool", "complex64")),
    *((other, "float32") for other in ("float64", "float16", "int64", "bool", "complex64")),
    *(("int32", "int64"), ("int64", "int32"), ("int64", "bool"), ("uint8", "int8")),
)
_WITH_SCALARS = ("float32", "float64", "negative int64", "uint8", "bool")
_SCALARS = ("2", "-3", "0.1", "True")
#: The operands on which each optional argument is tried.
_WITH_OPTIONS = ("float32", "ties", "int64")
_LARGEST_SPELLED_OUT, _LARGEST_VARIED = 16, 200_000


class Probe(NamedTuple):
    """One call. `code` has `{}` for each operand."""

    code: str
    operands: tuple[Operand, ...] = ()

    @property
    def name(self) -> str:
        return self.code.format(*(one.label for one in self.operands))

    def with_option(self, keyword: str, value: str, *, of_layer: bool = False) -> "Probe":
        """With the keyword in its last call, or in the layer's constructor."""
        end = self.code.rindex(")(") if of_layer else len(self.code) - 1
        head = re.sub(
            rf"(, )?\b{keyword}=([^,(\[]*|\[[^]]*\]|\([^)]*\))(?=,|$)", "", self.code[:end]
        )
        head = head.replace("(, ", "(") + ("" if head.endswith("(") else ", ")
        value = value.replace("{", "{{").replace("}", "}}")
        return self._replace(code=f"{head}{keyword}={value}{self.code[end:]}")


def probe(code: str, *kinds: str) -> Probe:
    return Probe(code, tuple(operand(kind, position) for position, kind in enumerate(kinds)))


def pilots(code: str) -> list[Probe]:
    """If none of these works, the API does not take such operands alone."""
    return [probe(code, *[kind] * code.count("{}")) for kind in _PILOTS]


def on_every_operand(code: str, options: Iterable[tuple[str, str]] = ()) -> Iterator[Probe]:
    """`code` takes one operand or two."""
    count = code.count("{}")
    choices = [(kind,) for kind in _UNARY] if count == 1 else _PAIRS
    yield from (probe(code, *kinds) for kinds in choices)
    for kind in _WITH_SCALARS if count == 2 else ():
        for scalar in _SCALARS:
            yield probe(code.format("{}", scalar), kind)
            if not code.startswith("{}."):
                yield probe(code.format(f"({scalar})" if code[0] == "{" else scalar, "{}"), kind)
    for keyword, value in options:
        for kind in _WITH_OPTIONS:
            yield probe(code, *[kind] * count).with_option(keyword, value)


def around_example(
    code: str, arrays: list[Any], options: Iterable[tuple[str, str]], *, is_layer: bool
) -> Iterator[Probe]:
    """Varies the first operand, and with it those that have to fit it."""
    arrays = [_own_values(one, number) for number, one in enumerate(arrays)]
    base = Probe(code, tuple(Operand(_label(one), one) for one in arrays))
    yield base
    if sum(one.size for one in arrays) > _LARGEST_VARIED:
        return
    yield from (base.with_option(*option, of_layer=is_layer) for option in options)
    if not arrays:
        return
    first, is_float = arrays[0], arrays[0].dtype.kind == "f"
    alike = [n for n, one in enumerate(arrays) if one.dtype == first.dtype]

    def varied(changes: Mapping[int, Any], word: str = "") -> Probe:
        operands = list(base.operands)
        for number, data in changes.items():
            operands[number] = Operand(_label(data, word), data)
        return Probe(code, tuple(operands))

    for edge in EDGES if is_float else ("negative", "zeros"):
        data = operand(f"{edge} {first.dtype}", shape=first.shape).data
        yield varied({0: data.astype(first.dtype)}, edge)
    for dtype in DTYPES:
        yield varied({n: recast(arrays[n], dtype) for n in alike})
    for dtype in ("float64", "float32", "int64") if len(alike) > 1 else ():
        yield varied({alike[1]: recast(arrays[alike[1]], dtype)})
    for number, one in enumerate(arrays[1:], 1):
        if one.dtype.kind == "i" and number not in alike:
            yield varied({number: one.astype("int32" if one.dtype == "int64" else "int64")})
            yield varied({number: np.full_like(one, -1)}, "all -1")
    if first.ndim:
        yield varied(
            {n: one[:0] for n, one in enumerate(arrays) if one.shape[:1] == first.shape[:1]}
        )
        shaped = [n for n, one in enumerate(arrays) if one.shape == first.shape and one.size]
        yield varied({n: np.asarray(arrays[n].flat[0]) for n in shaped})


def _own_values(data: Any, number: int) -> Any:
    """An example draws its larger float operands, and each release may do that in another way."""
    if data.dtype.kind != "f" or data.size <= _LARGEST_SPELLED_OUT:
        return data
    return np.random.RandomState(number).uniform(-1, 1, data.shape).astype(data.dtype)


def _label(data: Any, word: str = "") -> str:
    form = "0-D" if not data.ndim else "empty" if not data.size else ""
    size = "x".join(map(str, data.shape))
    return f"<{' '.join(filter(None, (word, form, str(data.dtype), size)))}>"
