"""Which variants each API has, and the case of one: the first candidate that eager accepts."""

import itertools
import tomllib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any, Self

from paddlegrid.parity.api import catalog
from paddlegrid.parity.api.cases import (
    HEAD,
    Table,
    eager_options,
    example_calls,
    made_once,
    run_case,
    subject_source,
)
from paddlegrid.parity.api.literals import UnwritableError
from paddlegrid.parity.api.variants.attributes import ATTRIBUTES, Attribute, with_three_axes
from paddlegrid.parity.api.variants.bound import BoundCall, parameters_of
from paddlegrid.parity.api.variants.guards import guarded_results
from paddlegrid.parity.api.variants.sizes import other_batch, other_sizes
from paddlegrid.parity.comparer import Parity
from paddlegrid.parity.engine.errors import NotApplicableError
from paddlegrid.schema.results import Stage

_WITH_SIZES = ("channels_last", "same_padding", "ceil_mode", "scale_factor", "broadcast")
#: Each dynamic variant, with what makes its first call and what makes the second of that.
DYNAMIC: dict[str, tuple[Attribute, Callable[[BoundCall], Iterator[BoundCall]]]] = {
    "batch": (Attribute(lambda _: True, lambda call: iter([call])), other_batch),
    "sizes": (Attribute(lambda _: True, with_three_axes), other_sizes),
    **{f"sizes_{name}": (ATTRIBUTES[name], other_sizes) for name in _WITH_SIZES},
}
_UNEVEN = '''def uneven(net):
    """A bias of zeros or a scale of ones would hide a fault."""
    for seed, weight in enumerate(net.parameters()):
        values = weight.numpy()
        if values.min() == values.max():
            drawn = np.random.RandomState(seed).uniform(0.25, 1.5, values.shape)
            weight.set_value(drawn.astype(values.dtype))
    return net
'''


@dataclass(frozen=True, eq=False)
class Variants:
    """See `suite/api_variants.toml`."""

    table: Table
    #: These hold rows, as "API-variant".
    left_out: list[str]
    forward_only: list[str]
    not_in_every_release: list[str]

    @classmethod
    def read(cls, file: Path, table: Table) -> Self:
        data = tomllib.loads(file.read_text(encoding="utf-8"))
        examples = {
            name.replace("#", rank): code.replace("#", rank)
            for name, code in data["examples"].items()
            for rank in "123"
        }
        prelude = table.prelude + data["prelude"]
        own = replace(table, prelude=prelude, examples=table.examples | examples)
        return cls(own, data["left_out"], data["forward_only"], data["not_in_every_release"])

    def attribute_rows(self) -> list[tuple[str, str]]:
        return self._rows(ATTRIBUTES)

    def dynamic_rows(self) -> list[tuple[str, str]]:
        return self._rows({variant: attribute for variant, (attribute, _) in DYNAMIC.items()})

    def replay(self, parity: Parity, api: str, variant: str) -> None:
        if catalog.resolve(api) is None:
            parity.unsupported(f"this release has no {api}")
        parity.trial.enter(Stage.EAGER, "in eager, on the calls to choose from")
        if not (source := made_once(source_of, self, api, variant)):
            raise NotApplicableError("eager accepts no such call")
        run_case(parity, source)

    def _rows(self, variants: dict[str, Attribute]) -> list[tuple[str, str]]:
        listed = {row.partition("-")[0] for row in self.not_in_every_release}
        return [
            (api, variant)
            for api in sorted({*_apis(self.table), *listed})
            for variant, attribute in variants.items()
            if f"{api}-{variant}" in self.not_in_every_release
            or (catalog.resolve(api) and attribute.suits(api))
            if f"{api}-{variant}" not in self.left_out
        ]


@lru_cache(maxsize=1)
def _apis(table: Table) -> list[str]:
    """The functions and layers, each under one name: the one that every release has."""

    def preference(name: str) -> tuple[bool, bool, int]:
        is_alias = not name.endswith(f".{getattr(catalog.resolve(name), '__name__', '')}")
        return name in table.not_in_every_release, is_alias, -len(name)

    names: dict[int, str] = {}
    for name in sorted([*catalog.functions(), *catalog.layers()], key=preference):
        if name not in table.left_out and not name.endswith("_"):
            names.setdefault(id(catalog.resolve(name)), name)
    return list(names.values())


def source_of(variants: Variants, api: str, variant: str) -> str:
    """The module of a row's case. It is empty if eager accepts no candidate."""
    attribute, grow = DYNAMIC.get(variant) or (ATTRIBUTES[variant], None)
    if not attribute.suits(api):
        return ""
    table = variants.table
    if f"{api}-{variant}" in variants.forward_only:
        table = replace(table, forward_only=[api])
    for start in _starts(table, api):
        for first in attribute.candidates(start):
            for calls in ([first, second] for second in grow(first)) if grow else [[first]]:
                if (options := _accepted(table, calls)) is not None:
                    return _source(calls, options)
    return ""


def _starts(table: Table, api: str) -> Iterator[BoundCall]:
    """The calls of the best example that give a tensor for the first parameter."""
    calls = next(filter(None, example_calls(table, api)), [])
    names = list(parameters_of(f"{api}.forward"))[1:] or list(parameters_of(api))
    starts = [BoundCall.of(api, call) for call in calls]
    usable = [s for s in starts if s.operands and s.operands[0][0] == next(iter(names), "0")]
    for start in sorted(usable, key=lambda start: -min(start.operands[0][1].ndim, 2)):
        # Models use float32, and oneDNN has kernels for no other float that an example may have.
        if not start.constructor and any(array.dtype == "float64" for _, array in start.operands):
            yield start.with_operands(
                lambda _, a: a.astype("float32") if a.dtype == "float64" else a
            )
        yield start


def _accepted(table: Table, calls: list[BoundCall]) -> str | None:
    """The options that `parity` needs, or `None` unless the calls suit eager and one export."""
    api, shapes = calls[0].api, [[array.shape for _, array in call.operands] for call in calls]
    if any(one == other for one, other in itertools.pairwise(shapes)):
        return None
    try:
        written = [call.written() for call in calls]
    except UnwritableError:
        return None
    outlines: set[Any] = set()
    for call in written if api not in table.random else ():
        if (results := guarded_results(api, call)) is None:
            return None
        outlines.add(tuple((result.dtype, result.ndim) for result in results))
    options = {eager_options(table, api, call) for call in written}
    return options.pop() if len(options) == 1 and len(outlines) < 2 else None


def _source(calls: list[BoundCall], options: str) -> str:
    written = [call.written() for call in calls]
    definition, (subject, *arguments) = subject_source(calls[0].api, written[:1], "")
    definitions = [definition]
    if written[0].layer:
        definitions, subject = [definition, _UNEVEN], f"uneven({subject})"
    if len(calls) > 1:
        steps = "".join(f"            ({', '.join(c.arguments.arrays)},),\n" for c in written)
        arguments = [f"calls=[\n{steps}        ]"]
    lines = "".join(f"        {part},\n" for part in (subject, *arguments, options) if part)
    return "\n\n".join([HEAD, *definitions, f"def case(parity):\n    parity(\n{lines}    )\n"])
