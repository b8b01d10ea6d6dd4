"""The parts of the fuzzer that need no Paddle."""

import ast
from collections import Counter
from contextlib import nullcontext
from random import Random
from unittest.mock import Mock

import pytest
from msgspec.structs import replace

from paddlegrid.app.commands import fuzz
from paddlegrid.app.fuzzing.batches import Batch, BatchReport
from paddlegrid.app.fuzzing.findings import FuzzFinding, Sighting
from paddlegrid.app.fuzzing.ledger import Ledger, Summary
from paddlegrid.app.fuzzing.steering import Steering, Trigger
from paddlegrid.diagnose.generated import fault_of_mode
from paddlegrid.diagnose.passes import fusions_in
from paddlegrid.parity.fuzz.python_programs import python_program
from paddlegrid.programs.features import features_of, operators_among
from paddlegrid.programs.graphs import names_read, random_input
from paddlegrid.programs.orderly import is_orderly
from paddlegrid.programs.smaller import renumbered, smaller_forms
from paddlegrid.programs.source import source_of_graph
from paddlegrid.schema.modes import Mode
from paddlegrid.schema.programs import GeneratedProgram, Step, TensorProgram, Value
from paddlegrid.schema.results import Failure, Kind, Result, Stage, Status


def value(name):
    return Value(name, "float32", ((1, 2, 4, 4), (3, 2, 4, 4)), -1, 1)


GRAPH = TensorProgram(
    (random_input(value("x1")),),
    {"layer7": "nn.Conv2D(2, 2, 1, groups=2)"},
    (
        Step(value("v2"), "self.layer7(x1)"),
        Step(value("v12"), "F.relu(v2)"),
        Step(value("v13"), "paddle.cumsum(v12, axis=1) + v2"),
    ),
    ("v13", "v12"),
)


def features(graph):
    return features_of(GeneratedProgram(source_of_graph(graph), graph))


def test_every_smaller_form_defines_what_it_reads_and_reads_what_it_defines():
    forms = [*smaller_forms(GRAPH), renumbered(GRAPH)]
    forms += [smaller for form in forms for smaller in smaller_forms(form)]
    assert len(forms) > 50
    for form in forms:
        ast.parse(source_of_graph(form))
        defined = {*form.members, *(part.value.name for part in (*form.inputs, *form.steps))}
        assert {
            *form.outputs,
            *(name for step in form.steps for name in names_read(step)),
        } == defined


def test_a_step_can_stand_alone_and_its_features_are_among_those_of_the_whole():
    alone = next(form for form in smaller_forms(GRAPH) if form.outputs == ("v12",))
    assert [step.code for step in alone.steps] == ["F.relu(v2)"]
    assert features(alone) == {"relu", "relu dynamic"}
    assert features(alone) | {"Conv2D groups", "relu of Conv2D"} <= features(GRAPH)


def test_the_features_of_python_tell_tensor_conditions_from_others():
    source = "def subject(x):\n for i1 in range(3):\n  if x.sum() > 0:\n   break\n return x\n"
    found = features_of(GeneratedProgram(source))
    assert {"Break in tensor If", "Break in For", "tensor If in For"} <= found
    assert operators_among(found) == ["Break", "For", "Return", "range", "tensor If"]


def test_a_failure_of_eager_or_of_the_program_is_no_fault_of_a_mode():
    wrong = Failure(Status.MISMATCH, Stage.RUN, Kind.VALUE)
    assert fault_of_mode(Result(wrong.status, [wrong])) == wrong
    for other in (
        Failure(Status.CRASH, Stage.EAGER, Kind.SIGNAL),
        Failure(Status.CRASH, Stage.TEST, Kind.SIGNAL),
        Failure(Status.MISSING, Stage.RUN, Kind.SIGNAL),
    ):
        assert fault_of_mode(Result(wrong.status, [wrong, other])) is None


def test_a_trigger_is_steered_round_only_while_most_of_its_programs_fail():
    steering, trigger = Steering(), Trigger(Mode.AST, frozenset({"relu"}), "run result value", "a")
    verdicts = []
    for failed in (True, False, True):
        steering.count(trigger, failed=failed)
        verdicts.append(steering.advice().triggers[trigger])
    assert verdicts == [True, False, True]


def test_the_pattern_of_a_rare_pass_is_drawn_more_often():
    log = (
        "--- Running PIR pass [{}_fuse_pass]\n--- detected [1] subgraphs!\n"
        "--- Running PIR pass [idle_fuse_pass]\n--- Running PIR pass [inplace_pass]\n"
    )
    steering = Steering()
    for _ in range(30):
        steering.credit(["common"], fusions_in(log.format("common")))
    steering.credit(["rare"], fusions_in(log.format("rare")))
    assert steering.fusions == {"common_fuse_pass": 30, "rare_fuse_pass": 1, "idle_fuse_pass": 0}
    weights = steering.advice().weights
    assert weights["rare"] > 1 > 0.5 > weights["common"]


def test_duplicates_merge_and_a_doubt_is_no_finding(tmp_path):
    ledger = Ledger(tmp_path, Summary(seed="1", environments=(), judged={}))
    first = FuzzFinding(
        name="a",
        mode=Mode.AST,
        status=Status.MISMATCH,
        headline="",
        signature="run result value",
        operators=("relu",),
        source="x = 1",
    )
    ledger.add(Sighting(replace(first, doubt="its script does not fail")))
    assert not ledger.new
    for finding in (
        first,
        replace(first, name="b", operators=("abs", "relu"), source="x = 2"),
        replace(first, name="c", operators=("abs",)),
        replace(first, name="known", cause="known"),
    ):
        ledger.add(Sighting(finding, "a script"))
    assert [(one.finding.name, one.failures, one.variants) for one in ledger.new] == [
        ("a", 2, ["x = 2"]),
        ("c", 1, []),
    ]


@pytest.mark.parametrize(
    ("is_judged", "code", "words"),
    [
        (lambda number: number == 0, 2, "stopped early: 40 batches in a row"),
        (lambda number: False, 2, "no program could be judged in ast"),
        (lambda number: number % 30 == 0, 0, "Judged: 4 in ast."),
    ],
    ids=["at first", "never", "now and then"],
)
def test_a_run_that_dries_up_says_why(command, monkeypatch, tmp_path, is_judged, code, words):
    def run(batch, lab):
        if is_judged(batch.number):
            return BatchReport(programs=1, judged=Counter([Mode.AST]))
        return BatchReport(trouble="the generator died")

    monkeypatch.setattr(Batch, "run", run)
    monkeypatch.setattr(fuzz, "laboratory", lambda *_, **__: nullcontext(Mock()))
    monkeypatch.setattr(fuzz, "call_folder", lambda venv: tmp_path)
    ended, output = command("fuzz", "--mode", "ast", "--programs", 400, "--out", tmp_path)
    assert (ended, words in output) == (code, True), output
    assert ("the generator died" in output) == bool(code)


def test_every_python_program_is_orderly():
    sources = [python_program(Random(seed)) for seed in range(300)]
    assert [source for source in sources if not is_orderly(source)] == []
    for word in ("break", "continue", "        return", "nonlocal", ".append(", "while "):
        assert any(word in source for source in sources), word


def test_a_form_that_may_hang_or_lacks_a_value_is_not_orderly():
    lines = ["def subject(x):", " a = x", " i1 = 0", " while i1 < 2:", "  i1 = i1 + 1", "  a = -x"]
    source = "\n".join([*lines, " return a\n"])
    assert is_orderly(source)
    for line in (" a = x\n", "  i1 = i1 + 1\n", " return a\n"):
        assert not is_orderly(source.replace(line, ""))
