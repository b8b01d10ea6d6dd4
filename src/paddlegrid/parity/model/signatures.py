"""What a model takes, and which parameter each input goes to.

Named inputs are keywords where the model has parameters of those names. Where it has none of them,
and one parameter is left without a value, they are one dict for that parameter:

    forward(x, a=None, mask=None)    x, mask            forward(x, mask=mask)
    forward(inputs)                  image, im_shape    forward({"image": ..., "im_shape": ...})
    forward(inputs, mask=None)       image, mask        an error: `mask` could be a key as well
"""

import inspect
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import paddle

from paddlegrid.parity.engine.snapshots import is_array
from paddlegrid.parity.engine.subject import Arguments
from paddlegrid.schema.errors import UsageError


@dataclass(frozen=True)
class Signature:
    """A saved model's names need not be identifiers, so `inspect.Signature` cannot hold them."""

    positional: tuple[str, ...]
    required: tuple[str, ...]
    keyword_only: tuple[str, ...] = ()
    #: Whether it has `*args`, and `**kwargs`.
    more_args: bool = False
    more_keywords: bool = False
    takes_dicts: bool = True

    @classmethod
    def of(cls, code: Any) -> "Signature":
        function = code.forward if isinstance(code, paddle.nn.Layer) else code
        try:
            found = inspect.signature(getattr(function, "dygraph_function", function))
        except (TypeError, ValueError):
            return cls(("x",), ("x",), more_args=True)
        every = found.parameters.values()
        named = [p for p in every if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
        return cls(
            tuple(p.name for p in named if p.kind is not p.KEYWORD_ONLY),
            tuple(p.name for p in named if p.default is p.empty),
            tuple(p.name for p in named if p.kind is p.KEYWORD_ONLY),
            any(p.kind is p.VAR_POSITIONAL for p in every),
            any(p.kind is p.VAR_KEYWORD for p in every),
        )

    @classmethod
    def of_saved(cls, names: Sequence[str]) -> "Signature":
        return cls(tuple(names), tuple(names), takes_dicts=False)

    @property
    def names(self) -> tuple[str, ...]:
        return self.positional + self.keyword_only

    def __str__(self) -> str:
        words = [name if name in self.required else f"{name} (optional)" for name in self.names]
        words += ["*args"] if self.more_args else []
        words += ["**kwargs"] if self.more_keywords else []
        return ", ".join(words) or "nothing"

    def has_room_for(self, count: int) -> bool:
        return self.more_args or count <= len(self.positional)

    def accepts(self, count: int) -> bool:
        """Whether a call with this many arguments, and no keyword, is whole."""
        return self.has_room_for(count) and set(self.required) <= set(self.positional[:count])

    def bind(self, unnamed: Sequence[Any], named: Mapping[str, Any], hint: str = "") -> Arguments:
        """Inputs with no name go to the first parameters that no other input names.

        `hint` tells the user how to say that the named inputs are one dict.
        """
        free = [name for name in self.positional if name not in named]
        values = {name: value for name, value in named.items() if name in self.names}
        foreign = {name: value for name, value in named.items() if name not in values}
        values |= zip(free, unnamed, strict=False)
        lacking = [name for name in self.required if name not in values]
        if foreign and self.more_keywords and self.names and not values and not lacking:
            raise UsageError(
                f"the inputs could be keywords or one dict: the model takes {self}. {hint}"
            )
        if foreign and (lacking or not self.more_keywords):
            # With nothing required, the one parameter that there is takes the dict.
            takers = lacking or ([] if unnamed else list(self.names))
            if not self.takes_dicts or len(foreign) < len(named) or len(takers) > 1:
                raise self._foreign(foreign, hint if self.takes_dicts else "")
            if takers:
                values[takers[0]], foreign, lacking = foreign, {}, []
            elif self.more_args and not unnamed:
                return Arguments((foreign,), {})
            else:
                raise self._foreign(foreign, "")
        if lacking and named:
            raise UsageError(f"no input is given for {', '.join(lacking)}: the model takes {self}")
        args: list[Any] = []
        while len(args) < len(self.positional) and self.positional[len(args)] in values:
            args.append(values.pop(self.positional[len(args)]))
        keywords = {name: values[name] for name in self.names if name in values}
        return Arguments((*args, *unnamed[len(free) :]), keywords | foreign)

    def _foreign(self, names: Mapping[str, Any], hint: str) -> UsageError:
        problem = f"the model has no parameter {', '.join(names)}: it takes {self}"
        return UsageError(f"{problem}. {hint}" if hint else problem)

    def by_name(self, call: Arguments) -> dict[str, Any]:
        """The arguments in the order of the parameters. Those of `*args` have their number."""
        names = (*self.positional, *map(str, range(len(self.positional) + 1, len(call.args) + 1)))
        return dict(zip(names, call.args, strict=False)) | call.kwargs

    def describe(self, call: Arguments) -> str:
        """`x=float32[2, 3], sizes={'height': 8}`."""
        words = (f"{name}={_outline(value)}" for name, value in self.by_name(call).items())
        return ", ".join(words)[:600] or "nothing"


def _outline(value: Any) -> str:
    if is_array(value):
        return f"{value.dtype}{list(value.shape)}"
    if isinstance(value, dict):
        return f"{{{', '.join(f'{key!r}: {_outline(part)}' for key, part in value.items())}}}"
    if isinstance(value, tuple | list):
        return f"[{', '.join(map(_outline, value))}]"
    return repr(value)[:40]
