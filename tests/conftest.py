import os
import shutil
import signal
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlencode

import pytest
from hypothesis import settings
from nox_runs import ROOT, nox
from playwright.sync_api import sync_playwright

from paddlegrid.app import cli
from paddlegrid.grid.model import load_grid

# Tests that are started in the background ignore Ctrl-C, and their commands would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
collect_ignore = ["planted"]
settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=60)
settings.load_profile("seeded")
#: The longest files start first, so that no core is left idle at the end.
LONGEST = (
    *("test_upgrade_catalogue", "test_planted", "test_diagnosis", "test_their_environment"),
    *("test_docs", "test_fuzz"),
    *("test_keeping", "test_check", "test_starting", "test_repro", "test_their_suite"),
    *("test_upstream_folders", "test_eager_changes", "test_sessions"),
)


def pytest_collection_modifyitems(items):
    places = {name: place for place, name in enumerate(LONGEST)}
    items.sort(key=lambda item: places.get(item.path.stem, len(places)))


@dataclass
class Ran:
    code: int
    output: str
    out: Path

    def cells(self):
        """By the name of the test and the id of the column, without its device."""
        return {
            (row.id.partition("::")[2] or row.id, column.id.partition("-")[2]): cell
            for row, column, cell in load_grid(self.out).cells()
        }

    def statuses(self):
        return {key: cell.status for key, cell in self.cells().items()}


@pytest.fixture(scope="session")
def run(tmp_path_factory):
    """Runs a command that starts real Paddle, from a folder outside the checkout."""

    def run(command, *words, cwd=None, env=None, out=None):
        out = out or tmp_path_factory.mktemp("out")
        done = subprocess.run(
            [sys.executable, "-m", "paddlegrid", command, "--out", out, *map(str, words)],
            cwd=cwd or out,
            env=env,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        return Ran(done.returncode, done.stdout, out)

    return run


@pytest.fixture
def command(capsys):
    """Runs a command that needs no Paddle, and returns its exit code and all that it printed."""

    def command(*words):
        code = cli.main([str(word) for word in words])
        return code, "".join(capsys.readouterr())

    return command


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("google-chrome")
    assert chromium, "these tests need Chromium: apt-get install chromium"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def visit(browser):
    """Opens a folder's page at a view. An error, a word from the CSP or a request fails."""
    context, trouble = browser.new_context(offline=True), []
    page = context.new_page()
    page.on("pageerror", lambda error: trouble.append(error))
    page.on("console", lambda message: trouble.append(message.text))
    page.on("request", lambda sent: sent.url.startswith("file:") or trouble.append(sent.url))

    def visit(out, size=(1280, 720), **view):
        page.set_viewport_size({"width": size[0], "height": size[1]})
        page.goto(f"{(out / 'grid.html').as_uri()}#{urlencode(view)}")
        page.wait_for_selector("main[aria-busy=false]", state="attached")
        return page

    yield visit
    context.close()
    assert not trouble


@pytest.fixture(scope="session")
def default_folder(tmp_path_factory):
    """Plain `nox` in a fresh copy of the project, with nothing installed but nox."""
    clone, venv, out = map(tmp_path_factory.mktemp, ("clone", "venv", "default"))
    for name in ("noxfile.py", "pyproject.toml", "src", "suite", "models"):
        (shutil.copytree if (ROOT / name).is_dir() else shutil.copy)(ROOT / name, clone / name)
    uv, python = [sys.executable, "-m", "uv", "--quiet"], venv / "bin/python"
    subprocess.run([*uv, "venv", "--python", sys.executable, venv], check=True)
    subprocess.run([*uv, "pip", "install", "-p", python, "nox"], check=True)
    # nox sets the first of these for itself, once it has installed a noxfile's packages.
    env = {k: v for k, v in os.environ.items() if k not in ("NOX_SCRIPT_MODE", "PYTHONPATH")}
    nox(out, python=python, cwd=clone, env=env)
    return out
