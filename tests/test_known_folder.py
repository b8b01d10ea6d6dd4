"""A `known/` folder: how its rules judge, and how `paddlegrid accept` writes it."""

import tempfile
import tomllib
from pathlib import Path

import pytest
from folders import entry, failing, session
from hypothesis import given, settings
from hypothesis import strategies as st

from paddlegrid.app import cli
from paddlegrid.grid.known.reach import sightings
from paddlegrid.grid.known.reader import parse_known, read_known
from paddlegrid.grid.merge import merge
from paddlegrid.grid.model import Unexpected
from paddlegrid.grid.records import find_records
from paddlegrid.system.known_files import known_place

A, B, OTHER = "test_a.py::test_a[*]", "test_a.py::test_b", "sub/test_c.py::test_c"
MATRIX = [("2.6.2", "legacy"), ("2.6.2", "pir"), ("3.0.0", "legacy"), ("3.0.0", "pir")]
MATRIX += [("3.1.1", "pir"), ("3.2.2", "pir"), ("3.3.1", "legacy"), ("3.3.1", "pir")]


class Suite:
    """Each `run` leaves a folder of its own, and `accept` takes the last."""

    def __init__(self, root):
        self.root, self.known, self.runs = root, root / "known", 0
        self.known.mkdir()

    def run(self, results, environments=MATRIX, **fields):
        """`results` gives the rows of a release and an IR."""
        self.runs += 1
        self.out = self.root / f"run{self.runs}"
        for paddle, ir in environments:
            session(self.out, results(paddle, ir), paddle, ir, **fields)
        return self

    def accept(self):
        assert cli.main(["accept", str(self.out), "--known", str(self.known)]) == 0
        return self

    def rules(self, name="test_a.toml"):
        rules = tomllib.loads((self.known / name).read_text())["known"]
        return [{key: rule[key] for key in rule if key not in ("cause", "tests")} for rule in rules]

    def judge(self, out=None):
        return merge(find_records(out or self.out), known=read_known(self.known))

    def surprise(self, cell, paddle, ir="pir", mode="ast", **fields):
        grid = self.run(lambda *_: {A: {mode: cell}}, [(paddle, ir)], **fields).judge()
        return next(grid.cells())[2].surprise


@pytest.fixture
def suite(tmp_path):
    return Suite(tmp_path)


def crashes_where(condition):
    return lambda paddle, ir: {
        A: {mode: "crash" if condition(paddle, ir, mode) else "pass" for mode in ("ast", "sot")}
    }


@pytest.mark.parametrize(
    ("condition", "named"),
    [
        (lambda paddle, ir, mode: True, {}),
        (lambda paddle, ir, mode: mode == "sot", {"modes": ["sot"]}),
        (lambda paddle, ir, mode: ir == "legacy", {"ir": "legacy"}),
        (lambda paddle, ir, mode: paddle >= "3.1", {"paddle": ">=3.1.1"}),
        (lambda paddle, ir, mode: paddle != "3.1.1", {"paddle": "!=3.1.1"}),
        # No `!=3.1.1`: that release never ran on this IR.
        (
            lambda paddle, ir, mode: paddle > "3" and ir == "legacy",
            {"paddle": ">=3.0.0", "ir": "legacy"},
        ),
    ],
)
def test_an_axis_is_named_only_where_it_separates_results(suite, condition, named):
    assert suite.run(crashes_where(condition)).accept().rules() == [named | {"status": "crash"}]


def test_the_first_rule_wins_and_a_later_one_hides_no_change(suite):
    suite.run(lambda paddle, ir: {A: {"ast": "crash" if paddle == "3.2.2" else "timeout"}}).accept()
    assert suite.rules() == [{"paddle": "3.2.2", "status": "crash"}, {"status": "timeout"}]
    assert suite.surprise("crash", "3.2.2") is None
    assert suite.surprise("timeout", "3.2.2") is Unexpected.CHANGED


def test_in_a_handwritten_file_the_first_rule_that_explains_a_failure_wins(tmp_path):
    known = entry([B], "timeout", "one") + entry([B], "crash", "two") + entry([B], "crash", "three")
    session(tmp_path, {B: {"ast": "crash"}}, known=known)
    ((_, _, cell),) = merge(find_records(tmp_path)).cells()
    assert (cell.known, cell.cause.text) == (True, "two")


@pytest.mark.parametrize(
    ("release", "nearest"),
    [
        ("2.6.0", "2.6.2"),
        ("3.0.1", "3.0.0"),
        ("3.1.0", "3.1.1"),
        ("3.2.0", "3.2.2"),
        ("3.3.0", "3.3.1"),
        ("3.4.0.dev20270101", "3.3.1"),
        ("0.0.0", "3.3.1"),
    ],
)
def test_a_release_that_never_ran_takes_the_rules_of_the_nearest(suite, release, nearest):
    suite.run(crashes_where(lambda paddle, ir, mode: paddle == nearest)).accept()
    assert suite.surprise("crash", release) is None
    assert suite.surprise("pass", release) is Unexpected.FIXED
    assert suite.surprise("crash", "3.0.0" if nearest != "3.0.0" else "3.1.0") is Unexpected.NEW


def test_nothing_is_claimed_of_a_column_that_never_ran(suite):
    suite.run(crashes_where(lambda *_: True)).accept()
    assert suite.surprise("pass", "3.1.1", "legacy") is None
    assert suite.surprise("pass", "3.3.1", mode="saved") is None
    assert suite.surprise("pass", "3.3.1", device="gpu") is None
    assert suite.surprise("crash", "3.3.1", device="gpu") is None


def test_another_python_is_named_once_it_differs(suite):
    suite.run(crashes_where(lambda *_: False)).accept()
    for python in ("3.12", "3.13"):
        always = crashes_where(lambda *_: True)
        suite.run(always, [("3.3.1", "pir")], python=python, variant=f"py{python}").accept()
    assert suite.rules() == [{"python": ">=3.12", "status": "crash"}]
    assert suite.surprise("crash", "3.3.1", python="3.14") is None
    assert suite.surprise("crash", "3.3.1") is Unexpected.NEW


def test_a_cause_that_was_filled_in_stays_and_says_where_it_was_seen(suite):
    suite.run(crashes_where(lambda paddle, ir, mode: ir == "legacy" and mode == "ast")).accept()
    file = suite.known / "test_a.toml"
    file.write_text(file.read_text().replace("Not yet explained: crash", "save-drops-last-add"))
    suite.run(crashes_where(lambda *_: False), [("3.3.1", "legacy")]).accept()
    seen = sightings(parse_known(read_known(suite.known)), "save-drops-last-add")
    assert sorted(column.label for column in seen.columns()) == [
        "cpu 2.6.2 legacy ast",
        "cpu 3.0.0 legacy ast",
    ]
    assert seen.spared_releases() == {
        "3.1.1": ["pir"],
        "3.2.2": ["pir"],
        "3.3.1": ["legacy", "pir"],
    }


def test_a_new_release_that_ran_in_part_claims_nothing_of_the_other_rows(suite):
    suite.run(lambda *_: {A: {"ast": "crash"}, B: {"ast": "crash"}}).accept()
    before = read_known(suite.known)
    suite.run(lambda *_: {A: {"ast": "crash"}}, [("3.4.0", "pir")], unrun=[B]).accept()
    assert read_known(suite.known) == before
    suite.run(lambda *_: {A: {"ast": "timeout"}}, [("3.4.0", "pir")], unrun=[B]).accept()
    assert suite.rules()[-1] == {"paddle": "<=3.3.1", "status": "crash"}


def test_a_release_that_ran_as_expected_is_not_then_judged_as_a_new_neighbour(suite):
    suite.run(lambda *_: {A: {"ast": "crash"}, B: {"ast": "crash"}}, [("3.3.1", "pir")]).accept()

    def rows(paddle, ir):
        return {A: {"ast": "pass" if paddle == "3.0.0" else "crash"}, B: {"ast": "skipped"}}

    suite.run(rows, [("3.0.0", "pir"), ("3.1.1", "pir")]).accept()
    assert not suite.judge().unexpected


def test_each_test_file_has_a_file_which_goes_with_it(suite):
    rows = {A: {"ast": "crash"}, B: {"ast": "crash"}, OTHER: {"ast": "crash"}}
    suite.run(lambda *_: rows | {"../up.py::test_d": {"ast": "pass"}}).accept()
    names = ["known/_/up.toml", "known/sub/test_c.toml", "known/test_a.toml"]
    assert list(read_known(suite.known)) == names
    assert known_place(suite.root) == suite.known
    suite.run(lambda *_: {A: {"ast": "crash"}}, MATRIX[:1], known=read_known(suite.known)).accept()
    assert "known/sub/test_c.toml" not in read_known(suite.known)
    assert B not in (suite.known / "test_a.toml").read_text()


def test_a_run_from_before_a_test_was_added_takes_no_rule_from_it(suite, command):
    old = suite.run(lambda *_: {A: {"ast": "crash"}}).accept().out
    suite.run(lambda *_: {row: {"ast": "crash"} for row in (A, B, OTHER)}).accept()
    before = read_known(suite.known)
    command("accept", old, "--known", suite.known)
    assert read_known(suite.known) == before


def test_a_known_folder_of_the_project_itself_is_not_ours(suite):
    (suite.known / "hosts.toml").write_text("a = 1")
    assert known_place(suite.root) == suite.root / "known.toml"


def test_a_handwritten_file_is_read_and_never_rewritten(suite, command):
    wide = "# Mine\n" + entry(["*"], "crash", paddle="2.6.2")
    (suite.known / "broken.toml").write_text(wide)
    suite.run(crashes_where(lambda paddle, ir, mode: paddle <= "3.0.0")).accept()
    assert suite.rules() == [{"paddle": "3.0.0", "status": "crash"}]
    assert (suite.known / "broken.toml").read_text() == wide
    (suite.known / "test_a.toml").write_text("# Mine too\n")
    code, said = command("accept", suite.out, "--known", suite.known)
    assert (code, "will not overwrite" in said) == (2, True)
    assert (suite.known / "test_a.toml").read_text() == "# Mine too\n"


def test_any_words_survive_on_one_line(suite):
    result = failing('raised: KeyError: "崩溃" \\ \x1b and a * star')
    suite.run(lambda *_: {'test_a.py::t["\\\n]': {"ast": result}}, MATRIX[:1]).accept()
    assert len((suite.known / "test_a.toml").read_text().splitlines()) == 7


cells = st.sampled_from(["pass", "pass", "mismatch", "crash", "error: KeyError: 'a'", "skipped"])
rows = st.fixed_dictionaries(
    {row: st.fixed_dictionaries({"ast": cells, "sot": cells}) for row in (A, B)}
)
runs = st.fixed_dictionaries(dict.fromkeys(MATRIX[2:], rows))


@settings(max_examples=25)
@given(runs, runs, st.sets(st.sampled_from(MATRIX[2:]), min_size=1))
def test_accept_settles_its_run_and_keeps_what_it_did_not_run(first, second, again):
    with tempfile.TemporaryDirectory() as folder:
        suite = Suite(Path(folder))
        old = suite.run(lambda *key: first[key], list(first)).accept().out
        suite.run(lambda *key: {A: second[key][A]}, again, unrun=[B]).accept()
        texts = read_known(suite.known)
        assert read_known(suite.accept().known) == texts
        for row, column, cell in suite.judge(old).cells():
            if row.id == B or (column.paddle, column.ir) not in again:
                assert not cell.surprise, (row.id, column.id)
