"""Sessions that go wrong, and sessions side by side. Nothing may be lost or mislabelled."""

import json
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest
from folders import entry

from paddlegrid.app import session
from paddlegrid.app.run import Run
from paddlegrid.grid.model import load_grid
from paddlegrid.grid.records import find_records
from paddlegrid.matrix.environments import environment, full_environments, matrix
from paddlegrid.matrix.installs import installed
from paddlegrid.matrix.launch import Setup
from paddlegrid.matrix.request import Request
from paddlegrid.schema.cases import Target
from paddlegrid.schema.errors import UsageError
from paddlegrid.schema.modes import Mode

ROOT = Path(__file__).parents[1]
CASES = """
import numpy as np
import pytest

def doubled(x):
    return x * 2

@pytest.mark.parametrize("size", [1, 2, 3, 4])
def test_doubled(parity, size):
    parity(doubled, np.ones(size, "float32"))
"""
AST = ["--mode", "ast", "--workers", "0"]


@pytest.fixture
def suite(tmp_path):
    (folder := tmp_path / "my suite").mkdir()
    (folder / "test_mine.py").write_text(CASES)
    return folder


def test_a_file_that_cannot_be_imported_is_an_error_and_the_rest_runs(run, suite):
    (suite / "test_broken.py").write_text("import no_such_package\n")
    (suite / "known.toml").write_text(entry(["test_mine.py::test_doubled[[]*"], "crash"))
    ran = run("run", suite, *AST)
    assert sorted(ran.statuses().values()) == ["error", "pass", "pass", "pass", "pass"]
    assert "no_such_package" in ran.output
    assert "names no existing test" in ran.output
    assert ran.code == 1


def test_a_column_is_never_labelled_with_what_did_not_run(run, suite):
    ran = run("run", suite, "--ir", "legacy", "--mode", "sot")
    assert set(ran.statuses().values()) == {"unsupported"}
    (suite / "conftest.py").write_text("import os\nos.environ['FLAGS_enable_pir_api'] = '0'\n")
    ran = run("run", suite, *AST)
    assert set(ran.statuses().values()) == {"missing"}
    assert (ran.code, "asked for the IR pir, but got: pt" in ran.output) == (2, True)


@pytest.mark.parametrize(
    ("target", "workers"),
    [(None, "8"), (Target("net.py:Net"), "0"), (Target("net.py:Net", train=True), "2")],
)
def test_a_check_starts_no_more_workers_than_it_has_rows(monkeypatch, tmp_path, target, workers):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(8))
    new = environment("3.3.1")
    with installed(new) as venv:
        launch = Setup(Request(new.id, new, "", target=target), venv, tmp_path).batches()[0][0]
    assert launch.command[launch.command.index("-n") + 1] == workers


def test_the_translator_really_runs(run, suite):
    ran = run("run", suite, "--paddle", "2.6.2", "--ir", "pt", *AST)
    assert [column.facts["ir"] for column in load_grid(ran.out).columns] == ["pt"]


def test_ctrl_c_gives_a_grid_and_leaves_no_process(suite, tmp_path):
    waiting = f"def test_waits():\n    open({str(tmp_path / 'up')!r}, 'w').close()\n    sleep(99)\n"
    (suite / "test_z.py").write_text(f"from time import sleep\n\n{waiting}")
    words = ["run", suite, "--mode", "ast", "--workers", "1", "--out", tmp_path]
    process = psutil.Popen([sys.executable, "-m", "paddlegrid", *words], stdout=subprocess.DEVNULL)
    while not (tmp_path / "up").exists():
        assert process.poll() is None
        time.sleep(0.05)
    family = process.children(recursive=True)
    process.send_signal(signal.SIGINT)
    assert process.wait() == 130
    statuses = [cell.status for _, _, cell in load_grid(tmp_path).cells()]
    assert statuses == ["pass", "pass", "pass", "pass", "missing"]
    _, alive = psutil.wait_procs(family, timeout=5)
    assert all(one.status() == psutil.STATUS_ZOMBIE for one in alive)


@pytest.mark.parametrize("error", [KeyboardInterrupt, UsageError])
def test_sessions_that_are_cut_off_do_not_blame_pytest(monkeypatch, command, tmp_path, error):
    titles = []

    def progress(title):
        titles.append(title)
        raise error

    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(2))
    monkeypatch.setattr(session, "RowCount", progress)
    requests = [
        Request(ir, environment("2.6.2", ir), "", modes=(mode,), target=Target("net:Net"))
        for ir, mode in (("legacy", Mode.ONEDNN), ("pt", Mode.SOT))
    ]
    run = Run(tmp_path, requests)
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    with pytest.raises(error):
        run.run_all()
    run.finish()
    assert titles == ["legacy onednn, pt sot"]
    notes = [front.note for record in find_records(tmp_path) for front in record.fronts.values()]
    assert notes == ["the run was interrupted"] * 2
    assert command("report", tmp_path)[0] == 1


def test_shards_run_side_by_side_and_merge(run, command, suite, tmp_path):
    with ThreadPoolExecutor() as pool:
        first, second = pool.map(lambda n: run("run", suite, *AST, "--shard", f"{n}/2"), (1, 2))
    assert (first.code, second.code, len(first.cells()), len(second.cells())) == (0, 0, 2, 2)
    code, _ = command("report", first.out, "--out", tmp_path / "half")
    statuses = [cell.status for _, _, cell in load_grid(tmp_path / "half").cells()]
    assert (code, statuses) == (1, ["pass", "missing", "pass", "missing"])
    assert command("report", first.out, second.out, "--out", tmp_path / "all")[0] == 0
    assert len(load_grid(tmp_path / "all").rows) == 4


def test_two_runs_into_one_folder_both_end_up_in_its_grid(run, suite, tmp_path):
    with ThreadPoolExecutor() as pool:
        runs = list(
            pool.map(
                lambda r: run("run", suite, *AST, "--paddle", r, out=tmp_path), ("2.6.2", "3.3.1")
            )
        )
    assert list(runs[0].statuses().values()) == ["pass"] * 8
    assert sum("also keeps 4 cells" in ran.output for ran in runs) == 1


@pytest.mark.parametrize(
    ("words", "named"),
    [
        (["--paddle", "three"], "'three'"),
        (["--paddle", "absent.whl"], "absent.whl"),
        (["--mode", "jit"], "'jit'"),
        (["nowhere.py"], "nowhere.py"),
        (["--shard", "3/2"], "'3/2'"),
        (["--with", "paddlegrid"], "paddlegrid"),
    ],
)
def test_wrong_use_gets_one_line_that_names_it(command, tmp_path, words, named):
    code, said = command("run", *words, "--out", tmp_path)
    assert (code, named in said, said.count("\n")) == (2, True, 1)


def test_paddlegrid_is_never_fetched_into_an_environment():
    wanted = [*environment("3.3.1").requirements(), *matrix()["requires"]]
    assert not any("paddlegrid" in line for line in wanted)


def test_nox_lists_the_matrix():
    listed = subprocess.check_output(
        [sys.executable, "-m", "nox", "-l", "--json", "-t", "full"], cwd=ROOT
    )
    assert [session["session"] for session in json.loads(listed)] == list(full_environments())
    assert len({env.id for env in full_environments().values()}) == 11


def test_an_installed_wheel_runs_the_bundled_suite_from_any_folder(tmp_path):
    uv, python = [sys.executable, "-m", "uv", "--quiet"], tmp_path / "venv/bin/python"
    subprocess.run([*uv, "build", "--wheel", "--out-dir", tmp_path, ROOT], check=True)
    subprocess.run([*uv, "venv", "--python", sys.executable, tmp_path / "venv"], check=True)
    subprocess.run([*uv, "pip", "install", "-p", python, *tmp_path.glob("*.whl")], check=True)
    picked = "test_else_runs_after_the_loop or test_inference[lstm]"
    words = [python.with_name("paddlegrid"), "run", "--mode", "ast", "--", "-k", picked]
    assert subprocess.run(words, cwd=tmp_path).returncode == 0
    cells = [(cell.status, cell.known) for _, _, cell in load_grid(tmp_path / "reports").cells()]
    assert cells == [("mismatch", True), ("pass", False)]


def test_a_workers_garbage_does_not_live_on_in_its_forks(run, tmp_path):
    (tmp_path / "test_garbage.py").write_text("""
import gc, weakref
import numpy as np

class Cycle:
    pass

cycle = Cycle()
cycle.itself, left = cycle, weakref.ref(cycle)
gc.disable()
del cycle

def doubled(x):
    return x * 2

def test_it_is_gone(parity):
    assert left() is None
    parity(doubled, np.ones(2, "float32"))
""")
    ran = run("run", tmp_path, "--mode", "ast", "--workers", 0)
    assert list(ran.statuses().values()) == ["pass"]
