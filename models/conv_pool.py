"""A convolution and a pooling: the least that shows whether an export opens in another release."""

import numpy as np
from paddle import nn


def build():
    return nn.Sequential(nn.Conv2D(2, 3, 3, padding=1), nn.MaxPool2D(2, stride=2))


def inputs():
    return [(np.linspace(0, 1, 32, dtype="float32").reshape(1, 2, 4, 4),)]
