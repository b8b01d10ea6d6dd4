"""`paddlegrid explain`, on the bundled catalogue."""

import io
import subprocess
import sys
import textwrap

import pytest

from paddlegrid.causes.catalogue import catalogue, entry_of
from paddlegrid.causes.matching import causes_in

ID = "save-drops-last-add"
RAISING = next(entry for entry in catalogue() if entry.recognise.errors)
ERROR = RAISING.recognise.errors[0].replace("*", "my_name")
LOG = f"I0102 10:00:01 x.cc:1] 加载\nTraceback (most recent call last):\n  {ERROR} (at a.cc:1)\n"


def test_an_id_gives_the_cause_its_example_the_way_round_and_the_releases(command):
    entry = entry_of(ID)
    code, said = command("explain", ID.upper())
    assert code == 0
    assert said.startswith(f"{ID}: {entry.title}")
    for row in (entry.example, entry.way_round.row):
        assert f"def {row.partition('::')[2]}(" in said
    releases = said.partition("Releases and modes:")[2]
    assert "3.3.1 pir" in releases
    assert "Not seen on 2.6.2 (legacy, pt, pir)." in releases


def test_every_cause_can_be_explained_and_was_seen_somewhere(command):
    for entry in catalogue():
        code, said = command("explain", entry.id)
        first_line = said.partition("Releases and modes:\n")[2].partition("\n")[0]
        assert (code, entry.link in said) == (0, True)
        assert first_line.strip() and "Not seen" not in first_line, entry.id


def test_it_imports_neither_paddle_nor_what_a_run_needs():
    words = [sys.executable, "-X", "importtime", "-m", "paddlegrid", "explain"]
    done = subprocess.run(words, input=LOG, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert f"{RAISING.id}: " in done.stdout
    assert not imported & {"paddle", "numpy", "nox", "pytest", "rich", "jinja2"}


@pytest.mark.parametrize(
    "text",
    [LOG, f"\x1b[31m{LOG}\x1b[0m", textwrap.fill(LOG, 30, break_long_words=False), "-" * 9 + LOG],
)
def test_an_error_is_found_however_it_was_pasted(command, text):
    code, said = command("explain", "--", text)
    assert (code, f"{RAISING.id}: " in said, "\x1b" in said) == (0, True, False)


def test_a_log_is_read_from_a_file_or_from_the_input(command, tmp_path, monkeypatch):
    expected = command("explain", LOG)
    for encoding in ("utf-8-sig", "gbk"):
        (tmp_path / "train.log").write_text(LOG, encoding, newline="\r\n")
        assert command("explain", tmp_path / "train.log") == expected
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(LOG.encode())))
    assert command("explain", "-") == expected
    (tmp_path / "train.log").write_text(LOG, "utf-16")
    code, said = command("explain", tmp_path / "train.log")
    assert (code, "not UTF-8" in said) == (2, True)


@pytest.mark.parametrize(
    "text",
    [
        "ModuleNotFoundError: No module named 'cv2'",
        "KeyError: 'image'",
        "IndexError: list index out of range",
        "AssertionError",
        "RecursionError: maximum recursion depth exceeded",
        "AttributeError: 'list' object has no attribute 'shape'",
        "TypeError: unsupported operand type(s) for +: 'NoneType' and 'int'",
        "NameError: In transformed code:\n  NameError: name 'typo' is not defined",
        "Segmentation fault (core dumped)",
        "FatalError: `Segmentation fault` is detected by the operating system.",
        "TypeError: 'NoneType' object is not subscriptable",
        "AttributeError: 'NoneType' object has no attribute 'shape'",
        "ResourceExhaustedError: Out of memory error on GPU 0. Cannot allocate 2GB memory",
        "I0102 print_ir.cc:1] --- Running PIR pass [conv2d_bias_fuse_pass]",
    ],
)
def test_an_everyday_error_is_not_blamed_on_paddle(text):
    assert [match.entry.id for match in causes_in(text)] == []


@pytest.mark.parametrize(
    ("line", "first"),
    [
        ("check(x)", "static-tensor-has-no-bool"),
        ("nn.AdaptiveLogSoftmaxWithLoss(8, 4, [2])(x, y)", "adaptive-softmax-branches-on-data"),
    ],
)
def test_of_several_causes_the_code_decides_and_else_the_commonest_is_first(command, line, first):
    _, said = command("explain", f"{line}\nbool(Tensor) is not supported in static graph mode")
    assert said.splitlines()[1].startswith(f"  {first}: ")


def test_a_common_error_gives_the_causes_that_raise_it_too(command):
    code, said = command("explain", "RecursionError: maximum recursion depth exceeded in f")
    assert (code, "  ast-bare-super-recurses: " in said) == (1, True)


@pytest.mark.parametrize(
    "text", ["save-drops-last-ad", "jit.save drops", "ValueError: More than one shadow"]
)
def test_words_and_a_misspelt_id_give_a_list_and_no_diagnosis(command, text):
    code, said = command("explain", text)
    assert (code, f"  {ID}: " in said, "Way round" in said) == (1, True, False)
