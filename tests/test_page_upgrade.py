"""The upgrade view of grid.html, held against `paddlegrid diff`."""

import itertools
import re
from collections import Counter

import pytest
from folders import entry, failing, finish, session
from pages import PHONE, follow
from playwright.sync_api import expect

from paddlegrid.grid.changes import Change, Changes, Step, compare
from paddlegrid.grid.model import Column, Grid
from paddlegrid.grid.render.page.causes import CauseList
from paddlegrid.grid.render.page.upgrades import NEWEST, Upgrades
from paddlegrid.matrix.environments import full_environments
from paddlegrid.schema.modes import Mode
from paddlegrid.schema.results import Status

CELLS = {status.value: status.value for status in Status} | {
    "value": failing("result: value"),
    "shape": failing("result: shape"),
    "absent": None,
}
KNOWN = entry(["t.py::pass-crash", "t.py::fallback-crash"], "crash", "it dies", paddle="3.3.1")


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    """Every change from one outcome to another, a file that breaks, and two decoys."""
    out = tmp_path_factory.mktemp("upgrade")
    steps = list(itertools.product(CELLS, repeat=2))
    old, new = (
        {
            f"t.py::{'-'.join(step)}": {"ast": CELLS[step[side]]}
            for step in steps
            if CELLS[step[side]]
        }
        for side in (0, 1)
    )
    session(out, old | {"u.py::test": {"ast": "pass"}}, "2.6.2", "legacy", known=KNOWN)
    session(out, new | {"u.py": {"ast": "error: no module"}}, "3.3.1", "pir", known=KNOWN)
    for paddle, ir in (("2.6.2", "pir"), ("3.3.1", "legacy")):
        session(out, {row: {"ast": "timeout"} for row in old}, paddle, ir, known=KNOWN)
    finish(out)
    return out


def listed(page, section):
    """Opens every list of a section, and returns its tests."""
    closed = page.locator(f"#{section} details:not([open]) > summary")
    while closed.count():
        closed.first.click()
    return sorted(page.locator(f"#{section} .changes li > span").all_inner_texts())


def steps(befores, afters):
    return sorted(f"t.py::{was}-{now}" for was in befores for now in afters)


def test_an_upgrade_lists_what_breaks_and_what_is_fixed_by_cause(visit, out, command):
    page = visit(out, PHONE)
    page.get_by_text("What does an upgrade break?").click()
    expect(page.locator("h2.title")).to_have_text("From 2.6.2 legacy to 3.3.1 pir")
    right = ["pass", "fallback"]
    wrong = ["mismatch", "crash", "timeout", "error", "flaky", "inconclusive", "value", "shape"]
    assert listed(page, "broken") == [*steps(right, wrong), "u.py"]
    assert listed(page, "fixed") == steps(wrong, right)
    assert listed(page, "stopped") == steps(right, ["skipped", "unsupported"])
    assert "t.py::value-shape" in listed(page, "worse")
    said = command("diff", "2.6.2-legacy", "3.3.1-pir", "--in", out)[1]
    regressions, fixes = re.search(r"regressions (\d+).* fixes (\d+)", said).groups()
    expect(page.locator("#diff")).to_contain_text(f"as {regressions} regressions")
    expect(page.locator("#diff")).to_contain_text(f"and {fixes} fixes")
    expect(page.locator("#broken .causes > li", has_text="it dies")).to_contain_text(
        "2 tests in ast"
    )
    page.locator("#fixed .step").first.click()
    expect(page.get_by_role("dialog")).to_contain_text("mismatch in ast on 2.6.2 legacy")


def test_other_releases_can_be_chosen(visit, out):
    page = visit(out)
    follow(page, "Upgrade")
    page.get_by_label("From", exact=True).select_option("cpu-3.3.1-pir")
    page.get_by_label("To", exact=True).select_option("cpu-3.3.1-legacy")
    page.reload()
    expect(page.locator("h2.title")).to_have_text("From 3.3.1 pir to 3.3.1 legacy")
    expect(page.locator(".tiles .fixed")).to_contain_text("0 tests")


def test_one_release_has_nothing_to_compare(visit, tmp_path):
    session(tmp_path, {"t.py::test": {"ast": "pass"}})
    finish(tmp_path)
    expect(visit(tmp_path, view="upgrade").locator("main")).to_contain_text("nothing to compare")


def test_every_pair_has_the_cells_and_the_causes_of_diff(out):
    grid = finish(out)
    names = list(dict.fromkeys(column.environment for column in grid.columns))
    sides = [Grid([c for c in grid.columns if c.environment == name], grid.rows) for name in names]
    pairs = list(Upgrades(grid).changes(CauseList(grid)))
    assert len(pairs) == 8
    for old, new, block in pairs:
        shown = Counter(
            (group["text"], grid.rows[row].id, mode)
            for group in itertools.chain(*block["sections"].values())
            for row, modes in group["rows"]
            for mode in modes
        )
        assert shown == Counter(
            (cause, row, column.mode)
            for causes in compare(sides[old], sides[new], releases=True).by_kind.values()
            for cause, rows in causes.items()
            for (row, _), columns in rows.items()
            for column in columns
        )


def test_an_error_that_says_mismatch_is_no_silent_wrong_result():
    error = Step(None, Status.ERROR, "ValueError: Broadcast dimension mismatch")
    wrong = Step(None, Status.MISMATCH, "the values differ")
    causes = {"loud": {("t.py::a", error): []}, "silent": {("t.py::b", wrong): []}}
    ordered = Changes(by_kind={Change.EAGER: causes}).causes(Change.EAGER)
    assert [cause for cause, _ in ordered] == ["silent", "loud"]


def test_the_pairs_grow_no_faster_than_the_releases():
    columns = [Column(f"cpu-3.{n}.0-pir", "cpu", f"3.{n}.0", "pir", Mode.AST) for n in range(40)]
    choices = Upgrades(Grid(columns, [])).choices()
    assert max(len(choice["to"]) for choice in choices) == NEWEST + 1
    assert all(number + 1 in choice["to"] for number, choice in enumerate(choices[:-1]))


def test_the_default_ir_is_that_of_the_matrix():
    for one in full_environments().values():
        column = Column(one.id, one.device, one.paddle, one.ir, Mode.AST)
        assert column.is_on_default_ir == one.has_default_ir
