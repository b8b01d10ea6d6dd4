"""One pattern for each cause that can be told from source. Its decorator gives the cause's id."""

import ast
from collections import defaultdict

from paddlegrid.causes.traps.patterns import (
    arm_gradients,
    branches,
    carried,
    conditions,
    exports,
    gradients,
    jumps,
    loops,
    methods,
    python,
    scopes,
    writes,
)
from paddlegrid.causes.traps.patterns.pattern import Pattern, Trigger
from paddlegrid.causes.traps.syntax import last_name

_MODULES = (
    arm_gradients, branches, carried, conditions, exports, gradients, jumps, loops, methods, python,
    scopes, writes,
)  # fmt: skip
PATTERNS = {
    value.cause: value
    for module in _MODULES
    for value in vars(module).values()
    if isinstance(value, Pattern)
}


def _by_trigger() -> dict[Trigger, tuple[Pattern, ...]]:
    found: dict[Trigger, tuple[Pattern, ...]] = defaultdict(tuple)
    for one in PATTERNS.values():
        for trigger in one.triggers:
            found[trigger] += (one,)
    return dict(found)


_BY_TRIGGER = _by_trigger()


def patterns_for(node: ast.AST) -> tuple[Pattern, ...]:
    """Those that may fit it."""
    found = _BY_TRIGGER.get(type(node), ())
    return found + _BY_TRIGGER.get(last_name(node), ()) if isinstance(node, ast.Call) else found
