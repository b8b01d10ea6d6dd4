"""Writes values as Python code, if they are short."""

import ast
import math
import sys
from typing import Any

import numpy as np
import paddle

#: The most values of an array, and the most characters of anything else, that are spelled out.
MOST_VALUES, MOST_CHARACTERS = 48, 300


def values_of(array: Any, most: float = MOST_VALUES) -> str:
    """A nested list that gives these very values in their dtype, or nothing."""
    if not 0 < array.size <= most or array.dtype.kind not in "biufc":
        return ""
    if array.ndim:
        return f"[{', '.join(values_of(part, most) for part in array)}]"
    item = array[()]
    if array.dtype.kind == "c":
        return f"complex({values_of(item.real)}, {values_of(item.imag)})"
    if array.dtype.kind == "f":
        # NumPy's `str` has as few digits as the dtype needs.
        return str(item) if np.isfinite(item) else literal(float(item))
    return repr(item.item())


def literal(value: Any, depth: int = 0) -> str:
    """Code that gives an equal value of the same type, or nothing. It reads no tensor."""
    code = _code(value, depth) if depth < 8 else ""
    return code if len(code) <= MOST_CHARACTERS else ""


def _code(value: Any, depth: int) -> str:
    kind = type(value)
    if kind is float and not math.isfinite(value):
        return repr(value).replace("nan", "np.nan").replace("inf", "np.inf")
    if kind is complex:
        return f"complex({literal(value.real)}, {literal(value.imag)})"
    if value is None or value is ... or kind in (bool, int, float, str, bytes, range):
        return repr(value)
    if kind is np.ndarray:
        values = values_of(value)
        return values and f"np.array({values}, '{value.dtype}')"
    if isinstance(value, np.number | np.bool_):
        values = values_of(value)
        return values and f"np.{'bool_' if value.dtype == bool else value.dtype}({values})"
    if isinstance(value, type(paddle.float32)):
        return f"paddle.{str(value).rpartition('.')[2].lower()}"
    if kind not in (list, tuple, dict, slice):
        return ""
    value = (value.start, value.stop, value.step) if kind is slice else value
    if len(value) > MOST_VALUES:
        return ""
    parts = [literal(part, depth + 1) for part in value]
    if kind is dict:
        items = [literal(part, depth + 1) for part in value.values()]
        parts = [key and item and f"{key}: {item}" for key, item in zip(parts, items, strict=True)]
    shape = {list: "[%s]", dict: "{%s}", slice: "slice(%s)"}.get(kind)
    shape = shape or ("(%s,)" if len(parts) == 1 else "(%s)")
    return shape % ", ".join(parts) if all(parts) else ""


def class_code(kind: type, own_names: dict[str, Any]) -> str:
    """The name of a class, or that of its nearest base that a script can name."""
    for base in kind.__mro__:
        name = base.__name__
        if own_names.get(name) is base or vars(sys.modules["builtins"]).get(name) is base:
            return name
    return "object"


def is_code(path: str) -> bool:
    """Whether a path such as `[0]['a'].x` is code. Its keys are `repr`s, which may be anything."""
    try:
        node = ast.parse(f"_{path}", mode="eval").body
        while isinstance(node, ast.Subscript | ast.Attribute):
            if isinstance(node, ast.Subscript):
                ast.literal_eval(node.slice)
            node = node.value
    except (SyntaxError, ValueError):
        return False
    return isinstance(node, ast.Name)
