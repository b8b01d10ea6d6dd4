"""A cause of the catalogue, as `paddlegrid explain` prints it."""

import re
import textwrap
from collections.abc import Iterator

from paddlegrid.causes.catalogue import CatalogueEntry
from paddlegrid.causes.examples import source_of_row
from paddlegrid.grid.known.reach import Sightings
from paddlegrid.grid.known.rules import Rule
from paddlegrid.grid.render.tally import where
from paddlegrid.schema.results import Status

_WIDTH = 100
_INDENT = "    "
_WRONG_SIDES = {
    "converted": "Eager is right.",
    "eager": "It is eager that is wrong.",
    "neither": "Neither side is wrong, but they differ.",
}


def explanation(entry: CatalogueEntry, seen: Sightings) -> str:
    facts = [f"This is {entry.kind.in_words}."]
    if change := entry.change:
        facts.append(
            f"It comes to eager in {change.release}, and shows with {change.needs.strip()}."
        )
    is_silent = change.silent if change else Status.MISMATCH in seen.statuses
    facts += ["Results can differ with no error."] if is_silent else []
    facts += [_WRONG_SIDES[entry.wrong_side]] if entry.wrong_side else []
    parts = [
        f"{entry.id}: {entry.title}",
        _wrapped(entry.explanation),
        _wrapped(" ".join(facts)),
        f"Example: {entry.example}",
        _code(entry.example),
        *_way_round(entry),
        "\n".join(
            ["Releases and modes:", *(_wrapped(line, _INDENT) for line in _reach(entry, seen))]
        ),
        f"Report: {entry.link}" if entry.link else "",
    ]
    return "\n\n".join(filter(None, parts))


def _way_round(entry: CatalogueEntry) -> Iterator[str]:
    if (way := entry.way_round) is None:
        yield "Way round: none has been looked for."
        return
    yield _wrapped(f"Way round: {way.text}")
    if way.row:
        yield _code(way.row) if way.row != entry.example else ""
        modes = f", in {', '.join(way.modes)}" if way.modes else ""
        yield f"Proved by {way.row}{modes}"


def _reach(entry: CatalogueEntry, seen: Sightings) -> Iterator[str]:
    if entry.change:
        earlier = f"{entry.change.since} or later" if entry.change.since else "any earlier release"
        later = f"up to {entry.change.until}, which undoes it" if entry.change.until else "on"
        yield f"From {entry.change.release} {later}: eager, against {earlier}"
    else:
        yield from (f"Between {' and '.join(span)}: eager" for span in sorted(seen.spans))
    yield from filter(None, where(seen.columns()).split("; "))
    yield from map(_conditions, seen.handwritten)
    if (spared := seen.spared_releases()) and not seen.handwritten:
        releases = (f"{release} ({', '.join(irs)})" for release, irs in spared.items())
        yield f"Not seen on {', '.join(releases)}."


def _conditions(rule: Rule) -> str:
    versions = {"Paddle": rule.paddle, "Python": rule.python, "NumPy": rule.numpy}
    parts = [f"{name} {text.removeprefix('==')}" for name, text in versions.items() if text]
    modes = f": {', '.join(rule.modes)}" if rule.modes else ""
    return " ".join([*parts, *rule.ir, *rule.device]) + modes


def _wrapped(text: str, indent: str = "") -> str:
    wrapper = textwrap.TextWrapper(
        _WIDTH, indent, indent * 2, break_long_words=False, break_on_hyphens=False
    )
    return "\n\n".join(wrapper.fill(" ".join(part.split())) for part in text.split("\n\n"))


def _code(row: str) -> str:
    """Without the imports that every row has."""
    code = re.sub(r"(?m)^import (numpy as np|paddle|pytest)\n", "", source_of_row(row))
    return textwrap.indent(code.replace("\n\n\n", "\n\n").strip("\n"), _INDENT)
