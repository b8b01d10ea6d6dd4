"""Moving about grid.html: on a phone, by keyboard, with Back, and from an old link."""

import pytest
from pages import LOOP, PHONE, RESIZE, follow, names, sample_folder
from playwright.sync_api import expect

#: Whether the corners of the focused element are on the screen, with nothing over them.
FOCUS_IS_SEEN = """() => {
  const focused = document.activeElement, box = focused.getBoundingClientRect();
  const corners = [[box.left + 3, box.top + 3], [box.right - 3, box.bottom - 3]];
  return corners.every(([x, y]) => focused.contains(document.elementFromPoint(x, y)));
}"""
PLACE = """() => {
  const box = document.querySelector(".scroll");
  return [scrollY, box?.scrollLeft, box?.scrollTop, document.activeElement.href];
}"""


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    return sample_folder(tmp_path_factory)


def test_no_view_is_wider_than_a_phone(visit, out):
    page = visit(out, PHONE)
    for name in ("Upgrade", "Tests", "Legend", "Overview", "Causes", "oneDNN refuses a scale"):
        follow(page, name)
        page.wait_for_selector("main[aria-busy=false]")
        assert page.evaluate("document.documentElement.scrollWidth") <= PHONE[0], name


def test_a_phone_shows_every_cell_of_a_failing_row(visit, out):
    page = visit(out, PHONE, view="tests", q=RESIZE)
    failing = page.locator("main td.error")
    expect(failing).to_have_count(3)
    failing.last.scroll_into_view_if_needed()
    for cell in failing.all():
        expect(cell).to_be_in_viewport(ratio=0.99)
    assert failing.last.bounding_box()["x"] > PHONE[0] / 2


def test_a_table_that_scrolls_counts_the_failures_beside_the_name(visit, out):
    page = visit(out, (800, 600), view="tests", q=RESIZE)
    expect(names(page).locator(".badge.error")).to_have_text("✕ 3")


@pytest.mark.parametrize("size", [PHONE, (760, 420)])
def test_the_focus_stays_in_view(visit, out, size):
    page = visit(out, size, view="tests")
    page.locator("main td a").first.focus()
    passed = set()
    for key, times in (("Right", 8), ("Left", 8), ("Down", 20), ("Up", 20)):
        for _ in range(times):
            page.keyboard.press(f"Arrow{key}")
            assert page.evaluate(FOCUS_IS_SEEN), key
            passed.add(page.evaluate("document.activeElement.href"))
    assert len(passed) > 20


@pytest.mark.parametrize("size", [PHONE, (800, 500)])
def test_back_returns_to_the_same_place(visit, out, size):
    page = visit(out, size, view="tests")
    cell = page.locator("main").get_by_label("crash (known): 2.6.2 pir ast").nth(60)
    cell.scroll_into_view_if_needed()
    cell.focus()
    place = page.evaluate(PLACE)
    assert any(place[:3])
    cell.click()
    page.locator("dialog a.cause").click()
    expect(page.locator("h2.title")).to_have_text("the first PIR is broken")
    assert page.evaluate("scrollY") == 0
    page.go_back()
    expect(page.get_by_role("dialog")).to_be_visible()
    page.go_back()
    expect(page.get_by_role("dialog")).to_be_hidden()
    assert page.evaluate(PLACE) == place
    page.reload()
    page.wait_for_selector("main[aria-busy=false]")
    assert page.evaluate(PLACE)[:3] == place[:3]


def test_back_opens_the_lists_that_were_open(visit, out):
    page = visit(out, PHONE, view="upgrade", **{"from": "3.0.0", "to": "3.3.1"})
    page.get_by_text("1 test in ast").click()
    follow(page, "AST drops the else of a loop")
    expect(page.locator("#way-round")).to_be_visible()
    page.go_back()
    expect(page.locator(".changes")).to_contain_text(LOOP)


def test_closed_cells_add_no_history(visit, out):
    page = visit(out)
    follow(page, "Tests")
    expect(page.get_by_role("status")).to_be_visible()
    dialog = page.get_by_role("dialog")
    closers = (
        lambda: page.keyboard.press("Escape"),
        lambda: dialog.get_by_text("Close").click(),
        lambda: page.mouse.click(2, 2),
    )
    for number, close in enumerate(closers):
        page.locator("main td a").nth(number).click()
        dialog.locator("td a").last.click()
        expect(dialog).to_contain_text("on 2.6.2 pir")
        close()
        expect(dialog).to_be_hidden()
    page.go_back()
    expect(page.get_by_text("Topics by release and mode")).to_be_visible()


def test_a_cell_from_a_link_closes_onto_the_page(visit, out):
    page = visit(out, view="tests", row=LOOP, column="cpu-3.3.1-pir-ast")
    page.keyboard.press("Escape")
    expect(page.get_by_role("dialog")).to_be_hidden()
    assert page.url.endswith("grid.html#view=tests")


def test_a_stale_link_says_so(visit, out):
    for view, said in [
        ({"row": "gone.py::test", "column": "cpu-3.3.1-pir-ast"}, 'no test "gone.py::test"'),
        ({"row": LOOP, "column": "cpu-9.0.0-pir-ast"}, 'no column "cpu-9.0.0-pir-ast"'),
        ({"row": LOOP, "column": "cpu-3.3.1-pir-onednn"}, "has no cell in 3.3.1 pir, onednn"),
        ({"cause": "long-gone"}, 'no cause "long-gone"'),
        ({"view": "tests", "release": "2.4.0"}, 'no release "2.4.0"'),
        ({"view": "tests", "topic": "gone"}, 'no topic "gone"'),
        ({"view": "upgrade", "to": "4.0.0"}, 'no release "4.0.0"'),
        ({"view": "constructor"}, 'no view "constructor"'),
    ]:
        page = visit(out, **view)
        expect(page.get_by_role("alert")).to_contain_text(said)
        expect(page.get_by_role("alert")).to_be_in_viewport()
        expect(page.locator("main")).not_to_be_empty()
    follow(page, "Tests")
    expect(page.locator("#stale")).to_be_empty()
