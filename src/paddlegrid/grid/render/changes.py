"""What `paddlegrid diff` prints, as plain text and as Markdown."""

from collections.abc import Iterator

from paddlegrid.grid.changes import Change, Changes
from paddlegrid.grid.render.markdown import short, table, within_limit
from paddlegrid.grid.render.tally import where
from paddlegrid.system.escape import markdown, one_line

_SHOWN_CAUSES, _SHOWN_ROWS = 40, 5


def changes_text(changes: Changes) -> str:
    lines = [changes.headline(), *(f"  {one_line(pair)}" for pair in changes.pairs)]
    for kind in Change:
        if causes := changes.causes(kind):
            lines += ["", f"{kind}:"]
        for cause, rows in causes[:_SHOWN_CAUSES]:
            lines.append(f"  {one_line(cause)}")
            for (row, step), columns in list(rows.items())[:_SHOWN_ROWS]:
                lines.append(one_line(f"    {row}  {step}  {where(columns)}"))
            if len(rows) > _SHOWN_ROWS:
                lines.append(f"    ... and {len(rows) - _SHOWN_ROWS} more: see --markdown")
        if len(causes) > _SHOWN_CAUSES:
            lines.append(f"  ... and {len(causes) - _SHOWN_CAUSES} more causes: see --markdown")
    return "\n".join(lines)


def changes_markdown(changes: Changes) -> str:
    def lines(kind: Change) -> Iterator[list[str]]:
        for cause, rows in changes.causes(kind):
            for number, ((row, step), columns) in enumerate(rows.items()):
                yield [
                    "" if number else short(cause),
                    *map(short, (row, str(step), where(columns))),
                ]

    header = ["cause", "test", "change", "releases and modes"]
    sections = [
        (str(kind), table(header, lines(kind)), sum(map(len, changes.by_kind[kind].values())))
        for kind in Change
        if kind in changes.by_kind
    ]
    pairs = "\n".join(f"- {markdown(pair)}" for pair in changes.pairs)
    head = f"# paddlegrid diff\n\n**{changes.headline()}**\n\n{pairs}"
    return within_limit(head, sections, "The two grid.json files have everything.")
