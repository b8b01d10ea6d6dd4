"""A user's tests in eager, on real Paddle 2.6.2 and 3.3.1."""

import shutil
from pathlib import Path

import pytest

from paddlegrid.grid.model import load_grid

PLANTED = Path(__file__).with_name("planted") / "upgraded"
BOTH = ("--paddle", "2.6.2", "--paddle", "3.3.1", "--mode", "eager")


def eager_cells(out):
    return {
        row.id.rpartition("::")[2]: cell
        for row, column, cell in load_grid(out).cells()
        if column.id == "cpu-3.3.1-pir-eager"
    }


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    return shutil.copytree(PLANTED, tmp_path_factory.mktemp("project") / "tests")


@pytest.fixture(scope="module")
def together(run, project):
    return run("run", project, *BOTH)


def test_each_planted_change_gets_its_status(together, project):
    cells = eager_cells(together.out)
    assert len(cells) == (project / "test_upgraded.py").read_text().count("def test_")
    assert {n: c.message for n, c in cells.items() if not n.startswith(f"test_{c.status}")} == {}
    assert together.code == 1


def test_a_cell_says_what_differs(together):
    cells = eager_cells(together.out)
    assert cells["test_mismatch_value"].message.splitlines()[:3] == [
        "call 1, result: the values differ",
        "  2.6.2  float32[3]  [1 1 3]",
        "  3.3.1  float32[3]  [0 1 2]",
    ]
    assert {name: cells[f"test_mismatch_{name}"].labels for name in ("dtype", "gradient")} == {
        "dtype": ["call 1, result: dtype"],
        "gradient": ["call 1, gradient of argument 1: value"],
    }
    assert "made-up" in cells["test_pass_weights_that_differ"].message
    assert "not judged" in cells["test_pass_with_the_time"].message


def test_sessions_that_ran_apart_are_compared_when_they_merge(run, command, together, tmp_path):
    # With no other release at hand, a session cannot tell that a plain test reads the clock.
    words = ("--mode", "eager", "--workers", 0, "--", "-k", "not with_the_time")
    folders = []
    for release in ("3.3.1", "2.6.2"):
        copy = shutil.copytree(PLANTED, tmp_path / f"machine-{release}" / "tests")
        folders.append(run("run", copy, "--paddle", release, *words).out)
    assert command("report", *folders, "--out", tmp_path / "merged")[0] == 1
    apart, expected = eager_cells(tmp_path / "merged"), eager_cells(together.out)
    del expected["test_pass_with_the_time"]
    assert {n: (c.status, c.labels) for n, c in apart.items()} == {
        n: (c.status, c.labels) for n, c in expected.items()
    }
    code, output = command("diff", *reversed(folders))
    assert code == 1
    assert f"changes of eager {sum(cell.status.failed for cell in apart.values())}," in output


def test_a_rerun_and_a_resumed_run_answer_for_their_eager_cells(run, project, tmp_path):
    chosen = ("--workers", 0, "--", "-k", "test_mismatch_value or test_mismatch_in_a_variable")
    assert run("run", project, *BOTH[:2], *BOTH[4:], *chosen, out=tmp_path).code == 0
    assert run("run", project, *BOTH[2:], *chosen, out=tmp_path).code == 1
    resumed = run("run", project, *BOTH, "--resume", *chosen, out=tmp_path)
    assert resumed.code == 1
    assert [cell.status for cell in eager_cells(tmp_path).values()] == ["mismatch"] * 2


FORCES_CONVERSION = """
import paddle

def doubled(x):
    return x * 2

def test_a_forces_it():
    paddle.jit.enable_to_static(True)
    paddle.jit.to_static(doubled)(paddle.ones([2]))

def test_b_comes_next():
    paddle.jit.to_static(doubled)(paddle.ones([2]))
"""


def test_a_trace_that_is_cut_short_leaves_the_process_as_it_was(run, tmp_path):
    (tmp_path / "test_it.py").write_text(FORCES_CONVERSION)
    ran = run("run", tmp_path, "--mode", "ast,eager", "--isolation", "spawn", "--workers", 0)
    assert ran.statuses() == {
        (name, "3.3.1-pir-ast"): "pass" for name in ("test_a_forces_it", "test_b_comes_next")
    }


def test_accepted_changes_no_longer_fail(together, command, tmp_path):
    known = tmp_path / "known.toml"
    assert command("accept", together.out, "--known", known)[0] == 0
    assert command("report", together.out, "--known", known, "--out", tmp_path / "out")[0] == 0
