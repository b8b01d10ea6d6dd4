"""`paddlegrid check`, on real releases."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from paddlegrid.schema.errors import UsageError
from paddlegrid.schema.inputs import concrete_shapes, parse_input

MODELS = Path(__file__).with_name("planted") / "models.py"
BOTH = ["--paddle", "2.6.2", "--paddle", "3.3.1"]


def test_keys_strings_and_numbers_are_compared_across_releases(run):
    ran = run("check", f"{MODELS}:renamed", "--mode", "eager", *BOTH, "--workers", 0)
    assert ran.cells()["test_eager_agrees_with[2.6.2]", "3.3.1-pir-eager"].labels == [
        "call 1, result[0]: structure",
        "call 1, result[1]: value",
        "call 1, result[2]: value",
    ]
    assert ran.code == 1


def test_the_earlier_release_measures_its_noise_once_the_results_differ(run, tmp_path):
    (tmp_path / "touchy.py").write_text(
        "import paddle\n\ndef touchy(x):\n"
        "    rounded = x if paddle.__version__.startswith('2.') else x * (1 + 2**-23)\n"
        "    return paddle.sin(rounded * 5000)\n"
    )
    ran = run("check", "touchy.py:touchy", "--input", "4x8", "--mode", "eager", *BOTH, cwd=tmp_path)
    cell = ran.cells()["test_eager_agrees_with[2.6.2]", "3.3.1-pir-eager"]
    assert "agree only within eager's own noise" in cell.message
    assert (cell.status, ran.code) == ("pass", 0)


def test_a_sound_model_works_and_its_folder_is_not_touched(run, tmp_path):
    for name in ("models.py", "plant.py"):
        shutil.copy(MODELS.with_name(name), tmp_path)
    np.savez(tmp_path / "batch.npz", np.random.RandomState(1).rand(4, 3, 8, 8).astype("float32"))
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    ran = run("check", "models.py:sound", "--input", "batch.npz", "--train", cwd=tmp_path)
    assert "This model is right on 3.3.1." in ran.output
    assert ran.statuses()["test_training", "3.3.1-pir-sot"] == "pass"
    assert ran.code == 0
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before


@pytest.mark.parametrize(
    ("name", "status", "reason"),
    [
        ("Collapsed", "inconclusive", "collapsed"),
        ("Dropping", "pass", "random numbers"),
        ("DroppingInPython", "inconclusive", "random numbers"),
    ],
)
def test_an_idle_or_random_comparison_is_called_so(run, name, status, reason):
    ran = run("check", f"{MODELS}:{name}", "--mode", "predictor", "--no-measure")
    assert list(ran.statuses().values()) == [status]
    assert reason in ran.output


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ([f"{MODELS}:absent"], "has no 'absent'"),
        (["no_such_package:build"], "No module named 'no_such_package'"),
        ([f"{MODELS}:sound", "--input", "float32:2x5x8x8"], "the model rejects its input"),
        ([f"{MODELS}:sound", "--weights", MODELS], "cannot read"),
        (["nowhere/model"], "no model at nowhere/model"),
    ],
)
def test_a_users_error_is_said_once_and_makes_no_grid(run, words, cause):
    ran = run("check", *words)
    assert (ran.code, ran.output.count(cause)) == (2, 1), ran.output
    assert not (ran.out / "grid.json").exists()


def test_a_saved_model_needs_no_input(run, tmp_path):
    (tmp_path / "test_save.py").write_text(
        "import paddle\n\ndef test_save():\n"
        "    spec = [paddle.static.InputSpec([None, 4])]\n"
        f"    paddle.jit.save(paddle.nn.Linear(4, 2), '{tmp_path}/old/net', spec)\n"
    )
    run("run", tmp_path / "test_save.py", "--paddle", "2.6.2", "--mode", "ast", "--workers", 0)
    ran = run("check", tmp_path / "old", *BOTH, "--no-measure")
    failing = {column: status for (_, column), status in ran.statuses().items() if status != "pass"}
    assert (ran.code, failing) == (0, {"3.3.1-pir-saved": "error"})


def test_a_letter_is_one_size_in_every_input_and_another_in_the_next_call():
    specs = [parse_input("int64:NxT:0..9"), parse_input(" Float32 : N x T x 4 ")]
    assert concrete_shapes(specs) == [[(2, 32), (2, 32, 4)], [(3, 64), (3, 64, 4)]]


@pytest.mark.parametrize(
    ("text", "dtype", "shapes"),
    [
        ("1x3x224x224", "float32", [(1, 3, 224, 224)]),
        ("1X3X8", "float32", [(1, 3, 8)]),
        ("1 3 8", "float32", [(1, 3, 8)]),
        ("FP32:1,3,8", "float32", [(1, 3, 8)]),
        ("fp16:(3,)", "float16", [(3,)]),
        ("paddle.float64:", "float64", [()]),
        ("-1x3x-1", "float32", [(2, 3, 32), (3, 3, 64)]),
        ("[None, 3]:0..1", "float32", [(2, 3), (3, 3)]),
        ("int64:[-1, None]:0..9", "int64", [(2, 32), (3, 64)]),
    ],
)
def test_an_input_is_read_as_people_type_it(text, dtype, shapes):
    spec = parse_input(text)
    assert (spec.dtype, concrete_shapes([spec])) == (dtype, [[shape] for shape in shapes])


@pytest.mark.parametrize(
    "text",
    [
        "float32",
        "2x-2",
        "1x3x8x8:float32",
        "float:2",
        "float32:2x",
        "int64:2",
        "int8:2:0..200",
        "int64:2:5..1",
        "bool:99999x99999",
    ],
)
def test_a_wrong_input_is_refused_by_name(text):
    with pytest.raises(UsageError, match=text):
        parse_input(text)
