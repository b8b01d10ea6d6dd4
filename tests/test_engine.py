"""The engine, with no pytest in its process: a case goes in, and a result comes out."""

import subprocess
import textwrap

import msgspec
import pytest

from paddlegrid.matrix.environments import environment
from paddlegrid.matrix.installs import installed
from paddlegrid.schema.cases import Call, Case
from paddlegrid.schema.events import RunCase
from paddlegrid.schema.messages import message_of
from paddlegrid.schema.modes import Mode
from paddlegrid.schema.results import Result
from paddlegrid.system.children import Child

HEAD = """
import collections, os
import numpy as np
import paddle
from paddle.jit.dy2static.program_translator import ProgramTranslator

def converted():
    return ProgramTranslator().enable_to_static
"""
X = "np.float32([1, 2, 3])"
ONE_CALL = (Call((X,)),)


def case(source, subject="f", calls=ONE_CALL, **options):
    return Case(subject, calls, HEAD + textwrap.dedent(source), **options)


def returning(eager, other, **options):
    return case(
        f"def f(x):\n    if converted():\n        return {other}\n    return {eager}", **options
    )


def found(result):
    return [(f.stage, f.aspect, f.kind) for f in result.failures]


@pytest.fixture(scope="module")
def venv():
    with installed(environment("3.3.1")) as venv:
        yield venv


@pytest.fixture(scope="module")
def run(venv, tmp_path_factory):
    command = [venv.python, "-m", "paddlegrid.parity.sandbox", "pir"]
    variables = venv.variables(Mode.AST, tmp_path_factory.mktemp("engine"))
    child = Child(command, print, variables=variables)
    yield lambda case, mode: child.run(RunCase(case, Mode(mode)), 60)
    child.close()


@pytest.mark.parametrize("mode", ["ast", "sot", "static", "saved", "predictor", "onednn"])
def test_a_call_with_keywords_passes_or_fails_in_each_mode(run, mode):
    source = "def f(x, y, gain=1):\n    return x * y * (gain + {} * converted())"
    calls = (Call((X,), {"y": f"{X} + 1", "gain": "3"}),)
    assert run(case(source.format(0), calls=calls), mode).status == "pass"
    wrong = run(case(source.format(1), calls=calls, grad=False), mode)
    assert found(wrong) == [("run", "result", "value")]
    assert wrong.failures[0].label() == "call 1, result: value"


def test_a_case_can_name_a_module(run):
    layer = Case("nn.Linear(3, 2)", ONE_CALL, module="paddle")
    assert (run(layer, "ast").status, run(layer, "ast").graphs) == ("pass", [1])
    assert found(run(Case("absent", ONE_CALL), "ast")) == [("test", None, "raised")]


def test_a_result_keeps_every_failure(run):
    source = """
    def f(x):
        if converted():
            return (x * 2).astype("float64"), (x * 3).detach()[:2]
        x[0] = 9
        return x * 2, x * 3
    """
    result = run(case(source), "ast")
    assert [failure.label() for failure in result.failures] == [
        "call 1, result[0]: dtype",
        "call 1, result[0]: value",
        "call 1, result[1]: shape",
        "call 1, argument 1: value",
        "call 1, gradient of argument 1: value",
    ]


def test_an_error_in_one_call_hides_no_wrong_value_in_the_next(run):
    source = """
    def f(x, fails):
        if converted() and fails:
            raise KeyError("planted")
        return x * (2 + converted())
    """
    result = run(case(source, calls=(Call((X, "1")), Call((X, "0"))), grad=False), "ast")
    assert found(result) == [("run", "result", "value"), ("convert", None, "raised")]
    assert (result.status, result.failures[1].frame.function) == ("mismatch", "f")


def test_a_signature_ignores_numbers_and_paths(run):
    def signature(words):
        source = (
            f"def f(x):\n    if converted():\n        raise ValueError({words!r})\n    return x"
        )
        return run(case(source), "ast").failures[0].signature()

    first = signature("no room for 3 items in /tmp/a/b")
    assert first == signature("no room for 17 items in /srv/c/d") != signature("no kernel for 3")


@pytest.mark.parametrize(
    ("path", "setup", "write"),
    [
        ("global TOTAL", "TOTAL = paddle.zeros([3])", "TOTAL.add_(x)"),
        ("global COUNT", "COUNT = 0", "COUNT += 1"),
        ("global NEW", "", "NEW = 1"),
        ("global SEEN", "SEEN = []", "SEEN.append(1)"),
        ("global TABLE['a']", "TABLE = {'a': set()}", "TABLE['a'].add(1)"),
        ("global SUMS", "SUMS = np.zeros(2)", "SUMS[0] = 1"),
        ("Counter._n", "class Counter: _n = 0", "Counter._n += 1"),
        ("global BOX.n", "class Box: __slots__ = 'n'\nBOX = Box()", "BOX.n = 1"),
        ("f.calls", "", "f.calls = 1"),
    ],
)
def test_a_lost_write_is_a_mismatch_in_the_state(run, path, setup, write):
    source = f"""
def write(x):
    global COUNT, NEW
    {write}

def f(x):
    if not converted():
        write(x)
    return x * 2
"""
    (failure,) = run(case(setup + source, grad=False), "ast").failures
    assert (failure.aspect, failure.path) == ("state", f"call 1, {path}")


COUNTERS = """
def counter():
    calls = 0
    def f(x):
        nonlocal calls
        calls += 1
        return x * 2
    return f

class Counting(paddle.nn.Layer):
    def __init__(self):
        super().__init__()
        self.calls = 0
    def forward(self, x):
        self.calls += 1
        return x * 2
"""


@pytest.mark.parametrize(
    ("subject", "path", "in_sot"),
    [
        ("counter()", "closure calls", "mismatch"),
        ("paddle.nn.Sequential(Counting())", "self.0.calls", "pass"),
    ],
)
def test_a_count_of_calls_that_paddle_loses_is_seen(run, subject, path, in_sot):
    twice = case(COUNTERS, subject, ONE_CALL * 2)
    assert run(twice, "ast").failures[-1].path == f"call 2, {path}"
    assert run(twice, "sot").status == in_sot


@pytest.mark.parametrize(
    ("eager", "other", "kind"),
    [
        ("x * 2, True", "x * 2, paddle.ones([])", "dtype"),
        ("x * 2, 1", "x * 2, paddle.ones([], 'bool')", "dtype"),
        ("collections.OrderedDict(a=x, b=x)", "collections.OrderedDict(b=x, a=x)", "structure"),
    ],
)
def test_what_equality_would_let_through(run, eager, other, kind):
    assert found(run(returning(eager, other, grad=False), "ast")) == [("run", "result", kind)]


def test_an_argument_with_slots_is_compared(run):
    source = """
    class Base:
        __slots__ = ("n",)
    class Box(Base):
        __slots__ = ()
        def __init__(self):
            self.n = 0
    def f(x, box):
        box.n = 1 + converted()
        return x * 2
    """
    result = run(case(source, calls=(Call((X, "Box()")),)), "ast")
    assert found(result) == [("run", "argument", "value")]


@pytest.mark.parametrize(
    ("eager", "other", "status"),
    [
        ("raise ValueError('no')", "raise ValueError('no')", "pass"),
        ("raise KeyError('no')", "raise KeyError('no')", "pass"),
        ("raise ValueError", "raise ValueError('the converter broke')", "error"),
        ("raise ValueError('no')", "raise ValueError('not supported')", "error"),
        ("raise LookupError('no')", "raise IndexError('no')", "error"),
        ("x + paddle.ones([4])", "x + paddle.ones([4])", "pass"),
        ("x.reshape([7])", "x.reshape([7])", "pass"),
        ("x + paddle.ones([4])", "x.reshape([7])", "error"),
    ],
)
def test_both_sides_must_raise_the_same_error(run, eager, other, status):
    source = f"def f(x):\n    if converted():\n        {other}\n    {eager}"
    result = run(case(source, raises="Exception"), "ast")
    assert result.status == status, message_of(result)


def test_a_kernels_error_is_the_same_error_inside_a_graph(venv, tmp_path):
    source = "def f(x):\n    return paddle.gather(x, paddle.to_tensor([5]))"
    command = [venv.python, "-m", "paddlegrid.parity.sandbox", "pir"]
    child = Child(command, print, variables=venv.variables(Mode.SOT, tmp_path))
    result = child.run(RunCase(case(source, raises="IndexError"), Mode.SOT), 60)
    child.close()
    assert result.failures == []


def test_a_write_before_a_raise_is_compared(run):
    source = "def f(x):\n    if not converted():\n        x[0] = 7\n    raise ValueError('no')"
    result = run(case(source, raises="ValueError", grad=False), "ast")
    assert found(result) == [("run", "argument", "value")]


@pytest.mark.parametrize(
    ("values", "error"),
    [
        ("[1200, 900, 700, 0.5]", "0.01"),
        ("[1, 0.9, 0.8, 1e-4]", "2e-5"),
        ("[1e4] * 9 + [1]", "5e-4"),
    ],
)
def test_a_large_value_does_not_excuse_a_small_one(run, values, error):
    off = f"x * 2 / 2 + {error} * (x == x.min()).astype('float32')"
    wrong = returning("x * 2 / 2", off, calls=(Call((f"np.float32({values})",)),))
    assert found(run(wrong, "predictor")) == [("run", "result", "value")]


def test_what_is_left_of_large_terms_may_round_at_their_size(run):
    data = "np.random.RandomState(0).randn(256, 256).astype('float32') * 100"
    halves = "x[:, :99] @ x[:99] + x[:, 99:] @ x[99:]"
    result = run(returning("x @ x", halves, calls=(Call((data,)),)), "predictor")
    assert result.status == "pass", message_of(result)


def test_one_noisy_value_excuses_no_other(run):
    source = """
    class Net(paddle.nn.Layer):
        def __init__(self):
            super().__init__()
            start = paddle.nn.initializer.Assign(np.float32([1e5, 1, 1]))
            self.weight = self.create_parameter([3], default_initializer=start)
        def forward(self, x):
            return paddle.sin(x * self.weight) * (1.01 if converted() else 1)
    """
    result = run(case(source, "Net()", (Call(("np.ones(3, 'float32')",)),)), "predictor")
    assert message_of(result).startswith("call 1, output 1: 2 of 3 values differ")


def test_evidence_is_for_each_call(run):
    source = """
    from paddle.jit.sot import psdb
    def f(x, gives_up):
        if gives_up:
            psdb.fallback()
        return x * 2
    """
    result = run(case(source, calls=(Call((X, "0")), Call((X, "1")))), "sot")
    assert (result.status, result.graphs) == ("fallback", [1, 0])
    assert message_of(result) == "1 graph ran in 2 calls, but none in call 2"


def test_a_column_needs_its_own_front_end(run):
    source = (
        "paddle.jit.to_static, own = lambda f, **k: own(f, full_graph=True), paddle.jit.to_static"
    )
    assert run(case(f"{source}\ndef f(x):\n    return x * 2"), "sot").status == "fallback"


def test_an_input_is_left_out_of_an_export_only_if_eager_does_without_it(run):
    calls = (Call((X, f"{X} + 1")),)
    assert run(case("def f(x, unused):\n    return x * 2", calls=calls), "saved").status == "pass"
    lost = case("def f(x, y):\n    return x * 2 if converted() else x * y", calls=calls)
    assert found(run(lost, "saved")) == [("save", None, "raised")]


@pytest.mark.parametrize("mode", ["saved", "predictor"])
def test_an_array_inside_an_object_is_no_input_of_an_export(run, mode):
    source = """
    class Options:
        def __init__(self):
            self.gains = np.float32([7, 8, 9])

    def f(options, x):
        return x * float(options.gains[0])
    """
    result = run(case(source, calls=(Call(("Options()", X)),)), mode)
    assert result.status == "pass", message_of(result)


@pytest.mark.parametrize(("before", "status"), [("pass", "flaky"), ("step = x", "pass")])
def test_a_loop_that_leaves_a_pointer_to_freed_memory_never_passes(run, before, status):
    source = f"""
    def f(x):
        {before}
        while x.max() > 1:
            step = x / 2
            x = step + 0
        return x * 2
    """
    result = run(case(source), "saved")
    assert result.status == status, message_of(result)
    assert found(result) == [("convert", None, "freed memory")] * (status == "flaky")


SANDBOXED = """
import sys
import msgspec
from paddlegrid.parity.sandbox.sandbox import Sandbox
from paddlegrid.schema.cases import Case
from paddlegrid.schema.modes import Mode

with Sandbox(sys.argv[1]) as sandbox:
    cases = msgspec.json.decode(sys.stdin.read(), type=list[tuple[Case, Mode, float]])
    results = [sandbox.run(*one) for one in cases]
assert "pytest" not in sys.modules
print("\\n", msgspec.json.encode(results).decode())
"""


def sandboxed(venv, folder, isolation, *cases):
    done = subprocess.run(
        [venv.python, "-c", SANDBOXED, isolation],
        input=msgspec.json.encode(cases),
        env=venv.variables(Mode.AST, folder),
        cwd=folder,
        capture_output=True,
    )
    assert not done.returncode, done.stderr.decode()
    return msgspec.json.decode(done.stdout.splitlines()[-1], type=list[Result])


@pytest.mark.parametrize("isolation", ["none", "fork", "spawn"])
def test_a_sandbox_needs_no_pytest_and_lets_no_case_reach_the_next(venv, tmp_path, isolation):
    vandal = returning("x * 2", "x * 3", subject="setattr(paddle, 'abs', paddle.neg) or f")
    sound = case("def f(x):\n    return paddle.abs(x)", expected=f"[{X}]")
    cases = (vandal, "ast", 60), (sound, "sot", 60), (sound, "predictor", 60)
    results = sandboxed(venv, tmp_path, isolation, *cases)
    assert [result.status for result in results] == ["mismatch", "pass", "pass"]


def test_a_death_in_a_later_run_of_eager_is_not_put_before_the_mode(venv, tmp_path):
    spoiled = returning(
        "os.abort() if 'SPOILED' in os.environ else x * 2", "os.environ.update(SPOILED='1') or -x"
    )
    (result,) = sandboxed(venv, tmp_path, "fork", (spoiled, "ast", 60))
    assert "in eager, as it ran once more" in message_of(result)


def test_a_sandbox_names_the_stage_of_a_crash_and_the_line_of_a_hang(venv, tmp_path):
    crash = returning("x * 2", "os.abort()")
    hang = case("def f(x):\n    while True:\n        pass")
    once = returning("x * 2", "x * (2 if os.path.exists('once') else os.mkdir('once') or 3)")
    cases = (crash, "saved", 60), (hang, "ast", 1), (once, "ast", 60)
    crashed, hung, flaky = sandboxed(venv, tmp_path, "fork", *cases)
    assert (crashed.status, found(crashed)) == ("crash", [("save", None, "signal")])
    assert (found(hung), hung.failures[0].frame.function) == ([("eager", None, "timeout")], "f")
    assert (flaky.status, found(flaky)[0]) == ("flaky", ("run", "result", "value"))


def test_a_mode_cannot_exist_without_its_row():
    with pytest.raises(TypeError, match="has no row"):
        Mode.__new_member__(Mode, "tensorrt")


@pytest.mark.parametrize("dtype", ["bfloat16", "float16", "float64"])
def test_a_buffer_keeps_its_dtype_between_the_calls_of_a_program(run, dtype):
    source = f"""
    class Net(paddle.nn.Layer):
        def __init__(self):
            super().__init__()
            self.register_buffer("scale", paddle.to_tensor([1.5, 2.25, -3]).astype({dtype!r}))

        def forward(self, x):
            return x * self.scale.astype("float32")
    """
    result = run(case(source, "Net()", ONE_CALL * 2), "static")
    assert result.status == "pass", message_of(result)
