"""A user's own pytest suite must get the outcomes that their own pytest gives."""

import re
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from paddlegrid.app.fingerprint import fingerprint, suite_of
from paddlegrid.grid.model import load_grid
from paddlegrid.matrix.environments import environment
from paddlegrid.matrix.request import Request

PROJECT = Path(__file__).with_name("planted") / "project"
NAMES = re.findall(r"def (test_\w+)", (PROJECT / "tests/test_outcomes.py").read_text())
PLUGINS = ["pytest-cov", "pytest-rerunfailures", "pytest-timeout"]
QUICK = ["--mode", "ast", "--workers", "0"]


@pytest.fixture(scope="module")
def project(run, tmp_path_factory):
    folder = shutil.copytree(PROJECT, tmp_path_factory.mktemp("theirs") / "project")
    (folder / "requirements.txt").write_text("\n".join(PLUGINS))
    words = ["--with", "requirements.txt", "--mode", "ast,sot,saved"]
    return folder, run("run", "tests", *words, cwd=folder)


@pytest.mark.parametrize("name", NAMES)
def test_a_test_has_the_status_that_its_name_gives(project, name):
    cells = [c for (test, _), c in project[1].cells().items() if re.search(rf"\b{name}\b", test)]
    assert {cell.status for cell in cells} == {name.split("_")[1]}, cells


def test_the_projects_settings_decide_what_is_collected(project):
    rows = [row.id for row in load_grid(project[1].out).rows]
    assert [row for row in rows if not row.startswith("test_outcomes.py")] == [
        "check_more.py::test_in_a_file_that_python_files_names",
        "check_more.py::test_marked_xfail",
    ]


def test_an_xfail_mark_applies_to_each_mode_of_a_comparison(project):
    cells = project[1].cells()
    assert cells["test_marked_xfail", "3.3.1-pir-saved"].message == "xfail: jit.save drops it"
    assert cells["test_marked_xfail", "3.3.1-pir-ast"].status == "pass"


def test_the_projects_own_reports_are_left_alone(project):
    left = {file.name for file in project[0].iterdir()} - {file.name for file in PROJECT.iterdir()}
    assert left == {"requirements.txt"}


def test_diff_does_not_call_an_assertion_a_wrong_result(run, command, tmp_path):
    (tmp_path / "test_it.py").write_text("import os\ndef test_it():\n    assert not os.getenv('X')")
    old, new = (run("run", tmp_path, *QUICK, "--env", f"X={value}") for value in ("", "1"))
    code, said = command("diff", old.out, new.out)
    assert (code, "own failed assertion" in said, "wrong result" in said) == (1, True, False)


FINE = "def test_fine():\n    pass\n"
BROKEN = {
    "test_absent.py": ("import absent_package", "error", "No module named 'absent_package'"),
    "test_syntax.py": ("x = (", "error", "in test_syntax.py, line 1"),
    "test_exits.py": ("raise SystemExit(3)", "error", "SystemExit: 3"),
    "test_aborts.py": ("import os\nos.abort()", "crash", "it ends the process"),
    "below/conftest.py": ("import paddle.fluid", "error", "No module named 'paddle.fluid'"),
}


def test_a_file_that_cannot_be_imported_fails_and_can_be_accepted(run, command, tmp_path):
    (suite := tmp_path / "suite").joinpath("below").mkdir(parents=True)
    for name in (*BROKEN, "test_fine.py", "below/test_below.py"):
        (suite / name).write_text("" if "conftest" in name else FINE)
    before = run("run", suite, *QUICK)
    shutil.copytree(before.out, out := tmp_path / "out")
    for name, (text, _, _) in BROKEN.items():
        (suite / name).write_text(text)
    ran = run("run", suite, "--mode", "ast", "--workers", "2", out=out)
    cells = {name: cell for (name, _), cell in ran.cells().items()}
    assert (ran.code, len(load_grid(out).rows), cells["test_fine"].status) == (1, 6, "pass")
    for name, (_, status, words) in BROKEN.items():
        assert (cells[name].status, words in cells[name].message) == (status, True)
    code, said = command("diff", before.out, out)
    assert (code, "regressions 5" in said, "conftest.py cannot be imported" in said) == (1, 1, 1)
    assert command("diff", out, out)[0] == command("accept", out)[0] == 0
    assert run("run", suite, *QUICK, out=out).code == 0
    for name in BROKEN:
        (suite / name).write_text("")
    assert run("run", suite, *QUICK, out=out).output.count("known failure now passes") == 5
    assert (command("accept", out)[0], (suite / "known.toml").read_text().strip()) == (0, "")


def test_a_broken_conftest_above_the_tests_is_a_row(run, tmp_path):
    (tmp_path / "tests").mkdir()
    (tmp_path / "tests/test_it.py").write_text(FINE)
    (tmp_path / "conftest.py").write_text("import paddle.fluid")
    ran = run("run", "tests/test_it.py::test_fine", *QUICK, cwd=tmp_path)
    assert (ran.code, ran.statuses()) == (1, {("../conftest.py", "3.3.1-pir-eager"): "error"})


def test_a_setting_that_calls_no_test_gives_no_pass(run, tmp_path):
    (tmp_path / "pytest.ini").write_text("[pytest]\naddopts = --setup-only")
    (tmp_path / "test_it.py").write_text(FINE)
    assert list(run("run", tmp_path, *QUICK).statuses().values()) == ["inconclusive"]


def test_resume_sees_an_edit_to_the_projects_settings(run, tmp_path):
    (tmp_path / "tests").mkdir()
    (tmp_path / "tests/test_it.py").write_text("import warnings\ndef test_it(): warnings.warn('x')")
    first = run("run", "tests", *QUICK, cwd=tmp_path)
    (tmp_path / "pytest.ini").write_text("[pytest]\nfilterwarnings = error")
    assert (
        first.code,
        run("run", "tests", *QUICK, "--resume", cwd=tmp_path, out=first.out).code,
    ) == (0, 1)


def test_resume_tells_a_file_of_settings_from_a_test(tmp_path):
    for name in ("a.ini", "b.ini", "test_a.py"):
        (tmp_path / name).touch()
    request = Request("", environment("3.3.1"), "", cwd=tmp_path, paths=(str(tmp_path),))

    def options(*words):
        asked = replace(request, pytest_args=words)
        return fingerprint(asked, suite_of(asked), [], [])["the options"]

    assert options("-c", "a.ini") == options("-c", "a.ini", "test_a.py") != options("-c", "b.ini")


def test_a_conftest_that_switches_to_static_mode_holds(run, tmp_path):
    (tmp_path / "conftest.py").write_text("import paddle\npaddle.enable_static()")
    (tmp_path / "test_it.py").write_text(
        "import paddle\ndef test_it():\n    assert not paddle.in_dynamic_mode()"
    )
    assert list(run("run", tmp_path, *QUICK).statuses().values()) == ["pass"]
