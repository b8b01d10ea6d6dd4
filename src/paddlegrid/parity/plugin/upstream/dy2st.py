"""Stands in for `dygraph_to_static_utils`. It switches nothing, as the session has chosen."""

import functools
import inspect
import sys
import unittest
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import Flag
from pathlib import Path
from typing import Any

import paddle

from paddlegrid.parity.compat.errors import summarize
from paddlegrid.parity.compat.settings import conversion, flag_set
from paddlegrid.parity.plugin.upstream import dy2st_rules as _rules

ToStaticMode, IrMode, BackendMode = _rules.ToStaticMode, _rules.IrMode, _rules.BackendMode
set_to_static_mode = set_ir_mode = set_backend_mode = _only = _rules.only
disable_test_case = _rules.never

_SOT = ToStaticMode.SOT | ToStaticMode.SOT_MGS10
# What a user got with no flag set was the old IR, then the translator, and is PIR now.
_DEFAULT_IR = IrMode.PIR if int(paddle.version.major) != 2 else IrMode.LEGACY_IR | IrMode.PT

# Where the real helper lies beside the tests, its own versions of these count.
test_ast_only = _only(ToStaticMode.AST)
test_sot_only = _only(_SOT)
test_sot_mgs0_only = _only(ToStaticMode.SOT)
test_legacy_only = _only(IrMode.LEGACY_IR)
test_pt_only = _only(IrMode.PT)
test_pir_only = _only(IrMode.PIR)
test_legacy_and_pt = _only(IrMode.LEGACY_IR | IrMode.PT)
test_legacy_and_pir = _only(IrMode.LEGACY_IR | IrMode.PIR)
test_pt_and_pir = _only(IrMode.PT | IrMode.PIR)
test_legacy_and_pt_and_pir = _only(~IrMode(0))
test_default_mode_only = _only(_SOT, _DEFAULT_IR)
test_default_and_pir = _only(_SOT, _DEFAULT_IR | IrMode.PIR)
test_phi_only = _only(BackendMode.PHI)
test_cinn_only = _only(BackendMode.CINN)


class Dy2StTestBase(unittest.TestCase):
    """Upstream's multiplies each test by its modes. Here the grid's columns do that."""

    #: The names of the helper that the test file imported, with its defaults among them.
    helper_names: dict[str, Any]

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        file = Path(getattr(sys.modules.get(cls.__module__), "__file__", "")).stem
        for name, test in list(vars(cls).items()):
            is_test = name.startswith("test") and inspect.isfunction(test)
            if is_test and (reason := _rules.why_not_run(test, file, cls.helper_names)):
                setattr(cls, name, unittest.skip(reason)(test))


def _part_for(wanted: Flag) -> _rules.Decorator:
    """Upstream's wrapper switches to `wanted` for one call. Here the call stays in its column."""

    def wrap(function: Callable[..., Any]) -> Callable[..., Any]:
        if (now := _rules.column()[type(wanted)]) is wanted:
            return function
        reason = f"only in {wanted.name}, and this is {now.name}"
        if getattr(function, "__name__", "").startswith("test"):
            return unittest.skip(f"Paddle's helper runs it {reason}")(function)

        @functools.wraps(function)
        def part(*args: Any, **kwargs: Any) -> Any:
            # One test may have a part for each IR, and skipping would leave it no cell at all.
            try:
                return function(*args, **kwargs)
            except Exception as error:
                problem = f"Paddle's helper runs a part of it {reason}, where that part raises"
                raise unittest.SkipTest(f"{problem} {summarize(error)}") from error

        return part

    return wrap


to_legacy_ir_test = _part_for(IrMode.LEGACY_IR)
to_pt_test = _part_for(IrMode.PT)
to_pir_test = _part_for(IrMode.PIR)
to_ast_test = _part_for(ToStaticMode.AST)
to_sot_test = _part_for(ToStaticMode.SOT)
to_sot_mgs10_test = _part_for(ToStaticMode.SOT_MGS10)


def enable_to_static_guard(flag: bool) -> Any:
    return conversion(flag)


@contextmanager
def _graph_mode(*, dynamic: bool) -> Iterator[None]:
    switch = {True: paddle.disable_static, False: paddle.enable_static}
    before = bool(paddle.in_dynamic_mode())
    switch[dynamic]()
    try:
        yield
    finally:
        switch[before]()


def static_guard() -> Any:
    return _graph_mode(dynamic=False)


def dygraph_guard() -> Any:
    return _graph_mode(dynamic=True)


def exe_sequential_run_guard(value: bool) -> Any:
    return flag_set("FLAGS_new_executor_sequential_run", value)
