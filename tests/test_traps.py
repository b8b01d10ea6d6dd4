"""The syntax patterns of causes, and the choice of converted code. No Paddle runs here."""

import ast
import re
import textwrap
from collections import Counter

import pytest

from paddlegrid.causes.catalogue import entry_of, ids
from paddlegrid.causes.examples import source_of_row
from paddlegrid.causes.matching import has_source, related_to
from paddlegrid.causes.traps import causes_in_code, traps_in
from paddlegrid.causes.traps.patterns import PATTERNS
from paddlegrid.grid.known.reader import parse_known, read_known
from paddlegrid.schema.expectations import text_of
from paddlegrid.system.bundle import SUITE

#: Rows that have the example's code, and pass only because of what they are called with.
SAME_SOURCE = {
    "ast-runs-side-effects-once": {"near miss": "it is called once"},
    "dynamic-length-is-no-int": {"near miss": "its length is fixed"},
    "loop-list-gives-no-gradient": {
        "near miss": "its count is an int",
        "way round": "its count is an int",
    },
    "save-drops-tensor-assert": {"near miss": "its input satisfies the assert"},
}
LOOP_ELSE = "loop-else-is-dropped"
TRAP = "for i in range(3):\n    x = x * 2\nelse:\n    x = x * 3\nreturn x"
HEAD = "import paddle\nfrom paddle import nn\n"


def traps(source):
    return [(cause, node.lineno) for cause, node in traps_in(ast.parse(source))]


def causes_of_row(row):
    """A row converts what it gives to `parity`, or to `printed_by`."""
    source = re.sub(r"(?<!def )\b(parity|printed_by)\(", "to_static(", source_of_row(row))
    return {cause for cause, _ in traps(source)}


def with_trap(source):
    """Puts a loop with an `else` in the place of `TRAP`."""
    return re.sub(r"( *)TRAP", lambda line: textwrap.indent(TRAP, line[1]), source)


def in_forward(code):
    layer = "class Net(nn.Layer):\n    def forward(self, x, feats, count=2):\n"
    return f"{HEAD}import numpy as np\nimport project\n{layer}{textwrap.indent(code, ' ' * 8)}"


def test_every_pattern_is_of_a_cause():
    assert set(SAME_SOURCE) <= set(PATTERNS) <= ids()


@pytest.mark.parametrize("cause", PATTERNS)
def test_a_pattern_fits_its_example_and_not_the_rows_that_pass(cause):
    entry = entry_of(cause)
    assert cause in causes_of_row(entry.example)
    assert cause in causes_in_code(source_of_row(entry.example))
    rows = {"near miss": entry.near_miss, "way round": entry.way_round and entry.way_round.row}
    fitting = {role for role, row in rows.items() if row and cause in causes_of_row(row)}
    assert fitting == set(SAME_SOURCE.get(cause, ()))


def test_no_pattern_often_fits_rows_that_pass_everywhere():
    rules = parse_known(read_known(SUITE / "known")).rules
    failing = {text_of(test).partition("[")[0] for rule in rules for test in rule.tests}
    rows = [
        f"{file.name}::{name}"
        for file in SUITE.glob("test_*.py")
        if not file.name.startswith("test_changes_")  # These are never converted.
        for name in re.findall(r"(?m)^def (test_\w+)\(.*\bparity\b", file.read_text("utf-8"))
    ]
    assert len(set(rows) - failing) > 300
    wrong, right = Counter(), Counter()
    for row in rows:
        (right if row in failing else wrong).update(causes_of_row(row))
    for cause, count in wrong.items():
        assert count <= right[cause] + len(SAME_SOURCE.get(cause, ())), cause
    assert wrong.total() < 0.1 * right.total()


@pytest.mark.parametrize(
    "source",
    [
        "@paddle.jit.to_static\ndef f(x):\n  TRAP",
        "from paddle.jit import to_static as static\n@static(full_graph=True)\ndef f(x):\n  TRAP",
        "def f(x):\n  TRAP\ng = paddle.jit.to_static(function=f)",
        "def f(x):\n  TRAP\nprint(paddle.jit.to_static(full_graph=True)(f)(1))",
        "from paddle import jit\ndef f(x):\n  TRAP\ndef main():\n  jit.save(f, 'model')",
        "class A(nn.Layer):\n def forward(self, x):\n  TRAP",
        "from .base import Head\nclass A(Head):\n def forward(self, x):\n  TRAP",
        "class A(nn.Layer): pass\nclass B(A):\n def forward(self, x):\n  TRAP",
        "class Mixin:\n def forward(self, x):\n  TRAP\nclass B(Mixin, nn.Layer): pass",
        "class A(nn.Layer):\n def run(self, x):\n  TRAP\na = A()\npaddle.jit.to_static(a.run)",
        "def g(x):\n  TRAP\nclass A(nn.Layer):\n def forward(self, x): return self.f(x)\n"
        " def f(self, x): return g(self.f(x))",
        "class A(nn.Layer):\n def forward(self, x): return self.f(x)\n"
        "class B(A):\n def f(self, x):\n  TRAP",
        "class A(nn.Layer):\n def forward(self, x):\n  def f(x):\n   TRAP\n  return f(x)",
        "def f(x):\n  x = paddle.tanh(x)\n  TRAP",
    ],
)
def test_converted_code_is_read(source):
    source = with_trap(f"{HEAD}import os\n{source}")
    assert traps(source) == [(LOOP_ELSE, source[: source.index("for i")].count("\n") + 1)]


@pytest.mark.parametrize(
    "source",
    [
        "class A(nn.Layer):\n def __init__(self, x):\n  TRAP\n def forward(self, x): return x",
        "class A(nn.Layer):\n def load(self, x):\n  TRAP\n def forward(self, x): return x",
        "@paddle.jit.not_to_static\ndef f(x):\n  TRAP\n"
        "class A(nn.Layer):\n def forward(self, x): return f(x)",
        "class A(nn.Layer):\n def forward(self, x):\n  if paddle.in_dynamic_mode():\n   TRAP",
        "class A(nn.Layer):\n def forward(self, x):\n  if not in_dynamic_mode(): return x\n  TRAP",
        "class A(paddle.io.Dataset):\n def __getitem__(self, x):\n  TRAP",
        "class A(paddle.autograd.PyLayer):\n def forward(ctx, x):\n  TRAP",
        "import torch\nclass A(torch.nn.Module):\n def forward(self, x):\n  TRAP",
        "class A:\n def forward(self, x):\n  TRAP",
        "def f(x):\n  TRAP\npaddle.save(f, 'model')",
        "def f(x):\n  x = paddle.tanh(x).numpy()\n  TRAP",
        "def f(x):\n  paddle.tanh(x).backward()\n  TRAP",
        "def f(x):\n  x = paddle.tanh(open(x))\n  TRAP",
    ],
)
def test_other_code_is_not_read(source):
    assert traps(with_trap(f"{HEAD}import os\n{source}")) == []


@pytest.mark.parametrize(
    ("imports", "count"),
    [("", 1), ("import paddle", 1), ("import numpy", 0), ("import os", 0), ("import torch", 0)],
)
def test_a_lone_function_counts_unless_its_file_is_about_something_else(imports, count):
    assert len(traps(with_trap(f"{imports}\ndef f(x):\n  TRAP"))) == count


@pytest.mark.parametrize(
    ("code", "is_tensor"),
    [
        ("t = x > 0", True),
        ("y = self.conv(x)\nt = y.mean().item() > 0", True),
        ("a, b = paddle.split(feats[0], 2)\nt = a + b", True),
        ("t = paddle.shape(x)[0] > 1", True),
        ("t = x.shape[0] > 1", False),
        ("t = count > 1", False),
        ("t = len(feats) > 1", False),
        ("t = x is None", False),
        ("t = np.ones(3).sum() > 0", False),
        ("t = paddle.is_tensor(x)", False),
        ("t = x > 0\nt = self.training", False),
    ],
)
def test_a_condition_is_a_tensor_by_what_the_function_shows(code, is_tensor):
    found = [cause for cause, _ in traps(in_forward(f"{code}\nif t:\n    raise ValueError"))]
    assert found == ["untaken-branch-raises"] * is_tensor


@pytest.mark.parametrize(
    "code",
    [
        "return [f * 2 for f in reversed(feats)]",
        "feats[0][1] = x",
        "return x + 1",
        "return x, x",
        "feats.append(x)",
        "return [x * i for i in range(count)]",
        "return np.arange(3).tolist()",
        "project.init.constant_(x, 0)",
        "return isinstance(x, (paddle.Tensor, paddle.pir.Value, paddle.static.Variable))",
        "assert x.numel() > 0",
    ],
)
def test_healthy_code_in_a_sublayer_is_left_alone(code):
    assert traps(in_forward(code)) == []


@pytest.mark.parametrize(
    "code",
    [
        "y = " + " + ".join(["x"] * 900),
        "y = x" + ".abs()" * 400,
        "if x.sum() > 0: y = x\n" + "elif x.sum() > 1: y = x\n" * 900,
    ],
    ids=["operators", "methods", "elifs"],
)
def test_a_long_chain_does_not_overflow_the_stack(code):
    assert [cause for cause, _ in traps(in_forward(f"{code}\n{TRAP}"))] == [LOOP_ELSE]


@pytest.mark.parametrize(
    "text",
    [
        TRAP,
        textwrap.indent(TRAP, "\t\t"),
        f"Why is this wrong?\n```python\n{TRAP}\n```\nThanks",
        f"        y, z)\n{textwrap.indent(TRAP, '    ')}\n    z = f(\n",
        f"        y = x\n    return y\nConv2D GELU\ndef f(x):\n{textwrap.indent(TRAP, '    ')}",
        f"{TRAP}\nif x:",
        f"\0\n{'(' * 300}\n{TRAP}",
    ],
)
def test_a_pattern_is_found_in_a_piece_of_code(text):
    assert has_source(entry_of(LOOP_ELSE), text)
    assert entry_of(LOOP_ELSE) in related_to(text)


def test_the_else_of_an_if_is_not_that_of_a_loop():
    text = "for i in items:\n    if i:\n        x = 1\n    else:\n        x = 2"
    assert not has_source(entry_of(LOOP_ELSE), text)
