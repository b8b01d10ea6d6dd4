"""Builds the model that a target names, with its weights."""

import sys
from functools import reduce
from typing import Any

import numpy as np
import paddle

from paddlegrid.parity.compat.settings import seed_everything
from paddlegrid.parity.compat.tensors import fill
from paddlegrid.parity.engine.subject import Subject
from paddlegrid.parity.loading import import_place
from paddlegrid.parity.model.signatures import Signature
from paddlegrid.schema.cases import Target
from paddlegrid.schema.errors import UsageError
from paddlegrid.schema.inputs import is_file
from paddlegrid.schema.recipes import SEED


def build(target: Target) -> tuple[Any, Any]:
    """The Layer or function, and the module that it came from."""
    seed_everything()
    module = import_place(target.name.rpartition(":")[0])
    return _model_in(module, target), module


def _model_in(module: Any, target: Target) -> Any:
    place, _, name = target.name.rpartition(":")
    try:
        code = reduce(getattr, name.split("."), module)
    except AttributeError:
        own = [k for k, v in vars(module).items() if callable(v) and not k.startswith("_")]
        raise UsageError(
            f"{place} has no {name!r}; it has {', '.join(own[:20]) or 'nothing to call'}"
        ) from None
    if not callable(code):
        raise UsageError(f"{name} is a {type(code).__name__}, not a Layer or a function")
    is_layer = isinstance(code, paddle.nn.Layer)
    if isinstance(code, type) or (not is_layer and not Signature.of(code).required):
        built = code()
        if callable(built):
            code = built
        elif built is None or isinstance(code, type):
            raise UsageError(f"{name}() gives {type(built).__name__}, not a Layer or a function")
    if isinstance(code, paddle.nn.Layer):
        code.eval()
    return code


def require_own_weights(target: Target, code: Any, module: Any) -> None:
    """A builder that loads a checkpoint gives the same weights under another seed."""
    if not (ours := _tensors(code)):
        return
    seed_everything(SEED + 1)
    again = _tensors(_model_in(module, target))
    if any(again.get(name) is tensor for name, tensor in ours.items()):
        # The model is made as its module is imported.
        del sys.modules[module.__name__]
        again = _tensors(_model_in(import_place(target.name.rpartition(":")[0]), target))
    for name, tensor in ours.items():
        if name in again and tensor.numpy().tobytes() != again[name].numpy().tobytes():
            raise UsageError(
                f"the model's {name} is random, so no export can agree with it."
                " Give the checkpoint with --weights, or load it in the builder"
            )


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
            fill(tensor, weights[name])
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
        fill(tensor, state[name])
