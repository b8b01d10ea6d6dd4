"""YOLOv3: DarkNet with three detection heads (Redmon and Farhadi, 2018)."""

import numpy as np
import paddle
import paddle.nn.functional as F
from paddle import nn
from paddle.vision import ops

SIZE = 64
CLASSES = 3
#: Widths and heights in pixels, in the proportions of the paper's nine.
ANCHORS = [2, 3, 3, 5, 5, 4, 5, 9, 10, 7, 9, 18, 18, 14, 24, 30, 57, 50]
#: The anchors and the stride of each head, the coarsest first.
HEADS = (([6, 7, 8], 32), ([3, 4, 5], 16), ([0, 1, 2], 8))


def conv(inputs, outputs, size, stride=1):
    layer = nn.Conv2D(inputs, outputs, size, stride, padding=size // 2, bias_attr=False)
    return nn.Sequential(layer, nn.BatchNorm2D(outputs), nn.LeakyReLU(0.1))


class Residual(nn.Layer):
    def __init__(self, width):
        super().__init__()
        self.body = nn.Sequential(conv(width, width // 2, 1), conv(width // 2, width, 3))

    def forward(self, x):
        return x + self.body(x)


class DarkNet(nn.Layer):
    def __init__(self, depths, width):
        super().__init__()
        self.stem = conv(3, width, 3)
        self.stages = nn.LayerList()
        for depth in depths:
            blocks = (Residual(2 * width) for _ in range(depth))
            self.stages.append(nn.Sequential(conv(width, 2 * width, 3, 2), *blocks))
            width *= 2

    def forward(self, images):
        x, features = self.stem(images), []
        for stage in self.stages:
            x = stage(x)
            features.append(x)
        return features[4], features[3], features[2]


class Head(nn.Layer):
    def __init__(self, inputs, width, pairs):
        super().__init__()
        body = [conv(inputs, width, 1)]
        for _ in range(pairs):
            body += [conv(width, 2 * width, 3), conv(2 * width, width, 1)]
        self.body = nn.Sequential(*body)
        last = nn.Conv2D(2 * width, 3 * (5 + CLASSES), 1)
        self.predict = nn.Sequential(conv(width, 2 * width, 3), last)

    def forward(self, x):
        route = self.body(x)
        return route, self.predict(route)


class YOLOv3(nn.Layer):
    def __init__(self, depths, width, pairs):
        super().__init__()
        self.backbone = DarkNet(depths, width)
        sizes = ((32, 16), (16 + 8, 8), (8 + 4, 4))
        self.heads = nn.LayerList(Head(i * width, o * width, pairs) for i, o in sizes)
        self.laterals = nn.LayerList(conv(o * width, o * width // 2, 1) for _, o in sizes[:2])

    def predictions(self, images):
        coarse, middle, fine = self.backbone(images)
        route, large = self.heads[0](coarse)
        route, medium = self.heads[1](merged(self.laterals[0](route), middle))
        _, small = self.heads[2](merged(self.laterals[1](route), fine))
        return large, medium, small

    def forward(self, images, sizes):
        """Rows of a class, a score and four corners, and the number of rows for each image."""
        boxes, scores = [], []
        predictions = self.predictions(images)
        for number in range(len(HEADS)):
            mask, stride = HEADS[number]
            anchors = ANCHORS[2 * mask[0] : 2 * mask[-1] + 2]
            box, score = ops.yolo_box(predictions[number], sizes, anchors, CLASSES, 0.01, stride)
            boxes.append(box)
            scores.append(score.transpose([0, 2, 1]))
        found = ops.matrix_nms(
            paddle.concat(boxes, axis=1),
            paddle.concat(scores, axis=2),
            score_threshold=0.05,
            post_threshold=0.05,
            nms_top_k=50,
            keep_top_k=5,
            background_label=-1,
            normalized=False,
        )
        return found[0], found[1]


def merged(route, features):
    return paddle.concat([F.interpolate(route, scale_factor=2), features], axis=1)


class Objective(nn.Layer):
    def __init__(self, net):
        super().__init__()
        self.net = net

    def forward(self, images, boxes, labels):
        predictions, total = self.net.predictions(images), 0.0
        for number in range(len(HEADS)):
            mask, stride = HEADS[number]
            loss = ops.yolo_loss(
                predictions[number], boxes, labels, ANCHORS, mask, CLASSES, 0.7, stride
            )
            total = total + loss.mean()
        return total


def build(deep=False):
    """With `deep`, the backbone is DarkNet-53."""
    return YOLOv3((1, 2, 8, 8, 4), 32, 2) if deep else YOLOv3((1, 1, 1, 1, 1), 2, 0)


def scenes(random, count):
    """Images with a large, a medium and a small square, each in the colour of its class."""
    images = random.normal(0, 0.2, (count, 3, SIZE, SIZE)).astype("float32")
    labels = random.randint(CLASSES, size=(count, 3)).astype("int32")
    boxes = np.zeros((count, 3, 4), "float32")
    for image in range(count):
        for number, side in enumerate((26, 9, 4)):
            left, top = random.randint(SIZE - side, size=2)
            images[image, labels[image, number], top : top + side, left : left + side] += 2
            boxes[image, number] = np.array([left + side / 2, top + side / 2, side, side]) / SIZE
    return images, boxes, labels


def inputs():
    random = np.random.RandomState(1)
    return [(scenes(random, n)[0], np.full((n, 2), SIZE, "int32")) for n in (2, 1)]


def batches(steps):
    random = np.random.RandomState(2)
    return [scenes(random, 2) for _ in range(steps)]


def optimizer(parameters):
    decayed = paddle.optimizer.lr.PiecewiseDecay([100], [2e-4, 2e-5])
    rate = paddle.optimizer.lr.LinearWarmup(decayed, 2, 2e-5, 2e-4)
    decay = paddle.regularizer.L2Decay(5e-4)
    return paddle.optimizer.Momentum(rate, 0.9, parameters, weight_decay=decay)
