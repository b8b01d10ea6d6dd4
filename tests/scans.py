"""Scans a few lines of source against made-up entries, so that the catalogue can grow freely."""

import textwrap

from paddlegrid.causes.catalogue import (
    CallSign,
    CatalogueEntry,
    CauseKind,
    EagerChange,
    Signs,
    WayRound,
)
from paddlegrid.causes.scan.scanner import scan
from paddlegrid.causes.scan.upgrade import upgrade_between

IMPORTS = "import numpy as np, paddle, paddle.nn as nn, paddle.nn.functional as F\n"


def entry(cause_id, *names, release="3.2.0", silent=True, **conditions):
    return CatalogueEntry(
        id=cause_id,
        title=f"The title of {cause_id}",
        kind=CauseKind.CHANGE,
        explanation="Made up.",
        example="test_none.py::test_none",
        change=EagerChange(release, "some values", silent),
        way_round=WayRound("Do this. The rest is left out."),
        recognise=Signs(calls=(CallSign(names, **conditions),)),
    )


ENTRIES = [
    entry("round", "paddle.round", "paddle.Tensor.round"),
    entry("uniform", "paddle.uniform", omits=("min",), certain=True),
    entry("uniform-in-place", "paddle.Tensor.uniform_", omits=("min",), certain=True),
    entry("floor", "paddle.Tensor.__floordiv__", "paddle.Tensor.__rfloordiv__"),
    entry("norm", "paddle.nn.LayerNorm", omits=("epsilon",), certain=True),
    entry("to", "paddle.nn.Layer.to", passes={"dtype": ("float16",)}, certain=True),
    entry("corners", "paddle.nn.functional.interpolate", passes={"align_corners": (True,)}),
    entry("shape", "paddle.Tensor.shape"),
    entry("constant", "paddle.bfloat16"),
    entry("module", "paddle.incubate.asp", certain=True),
]


def write(folder, files):
    for name, text in files.items():
        file = folder / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(text if isinstance(text, bytes) else textwrap.dedent(text).encode())


def scanned(folder, files, entries=ENTRIES, old="2.6.2", new="3.3.1", only=None):
    write(folder, files)
    return scan([str(folder / (only or ""))], upgrade_between(old, new), entries)


def check(folder, source, entries=ENTRIES, beside=None, **options):
    """Each line says what it gives: `# !id` for a certain finding, and `# ?id` for a possible."""
    text = IMPORTS + textwrap.dedent(source)
    result = scanned(
        folder, {"main.py": text, **(beside or {})}, entries, only="main.py", **options
    )
    marks = {"certain": "!", "possible": "?"}
    found = sorted((one.line, marks[one.level] + one.id) for one in result.findings)
    comments = enumerate((line.partition("  # ")[2] for line in text.split("\n")), start=1)
    expected = sorted((number, word) for number, words in comments for word in words.split())
    assert not result.unreadable, result.unreadable
    assert found == expected, sorted(set(found) ^ set(expected)) or found
    return [one.message for one in result.findings]
