# /// script
# requires-python = ">=3.11"
# dependencies = [
#   "filelock>=3.16",
#   "jinja2>=3.1",
#   "msgspec>=0.19",
#   "nox>=2026.4.10",
#   "packaging>=24",
#   "platformdirs>=4",
#   "psutil>=6",
#   "rich>=13",
#   "tomlkit>=0.13",
#   "uv>=0.8",
# ]
# ///
"""`nox` runs the default sessions; `nox --list` shows the rest. The matrix is in pyproject.toml.

nox installs the packages above by itself where they are lacking, so a clone needs no install step.
"""

import sys
from pathlib import Path

import nox

sys.path.insert(0, str(Path(__file__).with_name("src")))

from paddlegrid.app.cli import main
from paddlegrid.app.nox_sessions import define_matrix_sessions
from paddlegrid.app.surveying import write_surface_file

nox.needs_version = ">=2026.4.10"

define_matrix_sessions()


@nox.session(venv_backend="uv", reuse_venv=True, default=False)
def tests(session: nox.Session) -> None:
    """The project's own checks: ruff, mypy, import-linter, and the tests of the harness."""
    # The tests start Python hundreds of times. Many containers forbid it to keep its bytecode.
    session.env["PYTHONDONTWRITEBYTECODE"] = ""
    session.install("--quiet", "-e", ".[dev]")
    session.run("ruff", "check")
    session.run("ruff", "format", "--check")
    session.run("mypy")
    session.run("lint-imports", "--no-cache")
    if session.posargs:
        session.run("pytest", *session.posargs)
        return
    # These run the bundled suite, which fills every core and has short time limits.
    heavy = ["tests/test_catalogue.py", "tests/test_suite.py"]
    # A third process keeps two cores busy while a test waits. tests/conftest.py gives the order.
    side_by_side = ["-n3", "--dist=loadfile", "--no-loadscope-reorder"]
    session.run("pytest", *side_by_side, *(f"--ignore={file}" for file in heavy))
    session.run("pytest", *heavy)


@nox.session(venv_backend="uv", reuse_venv=True, default=False)
def bench(session: nox.Session) -> None:
    """Times the suite and every command. The names of single parts may follow `--`."""
    session.install("--quiet", "-e", ".[dev]")
    session.run("python", "-u", "-m", "benchmarks", *session.posargs)


@nox.session(venv_backend="none", default=False)
def fuzz(session: nox.Session) -> None:
    """Hunts for faults that the catalogue lacks. The options of `paddlegrid fuzz` follow `--`."""
    with session.chdir(session.invoked_from):
        if code := main(["fuzz", *session.posargs]):
            session.error(f"paddlegrid fuzz ended with code {code}")


@nox.session(venv_backend="none", default=False)
def surface(session: nox.Session) -> None:
    """Writes suite/surface.tsv: the names and parameters of each release that `scan` knows."""
    write_surface_file()
