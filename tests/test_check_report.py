"""What `paddlegrid check` says when a session or the check itself stops, and what it gives away."""

import signal
import subprocess
import sys
from dataclasses import replace

from folders import finish, session
from test_verdict import cell

from paddlegrid.app.lab import Laboratory
from paddlegrid.app.peers import Exchange
from paddlegrid.app.session import plan_record
from paddlegrid.grid.merge import merge
from paddlegrid.grid.observations import observations
from paddlegrid.grid.records import Suite, find_records
from paddlegrid.grid.render.check.verdict import verdict
from paddlegrid.matrix.environments import environment
from paddlegrid.matrix.request import Request
from paddlegrid.schema.cases import Check, ModelCase, Target
from paddlegrid.schema.cuts import ScriptCase
from paddlegrid.schema.modes import Mode
from paddlegrid.schema.workloads import Place

MODEL = """
import paddle

class Wrong(paddle.nn.Layer):
    def forward(self, x):
        return x + (0 if paddle.in_dynamic_mode() else 1)
"""
ONCE = """
import os

@paddle.jit.not_to_static
def offset():
    is_first = not paddle.in_dynamic_mode() and not os.path.exists(__file__ + ".ran")
    if is_first:
        open(__file__ + ".ran", "w").close()
    return int(is_first)

def once(x):
    return x + offset()
"""
WRONG = ["net.py:Wrong", "--input", "2x4", "--mode", "ast", "--no-measure"]


def test_a_session_that_never_ran_is_part_of_the_verdict(tmp_path):
    case = ModelCase(Target("/project/net.py:build"), Check.INFERENCE)
    suite = Suite("model", case.target.name)
    ran = session(tmp_path, {case.row: {"ast": "pass"}}, "2.6.2", "legacy", suite=suite)
    translated = environment("2.6.2", "pt")
    unrun = Request(translated.id, translated, "", (), modes=(Mode.SOT,), target=case.target)
    plan_record(unrun, tmp_path).save()
    builds = dict.fromkeys([ran.environment, translated.id], "2.6.2")
    cells = observations(merge(find_records(tmp_path)), [case], builds, names_ir=False)
    assert list(verdict(cells)) == [
        "This model is right on 2.6.2, as far as it could be judged.",
        "Nothing can be said of 2.6.2: SOT.",
    ]


def test_a_failing_cell_with_no_stored_failure_is_not_called_right():
    bare = replace(cell("3.3.1", "sot", "crash"), failures=())
    assert list(verdict([cell("3.3.1", "ast"), bare]))[-1] == "Nothing can be said of 3.3.1: SOT."


def test_a_saved_model_has_nothing_to_be_right_against():
    saved = ModelCase(Target("model", saved=True), Check.SAVED_MODEL)
    cells = [replace(cell("3.3.1", "predictor"), case=saved)]
    assert list(verdict(cells)) == ["This saved model runs on 3.3.1, and no result differs."]


def test_the_other_front_end_is_tried_as_it_ships_and_a_script_keeps_paddles_flags(tmp_path):
    old = replace(environment("2.6.2"), variables=(("FLAGS_check_nan_inf", "1"), ("TOKEN", "x")))
    with Laboratory([Request(old.id, old, "")], Exchange(tmp_path), as_shipped=True) as lab:
        answer = lab.run(ScriptCase(()), Place(old.id, Mode.SOT)).answer
    assert "pt IR" in answer["versions"]
    assert answer["variables"]["FLAGS_check_nan_inf"] == "1"
    assert "TOKEN" not in answer["variables"]


def test_a_script_holds_no_variable_but_paddles(run, tmp_path):
    (tmp_path / "net.py").write_text(MODEL)
    variables = ["--env", "TOKEN=secret", "--env", "FLAGS_call_stack_level=1"]
    ran = run("check", *WRONG, *variables, cwd=tmp_path)
    script = (ran.out / "repro" / "ast-mismatch.py").read_text()
    assert 'os.environ["FLAGS_call_stack_level"] = "1"' in script
    assert "secret" not in script
    assert str(tmp_path) not in script


def test_an_interrupted_diagnosis_keeps_its_finding(tmp_path):
    (tmp_path / "net.py").write_text(MODEL)
    command = [sys.executable, "-m", "paddlegrid", "check", *WRONG]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(command, cwd=tmp_path, **pipes) as check:
        next(line for line in check.stdout if line.startswith("Looking into it"))
        check.send_signal(signal.SIGINT)
        rest = check.stdout.read()
    assert "wrong result  3.3.1: AST." in rest
    assert "The diagnosis was interrupted" in rest
    assert "Traceback" not in rest
    assert check.returncode == 130


def test_a_saved_model_is_checked_on_the_old_release_alone(run, tmp_path):
    old = environment("2.6.2")
    saving = (
        "import paddle; spec = [paddle.static.InputSpec([None, 4], name='x')]\n"
        f"paddle.jit.save(paddle.nn.Linear(4, 2), {str(tmp_path / 'model')!r}, spec)"
    )
    with Laboratory([Request(old.id, old, "")], Exchange(tmp_path)) as lab:
        assert not lab.run(ScriptCase((("test", saving),)), Place(old.id, Mode.AST)).failures
    words = ["--paddle", "2.6.2", "--mode", "predictor,sot", "--no-measure"]
    ran = run("check", tmp_path / "model", *words)
    assert "the inputs are made up, the first being x=float32[" in ran.output
    assert ran.code == 0


def test_an_upgrade_is_compared_with_the_old_release_as_it_ships(tmp_path, command, visit):
    row = "test_model.py::test_inference"
    session(tmp_path, {row: {"ast": "pass"}}, "2.6.2", "legacy")
    session(tmp_path, {row: {"sot": "pass"}}, "2.6.2", "pt")
    session(tmp_path, {row: {"ast": "pass", "sot": "mismatch"}})
    finish(tmp_path)
    for old in ("2.6.2", "cpu-2.6.2-legacy"):
        code, said = command("diff", old, "3.3.1", "--in", tmp_path)
        assert (code, said.splitlines()[0]) == (1, "Regressed. Cells: regressions 1, unchanged 1.")
    page = visit(tmp_path, view="upgrade")
    assert page.locator("#broken h2").inner_text() == "Newly fails: 1 test, 1 cell"


def test_no_fix_is_proved_on_a_flaky_cell(run, tmp_path):
    (tmp_path / "net.py").write_text(MODEL + ONCE)
    ran = run("check", "net.py:once", *WRONG[1:], cwd=tmp_path)
    assert "AST fails at times" in ran.output
    assert "tried: right" not in ran.output
    assert ran.code == 1
