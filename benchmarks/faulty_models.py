"""Models with one fault each, for timing a diagnosis: conversion loses the effect of an `add_`."""

import paddle


class Shifted(paddle.nn.Layer):
    def __init__(self, inner):
        super().__init__()
        self.inner = inner

    def forward(self, x):
        y = self.inner(x)
        y.add_(paddle.ones_like(y))
        return y


def lenet():
    model = paddle.vision.models.LeNet()
    model.features[3] = Shifted(model.features[3])
    return model


def resnet50():
    model = paddle.vision.models.resnet50()
    model.layer3[2].bn2 = Shifted(model.layer3[2].bn2)
    return model
