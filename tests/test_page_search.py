"""The search of grid.html, with what people paste into it."""

import pytest
from pages import CONV, LOOP, OWN, RESIZE, follow, paste, sample_folder
from playwright.sync_api import expect

LINE = "[2031-05-06 07:08:09,123] [ ERROR] infer.py:77 - "
ERROR = "ValueError: (InvalidArgument) The scale of tmp_41 must have 3 items, not 5."
FRAMES = """W0506 07:08:09.5 4411 gpu_resources.cc:119] Please NOTE: device: 0
Traceback (most recent call last):
  File "C:\\Users\\li\\infer.py", line 7, in <module>
    return wrapped_func(*args, **kwargs)
"""


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    return sample_folder(tmp_path_factory)


def test_what_people_paste_finds_its_test_and_its_cause(visit, out):
    page = visit(out)
    scale, lost = "oneDNN refuses a scale", "AST drops the else of a loop"
    for typed, test, cause, marked in [
        (LINE + ERROR, RESIZE, scale, "ValueError"),
        ("nn.Upsample", RESIZE, scale, "nn.Upsample"),
        (FRAMES + f"\x1b[31m{ERROR}\x1b[0m\n", RESIZE, scale, "ValueError"),
        ("paddle.nn.Upsample", RESIZE, scale, "Upsample"),
        ("Conv2D", CONV, "A fused convolution is wrong", "Conv2D"),
        ("while ... else", LOOP, lost, "while"),
        ("interpolate_kernel.cc", RESIZE, scale, "interpolate_kernel.cc"),
        ("else-is-lost", LOOP, lost, "else-is-lost"),
        (LINE + "KeyError: boom", OWN, "our <b>own</b> words", "KeyError"),
        ("`nn.Conv2D(64, 128, 1)`", CONV, "A fused convolution is wrong", "Conv2D"),
    ]:
        paste(page, typed)
        expect(page.locator("main .name").first).to_have_text(test)
        expect(page.locator("#found-causes a.cause").first).to_have_text(cause)
        expect(page.locator("tbody mark").first).to_contain_text(marked)
        page.go_back()
        expect(page.get_by_role("searchbox")).to_have_value("")


def test_an_error_of_another_kind_finds_nothing(visit, out):
    page = visit(out)
    paste(page, FRAMES + "FileNotFoundError: [Errno 2] No such file or directory: 'a.csv'")
    expect(page.get_by_role("status")).to_have_text("0 tests")
    expect(page.locator("#found-causes")).to_have_count(0)


@pytest.mark.parametrize(
    "typed",
    [
        LINE + "The groups of conv2d_7 must\n  divide 12",
        "--- Running PIR pass [deconv_fuse_pass]",
        LINE + "IndexError: list index out of range",
    ],
)
def test_a_cause_that_no_cell_has_is_found_and_says_so(visit, out, typed):
    page = visit(out)
    paste(page, typed)
    found = page.locator("#found-causes li")
    expect(found).to_contain_text(["A fused convolution is wrong"])
    expect(found).to_contain_text("No cell of this grid has this cause.")


def test_it_says_when_a_filter_hides_a_match(visit, out):
    page = visit(out, view="tests", mode="ast")
    paste(page, ERROR)
    expect(page.get_by_role("status")).to_have_text("0 tests")
    expect(page.locator("#hidden")).to_contain_text("The filters hide 1 matching test.")
    follow(page, "Clear the filters")
    expect(page.locator("main .name")).to_have_text([RESIZE])
    page.reload()
    page.locator("tbody .excerpt").click()
    expect(page.locator("#message")).to_contain_text("The scale of tmp_3")
