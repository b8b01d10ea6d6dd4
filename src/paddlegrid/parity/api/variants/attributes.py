"""The attributes that examples leave at their defaults, and how to put each into a call."""

import ast
import inspect
import itertools
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from paddlegrid.parity.api import catalog
from paddlegrid.parity.api.variants.bound import BoundCall, parameters_of, resized

_CHANNELS_LAST = {3: "NLC", 4: "NHWC", 5: "NDHWC"}
_WINDOW = "stride strides"
_PAIRS = (("x", "y"), ("input", "other"), ("x1", "x2"))


@dataclass(frozen=True)
class Attribute:
    #: Whether an API has it, by the API's name, signature and docstring.
    suits: Callable[[str], bool]
    #: The calls to try, the best first.
    candidates: Callable[[BoundCall], Iterator[BoundCall]]


@cache
def _docstring(api: str) -> str:
    return inspect.getdoc(catalog.resolve(api)) or ""


def _takes(*needs: str, says: str = "", named: str = "") -> Callable[[str], bool]:
    """Each need lists parameters, of which the API must have one. The others are patterns."""

    def suits(api: str) -> bool:
        has_all = all(parameters_of(api).keys() & need.split() for need in needs)
        return has_all and bool(re.search(named, api) and re.search(says, _docstring(api)))

    return suits


def _set(call: BoundCall, **values: Any) -> BoundCall:
    """Sets those that the API has."""
    known = parameters_of(call.api)
    return call.with_options({name: value for name, value in values.items() if name in known})


def _plain(suits: Callable[[str], bool], **values: Any) -> Attribute:
    return Attribute(suits, lambda call: iter([_set(call, **values)]))


def _first(call: BoundCall) -> Any:
    return call.operands[0][1]


def _channels_last(call: BoundCall) -> Iterator[BoundCall]:
    first = _first(call)
    if layout := _CHANNELS_LAST.get(first.ndim):
        moved = call.with_operands(lambda _, a: np.moveaxis(a, 1, -1) if a is first else a)
        yield _set(moved, data_format=layout, data_layout=layout)


def _grouped(call: BoundCall, groups: int) -> Iterator[BoundCall]:
    """The second axis of a weight holds the channels of one group, also if it is transposed."""

    def narrowed(name: str, array: Any) -> Any:
        return array[:, : array.shape[1] // groups] if name == "weight" else array

    yield _set(call.with_operands(narrowed), groups=groups)


def _uneven_padding(call: BoundCall) -> Iterator[BoundCall]:
    sides = [0, 1, 1, 0, 0, 1][: 2 * (_first(call).ndim - 2)]
    yield _set(call, padding=sides, paddings=[0, 1, 1, 0])


def _padding_mode(mode: str) -> Attribute:
    def candidates(call: BoundCall) -> Iterator[BoundCall]:
        if "stride" in parameters_of(call.api):
            yield _set(call, padding_mode=mode, padding=1)
        else:
            yield _set(call, mode=mode)

    return Attribute(
        _takes("padding_mode mode", says=rf"\b{mode}\b", named="Conv|[Pp]ad"), candidates
    )


def _resizing(mode: str, rank: int = 4, **values: Any) -> Attribute:
    def candidates(call: BoundCall) -> Iterator[BoundCall]:
        image = call.with_operands(lambda _, array: resized(array, (2, 4, 5, 7, 6)[:rank]))
        layout = {3: "NCW", 4: "NCHW", 5: "NCDHW"}[rank]
        size = [8, 4, 9][: rank - 2]
        yield _set(image, mode=mode, data_format=layout, **{"size": size} | values)

    return Attribute(_takes("scale_factor", "mode"), candidates)


def with_three_axes(call: BoundCall) -> Iterator[BoundCall]:
    """First with more axes, if its operands are small and alike, and then as it is."""
    first, seeds = _first(call), itertools.count()
    kinds = {(array.shape, array.dtype) for _, array in call.operands}
    if len(kinds) == 1 and first.ndim < 3:
        yield call.with_operands(lambda _, array: resized(array, (2, 3, 4), next(seeds)))
    yield call


def _on_axes(*choices: Any, **values: Any) -> Callable[[BoundCall], Iterator[BoundCall]]:
    def candidates(call: BoundCall) -> Iterator[BoundCall]:
        for start, axes in itertools.product(with_three_axes(call), choices):
            several, rank = axes if isinstance(axes, list) else [axes], _first(start).ndim
            fitting = {axis % rank for axis in several if -rank <= axis < rank}
            if len(fitting) == len(several):
                yield _set(start, axis=axes, dim=axes, axes=several, **values)

    return candidates


def _no_bias(call: BoundCall) -> Iterator[BoundCall]:
    if call.constructor is None:
        yield _set(call, bias=None)
    else:
        yield _set(call, bias_attr=False, bias_ih_attr=False, bias_hh_attr=False)


def _no_weight(call: BoundCall) -> Iterator[BoundCall]:
    yield _set(call, weight_attr=False)
    yield _set(call, weight_attr=False, bias_attr=False)


def _negative_axes(call: BoundCall) -> Iterator[BoundCall]:
    if "axes" not in call.arguments:
        yield from _on_axes(-2, -1, [-1, -2])(call)
    elif not call.arguments["axes"].arrays:
        rank, axes = _first(call).ndim, ast.literal_eval(call.arguments["axes"].code)
        yield _set(call, axes=[axis % rank - rank for axis in axes or [0]])


def _takes_a_pair(api: str) -> bool:
    forward = parameters_of(f"{api}.forward" if catalog.is_layer(api) else api)
    return any(left in forward and right in forward for left, right in _PAIRS)


def _broadcast(left: tuple[int, ...], right: tuple[int, ...], batched: int) -> Attribute:
    """If those shapes do not suit the API, one operand gets a batch axis that the other lacks."""

    def candidates(call: BoundCall) -> Iterator[BoundCall]:
        pair = next((p for p in _PAIRS if all(name in dict(call.operands) for name in p)), None)
        if pair is None:
            return

        def reshaped(name: str, array: Any) -> Any:
            return resized(array, right, 1) if name == pair[1] else resized(array, left)

        def with_batch(name: str, array: Any) -> Any:
            return resized(array, (2, *array.shape)) if name == pair[batched] else array

        yield call.with_operands(reshaped)
        yield call.with_operands(with_batch)

    return Attribute(_takes_a_pair, candidates)


_SAME = r"""(?i)['"`]same['"`]"""
_CONVOLUTION = _takes("groups", "stride")
_SEVERAL_AXES = r"(?im)^\s*(axis|axes|dim) ?\([^)]*(list|tuple|sequence)"

ATTRIBUTES = {
    "channels_last": Attribute(
        _takes("data_format data_layout", says="NLC|NHWC|NDHWC"), _channels_last
    ),
    "groups": Attribute(_CONVOLUTION, lambda call: _grouped(call, 2)),
    "depthwise": Attribute(_CONVOLUTION, lambda call: _grouped(call, _first(call).shape[1])),
    "no_bias": Attribute(_takes("bias bias_attr bias_ih_attr"), _no_bias),
    "no_weight": Attribute(_takes("weight_attr", named="Norm"), _no_weight),
    "stride": _plain(_takes(_WINDOW, "padding paddings"), stride=3, strides=2),
    "dilation": _plain(_takes("dilation dilations"), dilation=2, dilations=2),
    "padding": _plain(_takes(_WINDOW, "padding paddings"), padding=1, paddings=1),
    "uneven_padding": Attribute(_takes(_WINDOW, "padding paddings"), _uneven_padding),
    "same_padding": _plain(_takes("stride", "padding", says=_SAME), padding="SAME", stride=2),
    "output_padding": _plain(_takes("output_padding"), output_padding=1, stride=2),
    "ceil_mode": _plain(_takes("ceil_mode"), ceil_mode=True),
    "padded_ceil_mode": _plain(_takes("ceil_mode"), ceil_mode=True, padding=1, stride=3),
    "inclusive": _plain(_takes("exclusive", "stride"), exclusive=False, padding=1, ceil_mode=True),
    "divisor": _plain(_takes("divisor_override"), divisor_override=5),
    "mask": _plain(_takes("return_mask"), return_mask=True),
    "reflect": _padding_mode("reflect"),
    "replicate": _padding_mode("replicate"),
    "circular": _padding_mode("circular"),
    "border": _plain(_takes("grid"), padding_mode="border"),
    "reflection": _plain(_takes("grid"), padding_mode="reflection"),
    "linear": _resizing("linear", 3),
    "bilinear": _resizing("bilinear"),
    "bicubic": _resizing("bicubic"),
    "trilinear": _resizing("trilinear", 5),
    "area": _resizing("area"),
    "align_corners": _resizing("bilinear", align_corners=True),
    "align_mode": _resizing("bilinear", align_mode=1),
    "scale_factor": _plain(_takes("scale_factor", "size"), size=None, scale_factor=1.5),
    "negative_axis": Attribute(_takes("axis axes dim"), _negative_axes),
    "several_axes": Attribute(_takes("axis axes dim", says=_SEVERAL_AXES), _on_axes([0, -1])),
    "keepdim": Attribute(_takes("keepdim", "axis dim"), _on_axes(1, 0, [0, 1], keepdim=True)),
    "broadcast": _broadcast((2, 3, 4), (3, 1), batched=0),
    "broadcast_both": _broadcast((3, 1), (2, 1, 4), batched=1),
    "transposed": _plain(_takes("transpose_x"), transpose_x=True, transpose_y=True),
    "bidirectional": _plain(_takes("direction"), direction="bidirect"),
    "time_major": _plain(_takes("time_major", "direction"), time_major=True),
    "unreduced": _plain(_takes("reduction"), reduction="none"),
}
