"""The options that `nox -s SESSION --` shares with `paddlegrid run` and `paddlegrid check`."""

import argparse
import math
from pathlib import Path
from typing import Any

from paddlegrid.matrix.request import parse_shard
from paddlegrid.words import DEFAULT_MODES, Mode, UsageError


def add_run_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--mode", action="append", help=f"{', '.join(Mode)} (default: all but sot-default)")
    add("--timeout", type=float, metavar="SECONDS", help="the limit for one cell")
    add("--out", type=Path, metavar="DIR", help="the output folder")
    add("--shard", default="1/1", metavar="I/N", help="run only part I of N")
    add("--workers", type=int, metavar="N", help="xdist workers (default: one for each core)")
    add("--isolation", choices=("fork", "spawn"), default="fork", help="a GPU always uses spawn")


def run_settings(options: argparse.Namespace) -> dict[str, Any]:
    """The fields of a `Request` that those options set."""
    for mode in options.mode or ():
        if mode not in list(Mode):
            raise UsageError(f"unknown mode {mode!r}: choose from {', '.join(Mode)}")
    if options.timeout is not None and not 0 < options.timeout < math.inf:
        raise UsageError(f"--timeout {options.timeout:g}: give a positive number of seconds")
    if options.workers is not None and not 0 <= options.workers <= 1024:
        raise UsageError(f"--workers {options.workers}: give a number from 0 to 1024")
    return {
        "modes": tuple(map(Mode, options.mode or DEFAULT_MODES)),
        "timeout": options.timeout,
        "shard": parse_shard(options.shard),
        "workers": options.workers,
        "isolation": options.isolation,
    }
