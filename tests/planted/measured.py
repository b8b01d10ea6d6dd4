"""Models whose calls are measured."""

import os
import signal
from pathlib import Path

import numpy as np
import paddle
from paddle import nn

KEPT = {}


class Tagger(nn.Layer):
    def __init__(self):
        super().__init__()
        self.table = nn.Embedding(10, 4)

    def forward(self, tokens, mask):
        return self.table(tokens) * mask.unsqueeze(-1)


class Leaking(Tagger):
    """Writes down its calls, takes at most 64 tokens, and keeps 4 MiB for each new size."""

    def forward(self, tokens, mask):
        if not paddle.in_dynamic_mode():
            return super().forward(tokens, mask)
        with Path("calls.txt").open("a") as file:
            print(*tokens.shape, *mask.shape, file=file)
        if tokens.shape[1] > 64:
            raise ValueError("too long")
        if tokens.shape[1] not in KEPT:
            KEPT[tokens.shape[1]] = np.ones(4 * 2**20, "uint8")
        return super().forward(tokens, mask)


class Dying(nn.Layer):
    """Dies in its fifth call without gradients, which is in its turns."""

    calls = 0

    def forward(self, tokens, mask):
        self.calls += not paddle.is_grad_enabled()
        if self.calls == 5:
            os.kill(os.getpid(), signal.SIGKILL)
        return mask * 2


def inputs():
    random = np.random.RandomState(0)
    return [(random.randint(0, 10, (2, n)), random.rand(2, n).astype("float32")) for n in (16, 24)]
