"""Box helpers that were written for Paddle 2.6.2."""

import paddle


def centres(left, right):
    return paddle.round((left + right) / 2)


def halves(boxes):
    return paddle.vsplit(boxes, num_or_sections=2)
