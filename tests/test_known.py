"""known.toml: reading it, judging by it, and `paddlegrid accept`."""

import tempfile
import tomllib
from pathlib import Path

import pytest
from folders import entry, failing, finish, session
from hypothesis import given
from hypothesis import strategies as st

from paddlegrid.app import cli
from paddlegrid.grid.known.reader import read_known
from paddlegrid.grid.merge import merge
from paddlegrid.grid.model import Unexpected
from paddlegrid.grid.records import find_records
from paddlegrid.schema.errors import UsageError
from paddlegrid.schema.results import Failure, Kind, Result, Stage, Status

A, B = "test_a.py::test_a[0]", "test_a.py::test_b"
MODES = ["ast", "sot", "static", "saved", "predictor", "onednn", "eager"]


@pytest.fixture
def out(tmp_path):
    return tmp_path / "reports"


@pytest.mark.parametrize(
    ("known", "cell", "surprise"),
    [
        ("", "mismatch", Unexpected.NEW),
        ("", "inconclusive", Unexpected.NEW),
        ("", "fallback", None),
        (entry([A], "mismatch"), "mismatch", None),
        (entry([A], "mismatch"), "crash", Unexpected.CHANGED),
        (entry([A], "mismatch"), "pass", Unexpected.FIXED),
        (entry([A], "mismatch"), "skipped", None),
        (entry([A], "crash"), "missing", Unexpected.NEW),
        (entry([A], "error", message="boom"), "error: a boom", None),
        (entry([A], "error", message="a\xa0boom"), "error: a boom", None),
        (entry([A], "error", message="boom"), "error: a bang", Unexpected.CHANGED),
        (entry([A], "crash", paddle="<3.3"), "crash", Unexpected.NEW),
        (entry([A], "crash", paddle="3.3"), "crash", None),
        (entry([A], "crash", modes=["sot"]), "crash", Unexpected.NEW),
        (entry([A], "crash", numpy=">=2.4"), "pass", None),
        (entry(["*::test_a[*]"], "crash"), "crash", None),
        (entry(["*"], ["error", "crash"], ir="pir"), "crash", None),
        (entry(["*"], ["error", "crash"], ir="pir"), "pass", None),
        (entry(["*"], ["error", "crash"], ir="pir"), "mismatch", Unexpected.NEW),
    ],
)
def test_a_cell_is_judged_and_keeps_its_status(out, known, cell, surprise):
    session(out, {A: {"ast": cell}}, known=known)
    grid = finish(out)
    ((_, _, found),) = grid.cells()
    assert (found.status, found.surprise) == (cell.partition(":")[0], surprise)
    assert grid.unexpected == bool(surprise)


def test_an_entry_for_no_test_fails_the_run_but_one_for_an_unselected_test_does_not(out):
    session(out, {A: {"ast": "pass"}}, unrun=[B], known=entry([B, B + "c"], "crash"))
    assert finish(out).problems == [f"known.toml names no existing test: {B}c"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[[known]\n", "not valid TOML"),
        ("[known]\n", "only \\[\\[known"),
        (entry([A], "broken"), "cannot be 'broken'"),
        (entry([A], "error"), "needs a `message`"),
        (entry(["*"], "mismatch", ir="pir"), "cannot cover mismatches"),
        (entry(["*"], "crash"), "which environment"),
        (entry([A], "crash", mode="ast"), "unknown key 'mode'"),
        (entry([A], "crash", paddle=3.3), "in quotes"),
        (entry([A], "crash", link="javascript:x"), "https://"),
    ],
)
def test_a_wrong_file_is_refused_with_the_cause(tmp_path, text, cause):
    (tmp_path / "known.toml").write_text(text)
    with pytest.raises(UsageError, match=cause):
        read_known(tmp_path / "known.toml")


def test_a_file_from_notepad_reads_as_a_clean_one(tmp_path):
    text = entry([A], "crash", "崩溃")
    (tmp_path / "known.toml").write_text(text, "utf-8-sig", newline="\r\n")
    assert read_known(tmp_path / "known.toml") == {"known.toml": text}
    (tmp_path / "known.toml").write_text(text, "utf-16")
    with pytest.raises(UsageError, match="not UTF-8"):
        read_known(tmp_path / "known.toml")


def accept(out, text):
    file = out.parent / "known.toml"
    file.write_text(text, newline="")
    assert cli.main(["accept", str(out)]) == 0
    return file.read_bytes().decode()


def tables(text):
    return tomllib.loads(text).get("known", [])


def everywhere(cell):
    return dict.fromkeys(MODES, cell)


def test_accept_groups_errors_by_their_words_and_gives_each_mismatch_its_own(out):
    said = "error: call {}: {}Error: there is no kernel for this, in tmp_{}"
    rows = {
        A: {"ast": said.format(1, "Value", 3), "sot": "mismatch: call 1"},
        B: {"ast": said.format(2, "Inner", 7), "sot": "mismatch: call 1"},
    }
    session(out, rows)
    found = tables(accept(out, ""))
    assert [(table["status"], table["tests"]) for table in found] == [
        ("error", [A, B]),
        ("mismatch", [A]),
        ("mismatch", [B]),
    ]
    assert found[0]["message"] == "there is no kernel for this, in tmp_"
    assert (found[0]["paddle"], found[0]["modes"]) == ("3.3.1", ["ast"])


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_accept_removes_what_passes_and_keeps_comments_and_order(out, newline):
    session(out, {A: everywhere("pass"), B: everywhere("crash")})
    old = entry([A], "crash", "old", paddle="2.6.2")
    both = f"[[known]]\ncause = 'both'  # why\ntests = [\n  '{A}',\n  '{B}',  # this one\n]\n"
    both += "status = 'crash'\n"
    before = f"# Head\n\n{entry([A], 'crash')}\n# On the old one\n{old}\n{both}# Tail\n"
    after = f"# Head\n\n# On the old one\n{old}\n{both}# Tail\n".replace(f"  '{A}',\n", "")
    assert accept(out, before.replace("\n", newline)) == after.replace("\n", newline)


def test_accept_keeps_the_releases_and_modes_that_did_not_run(out):
    session(out, {A: {"ast": "pass"}})
    found = tables(accept(out, entry([A], "crash", paddle=">=3.2", modes=["ast", "sot"])))
    assert [(table["paddle"], table["modes"]) for table in found] == [
        (">=3.2,!=3.3.1", ["ast", "sot"]),
        ("3.3.1", ["sot"]),
    ]


def test_accept_keeps_the_tests_that_did_not_run(out):
    session(out, {A: everywhere("pass")}, unrun=[B])
    assert tables(accept(out, entry(["test_a.py::*"], "crash")))[0]["tests"] == [B]


def test_accept_cannot_accept_a_missing_cell(out, command):
    session(out, {A: {"ast": "missing"}})
    code, said = command("accept", out)
    assert (code, "1 cells are missing" in said) == (1, True)
    assert not (out.parent / "known.toml").exists()


cells = st.sampled_from(["pass", "pass", "mismatch", "crash", "error: KeyError: 'a'", "skipped"])
rows = st.fixed_dictionaries(
    {
        row: st.fixed_dictionaries({"ast": cells, "sot": cells})
        for row in (A, "t.py::x[*]", "t.py::x[1]")
    }
)
ENVIRONMENTS = [
    {"paddle": "2.6.2", "ir": "legacy"},
    {"paddle": "2.6.2", "ir": "pir"},
    {"paddle": "3.1.1"},
    {"paddle": "3.3.1"},
    {"paddle": "3.3.1", "variant": "numpy-latest", "numpy": "2.4.0"},
]
runs = st.lists(rows, min_size=5, max_size=5)


@given(runs, runs, st.integers(1, 5))
def test_accept_settles_its_run_and_leaves_the_other_environments_settled(first, second, rerun):
    with tempfile.TemporaryDirectory() as folder:
        old, new = Path(folder, "old"), Path(folder, "new")
        for results, environment in zip(first, ENVIRONMENTS, strict=True):
            session(old, results, **environment)
        # Two NumPys of one release are told apart only by a run that has both.
        again = ENVIRONMENTS[: 5 if rerun == 4 else rerun]
        for results, environment in zip(second, again, strict=False):
            session(new, results, **environment)
        text = accept(new, accept(old, ""))
        assert accept(new, text) == text
        ran = {record.environment for record in find_records(new)}
        rest = [record for record in find_records(old) if record.environment not in ran]
        assert not merge(rest, known={"known.toml": text}).unexpected


LOST_GRADIENT = failing("gradient of x: value")
WORSE = [
    (LOST_GRADIENT, failing("gradient of x: value", "result: dtype")),
    (LOST_GRADIENT, failing("gradient of y: value")),
    (LOST_GRADIENT, failing("gradient of x: value", "raised: KeyError: 'x'")),
    (failing("raised: KeyError: 'x'"), failing("raised: KeyError: 'x'", "raised: KeyError: 'y'")),
    (failing("raised: KeyError: 'x'"), failing("result: value")),
]


@pytest.mark.parametrize(("first", "worse"), WORSE)
def test_a_known_failure_hides_no_new_one_from_the_run_or_from_diff(out, command, first, worse):
    session(out, {A: {"ast": first}})
    known, later = accept(out, ""), out.with_name("later")
    session(later, {A: {"ast": worse}}, known=known)
    finish(out)
    ((_, _, cell),) = finish(later).cells()
    assert cell.surprise == Unexpected.CHANGED
    assert command("diff", out, later)[0] == 1
    assert command("diff", later, later)[0] == 0


def test_diff_takes_one_failure_less_for_no_regression(out, command):
    for folder, result in ((out, WORSE[0][1]), (later := out.with_name("later"), LOST_GRADIENT)):
        session(folder, {A: {"ast": result}})
        finish(folder)
    code, said = command("diff", out, later)
    assert (code, "changes of kind 1" in said) == (0, True)


def test_an_entry_that_names_no_failure_applies_until_accept_names_them(out):
    both = failing("result: value", "gradient of x: value")
    value = failing("result: value")
    session(out, {A: {"ast": value, "saved": value}, B: {"ast": value}}, "2.6.2", "legacy")
    session(out, {A: {"ast": both, "saved": value}, B: {"ast": value}})
    old = entry([A, B], "mismatch", paddle=">=2.6.2")
    assert not merge(find_records(out), known={"known.toml": old}).unexpected
    new = accept(out, old)
    assert [(table["tests"], table["paddle"], table["failures"]) for table in tables(new)] == [
        ([A], "2.6.2", ["result: value"]),
        ([A], ">2.6.2", ["gradient of x: value", "result: value"]),
        ([B], ">=2.6.2", ["result: value"]),
    ]
    assert accept(out, new) == new


def test_a_flaky_entry_lets_its_cell_pass_or_fail_twice(out):
    crash = Failure(Status.CRASH, Stage.RUN, Kind.SIGNAL, "killed")
    session(out, {A: {"ast": Result(Status.FLAKY, [crash])}})
    assert finish(out).unexpected
    known = accept(out, "")
    for number, cell in enumerate(("pass", Result(Status.CRASH, [crash]))):
        session(later := out.with_name(str(number)), {A: {"ast": cell}}, known=known)
        assert not finish(later).unexpected


def test_an_entry_for_ast_explains_a_test_that_never_converts(out):
    session(out, {A: {"eager": "mismatch"}}, known=entry([A], "mismatch", modes=["ast", "sot"]))
    assert not finish(out).unexpected
