"""Real runs into a folder that already has results, and runs that are killed and resumed."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from paddlegrid.grid.model import load_grid
from paddlegrid.grid.records import find_records

ROOT = Path(__file__).parents[1]
MODELS = Path(__file__).with_name("planted") / "models.py"
AST = ["--mode", "ast", "--workers", "0"]
CASES = """
import numpy as np
import paddle

def doubled(x):
    return x * 2

def test_sound(parity):
    parity(doubled, np.ones(2, "float32"))

def test_wrong():
    assert paddle.jit.to_static(doubled)(paddle.ones([])) == 3
"""


@pytest.fixture(scope="module")
def first_run(run, tmp_path_factory):
    suite = tmp_path_factory.mktemp("suite")
    (suite / "unit").mkdir()
    (suite / "unit" / "test_mine.py").write_text(CASES)
    ran = run("run", suite, *AST)
    assert ran.code == 1
    return suite, ran.out


@pytest.fixture
def stored(first_run, tmp_path):
    """A suite, and a folder with its two results."""
    return first_run[0], Path(shutil.copytree(first_run[1], tmp_path / "my reports"))


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


@pytest.mark.parametrize(
    ("words", "code", "said"),
    [
        (["--help"], 0, "--collect-only"),
        (["--collect-only"], 0, "unit/test_mine.py::test_sound"),
        (["--fixtures"], 0, "Compares a function or a Layer"),
        (["--markers"], 0, "timeout_factor"),
        (["--fixtures-per-test"], 0, "fixtures used by test_sound"),
        (["--setup-plan"], 2, "cells that never ran"),
        (["-k", "tset_sound"], 2, "no test was selected"),
        (["--no-such-option"], 2, "--no-such-option"),
        (["no_such_file.py"], 2, "no_such_file.py"),
    ],
)
def test_a_question_or_a_slip_leaves_the_folder_as_it_was(run, stored, words, code, said):
    suite, out = stored
    before = contents(out)
    ran = run("run", suite, *AST, "--", *words, out=out)
    assert (ran.code, said in ran.output) == (code, True), ran.output
    assert contents(out) == before


def test_a_failed_install_keeps_the_earlier_results_and_is_no_success(run, stored):
    suite, out = stored
    before = load_grid(out).rows
    offline = os.environ | {"UV_OFFLINE": "1"}
    ran = run("run", suite, *AST, "--with", "no-such-project==0", out=out, env=offline)
    assert (ran.code, "cannot install" in ran.output) == (2, True)
    assert load_grid(out).rows == before
    assert "cannot install" in (out / "grid.md").read_text()


def test_the_cells_of_a_skipped_session_do_not_count_as_earlier_ones(run, stored):
    suite, out = stored
    env = os.environ | {"CUDA_VISIBLE_DEVICES": "", "PADDLEGRID_REQUIRE_GPU": ""}
    ran = run("run", suite, *AST, "--device", "gpu", out=out, env=env)
    assert [cell.status for _, _, cell in load_grid(out).cells()].count("skipped") == 2
    assert (ran.code, "also keeps 2 cells of earlier runs" in ran.output) == (0, True)


def test_a_part_of_the_suite_replaces_its_own_cells_and_answers_for_those(run, stored):
    suite, out = stored
    before = [cell for _, _, cell in load_grid(out).cells()]
    for _ in range(2):
        ran = run("run", f"{suite}/unit/test_mine.py::test_sound", *AST, out=out)
    sound, wrong = (cell for _, _, cell in load_grid(out).cells())
    assert (sound.ran > before[0].ran, wrong.ran, wrong.status) == (True, before[1].ran, "mismatch")
    assert (ran.code, "Nothing unexpected in 1 row" in ran.output) == (0, True)
    assert "also keeps 1 cell of earlier runs, with 1 unexpected" in ran.output
    assert len(find_records(out)) == 2


def test_the_printed_command_reruns_a_cell_in_the_same_way_and_place(run, stored):
    suite, out = stored
    words = [suite, "--mode", "AST", "--isolation", "spawn", "--workers", "0", "--", "-k", "wrong"]
    printed = shlex.split(re.search("rerun: (.*)", run("run", *words, out=out).output)[1])
    before = load_grid(out).rows[1].cells["cpu-3.3.1-pir-ast"].ran
    assert subprocess.run([sys.executable, "-m", *printed], cwd=out.parent).returncode == 1
    grid = load_grid(out)
    assert [(c.mode, c.facts["isolation"]) for c in grid.columns] == [("ast", "spawn")]
    assert [(cell.status, cell.ran > before) for _, _, cell in grid.cells()] == [
        ("pass", False),
        ("mismatch", True),
    ]


def test_under_nox_the_command_keeps_its_options_too(tmp_path):
    case = "suite/test_loops.py::test_else_runs_after_the_loop"
    options = ["--mode", "saved", "--timeout", "99", "--out", str(tmp_path)]
    nox = [sys.executable, "-m", "nox", "-s", "cpu_pir", "--"]
    subprocess.run([*nox, *options, case], cwd=ROOT, check=True)
    assert shlex.split(load_grid(tmp_path).columns[0].rerun) == [*nox[2:], *options]
    before = contents(tmp_path)
    asked = subprocess.run([*nox, *options, "--help"], cwd=ROOT, capture_output=True, text=True)
    assert (asked.returncode, "--resume" in asked.stdout) == (0, True)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("words", [["check", f"{MODELS}:sound"], ["run"], ["run", MODELS.parent]])
def test_another_suite_is_turned_away(command, stored, words):
    suite, out = stored
    before = contents(out)
    code, said = command(*words, "--out", out)
    assert (code, f"holds results of the tests in {suite}" in said) == (2, True)
    assert contents(out) == before


def test_the_check_of_another_model_moves_the_first_aside(run, tmp_path):
    first = run("check", f"{MODELS}:faulty", *AST, "--budget", 0, out=tmp_path).cells()
    ran = run("check", f"{MODELS}:Dropping", "--mode", "predictor", "--no-measure", out=tmp_path)
    assert ran.statuses() == {("test_inference", "3.3.1-pir-predictor"): "pass"}
    (aside,) = (tmp_path / "earlier").iterdir()
    assert str(aside) in ran.output
    assert [cell for _, _, cell in load_grid(aside).cells()] == list(first.values())


COUNTING = """
import os, pathlib, time
import numpy as np, pytest

def note(name):
    with open("calls", "a") as file:
        print(name, file=file)

def test_a_wrong():
    import beside
    note("a")
    assert beside.VALUE == 2

def test_b_waits_in_its_second_mode(parity):
    note(f"b-{parity.mode}")
    if parity.mode == "saved" and not os.path.exists("go"):
        pathlib.Path("up").touch()
        time.sleep(99)
    parity(doubled, np.ones(2, "float32"))

def test_c():
    note("c")

def doubled(x):
    return x * 2
"""


def test_a_killed_run_keeps_its_cells_and_resumes_while_nothing_has_changed(run, command, tmp_path):
    (tmp_path / "tests").mkdir()
    (tmp_path / "tests/test_counting.py").write_text(COUNTING)
    (tmp_path / "beside.py").write_text("VALUE = 1\n")
    out, words = tmp_path / "out", ["tests", "--mode", "ast,saved", "--workers", "1"]
    start = [sys.executable, "-m", "paddlegrid", "run", *words, "--out", out]
    process = psutil.Popen(start, cwd=tmp_path, env=os.environ | {"TMPDIR": str(tmp_path)})
    while not ((tmp_path / "up").exists() and find_records(out)[0].plans):
        assert process.poll() is None
        time.sleep(0.05)
    family = process.children(recursive=True)
    process.kill()
    _, alive = psutil.wait_procs([process, *family], timeout=5)
    assert all(one.status() == psutil.STATUS_ZOMBIE for one in alive)
    assert "results lost 2, unchanged 2" in command("diff", out, out)[1]
    assert command("report", out)[0] == 1
    killed = [cell for _, _, cell in load_grid(out).cells()]
    assert [cell.status for cell in killed] == ["mismatch", "pass", "missing", "missing"]

    def resume(*more):
        (tmp_path / "calls").write_text("")
        ran = run("run", *words, "--resume", *more, cwd=tmp_path, out=out)
        return ran, (tmp_path / "calls").read_text().split()

    (tmp_path / "go").touch()
    ran, calls = resume()
    assert (calls, ran.code, "1 unexpected in 3 rows" in ran.output) == (["b-saved", "c"], 1, True)
    assert list(ran.statuses().values()) == ["mismatch", "pass", "pass", "pass"]
    assert [cell.ran for cell in ran.cells().values()][:2] == [cell.ran for cell in killed[:2]]
    assert all(row.source for row in load_grid(out).rows)
    ran, calls = resume()
    assert (calls, ran.code, len(find_records(out))) == ([], 1, 1)

    everything = ["a", "b-ast", "b-saved", "c"]
    (tmp_path / "beside.py").write_text("VALUE = 2  # mended\n")
    ran, calls = resume()
    assert (calls, ran.code, "beside.py" in ran.output) == (everything, 0, True)
    (tmp_path / "tests/sizes.toml").write_text("")
    ran, calls = resume()
    assert (calls, "a change to the suite" in ran.output) == (everything, True)
    ran, calls = resume("--with", "six")
    assert (calls, "a change to the installed packages" in ran.output) == (everything, True)
    ran, calls = resume("--with", "six", "--timeout", "77")
    assert (calls, "a change to the options" in ran.output) == (everything, True)
