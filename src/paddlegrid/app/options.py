"""The options that `nox -s SESSION --` shares with `paddlegrid run` and `paddlegrid check`."""

import argparse
import math
import re
from pathlib import Path
from typing import Any

from paddlegrid.matrix.request import parse_shard
from paddlegrid.schema.errors import UsageError
from paddlegrid.schema.modes import Mode


def add_run_options(parser: argparse.ArgumentParser, default_out: str = "reports") -> None:
    add = parser.add_argument
    add(
        "--mode",
        action="append",
        help=f"one or more of {', '.join(Mode)}"
        " (default: all but sot-default and onnx, with cinn only on a GPU)",
    )
    add("--timeout", type=float, metavar="SECONDS", help="the limit for one cell")
    add("--out", type=Path, metavar="DIR", help=f"the output folder (default: {default_out})")
    add("--resume", action="store_true", help="run only the cells that the output folder lacks")
    add("--shard", default="1/1", metavar="I/N", help="run only part I of N")
    add("--workers", type=int, metavar="N", help="xdist workers (default: one for each core)")
    add(
        "--isolation",
        type=str.lower,
        choices=("fork", "spawn"),
        default="fork",
        help="how a case gets its own process (default: fork; a GPU always uses spawn)",
    )


def run_settings(options: argparse.Namespace) -> dict[str, Any]:
    """The fields of a `Request` that those options set."""
    if options.timeout is not None and not 0 < options.timeout < math.inf:
        raise UsageError(f"--timeout {options.timeout:g}: give a positive number of seconds")
    if options.workers is not None and not 0 <= options.workers <= 1024:
        raise UsageError(f"--workers {options.workers}: give a number from 0 to 1024")
    return {
        "modes": _modes(options),
        "timeout": options.timeout,
        "resume": options.resume,
        "shard": parse_shard(options.shard),
        "workers": options.workers,
        "isolation": options.isolation,
    }


def rerun_words(options: argparse.Namespace) -> list[str]:
    """The options that a command needs to run a cell again in the same way and the same place."""
    words = [word for mode in _modes(options) for word in ("--mode", mode)]
    if options.timeout:
        words += ["--timeout", f"{options.timeout:g}"]
    if options.isolation != "fork":
        words += ["--isolation", options.isolation]
    if options.out:
        out = str(options.out)
        words += ["--out", f"./{out}" if out.startswith("-") else out]
    return words


def _modes(options: argparse.Namespace) -> tuple[Mode, ...]:
    modes = []
    for text in options.mode or ():
        for word in re.split(r"[\s,]+", text.strip(" ,")):
            if (name := word.lower().replace("_", "-")) not in list(Mode):
                raise UsageError(f"unknown mode {word!r}: choose from {', '.join(Mode)}")
            modes.append(Mode(name))
    return tuple(dict.fromkeys(modes))
