"""What `paddlegrid check` says of a fault: where it is, its cause, its fixes and its script."""

import math
import re
import subprocess
import time
from pathlib import Path

import pytest

from paddlegrid.app.lab import Laboratory
from paddlegrid.app.peers import Exchange
from paddlegrid.diagnose.faults import Fault
from paddlegrid.diagnose.locating import Search
from paddlegrid.diagnose.several import searches
from paddlegrid.diagnose.where import where_of
from paddlegrid.matrix.environments import environment
from paddlegrid.matrix.installs import installed
from paddlegrid.matrix.request import Request
from paddlegrid.schema.cases import Check, ModelCase, Stretch, Target
from paddlegrid.schema.modes import Mode
from paddlegrid.schema.results import Failure, Frame, Kind, Stage, Status
from paddlegrid.schema.statements import Statement
from paddlegrid.schema.workloads import Place

MODELS = Path(__file__).with_name("planted") / "diagnosed.py"
LINES = MODELS.read_text().splitlines()
BOTH = ["--paddle", "2.6.2", "--paddle", "3.3.1"]
OLD, NEW = (environment(release, "", "cpu", "", ()) for release in ("2.6.2", "3.3.1"))


def line_of(code):
    (number,) = (n for n, line in enumerate(LINES, 1) if line.strip() == code)
    return f"diagnosed.py:{number}  {code}"


def check(run, name, *words):
    return run("check", f"diagnosed.py:{name}", *words, "--workers", 0, cwd=MODELS.parent)


def labelled(ran, label):
    return re.findall(rf"(?m)^  {label} +(.*)", ran.output)


def exit_code_on(wanted, script):
    with installed(wanted) as venv:
        return subprocess.run([venv.python, script], capture_output=True).returncode


@pytest.fixture(scope="module")
def maze(tmp_path_factory):
    target = Target(f"{MODELS}:Maze")
    request = Request(NEW.id, NEW, "", paths=(), peers=(NEW,), target=target)
    with Laboratory([request], Exchange(tmp_path_factory.mktemp("lab"))) as lab:
        place = Place(NEW.id, Mode.AST)
        failure = lab.run(ModelCase(target, Check.INFERENCE), place).failures[0]
        yield Fault(lab, failure, place), Stretch(target)


def test_every_planted_line_is_found_with_its_sublayer(maze):
    fault, model = maze
    wheres = [where_of(search, fault.failure) for search in searches(fault, model, math.inf)]
    found = {(where.frames[0].line, where.layer.partition(" ")[0]) for where in wheres}
    marks = ((n, line.partition("# guilty:")) for n, line in enumerate(LINES, 1))
    assert found == {(n, layer.strip()) for n, (_, mark, layer) in marks if mark}


def test_with_no_time_no_line_is_guessed(maze, monkeypatch):
    fault, model = maze
    monkeypatch.setattr(fault.lab, "deadline", time.monotonic())
    search = Search(fault)
    search.run(model)
    where = where_of(search, fault.failure)
    assert (where.frames, where.remark) == ((), "the time ran out")


def test_when_the_time_runs_out_no_one_of_several_suspects_is_named():
    caller = Frame("net.py", 30, "forward")
    statements = tuple(Statement("x = f(x)", (Frame("net.py", n, "step"), caller)) for n in (7, 9))
    search = Search(None)
    search.best = Stretch(Target("net.py:Net"), statements, stop=2)
    where = where_of(search, Failure(Status.MISMATCH, Stage.RUN, Kind.VALUE, "differs"))
    assert where.frames == (caller,)
    assert where.remark.endswith("it is between net.py:7 and net.py:9")


def test_a_new_fault_gets_its_line_its_cause_its_fixes_and_its_script(run):
    modes = ["--mode", "predictor,onednn,saved"]
    ran = check(run, "decoder", "--input", "2x3x8x8", *BOTH, *modes)
    assert "Upgrading to 3.3.1 breaks this model: the Predictor with oneDNN gives" in ran.output
    assert "wrong result  3.3.1: the Predictor with oneDNN. New: 2.6.2 is right." in ran.output
    line = line_of("return self.norm(self.up(x))")
    assert labelled(ran, "where") == [f"{line}    in 2.norm (BatchNorm2D)"]
    assert "after 2.up (Conv2DTranspose)" in ran.output
    assert labelled(ran, "cause")[0].startswith("grouped-deconv-bn: ")
    fixes = [
        re.fullmatch(r"(.*?) +tried: right, [\d.]+ ms", one) for one in labelled(ran, "(?:fix|or)")
    ]
    assert [fix[1] for fix in fixes] == [
        'config.delete_pass("conv2d_transpose_bn_fuse_pass")',
        "# Export with 2.6.2, and run that on 3.3.1.",
        "config.disable_mkldnn()",
        "pip install paddlepaddle==2.6.2",
    ]
    assert ran.statuses()["test_opens_the_export_of[2.6.2]", "3.3.1-pir-saved"] == "error"
    assert not any("[3.3.1]" in name for name, _ in ran.statuses())
    assert ran.output.count("A limit of the file formats") == 1
    (script,) = labelled(ran, "script")
    assert (exit_code_on(NEW, script), exit_code_on(OLD, script), ran.code) == (1, 0, 1)


def test_one_fault_is_one_finding_and_its_script_holds_nothing_else(run):
    ran = check(run, "Gated", *BOTH, "--mode", "ast,sot,saved", "--no-measure")
    assert "wrong result  2.6.2 and 3.3.1: AST, SOT and jit.load. Not new." in ran.output
    assert labelled(ran, "where") == [f"{line_of('y.add_(shift)')}    in gate (Gate)"]
    assert labelled(ran, "fix")[0].startswith("Not tried on this model: ")
    assert "tried: right" not in ran.output
    assert "2.6.2-pt-sot" in {column for _, column in ran.cells()}
    script = Path(labelled(ran, "script")[0]).read_text()
    assert ".add_(" in script
    assert not re.search("private_step|8127|Linear|diagnosed|paddlegrid", script)


def test_a_change_in_eager_has_a_line_and_a_script_that_the_old_release_passes(run):
    ran = check(run, "rounding", *BOTH, "--mode", "eager", "--no-measure")
    assert "other result  3.3.1: eager. New since 2.6.2." in ran.output
    assert labelled(ran, "where") == [line_of('return paddle.round(halves) * batch["x"]')]
    assert labelled(ran, "(?:fix|or)")[0].startswith("pip install paddlepaddle==2.6.2 ")
    (script,) = labelled(ran, "script")
    assert (exit_code_on(NEW, script), exit_code_on(OLD, script)) == (1, 0)


def test_a_wrong_gradient_names_the_parameter_and_the_line(run):
    ran = check(run, "Cut", "--train", "--mode", "ast", "--no-measure")
    assert "gradient of parameter first." in labelled(ran, "what")[0]
    line = line_of("hidden = hidden.detach() if converted() else hidden * 1.0")
    assert labelled(ran, "where") == [line]


def test_a_hang_has_its_stack_even_with_no_time_for_a_diagnosis(run):
    ran = check(run, "hanging", "--mode", "ast", "--timeout", "4", "--budget", "0", "--no-measure")
    assert labelled(ran, "what") == ["stopped after 4 s, in ast"]
    assert labelled(ran, "where")[0] in map(line_of, ("while converted():", "time.sleep(0.01)"))
    assert "from " + line_of('return wait_in_a_graph(batch["x"]) + 1') in ran.output
    assert labelled(ran, "fix") == ["none was found"]
