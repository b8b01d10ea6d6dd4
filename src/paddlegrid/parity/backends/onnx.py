"""`jit.save`, then paddle2onnx, then ONNX Runtime."""

from pathlib import Path
from typing import Any

import onnxruntime
import paddle2onnx

from paddlegrid.parity.backends.saving import Export, Opened
from paddlegrid.parity.compat.errors import plain_abort, summarize
from paddlegrid.parity.compat.exports import model_file
from paddlegrid.parity.engine.errors import Halt
from paddlegrid.parity.engine.snapshots import fetched_array
from paddlegrid.schema.results import Failure, Kind, Stage, Status


class Onnx(Export):
    opening, opened = "paddle2onnx", "ONNX Runtime"

    def open(self, prefix: str) -> Opened:
        model = self.open_bare(prefix)
        return lambda arrays: list(map(fetched_array, model(arrays)))

    def open_bare(self, prefix: str) -> Opened:
        model = _converted(prefix)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        with self.preparing(Stage.LOAD, "ONNX Runtime"):
            session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])

        def call(arrays: dict[str, Any]) -> list[Any]:
            feed = {given.name: arrays[given.name] for given in session.get_inputs()}
            return list(session.run(None, feed))

        return call


def _converted(prefix: str) -> Any:
    weights = f"{prefix}.pdiparams"
    try:
        # Given a file to write, paddle2onnx 2 would also tidy the graph, and install packages
        # for that as it runs.
        with plain_abort():
            return paddle2onnx.export(model_file(prefix), weights if Path(weights).exists() else "")
    except SystemExit as ending:
        # It logs an exception, and then ends its caller's process.
        problem, reason = f"exited with code {ending.code} in paddle2onnx", ending.__context__
        said = summarize(reason) if reason else ""
        remarks = (said,) if said else ()
        raise Halt(
            Failure(Status.CRASH, Stage.LOAD, Kind.SIGNAL, problem, remarks=remarks, output=said)
        ) from None


onnxruntime.disable_telemetry_events()
BACKEND = Onnx
