"""One place where the code uses something of Paddle's."""

import ast
from dataclasses import dataclass, field
from enum import Enum, Flag, auto

from paddlegrid.causes.scan.values import Value


class Guard(Flag):
    """What may keep a line from failing."""

    NONE = 0
    #: A handler of the errors that a missing name raises.
    CATCHES_NAMES = auto()
    CATCHES_ARGUMENTS = auto()
    #: A test of the release, so that the line may not run at all.
    TESTS_RELEASE = auto()


class Manner(Enum):
    IMPORTS = auto()
    READS = auto()
    ASSIGNS = auto()
    CALLS = auto()


@dataclass(frozen=True)
class Arguments:
    #: Those before the first `*args`, without `self`.
    positional: tuple[Value, ...] = ()
    keywords: dict[str, Value] = field(default_factory=dict)
    #: Whether there may be more: `*args`, `**kwargs`, or a call that is completed elsewhere.
    is_open: bool = False


@dataclass(frozen=True)
class Use:
    path: str
    manner: Manner
    #: Where it is reported.
    node: ast.AST
    #: A comment on any line of this silences it.
    whole: ast.AST
    #: Whether the name surely means `path`.
    is_sure: bool
    guard: Guard
    arguments: Arguments = Arguments()
