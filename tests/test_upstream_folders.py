"""Files in the style of Paddle's own folders must get the rows and outcomes that unittest gives."""

from pathlib import Path

import pytest

PLANTED = Path(__file__).with_name("planted")
ALONE = ["--workers", "0"]


def test_upstream_files_run_unchanged(run):
    cells = run("run", PLANTED / "test_upstream.py").cells()
    assert cells.pop(("TestInherited::test_pass_in_a_program", "3.3.1-pir-eager")).status == "pass"
    assert len(cells) == 2 * (3 + 8 + 4 + 1)
    for (name, column), cell in cells.items():
        wanted = name.partition("::")[2].split("_")[1 if column.endswith("ast") else 2]
        assert cell.status == wanted, f"{name} {column}: {cell.message}"
    assert "only in AST" in cells["TestInherited::test_pass_skipped", "3.3.1-pir-sot"].message


HELPER = """
import a_module_of_another_release

DEFAULT_IR_MODE = IrMode.LEGACY_IR | IrMode.PT
DISABLED_IR_TEST_FILES = {IrMode.LEGACY_IR: ["test_left_out"]}
VALID_MODES = [(ToStaticMode.AST, IrMode.LEGACY_IR), (ToStaticMode.AST, IrMode.PIR)]
DISABLED_OTHER_TEST_FILES = {OtherMode.NEW: []}

def test_new_ir_only(fn):
    return set_ir_mode(IrMode.PIR)(fn)
"""
BESIDE_IT = """
from dygraph_to_static_utils import Dy2StTestBase, test_new_ir_only

class TestIt(Dy2StTestBase):
    def test_by_default(self):
        self.fail()

    @test_new_ir_only
    def test_on_pir(self):
        self.fail()

def test_no_such_fixture(x):
    print(x)

def test_gives_a_value():
    return 1
"""


def test_the_helper_beside_the_tests_decides_where_they_run(run, tmp_path):
    (tmp_path / "dygraph_to_static_utils.py").write_text(HELPER)
    (tmp_path / "test_it.py").write_text(BESIDE_IT)
    (tmp_path / "test_left_out.py").write_text(BESIDE_IT.replace("TestIt", "TestLeftOut"))
    ran = run("run", tmp_path, "--paddle", "2.6.2", "--paddle", "3.3.1", "--mode", "ast", *ALONE)
    assert len(ran.cells()) == 8
    assert set(run("run", tmp_path, "--mode", "sot", *ALONE).statuses().values()) == {"skipped"}
    assert {key for key, status in ran.statuses().items() if status != "skipped"} == {
        ("TestIt::test_by_default", "2.6.2-legacy-eager"),
        ("TestIt::test_on_pir", "3.3.1-pir-eager"),
        ("TestLeftOut::test_on_pir", "3.3.1-pir-eager"),
    }
    assert "only in LEGACY_IR|PT" in ran.cells()["TestIt::test_by_default", "3.3.1-pir-ast"].message


MIXED = """
import unittest
from paddle.pir_utils import test_with_pir_api

def test_cast(x):
    return x + 1

def test_lacks_a_plugin(mocker):
    assert mocker

def test_returns_by_mistake():
    return 1 / 0

class TestCast(unittest.TestCase):
    def test_it(self):
        self.assertEqual(test_cast(1), 2)
"""


def test_a_file_that_pytest_may_run_too_loses_no_test(run, tmp_path):
    (tmp_path / "test_mixed.py").write_text(MIXED)
    ran = run("run", tmp_path, "--paddle", "2.6.2", "--mode", "ast", *ALONE)
    assert {name: status for (name, _), status in ran.statuses().items()} == {
        "TestCast::test_it": "pass",
        "test_lacks_a_plugin": "inconclusive",
        "test_returns_by_mistake": "error",
    }


CHOOSES = """
import os
import paddle
from paddle.jit.sot import symbolic_translate

def defines_a_class(x):
    class Local:
        pass
    return x + 1

def doubled(x):
    return x * 2

def test_sot_gives_up():
    assert symbolic_translate(defines_a_class)(paddle.ones([1])) == 2

def test_ast_is_wrong():
    assert paddle.jit.to_static(doubled, full_graph=True)(paddle.ones([1])) == 3

def test_ast_is_wrong_by_default_only():
    paddle.jit.to_static(doubled, full_graph=True)(paddle.ones([1]))
    assert os.environ["ENABLE_FALL_BACK"] == "False"
"""


@pytest.mark.parametrize(
    ("words", "statuses"),
    [
        ([], "mismatch skipped pass mismatch skipped fallback"),
        (["--env", "STRICT_MODE=True", *ALONE], "mismatch skipped pass mismatch skipped error"),
        (["--env", "STRICT_MODE=True", "--mode", "ast", *ALONE], "mismatch pass error"),
    ],
)
def test_a_failure_shows_in_the_front_end_that_ran_and_is_never_lost(
    run, tmp_path, words, statuses
):
    (tmp_path / "test_it.py").write_text(CHOOSES)
    assert " ".join(run("run", tmp_path, *words).statuses().values()) == statuses
