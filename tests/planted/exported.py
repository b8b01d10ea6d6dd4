"""Models with a fault of oneDNN's on Paddle 3.3.1, among operators that work."""

import numpy as np
import paddle
from paddle import nn


class Branching(nn.Layer):
    def __init__(self, middle):
        super().__init__()
        self.first, self.middle, self.last = nn.Conv2D(4, 4, 1), middle, nn.Conv2D(4, 2, 1)

    def forward(self, x):
        x = paddle.tanh(self.first(x))
        if x.mean() > -2:
            x = x * 2
        x = paddle.concat(paddle.split(x, 2, axis=1)[::-1], axis=1)
        return self.last(paddle.tanh(self.middle(x)))


def wrongly_fused():
    deconv = nn.Conv2DTranspose(4, 4, 2, stride=2, groups=2, bias_attr=False)
    return Branching(nn.Sequential(deconv, nn.BatchNorm2D(4)))


def crashing():
    return nn.Sequential(nn.Tanh(), nn.Conv2D(4, 4, 1, bias_attr=False), nn.LeakyReLU(), nn.Tanh())


class ChannelsLast(nn.Layer):
    def __init__(self):
        super().__init__()
        self.conv = nn.Conv2D(6, 7, 3, data_format="NHWC")

    def forward(self, x):
        return paddle.tanh(self.conv(paddle.sin(x)))


def inputs():
    return [(np.random.RandomState(3).randn(2, 4, 5, 6).astype("float32"),)]
