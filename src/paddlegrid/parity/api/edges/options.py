"""The values with which each optional argument of an API is tried."""

import inspect
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

#: They choose a name, a place or a buffer for the result, and not its values.
_LEFT_OUT = frozenset({"self", "name", "out", "device", "place", "pin_memory", "parameters"})
_BY_TYPE = {"bool": ("True", "False"), "int": ("0", "2", "-1"), "float": ("0.0", "0.5", "2.0")}
_DOCUMENTED = re.compile(r"(?m)^[ \t]*(\w+) ?\(([^()]*optional[^()]*)\) ?:(.*(?:\n[ \t]{6,}\S.*)*)")
_QUOTED = re.compile(r"""['"]([A-Za-z][\w-]{1,15})['"]""")
_MOST_WORDS = 8


def options_of(api: Any, by_name: Mapping[str, list[str]]) -> Iterator[tuple[str, str]]:
    """Each keyword with the code of a value.

    The values follow from the name and the type, and not from the default, which may be what has
    changed. A function in C++ has only its docstring to tell.
    """
    types: dict[str, set[str]] = {}
    words: dict[str, list[str]] = {}
    for name, kinds, text in _DOCUMENTED.findall(inspect.getdoc(api) or ""):
        types[name] = set(re.findall(r"\w+", kinds))
        words[name] = _QUOTED.findall(text) if "str" in kinds else []
    with suppress(TypeError, ValueError):
        for name, parameter in inspect.signature(api).parameters.items():
            if parameter.default is not parameter.empty:
                types.setdefault(name, set()).add(type(parameter.default).__name__)
    for name in sorted(types.keys() - _LEFT_OUT):
        typed = (value for kind in _BY_TYPE if kind in types[name] for value in _BY_TYPE[kind])
        quoted = map(repr, sorted(set(words.get(name, ())))[:_MOST_WORDS])
        values = by_name.get(name, typed)
        yield from ((name, value) for value in dict.fromkeys([*values, *quoted]))
