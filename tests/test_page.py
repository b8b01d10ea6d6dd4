"""grid.html, in a real Chromium."""

import shutil

import pytest
from folders import entry, finish, session
from playwright.sync_api import expect, sync_playwright

LOOP, TRAIN, FINE = (
    "test_loops.py::test_else",
    "test_models.py::test_training",
    "test_a.py::test_ok",
)
HOSTILE = "<script>window.hit=1</script><img src=x onerror='window.hit=1'> 中文 \x1b[31m"
WRONG = {
    "status": "mismatch",
    "message": "call 1, result: the value differs",
    "details": {"eager": "float32[]  [3.]", "converted": "float32[]  [2.]"},
}
CURVES = {"status": "pass", "details": {"curves": {"eager": [3, 2, 1], "converted": [3, None, 1]}}}
KNOWN = "".join(
    [
        entry([FINE], "error", "a loud cause", modes="sot", message="boom", paddle=">=3"),
        entry(
            [LOOP],
            "mismatch",
            "a silent cause",
            modes="ast",
            paddle=">=3.1",
            link="https://a.test/1",
        ),
        entry(["*"], "crash", "the first PIR is broken", paddle="2.6.2", ir="pir"),
    ]
)


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("google-chrome")
    assert chromium, "these tests need Chromium: apt-get install chromium"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    out = tmp_path_factory.mktemp("page")
    for paddle in ("3.0.0", "3.1.1", "3.3.1"):
        rows = {
            LOOP: {"ast": "pass" if paddle == "3.0.0" else WRONG, "sot": "pass"},
            TRAIN: {"ast": CURVES, "sot": "pass"},
            FINE: {"ast": "pass", "sot": "error: boom"},
            f"test_text.py::test[{HOSTILE}]": {"ast": f"error: {HOSTILE}"},
        } | {f"test_many.py::test[{n}]": {"ast": "pass"} for n in range(150)}
        session(out, rows, paddle, known=KNOWN)
    session(out, {row: {"ast": "crash"} for row in rows}, "2.6.2", known=KNOWN)
    finish(out)
    return (out / "grid.html").as_uri()


@pytest.fixture
def page(browser, url):
    page = browser.new_page(offline=True)
    trouble = []
    page.on("pageerror", lambda error: trouble.append(error))
    page.on("console", lambda message: trouble.append(message.text))
    page.on("request", lambda request: request.url.startswith(url) or trouble.append(request.url))
    page.goto(url)
    yield page
    page.close()
    assert not trouble


def names(page):
    return page.locator("tbody th")


def test_it_opens_on_the_topics_and_the_causes_with_silent_ones_first(page):
    expect(page.locator("#verdict")).to_have_text("3 unexpected in 154 tests and 7 columns")
    expect(names(page)).to_have_text(["all topics", "a", "loops", "many", "models", "text"])
    expect(page.locator(".causes li > a:first-child")).to_have_text(
        ["a silent cause", "a loud cause"]
    )
    expect(page.get_by_text("the first PIR is broken")).to_have_count(1)
    page.get_by_text("a silent cause").click()
    expect(names(page)).to_have_text([LOOP])


def test_filters_live_in_the_url(page):
    page.get_by_label("Differs between columns").check()
    expect(names(page)).to_have_text([FINE, LOOP])
    page.get_by_label("Mode", exact=True).select_option("ast")
    expect(names(page)).to_have_text([LOOP])
    page.reload()
    expect(names(page)).to_have_text([LOOP])
    page.get_by_label("Release", exact=True).select_option("3.3.1")
    expect(page.get_by_text("No test fits")).to_be_visible()
    page.go_back()
    expect(names(page)).to_have_text([LOOP])


@pytest.mark.parametrize(
    ("view", "found"),
    [
        ("q=ELSE", "1 test"),
        ("q=boom", "1 test"),
        ("q=silent+loops", "1 test"),
        ("status=mismatch&release=3.0.0", "0 tests"),
        ("status=error", "2 tests"),
        ("unexpected=on", "1 test"),
    ],
)
def test_search_and_filters(page, url, view, found):
    page.goto(f"{url}#view=tests&{view}")
    expect(page.get_by_role("status")).to_have_text(found)


def test_only_a_page_of_rows_is_drawn(page):
    page.get_by_role("link", name="Tests", exact=True).click()
    expect(names(page)).to_have_count(100)
    page.get_by_role("link", name="next").click()
    expect(names(page)).to_have_count(54)


def test_a_cell_opens_by_keyboard_and_tells_its_story(page):
    expect(names(page).first).to_be_visible()
    page.keyboard.press("/")
    page.keyboard.type("else")
    expect(names(page)).to_have_text([LOOP])
    page.locator("td a[tabindex='0']").focus()
    for key in ("ArrowRight", "ArrowLeft", "Enter"):
        page.keyboard.press(key)
    dialog = page.get_by_role("dialog")
    expect(dialog.locator(".sides pre")).to_have_text(["float32[]  [3.]", "float32[]  [2.]"])
    for text in (
        "≠ mismatch",
        "First release that fails: cpu 3.1.1 pir. Last that passed: cpu 3.0.0 pir.",
        f"# the source of {LOOP}",
        "paddlegrid run -- -k test_else",
        "2.3.5",
    ):
        expect(dialog).to_contain_text(text)
    expect(dialog.get_by_text("(report)")).to_have_attribute("href", "https://a.test/1")
    page.keyboard.press("Escape")
    expect(dialog).to_be_hidden()
    expect(page.locator("td a:focus")).to_have_text("≠")


def test_a_training_cell_plots_both_curves(page, url):
    page.goto(f"{url}#row={TRAIN}&column=cpu-3.3.1-pir-ast")
    expect(page.locator("svg .eager")).to_have_attribute(
        "d", "M70 30h0L290 100h0L510 170h0M300 10h30"
    )
    expect(page.locator("svg .converted")).to_have_attribute("d", "M70 30h0M510 170h0M400 10h30")


def test_hostile_text_stays_text(page, url):
    page.goto(f"{url}#view=tests&q=中文")
    page.locator("td a").first.click()
    expect(page.locator("dialog pre").first).to_have_text(HOSTILE.replace("\x1b", "\\u001b"))
    assert page.evaluate("[window.hit, document.images.length]") == [None, 0]


def test_dark_mode_and_a_narrow_screen(page, url):
    page.emulate_media(color_scheme="dark")
    page.set_viewport_size({"width": 340, "height": 640})
    expect(page.locator("body")).to_have_css("background-color", "rgb(18, 22, 28)")
    for view in ("", "view=tests"):
        page.goto(f"{url}#{view}")
        expect(names(page).first).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") <= 340
