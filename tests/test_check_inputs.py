"""What lets a real model into `paddlegrid check`: named inputs, its own loss, a given export."""

import subprocess
import textwrap
from pathlib import Path

import msgspec
import numpy as np
import pytest

from paddlegrid.app.cli import build_parser
from paddlegrid.app.fingerprint import suite_of
from paddlegrid.app.model_target import target_of, target_words
from paddlegrid.matrix.environments import environment
from paddlegrid.matrix.installs import installed
from paddlegrid.matrix.request import Request
from paddlegrid.schema.cases import Check, ModelCase, PeerArtifacts, PeerStep, Target
from paddlegrid.schema.events import Answer, RunCase
from paddlegrid.schema.messages import message_of
from paddlegrid.schema.modes import Mode
from paddlegrid.system.channel import reply
from paddlegrid.system.children import Child

GLUE = Path(__file__).with_name("planted") / "glue.py"
EXPORT = f"""
import sys
sys.path.insert(0, {str(GLUE.parent)!r})
import glue
glue.export(".")
"""
#: Raises what the model was given, which a rejection then describes.
ECHO = """
import numpy as np
a, b = np.ones(2, "float32"), np.ones(3, "int64")

def model({}):
    raise ValueError

def inputs():
    return {}
"""
A, B = "float32[2]", "int64[3]"


@pytest.fixture(scope="module")
def venv():
    with installed(environment("3.3.1")) as venv:
        yield venv


@pytest.fixture(scope="module")
def exports(venv, tmp_path_factory):
    folder = tmp_path_factory.mktemp("exports")
    variables = venv.variables(Mode.AST, folder)
    subprocess.run([venv.python, "-c", EXPORT], cwd=folder, env=variables, check=True)
    return folder


@pytest.fixture(scope="module")
def check(venv, tmp_path_factory):
    """Makes the reference and runs one cell, all in one process. It stops at the first failure."""
    made = []
    child = Child(
        [venv.python, "-m", "paddlegrid.parity.sandbox", "pir"],
        lambda question: reply(question, Answer(artifacts=made[-1])),
        variables=venv.variables(Mode.AST, tmp_path_factory.mktemp("glue")),
    )

    def check(target, row=Check.INFERENCE, mode="ast"):
        folder = tmp_path_factory.mktemp("model") / "3.3.1"
        folder.mkdir()
        made.append(PeerArtifacts("3.3.1", Mode.EAGER, str(folder)))
        for step in ("build", "run", "train") if target.train else ("build", "run"):
            first = Mode.SAVED if target.saved else Mode.EAGER
            result = child.run(RunCase(PeerStep(target, step, str(folder)), first), 60)
            if result.failures:
                return result
        return child.run(RunCase(ModelCase(target, row), Mode(mode)), 60)

    yield check
    child.close()


@pytest.fixture
def written(tmp_path):
    def written(source, *inputs, **fields):
        (tmp_path / "written.py").write_text(textwrap.dedent(source))
        return Target(f"{tmp_path}/written.py:model", inputs, **fields)

    return written


def line_of(result):
    frame = result.failures[0].frame
    return Path(frame.file).read_text().splitlines()[frame.line - 1].strip()


@pytest.mark.parametrize(
    ("parameters", "returned", "said"),
    [
        ("x, p=0, q=0, mask=0", "dict(mask=b, x=a)", f"given x={A}, mask={B}"),
        ("x, *, k", "[dict(k=3, x=a)]", f"given x={A}, k=3"),
        ("x, **more", "dict(x=a, k=None)", f"given x={A}, k=None"),
        ("batch, k=0", "[dict(u=a, v=b)] * 2", f"given batch={{'u': {A}, 'v': {B}}}"),
        ("x", "(dict(x=a),)", f"given x={{'x': {A}}}"),
        ("x, y", "[a, b]", f"given x={A}, y={B}"),
        ("x, y", "[[a, b]] * 3", f"given x={A}, y={B}"),
        ("x", "[[a, [b, 1.5]]]", f"given x=[{A}, [{B}, 1.5]]"),
        ("x", "((one,) for one in (b, a))", f"given x={B}"),
        ("x, y", "[[a, b], [a, b]]", "could be one call or several"),
        ("x", "[a, b]", "a list of 2, and the model takes x"),
        ("batch, mask=0", "dict(image=a, mask=b)", "no parameter image: it takes batch, mask"),
        ("x, y", "dict(y=a)", "no input is given for x"),
        ("x", "None", "returns None"),
    ],
)
def test_what_inputs_returns_is_read_by_the_signature(check, written, parameters, returned, said):
    result = check(written(ECHO.format(parameters, returned)))
    assert said in message_of(result)
    called = said.startswith("given")
    assert line_of(result) == ("raise ValueError" if called else "def inputs():")


@pytest.mark.parametrize(
    ("parameters", "inputs", "said"),
    [
        ("u, p=0, q=0, v=0", ["uv.npz"], f"given u={A}, v={B}"),
        ("x, y, z", ["uv.npz", "4"], f"given x={B}, y={A}, z=float32[4]"),
        ("batch", ["uv.npz"], f"given batch={{'v': {B}, 'u': {A}}}"),
        ("batch, k=0", ["batch=uv.npz"], f"given batch={{'v': {B}, 'u': {A}}}"),
        ("batch", ["u=2", "v=int64:3:0..1"], f"given batch={{'u': {A}, 'v': {B}}}"),
        ("x, y", ["x=2", "int64:3:0..1"], f"given x={A}, y={B}"),
        ("x, mask=0", ["2", "msk=2"], "no parameter msk: it takes x, mask (optional)"),
        ("u, v", ["uv.npz", "u=2"], "u is given twice"),
    ],
)
def test_an_input_finds_its_parameter(check, written, tmp_path, parameters, inputs, said):
    np.savez(tmp_path / "uv.npz", v=np.ones(3, "int64"), u=np.ones(2, "float32"))
    inputs = [text.replace("uv.npz", str(tmp_path / "uv.npz")) for text in inputs]
    assert said in message_of(check(written(ECHO.format(parameters, None), *inputs)))


@pytest.mark.parametrize("mode", ["ast", "static", "saved", "predictor"])
def test_a_mode_takes_a_keyword_after_arguments_that_are_left_out(check, mode):
    result = check(Target(f"{GLUE}:masked", ("mask=int64:Nx4:0..1", "Nx4")), mode=mode)
    assert result.status == "pass", message_of(result)


def test_a_saved_model_takes_its_inputs_by_name(check, exports):
    def saved(*inputs):
        target = Target(f"{exports}/named/model", inputs, saved=True)
        return check(target, Check.SAVED_MODEL, "predictor")

    assert saved("scale=2x1", "image=2x4").status == "pass"
    assert "no parameter im: it takes image, scale" in message_of(saved("scale=2x1", "im=2x4"))


def test_the_first_failure_in_training_names_the_term_of_the_loss(check):
    result = check(Target(f"{GLUE}:WrongInTraining", train=True), Check.TRAINING)
    assert [failure.path for failure in result.failures[:3]] == [
        "step 1, result['loss_box']",
        "step 1, result['loss']",
        "step 1, loss",
    ]


TRAINED = """
import paddle
model = paddle.nn.Linear(2, 3)
{}
"""


@pytest.mark.parametrize(
    ("source", "said", "line"),
    [
        ("def loss(out): return out.abs().mean()", "the loss is the module's loss(result)", ""),
        ("def loss(out, label): pass", "the loss is the distance from fixed random outputs", ""),
        ("def loss(out): return out", "shape [4, 3], not one number", "def loss(out): return out"),
        ("def loss(out):\n    return out.absent", "loss(): AttributeError", "return out.absent"),
        ("def train_inputs():\n    return {}[0]", "train_inputs(): KeyError", "return {}[0]"),
        ("def train_inputs():\n    return 1, 2", "given input=1, 2=2", "def train_inputs():"),
    ],
)
def test_a_module_may_give_the_loss_and_the_batches(check, written, source, said, line):
    result = check(written(TRAINED.format(source), "4x2", train=True), Check.TRAINING)
    assert said in message_of(result)
    assert (result.status, line and line_of(result)) == ("error" if line else "pass", line)


@pytest.mark.parametrize(
    ("export", "label"),
    [
        ("named", ""),
        ("unnamed", ""),
        ("stale", "call 1, result['boxes']: value"),
        ("fewer", "call 1, result: structure"),
        ("training", "call 1, result: structure"),
    ],
)
def test_an_export_is_held_against_the_weights_that_the_builder_loads(
    check, exports, export, label
):
    target = Target(f"{GLUE}:loaded", export=f"{exports}/{export}/model")
    result = check(target, Check.EXPORT_AGREES, "saved")
    assert result.status == ("mismatch" if label else "pass"), message_of(result)
    assert not label or result.failures[0].label() == label


@pytest.mark.parametrize("name", ["Detector", "RANDOM"])
def test_an_export_cannot_be_held_against_random_weights(check, exports, name):
    result = check(Target(f"{GLUE}:{name}", export=f"{exports}/named/model"))
    assert "parameter head.weight is random" in message_of(result)


def test_inputs_that_an_export_cannot_take_are_no_fault_of_it(check, exports):
    inputs = ("image=2x4", "scale=2x3")
    target = Target(f"{GLUE}:loaded", inputs, export=f"{exports}/named/model")
    result = check(target, Check.EXPORT_AGREES, "saved")
    assert result.status == "inconclusive"
    assert "scale=float32[-1, 1]" in message_of(result)


def test_a_model_with_a_dict_its_own_loss_and_an_export_passes(run, exports):
    given = ["--weights", exports / "best.pdparams", "--export", exports / "named", "--train"]
    ran = run("check", f"{GLUE}:Detector", *given, "--mode", "ast", "--mode", "predictor")
    assert ran.statuses() == {
        ("test_inference", "3.3.1-pir-ast"): "pass",
        ("test_inference", "3.3.1-pir-predictor"): "pass",
        ("test_training", "3.3.1-pir-ast"): "pass",
        ("test_export_agrees", "3.3.1-pir-predictor"): "pass",
    }
    assert "the loss is result['loss']" in ran.cells()["test_training", "3.3.1-pir-ast"].message
    assert ran.code == 0


def test_a_mistake_in_training_shows_the_users_line_once(run, tmp_path):
    source = (
        "import paddle\nmodel = paddle.nn.Linear(2, 3)\ndef loss(out):\n    return out.absent\n"
    )
    (tmp_path / "net.py").write_text(source)
    ran = run("check", "net.py:model", "--input", "input=4x2", "--train", cwd=tmp_path)
    assert (ran.code, ran.output.count("\n  net.py:4  return out.absent")) == (2, 1), ran.output
    assert not (ran.out / "grid.json").exists()


def test_the_export_and_the_named_files_tell_one_check_from_another(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("net.py", "net.json", "lr=1.npy", "mask.npy"):
        Path(name).touch()
    words = ["check", "net.py:f", "--input", "lr=1.npy", "--input", "m=mask.npy", "--export", "net"]
    options = build_parser().parse_args(words)
    target = target_of(options)
    assert target.inputs == (f"{tmp_path}/lr=1.npy", f"m={tmp_path}/mask.npy")
    assert target_words(options) == words

    def identity(**changes):
        changed = msgspec.structs.replace(target, **changes)
        return suite_of(Request("", environment("3.3.1"), "", target=changed)).digest

    seen = {identity(), identity(export=""), identity(inputs=(target.inputs[0], "k=mask.npy"))}
    for name in ("net.json", "mask.npy"):
        Path(name).write_text("changed")
        seen.add(identity())
    assert len(seen) == 5


@pytest.mark.parametrize(("saved", "built"), [("float32", "bfloat16"), ("bfloat16", "float32")])
def test_weights_keep_their_values_to_and_from_bfloat16(venv, check, tmp_path, saved, built):
    values = "[1.5, -0.25, 300]"
    save = (
        "import paddle\n"
        f"paddle.save({{'scale': paddle.to_tensor({values}).astype({saved!r})}}, 'best.pdparams')"
    )
    variables = venv.variables(Mode.AST, tmp_path)
    subprocess.run([venv.python, "-c", save], cwd=tmp_path, env=variables, check=True)
    source = f"""
    import paddle

    class Net(paddle.nn.Layer):
        def __init__(self):
            super().__init__()
            self.register_buffer("scale", paddle.ones([3]).astype({built!r}))

        def forward(self, x):
            raise ValueError(self.scale.astype("float32").tolist())
    """
    file = tmp_path / f"{built}_net.py"
    file.write_text(textwrap.dedent(source))
    result = check(Target(f"{file}:Net", ("3",), weights=str(tmp_path / "best.pdparams")))
    assert "[1.5, -0.25, 300.0]" in message_of(result)


def test_a_model_in_bfloat16_is_calibrated_on_its_values(check, tmp_path):
    source = """
    import numpy as np
    import paddle

    class Norm(paddle.nn.BatchNorm1D):
        def forward(self, x):
            if self._mean.numpy().any():
                raise ValueError(self._mean.tolist())
            return x

    class Net(paddle.nn.Layer):
        def __init__(self):
            super().__init__()
            self.norm = Norm(2)

        def forward(self, x):
            return self.norm(x.astype("bfloat16"))

    def inputs():
        return (np.float32([[1, -2], [2, -4]]),)
    """
    file = tmp_path / "narrow_net.py"
    file.write_text(textwrap.dedent(source))
    assert "[1.5, -3.0]" in message_of(check(Target(f"{file}:Net")))
