"""Targets for `paddlegrid check` that take a dict or keywords, and that make their own loss."""

import numpy as np
import paddle
from paddle import nn
from plant import converted


def values(*shape):
    return np.random.RandomState(sum(shape)).randn(*shape).astype("float32")


class Detector(nn.Layer):
    """Its loss is so steep that a fixed learning rate of 0.001 would make it explode."""

    excess = 0.0

    def __init__(self):
        super().__init__()
        self.head, self.norm = nn.Linear(4, 3), nn.BatchNorm1D(3)

    def forward(self, inputs):
        boxes = self.norm(self.head(inputs["image"]))
        if not self.training:
            return {"scores": boxes.sum(1), "boxes": boxes * inputs["scale"]}
        of_class = boxes.abs().mean()
        of_box = ((boxes - inputs["truth"]) ** 4).sum() * (1e4 + self.excess * converted())
        return {"loss": paddle.add_n([of_class, of_box]), "loss_cls": of_class, "loss_box": of_box}


class WrongInTraining(Detector):
    excess = 1e3


def loaded():
    """Its bias and the means of its BatchNorm are zero, as those of an untrained model are."""
    model = Detector()
    model.head.weight.set_value(values(4, 3))
    return model


def retrained():
    model = loaded()
    model.head.weight.set_value(values(4, 3) * 1.01)
    return model


RANDOM = Detector()


def masked(x, shift=None, gain=2, mask=None):
    return x * gain * mask.astype("float32")


def inputs():
    return [{"image": values(n, 4), "unused": values(n, 2), "scale": values(n, 1)} for n in (2, 3)]


def train_inputs():
    return {"image": values(8, 4), "truth": values(8, 3), "epoch": 0}


def export(folder):
    """One export of `loaded` with the names of its inputs, and others that differ from it."""

    class Fewer(nn.Layer):
        def __init__(self):
            super().__init__()
            self.model = loaded()

        def forward(self, inputs):
            return self.model(inputs)["boxes"]

    class InTrainMode(Fewer):
        def forward(self, inputs):
            self.model.train()
            return self.model({"image": inputs["image"], "truth": inputs["scale"]})

    for name, build, named in [
        ("named", loaded, True),
        ("unnamed", loaded, False),
        ("stale", retrained, True),
        ("fewer", Fewer, True),
        ("training", InTrainMode, True),
    ]:
        sizes = {"image": 4, "scale": 1}
        specs = {
            key: paddle.static.InputSpec([None, size], name=key if named else f"input_{size}")
            for key, size in sizes.items()
        }
        model = build()
        model.eval()
        paddle.jit.save(model, f"{folder}/{name}/model", [specs])
    paddle.save(loaded().state_dict(), f"{folder}/best.pdparams")
