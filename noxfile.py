"""`nox` runs the default sessions; `nox --list` shows the rest. The matrix is in pyproject.toml."""

import nox

from paddlegrid.matrix.nox_sessions import define_matrix_sessions

define_matrix_sessions()


@nox.session(venv_backend="uv", reuse_venv=True, default=False)
def tests(session: nox.Session) -> None:
    """The project's own checks: ruff, mypy, and the tests of the harness."""
    session.install("--quiet", "-e", ".[dev]")
    session.run("ruff", "check")
    session.run("ruff", "format", "--check")
    session.run("mypy")
    session.run("pytest", *session.posargs)


@nox.session(venv_backend="uv", reuse_venv=True, default=False)
def bench(session: nox.Session) -> None:
    """Times the suite against plain xdist and fresh processes, and the merging of reports."""
    session.install("--quiet", "-e", ".[dev]")
    session.run("python", "-m", "benchmarks.speed", *session.posargs)
    if not session.posargs:
        session.run("python", "-m", "benchmarks.reports")
