"""The options that `nox -s SESSION --` shares with `paddlegrid run` and `paddlegrid check`."""

import argparse
import math
from dataclasses import replace
from pathlib import Path
from typing import Any

from paddlegrid.matrix.environments import Environment
from paddlegrid.matrix.request import parse_shard
from paddlegrid.matrix.variables import parse_variable
from paddlegrid.schema.errors import UsageError
from paddlegrid.schema.modes import Mode, modes_named


def add_run_options(parser: argparse.ArgumentParser, default_out: str = "reports") -> None:
    add = parser.add_argument
    add(
        "--mode",
        action="append",
        help=f"one or more of {', '.join(Mode)}"
        " (default: all but sot-default and onnx, with cinn only on a GPU)",
    )
    add_variable_option(parser)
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


def add_variable_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--env",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="a variable for the cases, which the reports record; repeat it for several",
    )


def require_positive(option: str, value: float | None, unit: str) -> None:
    if value is not None and not 0 < value < math.inf:
        raise UsageError(f"{option} {value:g}: give a positive number of {unit}")


def run_settings(options: argparse.Namespace) -> dict[str, Any]:
    """The fields of a `Request` that those options set."""
    require_positive("--timeout", options.timeout, "seconds")
    if options.workers is not None and not 0 <= options.workers <= 1024:
        raise UsageError(f"--workers {options.workers}: give a number from 0 to 1024")
    return {
        "modes": chosen_modes(options),
        "timeout": options.timeout,
        "resume": options.resume,
        "shard": parse_shard(options.shard),
        "workers": options.workers,
        "isolation": options.isolation,
    }


def rerun_words(options: argparse.Namespace) -> list[str]:
    """The options that a command needs to run a cell again in the same way and the same place."""
    words = [word for mode in chosen_modes(options) for word in ("--mode", mode)]
    words += [word for pair in _variables(options) for word in ("--env", "=".join(pair))]
    if options.timeout:
        words += ["--timeout", f"{options.timeout:g}"]
    if options.isolation != "fork":
        words += ["--isolation", options.isolation]
    if options.out:
        words += ["--out", path_word(options.out)]
    return words


def path_word(path: Path) -> str:
    """The path as a word of a command, where it must not look like an option."""
    return f"./{path}" if str(path).startswith("-") else str(path)


def with_variables(environment: Environment, options: argparse.Namespace) -> Environment:
    return replace(environment, variables=_variables(options))


def _variables(options: argparse.Namespace) -> tuple[tuple[str, str], ...]:
    """Of two values for one name, the later counts."""
    return tuple(sorted(dict(map(parse_variable, options.env)).items()))


def chosen_modes(options: argparse.Namespace) -> tuple[Mode, ...]:
    try:
        return tuple(modes_named(options.mode or ()))
    except ValueError as error:
        raise UsageError(str(error)) from None
