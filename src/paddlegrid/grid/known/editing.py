"""Edits the text of a `known.toml`, and keeps its comments and its order."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

import tomlkit

from paddlegrid.grid.known.reader import parse_known
from paddlegrid.schema.errors import UsageError

_HEADER = re.compile(r"""(?m)^(?=[ \t]*\[\[[ \t]*["']?known["']?[ \t]*\]\])""")
_WIDTH = 100


def edited(
    text: str, changes: Mapping[int, list[dict[str, Any]]], added: Iterable[dict[str, Any]]
) -> str:
    """`changes` replaces a rule, by its number, with copies that differ in the given keys."""
    head, *blocks = _HEADER.split(text if text.endswith("\n") or not text else text + "\n")
    if len(blocks) != len(parse_known({"known.toml": text}).rules):
        raise UsageError("cannot edit known.toml: start each rule with a [[known]] line of its own")
    pieces = [head]
    for number, block in enumerate(blocks, 1):
        # The comments after a rule's last key are about what follows. tomlkit would drop them.
        lines = block.splitlines(keepends=True)
        while lines[-1].strip()[:1] in ("", "#"):
            lines.pop()
        rule = "".join(lines)
        after = block[len(rule) :]
        if number not in changes:
            pieces.append(block)
        elif changes[number]:
            pieces += ["\n".join(_changed(rule, keys) for keys in changes[number]), after]
        else:
            apart = "".join(pieces[-2:]).endswith("\n\n") or not any(pieces)
            pieces.append(after.lstrip("\n") if apart else after)
    kept = "".join(pieces).rstrip("\n")
    return "\n".join(
        [*([kept + "\n"] if kept else []), *(_changed("[[known]]\n", t) for t in added)]
    )


def _changed(rule: str, keys: dict[str, Any]) -> str:
    document: Any = tomlkit.parse(rule)
    table = document["known"][0]
    for key, value in keys.items():
        old = table.get(key)
        if isinstance(old, list) and isinstance(value, list) and set(value) <= set(old):
            for gone in [item for item in old if item not in value]:
                old.remove(gone)
        elif old != value:
            item: Any = tomlkit.item(value)
            long = isinstance(value, list) and len(item.as_string()) > _WIDTH - 10
            table[key] = item.multiline(True) if long else item
    return tomlkit.dumps(document)
