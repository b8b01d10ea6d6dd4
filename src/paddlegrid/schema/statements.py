"""A model's forward pass as a flat list of statements, of which any stretch can be run alone."""

import re

from msgspec import Struct

from paddlegrid.schema.results import Frame

#: The variable that the last statement sets.
RESULT = "result"


def own_name(name: str) -> str:
    """What the user called a variable: `x` for `x__2`."""
    return re.sub(r"__\d+$", "", name)


class Sublayer(Struct, frozen=True, omit_defaults=True):
    #: `decoder.2 (Block)`. Empty for the model itself.
    label: str = ""
    #: Where the user's code made it.
    made_at: Frame | None = None


class Statement(Struct, frozen=True, omit_defaults=True):
    """One statement, with its variables renamed so that all functions can share one namespace."""

    code: str
    #: Where it is written, and the calls that lead there, the innermost first.
    frames: tuple[Frame, ...] = ()
    #: The line in that file of each statement and call inside it, in the order of `ast.walk`.
    lines: tuple[int, ...] = ()
    #: The sublayer whose code it is, and the one that it calls.
    owner: Sublayer = Sublayer()
    called: Sublayer | None = None
    #: True if it only binds a name, as for an argument or a global, and so is nobody's line.
    is_glue: bool = False
    #: If it is a call whose callee can be read: the line of that `def`.
    callee: Frame | None = None
    #: How many calls Python makes for it in eager. That tells roughly how long it takes to convert.
    size: int = 0

    @property
    def layer(self) -> Sublayer:
        return self.called or self.owner
