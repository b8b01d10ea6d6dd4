"""`paddlegrid scan` with the bundled catalogue."""

import json

import pytest

from paddlegrid.causes.catalogue import catalogue
from paddlegrid.causes.examples import source_of_row

OPENING = """import numpy as np
import paddle as pd
from paddle import uniform as draw

class Net(pd.nn.Layer):
    def forward(self, x, y):
        """
UNIFORM, PROMOTION = "uniform-default-range-starts-at-zero", "promotion-refuses-int-and-bool"


@pytest.fixture
def found(command, tmp_path):
    def found(source, old="2.6.2", new="3.3.1"):
        (tmp_path / "net.py").write_text(source)
        code, output = command("scan", tmp_path, "--from", old, "--to", new, "--format", "json")
        findings = [(one["id"], one["level"]) for one in json.loads(output)["findings"]]
        assert code == any(level == "certain" for _, level in findings)
        return findings

    return found


@pytest.mark.parametrize(
    ("line", "findings"),
    [
        ("pd.round(x)", [("round-ties-to-even", "possible")]),
        ("x.round()", [("round-ties-to-even", "possible")]),
        ("np.round(x), round(2.5)", []),
        ("pd.divide(x, y)", [("divide-of-integers-is-true-division", "possible")]),
        ("draw([2])", [(UNIFORM, "certain")]),
        ("draw([2], min=-1.0), draw([2], 'float32', -1.0)", []),
        ("x * (y > 0)", [(PROMOTION, "possible")]),
        ("mask = y > 0; ~mask * x", [(PROMOTION, "possible")]),
        ("(x > 0) * (y > 0), (x > 0) * 2, x * (y > 0).astype(x.dtype), x * y", []),
        ("pd.norm(x, 1, [0, 1])", [("norm-over-two-axes-is-a-matrix-norm", "possible")]),
        ("pd.norm(x, 1, -1)", []),
        ("pd.full([2], True)", [("full-of-bool-gives-bool", "certain")]),
        ("pd.full([2], 1), pd.full([2], True, 'bool')", []),
    ],
)
def test_a_line_gets_its_cause(found, line, findings):
    assert found(OPENING + line) == findings


def test_only_the_changes_between_the_two_releases_count(found):
    source = OPENING + "draw([2]); x.round(); pd.outer(x, y)"
    assert found(source, "3.2.2", "3.3.0") == [(UNIFORM, "certain")]
    assert [cause for cause, _ in found(source, "3.0.0", "3.1.1")] == [
        "round-ties-to-even",
        "outer-refuses-float-with-integer",
    ]
    assert found(source, "2.6.2", "3.1.1") == [("round-ties-to-even", "possible")]


def test_no_rewrite_is_certain_to_have_its_own_cause(found):
    entries = [e for e in catalogue() if any(call.certain for call in e.recognise.calls)]
    assert len(entries) > 10
    for entry in (entry for entry in entries if entry.way_round.row):
        findings = found(source_of_row(entry.way_round.row), entry.change.since or "2.6.2")
        assert (entry.id, "certain") not in findings
