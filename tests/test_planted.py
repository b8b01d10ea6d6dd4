"""Faults planted in real Paddle programs must each get their own status."""

import os
import re
from pathlib import Path

import psutil
import pytest

from paddlegrid.grid.render.script.opening import OPENING

PLANTED = Path(__file__).with_name("planted")
EVERY_MODE = ["ast", "sot", "sot-default", "static", "saved", "predictor", "onednn"]
STRAY = {"FLAGS_planted": "1", "MIN_GRAPH_SIZE": "99", "FLAGS_enable_pir_api": "0"}


def names_in(file):
    return re.findall(r"def (test_\w+)", (PLANTED / file).read_text())


def found(ran, name):
    """The cells that hold a mode against eager on its own release."""
    own = {key: cell for key, cell in ran.cells().items() if not cell.against}
    cells = {key: cell for key, cell in own.items() if key[0].partition("[")[0] == name}
    assert cells, ran.output
    return cells


@pytest.fixture(scope="module")
def compared(run):
    files = [PLANTED / "test_comparison.py", PLANTED / "test_training.py"]
    return run("run", *files, "--paddle", "2.6.2", "--paddle", "3.3.1")


@pytest.mark.parametrize(
    "name",
    [
        n
        for f in ("test_comparison.py", "test_training.py")
        for n in names_in(f)
        if "threshold" not in n
    ],
)
def test_status_is_the_planted_one(compared, name):
    for (_, column), cell in found(compared, name).items():
        assert cell.status == name.split("_")[1], f"{column}: {cell.message}"


def test_a_mark_can_leave_out_the_cell_in_eager(compared):
    columns = {name: set() for name, _ in compared.cells()}
    for name, column in compared.cells():
        columns[name].add(column)
    assert columns["test_pass_with_no_cell_in_eager"] == {"2.6.2-legacy-ast", "3.3.1-pir-ast"}
    assert "3.3.1-pir-eager" in columns["test_pass_for_weights_that_are_also_in_containers"]


@pytest.mark.parametrize(
    ("name", "mode", "failures"),
    [
        ("mismatch_in_a_value", "ast", ["run result value", "backward gradient value"]),
        ("mismatch_in_a_value", "onednn", ["run result value"]),
        ("mismatch_in_the_dtype", "static", ["run result dtype"]),
        ("mismatch_of_zero_dim_and_one_element", "saved", ["run result shape"]),
        ("mismatch_in_the_structure", "sot", ["run result structure"]),
        ("mismatch_in_a_permuted_gradient", "sot", ["backward gradient value"]),
        ("mismatch_in_a_buffer", "ast", ["run state value"]),
        ("mismatch_in_an_input", "ast", ["run argument value"]),
        ("mismatch_with_the_expected_value", "ast", ["eager result value"]),
        ("mismatch_of_the_tests_own_assertion", "ast", ["test assertion"]),
        ("mismatch_before_a_crash", "saved", ["run result value", "test signal"]),
        (
            "mismatch_behind_an_error",
            "saved",
            ["run result value", "save raised ValueError: planted"],
        ),
        ("mismatch_in_the_running_mean_alone", "ast", ["run state value"]),
        ("error_where_eager_has_none", "ast", ["convert raised ValueError: planted"]),
        ("inconclusive_when_eager_raises", "ast", ["eager raised KeyError: 'planted'"]),
        ("inconclusive_when_all_is_nan", "ast", ["eager unjudged"]),
        ("flaky_when_a_failure_does_not_recur", "predictor", ["test signal"]),
    ],
)
def test_stage_aspect_and_kind_are_the_planted_ones(compared, name, mode, failures):
    for environment in ("2.6.2-legacy", "3.3.1-pir"):
        cell = compared.cells()[f"test_{name}", f"{environment}-{mode}"]
        assert list(dict.fromkeys(one.signature() for one in cell.failures)) == failures


def test_a_fault_of_a_mode_is_no_change_of_eager(compared):
    eager = {name: cell.status for (name, _), cell in compared.cells().items() if cell.against}
    assert eager["test_mismatch_in_a_value"] == eager["test_mismatch_in_a_count_of_steps"] == "pass"
    assert eager["test_inconclusive_when_eager_raises"] == "skipped"
    assert set(eager.values()) == {"pass", "skipped"}


def test_a_sot_cell_says_how_many_graphs_ran(compared):
    cell = compared.cells()["test_pass_for_a_layer_with_a_dynamic_batch", "3.3.1-pir-sot"]
    assert cell.message == "2 graphs ran in 2 calls"


NEVER_CONVERTS = """
import paddle

def doubled(x):
    return x * 2

def test_sum():
    open("runs", "a").write(".")
    x = paddle.ones([2])
    assert {function}(x).sum() == 4
"""


@pytest.mark.parametrize(
    "picked", [["--workers", 0], ["--", "-k", "sum"]], ids=["in turn", "side by side"]
)
def test_a_test_that_never_converts_runs_once_and_moves_when_it_does(run, tmp_path, picked):
    def columns(function, *words):
        (tmp_path / "test_it.py").write_text(NEVER_CONVERTS.format(function=function))
        ran = run("run", "test_it.py", *words, *picked, cwd=tmp_path, out=tmp_path / "out")
        assert ran.code == 0, ran.output
        return [column.rpartition("-")[2] for _, column in ran.statuses()]

    assert columns("doubled") == columns("doubled", "--resume") == ["eager"]
    assert (tmp_path / "runs").read_text() == "."
    assert columns("paddle.jit.to_static(doubled)") == ["ast", "sot"]


def test_a_row_has_a_cell_in_each_mode_that_applies(compared):
    def modes(name):
        return {key[1].rpartition("-")[2] for key in found(compared, name)}

    assert modes("test_mismatch_in_a_value") == set(EVERY_MODE) - {"sot-default"}
    assert modes("test_mismatch_of_the_tests_own_assertion") == {"ast", "sot"}
    assert modes("test_error_of_a_conversion_that_never_starts") == {"ast", "sot"}
    assert compared.code == 1


def test_a_failure_shows_where_both_sides_and_how_to_rerun(compared):
    cells = compared.cells()
    assert cells["test_mismatch_of_zero_dim_and_one_element", "3.3.1-pir-ast"].message == (
        "call 1, result: the shape differs\n  eager  float32[]  [3.]\n  ast    float32[1]  [3.]"
    )
    assert (
        "total = 6.0" in cells["test_mismatch_of_the_tests_own_assertion", "3.3.1-pir-ast"].message
    )
    assert re.search(
        r"rerun: paddlegrid run .* --paddle 2.6.2 --out \S+ -- -k test_mismatch", compared.output
    )


def test_training_names_the_layer_and_keeps_both_curves(compared):
    cell = compared.cells()["test_mismatch_in_the_gradient_of_one_layer", "3.3.1-pir-ast"]
    assert cell.headline.startswith("step 1, gradient of parameter first.weight")
    assert [len(curve) for curve in cell.details["curves"].values()] == [6, 6]


def test_a_pass_that_needed_noise_says_so(compared):
    for cell in found(compared, "test_pass_within_the_models_own_noise").values():
        assert "eager's own noise" in cell.message


def test_sot_with_its_own_threshold_falls_back(run):
    name = "test_fallback_below_the_default_threshold"
    ran = run(
        "run", f"{PLANTED}/test_comparison.py::{name}", "--mode", "sot-default", "--workers", 0
    )
    assert ran.statuses() == {(name, "3.3.1-pir-sot-default"): "fallback"}
    assert ran.code == 0


@pytest.mark.parametrize(
    ("name", "column"),
    [
        ("test_mismatch_in_a_later_call", "3.3.1-pir-onednn"),
        ("test_mismatch_in_a_permuted_gradient", "2.6.2-legacy-sot"),
        ("test_mismatch_in_the_dtype", "3.3.1-pir-static"),
        ("test_error_where_eager_has_none", "2.6.2-legacy-saved"),
    ],
)
def test_repro_needs_no_harness(compared, command, tmp_path, name, column):
    file = tmp_path / "script.py"
    code, said = command("repro", name, column, "--in", compared.out, "--out", file)
    assert (code, "fails in the same way" in said) == (0, True), said
    assert not re.search(r"paddlegrid|pytest", file.read_text())
    assert re.match(OPENING, file.read_text())


@pytest.fixture(scope="module", params=["fork", "spawn"])
def isolated(run, request):
    # Each crash of a spawned process costs a start-up, so that path gets fewer of them.
    spawn = ["--workers", "1", "--", "-k", "not more_often or 0"]
    words = ["--isolation", request.param, *(spawn if request.param == "spawn" else [])]
    env = os.environ | STRAY | {"PYTHONOPTIMIZE": "1"}
    return run("run", PLANTED / "test_isolation.py", "--mode", "ast,sot", *words, env=env)


@pytest.mark.parametrize("name", names_in("test_isolation.py"))
def test_a_case_costs_only_its_own_cell(isolated, name):
    for cell in found(isolated, name).values():
        assert cell.status == name.split("_")[1], cell.message


def test_a_dead_case_keeps_its_last_output_and_leaves_no_process(isolated):
    for name in ("test_crash_by_a_segfault", "test_timeout_in_native_code_that_holds_the_lock"):
        assert "last words" in isolated.cells()[name, "3.3.1-pir-eager"].details["output"]
    generated = isolated.cells()["test_crash_in_generated_code", "3.3.1-pir-ast"]
    assert generated.details["source"].endswith("os.abort()")
    commands = [process.info["cmdline"] for process in psutil.process_iter(["cmdline"])]
    assert ["sleep", "86399"] not in commands


LEAKY = """
import numpy as np
from paddle import nn

X = np.float32([[-1, 2]])

def test_relu(parity):
    parity(nn.Sequential(nn.Linear(2, 8), nn.ReLU()), X)

def test_leaky_relu(parity):
    parity(nn.Sequential(nn.Linear(2, 8), nn.LeakyReLU(0.1)), X)
"""


def test_onnx_loses_the_slope_of_a_leaky_relu_on_the_new_release_alone(run, command, tmp_path):
    (tmp_path / "test_leaky.py").write_text(LEAKY)
    both = ["--paddle", "2.6.2", "--paddle", "3.3.1"]
    ran = run("run", tmp_path, "--mode", "onnx", *both, "--workers", 0)
    wrong = {key: status for key, status in ran.statuses().items() if status != "pass"}
    assert (wrong, len(ran.cells())) == ({("test_leaky_relu", "3.3.1-pir-onnx"): "mismatch"}, 4)
    assert command("repro", "test_leaky_relu", "--in", ran.out)[0] == 0
