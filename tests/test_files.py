"""Users' files stay theirs, and a fault of the machine is never Paddle's."""

import os
import shlex
import shutil
import signal
import stat
import subprocess
import sys
from pathlib import Path

import pytest
from folders import finish, session

from paddlegrid.grid.model import load_grid
from paddlegrid.system.processes import Process

A = "test_a.py::test_a"
REPORTS = ["grid.json", "junit.xml", "grid.md", "grid.html"]
SAVED = ["--mode", "saved", "--workers", "0"]
LARGE_MODEL = """
import numpy as np, paddle

def test_small(parity):
    parity(paddle.nn.Linear(4, 4), np.ones((1, 4), "float32"))

def test_large(parity):
    parity(paddle.nn.Linear(4000, 4000), np.ones((1, 4000), "float32"))
"""


@pytest.fixture
def out(tmp_path):
    session(tmp_path / "reports", {A: {"ast": "crash"}})
    finish(tmp_path / "reports")
    return tmp_path / "reports"


@pytest.mark.parametrize("name", REPORTS)
@pytest.mark.parametrize("words", [["report", "reports"], ["run"], ["check", "model:build"]])
def test_a_users_file_is_not_overwritten(out, command, monkeypatch, name, words):
    monkeypatch.chdir(out.parent)
    Path(name).write_text('<?xml version="1.0"?><testsuites name="pytest tests"/>')
    code, said = command(*words, "--out", ".")
    assert (code, f"did not write {Path(name).resolve()}" in said) == (2, True)
    assert "pytest tests" in Path(name).read_text()
    assert {file.name for file in Path().iterdir()} == {name, "reports"}


def test_only_a_published_grid_is_published_over(out, command):
    file = out.parent / "README.md"
    file.write_text("# Mine\n")
    assert (command("report", out, "--publish", file)[0], file.read_text()) == (2, "# Mine\n")
    file.write_text("")
    assert [command("report", out, "--publish", file)[0] for _ in range(2)] == [1, 1]
    assert file.read_text().startswith("# The published grid")


def test_a_rewritten_file_keeps_its_permissions_and_its_link(out, command):
    (site := out.parent / "site").mkdir()
    (site / "known.toml").write_text("# Ours\n")
    for name in REPORTS:
        shutil.move(out / name, site)
    for file in site.iterdir():
        file.chmod(0o640)
        (out / file.name).symlink_to(file)
    session(out, {f"{A}_new": {"ast": "pass"}}, "2.6.2")
    assert command("report", out)[0] == 1
    assert command("accept", out, "--known", out / "known.toml")[0] == 0
    assert (len(load_grid(site).rows), A in (site / "known.toml").read_text()) == (2, True)
    assert all((out / file.name).is_symlink() for file in site.iterdir())
    assert {stat.S_IMODE(file.stat().st_mode) for file in site.iterdir()} == {0o640}


@pytest.mark.parametrize(
    "text",
    ["a = " + "[" * 5000, "a = " + "{a = " * 5000, "[[known]]\ncause" + ".a" * 10**6 + " = 1"],
    ids=["lists", "tables", "keys"],
)
def test_toml_that_is_nested_too_deeply_gets_one_line(out, command, text):
    (file := out / "known.toml").write_text(text)
    for words in (["report", out], ["accept", out]):
        code, said = command(*words, "--known", file)
        assert (code, f"{file}: it is nested too deeply" in said) == (2, True)


@pytest.mark.parametrize("pattern", ["grid.json", "junit/*.json", "junit/*.xml"])
def test_json_that_is_nested_too_deeply_gets_one_line(out, command, pattern):
    (file,) = out.glob(pattern)
    deep = "[" * 10**5
    file.write_text(file.read_text().replace("'{", f"'{deep}") if ".xml" in pattern else deep)
    code, said = command(*(["diff", out, out] if pattern == "grid.json" else ["report", out]))
    assert (code, file.name in said, "too deeply" in said, said.count("\n")) == (2, True, True, 1)


@pytest.fixture
def disk(tmp_path):
    """An empty folder to mount something on."""
    if subprocess.run("unshare -rm true", shell=True, capture_output=True).returncode:
        pytest.skip("this user cannot make a mount namespace")
    (folder := tmp_path / "disk").mkdir()
    return folder


def after(preparation, *words, namespace=True, **variables):
    """Runs a shell command and then paddlegrid. Mounts last only as long as that."""
    command = shlex.join([sys.executable, "-m", "paddlegrid", *map(str, words)])
    done = subprocess.run(
        [*(["unshare", "-rm"] if namespace else []), "bash", "-ec", f"{preparation}; {command}"],
        env=os.environ | variables,
        capture_output=True,
        text=True,
    )
    assert "Traceback" not in done.stderr
    return done.returncode, done.stderr


@pytest.mark.parametrize(
    ("options", "words", "cause"),
    [
        ("ro", ["report", "reports"], "Read-only file system"),
        ("ro", ["run"], "Read-only file system"),
        ("size=16k", ["report", "reports"], "No space left on device"),
        ("size=16k", ["run"], "is full"),
        ("nr_inodes=3", ["report", "reports"], "No space left on device"),
    ],
)
def test_an_output_folder_that_takes_nothing_gets_one_line(out, disk, options, words, cause):
    mount = f"cd {out.parent}; mount -t tmpfs -o {options} none {disk}"
    code, said = after(mount, *words, "--out", disk)
    assert (code, cause in said, said.count("\n")) == (2, True, 1), said


def test_a_failed_write_leaves_the_old_file_whole(out, disk):
    (out / "known.toml").write_text(text := "# A comment\n" * 300)
    mount = f"mount -t tmpfs -o size=4k none {disk}; cp {out}/known.toml {disk}"
    keep = f"trap 'cp -a {disk} {out}/after' EXIT"
    code, said = after(f"{mount}; {keep}", "accept", out, "--known", disk / "known.toml")
    assert (code, "No space left on device" in said) == (2, True)
    assert [file.read_text() for file in (out / "after").iterdir()] == [text]


def test_a_temp_folder_that_fills_up_is_not_a_mismatch(tmp_path, disk):
    (tmp_path / "test_export.py").write_text(LARGE_MODEL)
    words = ["run", tmp_path / "test_export.py", *SAVED, "--out", tmp_path / "out"]
    code, said = after(f"mount -t tmpfs -o size=48m none {disk}", *words, TMPDIR=str(disk))
    assert (code, "is full" in said.splitlines()[-1]) == (2, True), said
    statuses = [cell.status for _, _, cell in load_grid(tmp_path / "out").cells()]
    assert statuses == ["missing", "pass"]


def test_an_export_that_a_size_limit_cuts_off_is_not_a_mismatch(run, tmp_path):
    (tmp_path / "test_export.py").write_text(LARGE_MODEL)
    words = ["run", tmp_path / "test_export.py", *SAVED]
    assert run(*words).code == 0
    code, said = after("ulimit -f 20000", *words, "--out", tmp_path / "out", namespace=False)
    assert (code, "ulimit -f" in said.splitlines()[-1]) == (2, True), said
    statuses = [cell.status for _, _, cell in load_grid(tmp_path / "out").cells()]
    assert statuses == ["missing", "pass"]


def test_a_write_that_the_machine_refuses_costs_that_cell(run, tmp_path):
    writing = "def test_a():\n    open('/dev/full', 'wb', 0).write(b'x')\n\ndef test_b():\n    pass"
    (tmp_path / "test_write.py").write_text(writing)
    ran = run("run", tmp_path / "test_write.py", "--mode", "ast", "--workers", "0")
    assert (ran.code, list(ran.statuses().values())) == (2, ["missing", "pass"])
    assert "the machine refused a write" in ran.output


def test_output_that_was_forgotten_leaves_nothing_behind():
    with Process(["sh", "-c", "echo first; kill -STOP $$; echo second"]) as process:
        os.waitid(os.P_PID, process.pid, os.WSTOPPED)
        process.forget_output()
        process.signal_group(signal.SIGCONT)
        process.has_ended(wait=True)
        assert process.output() == "second\n"
