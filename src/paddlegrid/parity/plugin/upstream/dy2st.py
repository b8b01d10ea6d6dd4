"""Stands in for `dygraph_to_static_utils`. A decorator only says where its test may run."""

import functools
import unittest
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import Flag, auto
from typing import Any

import paddle

from paddlegrid.parity.compat.settings import conversion, flag_set
from paddlegrid.schema.job import current_job
from paddlegrid.schema.modes import Mode

_Decorator = Callable[[Any], Any]


class ToStaticMode(Flag):
    AST = auto()
    SOT = auto()
    #: SOT with Paddle's own graph-size threshold.
    SOT_MGS10 = auto()


class IrMode(Flag):
    LEGACY_IR = auto()
    PT = auto()
    PIR = auto()


class BackendMode(Flag):
    PHI = auto()
    CINN = auto()


@functools.cache
def _session() -> tuple[ToStaticMode, IrMode, BackendMode]:
    job = current_job()
    fronts = {Mode.AST: ToStaticMode.AST, Mode.CINN: ToStaticMode.AST, Mode.SOT: ToStaticMode.SOT}
    irs = {"legacy": IrMode.LEGACY_IR, "pt": IrMode.PT, "pir": IrMode.PIR}
    backend = BackendMode.CINN if job.front is Mode.CINN else BackendMode.PHI
    return fronts.get(job.front, ToStaticMode.SOT_MGS10), irs[job.ir], backend


def _rule(name: str, allows: Callable[[], bool]) -> _Decorator:
    def decorate(test: Any) -> Any:
        if allows():
            return test
        return unittest.skip(f"{name} rules out {current_job().ir} {current_job().front}")(test)

    # Most of these are named test_..., and are imported into test files.
    decorate.__test__ = False  # type: ignore[attr-defined]
    return decorate


def _only(name: str, *allowed: Flag) -> _Decorator:
    def allows() -> bool:
        return all(
            now in flags for flags in allowed for now in _session() if type(now) is type(flags)
        )

    return _rule(name, allows)


def set_to_static_mode(mode: ToStaticMode) -> _Decorator:
    return _only(f"set_to_static_mode({mode.name})", mode)


def set_ir_mode(mode: IrMode) -> _Decorator:
    return _only(f"set_ir_mode({mode.name})", mode)


def set_backend_mode(mode: BackendMode) -> _Decorator:
    return _only(f"set_backend_mode({mode.name})", mode)


def disable_test_case(flags: tuple[Flag, ...]) -> _Decorator:
    def allows() -> bool:
        return not all(
            now in flag for flag in flags for now in _session() if type(now) is type(flag)
        )

    return _rule(f"disable_test_case({', '.join(str(flag.name) for flag in flags)})", allows)


_SOT = ToStaticMode.SOT | ToStaticMode.SOT_MGS10
# What a user got with no flag set was the old IR, then the translator, and is PIR now.
_DEFAULT_IR = IrMode.PIR if int(paddle.version.major) != 2 else IrMode.LEGACY_IR | IrMode.PT

test_ast_only = _only("test_ast_only", ToStaticMode.AST)
test_sot_only = _only("test_sot_only", _SOT)
test_sot_mgs0_only = _only("test_sot_mgs0_only", ToStaticMode.SOT)
test_legacy_only = _only("test_legacy_only", IrMode.LEGACY_IR)
test_pt_only = _only("test_pt_only", IrMode.PT)
test_pir_only = _only("test_pir_only", IrMode.PIR)
test_legacy_and_pt = _only("test_legacy_and_pt", IrMode.LEGACY_IR | IrMode.PT)
test_legacy_and_pir = _only("test_legacy_and_pir", IrMode.LEGACY_IR | IrMode.PIR)
test_pt_and_pir = _only("test_pt_and_pir", IrMode.PT | IrMode.PIR)
test_legacy_and_pt_and_pir = _only("test_legacy_and_pt_and_pir", ~IrMode(0))
test_default_mode_only = _only("test_default_mode_only", _SOT, _DEFAULT_IR)
test_default_and_pir = _only("test_default_and_pir", _SOT, _DEFAULT_IR | IrMode.PIR)
test_phi_only = _only("test_phi_only", BackendMode.PHI)
test_cinn_only = _only("test_cinn_only", BackendMode.CINN)


class Dy2StTestBase(unittest.TestCase):
    """Upstream's multiplies each test by its modes. Here the grid's columns do that."""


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
