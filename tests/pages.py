"""A small grid with a catalogue of its own, for the tests of grid.html."""

import pytest
from folders import entry, finish, session

from paddlegrid.causes import catalogue

PHONE = (390, 700)
LOOP = "test_loops.py::test_else_runs_after_the_loop"
PROOF = "test_branches.py::test_if_without_else"
RESIZE, CONV = "test_layers.py::test_resize", "test_layers.py::test_filter"
BRANCH, TRAIN = "test_loops.py::test_branch_in_a_loop", "test_models.py::test_training"
OWN = "test_a.py::test_own"
HOSTILE = "<script>window.hit=1</script><img src=x onerror='window.hit=1'> 中文 \x1b[31m"
TEXT = f"test_text.py::test[{HOSTILE}]"

CATALOGUE = {
    "else-is-lost": f"""
        title = "AST drops the `else` of a loop"
        kind = "bug"
        explanation = "A `while ... else` loses its last clause."
        example = "{LOOP}"
        wrong_side = "converted"
        link = "https://a.test/1"
        way_round = {{ text = "Put that code after the loop.", row = "{PROOF}" }}
    """,
    "scale-is-refused": f"""
        title = "oneDNN refuses a scale"
        kind = "limit"
        explanation = "It takes only a size, while eager takes a scale or else a size."
        example = "{RESIZE}"
        way_round = {{ text = "None: every size is refused too." }}
    """,
    "never-seen-here": f"""
        title = "A fused convolution is wrong"
        kind = "change"
        explanation = "It strikes a grouped `Conv2D`."
        example = "{PROOF}"
        [recognise]
        errors = ["The groups of * must divide"]
        common_errors = ["list index out of range"]
        passes = ["deconv_fuse_pass"]
    """,
}
KNOWN = "".join(
    [
        entry(["*"], "crash", "the first PIR is broken", paddle="2.6.2", ir="pir"),
        entry([LOOP], "mismatch", "else-is-lost", modes="ast", paddle=">=3.1"),
        entry([RESIZE], "error", "scale-is-refused", modes="onednn", message="scale", paddle=">=3"),
        entry([OWN], "error", "our <b>own</b> words", modes="sot", message="boom", paddle=">=3"),
    ]
)
WRONG = {
    "status": "mismatch",
    "message": "call 1, result: the value differs",
    "details": {"eager": "float32[]  [3.]", "converted": "float32[]  [2.]"},
}
REFUSED = {
    "status": "error",
    "message": "call 1: ValueError: (InvalidArgument) The scale of tmp_3 must have 2 items, not 1.",
    "details": {
        "source": "up = nn.Upsample(scale_factor=2)",
        "output": """Traceback (most recent call last):
  File "/home/ci/venv/paddle/base/wrapped_decorator.py", line 40, in __impl__
    return wrapped_func(*args, **kwargs)
ValueError: (InvalidArgument) The scale of tmp_3 must have 2 items, not 1.
  [Hint: Expected scale.size() == 2, but received 1.] (at /paddle/phi/interpolate_kernel.cc:61)""",
    },
}
CURVES = {"status": "pass", "details": {"curves": {"eager": [3, 2, 1], "converted": [3, None, 1]}}}


def passing(source):
    return {"status": "pass", "details": {"source": source}}


def write_grid(out):
    for paddle in ("3.0.0", "3.1.1", "3.3.1"):
        rows = {
            LOOP: {"ast": "pass" if paddle == "3.0.0" else WRONG, "sot": "pass", "saved": "pass"},
            BRANCH: {"ast": passing("while x:\n    if y:\n        f()\n    else:\n        g()")},
            RESIZE: {"ast": "pass", "onednn": REFUSED},
            CONV: {"ast": passing("layer = nn.Conv2D(3, 4, 3)")},
            TRAIN: {"ast": CURVES, "sot": "pass"},
            OWN: {"ast": "pass", "sot": "error: call 1: KeyError: boom"},
            "test_print.py::test_print": {"sot": "fallback", "static": "pass", "predictor": "pass"},
            TEXT: {"ast": f"error: {HOSTILE}"},
        } | {f"test_many.py::test[{n}]": {"ast": "pass"} for n in range(150)}
        rows[LOOP]["sot"] = passing("while x < 9:\n    x *= 2\nelse:\n    x += 1")
        session(out, rows, paddle, known=KNOWN)
    crashes = {row: dict.fromkeys(cells, "crash") for row, cells in rows.items()}
    session(out, crashes, "2.6.2", known=KNOWN)
    finish(out)


def sample_folder(factory):
    """The page keeps all that it needs of the catalogue, which is the bundled one again after."""
    causes, out = factory.mktemp("causes"), factory.mktemp("page")
    for name, text in CATALOGUE.items():
        (causes / f"{name}.toml").write_text(text)
    caches = (catalogue.ids, catalogue.entry_of)
    try:
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(catalogue, "FOLDER", causes)
            for cached in caches:
                cached.cache_clear()
            write_grid(out)
    finally:
        for cached in caches:
            cached.cache_clear()
    return out


def names(page):
    """The headings of the lines of a wide table."""
    return page.locator("main .scroll tbody th")


def follow(page, name):
    page.get_by_role("link", name=name, exact=True).first.click()


def paste(page, text):
    page.get_by_role("searchbox").click()
    page.keyboard.press("Control+a")
    page.keyboard.insert_text(text)
