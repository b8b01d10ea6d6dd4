"""Times a command, with the CPU time of every process that it starts."""

import ctypes
import os
import subprocess
import sys
import time
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile

_PR_SET_CHILD_SUBREAPER = 36


@dataclass(frozen=True)
class Timing:
    wall: float
    cpu: float
    output: str = ""

    def __add__(self, other: "Timing") -> "Timing":
        return Timing(self.wall + other.wall, self.cpu + other.cpu)

    def __str__(self) -> str:
        return f"{self.wall:6.2f} s wall, {self.cpu:6.2f} s CPU"

    def against(self, base: "Timing") -> str:
        return f"{self}: {self.wall / base.wall:.2f} and {self.cpu / base.cpu:.2f} times"


def timed(
    command: Sequence[str | Path],
    cwd: Path,
    *,
    codes: Collection[int] = (0,),
    variables: Mapping[str, str] | None = None,
) -> Timing:
    """Ends the benchmark unless the command exits with one of `codes`."""
    # The forks of a killed process then come to this one, and so their time is counted too.
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1)
    with TemporaryFile("w+") as log:
        cpu, start = _cpu_of_children(), time.perf_counter()
        ran = subprocess.run(command, cwd=cwd, env=variables, stdout=log, stderr=log)
        wall = time.perf_counter() - start
        with suppress(ChildProcessError):
            while True:
                os.wait()
        log.seek(0)
        output = log.read()
    if ran.returncode not in codes:
        sys.exit(f"{' '.join(map(str, command))} exited with {ran.returncode}:\n{output[-3000:]}")
    return Timing(wall, _cpu_of_children() - cpu, output)


def _cpu_of_children() -> float:
    times = os.times()
    return times.children_user + times.children_system
