"""The calls to make on a model: from `--input`, or from a function of its module."""

import copy
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from paddlegrid.parity.engine.snapshots import is_array, map_arrays
from paddlegrid.parity.engine.subject import Arguments
from paddlegrid.parity.model.signatures import Signature
from paddlegrid.schema.errors import UsageError
from paddlegrid.schema.inputs import InputSpec, concrete_shapes, is_file, parse_input, split_name

Calls = list[Arguments]

_TUPLES = "Write each call as a tuple: [(a, b), (c, d)] is two calls, and ([a, b],) passes a list"
_ONE_DICT = "To pass the dict as one argument, put it in a tuple: ({...},)"


def given_calls(inputs: Sequence[str], signature: Signature) -> Calls:
    """From the texts of `--input`."""
    items: list[tuple[str, Any]] = []
    for name, text in map(split_name, inputs):
        value = _read_arrays(text) if is_file(text) else parse_input(text)
        if name or not isinstance(value, dict):
            items.append((name, value))
        elif _is_in_order(list(value), len(items), signature):
            items += [("", array) for array in value.values()]
        else:
            items += value.items()
    names = [name for name, _ in items]
    if twice := [name for name in names if name and names.count(name) > 1]:
        raise UsageError(f"the input {twice[0]} is given twice")
    taker = next(iter(signature.names), "NAME")
    hint = f"To pass a .npz file as one dict, name its parameter: --input {taker}=batch.npz"
    calls = []
    for call in generated_calls([value for _, value in items]):
        pairs = list(zip(names, call.args, strict=True))
        unnamed = [value for name, value in pairs if not name]
        calls.append(signature.bind(unnamed, {name: value for name, value in pairs if name}, hint))
    return calls


def _is_in_order(keys: list[str], earlier: int, signature: Signature) -> bool:
    """Whether the names in an archive mean nothing, so that each array is the next argument."""
    if set(keys) & set(signature.names):
        return False
    numbered = all(re.fullmatch(r"arr_\d+", key) for key in keys)
    return numbered or signature.has_room_for(earlier + len(keys))


def _read_arrays(file: str) -> Any:
    """An array, or a dict of arrays."""
    try:
        loaded = np.load(file)
        arrays = loaded if isinstance(loaded, np.ndarray) else dict(loaded)
    except Exception as error:
        raise UsageError(f"cannot read {file} as NumPy arrays: {error}") from None

    def native(array: Any) -> Any:
        if array.dtype.kind not in "biufc":
            raise UsageError(f"{file} holds an array of {array.dtype}, which no tensor can hold")
        return np.array(array, array.dtype.newbyteorder("="), order="C")

    return map_arrays(arrays, native)


def generated_calls(items: list[Any]) -> Calls:
    """Fills each specification with seeded values. All else stays as it is."""
    random = np.random.RandomState(0)
    specs = [
        item if isinstance(item, InputSpec) else InputSpec("", getattr(item, "shape", ()))
        for item in items
    ]

    def filled(spec: Any, shape: tuple[int, ...]) -> Any:
        if not isinstance(spec, InputSpec):
            return spec
        low, high = spec.span or (0, 1)
        if not spec.dtype.startswith("float"):
            return np.asarray(random.randint(int(low), int(high) + 1, shape), spec.dtype)
        values = random.uniform(low, high, shape) if spec.span else random.normal(size=shape)
        return np.asarray(values, spec.dtype)

    return [Arguments(tuple(map(filled, items, shapes)), {}) for shapes in concrete_shapes(specs)]


def returned_calls(made: Any, signature: Signature) -> Calls:
    """From what `inputs()` or `train_inputs()` returned."""
    if made is None:
        raise UsageError("it returns None")
    listed = _listed(list(made) if isinstance(made, Iterator) else made, signature)
    calls = [_call_of(call, signature) for call in listed]
    return [_detached(call, like=calls[0]) for call in calls]


def _listed(made: Any, signature: Signature) -> list[Any]:
    """A tuple or a dict for each call. A list of anything else means what the signature allows."""
    if not isinstance(made, list):
        return [made if isinstance(made, tuple | Mapping) else (made,)]
    if made and all(isinstance(call, tuple | Mapping) for call in made):
        return made
    as_one = signature.accepts(len(made))
    as_several = bool(made) and all(
        isinstance(call, list) and signature.accepts(len(call)) for call in made
    )
    if as_one and as_several:
        raise UsageError(f"its list of lists could be one call or several. {_TUPLES}")
    if not as_one and not as_several:
        problem = f"it returns a list of {len(made)}, and the model takes {signature}"
        raise UsageError(f"{problem}. {_TUPLES}")
    return [tuple(made)] if as_one else list(map(tuple, made))


def _call_of(call: Any, signature: Signature) -> Arguments:
    if isinstance(call, tuple):
        return Arguments(tuple(call), {})
    if not all(isinstance(key, str) for key in call):
        return Arguments((dict(call),), {})
    if signature.more_args and signature.more_keywords and not signature.names:
        raise UsageError(
            f"the model takes {signature}, so a dict could be keywords or one argument."
            f" {_ONE_DICT}. For keywords, use --input NAME=..."
        )
    return signature.bind((), call, _ONE_DICT)


def _detached(value: Any, like: Any) -> Any:
    """A copy in NumPy that one export can take.

    No array is in it twice, and its keys are in the order of the first call's.
    """
    if is_array(value):
        return np.array(value if isinstance(value, np.ndarray) else value.numpy())
    if isinstance(value, dict):
        like = like if isinstance(like, dict) and like.keys() == value.keys() else value
        clone = copy.copy(value)
        clone.clear()
        clone.update({key: _detached(value[key], like[key]) for key in like})
        return clone
    if isinstance(value, tuple | list):
        like = like if type(like) is type(value) and len(like) == len(value) else value
        items = list(map(_detached, value, like))
        return type(value)(*items) if hasattr(value, "_fields") else type(value)(items)
    return value
