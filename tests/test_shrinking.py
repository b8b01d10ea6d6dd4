"""The shrinker, on plain Python. Its runs on real Paddle are in test_diagnosis and test_repro."""

from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from paddlegrid.app import shrinking_a_row
from paddlegrid.diagnose.faults import Fault, same_fault
from paddlegrid.diagnose.lab import OutOfTimeError
from paddlegrid.diagnose.shrinking import Shrunk, shrink
from paddlegrid.grid.model import Row, cell_of
from paddlegrid.matrix.environments import environment
from paddlegrid.schema.errors import UsageError
from paddlegrid.schema.modes import Mode
from paddlegrid.schema.recipes import Comparison, Recipe
from paddlegrid.schema.results import Aspect, Failure, Kind, Result, Stage, Status

STEPS = [
    "x = x + 1",
    "x = abs(x) * 2",
    "if x > 3:\n        x = x - 1",
    "y = [x, 100]",
    "x = idle(x)",
]


def program(steps):
    body = "".join(f"    {step}\n" for step in steps)
    return (
        "def idle(x):\n    return x\n"
        "def guilty(x):\n    raise KeyError\n"
        f"def subject(x, unused):\n{body}    return x\n"
        "def test_case(parity):\n    parity(subject, 5, 7)\n"
    )


def raises_key_error(source):
    names = {}
    try:
        exec(source, names)
        names["test_case"](lambda subject, *args: subject(*args))
    except Exception as error:
        return isinstance(error, KeyError)
    return False


@given(st.lists(st.sampled_from(STEPS), max_size=5), st.lists(st.sampled_from(STEPS), max_size=5))
def test_only_the_guilty_call_is_left(before, after):
    asked = []

    def has_fault(source):
        asked.append(source)
        return raises_key_error(source)

    shrunk = shrink(program([*before, "guilty(x)", *after]), "test_case", has_fault)
    assert shrunk.is_minimal
    assert "def subject(x):\n    guilty(x)\n\n" in shrunk.source
    assert "idle" not in shrunk.source
    assert len(asked) == len(set(asked))


def test_a_shrinker_that_is_stopped_gives_a_source_with_the_fault():
    turns = iter(range(4))

    def has_fault(source):
        if next(turns, None) is None:
            raise OutOfTimeError
        return raises_key_error(source)

    source = program([*STEPS, "guilty(x)", *STEPS])
    shrunk = shrink(source, "test_case", has_fault)
    assert not shrunk.is_minimal
    assert raises_key_error(shrunk.source)
    assert len(shrunk.source) < len(source)


def test_a_fault_is_the_same_at_any_stage_and_size_but_not_in_another_way():
    def raised(stage, text):
        return Failure(Status.ERROR, stage, Kind.RAISED, error=f"ValueError: {text}")

    def wrong(aspect, kind):
        return Failure(Status.MISMATCH, Stage.RUN, kind, aspect=aspect)

    first = raised(Stage.CONVERT, "the axis 3 is out of range")
    assert same_fault(first, raised(Stage.RUN, "the axis 12 is out of range"))
    assert not same_fault(first, raised(Stage.CONVERT, "the shapes do not fit together"))
    assert not same_fault(wrong(Aspect.RESULT, Kind.VALUE), wrong(Aspect.RESULT, Kind.SHAPE))
    assert not same_fault(wrong(Aspect.RESULT, Kind.VALUE), wrong(Aspect.STATE, Kind.VALUE))


def test_an_idle_else_and_half_of_a_swap_go():
    source = (
        "def subject(x, y):\n    if x:\n        x, y = y, x\n    else:\n        y = 2\n"
        "    return x\ndef test_case(parity):\n    parity(subject, 5, 7)\n"
    )
    small = shrink(
        source, "test_case", lambda text: "if x:" in text and "= (y" in text.replace("= y", "= (y")
    )
    assert "    if x:\n        x = y\n" in small.source
    assert "else" not in small.source


def test_a_shrunk_row_that_then_fails_in_another_way_gets_no_script(monkeypatch):
    source, where = "def test_a(parity):\n    pass", environment("3.3.1")
    wrong = Failure(Status.MISMATCH, Stage.RUN, Kind.VALUE, aspect=Aspect.RESULT)
    recipe = Recipe(("test_a",), comparison=Comparison(1, "test_a", 1))
    cell = cell_of(Result(Status.MISMATCH, [wrong], recipe=recipe), "")
    column = SimpleNamespace(environment=where.id, mode=Mode.AST, env=(), facts={})
    crashed = Result(Status.CRASH, [Failure(Status.CRASH, Stage.RUN, Kind.SIGNAL)])
    monkeypatch.setattr(shrinking_a_row, "shrunk_test", lambda *_: Shrunk(source, True))
    monkeypatch.setattr(Fault, "run", lambda *_: crashed)
    with pytest.raises(UsageError, match="only in some runs"):
        shrinking_a_row.shrunk(Row("test_a.py::test_a", {}, source), column, cell, where)
