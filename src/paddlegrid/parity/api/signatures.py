"""Describes one object of Paddle's, in the same words in every process."""

import inspect
import re
from collections.abc import Iterator
from enum import Enum
from pathlib import Path
from typing import Any

from paddlegrid.schema.surface import ApiKind, ApiParameter, ApiSignature, ParameterKind, Returns

_KINDS = {
    inspect.Parameter.POSITIONAL_ONLY: ParameterKind.POSITIONAL_ONLY,
    inspect.Parameter.POSITIONAL_OR_KEYWORD: ParameterKind.EITHER,
    inspect.Parameter.KEYWORD_ONLY: ParameterKind.KEYWORD_ONLY,
    inspect.Parameter.VAR_POSITIONAL: ParameterKind.STAR,
    inspect.Parameter.VAR_KEYWORD: ParameterKind.DOUBLE_STAR,
}
#: From 3.2 on, the decorators in this file rename and reorder arguments.
_REWRITERS = "decorator_utils.py"


def kind_of(value: Any) -> ApiKind:
    if inspect.ismodule(value):
        return ApiKind.MODULE
    if isinstance(value, type):
        return ApiKind.CLASS
    return ApiKind.FUNCTION if callable(value) else ApiKind.VALUE


def signature_of(value: Any, *, takes_self: bool = False) -> ApiSignature:
    kind = kind_of(value)
    if kind is ApiKind.CLASS:
        if not inspect.isfunction(value.__init__) or issubclass(value, Enum):
            return ApiSignature(kind)
        value, takes_self = value.__init__, True
    elif kind is not ApiKind.FUNCTION:
        return ApiSignature(kind)
    try:
        signature = inspect.signature(value)
    except (TypeError, ValueError):
        return ApiSignature(kind)
    declared = list(signature.parameters.values())
    if takes_self and declared and declared[0].kind is not inspect.Parameter.VAR_POSITIONAL:
        del declared[0]
    aliases = {alias: name for one in _layers(value) for alias, name in _aliases(one).items()}
    parameters = tuple(
        ApiParameter(
            one.name,
            _KINDS[one.kind],
            None if one.default is one.empty else _text(one.default),
            tuple(sorted(alias for alias, name in aliases.items() if name == one.name)),
        )
        for one in declared
    )
    is_lenient = any(_rewrites(one) and not _aliases(one) for one in _layers(value))
    return ApiSignature(kind, parameters, is_lenient, _returns(signature.return_annotation))


def _returns(annotation: Any) -> Returns | None:
    text = str(getattr(annotation, "__name__", annotation)).removeprefix("paddle.")
    if text == "Tensor":
        return Returns.TENSOR
    return Returns.TENSORS if re.match(r"(?i)((list|tuple|sequence)\[)?Tensor\b", text) else None


def _aliases(function: Any) -> dict[str, str]:
    """The keywords that this layer renames, if it is a decorator that does nothing else."""
    if not inspect.isfunction(function) or not _rewrites(function):
        return {}
    held = inspect.getclosurevars(function).nonlocals
    if type(held.get("self")).__name__ == "ParamAliasDecorator":
        return dict(held["self"].alias_mapping)
    if function.__code__.co_qualname.startswith(("param_one_alias.", "param_two_alias.")):
        return {pair[1]: pair[0] for name, pair in held.items() if name.startswith("alias_list")}
    return {}


def _layers(function: Any) -> Iterator[Any]:
    """The function, and each that it wraps."""
    while function is not None:
        yield function
        function = getattr(function, "__wrapped__", None)


def _rewrites(function: Any) -> bool:
    """Whether this layer may take other arguments than the signature shows."""
    if (code := getattr(function, "__code__", None)) is None:
        return not hasattr(function, "__wrapped__")
    only_declared = hasattr(function, "__signature__") and not hasattr(function, "__wrapped__")
    return only_declared or Path(code.co_filename).name == _REWRITERS


def _text(default: Any) -> str:
    if inspect.isroutine(default) or isinstance(default, type):
        return str(default.__name__)
    if isinstance(default, set | frozenset):
        return "{" + ", ".join(sorted(map(_text, default))) + "}"
    text = repr(default)
    if " at 0x" in text or "\n" in text or text.startswith("<_io."):
        return f"<{type(default).__name__}>"
    return text.replace(f"'{Path.home()}/", "'~/")
