"""Targets for `paddlegrid check`."""

import numpy as np
import paddle
from paddle import nn
from plant import converted


def sound():
    return nn.Sequential(nn.Conv2D(3, 4, 3), nn.BatchNorm2D(4), nn.ReLU(), nn.Conv2D(4, 2, 1))


class Faulty(nn.Layer):
    def forward(self, x):
        return x * (3 if converted() else 2)


def faulty():
    return nn.Sequential(nn.Conv2D(3, 4, 3), Faulty())


class Collapsed(nn.Layer):
    def forward(self, x):
        return x * 1e-9 + 2


class Dropping(nn.Layer):
    def forward(self, x):
        return x * paddle.rand([1])


class DroppingInPython(nn.Layer):
    def forward(self, x):
        return x * np.random.rand() if not converted() else x * 2


def renamed(x):
    if paddle.__version__.startswith("3"):
        return {"labels": x * 2}, "cat", 7
    return {"boxes": x * 2}, "dog", 3


def inputs():
    return [(np.random.RandomState(0).randn(2, 3, 8, 8).astype("float32"),)]
