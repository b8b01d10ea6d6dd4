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
from paddlegrid.schema.cases import Adjustment
from paddlegrid.schema.modes import Mode
from paddlegrid.system.processes import Process


class _Sample(paddle.nn.Layer):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.linear = paddle.nn.Linear(3, 3)

    def forward(self, x: Any) -> Any:
        if x.mean() > 0:
            x = self.linear(x)
        return paddle.exp(x) + 1


def warm_up(modes: Iterable[Mode], ir: str, *, keeps_log: bool = False) -> None:
    """Without `keeps_log`, a Predictor switches Paddle's log off for good."""
    adjustment = Adjustment(pass_log=os.devnull if keeps_log else "")
    for mode in modes:
        trial = Trial(mode, ir, adjustment=adjustment)
        # On a broken IR, even the sample can crash.
        with Process(partial(_rehearse, trial)) as rehearsal:
            survived = rehearsal.wait(60) == 0
        remove_converted_sources(rehearsal.pid)
        if survived:
            _run_sample(trial)
    # NumPy imports and sets up much only when values first differ.
    identical(*(Array(np.arange(3, dtype="float32") * n, "float32") for n in (2, 3)))


def _rehearse(trial: Trial) -> None:
    threads = len(os.listdir("/proc/self/task"))  # noqa: PTH208
    _run_sample(trial)
    # A fork would inherit the locks of any thread that the mode leaves running.
    os._exit(int(len(os.listdir("/proc/self/task")) > threads))  # noqa: PTH208


def _run_sample(trial: Trial) -> None:
    with leaving_no_trace():
        compare(trial, _Sample(), positional([[np.ones((2, 3), "float32")]]))
