"""Which release a row's eager cell is against, and the rules and the diff of such cells."""

import tomllib

import pytest
from folders import entry, finish, session

from paddlegrid.grid.model import Unexpected, load_grid
from paddlegrid.grid.records import Suite
from paddlegrid.schema.traces import EagerObservation, Sketch, Trace

ROW = "t.py::test"
VALUE, OTHER = "call 1, result: value", "call 2, result: value"


def gives(*numbers):
    return Trace(
        [
            EagerObservation(f"call {call}", parts={"result": Sketch("int", values=(number,))})
            for call, number in enumerate(numbers, 1)
        ]
    )


def ran(out, release, *numbers, ir=None, **fields):
    ir = ir or ("legacy" if release < "3" else "pir")
    session(out, {ROW: {"ast": "pass", "eager": gives(*numbers)}}, release, ir, **fields)


def eager_cells(out):
    finish(out)
    cells = load_grid(out).cells()
    return {c.environment[4:]: cell for _, c, cell in cells if c.mode == "eager"}


def rule(first, last, *failures, tests=(ROW,), cause="a cause"):
    more = {"between": [first, last], "failures": list(failures or [VALUE])}
    return entry(list(tests), "mismatch", cause, **more)


def test_one_release_has_no_cell(tmp_path):
    ran(tmp_path, "3.3.1", 1)
    assert eager_cells(tmp_path) == {}


def test_each_release_is_against_the_one_before(tmp_path):
    for release, number in (("3.3.1", 2), ("2.6.2", 1), ("3.1.1", 2)):
        ran(tmp_path, release, number)
    ran(tmp_path, "3.3.1", 3, variant="wheel1a2b")
    ran(tmp_path, "3.2.2", 9, device="gpu")
    assert {name: (c.against, c.status) for name, c in eager_cells(tmp_path).items()} == {
        "3.1.1-pir": ("cpu-2.6.2-legacy", "mismatch"),
        "3.3.1-pir": ("cpu-3.1.1-pir", "pass"),
        "3.3.1-pir-wheel1a2b": ("cpu-3.3.1-pir", "mismatch"),
    }


def test_a_default_ir_is_against_a_default_ir_and_any_other_against_itself(tmp_path):
    for release in ("2.6.2", "3.0.0"):
        for ir in ("legacy", "pt", "pir"):
            ran(tmp_path, release, 1, ir=ir)
    assert {name: cell.against[4:] for name, cell in eager_cells(tmp_path).items()} == {
        "3.0.0-legacy": "2.6.2-legacy",
        "3.0.0-pt": "2.6.2-pt",
        "3.0.0-pir": "2.6.2-legacy",
    }


def test_a_release_that_did_not_run_the_row_is_passed_over(tmp_path):
    ran(tmp_path, "2.6.2", 1)
    session(tmp_path, {"t.py::other": {"eager": gives(1)}}, "3.1.1")
    ran(tmp_path, "3.3.1", 2)
    assert eager_cells(tmp_path)["3.3.1-pir"].against == "cpu-2.6.2-legacy"


def test_an_edit_of_the_tests_is_not_put_down_to_paddle(tmp_path):
    ran(tmp_path, "2.6.2", 1, suite=Suite("tests", "/project/tests", "before"))
    ran(tmp_path, "3.3.1", 2, suite=Suite("tests", "/project/tests", "after"))
    cell = eager_cells(tmp_path)["3.3.1-pir"]
    assert cell.status == "skipped"
    assert "run both again" in cell.message


@pytest.mark.parametrize(
    ("pair", "numbers", "rules", "surprise"),
    [
        (("2.6.2", "3.3.1"), (2, 1), rule("3.0.0", "3.1.0"), None),
        (("3.0.0", "3.1.1"), (2, 1), rule("2.6.2", "3.3.1"), None),
        (("3.1.0", "3.3.1"), (2, 1), rule("3.0.0", "3.1.0"), Unexpected.NEW),
        (("2.6.2", "3.0.0"), (2, 1), rule("3.0.0", "3.1.0"), Unexpected.NEW),
        (("2.6.2", "3.3.1"), (2, 2), rule("3.0.0", "3.1.0"), Unexpected.CHANGED),
        (("2.6.2", "3.3.1"), (2, 2), rule("3.0.0", "3.1.0") + rule("3.2.2", "3.3.0", OTHER), None),
        (("3.0.0", "3.1.0"), (1, 1), rule("3.0.0", "3.1.0"), Unexpected.FIXED),
        (("3.0.0", "3.1.1"), (1, 1), rule("2.6.2", "3.3.1"), None),
        (("2.6.2", "3.3.1"), (1, 1), rule("3.0.0", "3.1.0"), None),
        (("2.6.2", "3.3.1"), (2, 1), entry([ROW], "mismatch", modes=["eager"]), Unexpected.NEW),
    ],
)
def test_a_rule_holds_where_its_releases_are(tmp_path, pair, numbers, rules, surprise):
    ran(tmp_path, pair[0], 1, 1, known=rules)
    ran(tmp_path, pair[1], *numbers, known=rules)
    assert eager_cells(tmp_path)[f"{pair[1]}-pir"].surprise == surprise


def test_an_old_change_does_not_excuse_a_new_wheel(tmp_path):
    ran(tmp_path, "3.3.1", 1, known=rule("2.6.2", "3.3.1"))
    ran(tmp_path, "3.3.1", 2, variant="wheel1a2b", known=rule("2.6.2", "3.3.1"))
    assert eager_cells(tmp_path)["3.3.1-pir-wheel1a2b"].surprise is Unexpected.NEW


@pytest.mark.parametrize("between", ['"3.3.1"', '["3.3.1", "2.6.2"]', '["old", "new"]', "[2, 3]"])
def test_a_slip_in_between_is_named(tmp_path, command, between):
    ran(tmp_path, "3.3.1", 1)
    (tmp_path / "k.toml").write_text(entry([ROW], "mismatch") + f"between = {between}\n")
    code, output = command("report", tmp_path, "--known", tmp_path / "k.toml")
    assert code == 2
    assert "`between` must" in output


@pytest.mark.parametrize("place", ["known.toml", "known"])
def test_accept_drafts_a_change_and_drops_it_once_it_is_gone(tmp_path, command, place):
    known = tmp_path / place
    file = known if known.suffix else known / "changes.toml"
    file.parent.mkdir(exist_ok=True)
    for name, number in (("changed", 2), ("mended", 1)):
        ran(tmp_path / name, "2.6.2", 1)
        ran(tmp_path / name, "3.3.1", number)
    assert command("accept", tmp_path / "changed", "--known", known)[0] == 0
    (draft,) = tomllib.loads(file.read_text())["known"]
    assert (draft["between"], draft["failures"]) == (["2.6.2", "3.3.1"], [VALUE])
    assert command("report", tmp_path / "changed", "--known", known)[0] == 0
    assert command("report", tmp_path / "mended", "--known", known)[0] == 1
    assert command("accept", tmp_path / "mended", "--known", known)[0] == 0
    assert tomllib.loads(file.read_text()) == {}


def test_diff_compares_the_two_releases_that_it_is_given(tmp_path, command):
    for release, number in (("2.6.2", 1), ("3.0.0", 2), ("3.1.1", 2), ("3.3.1", 1)):
        ran(tmp_path, release, number)
    finish(tmp_path)
    assert command("diff", "2.6.2", "3.3.1", "--in", tmp_path)[0] == 0
    assert command("diff", "3.0.0", "3.1.1", "--in", tmp_path)[0] == 0
    code, output = command("diff", "2.6.2", "3.1.1", "--in", tmp_path)
    assert code == 1
    assert "changes of eager 1, unchanged 1" in output
    assert "int  1 -> int  2" in output


def test_diff_takes_a_cell_against_a_third_release_for_no_result(tmp_path, command):
    ran(tmp_path / "both", "2.6.2", 1)
    for folder in ("both", "alone"):
        ran(tmp_path / folder, "3.3.1", 2)
        finish(tmp_path / folder)
    sides = [f"{tmp_path}/{folder}@3.3.1" for folder in ("both", "alone")]
    assert command("diff", *sides)[0] == command("diff", *reversed(sides))[0] == 0


def test_diff_says_that_a_side_has_no_traces(tmp_path, command):
    session(tmp_path, {ROW: {"ast": "pass"}}, "3.2.2")
    ran(tmp_path, "3.3.1", 2)
    finish(tmp_path)
    output = command("diff", "3.2.2", "3.3.1", "--in", tmp_path)[1]
    assert "eager is not compared: cpu 3.2.2 pir has no traces" in output


def test_diff_of_a_lone_grid_json_has_the_stored_cells(tmp_path, command):
    ran(tmp_path / "out", "2.6.2", 1)
    ran(tmp_path / "out", "3.3.1", 2)
    finish(tmp_path / "out")
    file = (tmp_path / "out/grid.json").rename(tmp_path / "grid.json")
    assert "changes of eager 1" in command("diff", f"{file}@2.6.2", f"{file}@3.3.1")[1]


def test_a_damaged_trace_is_an_error_that_names_its_row(tmp_path, command):
    ran(tmp_path, "2.6.2", 1)
    ran(tmp_path, "3.3.1", 2)
    for file in tmp_path.glob("junit/*3.3.1*.xml"):
        file.write_text(file.read_text().replace('"trace": "e', '"trace": "A'))
    code, output = command("report", tmp_path)
    assert code == 2
    assert f"a stored trace of {ROW} is damaged" in output


def test_the_page_shows_the_changes_of_any_pair_and_the_catalogues(tmp_path, visit):
    for release, number in (("2.6.2", 1), ("3.1.1", 2), ("3.3.1", 2)):
        ran(tmp_path, release, number, known=rule("3.0.0", "3.1.0", cause="round-ties-to-even"))
    finish(tmp_path)
    page = visit(tmp_path, view="upgrade", **{"from": "2.6.2", "to": "3.3.1"})
    page.locator("#eager summary").click()
    assert "round sends a half" in page.locator("#eager").inner_text()
    assert "int  1 -> int  2" in page.locator("#eager pre").inner_text()
    assert "paddlegrid scan . --from 2.6.2 --to 3.3.1" in page.locator("#catalogued").inner_text()
    page = visit(tmp_path, view="upgrade", **{"from": "3.1.1", "to": "3.3.1"})
    page.wait_for_selector("text=From 3.1.1")
    assert not page.locator("#eager").count()
    assert "sends a half" not in page.locator("main").text_content()
