"""TSM: a bottleneck ResNet that shifts channels in time (Lin, Gan and Han, 2019)."""

import numpy as np
import paddle
import paddle.nn.functional as F
from paddle import nn

FRAMES = 4
CLASSES = 5


def conv_bn(inputs, outputs, size, stride=1):
    conv = nn.Conv2D(inputs, outputs, size, stride, padding=size // 2, bias_attr=False)
    return nn.Sequential(conv, nn.BatchNorm2D(outputs))


class Bottleneck(nn.Layer):
    def __init__(self, inputs, width, stride):
        super().__init__()
        self.narrow = conv_bn(inputs, width, 1)
        self.spatial = conv_bn(width, width, 3, stride)
        self.widen = conv_bn(width, 4 * width, 1)
        same = stride == 1 and inputs == 4 * width
        self.shortcut = nn.Identity() if same else conv_bn(inputs, 4 * width, 1, stride)

    def forward(self, x):
        y = F.temporal_shift(x, FRAMES, shift_ratio=1 / 8)
        y = F.relu(self.spatial(F.relu(self.narrow(y))))
        return F.relu(self.shortcut(x) + self.widen(y))


class TSM(nn.Layer):
    def __init__(self, depths, width):
        super().__init__()
        self.stem = nn.Sequential(conv_bn(3, width, 7, 2), nn.ReLU(), nn.MaxPool2D(3, 2, 1))
        blocks, channels = [], width
        for stage, depth in enumerate(depths):
            for block in range(depth):
                stride = 2 if stage and not block else 1
                blocks.append(Bottleneck(channels, width << stage, stride))
                channels = 4 * width << stage
        self.blocks = nn.Sequential(*blocks)
        self.classify = nn.Linear(channels, CLASSES)

    def forward(self, clips):
        features = self.blocks(self.stem(clips.flatten(0, 1)))
        pooled = F.adaptive_avg_pool2d(features, 1).reshape([-1, FRAMES, features.shape[1]])
        return self.classify(pooled.mean(axis=1))


class Objective(nn.Layer):
    def __init__(self, net):
        super().__init__()
        self.net = net

    def forward(self, clips, labels):
        return F.cross_entropy(self.net(clips), labels)


def build(deep=False):
    """With `deep`, the backbone is ResNet-50."""
    return TSM((3, 4, 6, 3), 64) if deep else TSM((1, 1), 8)


def clips(random, labels):
    """Noise with a bar that has the width and the speed of its class."""
    video = random.normal(0, 0.3, (len(labels), FRAMES, 3, 32, 32)).astype("float32")
    for clip, label in zip(video, labels, strict=True):
        for frame in range(FRAMES):
            clip[frame, :, :, 2 * label * frame : 2 * label * frame + 2 + 2 * label] += 2
    return video


def inputs():
    random = np.random.RandomState(1)
    return [(clips(random, [0, 3]),), (clips(random, [4]),)]


def batches(steps):
    random, labels = np.random.RandomState(2), np.array([0, 4], "int64")
    return [(clips(random, labels), labels) for _ in range(steps)]


def optimizer(parameters):
    rate = paddle.optimizer.lr.PiecewiseDecay([3, 6], [1e-3, 8e-4, 4e-4])
    decay = paddle.regularizer.L2Decay(1e-4)
    return paddle.optimizer.Momentum(rate, 0.9, parameters, weight_decay=decay)
