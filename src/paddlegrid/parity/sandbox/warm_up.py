"""Pays for each mode's imports and first-use set-up once, before the forks that inherit them."""

import os
from collections.abc import Iterable
from functools import partial
from typing import Any

import numpy as np
import paddle

from paddlegrid.parity.comparison import compare
from paddlegrid.parity.compat.caches import leaving_no_trace, remove_converted_sources
from paddlegrid.parity.engine.differences import identical
from paddlegrid.parity.engine.subject import positional
from paddlegrid.parity.engine.trial import Trial
from paddlegrid.parity.engine.values import Array
from paddlegrid.parity.sandbox.serving import settle
from paddlegrid.schema.cases import Adjustment
from paddlegrid.schema.modes import Mode
from paddlegrid.system.processes import Process


class _Plain(paddle.nn.Layer):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.linear = paddle.nn.Linear(3, 3)

    def forward(self, x: Any) -> Any:
        return paddle.exp(self.linear(x)) + 1


class _Branching(_Plain):
    def forward(self, x: Any) -> Any:
        if x.mean() > 0:
            x = self.linear(x)
        return paddle.exp(x) + 1


def warm_up(modes: Iterable[Mode], ir: str, *, keeps_log: bool = False) -> None:
    """Without `keeps_log`, a Predictor switches Paddle's log off for good."""
    adjustment = Adjustment(pass_log=os.devnull if keeps_log else "")
    settle()
    for mode in modes:
        trial = Trial(mode, ir, adjustment=adjustment)
        # paddle2onnx ends the process over the branch. On a broken IR, any sample can crash.
        for sample in (_Branching, _Plain):
            with Process(partial(_rehearse, trial, sample)) as rehearsal:
                survived = rehearsal.wait(60) == 0
            remove_converted_sources(rehearsal.pid)
            if survived:
                _run_sample(trial, sample)
                break
    # NumPy imports and sets up much only when values first differ.
    identical(*(Array(np.arange(3, dtype="float32") * n, "float32") for n in (2, 3)))


def _rehearse(trial: Trial, sample: type[_Plain]) -> None:
    threads = len(os.listdir("/proc/self/task"))  # noqa: PTH208
    _run_sample(trial, sample)
    # A fork would inherit the locks of any thread that the mode leaves running.
    os._exit(int(len(os.listdir("/proc/self/task")) > threads))  # noqa: PTH208


def _run_sample(trial: Trial, sample: type[_Plain]) -> None:
    with leaving_no_trace():
        compare(trial, sample(), positional([[np.ones((2, 3), "float32")]]))
