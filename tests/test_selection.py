"""A partial run says that it is one."""

from folders import finish, session
from playwright.sync_api import expect

from paddlegrid.grid.model import load_grid

MODES = dict.fromkeys(("ast", "sot", "static", "saved", "predictor", "onednn"), "pass")
AST = ["--mode", "ast", "--workers", "0"]
TESTS = """
import pytest

def test_a():
    assert 1 + 1 == 2

def test_b():
    assert 2 + 2 == 4

@pytest.mark.full
def test_long():
    assert 3 + 3 == 6
"""


def left_out(out):
    return {sentence for column in load_grid(out).columns for sentence in column.left_out}


def test_runs_add_up_and_full_rows_are_not_missed(run, tmp_path):
    (tmp_path / "known.toml").touch()
    (file := tmp_path / "test_it.py").write_text(TESTS)
    out, modes = tmp_path / "out", "sot, static, saved, predictor, onednn did not run"
    out.mkdir()
    run("run", f"{file}::test_a", *AST, out=out)
    assert left_out(out) == {"only test_it.py::test_a ran", modes}
    run("run", tmp_path, *AST, "--", "-k", "test_a", out=out)
    assert left_out(out) == {"1 test is not selected", modes}
    run("run", f"{file}::test_b", *AST, out=out)
    assert left_out(out) == {modes}
    assert [row.id for row in load_grid(out).rows] == ["test_it.py::test_a", "test_it.py::test_b"]


def test_a_shard_is_partial_until_the_others_are_there(visit, tmp_path):
    rows = {f"t.py::test_{n}": MODES for n in range(5)}
    session(tmp_path, rows, shard=(1, 2))
    finish(tmp_path)
    expect(visit(tmp_path).locator("#partial")).to_have_text(
        "This is a partial run. On 3.3.1 pir: 2 tests are in shards that are not in this folder."
        " 12 planned cells have no result."
    )
    expect(visit(tmp_path).locator("main td").first).to_have_text("100%!∅2")
    session(tmp_path, rows, shard=(2, 2))
    finish(tmp_path)
    assert not left_out(tmp_path)
