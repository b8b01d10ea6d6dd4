"""Models with faults for `check` to find. Each guilty line says so, and names its sublayer."""

import functools
import time

import numpy as np
import paddle
from paddle import nn
from paddle.nn.functional import softmax
from plant import converted

SECRET = 0.8127


def helper(x, *, gain=1.0):
    x = x * gain
    return x * (2 if converted() else 1)  # guilty: stages.1.inner


def passing_on(function):
    @functools.wraps(function)
    def wrapper(*args, **kwargs):
        return function(*args, **kwargs)

    return wrapper


class Base(nn.Layer):
    def forward(self, x, bias=None):
        y = x * 2
        if bias is not None:
            y.add_(bias)  # guilty: stages.0
        return y


class Derived(Base):
    def forward(self, x):
        # This line differs on its own, but a softmax undoes the shift.
        x = x + (1 if converted() else 0)
        return paddle.tanh(super().forward(softmax(x), bias=softmax(x)))


class Inner(nn.Layer):
    @paddle.no_grad()
    def forward(self, x):
        return helper(paddle.sin(x), gain=0.5)


class Outer(nn.Layer):
    def __init__(self):
        super().__init__()
        self.inner, self.heads = Inner(), nn.LayerList([nn.Linear(4, 4), nn.Linear(4, 4)])

    @passing_on
    def mixed(self, parts):
        scale = 3 if converted() else 2  # guilty: stages.1
        first = parts[0] + parts[1]
        return first * scale

    def forward(self, x):
        x = self.inner(x)
        return self.mixed([head(x) for head in self.heads])


def applied(function, x, *, gain):
    y: Unimported = function(x) * gain  # noqa: F821
    return y


class Indirect(nn.Layer):
    def __init__(self):
        super().__init__()
        self.step, self.__gain = functools.partial(applied, gain=2), 1.5
        self.register_forward_pre_hook(lambda _, args: args[0] + 1)
        self.register_forward_post_hook(self.after_forward)

    # AST cannot convert a private name.
    @paddle.jit.not_to_static
    def after_forward(self, layer, args, out):
        return out * (self.__gain if converted() else 1)  # guilty: stages.2

    def forward(self, x):
        return self.step(lambda y: y + (3 if converted() else 1), x)  # guilty: stages.2


class Maze(nn.Layer):
    def __init__(self):
        super().__init__()
        self.stages = nn.LayerList([Derived(), Outer(), Indirect()])

    def choose(self, x):
        if converted():  # guilty:
            return x + x
        return x

    def forward(self, batch):
        def shifted(y):
            return y - (1.5 if converted() else 1)  # guilty:

        x = batch["x"]
        for number, stage in enumerate(self.stages):
            if number > 5:
                break
            x = stage(x)
        with paddle.no_grad():
            x = shifted(x)
            x = paddle.cos(
                self.choose(x),
            )
        return {"scores": x * (1.1 if converted() else 1)}  # guilty:


class Gate(nn.Layer):
    def __init__(self):
        super().__init__()
        self.fc = nn.Linear(4, 4)

    def private_step(self, x):
        return paddle.tanh(x) * SECRET

    def forward(self, x, shift):
        y = self.fc(self.private_step(x))
        y.add_(shift)
        return y


class Gated(nn.Layer):
    def __init__(self):
        super().__init__()
        self.gate = Gate()

    def forward(self, batch):
        return batch["x"] + self.gate(batch["x"], shift=batch["x"] * 3)


class Upsampling(nn.Layer):
    def __init__(self):
        super().__init__()
        self.up = nn.Conv2DTranspose(4, 4, 2, stride=2, groups=2, bias_attr=False)
        self.norm = nn.BatchNorm2D(4)

    def forward(self, x):
        return self.norm(self.up(x))


def decoder():
    return nn.Sequential(nn.Conv2D(3, 4, 3), nn.Tanh(), Upsampling())


def wait_in_a_graph(x):
    while converted():
        time.sleep(0.01)
    return x * 2


def hanging(batch):
    return wait_in_a_graph(batch["x"]) + 1


def rounding(batch):
    halves = paddle.floor(batch["x"] * 4) + 0.5
    return paddle.round(halves) * batch["x"]


class Cut(nn.Layer):
    def __init__(self):
        super().__init__()
        self.first, self.second = nn.Linear(4, 4), nn.Linear(4, 1)

    def forward(self, batch):
        hidden = self.first(batch["x"])
        hidden = hidden.detach() if converted() else hidden * 1.0
        return self.second(hidden).square().mean()


def inputs():
    return [({"x": np.random.RandomState(0).randn(2, 4).astype("float32")},)]
