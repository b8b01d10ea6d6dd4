"""Skip-gram with subsampling and negative sampling (Mikolov and others, 2013)."""

from collections import Counter

import numpy as np
import paddle
import paddle.nn.functional as F
from paddle import nn

TOPICS = (
    "river boat water fish bridge shore",
    "bread oven flour butter salt dough",
    "train rail ticket station engine track",
)
WINDOW = 2
NEGATIVES = 4
#: Words more frequent than this share of the text are dropped at random.
THRESHOLD = 0.02


def text():
    """Sentences that each keep to one topic, with a filler that subsampling thins out."""
    random = np.random.RandomState(0)
    topics = [TOPICS[random.randint(len(TOPICS))].split() for _ in range(200)]
    return "\n".join(" the ".join(random.choice(words, 5)) for words in topics)


def vocabulary(corpus):
    """Each word's count, the most frequent first. A word's id is its position."""
    return dict(sorted(Counter(corpus.split()).items(), key=lambda item: (-item[1], item[0])))


def subsample(sentence, counts, random):
    total = sum(counts.values())
    return [word for word in sentence if random.rand() < (THRESHOLD * total / counts[word]) ** 0.5]


def examples(corpus, random):
    """Rows of a centre, a word and a label: 1 for a neighbour, 0 for a draw from the noise."""
    counts = vocabulary(corpus)
    ids = {word: number for number, word in enumerate(counts)}
    noise = np.array(list(counts.values())) ** 0.75
    for line in corpus.splitlines():
        kept = [ids[word] for word in subsample(line.split(), counts, random)]
        for at, centre in enumerate(kept):
            for neighbour in kept[max(0, at - WINDOW) : at] + kept[at + 1 : at + 1 + WINDOW]:
                yield centre, neighbour, 1
                drawn = random.choice(len(ids), NEGATIVES, p=noise / noise.sum())
                yield from ((centre, word, 0) for word in drawn if word != neighbour)


class SkipGram(nn.Layer):
    def __init__(self, words, width):
        super().__init__()
        spread = nn.initializer.Uniform(-(width**-0.5), width**-0.5)
        self.centres = nn.Embedding(words, width, weight_attr=spread)
        self.contexts = nn.Embedding(words, width, weight_attr=spread)

    def forward(self, centres, words):
        return (self.centres(centres) * self.contexts(words)).sum(axis=-1)


class Objective(nn.Layer):
    def __init__(self, net):
        super().__init__()
        self.net = net

    def forward(self, centres, words, labels):
        return F.binary_cross_entropy_with_logits(self.net(centres, words), labels)


def build(deep=False):
    """With `deep`, the vectors have the paper's 300 dimensions."""
    return SkipGram(len(vocabulary(text())), 300 if deep else 16)


def inputs():
    return [(np.array([1, 5, 9]), np.array([2, 0, 17])), (np.array([3]), np.array([4]))]


def batches(steps, size=256):
    random = np.random.RandomState(2)
    rows = random.permutation(np.array(list(examples(text(), random)), "int64"))
    parts = (rows[step * size : (step + 1) * size].T.copy() for step in range(steps))
    return [(centres, words, labels.astype("float32")) for centres, words, labels in parts]


def optimizer(parameters):
    return paddle.optimizer.Adam(0.05, parameters=parameters)
