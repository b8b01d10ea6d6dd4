"""The limits of Paddle's file formats. Any model meets them, so they fail no check of one.

A check records the suffix of the file that each of its rows opens. A cell that fails to open that
file, in the one way in which its release refuses every such file, is known with that cause. These
are no rules of the user's: a pass is no surprise, and `accept` never sees the cell as a failure.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import msgspec

from paddlegrid.grid.known.places import Place
from paddlegrid.grid.known.reader import parse_known
from paddlegrid.grid.known.rules import Rule
from paddlegrid.grid.model import Cell
from paddlegrid.schema.expectations import Expectation, literal

#: `tests` holds the suffix of the file, which stands for each row that opens one.
_LIMITS = """
[[known]]
cause = "load-refuses-pdmodel-export"
tests = ".pdmodel"
paddle = ">=3"
ir = "pir"
modes = "saved"
status = "error"
message = "to load model not exists"

[[known]]
cause = "old-ir-cannot-load-pir"
tests = ".json"
paddle = ">=3"
ir = ["legacy", "pt"]
modes = "saved"
status = "error"
message = "to load model not exists"

[[known]]
cause = "v2-cannot-open-json-export"
tests = ".json"
paddle = "<3"
modes = "saved"
status = "error"
message = "to load model not exists"

[[known]]
cause = "v2-cannot-open-json-export"
tests = ".json"
paddle = "<3"
modes = ["predictor", "onednn"]
status = "crash"
message = "killed by SIGSEGV in create_predictor"

[[known]]
cause = "v2-cannot-open-json-export"
tests = ".json"
paddle = "<3"
modes = "onnx"
status = "error"
message = "No graph was found in the protobuf"
"""


def is_format_limit(cell: Cell) -> bool:
    """Tells such a cell from a failure that the model's owners have accepted."""
    return cell.known and any(cell.cause and cell.cause.id == r.cause.id for r in _rules())


def as_format_limit(cell: Cell, suffix: str, place: Place) -> Cell | None:
    """The cell with its cause, if all that it shows is a limit of the file's format."""
    rule = next((rule for rule in _rules_at(suffix, place) if rule.explains(cell)), None)
    return replace(cell, cause=rule.cause) if rule and len(cell.failures) == 1 else None


def expected_limits(opened: Mapping[str, str], place: Place) -> Iterator[Expectation]:
    """`opened` has the suffix for each row."""
    for row, suffix in opened.items():
        for rule in _rules_at(suffix, place):
            yield msgspec.structs.replace(rule.expects, tests=[literal(row)])


def _rules() -> list[Rule]:
    return parse_known({"formats": _LIMITS}).rules


def _rules_at(suffix: str, place: Place) -> Iterator[Rule]:
    return (rule for rule in _rules() if suffix in rule.tests and rule.holds_at(place))
