"""The life of a child: it runs the cases that its supervisor sends."""

import ctypes
import faulthandler
import gc
import os
import resource
import signal
import sys
import traceback
from collections.abc import Callable
from itertools import islice
from pathlib import Path
from types import FrameType
from typing import Any, NoReturn

from greenlet import getcurrent, greenlet

from paddlegrid.parity.compat.caches import stop_executors
from paddlegrid.parity.compat.errors import original_frame
from paddlegrid.schema.events import Event, Finished, Ready, RunCase
from paddlegrid.schema.results import Result
from paddlegrid.system.channel import Receiver, send
from paddlegrid.system.children import PIPES_VARIABLE, STACK_OPENING
from paddlegrid.system.processes import die_with_parent

#: Runs one case in this process, and tells its events to the function that it is given.
Runner = Callable[[RunCase, Callable[[Event], None]], Result]
_MADV_COLLAPSE = 25
#: Every child starts its cases this deep, so that its parent's stack cannot move a recursion's end.
_START_DEPTH = 150


def serve(requests: int, replies: int, run: Runner) -> None:
    own = os.getpid()

    def tell(event: Event) -> None:
        # A fork made by the test must not answer in the test's name.
        if os.getpid() != own:
            os._exit(0)
        send(replies, event)

    def answer() -> None:
        receiver = Receiver(requests)
        while not receiver.closed:
            for request in receiver.read():
                if isinstance(request, RunCase):
                    tell(Finished(run(request, tell)))

    try:
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        # Python's handler runs only if the hang is in Python code.
        signal.signal(signal.SIGUSR1, _print_users_stack)
        faulthandler.register(signal.SIGUSR1, file=2, all_threads=False, chain=True)
        # A fork would otherwise have all of its parent's stack: see `on_empty_stack`.
        _call_below(_START_DEPTH - sys.getrecursionlimit() + _room(), greenlet(answer).switch)
    except BaseException:
        traceback.print_exc()


def on_empty_stack(function: Callable[[], Any]) -> Any:
    """Paddle records the Python stack for each operator. Most of it is pytest's, and a new
    greenlet has none of that. A process that is no child calls the function as it is.
    """
    if (current := getcurrent()).parent is None:
        return function()
    runner = greenlet(function)
    runner.gr_context = current.gr_context
    return runner.switch()


def _print_users_stack(number: int, frame: FrameType | None) -> None:
    """Like faulthandler's, but with the lines that AST's generated code stands for."""
    frames = (original_frame(one, line) for one, line in traceback.walk_stack(frame))
    lines = (f'  File "{one.file}", line {one.line} in {one.function}\n' for one in frames)
    os.write(2, f"{STACK_OPENING}\n{''.join(islice(lines, 100))}".encode(errors="replace"))


def _room() -> int:
    """How many more nested calls Python allows."""
    try:
        return _room() + 1
    except RecursionError:
        return 0


def _call_below(levels: int, function: Callable[[], object]) -> None:
    if levels > 0:
        _call_below(levels - 1, function)
    else:
        function()


def serve_as_spawned(run: Runner) -> NoReturn:
    die_with_parent()
    requests, replies = map(int, os.environ[PIPES_VARIABLE].split())
    send(replies, Ready())
    serve(requests, replies, run)
    os._exit(1)


def settle() -> None:
    """Readies this process to be forked, or to run one case after another."""
    stop_executors()
    # A conversion's garbage holds wrappers of freed Values. While one lives, pybind11 hands it
    # out for any new Value at its address, and an unrelated case crashes.
    gc.collect()
    # SOT collects garbage each time it compiles, and a collection in a fork copies every page.
    gc.freeze()


def use_huge_pages() -> None:
    """Shrinks the page tables that each fork copies and frees. Before Linux 6.1 it does nothing."""
    libc = ctypes.CDLL(None)
    for line in Path("/proc/self/maps").read_text(errors="replace").splitlines():
        span, access, _, _, inode, *_ = line.split()
        start, end = (int(address, 16) for address in span.split("-"))
        if (access, inode) == ("rw-p", "0"):
            libc.madvise(ctypes.c_size_t(start), ctypes.c_size_t(end - start), _MADV_COLLAPSE)
