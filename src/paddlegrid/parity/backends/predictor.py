"""`jit.save`, then `paddle.inference`."""

from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

import paddle

from paddlegrid.parity.backends.saving import Export, Opened
from paddlegrid.parity.compat.errors import summarize
from paddlegrid.parity.compat.exports import (
    PREDICTOR_DTYPES,
    logging_to,
    predictor_config,
    predictor_lacks_dtype,
)
from paddlegrid.parity.engine.errors import Halt
from paddlegrid.parity.engine.snapshots import fetched_array
from paddlegrid.parity.engine.trial import Trial
from paddlegrid.schema.results import Status


class Predictor(Export):
    opening, opened = "create_predictor", "the Predictor"

    def __init__(self, trial: Trial, *, onednn: bool) -> None:
        super().__init__(trial)
        self.onednn = onednn

    def _create(self, prefix: str) -> Any:
        gpu = paddle.device.get_device() != "cpu"
        ir, log = self.trial.ir, self.trial.adjustment.pass_log
        config = predictor_config(prefix, onednn=self.onednn, ir=ir, gpu=gpu, logs=bool(log))
        if config is None:
            state = "on" if self.onednn else "off"
            raise Halt(f"this build cannot turn oneDNN {state}", Status.UNSUPPORTED)
        for name in self.trial.adjustment.delete_passes:
            config.delete_pass(name)
        with logging_to(log) if log else nullcontext():
            predictor = paddle.inference.create_predictor(config)
        if self.trial.adjustment.only_logs:
            raise Halt("only the log of the passes was wanted", Status.SKIPPED)
        return predictor

    def open(self, prefix: str) -> Opened:
        predictor = self._create(prefix)

        def call(arrays: dict[str, Any]) -> list[Any]:
            for name in predictor.get_input_names():
                if arrays[name].dtype.name not in PREDICTOR_DTYPES:
                    raise Halt("the Predictor takes no input of this dtype", Status.UNSUPPORTED)
                _copy(predictor.get_input_handle(name).copy_from_cpu, arrays[name].copy())
            predictor.run()
            handles = map(predictor.get_output_handle, predictor.get_output_names())
            return [fetched_array(_copy(handle.copy_to_cpu)) for handle in handles]

        return call

    def open_bare(self, prefix: str) -> Opened:
        predictor = self._create(prefix)
        inputs, outputs = predictor.get_input_names(), predictor.get_output_names()

        def call(arrays: dict[str, Any]) -> list[Any]:
            for name in inputs:
                predictor.get_input_handle(name).copy_from_cpu(arrays[name])
            predictor.run()
            return [predictor.get_output_handle(name).copy_to_cpu() for name in outputs]

        return call


def _copy(move: Callable[..., Any], *arrays: Any) -> Any:
    try:
        return move(*arrays)
    except Exception as error:
        if predictor_lacks_dtype(error):
            reason = f"the Predictor lacks a dtype: {summarize(error)}"
            raise Halt(reason, Status.UNSUPPORTED) from None
        raise


BACKEND = Predictor
