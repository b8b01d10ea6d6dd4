"""An encoder-decoder Transformer (Vaswani and others, 2017) that learns to reverse a sequence."""

import numpy as np
import paddle
import paddle.nn.functional as F
from paddle import nn

WORDS = 12
WIDTH = 16
LONGEST = 16
PAD, START = 0, 1


def positions():
    angles = np.arange(LONGEST)[:, None] / 10000 ** (np.arange(0, WIDTH, 2) / WIDTH)
    return np.stack([np.sin(angles), np.cos(angles)], axis=-1).reshape(LONGEST, WIDTH)


class Translator(nn.Layer):
    def __init__(self):
        super().__init__()
        self.embedding = nn.Embedding(WORDS, WIDTH)
        self.register_buffer("positions", paddle.to_tensor(positions().astype("float32")))
        future = np.triu(np.full((LONGEST, LONGEST), -1e9, "float32"), 1)
        self.register_buffer("future", paddle.to_tensor(future))
        self.transformer = nn.Transformer(WIDTH, 2, 1, 1, 2 * WIDTH, dropout=0.0)

    def embed(self, tokens):
        return self.embedding(tokens) * WIDTH**0.5 + self.positions[: paddle.shape(tokens)[1]]

    def forward(self, source, target):
        padding = (source == PAD).astype("float32").unsqueeze([1, 2]) * -1e9
        length = paddle.shape(target)[1]
        causal = self.future[:length, :length]
        states = self.transformer(self.embed(source), self.embed(target), padding, causal, padding)
        return paddle.matmul(states, self.embedding.weight, transpose_y=True)


class Objective(nn.Layer):
    def __init__(self, net):
        super().__init__()
        self.net = net

    def forward(self, source, target, labels):
        return F.cross_entropy(self.net(source, target), labels, ignore_index=PAD)


def build():
    return Translator()


def pairs(random, count, length):
    source, labels = np.zeros((2, count, length), "int64")
    for row in range(count):
        words = random.randint(2, WORDS, length - row % 2)
        source[row, : len(words)], labels[row, : len(words)] = words, words[::-1]
    return source, np.concatenate([np.full((count, 1), START), labels[:, :-1]], axis=1), labels


def inputs():
    random = np.random.RandomState(1)
    return [pairs(random, 2, 5)[:2], pairs(random, 3, 7)[:2]]


def batches(steps):
    random = np.random.RandomState(2)
    return [pairs(random, 16, 5) for _ in range(steps)]


def optimizer(parameters):
    rate = paddle.optimizer.lr.NoamDecay(WIDTH, warmup_steps=4, learning_rate=0.1)
    return paddle.optimizer.Adam(rate, 0.9, 0.98, 1e-9, parameters)
