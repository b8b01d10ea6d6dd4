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
            kept = [arrays[n] for n in names] if set(names) <= set(arrays) else arrays.values()
            return [snapshot(part) for part in export_order(layer(*map(paddle.to_tensor, kept)))]

        return call


BACKEND = Saved
