"""A model's forward pass as a flat list of statements, of which any stretch can be run alone."""

import re

from msgspec import Struct

from paddlegrid.schema.results import Frame

#: The variable that the last statement sets.
RESULT = "result"


def own_name(name: str) -> str:
    """What the user called a variable: `x` for `x__2`."""
    return re.sub(r"__\d+$", "", name)


class Statement(Struct, frozen=True, omit_defaults=True):
    """One statement, with its variables renamed so that all functions can share one namespace."""

    code: str
    #: Where it is written, and the calls that lead there, the innermost first.
    frames: tuple[Frame, ...] = ()
    #: The line in that file of each statement and call inside it, in the order of `ast.walk`.
    lines: tuple[int, ...] = ()
    #: The sublayer that it calls, or else the one whose code it is: `decoder.2 (Block)`.
    layer: str = ""
    #: Where the user's code made that sublayer.
    made_at: Frame | None = None
    #: True if it only binds a name, as for an argument or a global, and so is nobody's line.
    is_glue: bool = False
    #: If it is a call whose callee can be read: the line of that `def`.
    callee: Frame | None = None
    #: How many calls Python makes for it in eager. That tells roughly how long it takes to convert.
    size: int = 0
