"""`reports/upgrade.md`: the catalogue's changes of eager, by the release that made them."""

from collections.abc import Iterator
from itertools import groupby

from paddlegrid.causes.catalogue import (
    CatalogueEntry,
    EagerChange,
    all_eager_changes,
    eager_changes,
)
from paddlegrid.grid.render.markdown import table

_Change = tuple[CatalogueEntry, EagerChange]
_GROUPS = {True: "Another result, with no error", False: "Code that now fails"}


def upgrade_guide(oldest: str, newest: str) -> str:
    changes, every = eager_changes(oldest, newest), all_eager_changes()
    releases = [(name, list(own)) for name, own in groupby(every, lambda one: one[1].release)]
    counts = (
        [f"[{name}](#{name.replace('.', '')})", *(str(len(_with(own, s))) for s in _GROUPS)]
        for name, own in releases
    )
    parts = [
        "# What an upgrade changes in eager",
        f"From {oldest} to {newest}, {len(changes)} changes reach code that converts nothing."
        f" {len(_with(changes, True))} of them give another result with no error."
        f" Another {len(every) - len(changes)} show only between the releases in between."
        " Each has a test that shows it. Where there is a rewrite, a test proves that it gives one"
        " result on both sides.",
        f"`paddlegrid scan PATH --from {oldest} --to {newest}` finds those that show in source, and"
        " `paddlegrid explain ID` shows the code of one. `paddlegrid explain --upgrade` generates"
        " this file from [the catalogue](../docs/causes.md), whose entries are model-written."
        " [Upgrades](../docs/upgrades.md) gives the method and its limits.",
        "\n".join(table(["First in", *_GROUPS.values()], counts)),
    ]
    for name, own in releases:
        parts.append(f"## {name}")
        for silent, title in _GROUPS.items():
            if some := _with(own, silent):
                parts += [f"### {title}", *("\n".join(_item(*change)) for change in some)]
    return "\n\n".join(parts)


def _with(changes: list[_Change], silent: bool) -> list[_Change]:
    return [one for one in changes if one[1].silent is silent]


def _item(entry: CatalogueEntry, change: EagerChange) -> Iterator[str]:
    """The catalogue's prose is Markdown already."""
    yield f"**{entry.title}** (`{entry.id}`)\n"
    yield f"{_flat(entry.explanation)}\n"
    yield f"- Shows with {_flat(change.needs).rstrip('.')}."
    if change.since:
        yield f"- Shows only in an upgrade from {change.since} or later."
    if change.until:
        yield f"- Undone in {change.until}."
    if entry.way_round:
        yield f"- Rewrite: {_flat(entry.way_round.text)}"


def _flat(text: str) -> str:
    return " ".join(text.split())
