"""grid.html, in a real Chromium: the overview, the table of tests, a cell, and a cause."""

import re
import shlex
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest
from folders import entry, finish, session
from pages import HOSTILE, LOOP, OWN, PHONE, RESIZE, TRAIN, follow, names, paste, sample_folder
from playwright.sync_api import expect

from paddlegrid.grid.model import Unexpected, load_grid
from paddlegrid.grid.output import write_reports
from paddlegrid.grid.render.page import scripts
from paddlegrid.matrix.environments import environment
from paddlegrid.matrix.installs import installed
from paddlegrid.schema.results import Status


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    return sample_folder(tmp_path_factory)


def test_a_newcomer_gets_plain_words_and_a_legend(visit, out):
    page = visit(out)
    expect(page.locator("#verdict")).to_have_text(
        "Needs a look: 3 new failures. 158 tests in 4 environments."
    )
    expect(page.get_by_text("the first PIR is broken")).to_have_count(1)
    expect(page.locator("#partial")).to_be_empty()
    follow(page, "3 new failures")
    expect(page.get_by_role("status")).to_have_text("1 test")
    follow(page, "What these mean")
    for word in ("ast", "sot", "static", "saved", "predictor", "onednn", *Status):
        meaning = page.locator(f"main dt:has-text('{word}') + dd").first
        assert len(meaning.inner_text().split()) >= 3, word


@pytest.mark.parametrize(
    ("cell", "said"),
    [
        ("crash", "Every failure is a known one. 1 cell fails"),
        ("fallback", "No failures. Every test that ran gave the right result."),
        ("skipped", "Nothing ran."),
        ("missing", "Needs a look: 1 result that never came back."),
    ],
)
def test_the_verdict_says_what_happened(visit, tmp_path, cell, said):
    known = entry([OWN], "crash") if cell == "crash" else ""
    session(tmp_path, {OWN: {"sot": cell}}, known=known)
    finish(tmp_path)
    expect(visit(tmp_path).locator("#verdict")).to_contain_text(said)


def test_a_topic_of_fallbacks_is_right(visit, out):
    page = visit(out, release="3.3.1", mode="sot")
    cell = page.locator("tr", has_text="print").locator("td")
    expect(cell).to_have_text("100%≈1")
    expect(cell).to_have_css("background-color", "rgb(217, 242, 222)")


def test_filters_live_in_the_url(visit, out):
    page = visit(out, view="tests")
    page.get_by_label("Differs between columns").check()
    expect(names(page)).to_contain_text([OWN, RESIZE, LOOP, "test_print"])
    page.get_by_label("Mode", exact=True).select_option("ast")
    expect(names(page)).to_have_text([LOOP])
    page.reload()
    expect(names(page)).to_have_text([LOOP])
    page.get_by_label("Release", exact=True).select_option("3.3.1")
    expect(page.get_by_text("No test fits")).to_be_visible()
    page.go_back()
    expect(names(page)).to_have_text([LOOP])


def test_only_a_page_of_rows_is_drawn(visit, out):
    page = visit(out, view="tests")
    expect(names(page)).to_have_count(100)
    follow(page, "next")
    expect(names(page)).to_have_count(58)


def test_a_cell_opens_by_keyboard_and_tells_what_works(visit, out):
    page = visit(out)
    page.keyboard.press("/")
    page.keyboard.type("after_the_loop")
    expect(names(page)).to_contain_text([LOOP])
    expect(names(page)).to_have_count(1)
    page.locator("td a[tabindex='0']").focus()
    for key in ("ArrowRight", "ArrowLeft", "Enter"):
        page.keyboard.press(key)
    dialog = page.get_by_role("dialog")
    expect(dialog.locator(".sides pre")).to_have_text(["float32[]  [3.]", "float32[]  [2.]"])
    expect(dialog.locator("#works")).to_have_text("Modes that work on 3.3.1 pir: ✓ sot ✓ saved")
    for text in (
        "In saved, only the returned values are compared",
        "Way round: Put that code after the loop.",
        "First release that fails: 3.1.1 pir. Last that was right: 3.0.0 pir.",
        f"# the source of {LOOP}",
        "paddlegrid run -- -k test_else",
    ):
        expect(dialog).to_contain_text(text)
    dialog.get_by_text("Environment", exact=True).click()
    expect(dialog).to_contain_text("2.3.5")
    expect(dialog.get_by_text("Report", exact=True)).to_have_attribute("href", "https://a.test/1")
    page.keyboard.press("Escape")
    expect(dialog).to_be_hidden()
    expect(page.locator("td a:focus")).to_have_text("≠")


def test_a_training_cell_plots_both_curves(visit, out):
    page = visit(out, row=TRAIN, column="cpu-3.3.1-pir-ast")
    expect(page.locator("svg .eager")).to_have_attribute(
        "d", "M70 30h0L290 100h0L510 170h0M300 10h30"
    )
    expect(page.locator("svg .converted")).to_have_attribute("d", "M70 30h0M510 170h0M400 10h30")


def test_hostile_text_stays_text(visit, out):
    page = visit(out, view="tests", q=HOSTILE[:40], topic="<img src=x>")
    page.locator("td a").first.click()
    expect(page.locator("#message")).to_have_text(HOSTILE.replace("\x1b", "\\u001b"))
    assert page.evaluate("[window.hit, document.images.length]") == [None, 0]


def test_dark_mode(visit, out):
    page = visit(out)
    page.emulate_media(color_scheme="dark")
    expect(page.locator("body")).to_have_css("background-color", "rgb(18, 22, 28)")


def test_a_cause_has_its_way_round_and_its_cells_marked(visit, out):
    page = visit(out)
    follow(page, "Causes")
    titles = ["AST drops the else of a loop", "our <b>own</b> words", "oneDNN refuses a scale"]
    expect(page.locator("main a.cause")).to_have_text([*titles, "the first PIR is broken"])
    follow(page, titles[0])
    for text in ("else-is-lost", "a bug", "loses its last clause", "def else_runs_after_the_loop"):
        expect(page.locator("main")).to_contain_text(text)
    for text in ("Put that code after the loop.", "def if_without_else", "is not in this grid"):
        expect(page.locator("#way-round")).to_contain_text(text)
    marked = [cell.get_attribute("title") for cell in page.locator("main .marked a").all()]
    assert marked == [f"mismatch (known): {r} pir ast, this cause" for r in ("3.3.1", "3.1.1")]


@pytest.mark.parametrize(
    ("cause", "said", "cells"),
    [
        ("scale-is-refused", "There is no way round", 3),
        ("never-seen-here", "None has been looked for", 0),
        ("our <b>own</b> words", "this cause is not in the catalogue", 3),
    ],
)
def test_a_cause_says_why_it_has_no_way_round(visit, out, cause, said, cells):
    page = visit(out, cause=cause)
    expect(page.locator("#way-round")).to_contain_text(said)
    expect(page.locator("main .marked")).to_have_count(cells)
    expect(page.get_by_text("No cell of this grid has this cause")).to_have_count(int(not cells))


def test_a_cause_of_an_old_folder_has_a_page(visit, command, tmp_path):
    shutil.copytree(Path(__file__).with_name("stored") / "format-1", tmp_path / "old")
    command("report", tmp_path / "old")
    page = visit(tmp_path / "old", view="causes")
    page.locator("main a.cause").first.click()
    expect(page.locator("main .marked").first).to_be_visible()
    expect(page.locator(".command")).to_contain_text("paddlegrid repro ")


@pytest.fixture(scope="module")
def real(run):
    name = LOOP.partition("::")[2]
    return run("run", "--paddle", "3.3.1", "--mode", "ast,sot,saved", "--", "-k", name).out


def copied(page, what):
    """Presses the button, and pastes the clipboard into the search box to read it."""
    page.get_by_role("button", name=f"Copy {what}").first.click()
    expect(page.get_by_text("Copied").first).to_be_visible()
    page.get_by_role("searchbox").click()
    page.keyboard.press("Control+v")
    expect(page.get_by_role("status")).to_be_visible()
    text = page.get_by_role("searchbox").input_value()
    page.go_back()
    return text


def test_a_script_copied_on_a_phone_runs_and_fails(visit, real, command, tmp_path):
    page = visit(real, PHONE)
    paste(page, "while ... else")
    page.locator("#found-causes a.cause").first.click()
    expect(page.locator("main")).to_contain_text(f"For {LOOP} on 3.3.1 pir, ast.")
    expect(page.locator("main")).to_contain_text("has not been run")
    (tmp_path / "copied.py").write_text(copied(page, "script"))
    with installed(environment("3.3.1")) as venv:
        done = subprocess.run([venv.python, "copied.py"], cwd=tmp_path, capture_output=True)
    assert done.returncode == 1
    assert re.search(rb"3\.,? 5\.,? 7\.", done.stderr), "it shows eager's values"
    program, *words = shlex.split(copied(page, "command"))
    code, said = command(*words, "--in", real, "--out", tmp_path / "written.py")
    assert (program, code) == ("paddlegrid", 0), said
    assert (tmp_path / "written.py").read_text() == (tmp_path / "copied.py").read_text()


def test_a_new_failure_has_its_script_before_a_known_one(visit, real, tmp_path, monkeypatch):
    grid = load_grid(real)
    cells, (ast, sot, saved) = grid.rows[0].cells, (column.id for column in grid.columns)
    cells[sot] = cells[ast]
    cells[saved] = replace(cells[saved], cause=None, surprise=Unexpected.NEW)
    monkeypatch.setattr(scripts, "MOST_SCRIPTS", 1)
    write_reports(grid, tmp_path)
    dialog = visit(tmp_path, row=LOOP, column=sot).get_by_role("dialog")
    expect(dialog).to_contain_text(f"paddlegrid repro {LOOP} {sot}")
    expect(dialog).to_contain_text("The page holds this test's script for 3.3.1 pir, ast.")
    expect(dialog.locator(".script")).to_have_count(0)
    dialog.get_by_label("mismatch (new failure): 3.3.1 pir saved").click()
    expect(dialog.locator(".script")).to_contain_text("jit.save")


def test_a_run_of_one_test_says_that_it_is_partial(visit, real):
    expect(visit(real).locator("#partial")).to_contain_text(
        ["tests are not selected. On 3.3.1 pir: static, predictor, onednn did not run."]
    )
