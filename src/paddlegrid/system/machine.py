"""What the machine must have, and how to tell its faults from Paddle's."""

import errno
import os
import platform
import re
import shutil
import tempfile
from collections.abc import Iterable
from pathlib import Path

from paddlegrid.schema.errors import UsageError

#: With less than this free, a write may just have been cut short. Paddle does not report that.
ROOM_BYTES = 32 * 2**20
_REFUSED_WRITES = (errno.ENOSPC, errno.EDQUOT, errno.EROFS, errno.EFBIG)


def require_platform(*, own_wheels: bool = False) -> None:
    """Raises unless Paddle can be run here. `own_wheels` is for wheels that the user supplies."""
    system, processor = platform.system(), platform.machine()
    if system != "Linux":
        name = "macOS" if system == "Darwin" else system
        lack, way = f"Linux, and this is {name}", "Use a Linux machine, a container or WSL"
    elif processor != "x86_64" and not own_wheels:
        lack = f"an x86-64 processor, and this one is {processor}"
        way = "Use such a machine, or give --paddle a .whl file or an environment for this one"
    else:
        return
    raise UsageError(f"running Paddle needs {lack}. {way}. `report`, `diff` and `accept` work here")


def lack_of_room(folders: Iterable[Path]) -> str:
    """Says which of these folders cannot take more data, if there is one."""
    for wanted in folders:
        folder = next(place for place in (wanted, *wanted.parents) if place.exists())
        try:
            if (free := shutil.disk_usage(folder).free) < ROOM_BYTES:
                return (
                    f"the disk that holds {folder} is full: {free // 2**20} MiB are free,"
                    f" and a run needs {ROOM_BYTES // 2**20} to spare"
                )
            # A quota, a lack of inodes or a read-only mount shows only in a write.
            with tempfile.TemporaryFile(dir=folder) as file:
                file.write(b"0")
        except OSError as error:
            return f"cannot write to {folder}: {error.strerror}"
    return ""


def require_room(*folders: Path) -> None:
    if lack := lack_of_room(folders):
        raise UsageError(lack)


def cut_file(folder: Path) -> str:
    """Says so if a file below `folder` stops at the limit that `ulimit -f` sets."""
    import resource  # Windows has none, and imports this module to read reports.

    limit = resource.getrlimit(resource.RLIMIT_FSIZE)[0]
    if limit != resource.RLIM_INFINITY:
        for place, _, names in os.walk(folder):
            for name in names:
                if (file := Path(place, name)).is_file() and file.stat().st_size == limit:
                    return f"{name} was cut off at {limit} bytes, the limit of `ulimit -f`"
    return ""


def refused_write(text: str) -> str:
    """The system's words for a write that the disk refused, if the text has them."""
    return next((words for words in map(os.strerror, _REFUSED_WRITES) if words in text), "")


def memory_kills() -> int:
    """How many processes the kernel has killed for lack of memory since it started."""
    counts = Path("/proc/vmstat")
    found = re.search(r"(?m)^oom_kill (\d+)", counts.read_text() if counts.exists() else "")
    return int(found[1]) if found else 0
