"""`jit.save`, then paddle2onnx, then ONNX Runtime."""

from pathlib import Path
from typing import Any

import onnxruntime
import paddle2onnx

from paddlegrid.parity.backends.saving import Export, Opened
from paddlegrid.parity.compat.exports import model_file
from paddlegrid.parity.engine.snapshots import fetched_array
from paddlegrid.schema.results import Stage


class Onnx(Export):
    opening, opened = "paddle2onnx", "ONNX Runtime"

    def open(self, prefix: str) -> Opened:
        model = self.open_bare(prefix)
        return lambda arrays: list(map(fetched_array, model(arrays)))

    def open_bare(self, prefix: str) -> Opened:
        weights = f"{prefix}.pdiparams"
        # Given a file to write, paddle2onnx 2 would also tidy the graph, and install packages
        # for that as it runs.
        model = paddle2onnx.export(model_file(prefix), weights if Path(weights).exists() else "")
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        with self.preparing(Stage.LOAD, "ONNX Runtime"):
            session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])

        def call(arrays: dict[str, Any]) -> list[Any]:
            feed = {given.name: arrays[given.name] for given in session.get_inputs()}
            return list(session.run(None, feed))

        return call


onnxruntime.disable_telemetry_events()
BACKEND = Onnx
