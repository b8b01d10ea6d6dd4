"""An environment of the user's, packages that are added, variables, and use with no session."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from paddlegrid.grid.model import load_grid

ROOT = Path(__file__).parents[1]
UV = [sys.executable, "-m", "uv", "--quiet"]
QUICK = ["--mode", "ast", "--workers", "0"]


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    """It has Paddle, paddlegrid and the oldest pytest that works, and lacks xdist and greenlet."""
    folder = tmp_path_factory.mktemp("their environment")
    subprocess.run([*UV, "venv", "--python", sys.executable, folder], check=True)
    wanted = ["paddlepaddle==3.3.1", "numpy==2.3.*", "setuptools", "pytest==8.0.0", ROOT]
    subprocess.run([*UV, "pip", "install", "-p", folder / "bin/python", *wanted], check=True)
    return folder / "bin/python"


@pytest.fixture(scope="module")
def plainly(python, tmp_path_factory):
    """Runs that Python as its owner would, apart from where bytecode goes."""
    variables = os.environ | {"PYTHONPYCACHEPREFIX": str(tmp_path_factory.mktemp("bytecode"))}

    def plainly(*words, cwd):
        done = subprocess.run(
            [python, *words], cwd=cwd, env=variables, capture_output=True, text=True
        )
        return done.returncode, done.stdout or done.stderr

    return plainly


def contents(folder):
    return {file: file.lstat().st_mtime_ns for file in folder.rglob("*")}


IN_THEIRS = """
import sys
import numpy as np

def plus_one(x):
    return x + 1

def test_where():
    assert sys.executable == {python!r}

def test_it(parity):
    parity(plus_one, np.ones(2, "float32"))
"""


def test_their_environment_is_used_and_left_as_it_is(run, command, python, tmp_path):
    (tmp_path / "test_it.py").write_text(IN_THEIRS.format(python=str(python)))
    before = contents(python.parents[1])
    ran = run("run", tmp_path, "--paddle", python, "--mode", "ast,saved", "--with", "six")
    found = {(name, key.rpartition("-")[2]): one for (name, key), one in ran.statuses().items()}
    assert found == {
        ("test_where", "eager"): "pass",
        ("test_it", "ast"): "pass",
        ("test_it", "saved"): "mismatch",
    }
    column = load_grid(ran.out).columns[0]
    assert re.fullmatch(r"cpu 3\.3\.1 pir env\w{8} ast", column.label)
    assert (column.facts["pytest"], column.remarks) == ("8.0.0", (f"ran in {python}",))
    assert command("repro", "test_it", "--in", ran.out)[0] == 0
    assert command("diff", "env", "env", "--in", ran.out)[0] == 0
    assert contents(python.parents[1]) == before


def test_the_bundled_suite_runs_from_inside_that_environment(plainly, python, tmp_path):
    """Its cases then lie in `site-packages/paddlegrid`, and are neither Paddle's nor a library."""
    words = ["-m", "paddlegrid", "run", "--paddle", python, *QUICK, "--"]
    code, said = plainly(*words, "test_print.py", "test_classes.py", cwd=tmp_path)
    assert code == 0, said


def test_a_model_is_checked_across_their_environment_and_a_release(run, python):
    target = f"{ROOT}/tests/planted/models.py:sound"
    words = ["--paddle", python.parents[1], "--paddle", "3.3.1", "--mode", "eager,saved"]
    ran = run("check", target, "--input", "2x3x8x8", *words, "--workers", 0)
    assert (ran.code, len(ran.cells()), set(ran.statuses().values())) == (0, 5, {"pass"})


@pytest.mark.parametrize(
    ("words", "named"),
    [
        (["--paddle", sys.executable], "Paddle is not installed"),
        (["--paddle", "absent/bin/python"], "no program absent/bin/python"),
        (["--paddle", "/bin/true"], "does not work as a Python"),
        (["--with", "requirements.txt"], "no such file"),
        (["--env", "STRICT_MODE"], "NAME=VALUE"),
        (["--env", "FLAGS_enable_pir_api=0"], "--ir"),
        (["--env", "MIN_GRAPH_SIZE=5"], "--mode"),
        (["--env", "PYTHONOPTIMIZE=1"], "what the column means"),
        (["--env", "FLAGS_use_mkldnn=1"], "what the column means"),
    ],
)
def test_wrong_use_is_named_before_anything_runs(command, tmp_path, words, named):
    code, said = command("run", *words, "--out", tmp_path / "out")
    assert (code, named in said, (tmp_path / "out").exists()) == (2, True, False)


READS_A_VARIABLE = """
import os

def test_first():
    assert os.environ["STRICT_MODE"] != 'a "b"'

def test_second():
    assert os.environ["STRICT_MODE"]
"""


def test_a_variable_is_recorded_and_never_shares_a_column(run, command, tmp_path):
    (tmp_path / "test_it.py").write_text(READS_A_VARIABLE)
    first = run("run", tmp_path, *QUICK, "--env", 'STRICT_MODE=a "b"')
    assert list(first.statuses().values()) == ["mismatch", "pass"]
    assert """--env 'STRICT_MODE=a "b"'""" in first.output
    assert command("repro", "test_first", "--in", first.out)[0] == 0
    words = ["--env", "STRICT_MODE=c", "--resume", "--", "-k", "first"]
    run("run", tmp_path, *QUICK, *words, out=first.out)
    found = [(row.id[12:], column.env) for row, column, _ in load_grid(first.out).cells()]
    assert found == [("test_first", ("STRICT_MODE=c",)), ("test_second", ('STRICT_MODE=a "b"',))]


def library(folder, version, *needs):
    (folder / "their_library").mkdir(parents=True, exist_ok=True)
    (folder / "their_library/__init__.py").write_text(f"VERSION = {version}")
    project = f'[project]\nname = "their-library"\nversion = "1"\ndependencies = {list(needs)}\n'
    if not (folder / "pyproject.toml").exists():
        (folder / "pyproject.toml").write_text(project)


def with_file(run, folder, check):
    (folder / "test_it.py").write_text(f"import numpy, their_library\ndef test_it():\n {check}")
    ran = run("run", "test_it.py", *QUICK, "--with", "requirements.txt", cwd=folder)
    assert ran.code == 0, ran.output
    return ran


def test_a_requirements_file_adds_to_paddle_and_may_move_numpy(run, tmp_path):
    library(tmp_path / "lib", 1, "numpy<2", "paddlepaddle<3", "paddlegrid")
    text = "# Saved on Windows\r\npaddlepaddle-gpu==2.6.1\r\n./lib\r\n-r more.txt\r\n"
    (tmp_path / "requirements.txt").write_text(text, encoding="utf-8-sig")
    (tmp_path / "more.txt").write_text("")
    ran = with_file(run, tmp_path, "assert numpy.__version__ < '2'")
    (column,) = load_grid(ran.out).columns
    assert (column.label, column.numpy) == ("cpu 3.3.1 pir numpy1.26 eager", "1.26.4")
    assert "numpy 1.26.4 in place of 2.3" in column.remarks[0]
    assert "adding" not in with_file(run, tmp_path, "assert their_library.VERSION == 1").output
    library(tmp_path / "lib", 2)
    with_file(run, tmp_path, "assert their_library.VERSION == 2")
    (tmp_path / "more.txt").write_text("six")
    assert "installing paddle" not in with_file(run, tmp_path, "import six").output


def test_an_editable_project_is_imported_where_it_lies(run, tmp_path):
    library(tmp_path / "lib", 1)
    (tmp_path / "requirements.txt").write_text("-e ./lib")
    with_file(run, tmp_path, f"assert their_library.__file__.startswith({str(tmp_path)!r})")


def test_a_package_that_was_built_for_numpy_1_gets_it(run, tmp_path):
    (tmp_path / "test_it.py").write_text("def test_it():\n    import cftime")
    ran = run("run", tmp_path, *QUICK, "--with", "cftime==1.6.2")
    assert (ran.code, load_grid(ran.out).columns[0].variant) == (0, "numpy1.26"), ran.output


def test_plain_pytest_runs_every_default_mode(plainly):
    words = ["-m", "pytest", "-p", "no:cacheprovider", "--strict-markers", "-rA", "-q"]
    _, said = plainly(*words, "plain_parity.py", cwd=ROOT / "tests/planted")
    found = re.findall(r"(?m)^(PASSED|FAILED) plain_parity.py::test_([a-z]+)", said)
    assert len(found) == 8, said
    assert all(outcome.lower() == wanted for outcome, wanted in found), said
    assert re.search(r"AssertionError: mismatch in saved\n.* call 1, output 1: 2 of 2 values", said)


SCRIPT = """
import numpy as np
import paddlegrid

def halve(x):
    return x / 2

print(*paddlegrid.assert_parity(halve, np.float32([8])).items())
paddlegrid.assert_parity(halve, np.float32([8]), expected=[5], modes="AST")
"""


def test_a_script_needs_no_pytest(plainly, tmp_path):
    catching = "import atexit, sys\natexit.register(lambda: print('pytest' in sys.modules))\n"
    (tmp_path / "script.py").write_text(catching + SCRIPT)
    code, said = plainly("script.py", cwd=tmp_path)
    modes = re.findall(r"\('(\w+)', 'pass'\)", said)
    assert modes == ["ast", "sot", "saved", "predictor", "onednn"]
    assert (code, said.split()[-1]) == (1, "False")


UNAWARE = """
import sys
import pytest

def test_nothing_is_loaded(pytestconfig):
    assert pytestconfig.pluginmanager.has_plugin("paddlegrid")
    assert not {"paddle", "numpy", "msgspec", "nox"} & sys.modules.keys()
    assert not [mark for mark in pytestconfig.getini("markers") if mark.startswith("gpu")]
"""


def test_a_run_that_does_not_use_it_is_not_altered(plainly, tmp_path):
    (tmp_path / "test_it.py").write_text(UNAWARE)
    code, said = plainly("-m", "pytest", cwd=tmp_path)
    assert code == 0, said
