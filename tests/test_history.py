"""What a folder shows after several runs. No result may be lost, and none mislabelled."""

import json
import shutil
import tempfile
from dataclasses import replace
from pathlib import Path

import pytest
from folders import entry, finish, session
from hypothesis import given
from hypothesis import strategies as st

from paddlegrid.grid.merge import histories, merge
from paddlegrid.grid.model import load_grid
from paddlegrid.grid.records import Suite, find_records
from paddlegrid.schema.modes import Mode
from paddlegrid.schema.results import Status

A, B, C = (f"test_a.py::test_{name}" for name in "abc")
STORED = Path(__file__).with_name("stored")


def day(number):
    return f"2026-03-{number:02}T00:00:00+00:00"


def shown(grid):
    """By row and column, without the usual environment: the status, and the day on which it ran."""
    return {
        (row.id, column.id.removeprefix("cpu-3.3.1-pir-")): (cell.status, int(cell.ran[8:10]))
        for row, column, cell in grid.cells()
    }


def never_started(out, started, note="cannot install", **fields):
    record = session(out, {A: {"ast": "missing"}}, started=started, numpy="", **fields)
    record.junit_file(Mode.AST).unlink()
    record.stop(Status.MISSING, note, broken=True)
    record.fronts[Mode.AST].plan, record.fronts[Mode.AST].reported = None, False
    record.save()


def test_a_run_replaces_the_cells_that_it_has_and_the_rest_keep_their_time(tmp_path):
    first = {A: {"ast": "pass", "sot": "pass"}, B: {"ast": "error"}, C: {"ast": "missing"}}
    session(tmp_path, first, started=day(1), rerun="the first")
    second = {A: {"ast": "crash"}, B: {"ast": "missing"}}
    session(tmp_path, second, started=day(2), unrun=[C], rerun="the second")
    grid = finish(tmp_path)
    assert shown(grid) == {
        (A, "ast"): ("crash", 2),
        (A, "sot"): ("pass", 1),
        (B, "ast"): ("error", 1),
        (C, "ast"): ("missing", 1),
    }
    assert grid == load_grid(tmp_path)
    ast = grid.columns[0]
    assert (ast.started, ast.last_started, ast.rerun) == (day(1), day(2), "the second")
    assert [row.cells[ast.id].rerun for row in grid.rows] == ["", "the first", "the first"]
    assert "did not replace some older cells: no result came back" in ast.remarks[0]


def test_a_session_that_never_started_costs_no_result_and_is_mentioned(tmp_path):
    session(tmp_path, {A: {"ast": "pass"}}, started=day(1))
    session(tmp_path, {A: {"ast": "pass"}, B: {"ast": "pass"}}, "2.6.2", started=day(1))
    never_started(tmp_path, day(2))
    assert shown(finish(tmp_path)).items() >= {(A, "ast"): ("pass", 1)}.items()
    assert (B, "ast") not in shown(finish(tmp_path))
    assert "cannot install" in (tmp_path / "grid.md").read_text()


def test_cells_of_yesterdays_nightly_never_pass_for_todays(tmp_path, command):
    nightly = {"variant": "nightly", "environment": "cpu-nightly-pir"}
    passing = {A: {"ast": "pass"}, B: {"ast": "pass"}}
    session(tmp_path, passing, started=day(1))
    session(tmp_path, passing, "3.4.0.dev1", started=day(1), **nightly)
    today = {A: {"ast": "pass"}, B: {"ast": "missing"}}
    session(tmp_path, today, "3.4.0.dev2", started=day(2), **nightly)
    found = {(row.id, c.paddle): cell.status for row, c, cell in finish(tmp_path).cells()}
    assert {key: status for key, status in found.items() if "dev" in key[1]} == {
        (A, "3.4.0.dev2"): "pass",
        (B, "3.4.0.dev2"): "missing",
        (B, "3.4.0.dev1"): "pass",
    }
    code, said = command("diff", "3.3", "Nightly", "--in", tmp_path)
    assert (code, "results lost 1" in said) == (1, True)
    session(tmp_path, passing, "3.4.0.dev3", started=day(3), **nightly)
    assert [column.paddle for column in finish(tmp_path).columns] == ["3.3.1", "3.4.0.dev3"]


def test_a_shard_is_absent_until_it_has_run_on_the_same_build(tmp_path):
    rows = {A: {"ast": "pass"}, B: {"ast": "pass"}}
    session(tmp_path, rows, shard=(1, 2), numpy="2.3.4", started=day(1))
    session(tmp_path, rows, shard=(2, 2), numpy="2.3.4", started=day(1))
    session(tmp_path, rows, shard=(2, 2), started=day(2))
    assert shown(finish(tmp_path)) == {
        (A, "ast"): ("missing", 2),
        (A, "earlier-ast"): ("pass", 1),
        (B, "ast"): ("pass", 2),
    }
    never_started(tmp_path, day(3), shard=(1, 2))
    assert finish(tmp_path).rows[0].cells["cpu-3.3.1-pir-ast"].message == "cannot install"


@pytest.mark.parametrize(("digest", "left"), [("edited", [A]), ("first", [A, B])])
def test_only_an_edit_of_the_suite_removes_a_test(tmp_path, digest, left):
    suite = Suite("tests", "/project/tests", "first")
    session(tmp_path, {A: {"ast": "pass"}, B: {"ast": "crash"}}, started=day(1), suite=suite)
    session(tmp_path, {A: {"ast": "pass"}}, started=day(2), suite=replace(suite, digest=digest))
    assert [row.id for row in finish(tmp_path).rows] == left


def test_a_file_that_stops_importing_keeps_its_results_and_shows_as_broken_until_mended(tmp_path):
    other = "test_b.py::test_b"
    rows = {A: {"ast": "pass"}, other: {"ast": "pass"}}
    session(tmp_path, rows, started=day(1))
    errors = {"test_a.py": ["missing", "cannot be collected"]}
    session(tmp_path, {other: {"ast": "pass"}}, started=day(2), errors=errors, whole=False)
    assert shown(finish(tmp_path)) == {
        ("test_a.py", "ast"): ("missing", 2),
        (A, "ast"): ("pass", 1),
        (other, "ast"): ("pass", 2),
    }
    session(tmp_path, {other: {"ast": "pass"}}, started=day(3), unrun=[A])
    assert shown(finish(tmp_path)) == {(A, "ast"): ("pass", 1), (other, "ast"): ("pass", 3)}


def test_older_cells_are_judged_by_the_newest_known_failures(tmp_path):
    session(tmp_path, {A: {"ast": "crash"}, B: {"ast": "pass"}}, started=day(1))
    session(tmp_path, {B: {"ast": "pass"}}, started=day(2), unrun=[A], known=entry([A], "crash"))
    assert not finish(tmp_path).unexpected


@pytest.mark.parametrize("cut", [30, 60])
def test_the_file_of_a_killed_run_counts_as_far_as_it_goes(tmp_path, cut):
    record = session(tmp_path, {A: {"ast": "pass"}, B: {"ast": "pass"}}, started=day(1))
    record.fronts[Mode.AST].reported = False
    record.save()
    head, _, last = record.junit_file(Mode.AST).read_text().rpartition("<testcase")
    record.junit_file(Mode.AST).write_text(f"{head}<testcase{last[:cut]}")
    assert shown(finish(tmp_path)) == {(A, "ast"): ("pass", 1), (B, "ast"): ("missing", 1)}


cells = st.sampled_from(["pass", "crash", "missing"])
rows = st.dictionaries(
    st.sampled_from([A, B, C]), st.fixed_dictionaries({"ast": cells, "sot": cells}), min_size=1
)
runs = st.tuples(rows, st.sampled_from([(1, 1), (1, 2), (2, 2)]), st.sampled_from(["2.3", "2.4"]))


@given(st.lists(runs, min_size=2, max_size=5))
def test_every_cell_shows_its_last_result_though_superseded_runs_are_deleted(history):
    with tempfile.TemporaryDirectory() as folder:
        out, last = Path(folder), {}
        for number, (results, shard, numpy) in enumerate(history, 1):
            session(out, results, shard=shard, numpy=numpy, started=day(number), unrun=[A, B, C])
            for row in sorted(results)[shard[0] - 1 :: shard[1]]:
                ran = {m: status for m, status in results[row].items() if status != "missing"}
                last |= {(row, mode): (status, numpy, day(number)) for mode, status in ran.items()}
            before = merge(find_records(out))
            for record in next(histories(find_records(out))).superseded():
                record.delete()
            after = merge(find_records(out))
            assert shown(after) == shown(before)
            assert last == {
                (row.id, column.mode): (cell.status, column.numpy, cell.ran)
                for row, column, cell in after.cells()
                if cell.status != "missing"
            }


def test_report_adds_to_the_folder_that_it_writes_to(tmp_path, command, monkeypatch):
    monkeypatch.chdir(tmp_path)
    session(Path("reports"), {A: {"ast": "crash"}, B: {"ast": "crash"}}, started=day(1))
    session(Path("a"), {A: {"ast": "pass"}}, started=day(2), unrun=[B])
    session(Path("b"), {A: {"ast": "pass"}}, "2.6.2", started=day(2))
    before = {file: file.read_bytes() for file in Path("reports/junit").iterdir()}
    for _ in range(2):
        code, said = command("report", "a", "b")
        assert (code, "also keeps 1 cell of earlier runs, with 1 unexpected" in said) == (0, True)
    assert {file: file.read_bytes() for file in before} == before
    merged = load_grid(Path("reports"))
    assert shown(merged).items() >= {(A, "ast"): ("pass", 2), (B, "ast"): ("crash", 1)}.items()
    assert len(find_records(Path("reports"))) == 3
    assert command("report", "reports")[0] == 1
    assert load_grid(Path("reports")) == merged


@pytest.mark.parametrize(
    ("other", "code"),
    [
        (Suite("tests", "/elsewhere/tests", "the code"), 0),
        (Suite("tests", "/project/tests", "edited code"), 0),
        (Suite("tests", "/elsewhere/tests", "other code"), 2),
        (Suite("bundled", "/project/tests", "the code"), 2),
    ],
)
def test_report_never_mixes_two_suites(tmp_path, command, other, code):
    rows = {A: {"ast": "pass"}}
    session(tmp_path / "a", rows, suite=Suite("tests", "/project/tests", "the code"))
    session(tmp_path / "b", rows, "2.6.2", suite=other)
    found, said = command("report", tmp_path / "a", "--out", tmp_path / "b")
    assert (found, "cannot mix two suites" in said) == (code, bool(code))
    assert len(find_records(tmp_path / "b")) == (1 if code else 2)


@pytest.mark.parametrize("stored", sorted(STORED.iterdir()), ids=lambda folder: folder.name)
def test_a_stored_folder_opens_whole_in_place_and_as_a_copy(tmp_path, command, stored):
    shutil.copytree(stored, tmp_path / "old")
    assert command("report", tmp_path / "old")[0] == 0
    assert command("report", tmp_path / "old", "--out", tmp_path / "new")[0] == 0
    assert command("report", tmp_path / "new")[0] == 0
    assert load_grid(tmp_path / "old") == load_grid(tmp_path / "new") == load_grid(stored)
    statuses = {cell.status for _, _, cell in load_grid(stored).cells()}
    assert statuses >= {"pass", "mismatch", "error"}


def test_folders_of_format_1_from_two_machines_still_merge(tmp_path, command):
    for machine in ("one", "two"):
        shutil.copytree(STORED / "format-1", tmp_path / machine)
    file = tmp_path / "two/junit/cpu-3.3.1-pir.json"
    record = json.loads(file.read_text())
    record["setup"]["root"] = "/another/checkout"
    file.write_text(json.dumps(record))
    assert command("report", tmp_path / "one", tmp_path / "two", "--out", tmp_path / "all")[0] == 0


def test_a_wheel_that_stops_importing_is_a_regression(tmp_path, command):
    rows = {A: {"ast": "pass"}}
    session(tmp_path, rows, import_error="")
    session(tmp_path, rows, variant="wheel01", import_error="no module", started=day(1))
    assert shown(finish(tmp_path))["(import paddle)", "wheel01-eager"] == ("error", 1)
    code, said = command("diff", "3.3.1", "wheel", "--in", tmp_path)
    assert (code, "(import paddle)  pass -> error" in said) == (1, True)
    session(tmp_path, rows, variant="wheel01", import_error="", started=day(2))
    assert not finish(tmp_path).unexpected
