"""The one supervisor: it starts, limits and kills every process that paddlegrid makes."""

import ctypes
import os
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NoReturn, Self

_OUTPUT_BYTES = 64 * 2**20
_PR_SET_PDEATHSIG = 1


def die_with_parent() -> None:
    """Linux then kills this process when its parent goes, even by SIGKILL."""
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


class Process:
    """A child in a process group of its own. Leaving a `with` block kills the whole group."""

    def __init__(
        self,
        start: Sequence[str] | Callable[[], object],
        *,
        variables: Mapping[str, str] | None = None,
        cwd: Path | None = None,
        output: int | None = None,
        pass_fds: tuple[int, ...] = (),
    ) -> None:
        """Starts a command, or forks to call a function. `output` takes what it prints."""
        self._log = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        output = self._log.fileno() if output is None else output
        self._command = None
        self.code: int | None = None
        if callable(start):
            self.pid = os.fork()
            if not self.pid:
                _live_as_fork(start, output)
        else:
            self._command = subprocess.Popen(
                start,
                env=variables,
                cwd=cwd,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                pass_fds=pass_fds,
                start_new_session=True,
            )
            self.pid = self._command.pid

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def has_ended(self, *, wait: bool = False) -> bool:
        if self.code is None:
            pid, status = os.waitpid(self.pid, 0 if wait else os.WNOHANG)
            if pid:
                self.code = os.waitstatus_to_exitcode(status)
                if self._command:
                    self._command.returncode = self.code
            elif os.fstat(self._log.fileno()).st_size > _OUTPUT_BYTES:
                self.forget_output()
        return self.code is not None

    def wait(self, seconds: float) -> int | None:
        """The exit code, or `None` if the process is still running after that long."""
        deadline = time.monotonic() + seconds
        while not self.has_ended() and time.monotonic() < deadline:
            time.sleep(0.005)
        return self.code

    def is_bloated(self) -> bool:
        """A converter that loops can eat memory until the machine, and the run, goes down."""
        with suppress(OSError):
            pages = int(Path(f"/proc/{self.pid}/statm").read_text().split()[1])
            return pages > 0.4 * os.sysconf("SC_PHYS_PAGES")
        return False

    def output(self, last: int = _OUTPUT_BYTES) -> str:
        size = os.fstat(self._log.fileno()).st_size
        start = max(0, size - last)
        return os.pread(self._log.fileno(), size - start, start).decode(errors="replace")

    def forget_output(self) -> None:
        # The child shares the position. Left where it is, the next write would follow NULs.
        self._log.seek(0)
        self._log.truncate()

    def signal_group(self, number: int) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.pid, number)

    def close(self) -> None:
        self.signal_group(signal.SIGKILL)
        if self.code is None:
            # A fork that has only just started is not in its own group yet.
            os.kill(self.pid, signal.SIGKILL)
        self.has_ended(wait=True)
        self._log.close()


def _live_as_fork(function: Callable[[], object], output: int) -> NoReturn:
    try:
        os.setpgid(0, 0)
        die_with_parent()
        os.dup2(output, 1)
        os.dup2(output, 2)
        function()
    finally:
        os._exit(1)


def run_command(
    command: Sequence[str],
    seconds: float,
    *,
    variables: Mapping[str, str] | None = None,
    cwd: Path | None = None,
) -> tuple[int | None, str]:
    """The exit code, or `None` if the command had to be stopped, and all that it printed."""
    with Process(command, variables=variables, cwd=cwd) as process:
        return process.wait(seconds), process.output()
