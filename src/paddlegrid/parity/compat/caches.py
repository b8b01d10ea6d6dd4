"""What a conversion leaves behind: in files, in threads and in caches."""

import ctypes
import gc
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from paddle.base import core, framework, unique_name
from paddle.jit.dy2static import program_translator
from paddle.jit.sot.opcode_translator.executor.executor_cache import OpcodeExecutorCache
from paddle.jit.sot.utils import utils as sot_utils

from paddlegrid.parity.compat.settings import fresh_programs

# SOT puts each graph into the user's globals, under a name that these make, and never replaces
# one. If they began anew, a function would run the graph of an earlier one from its file.
_NAME_MAKERS = ("StatementIRFactory", "ResumeFnNameFactory")


def is_sots_global(name: str) -> bool:
    """SOT puts what its generated code needs into the globals of the user's module."""
    return name.startswith("__") or name == "paddle_set_eval_frame_fn" or not name.isidentifier()


def converted_sources() -> Path:
    """Where AST writes the code that it generates."""
    return Path.home() / ".cache/paddle/to_static_tmp"


def remove_converted_sources(pid: int) -> None:
    """AST leaves a folder for each process, and removes it only at an orderly exit."""
    folder = converted_sources() / str(pid)
    for copy in (folder, f"{sys.pycache_prefix}{folder}"):
        shutil.rmtree(copy, ignore_errors=True)


def stop_executors() -> None:
    """Joins the threads of every graph that has run. It must come before a fork.

    Paddle keeps a table of its threads' memory statistics. In a fork the table would point into
    the freed storage of threads that are gone, and writes to it would corrupt the heap at random.
    """
    core.clear_executor_cache()


def forget_conversions() -> None:
    """Empties the caches and the counters of AST and SOT, which outlive a converted function."""
    program_translator._FUNCTION_CACHE.__init__()
    for instances in _sot_singletons():
        for kind in [kind for kind in instances if kind.__name__ not in _NAME_MAKERS]:
            del instances[kind]


def keep_sot_looking() -> None:
    """SOT stops looking into code that has run ten times with no graph, in whichever cases.

    That count cannot be reset, so all the code that SOT has seen is marked as worth a look.
    """
    for code in OpcodeExecutorCache().cache:
        core.sot_set_with_graph(code)


def clear_after_case() -> None:
    """Leaves nothing of a case's conversions that could reach the next case in this process."""
    keep_sot_looking()
    forget_conversions()
    stop_executors()
    # The garbage holds wrappers of freed Values, which pybind11 would hand out again.
    gc.collect()


def never_free_new_objects() -> None:
    """For after a conversion has raised: freeing its half-built Program can abort the process.

    This keeps all that `gc.freeze` has not set aside, beyond the interpreter's own exit.
    """
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(gc.get_objects()))


def _sot_singletons() -> list[dict[Any, Any]]:
    """SOT keeps all its state in singletons. In 2.6, each has a table of its own."""
    singleton = sot_utils.Singleton
    if issubclass(singleton, type):
        return [singleton._instances]
    modules = [module for name, module in sys.modules.items() if name.startswith("paddle.jit.sot")]
    return [
        v._instance for module in modules for v in vars(module).values() if type(v) is singleton
    ]


class Names:
    """The counters by which Paddle names layers, parameters and variables."""

    def __init__(self) -> None:
        self._counters = dict(unique_name.generator.ids)
        self._taken = set(unique_name.dygraph_parameter_name_checker._name_set)

    def restore(self) -> None:
        unique_name.generator.ids.clear()
        unique_name.generator.ids.update(self._counters)
        unique_name.dygraph_parameter_name_checker._name_set = set(self._taken)


@contextmanager
def leaving_no_trace() -> Iterator[None]:
    """For our own conversions, which no test may be able to see."""
    names = Names()
    try:
        # A tracer numbers the eager tensors.
        with framework._dygraph_guard(type(framework._dygraph_tracer())()), fresh_programs():
            yield
    finally:
        names.restore()
        forget_conversions()
        stop_executors()
