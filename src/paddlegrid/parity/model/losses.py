"""What `--train` minimises: the module's loss, the model's own, or one that suits any model."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

import paddle

from paddlegrid.parity.engine.snapshots import as_real, cotangent, differentiable, walk
from paddlegrid.parity.model.signatures import Signature
from paddlegrid.schema.errors import UsageError


class Loss(NamedTuple):
    #: Makes one number of the model's result.
    of: Callable[[Any], Any]
    #: Follows "the loss is".
    title: str


def modules_loss(module: Any) -> Any:
    """Its `loss(result)`. A module may have a `loss` for other uses, such as `loss(out, label)`."""
    function = getattr(module, "loss", None)
    usable = callable(function) and not isinstance(function, type)
    return function if usable and Signature.of(function).accepts(1) else None


def choose_loss(module: Any, result: Any) -> Loss:
    """`result` is eager's, in train mode. Both sides then make their loss in the same way."""
    if function := modules_loss(module):
        return Loss(function, "the module's loss(result)")
    # An output that loses its gradient on one side must show as a wrong gradient, not a wrong loss.
    distance = partial(_distance_from_noise, {at for at, out in walk(result) if _has_gradient(out)})
    loss = _own_loss(result) or Loss(distance, "the distance from fixed random outputs")
    if callable(getattr(module, "loss", None)):
        return Loss(loss.of, f"{loss.title}; the module's loss is no function of the result alone")
    return loss


def require_loss(value: Any) -> None:
    """Holds what a user's `loss` returned against what training needs."""
    if not isinstance(value, paddle.Tensor):
        raise UsageError(f"it returns {type(value).__name__}, not a tensor")
    if value.numpy().size != 1:
        raise UsageError(f"it returns a tensor of shape {list(value.shape)}, not one number")
    if not _has_gradient(value):
        raise UsageError("it returns a tensor that has no gradient")


def _own_loss(result: Any) -> Loss | None:
    if _has_gradient(result) and list(result.shape) in ([], [1]):
        return Loss(lambda result: result, "the model's result")
    if not isinstance(result, Mapping):
        return None
    usable = [key for key, part in result.items() if _has_gradient(part)]
    keys = ["loss"] if "loss" in usable else [key for key in usable if str(key).startswith("loss_")]
    if not keys:
        return None
    return Loss(
        lambda result: _total([result[key].mean() for key in keys]),
        " + ".join(f"result[{key!r}]" for key in keys),
    )


def _distance_from_noise(paths: set[str], result: Any) -> Any:
    terms = [
        ((as_real(out) - paddle.to_tensor(cotangent(where, out.shape, out.dtype))) ** 2).mean()
        for where, out in walk(result)
        if where in paths
    ]
    if not terms:
        raise ValueError("no output of the model has a gradient")
    return _total(terms)


def _total(terms: list[Any]) -> Any:
    first, *others = (term.astype("float32") for term in terms)
    return sum(others, first)


def _has_gradient(value: Any) -> bool:
    return (
        isinstance(value, paddle.Tensor) and differentiable(value.dtype) and not value.stop_gradient
    )
