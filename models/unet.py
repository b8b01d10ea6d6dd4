"""A small U-Net (Ronneberger, Fischer and Brox, 2015), which upsamples in two ways."""

import numpy as np
import paddle
import paddle.nn.functional as F
from paddle import nn


def block(inputs, outputs):
    conv = nn.Conv2D(inputs, outputs, 3, padding=1, bias_attr=False)
    return nn.Sequential(conv, nn.BatchNorm2D(outputs), nn.ReLU())


class UNet(nn.Layer):
    def __init__(self):
        super().__init__()
        self.top, self.middle, self.bottom = block(3, 4), block(4, 8), block(8, 16)
        self.learnt_upsampling = nn.Conv2DTranspose(16, 8, 2, stride=2)
        self.middle_out, self.top_out = block(16, 8), block(12, 4)
        self.classify = nn.Conv2D(4, 2, 1)

    def forward(self, images):
        top = self.top(images)
        middle = self.middle(F.max_pool2d(top, 2))
        x = self.learnt_upsampling(self.bottom(F.max_pool2d(middle, 2)))
        x = self.middle_out(paddle.concat([x, middle], axis=1))
        x = F.interpolate(x, scale_factor=2, mode="bilinear")
        return self.classify(self.top_out(paddle.concat([x, top], axis=1)))


class Objective(nn.Layer):
    def __init__(self, net):
        super().__init__()
        self.net = net

    def forward(self, images, masks):
        return F.cross_entropy(self.net(images).transpose([0, 2, 3, 1]), masks)


def build():
    return UNet()


def discs(random, count, size):
    rows, columns = np.mgrid[:size, :size]
    centres = random.randint(3, size - 3, (2, count, 1, 1))
    masks = ((rows - centres[0]) ** 2 + (columns - centres[1]) ** 2 < size).astype("int64")
    images = random.normal(0, 0.3, (count, 3, size, size)) + masks[:, None]
    return images.astype("float32"), masks


def inputs():
    random = np.random.RandomState(1)
    return [discs(random, 2, 16)[:1], discs(random, 1, 24)[:1]]


def batches(steps):
    random = np.random.RandomState(2)
    return [discs(random, 4, 16) for _ in range(steps)]


def optimizer(parameters):
    return paddle.optimizer.Momentum(0.05, 0.9, parameters)
