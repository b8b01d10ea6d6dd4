"""Writes down the one thing that differs."""

from typing import Any

import msgspec
import numpy as np

from paddlegrid.parity.engine.differences import Difference
from paddlegrid.parity.engine.outcomes import Outcome
from paddlegrid.parity.engine.snapshots import walk
from paddlegrid.parity.engine.subject import Arguments, Subject
from paddlegrid.parity.engine.values import NOTHING, Array, Group, Other, is_number, is_tensor
from paddlegrid.parity.recording.literals import is_code
from paddlegrid.parity.recording.places import ObstacleError, Places
from paddlegrid.schema.recipes import Check, Sort
from paddlegrid.schema.results import Aspect


def check_of(
    difference: Difference, aspect: Aspect, eager: Outcome, other: Outcome | None
) -> Check:
    """All but the variable or the input from which its path starts."""
    if difference.pair is None:
        leaves = [leaf for _, leaf in eager.exported()]
        tensors = sum(map(is_tensor, leaves))
        return Check(counts=(tensors, tensors + sum(map(is_number, leaves))))
    path, (first, second) = difference.path.removeprefix(difference.name), difference.pair
    if not is_code(path):
        raise ObstacleError("the key of what differs has no literal")
    groups = isinstance(first, Group) and isinstance(second, Group)
    outputs = (other and other.outputs) or ()
    if aspect is Aspect.GRADIENT:
        absent = any(not side.place and not side.data.any() for side in difference.pair)
    else:
        absent = first is NOTHING or second is NOTHING
    return Check(
        path=path,
        sorts=(_sort(first), _sort(second)),
        dtypes=(_dtype(first), _dtype(second)),
        same_type=first.kind == second.kind if groups else type(first) is type(second),
        same_keys=not groups or first.parts.keys() == second.parts.keys(),
        absent=absent,
        tolerance=difference.allowed and difference.allowed(),
        output=next((index for index, output in enumerate(outputs) if output is second), None),
    )


def rooted(
    check: Check,
    name: str,
    subject: Subject,
    call: Arguments,
    sides: list[Outcome],
    inputs: dict[int, int],
    places: Places,
) -> Check:
    """Adds where the path starts. `name` is what the outcomes call that."""
    for index, (argument, value) in enumerate(call.named().items()):
        if name == argument:
            return msgspec.structs.replace(check, argument=index)
        for path, part in walk(value, f"gradient of {argument}"):
            if name == path and id(part) in inputs:
                return msgspec.structs.replace(check, input=inputs[id(part)])
    tensors = dict(subject.named("buffer")) | dict(subject.named("parameter"))
    tensors |= {f"gradient of {key}": tensor for key, tensor in subject.weights().items()}
    if name in tensors:
        return msgspec.structs.replace(check, place=places.of(tensors[name]))
    for outcome in sides:
        if name in outcome.writes:
            return msgspec.structs.replace(check, place=places.of_write(outcome.writes[name]))
    # A layer takes a tensor that a call assigns to it for a new buffer.
    for prefix, root in subject.state.layers.items():
        for path, layer in root.named_sublayers(prefix if prefix != "self" else "", True):
            attribute = name.removeprefix(f"buffer {path}." if path else "buffer ")
            if attribute != name and attribute.isidentifier():
                place = f"{places.of(layer)}.{attribute}"
                return msgspec.structs.replace(check, place=place)
    raise ObstacleError(f"no name leads to the {name}")


def _sort(value: Any) -> Sort:
    if isinstance(value, Array):
        return "tensor" if is_tensor(value) else "array"
    if isinstance(value, Group):
        if value.kind in ("list", "tuple", "deque"):
            return "list" if value.kind == "list" else "sequence"
        return "object" if any(key[0] == "." for key in value.parts) else "mapping"
    return "number" if is_number(value) else "other" if isinstance(value, Other) else "plain"


def _dtype(value: Any) -> str:
    if isinstance(value, Array):
        return value.dtype
    return str(np.asarray(value).dtype) if is_number(value) else ""
