"""Makes an untrained model's outputs large and varied enough to be worth comparing."""

from typing import Any

import numpy as np
import paddle

from paddlegrid.parity.compat.settings import conversion
from paddlegrid.parity.compat.tensors import fill, statistics, to_numpy
from paddlegrid.parity.engine.calling import to_tensors
from paddlegrid.parity.engine.subject import Arguments


def calibrated(layer: Any, args: tuple[Any, ...], kwargs: dict[str, Any] | None = None) -> Any:
    """Puts a layer in eval mode, and calibrates it on one call unless it has been trained.

    With random weights, a BatchNorm's initial statistics shrink the signal to nothing, and a
    weight that starts at zero switches its whole branch off.
    """
    layer.eval()
    norms = {part: found for part in layer.sublayers(True) if (found := statistics(part))}
    if any(mean.numpy().any() for mean, _, _ in norms.values()):
        return layer
    random = np.random.RandomState(0)
    for parameter in layer.parameters():
        data = to_numpy(parameter)
        if data.dtype.kind == "f" and not (data.flat[:1].any() or data.any()):
            fill(parameter, random.normal(0, 0.05, data.shape))

    def measure(norm: Any, inputs: tuple[Any, ...]) -> None:
        mean, variance, axis = norms[norm]
        values = np.moveaxis(to_numpy(inputs[0]), axis, 0).reshape(mean.shape[0], -1)
        # Few samples can give a channel almost no variance, which would magnify every rounding.
        spread = values.var(axis=1) + values.var() / 2
        if spread.all():
            fill(mean, values.mean(axis=1))
            fill(variance, spread)

    hooks = [norm.register_forward_pre_hook(measure) for norm in norms]
    try:
        if hooks:
            with paddle.no_grad(), conversion(False):
                call, _ = to_tensors(Arguments(args, kwargs or {}), grad=False)
                layer(*call.args, **call.kwargs)
    finally:
        for hook in hooks:
            hook.remove()
    return layer
