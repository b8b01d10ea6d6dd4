"""The public functions, layers and Tensor methods of the installed wheel."""

import inspect
from functools import cache, reduce
from typing import Any

import paddle

FUNCTION_MODULES = (
    "paddle",
    "paddle.nn.functional",
    "paddle.linalg",
    "paddle.fft",
    "paddle.signal",
)
METHODS = "paddle.Tensor"


def resolve(name: str) -> Any:
    """The object with this dotted name, or `None` if this release has none."""
    return reduce(lambda owner, part: getattr(owner, part, None), name.split(".")[1:], paddle)


def is_layer(name: str) -> bool:
    found = resolve(name)
    return isinstance(found, type) and issubclass(found, paddle.nn.Layer)


@cache
def functions() -> list[str]:
    names = (f"{module}.{name}" for module in FUNCTION_MODULES for name in resolve(module).__all__)
    return sorted({name for name in names if _is_function(resolve(name))})


def layers() -> list[str]:
    return sorted(filter(is_layer, {f"paddle.nn.{name}" for name in paddle.nn.__all__}))


def methods() -> list[str]:
    names = (f"{METHODS}.{name}" for name in dir(paddle.Tensor) if not name.startswith("_"))
    return [name for name in names if _is_function(resolve(name))]


def _is_function(value: Any) -> bool:
    return callable(value) and not isinstance(value, type)


def operand_count(name: str) -> int:
    """1 or 2 for a function that needs only `x`, or only `x` and `y`. Otherwise 0."""
    try:
        parameters = inspect.signature(resolve(name)).parameters.values()
    except (TypeError, ValueError):
        return 0
    needed = [p.name for p in parameters if p.default is p.empty and p.kind is not p.VAR_KEYWORD]
    return len(needed) if needed in (["x"], ["input"], ["x", "y"], ["input", "other"]) else 0
