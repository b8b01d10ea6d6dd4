"""Says whether Paddle's `dygraph_to_static_utils` would run a test in this session's column."""

from collections.abc import Callable
from enum import Flag, auto
from functools import cache
from typing import Any

from paddlegrid.schema.job import current_job
from paddlegrid.schema.modes import Mode

Decorator = Callable[[Any], Any]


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


#: How the helper's tables name each axis.
_TABLES = {ToStaticMode: "TO_STATIC", IrMode: "IR", BackendMode: "BACKEND"}


@cache
def column() -> dict[type[Flag], Flag]:
    job = current_job()
    fronts = {Mode.AST: ToStaticMode.AST, Mode.CINN: ToStaticMode.AST, Mode.SOT: ToStaticMode.SOT}
    irs = {"legacy": IrMode.LEGACY_IR, "pt": IrMode.PT, "pir": IrMode.PIR}
    return {
        ToStaticMode: fronts.get(job.front, ToStaticMode.SOT_MGS10),
        IrMode: irs[job.ir],
        BackendMode: BackendMode.CINN if job.front is Mode.CINN else BackendMode.PHI,
    }


def only(*allowed: Flag) -> Decorator:
    """The outermost decorator decides an axis. It means something only in a `Dy2StTestBase`."""

    def decorate(test: Any) -> Any:
        test.only_in = getattr(test, "only_in", {}) | {type(flags): flags for flags in allowed}
        return test

    return decorate


def never(flags: tuple[Flag, ...]) -> Decorator:
    def decorate(test: Any) -> Any:
        test.never_in = [*getattr(test, "never_in", ()), flags]
        return test

    return decorate


def why_not_run(test: Any, file: str, tables: dict[str, Any]) -> str:
    """Empty if the helper runs the test here. `file` has no suffix."""
    here = column()
    for axis, now in here.items():
        default = tables.get(f"DEFAULT_{_TABLES[axis]}_MODE", ~axis(0))
        if now not in (allowed := getattr(test, "only_in", {}).get(axis, default)):
            return f"Paddle's helper runs it only in {allowed.name}, and this is {now.name}"
        if file in tables.get(f"DISABLED_{_TABLES[axis]}_TEST_FILES", {}).get(now, ()):
            return f"Paddle's helper leaves out this file in {now.name}"
    valid = tables.get("VALID_MODES")
    if any(map(_is_here, getattr(test, "never_in", ()))) or (
        valid and not any(map(_is_here, valid))
    ):
        return (
            f"Paddle's helper leaves it out in {here[ToStaticMode].name} with {here[IrMode].name}"
        )
    return ""


def _is_here(combination: tuple[Flag, ...]) -> bool:
    return all(column()[type(flags)] in flags for flags in combination)
