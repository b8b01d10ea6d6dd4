"""The `paddlegrid` command."""

import argparse
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

from paddlegrid.grid.escape import plain
from paddlegrid.matrix.options import add_run_options
from paddlegrid.words import DEVICES, IRS, UsageError


def main(argv: Sequence[str] | None = None) -> int:
    """Returns 0 if nothing is unexpected, 1 if something is, and 2 on wrong use or set-up."""
    words = list(sys.argv[1:] if argv is None else argv)
    split = words.index("--") if "--" in words else len(words)
    options = _parser().parse_args(words[:split])
    options.pytest_args = tuple(words[split + 1 :])
    try:
        if options.pytest_args and options.command not in ("run", "check"):
            raise UsageError(f"`{options.command}` runs no tests, and takes nothing after `--`")
        code: int = import_module(f"paddlegrid.commands.{options.command}").main(options)
    except UsageError as error:
        print(f"paddlegrid: {plain(str(error))}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        # The reader, such as `head`, has gone. Python would flush to it once more as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    return code


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("paddlegrid", description="A compatibility suite for Paddle.")
    commands = parser.add_subparsers(dest="command", required=True)

    def command(name: str, purpose: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=purpose, description=purpose, allow_abbrev=False)

    run = command("run", "run the bundled suite or your own tests; pytest's arguments follow --")
    run.add_argument("paths", nargs="*", metavar="PATH", help="test files or folders")
    _add_environment_options(run)
    run.add_argument("--full", action="store_true", help="add the API rows and the long cases")

    check = command("check", "check one model, with no test to write")
    add = check.add_argument
    add("target", metavar="TARGET", help="file.py:name, module:name, or a saved model")
    add(
        "--input",
        action="append",
        default=[],
        help="float32:Nx3x8x8, int64:2x5:0..99, .npy or .npz",
    )
    add("--weights", default="", metavar="FILE", help="a .pdparams or .npz file")
    add("--train", action="store_true", help="also compare gradients and a few training steps")
    _add_environment_options(check)

    report = command("report", "merge output folders into one grid")
    add = report.add_argument
    add("folders", nargs="+", type=Path, metavar="DIR")
    add("--out", type=Path, metavar="DIR", help="default: the only DIR, or else reports")
    add("--known", type=Path, metavar="FILE", help="judge by this file, not by the runs' own")
    add(
        "--expect", nargs="+", default=[], metavar="SESSION", help="show these as missing if absent"
    )
    add("--publish", type=Path, metavar="FILE", help="also write the summary and the causes here")

    diff = command("diff", "compare two output folders, or two releases within one")
    add = diff.add_argument
    add("old", metavar="OLD", help="a folder, a release, or FOLDER@RELEASE")
    add("new", metavar="NEW")
    add("--in", dest="folder", default="reports", metavar="DIR", help="where a bare release is")
    add("--markdown", action="store_true")

    repro = command("repro", "turn a failing cell into a script that needs only Paddle and NumPy")
    add = repro.add_argument
    add("row", metavar="TEST", help="a row's id, or a part of it that fits one failing row")
    add("column", nargs="?", default="", metavar="COLUMN", help="a column's id, or a part of it")
    add("--in", dest="folder", type=Path, default=Path("reports"), metavar="DIR")
    add("--out", type=Path, metavar="FILE", help="write the script here, not to standard output")

    accept = command("accept", "draft known.toml entries for new failures, and drop fixed ones")
    add = accept.add_argument
    add("folder", nargs="?", type=Path, default=Path("reports"), metavar="DIR")
    add("--known", type=Path, metavar="FILE", help="default: the known.toml of the suite that ran")
    return parser


def _add_environment_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--paddle",
        action="append",
        metavar="RELEASE|WHEEL",
        help="or `nightly` (default: the newest)",
    )
    add("--ir", action="append", choices=IRS, help="default: each release's own")
    add("--device", choices=DEVICES, default="")
    add("--python", default="", metavar="X.Y")
    add("--with", dest="extras", action="append", default=[], metavar="REQUIREMENT")
    add_run_options(parser)
