"""The `paddlegrid` command."""

import argparse
import gc
import io
import re
import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

from paddlegrid.app.complaints import exit_code_of
from paddlegrid.app.options import add_run_options, add_variable_option
from paddlegrid.matrix.environments import own_version
from paddlegrid.schema.errors import UsageError
from paddlegrid.schema.modes import Mode
from paddlegrid.schema.releases import DEVICES, IRS

_FOLDER_HELP = "the output folder (default: reports)"


def main(argv: Sequence[str] | None = None) -> int:
    """Returns 0 if nothing is unexpected, 1 if something is, and 2 on wrong use or set-up."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A pipe on Windows has a code page that lacks most characters.
        sys.stdout.reconfigure(errors="backslashreplace")
    # A large grid is millions of objects with no garbage among them.
    gc.set_threshold(100_000)
    words = list(sys.argv[1:] if argv is None else argv)
    split = words.index("--") if "--" in words else len(words)
    options = build_parser().parse_args(_with_inputs_joined(words[:split]))
    options.pytest_args = tuple(words[split + 1 :])
    return exit_code_of(lambda: _run(options))


def _run(options: argparse.Namespace) -> int:
    if options.pytest_args and options.command not in ("run", "check", "explain"):
        raise UsageError(f"`{options.command}` runs no tests, and takes nothing after `--`")
    code: int = import_module(f"paddlegrid.app.commands.{options.command}").main(options)
    return code


def _with_inputs_joined(words: list[str]) -> list[str]:
    """argparse would take the shape in `--input -1x3x8x8` for an option."""
    joined: list[str] = []
    for word in words:
        if joined[-1:] == ["--input"] and re.match(r"-\d", word):
            joined[-1] += f"={word}"
        else:
            joined.append(word)
    return joined


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("paddlegrid", description="A compatibility suite for Paddle.")
    parser.add_argument("--version", action="version", version=f"paddlegrid {own_version()}")
    commands = parser.add_subparsers(dest="command", required=True)

    def command(name: str, purpose: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=purpose, description=purpose, allow_abbrev=False)

    run = command("run", "run the bundled suite or your own tests; pytest's arguments follow --")
    run.add_argument("paths", nargs="*", metavar="PATH", help="test files or folders")
    _add_environment_options(run)
    add_run_options(run)
    run.add_argument("--full", action="store_true", help="add the API rows and the long cases")

    check = command("check", "check one model, with no test to write")
    add = check.add_argument
    add("target", metavar="TARGET", help="file.py:name, module:name, or a saved model")
    add(
        "--input",
        action="append",
        default=[],
        help="one for each argument: 1x3x8x8, fp16:Nx8, ids=int64:2x5:0..99, a .npy or .npz file",
    )
    add("--weights", default="", metavar="FILE", help="a .pdparams or .npz file")
    add("--export", default="", metavar="PATH", help="a saved model to hold against the code")
    add("--train", action="store_true", help="also compare gradients and a few training steps")
    add(
        "--budget",
        type=float,
        metavar="SECONDS",
        help="the time for the diagnosis (default: 120, or 3 times what the cells took)",
    )
    add("--downgrade", action="store_true", help="also open newer releases' exports in older ones")
    add(
        "--known",
        type=Path,
        metavar="FILE",
        help="the model's known failures (default: the file that `accept` writes)",
    )
    add(
        "--max-slowdown",
        type=float,
        metavar="FACTOR",
        help="fail if a later release takes more than this many times as long, such as 1.5",
    )
    add(
        "--max-memory-growth",
        type=float,
        metavar="MIB",
        help="fail if the model holds this many MiB more on a later release, such as 200",
    )
    add("--no-measure", action="store_true", help="do not measure latency and memory")
    _add_environment_options(check)
    add_run_options(check, default_out="reports/check")

    fuzz = command("fuzz", "hunt for new faults with generated programs")
    add = fuzz.add_argument
    add("--minutes", type=float, metavar="N", help="how long to go on (default: 10)")
    add("--programs", type=int, metavar="N", help="stop after at most this many programs")
    add("--seed", metavar="S", help="a number or a word; it repeats a run (default: a new one)")
    add(
        "--mode",
        action="append",
        help=f"one or more of {', '.join(Mode)} (default: all but sot-default, with cinn only on a"
        " GPU and eager only between two releases)",
    )
    add("--only", type=str.lower, choices=("tensor", "python"), help="one kind of program")
    add("--all", action="store_true", help="also write scripts for the catalogue's causes")
    add("--out", type=Path, default="reports/fuzz", metavar="DIR", help="default: reports/fuzz")
    add("--timeout", type=float, metavar="SECONDS", help="when a program has hung (default: 5)")
    add("--workers", type=int, metavar="N", help="default: one for each core, and at most 8")
    add_variable_option(fuzz)
    _add_environment_options(fuzz)

    report = command("report", "merge output folders into one grid")
    add = report.add_argument
    add("folders", nargs="+", type=Path, metavar="DIR", help="an output folder, or one above some")
    add("--out", type=Path, metavar="DIR", help="default: the only DIR, or else reports")
    add("--known", type=Path, metavar="PATH", help="judge by this file or folder instead")
    add(
        "--expect", nargs="+", default=[], metavar="SESSION", help="show these as missing if absent"
    )
    add("--publish", type=Path, metavar="FILE", help="also write the summary and the causes here")

    diff = command("diff", "compare two output folders, or two releases within one")
    add = diff.add_argument
    add("old", metavar="OLD", help="a folder, a release, or FOLDER@RELEASE")
    add("new", metavar="NEW", help="the same, for the later side")
    add("--in", dest="folder", default="reports", metavar="DIR", help="where a bare release is")
    add("--markdown", action="store_true", help="print every change, as Markdown")

    explain = command("explain", "say why something fails, and what to do about it")
    add = explain.add_argument
    add("text", nargs="*", metavar="ID|TEXT", help="a cause's id, an error, a log file, or -")
    add("--list", action="store_true", help="print the id and the title of every cause")
    add("--upgrade", action="store_true", help="print every change of eager, as Markdown")

    scan = command("scan", "list the lines of a project that an upgrade touches; runs none of them")
    add = scan.add_argument
    add("paths", nargs="+", metavar="PATH", help="Python files, or folders that hold some")
    add("--from", dest="old", required=True, metavar="RELEASE", help="the one in use, as 2.6.2")
    add("--to", dest="new", required=True, metavar="RELEASE", help="3.3.1, or 3.3 for the newest")
    add("--converted", action="store_true", help="add the traps of to_static and export")
    add("--all", action="store_true", help="list every line, not the first few of each cause")
    add(
        "--format",
        type=str.lower,
        choices=("text", "json", "github"),
        default="text",
        help="github gives annotations for a workflow (default: text)",
    )

    repro = command("repro", "turn a failing cell into a script that needs only Paddle and NumPy")
    add = repro.add_argument
    add("row", metavar="TEST", help="a row's id, or a part of it that fits one failing row")
    add("column", nargs="?", default="", metavar="COLUMN", help="a column's id, or a part of it")
    add("--in", dest="folder", type=Path, default="reports", metavar="DIR", help=_FOLDER_HELP)
    add("--shrink", action="store_true", help="first drop all that the failure does not need")
    add("--out", type=Path, metavar="FILE", help="write the script here, not to standard output")

    accept = command("accept", "draft rules for new failures, and drop those that are fixed")
    add = accept.add_argument
    add("folder", nargs="?", type=Path, default="reports", metavar="DIR", help=_FOLDER_HELP)
    add("--known", type=Path, metavar="PATH", help="a file or a folder (default: the run's own)")
    return parser


def _add_environment_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--paddle",
        action="append",
        metavar="RELEASE|WHEEL|PYTHON",
        help="3.3.1, 3.3 for the newest 3.3.x, nightly, a .whl file, or your own environment's"
        " Python; repeat it for several (default: the newest release of the matrix)",
    )
    add(
        "--ir",
        action="append",
        type=str.lower,
        choices=IRS,
        help="repeat it for several (default: each release's own)",
    )
    add("--device", type=str.lower, choices=DEVICES, default="", help="default: cpu")
    add("--python", default="", metavar="X.Y", help="the Python to run Paddle in (default: 3.11)")
    add(
        "--with",
        dest="extras",
        action="append",
        default=[],
        metavar="REQUIREMENT|FILE",
        help="a package, a local project or a requirements file to add; repeat it for several",
    )
