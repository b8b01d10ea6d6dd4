"""Undoes what eager's calls wrote, so that the mode starts where eager did."""

from collections.abc import Iterator

from paddlegrid.grid.render.script.excerpt import double_quoted
from paddlegrid.grid.render.script.names import Names
from paddlegrid.schema.recipes import Reset

#: Each with its place as the script names it.
Resets = list[tuple[Reset, str]]
_COPIES = {
    "assign": "{}",
    "sequence": "list({})",
    "table": "{}.copy()",
    "array": "{}.copy()",
    "tensor": "{}.numpy()",
}


def saving(resets: Resets, names: Names) -> Iterator[str]:
    """Keeps what has no literal."""
    for reset, place in resets:
        if not reset.value and reset.how != "delete":
            yield f"{names.of(reset, 'before')} = {_COPIES[reset.how].format(place)}"


def undoing(resets: Resets, names: Names, *, flat: bool) -> Iterator[str]:
    for reset, place in resets:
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
            yield f"{place}.get_tensor().set({value}, {place}.place)"
        else:
            yield f"{place}.clear()"
            if value not in ("[]", "{}"):
                yield f"{place}.{'update' if reset.how == 'table' else 'extend'}({value})"
