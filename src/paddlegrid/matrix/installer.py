"""Runs uv: to install with progress and a time limit, and to ask an index for its newest build."""

import math
import os
import re
import select
import sys
import tempfile
import time
from contextlib import suppress
from functools import cache
from pathlib import Path

from packaging.version import Version
from platformdirs import user_cache_dir
from uv import find_uv_bin

from paddlegrid.matrix.environments import Environment, python_version, releases
from paddlegrid.schema.errors import InstallError, NoSolutionError, UsageError
from paddlegrid.schema.releases import DISTRIBUTIONS
from paddlegrid.system.escape import plain
from paddlegrid.system.processes import Process, run_command

LIMIT_VARIABLE, LIMIT_SECONDS = "PADDLEGRID_INSTALL_TIMEOUT", 3600
_QUIET_SECONDS = 15
_STEPS = ("Resolved", "Downloading", "Downloaded", "Building", "Built", "Installed")
_STEERING = re.compile(r"\x1b\[[\d;?]*[A-Za-z]")


def home() -> Path:
    """Where environments and their bytecode are kept."""
    return Path(os.environ.get("PADDLEGRID_HOME") or user_cache_dir("paddlegrid")).resolve()


def time_limit() -> float:
    text = os.environ.get(LIMIT_VARIABLE) or str(LIMIT_SECONDS)
    with suppress(ValueError):
        if 0 < float(text) < math.inf:
            return float(text)
    raise UsageError(f"{LIMIT_VARIABLE}={text}: give a positive number of seconds")


def index_arguments(index: str) -> list[str]:
    # Paddle's index also mirrors old versions of other packages.
    return ["--index", index, "--index-strategy", "unsafe-best-match"] if index else []


def _overrun(task: str) -> InstallError:
    limit = f"{time_limit():g} s ({LIMIT_VARIABLE} sets that)"
    return InstallError(f"cannot {task}: stopped after {limit}")


def _failure(task: str, output: str) -> InstallError:
    text = _STEERING.sub("", output)
    start = re.search(r"(?m)error:|×", text)  # noqa: RUF001
    words = " ".join(text[start.start() if start else -500 :].split())
    kind = NoSolutionError if "No solution found" in words else InstallError
    return kind(f"cannot {task}: {words[:600]}")


def run_uv(arguments: list[str], task: str, deadline: float, *, cwd: Path | None = None) -> None:
    """A terminal gets uv's own progress bars. A log gets its steps, and a sign of life."""
    live = sys.stderr.isatty()
    reader, writer = _terminal_like_ours() if live else os.pipe()
    # From `home`, the settings of whichever project the user stands in have no say.
    command = [find_uv_bin(), "--project", str(home()), *arguments]
    process = Process(command, cwd=cwd or home(), output=writer)
    os.close(writer)
    output, shown, started = b"", 0, time.monotonic()
    try:
        while (left := deadline - time.monotonic()) > 0:
            if not select.select([reader], [], [], min(left, _QUIET_SECONDS))[0]:
                if not live:
                    print(f"  still at work, {time.monotonic() - started:.0f} s", file=sys.stderr)
                continue
            try:
                chunk = os.read(reader, 2**16)
            except OSError:  # A terminal's way to say that it has ended.
                chunk = b""
            if not chunk:
                if process.wait(left) != 0:
                    raise _failure(task, output.decode(errors="replace"))
                return
            if live:
                os.write(sys.stderr.fileno(), chunk)
                output = (output + chunk)[-(2**16) :]
            else:
                output += chunk
                shown += _show_steps(output[shown:])
        raise _overrun(task)
    finally:
        process.close()
        os.close(reader)


def _terminal_like_ours() -> tuple[int, int]:
    import termios  # Windows has none, and imports this module to read reports.

    reader, writer = os.openpty()
    termios.tcsetwinsize(writer, termios.tcgetwinsize(sys.stderr))
    return reader, writer


def _show_steps(output: bytes) -> int:
    """Returns how many bytes it has dealt with: those of the whole lines."""
    whole = output[: output.rfind(b"\n") + 1]
    for line in map(str.strip, _STEERING.sub("", whole.decode(errors="replace")).splitlines()):
        if line.startswith(_STEPS):
            print(f"  {plain(line)}", file=sys.stderr, flush=True)
    return len(whole)


def _newest(requirement: str, python: str, index: str, *, prereleases: bool) -> Version | None:
    """The newest version that has a wheel for this machine, if there is one."""
    task = f"look for {requirement}"
    command = [find_uv_bin(), "pip", "compile", "--no-deps", "--no-header", "--no-annotate"]
    command += ["--python", sys.executable, "--python-version", python, "--color", "never"]
    command += ["--prerelease", "allow" if prereleases else "disallow", *index_arguments(index)]
    home().mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile("w", suffix=".in") as wanted:
        print(requirement, file=wanted, flush=True)
        code, output = run_command([*command, wanted.name], time_limit(), cwd=home())
    if code is None:
        raise _overrun(task)
    if not code and (found := re.search(r"(?m)^[\w-]+==(\S+)", output)):
        return Version(found[1])
    if "No solution found" in output and "network was disabled" not in output:
        return None
    raise _failure(task, output)


def newest_nightly(environment: Environment) -> Version:
    """The newest `.dev` build, or else the newest `.post` build.

    A `.dev` build is of Paddle's main branch, and a `.post` build of a release's. By its number,
    `3.4.0.post20260901` is above every `3.4.0.dev`, so the search has to step below it.
    """

    def newest(versions: str) -> Version | None:
        requirement = DISTRIBUTIONS[environment.device] + versions
        return _newest(requirement, environment.python, environment.index(), prereleases=True)

    top = found = newest(">=0.dev0")
    while found and not found.is_devrelease and (found.is_postrelease or found.is_prerelease):
        found = newest(f">{releases()[-1]},<{found.base_version}a0")
    if found and found.is_devrelease:
        return found
    if top and top.is_postrelease:
        return top
    newer = f" that is newer than the release {top}" if top else ""
    raise InstallError(f"the index has no nightly for Python {environment.python}{newer}")


@cache
def full_release(text: str, python: str) -> str:
    """Turns `3.3` into the newest 3.3.x that the index has. Any other text stays as it is."""
    series = re.fullmatch(r"v?(\d+(?:\.\d+)?)(?:\.[x*])?", text.strip().lower())
    if not series or Version(series[1]) < Version("2.6" if "." in series[1] else "2"):
        return series[1] if series else text
    python, index = python_version(python), os.environ.get("PADDLEGRID_INDEX", "")
    found = _newest(f"{DISTRIBUTIONS['cpu']}=={series[1]}.*", python, index, prereleases=False)
    if found is None:
        raise UsageError(f"there is no release {series[1]}.x for Python {python}")
    return found.base_version
