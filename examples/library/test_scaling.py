import numpy as np
from scaling import normalize, weighted_sum


def test_normalize(parity):
    parity(normalize, np.float32([1, -4]))


def test_weighted_sum(parity):
    parity(weighted_sum, [np.float32([1, 2]), np.float32([3, 4])])
