"""How the mode comes to start from the state that eager started from.

Most subjects change nothing, and both sides simply use the one object. For the others:

    what changes                                  the script
    only the steps between calls, and no layer    makes them once, and calls eager just then
    a subject that the call builds: `Net()`       builds it again
    a layer, by a step between calls              gives eager a copy
    anything else that eager wrote                puts each variable back
"""

from collections.abc import Iterator

from paddlegrid.grid.render.script.excerpt import double_quoted
from paddlegrid.grid.render.script.names import Names
from paddlegrid.schema.recipes import SUBJECT, Comparison

_COPIES = {
    "assign": "{}",
    "sequence": "list({})",
    "table": "{}.copy()",
    "array": "{}.copy()",
    "tensor": "{}.numpy()",
}


class Restart:
    def __init__(self, comparison: Comparison, subject: str, *, can_build: bool) -> None:
        has_changes = any(step.arguments is None for step in comparison.steps)
        has_objects = any(not one.dtype for one in comparison.inputs)
        writes = comparison.writes_state or (comparison.writes_arguments and has_objects)
        #: Whether eager's last call depends on its earlier ones.
        self.is_stateful = writes or has_changes
        self.interleaves = has_changes and not (writes or comparison.layers)
        own = [reset for reset in comparison.resets if reset.place.startswith(SUBJECT)]
        check = comparison.check
        # A backward pass leaves gradients on the weights, and may use up a graph that a hook keeps.
        is_used = bool(comparison.layers and (writes or (check and check.place)))
        self.rebuilds = can_build and bool(own or has_changes or is_used) and not self.interleaves
        self.copies = has_changes and not self.rebuilds and SUBJECT in comparison.layers
        needless = (
            comparison.resets if self.interleaves else own if self.rebuilds or self.copies else ()
        )
        self._resets = {
            reset: place_of(reset.place, subject)
            for reset in comparison.resets
            if reset not in needless
        }

    def may_overwrite(self, *, tensor: bool) -> bool:
        """Whether putting things back may change a value that eager has returned."""
        return any(r.how == "tensor" if tensor else r.how != "assign" for r in self._resets)

    def saving(self, names: Names) -> Iterator[str]:
        """Keeps what has no literal."""
        for reset, place in self._resets.items():
            if not reset.value and reset.how != "delete":
                yield f"{names.of(reset, 'before')} = {_COPIES[reset.how].format(place)}"

    def undoing(self, names: Names, *, flat: bool) -> Iterator[str]:
        for reset, place in self._resets.items():
            # Inside a function, an assignment would make the name a local.
            variable = f'globals()["{place}"]' if place.isidentifier() and not flat else place
            if reset.how == "delete":
                yield f"del {variable}"
                continue
            value = double_quoted(reset.value) or names.of(reset, "before")
            if reset.how == "assign":
                yield f"{variable} = {value}"
            elif reset.how == "array":
                yield f"{place}[...] = {value}"
            elif reset.how == "tensor":
                yield f"{place}.set_value({value})"
            else:
                yield f"{place}.clear()"
                if value not in ("[]", "{}"):
                    yield f"{place}.{'update' if reset.how == 'table' else 'extend'}({value})"


def place_of(code: str, subject: str) -> str:
    """A recipe's code, with the script's name for the subject."""
    return subject + code.removeprefix(SUBJECT) if code.startswith(SUBJECT) else code
