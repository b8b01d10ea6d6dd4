"""Merging, the files of an output folder, and `paddlegrid diff`."""

import json
import re
import unicodedata
from xml.etree import ElementTree

import pytest
from folders import entry, finish, session
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from paddlegrid.grid.model import load_grid
from paddlegrid.system.escape import markdown, one_line

A, B = "test_a.py::test_a", "test_a.py::test_b"
HOSTILE = "<script>x</script> | [red] `a` *b* \x1b[2J\x00\u202e 中文 &amp; ![i](j)"


def test_the_three_files_agree_and_only_a_pass_looks_like_one(tmp_path):
    rows = {A: {"ast": "pass", "sot": "fallback"}, B: {"ast": "crash", "sot": "mismatch: wrong"}}
    session(tmp_path, rows, known=entry([B], "crash", modes="ast"))
    assert finish(tmp_path) == load_grid(tmp_path)
    stored = json.loads((tmp_path / "grid.json").read_text())
    assert stored["columns"][0].items() >= {"device": "cpu", "ir": "pir", "mode": "ast"}.items()
    assert [(c["status"], c["known"]) for c in stored["rows"][1]["cells"].values()] == [
        ("crash", True),
        ("mismatch", False),
    ]
    cases = ElementTree.parse(tmp_path / "junit.xml").iter("testcase")
    assert [[part.tag for part in case] for case in cases] == [
        [],
        ["skipped"],
        ["skipped"],
        ["failure"],
    ]
    assert "**1 unexpected**" in (tmp_path / "grid.md").read_text()


def test_of_two_runs_of_a_cell_the_later_counts(tmp_path, command):
    session(tmp_path / "a", {A: {"ast": "crash"}}, started="2026-02-01T00:00:00+00:00")
    session(tmp_path / "b", {A: {"ast": "pass"}, B: {"ast": "pass"}})
    assert command("report", tmp_path / "a", tmp_path / "b", "--out", tmp_path / "c")[0] == 1
    assert [cell.status for _, _, cell in load_grid(tmp_path / "c").cells()] == ["crash", "pass"]


def test_a_job_that_left_nothing_is_missing(tmp_path, command):
    session(tmp_path, {A: {"ast": "pass"}})
    code, said = command("report", tmp_path, "--expect", "cpu_pir", "cpu_legacy")
    assert (code, "the session cpu_legacy left no report" in said) == (1, True)
    assert load_grid(tmp_path).rows[-1].cells["cpu-2.6.2-legacy-ast"].status == "missing"


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("{}.ast.xml", lambda text: text[:-20]),
        ("{}.ast.xml", lambda text: "<html/>"),
        ("{}.ast.xml", lambda text: text.replace('"token": "', '"token": "another')),
        ("{}.json", lambda text: text[:-20]),
        ("{}.json", lambda text: text.replace('"format": 2', '"format": 99')),
        ("foreign.xml", lambda text: "<testsuites/>"),
    ],
)
def test_a_damaged_or_foreign_file_is_named(tmp_path, command, name, damage):
    name = name.format(session(tmp_path, {A: {"ast": "pass"}}).name)
    file = tmp_path / "junit" / name
    file.write_text(damage(file.read_text() if file.exists() else ""))
    code, said = command("report", tmp_path)
    assert (code, name in said, said.count("\n")) == (2, True, 1)


@given(st.text(st.sampled_from("\\`*_[]()<>|&~#!;:/. aw中\n\x1b") | st.characters(), max_size=30))
def test_markdown_shows_any_text_to_the_letter(text):
    text = f"a{text}z"
    parser = MarkdownIt("commonmark").enable(["table", "strikethrough"])
    *_, cell = (t for t in parser.parse(f"| h |\n|---|\n| {markdown(text)} |") if t.children)
    assert [(part.type, part.content) for part in cell.children] == [("text", one_line(text))]


def test_hostile_text_stays_text_everywhere(tmp_path, command):
    session(tmp_path / "old", {f"{A}[{HOSTILE}]": {"ast": "pass"}})
    session(tmp_path / "new", {f"{A}[{HOSTILE}]": {"ast": f"error: {HOSTILE}"}})
    finish(tmp_path / "old")
    printed = [
        command("report", tmp_path / "new")[1],
        command("diff", tmp_path / "old", tmp_path / "new")[1],
    ]
    marked = [
        command("diff", tmp_path / "old", tmp_path / "new", "--markdown")[1],
        (tmp_path / "new" / "grid.md").read_text(),
    ]
    for text in (*printed, *marked):
        assert "中文" in text
        assert not [c for c in text if unicodedata.category(c) in ("Cc", "Cf") and c != "\n"]
    for text in marked:
        assert not re.search("<(script|img|em|code)", MarkdownIt().enable("table").render(text))
    failure = ElementTree.parse(tmp_path / "new" / "junit.xml").find(".//failure")
    assert "<script>x</script>" in failure.text


def test_grid_md_fits_a_step_summary_and_says_what_it_left_out(tmp_path):
    session(tmp_path, {f"{A}[{n}]": {"ast": f"error: {'错' * 200}"} for n in range(2500)})
    finish(tmp_path)
    text = (tmp_path / "grid.md").read_text()
    assert len(text.encode()) < 2**20
    left_out = int(re.search(r"(\d+) of the 2500 lines of “Unexpected”", text)[1])
    assert text.count("| new failure |") == 2500 - left_out


@pytest.mark.parametrize(
    ("old", "new", "kind", "code"),
    [
        ("pass", "pass", "unchanged 2", 0),
        ("crash", "crash", "unchanged 2", 0),
        ("pass", "mismatch", "Regressions:", 1),
        ("pass", "fallback", "Regressions:", 1),
        ("pass", "skipped", "Regressions:", 1),
        ("pass", "missing", "Results lost:", 1),
        ("missing", "missing", "Results lost:", 1),
        ("error", None, "Results lost:", 1),
        ("error", "pass", "Fixes:", 0),
        ("error", "mismatch", "Regressions:", 1),
        ("error", "crash", "Changes of kind:", 0),
        ("unsupported", "error", "Changes of kind:", 0),
        (None, "error", "Results added:", 0),
    ],
)
def test_diff_names_each_change(tmp_path, command, old, new, kind, code):
    for name, cell in (("old", old), ("new", new)):
        session(tmp_path / name, {B: {"ast": "pass"}} | ({A: {"ast": cell}} if cell else {}))
        finish(tmp_path / name)
    found, said = command("diff", tmp_path / "old", tmp_path / "new")
    assert (found, kind in said) == (code, True), said


def test_diff_counts_a_lost_environment(tmp_path, command):
    for name, paddle in (("old", "3.2.2"), ("old", "3.3.1"), ("new", "3.3.1")):
        session(tmp_path / name, {A: {"ast": "pass"}}, paddle)
        finish(tmp_path / name)
    assert command("diff", tmp_path / "old", tmp_path / "new")[0] == 1
    assert command("diff", f"{tmp_path}/old@3.3.1", tmp_path / "new")[0] == 0


def test_diff_compares_releases_within_a_folder_and_groups_by_cause(tmp_path, command):
    passing, crashing = ({row: {"ast": cell} for row in (A, B)} for cell in ("pass", "crash"))
    session(tmp_path, passing, "2.6.2", "legacy")
    session(tmp_path, passing)
    session(tmp_path, crashing, variant="wheel0123abcd", known=entry([A, B], "crash", "one cause"))
    finish(tmp_path)
    assert command("diff", "2.6.2", "3.3.1", "--in", tmp_path)[0] == 0
    code, said = command("diff", "3.3.1", "wheel", "--in", tmp_path)
    assert (code, said.count("one cause"), said.count("pass -> crash")) == (1, 1, 2)
    code, said = command("diff", "3.0.0", "3.3.1", "--in", tmp_path)
    assert (code, "no results for 3.0.0" in said) == (2, True)


def test_the_published_figures_count_a_cause_once_however_many_tests_it_has(tmp_path, command):
    many = [f"test_a.py::test_{number}" for number in range(8)]
    rows = {row: {"ast": "mismatch: wrong", "saved": "pass"} for row in many}
    rows |= {A: {"ast": "crash", "saved": "crash"}, B: {"ast": "pass", "saved": "pass"}}
    known = entry(many, "mismatch", modes="ast", cause="save-drops-last-add")
    session(tmp_path, rows, known=known + entry([A], "crash", cause="our own words"))
    assert command("report", tmp_path, "--publish", tmp_path / "published.md")[0] == 0
    lines = (tmp_path / "published.md").read_text().splitlines()
    assert {
        "| a bug | 1 | 1 |",
        "| not in the catalogue | 1 | 0 |",
        "| all | 2 | 1 |",
        "| cpu 3.3.1 pir | 2 (1) | 1 (0) |",
        "| cpu 3.3.1 pir | 10% | 90% |",
    } <= set(lines)
