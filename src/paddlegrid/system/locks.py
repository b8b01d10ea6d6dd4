"""File locks between runs. The system releases them however a process ends."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def locked(file: Path, *, shared: bool = False, waiting: str = "") -> Iterator[int]:
    """Holds a lock on `file`, and prints `waiting` if another process has it first.

    Yields the file's descriptor, open for appending.
    """
    import fcntl  # Windows has none, and imports this module to read reports.

    kind = fcntl.LOCK_SH if shared else fcntl.LOCK_EX
    file.parent.mkdir(parents=True, exist_ok=True)
    with file.open("a") as handle:
        try:
            fcntl.flock(handle, kind | fcntl.LOCK_NB)
        except BlockingIOError:
            if waiting:
                print(waiting, file=sys.stderr, flush=True)
            fcntl.flock(handle, kind)
        yield handle.fileno()
