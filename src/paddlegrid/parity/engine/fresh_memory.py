"""Makes a result that was never set show: it differs between two fills of new memory."""

import ctypes
from collections.abc import Iterator
from contextlib import contextmanager

FILLS = (0x3E, 0xC1)
_M_PERTURB = -6
_LIBC = ctypes.CDLL(None)


@contextmanager
def fresh_memory_filled(byte: int) -> Iterator[None]:
    _LIBC.mallopt(_M_PERTURB, byte)
    try:
        yield
    finally:
        _LIBC.mallopt(_M_PERTURB, 0)
