"""This process's clock and its memory."""

import ctypes
import gc
import os
import resource
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import paddle

from paddlegrid.parity.compat.settings import device_in_use

_LIBC, _M_ARENA_MAX = ctypes.CDLL(None), -8


def seconds_of(work: Callable[[], object]) -> float:
    """By the wall clock, less the time for which other programs had the processor."""
    on_gpu = device_in_use() == "gpu"
    if on_gpu:
        paddle.device.synchronize()
    waited, used, start = _waited(), time.process_time(), time.perf_counter()
    work()
    if on_gpu:
        paddle.device.synchronize()
    passed, used = time.perf_counter() - start, time.process_time() - used
    if on_gpu:
        # A GPU goes on with its work while this process waits.
        return passed
    # Two threads can wait at once, and then too much would be taken off.
    return min(passed, max(used, passed - (_waited() - waited)))


def _waited() -> float:
    """Seconds for which the threads were ready to run and had no core, if Linux counts them."""
    nanoseconds = 0
    for thread in Path("/proc/self/task").iterdir():
        with suppress(OSError):
            nanoseconds += int((thread / "schedstat").read_bytes().split()[1])
    return nanoseconds / 1e9


def move_to_core(number: int) -> None:
    """The cores of one machine can differ in speed. The process is free to move on afterwards."""
    cores = sorted(os.sched_getaffinity(0))
    with suppress(OSError):
        os.sched_setaffinity(0, {cores[number % len(cores)]})
        os.sched_setaffinity(0, cores)


def resident() -> int:
    """Resident bytes, without the code of libraries."""
    _, pages, of_files, *_ = map(int, Path("/proc/self/statm").read_text().split())
    return (pages - of_files) * os.sysconf("SC_PAGE_SIZE")


def peak_resident() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024


def memory_held() -> int:
    """Resident bytes once all free memory is given back, and what Paddle has taken of the GPU.

    How much free memory `malloc` keeps depends on which of Paddle's threads happened to run an
    operator, and differs by a factor of two from run to run. It gives back all only of the main
    thread's arena, so threads that start after the first reading have to share that one.
    """
    gc.collect()
    with suppress(AttributeError):  # Only glibc has these.
        _LIBC.mallopt(_M_ARENA_MAX, 1)
        _LIBC.malloc_trim(0)
    on_gpu = paddle.device.cuda.memory_reserved() if device_in_use() == "gpu" else 0
    return resident() + int(on_gpu)
