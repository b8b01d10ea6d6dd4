"""Builds the model that a target names, with its inputs and weights."""

import inspect
from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np
import paddle

from paddlegrid.parity.compat.settings import seed_everything
from paddlegrid.parity.compat.tensors import overwrite
from paddlegrid.parity.engine.snapshots import is_array, map_arrays
from paddlegrid.parity.engine.subject import Arguments, Subject
from paddlegrid.parity.loading import import_place
from paddlegrid.schema.cases import Target
from paddlegrid.schema.errors import UsageError
from paddlegrid.schema.inputs import InputSpec, concrete_shapes, is_file, parse_input

Calls = list[Arguments]


def build(target: Target) -> tuple[Any, Any]:
    """The Layer or function, and the module that it came from."""
    place, _, name = target.name.rpartition(":")
    seed_everything()
    module = import_place(place)
    try:
        code = reduce(getattr, name.split("."), module)
    except AttributeError:
        own = [k for k, v in vars(module).items() if callable(v) and not k.startswith("_")]
        raise UsageError(
            f"{place} has no {name!r}; it has {', '.join(own[:20]) or 'nothing to call'}"
        ) from None
    if not callable(code):
        raise UsageError(f"{name} is a {type(code).__name__}, not a Layer or a function")
    if isinstance(code, type) or (not isinstance(code, paddle.nn.Layer) and not _required(code)):
        built = code()
        if callable(built):
            code = built
        elif built is None or isinstance(code, type):
            raise UsageError(f"{name}() gives {type(built).__name__}, not a Layer or a function")
    if isinstance(code, paddle.nn.Layer):
        code.eval()
    return code, module


def _parameters(code: Any) -> list[inspect.Parameter]:
    function = code.forward if isinstance(code, paddle.nn.Layer) else code
    try:
        return list(inspect.signature(function).parameters.values())
    except (TypeError, ValueError):
        return [inspect.Parameter("x", inspect.Parameter.POSITIONAL_ONLY)]


def _required(code: Any) -> list[str]:
    named = (p for p in _parameters(code) if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD))
    return [p.name for p in named if p.default is p.empty]


def calls_for(target: Target, code: Any, module: Any) -> Calls:
    if target.inputs:
        return given_calls(target.inputs, [parameter.name for parameter in _parameters(code)])
    if not callable(getattr(module, "inputs", None)):
        if not _parameters(code):
            return [Arguments((), {})]
        raise UsageError("no input: give --input, such as float32:Nx3x64x64, or define inputs()")
    made = module.inputs()
    several = isinstance(made, list) and made and all(isinstance(call, tuple) for call in made)
    calls = made if several else [tuple(made) if isinstance(made, tuple | list) else (made,)]
    return [
        map_arrays(Arguments(call, {}), lambda a: a if isinstance(a, np.ndarray) else a.numpy())
        for call in calls
    ]


def given_calls(inputs: Sequence[str], names: list[str]) -> Calls:
    """`names` are the model's own. An archive that uses them may list them in any order."""
    items: list[Any] = []
    for text in inputs:
        items += _read_arrays(text, names[len(items) :]) if is_file(text) else [parse_input(text)]
    return generated_calls(items)


def _read_arrays(file: str, names: list[str]) -> list[Any]:
    try:
        loaded = np.load(file)
        if isinstance(loaded, np.ndarray):
            arrays = [loaded]
        else:
            keys, first = list(loaded), names[: len(loaded)]
            if set(keys) != set(first) and set(keys) & set(names):
                raise UsageError(
                    f"{file} holds {', '.join(keys)}, but the model takes {', '.join(names)}"
                )
            arrays = [loaded[key] for key in (first if set(keys) == set(first) else keys)]
    except UsageError:
        raise
    except Exception as error:
        raise UsageError(f"cannot read {file} as NumPy arrays: {error}") from None
    return [np.array(array, array.dtype.newbyteorder("="), order="C") for array in arrays]


def generated_calls(items: list[Any]) -> Calls:
    """Fills each specification with seeded values. Arrays stay as they are."""
    random = np.random.RandomState(0)
    specs = [InputSpec("", item.shape) if is_array(item) else item for item in items]

    def filled(spec: InputSpec, shape: tuple[int, ...]) -> Any:
        low, high = spec.span or (0, 1)
        if not spec.dtype.startswith("float"):
            return np.asarray(random.randint(int(low), int(high) + 1, shape), spec.dtype)
        values = random.uniform(low, high, shape) if spec.span else random.normal(size=shape)
        return np.asarray(values, spec.dtype)

    return [
        Arguments(
            tuple(
                item if is_array(item) else filled(item, shape)
                for item, shape in zip(items, shapes, strict=True)
            ),
            {},
        )
        for shapes in concrete_shapes(specs)
    ]


def weights_of(code: Any) -> dict[str, Any]:
    found = _tensors(code)
    return {name: np.array(tensor.numpy()) for name, tensor in found.items()}


def _tensors(code: Any) -> dict[str, Any]:
    """Every weight in reach, including those of a layer that a function closes over."""
    subject = Subject(code, [])
    return dict(subject.named("parameter")) | dict(subject.named("buffer")) | subject.state.tensors


def put_weights(code: Any, weights: dict[str, Any]) -> None:
    for name, tensor in _tensors(code).items():
        if name in weights and tuple(tensor.shape) == weights[name].shape:
            overwrite(tensor, weights[name].astype(tensor.numpy().dtype))
        elif not name.startswith("buffer"):
            raise UsageError(f"this release builds another model: its {name} has no counterpart")


def load_weights(code: Any, file: str) -> None:
    """Loads a user's checkpoint, which must fit whole: Paddle itself would only warn."""
    if not isinstance(code, paddle.nn.Layer):
        raise UsageError("--weights needs a Layer, and the target is a function")
    try:
        state = dict(np.load(file)) if is_file(file) else dict(paddle.load(file, return_numpy=True))
    except Exception as error:
        raise UsageError(f"cannot read {file} as weights: {error}") from None
    for name, tensor in code.state_dict().items():
        if name not in state:
            raise UsageError(
                f"{file} has no {name}; it starts with {', '.join(map(str, list(state)[:3]))}"
            )
        if (shape := list(np.shape(state[name]))) != list(tensor.shape):
            raise UsageError(f"{file}: {name} is {shape}, but the model's is {list(tensor.shape)}")
        overwrite(tensor, np.asarray(state[name], tensor.numpy().dtype))
