"""Paddle's flags, its other global switches, and its default Programs."""

import os
import random
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache
from typing import Any

import numpy as np
import paddle
from paddle.base import core, framework, initializer
from paddle.jit.dy2static import program_translator

from paddlegrid.schema.recipes import SEED

_PRINTING = paddle.tensor.to_string.DEFAULT_PRINT_OPTIONS


def flags() -> dict[str, Any]:
    table = core.globals()
    return {name: table[name] for name in _flag_names()}


@cache
def _flag_names() -> list[str]:
    table = core.globals()
    return list(filter(table.is_public, table.keys()))


def set_flag(name: str, value: Any) -> None:
    core.globals()[name] = value


@contextmanager
def flag_set(name: str, value: Any) -> Iterator[None]:
    before = core.globals()[name]
    set_flag(name, value)
    try:
        yield
    finally:
        set_flag(name, before)


def conversion_enabled() -> bool:
    return bool(program_translator.ProgramTranslator().enable_to_static)


@contextmanager
def conversion(enabled: bool) -> Iterator[None]:
    before = conversion_enabled()
    paddle.jit.enable_to_static(enabled)
    try:
        yield
    finally:
        paddle.jit.enable_to_static(before)


def through_translator(ir: str) -> AbstractContextManager[None]:
    """The flag of the `pt` environment reaches `to_static` only. An Executor has its own."""
    return flag_set("FLAGS_enable_pir_in_executor", True) if ir == "pt" else nullcontext()


def seed_programs(seed: int) -> None:
    paddle.seed(seed)
    paddle.framework.random._manual_program_seed(seed)


def switches() -> list[tuple[Callable[[], Any], Callable[[Any], Any]]]:
    """A getter and a setter for each piece of Paddle's global state, other than the flags."""
    return [
        (
            paddle.in_dynamic_mode,
            lambda on: paddle.disable_static() if on else paddle.enable_static(),
        ),
        (paddle.get_default_dtype, paddle.set_default_dtype),
        (paddle.device.get_device, paddle.device.set_device),
        (conversion_enabled, paddle.jit.enable_to_static),
        (paddle.is_grad_enabled, paddle.set_grad_enabled),
        _tracer_switch("_amp_level"),
        _tracer_switch("_train_mode"),
        (
            lambda: (
                initializer._global_weight_initializer_,
                initializer._global_bias_initializer_,
            ),
            lambda both: paddle.nn.initializer.set_global_initializer(*both),
        ),
        (core._is_fwd_prim_enabled, core._set_prim_forward_enabled),
        (core._is_bwd_prim_enabled, core._set_prim_backward_enabled),
        (lambda: dict(vars(_PRINTING)), vars(_PRINTING).update),
    ]


def _tracer_switch(name: str) -> tuple[Callable[[], Any], Callable[[Any], None]]:
    """There is a tracer only in eager mode."""

    def put(value: Any) -> None:
        if value is not None:
            setattr(framework._dygraph_tracer(), name, value)

    return lambda: getattr(framework._dygraph_tracer(), name, None), put


@contextmanager
def fresh_programs() -> Iterator[None]:
    """New default Programs and a new Scope. Eager code may run inside too."""
    guard = paddle.static.program_guard(paddle.static.Program(), paddle.static.Program())
    with guard, paddle.static.scope_guard(paddle.static.Scope()):
        yield


@contextmanager
def static_mode() -> Iterator[None]:
    with framework._dygraph_guard(None), fresh_programs():
        yield


def seed_everything(seed: int = SEED) -> None:
    paddle.seed(seed)
    np.random.seed(seed)
    random.seed(seed)


def has_drawn_numbers() -> bool:
    """Whether Paddle's generator has moved since `seed_everything`. This seeds it anew."""
    now = paddle.rand([2]).tolist()
    paddle.seed(SEED)
    return bool(now != paddle.rand([2]).tolist())


def device_in_use() -> str:
    return "gpu" if paddle.device.get_device().startswith("gpu") else "cpu"


def ir_in_use() -> str:
    """By the flags alone. A session knows better, since its probe has watched a graph run."""
    if paddle.get_flags("FLAGS_enable_pir_api")["FLAGS_enable_pir_api"]:
        return "pir"
    translator = "FLAGS_enable_pir_with_pt_in_dy2st"
    return "pt" if os.environ.get(translator) == "1" else "legacy"
