"""A tiny library, whose users may convert it with `to_static`."""


def normalize(x):
    return x / x.abs().max()


def weighted_sum(parts):
    total = 0
    for weight, part in enumerate(parts, start=1):
        total = total + weight * part
    return total
