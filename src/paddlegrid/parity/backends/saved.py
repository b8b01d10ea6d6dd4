"""`jit.save`, then `jit.load`."""

from typing import Any

import paddle

from paddlegrid.parity.backends.saving import Export, Opened
from paddlegrid.parity.compat.exports import export_order, loaded_inputs
from paddlegrid.parity.engine.snapshots import snapshot


class Saved(Export):
    opening, opened = "jit.load", "the loaded model"

    def open(self, prefix: str) -> Opened:
        layer = paddle.jit.load(prefix)
        layer.eval()

        def call(arrays: dict[str, Any]) -> list[Any]:
            # An export drops the inputs that it does not use.
            self.taken = names = [spec.name for spec in loaded_inputs(layer)]
            return [snapshot(part) for part in export_order(layer(*_tensors(arrays, names)))]

        return call

    def open_bare(self, prefix: str) -> Opened:
        layer = paddle.jit.load(prefix)
        layer.eval()
        names = [spec.name for spec in loaded_inputs(layer)]

        def call(arrays: dict[str, Any]) -> list[Any]:
            return [part.numpy() for part in export_order(layer(*_tensors(arrays, names)))]

        return call


def _tensors(arrays: dict[str, Any], names: list[str]) -> list[Any]:
    kept = [arrays[name] for name in names] if set(names) <= set(arrays) else arrays.values()
    return list(map(paddle.to_tensor, kept))


BACKEND = Saved
