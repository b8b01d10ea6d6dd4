"""A bidirectional LSTM that classifies padded sequences, given their lengths."""

import numpy as np
import paddle
import paddle.nn.functional as F
from paddle import nn

WORDS = 10


class Classifier(nn.Layer):
    def __init__(self):
        super().__init__()
        self.embedding = nn.Embedding(WORDS, 8)
        self.lstm = nn.LSTM(8, 12, direction="bidirect")
        self.classify = nn.Linear(24, 2)

    def forward(self, tokens, lengths):
        _, (last, _) = self.lstm(self.embedding(tokens), sequence_length=lengths)
        return self.classify(paddle.concat([last[0], last[1]], axis=-1))


class Objective(nn.Layer):
    def __init__(self, net):
        super().__init__()
        self.net = net

    def forward(self, tokens, lengths, labels):
        return F.cross_entropy(self.net(tokens, lengths), labels)


def build():
    return Classifier()


def sequences(random, count, longest):
    """The class is whether the last real token is odd. The padding is noise, to mislead."""
    tokens = random.randint(WORDS, size=(count, longest)).astype("int64")
    lengths = random.randint(1, longest + 1, count).astype("int64")
    return tokens, lengths, tokens[np.arange(count), lengths - 1] % 2


def inputs():
    random = np.random.RandomState(1)
    return [sequences(random, 3, 6)[:2], sequences(random, 2, 4)[:2]]


def batches(steps):
    random = np.random.RandomState(2)
    return [sequences(random, 32, 6) for _ in range(steps)]


def optimizer(parameters):
    clip = nn.ClipGradByGlobalNorm(1.0)
    return paddle.optimizer.Adam(0.03, parameters=parameters, grad_clip=clip)
