"""Each name starts with the status that its cells must have. The order matters."""

import ctypes
import os
import subprocess
import sys

import paddle
import pytest
from paddle.jit.sot import symbolic_translate
from paddle.jit.sot.opcode_translator.executor.executor_cache import OpcodeExecutorCache

pytestmark = pytest.mark.modes("ast")


def test_crash_by_a_segfault():
    print("last words")
    ctypes.string_at(0)


def test_crash_in_generated_code(parity):
    parity.run_source("import os\n\nos.abort()")


def test_crash_by_a_clean_exit():
    os._exit(0)


def test_crash_by_sys_exit():
    sys.exit(0)


@pytest.mark.parametrize("number", range(10))
def test_crash_more_often_than_xdist_restarts(number):
    os.abort()


@pytest.mark.time_limit(1)
def test_timeout_in_native_code_that_holds_the_lock():
    print("last words")
    library = ctypes.PyDLL(None)
    while True:
        library.sleep(1000)


def test_pass_and_leave_a_process_behind():
    process = subprocess.Popen(["sleep", "86399"], start_new_session=True)
    assert process.poll() is None


def assert_untouched():
    assert paddle.in_dynamic_mode()
    assert paddle.get_default_dtype() == "float32"
    assert paddle.get_flags("FLAGS_check_nan_inf") == {"FLAGS_check_nan_inf": False}
    assert paddle.abs(paddle.to_tensor(-2.0)).item() == 2
    assert paddle.is_grad_enabled()
    assert "PLANTED" not in os.environ


@pytest.mark.parametrize("turn", range(3))
def test_pass_and_change_every_setting(turn):
    assert_untouched()
    paddle.set_default_dtype("float64")
    paddle.set_flags({"FLAGS_check_nan_inf": True})
    paddle.abs = lambda x: x
    paddle.set_grad_enabled(False)
    os.environ["PLANTED"] = "1"
    paddle.enable_static()


def test_pass_with_no_thread_of_paddle_in_the_parent():
    # Beside its own, an xdist worker has one thread that talks to the controller.
    assert len(os.listdir(f"/proc/{os.getppid()}/task")) <= 2  # noqa: PTH208


def test_pass_after_all_that():
    assert_untouched()


def test_pass_without_the_callers_variables():
    assert "FLAGS_planted" not in os.environ
    assert "MIN_GRAPH_SIZE" not in os.environ
    assert "DNNL_MAX_CPU_ISA" not in os.environ
    assert __debug__


def add_one(x):
    return x + 1


@pytest.mark.modes("sot")
@pytest.mark.parametrize("turn", range(8))
def test_pass_with_no_trace_of_an_earlier_conversion(turn):
    """So many rows also make a worker warm up."""
    assert OpcodeExecutorCache().translate_count == 0
    assert paddle.nn.Linear(1, 1).full_name() == "linear_0"
    symbolic_translate(add_one)(paddle.ones([1]))
    assert OpcodeExecutorCache().translate_count == 1
