"""What a pattern is."""

import ast
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from paddlegrid.causes.traps.body import Body

#: A class of nodes, or the last name of a call: `relu` stands for `F.relu(x)` and `x.relu()`.
Trigger = type[ast.AST] | str
_Test = Callable[[Any, Body], object]


@dataclass(frozen=True)
class Pattern:
    cause: str
    triggers: tuple[Trigger, ...]
    #: Gives a true value if a node that a trigger has picked is a trap.
    fits: _Test


def pattern(cause: str, *triggers: Trigger) -> Callable[[_Test], Pattern]:
    return lambda fits: Pattern(cause, triggers, fits)
