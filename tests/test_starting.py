"""Every way in: the lowest versions, other machines, installs, and options as people type them."""

import argparse
import json
import os
import platform
import pty
import socket
import subprocess
import sys
import tomllib
import zipfile
from contextlib import suppress
from pathlib import Path

import pytest
from folders import finish, session
from nox.project import load_toml
from packaging.requirements import Requirement

from paddlegrid.app.cli import build_parser
from paddlegrid.grid.model import load_grid
from paddlegrid.matrix.environments import environment, full_environments
from paddlegrid.matrix.installer import full_release, newest_nightly
from paddlegrid.schema.errors import InstallError, UsageError
from paddlegrid.schema.modes import Mode

ROOT = Path(__file__).parents[1]
MODELS = Path(__file__).with_name("planted") / "models.py"
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
UV = [sys.executable, "-m", "uv", "--quiet"]
INSTALL = """
from paddlegrid.matrix.environments import environment
from paddlegrid.matrix.installs import installed
with installed(environment("nightly")) as venv:
    print(venv.paddle)
"""


def index_with(folder, *versions, project="paddlepaddle"):
    """An index on disk. Its wheels are empty: they are there to be chosen, and not to be run."""
    (page := folder / "index" / project).mkdir(parents=True)
    links = []
    for version in versions:
        stem = f"{project.replace('-', '_')}-{version}"
        with zipfile.ZipFile(page / f"{stem}-py3-none-any.whl", "w") as wheel:
            metadata = f"Metadata-Version: 2.1\nName: {project}\nVersion: {version}\n"
            wheel.writestr(f"{stem}.dist-info/METADATA", metadata)
            wheel.writestr(f"{stem}.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
            wheel.writestr(f"{stem}.dist-info/RECORD", "")
        name = f"{stem}-py3-none-any.whl"
        links.append(f'<a href="{name.replace("+", "%2B")}">{name}</a>')
    (page / "index.html").write_text("\n".join(links))
    return page.parent.as_uri()


def nightly_variables(folder):
    index = index_with(folder, "9.4.0.dev20261230", "9.4.0.dev20261231", "9.4.0.post20261231+e4e1")
    return os.environ | {"PADDLEGRID_INDEX": index, "PADDLEGRID_HOME": str(folder / "home")}


@pytest.mark.parametrize(
    ("versions", "chosen"),
    [
        (["9.4.0.dev1", "9.4.0.dev2", "9.3.1"], "9.4.0.dev2"),
        (["9.4.0.dev1", "9.4.0.post2+ab", "9.4.1.post3+cd", "9.4.0rc0"], "9.4.0.dev1"),
        (["9.5.0.dev1", "9.4.0.post2+ab"], "9.5.0.dev1"),
        (["3.0.0.dev1", "9.4.0.post2+ab", "9.4.0.post3+cd"], "9.4.0.post3+cd"),
        (["9.4.0.dev1", "9.4.0"], None),
    ],
)
@pytest.mark.parametrize("device", ["cpu", "gpu"])
def test_a_nightly_is_the_newest_dev_build(tmp_path, monkeypatch, versions, chosen, device):
    project = {"cpu": "paddlepaddle", "gpu": "paddlepaddle-gpu"}[device]
    monkeypatch.setenv("PADDLEGRID_INDEX", index_with(tmp_path, *versions, project=project))
    if chosen:
        assert str(newest_nightly(environment("Nightly", device=device))) == chosen
    else:
        with pytest.raises(InstallError, match=r"no nightly .* newer than the release 9\.4\.0"):
            newest_nightly(environment("nightly", device=device))


def test_a_nightly_installs_and_a_log_shows_each_step(tmp_path):
    env = nightly_variables(tmp_path)
    done = subprocess.run([sys.executable, "-c", INSTALL], env=env, capture_output=True, text=True)
    assert done.stdout == "9.4.0.dev20261231\n", done.stderr
    assert "installing paddlepaddle==9.4.0.dev20261231\n  Resolved" in done.stderr


def test_a_terminal_shows_the_installers_own_progress(tmp_path):
    ours, theirs = pty.openpty()
    command = [sys.executable, "-c", INSTALL]
    with subprocess.Popen(command, env=nightly_variables(tmp_path), stderr=theirs) as process:
        os.close(theirs)
        shown = b""
        with suppress(OSError):
            while chunk := os.read(ours, 4096):
                shown += chunk
    assert (process.returncode, b"Resolved" in shown, b"\x1b[" in shown) == (0, True, True)


@pytest.mark.parametrize("release", ["3.3.1", "nightly"])
def test_an_install_that_hangs_is_stopped(run, tmp_path, release):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        env = os.environ | {
            "PADDLEGRID_INDEX": f"http://127.0.0.1:{silent.getsockname()[1]}/",
            "PADDLEGRID_HOME": str(tmp_path),
            "PADDLEGRID_INSTALL_TIMEOUT": "1",
            "NO_PROXY": "127.0.0.1",
        }
        ran = run("run", "--paddle", release, env=env)
    assert (ran.code, "stopped after 1 s (PADDLEGRID_INSTALL_TIMEOUT" in ran.output) == (2, True)
    assert not [folder for folder in tmp_path.glob("envs/*") if folder.is_dir()]


def test_a_series_is_its_newest_release(tmp_path, monkeypatch):
    versions = ["9.3.0", "9.3.2", "9.3.10", "9.3.11rc0", "9.30.0"]
    monkeypatch.setenv("PADDLEGRID_INDEX", index_with(tmp_path, *versions))
    typed = ["9.3", "v9.3", "9.3.x", "9", "9.3.0", "nightly"]
    assert [full_release(text, "") for text in typed] == [*["9.3.10"] * 3, "9.30.0", *typed[-2:]]
    with pytest.raises(UsageError, match=r"no release 9\.4\.x"):
        full_release("9.4", "")


def test_a_release_candidate_has_the_settings_of_its_release():
    candidate = environment("3.0.0rc1")
    assert (candidate.ir, candidate.has_default_ir) == ("pir", True)
    assert Mode.ONNX.packages_for("3.0.0rc1") == Mode.ONNX.packages_for("3.0.0")


def test_options_are_taken_as_people_type_them(run):
    words = ["--paddle", "2.6", "--ir", "Legacy", "--device", "CPU", "--mode", "AST,Saved"]
    ran = run("check", f"{MODELS}:sound", "--input", "-1,3,8,8", *words)
    assert ran.statuses() == {
        ("test_inference", f"2.6.2-legacy-{mode}"): "pass" for mode in ("ast", "saved")
    }


def test_the_noxfile_asks_for_what_the_package_needs():
    script = load_toml(ROOT / "noxfile.py")
    assert script["dependencies"] == PROJECT["dependencies"]
    assert script["requires-python"] == PROJECT["requires-python"]


def test_the_lowest_declared_versions_work(tmp_path):
    python, floors = tmp_path / "venv/bin/python", map(Requirement, PROJECT["dependencies"])
    pins = [str(floor).replace(">=", "==") for floor in floors]
    subprocess.run([*UV, "venv", "--python", sys.executable, tmp_path / "venv"], check=True)
    subprocess.run([*UV, "pip", "install", "-p", python, *pins], check=True)
    nox = [python, "-m", "nox", "--script-mode", "none"]
    listed = subprocess.check_output([*nox, "-l", "--json", "-t", "full"], cwd=ROOT)
    assert [one["session"] for one in json.loads(listed)] == list(full_environments())
    words = ["--out", tmp_path / "out", "--mode", "ast", "-k", "test_else_runs_after_the_loop"]
    subprocess.run([*nox, "-s", "cpu_pir", "--", *words], cwd=ROOT, check=True)
    assert [cell.known for _, _, cell in load_grid(tmp_path / "out").cells()] == [True]
    env = nightly_variables(tmp_path) | {"PYTHONPATH": str(ROOT / "src")}
    assert subprocess.check_output([python, "-c", INSTALL], env=env) == b"9.4.0.dev20261231\n"


@pytest.fixture(scope="module")
def python_3_12(tmp_path_factory):
    if subprocess.run([*UV, "venv", "-p", "3.12", tmp_path_factory.mktemp("venv")]).returncode:
        pytest.skip("uv can neither find nor fetch Python 3.12")
    return ["--python", "3.12", "--mode", "ast"]


def test_a_wheel_that_cannot_be_imported_alone_is_a_finding(run, python_3_12):
    ran = run("check", f"{MODELS}:Dropping", "--paddle", "3.0.0", *python_3_12)
    assert ran.statuses() == {
        ("(import paddle)", "3.0.0-pir-py3.12-eager"): "error",
        ("test_inference", "3.0.0-pir-py3.12-ast"): "pass",
    }
    assert "3.0.0 py3.12 cannot be imported as it installs" in ran.output
    assert (ran.code, "No module named 'setuptools'" in ran.output) == (1, True)


def test_the_bundled_suite_knows_which_wheels_lack_setuptools(run, python_3_12):
    words = ["--paddle", "3.0.0", "--paddle", "3.3.1", *python_3_12]
    ran = run("run", *words, "--", "test_loops.py::test_else_runs_after_the_loop")
    found = {column: c.known for (row, column), c in ran.cells().items() if "import" in row}
    assert (ran.code, found) == (0, {"3.0.0-pir-py3.12-eager": True})


@pytest.mark.parametrize(
    ("system", "processor", "lack"),
    [
        ("Darwin", "arm64", "needs Linux, and this is macOS"),
        ("Windows", "AMD64", "needs Linux, and this is Windows"),
        ("Linux", "aarch64", "needs an x86-64 processor, and this one is aarch64"),
    ],
)
@pytest.mark.parametrize("words", [["run"], ["check", "model:build"]])
def test_another_platform_is_told_at_once(
    command, monkeypatch, tmp_path, system, processor, lack, words
):
    monkeypatch.setattr(platform, "system", lambda: system)
    monkeypatch.setattr(platform, "machine", lambda: processor)
    code, said = command(*words, "--out", tmp_path / "out")
    assert (code, lack in said, said.count("\n")) == (2, True, 1)
    assert not (tmp_path / "out").exists()


def test_reports_are_read_without_the_modules_that_windows_lacks(tmp_path):
    session(tmp_path / "out", {"test_a.py::test_中": {"ast": "crash"}})
    finish(tmp_path / "out")
    # The libraries have their own ways on Windows, so they are loaded first.
    program = """
import os, platform, runpy, sys
import filelock, nox, psutil
sys.modules.update(dict.fromkeys(["fcntl", "termios", "resource", "pty", "pwd", "grp"]))
del os.chown, os.fork, os.killpg, os.sched_getaffinity
platform.system = lambda: "Windows"
runpy.run_module(sys.argv.pop(1), run_name="__main__")
"""

    def on_windows(*words):
        done = subprocess.run(
            [sys.executable, "-c", program, *map(str, words)],
            cwd=tmp_path,
            env=os.environ | {"PYTHONIOENCODING": "cp1252"},
            capture_output=True,
            text=True,
        )
        assert "Traceback" not in done.stderr
        return done.returncode, "needs Linux" in done.stderr

    assert on_windows("paddlegrid", "report", "out", "--expect", "cpu_legacy") == (1, False)
    assert on_windows("paddlegrid", "diff", "out@3.3.1", "out@3.3.1") == (0, False)
    assert on_windows("paddlegrid", "accept", "out") == (0, False)
    assert on_windows("paddlegrid", "repro", "test_a", "--in", "out") == (2, True)
    assert on_windows("nox", "-f", ROOT / "noxfile.py", "-s", "cpu_pir") == (2, True)


def test_there_is_a_version():
    said = subprocess.check_output([sys.executable, "-m", "paddlegrid", "--version"], text=True)
    assert said == f"paddlegrid {PROJECT['version']}\n"


def test_every_option_has_help():
    (commands,) = (a for a in build_parser()._actions if isinstance(a, argparse._SubParsersAction))
    options = [(name, a) for name, parser in commands.choices.items() for a in parser._actions]
    assert len(options) > 40
    assert [(name, option.dest) for name, option in options if not option.help] == []
