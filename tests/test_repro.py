"""`repro`'s scripts fail as their cells do, and pass once the fault is gone."""

import json
import re
import statistics
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest

from paddlegrid.grid.model import Cell, Column, Row, load_grid
from paddlegrid.grid.render.script import script, script_of
from paddlegrid.grid.render.script.errors import NotAloneError
from paddlegrid.grid.render.script.flags import flags_of
from paddlegrid.grid.render.script.opening import OPENING
from paddlegrid.grid.render.script.outcome import Script, outcome
from paddlegrid.matrix.environments import environment
from paddlegrid.matrix.installs import installed
from paddlegrid.matrix.variables import paddle_variables
from paddlegrid.schema.modes import Mode
from paddlegrid.schema.results import Aspect, Failure, Kind, Stage, Status

HERE = Path(__file__).parent
SHAPES = HERE / "planted" / "test_shapes.py"
NAMES = [
    name for name in re.findall(r"def (test_\w+)", SHAPES.read_text()) if "refused" not in name
]
PLANT = "return ProgramTranslator().enable_to_static"


def run_scripts(texts, folder, release="3.3.1"):
    """The exit code and the output of each, in plain Paddle."""
    files = [folder / f"script{number}.py" for number in range(len(texts))]
    for file, text in zip(files, texts, strict=True):
        file.write_text(text, encoding="utf-8")
    with installed(environment(release, "", "cpu", "", ())) as venv:
        done = subprocess.run(
            [venv.python, HERE / "forks.py", *files],
            env=venv.variables(Mode.AST, folder, harness=False),
            cwd=folder,
            stdout=subprocess.PIPE,
            check=True,
        )
    codes = json.loads(done.stdout)
    return [(c, Path(f"{f}.log").read_text(), f.name) for c, f in zip(codes, files, strict=True)]


def cells_of(ran, name):
    cells = [it for it in load_grid(ran.out).cells() if re.search(rf"::{name}\b", it[0].id)]
    assert cells, ran.output
    return cells


def text_of(ran, name):
    return script(*cells_of(ran, name)[0])


@pytest.fixture(scope="module")
def shapes(run):
    return run("run", SHAPES, "--workers", 0)


@pytest.fixture(scope="module")
def endings(shapes, tmp_path_factory):
    """For each test's cells: the script, and how it ended with its fault and without."""
    cells = [(name, it) for name in NAMES for it in cells_of(shapes, name)]
    scripts = [script_of(*it) for _, it in cells]
    texts = [t for one in scripts for t in (one.text, one.text.replace(PLANT, "return False"))]
    ran = iter(run_scripts(texts, tmp_path_factory.mktemp("scripts")))
    found = {name: [] for name in NAMES}
    for (name, (_, _, cell)), one in zip(cells, scripts, strict=True):
        found[name].append((cell, one, next(ran), next(ran)))
    return found


@pytest.mark.parametrize("name", NAMES)
def test_a_script_fails_as_its_cell_does_and_only_for_that_fault(endings, name):
    for cell, one, (code, output, file), (mended, mended_output, _) in endings[name]:
        assert outcome(one, cell, file, code, output)[0], one.text + output
        assert mended == 0, one.text + mended_output
        assert re.match(OPENING, one.text)
        assert not re.search(r"import .*(paddlegrid|pytest|plant)\b", one.text)


def test_a_script_has_the_tests_own_options(shapes):
    assert "rtol=0.01, atol=0.125)" in text_of(shapes, "test_with_its_own_tolerance")
    assert "expected = np.array(X * gain)" in text_of(shapes, "test_eager_is_not_as_expected")
    assert "InputSpec([None])" in text_of(shapes, "test_with_an_input_spec")


def test_a_script_has_only_the_calls_that_it_needs(shapes):
    crash = text_of(shapes, "test_a_crash_in_the_second_comparison")
    assert "[-1.5, 2.25, -3.75]" in crash
    assert not re.search(r"def right|eager =|assert", crash)
    assert "for _ in range(50):" in text_of(shapes, "test_many_equal_calls")
    assert text_of(shapes, "test_a_part_of_the_result").count("assert") == 1


def test_a_recipe_stays_small(shapes):
    for name in ("test_a_large_input", "test_many_equal_calls"):
        assert len(json.dumps(cells_of(shapes, name)[0][2].details["recipe"])) < 1500


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("test_refused_for_a_fixture_of_pytests", "it needs the fixture monkeypatch"),
        ("test_refused_for_another_package", "it imports msgspec"),
    ],
)
def test_what_cannot_stand_alone_is_refused(shapes, command, name, reason):
    code, said = command("repro", name, "--in", shapes.out)
    assert (code, reason in said) == (2, True)


def test_users_text_stays_text(shapes):
    row, column, cell = cells_of(shapes, "test_parametrized")[0]
    value = "a'\"\n\\\u2028 é"
    column = replace(column, env=(f"class={value}",))
    text = script(row, column, replace(cell, message="wrong\rraise SystemExit\x0craise"))
    setting = {}
    lines = text.encode().split(b"\nimport numpy")[0].replace(b"import os\n", b"")
    exec(compile(lines, "script", "exec"), {"os": type("os", (), {"environ": setting})})
    assert setting == {"class": value}


@pytest.mark.parametrize(
    "damage",
    [{"test": []}, {"test": ["absent"]}, {"source": "def ("}, {"comparison": {"number": "1"}}],
)
def test_a_damaged_recipe_is_refused(shapes, damage):
    row, column, cell = cells_of(shapes, "test_a_global")[0]
    with pytest.raises(NotAloneError):
        script(row, column, replace(cell, details={"recipe": cell.details["recipe"] | damage}))


def test_repro_says_when_the_script_does_not_fail(shapes, command, tmp_path):
    grid = (shapes.out / "grid.json").read_text()
    (tmp_path / "grid.json").write_text(grid.replace(PLANT, "return False"))
    code, said = command("repro", "test_a_global", "--in", tmp_path)
    assert (code, "does NOT fail in the same way" in said) == (1, True)
    (mine := tmp_path / "mine.py").write_text("# My own script\n")
    code, _ = command("repro", "test_a_global", "--in", tmp_path, "--out", mine)
    assert (code, mine.read_text()) == (2, "# My own script\n")


def test_a_shrunk_script_has_only_what_the_fault_needs(shapes, command):
    code, said = command("repro", "test_a_global", "--shrink", "--in", shapes.out)
    assert (code, "fails in the same way" in said) == (0, True), said
    assert "converted()" in said
    assert "x * 2" not in said


def test_a_cell_of_format_1_runs_again(command, tmp_path):
    folder = HERE / "stored" / "format-1"
    with pytest.raises(NotAloneError, match="stored without its inputs"):
        script(*next(it for it in load_grid(folder).cells() if it[2].status.failed))
    code, said = command("repro", "test_else", "saved", "--in", folder, "--out", tmp_path / "a.py")
    assert (code, "fails in the same way" in said) == (0, True), said
    assert "paddle.jit.load" in (tmp_path / "a.py").read_text()


def test_real_faults_give_short_scripts_that_pass_on_a_release_with_the_fix(run, tmp_path):
    rows = "test_else_runs_after_the_loop or test_no_grad_block or test_api[paddle.Tensor.add_]"
    ran = run(
        "run", "--full", "--paddle", "2.6.2", "--mode", "ast", "--workers", 0, "--", "-k", rows
    )
    cells = {it[0].id.partition("::")[2]: it for it in load_grid(ran.out).cells()}
    scripts = {name: script_of(*it) for name, it in cells.items() if it[2].status.failed}
    assert len(scripts) == 3, ran.output
    texts = [one.text for one in scripts.values()]
    assert statistics.median(text.count("\n") for text in texts) <= 25
    for name, (code, output, file) in zip(
        scripts, run_scripts(texts, tmp_path, "2.6.2"), strict=True
    ):
        assert outcome(scripts[name], cells[name][2], file, code, output)[0], output
    (folder := tmp_path / "new").mkdir()
    assert run_scripts([scripts["test_no_grad_block"].text], folder)[0][0] == 0


def raised(line, words, inner=""):
    frames = f'  File "/tmp/repro.py", line {line}, in <module>\n    code\n'
    frames += inner and f'  File "{inner}", line 3, in f\n    code\n'
    return f"Traceback (most recent call last):\n{frames}{words}\n"


WRONG = Failure(Status.MISMATCH, Stage.RUN, Kind.VALUE, aspect=Aspect.RESULT)
ERROR = Failure(Status.ERROR, Stage.RUN, Kind.RAISED, error="TypeError: it takes no tensor of 3")
CRASH = Failure(Status.CRASH, Stage.RUN, Kind.SIGNAL)


@pytest.mark.parametrize(
    ("failure", "code", "output", "alike"),
    [
        (WRONG, 1, raised(9, "AssertionError: no", "/numpy/testing/utils.py"), True),
        (WRONG, 1, raised(9, "TypeError: no"), False),
        (WRONG, 1, raised(7, "AssertionError"), False),
        (WRONG, 1, raised(9, "AssertionError", "/paddle/tensor/math.py"), False),
        (WRONG, 1, raised(9, "AssertionError", "/tmp/repro.py"), False),
        (WRONG, -11, "", False),
        (ERROR, 1, raised(9, "TypeError: it takes no tensor of 4"), True),
        (ERROR, 1, raised(7, "TypeError: it takes no tensor of 3"), False),
        (ERROR, 1, "it takes no tensor of 3\n" + raised(9, "NameError: x"), False),
        (ERROR, 1, raised(9, "TypeError: it takes no list"), False),
        (CRASH, -11, "", True),
        (CRASH, 1, raised(9, "NameError: x"), False),
        (CRASH, 1, "SyntaxError: invalid syntax", False),
        (CRASH, None, "", False),
    ],
)
def test_only_the_same_failure_on_the_right_line_counts(failure, code, output, alike):
    cell = Cell(failure.status, failures=(failure,))
    assert outcome(Script("", frozenset({9})), cell, "repro.py", code, output)[0] is alike


@pytest.mark.parametrize(
    ("setting", "mode", "code", "flags"),
    [
        ("cpu 3.3.1 pir", "ast", "to_static(f, full_graph=True)", ""),
        ("cpu 3.3.1 pir", "ast", "to_static(f)", "ENABLE_FALL_BACK"),
        ("cpu 3.3.1 pir", "sot", "to_static(f, full_graph=False)", "MIN_GRAPH_SIZE"),
        ("cpu 3.3.1 pir", "onednn", "config.enable_mkldnn()", "DNNL_MAX_CPU_ISA"),
        ("cpu 3.3.1 legacy", "saved", "", "FLAGS_enable_pir_api FLAGS_enable_pir_with_pt_in_dy2st"),
        ("cpu 2.6.2 legacy", "saved", "", ""),
        ("cpu 2.6.2 pir", "static", "", "FLAGS_enable_pir_api"),
    ],
)
def test_a_script_sets_only_the_flags_that_matter(setting, mode, code, flags):
    device, release, ir = setting.split()
    variables = paddle_variables(device, ir, Mode(mode).front, bundled=True)
    facts = {"variables": " ".join(map("=".join, variables.items()))}
    column = Column("", device, release, ir, Mode(mode), facts=facts)
    assert " ".join(flags_of(column, code)) == flags


def test_a_passing_cell_has_no_script():
    column = Column("", "cpu", "3.3.1", "pir", Mode.AST)
    with pytest.raises(NotAloneError, match="does not fail"):
        script(Row("test_a.py::test_a", {}), column, Cell(Status.PASS))


def test_eagers_result_is_safe_from_a_mode_that_overwrites_the_argument(run, command, tmp_path):
    (tmp_path / "test_alias.py").write_text(
        "import numpy as np\n"
        "def subject(x):\n    c = x\n    if x[0] > 0:\n        c = x\n    return x, c * 2\n"
        "def test_alias(parity):\n    parity(subject, np.float32([2, 1]), grad=False)\n"
    )
    ran = run("run", tmp_path, "--mode", "ast", "--workers", 0)
    assert list(ran.statuses().values()) == ["mismatch"]
    code, output = command("repro", "test_alias", "--in", ran.out)
    assert code == 0, output
