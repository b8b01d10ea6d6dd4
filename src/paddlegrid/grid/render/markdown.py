"""`grid.md`, for a step summary, and the pieces of all Markdown reports."""

from collections.abc import Iterable, Iterator, Sequence
from urllib.parse import quote

from paddlegrid.grid.model import Cause, Cell, Grid
from paddlegrid.grid.render.tally import CauseTally, by_cause, count_table, notes, where
from paddlegrid.schema.results import Status
from paddlegrid.system.escape import markdown

#: GitHub drops a step summary of more than 1 MiB without a word.
LIMIT_BYTES = 1_000_000
_TEXT_LIMIT = 300


def table(header: Iterable[str], lines: Iterable[Iterable[str]]) -> Iterator[str]:
    """The lines of a table whose cells are Markdown already."""
    names = list(header)
    yield f"| {' | '.join(names)} |\n|{'---|' * len(names)}"
    yield from (f"| {' | '.join(line)} |" for line in lines)


def short(text: str) -> str:
    return markdown(text if len(text) <= _TEXT_LIMIT else text[:_TEXT_LIMIT] + "…")


def cause_markdown(cause: Cause) -> str:
    link = (
        f" ([report]({quote(cause.link, safe=':/?#=%+', errors='replace')}))" if cause.link else ""
    )
    return short(cause.label) + link


def within_limit(head: str, sections: Sequence[tuple[str, Iterable[str], int]], rest: str) -> str:
    """Joins sections of (title, lines, number of entries), and says what did not fit."""
    parts, left_out = [head], []
    room = LIMIT_BYTES - len(head.encode()) - 5000
    for title, lines, count in sections:
        kept = []
        for line in lines if count else ():
            if (size := len(line.encode()) + 1) > room:
                break
            room -= size
            kept.append(line)
        # A table's first item is its header.
        shown = max(0, len(kept) - (1 if kept and kept[0].startswith("|") else 0))
        if shown:
            parts.append(f"## {title}\n\n" + "\n".join(kept))
        if shown < count:
            left_out.append(f"{count - shown} of the {count} lines of “{title}”")
    if left_out:
        parts.insert(1, f"**Left out to stay under 1 MiB:** {'; '.join(left_out)}. {rest}")
    return "\n\n".join(parts) + "\n"


def grid_markdown(grid: Grid) -> str:
    surprises = [(row, column, cell) for row, column, cell in grid.cells() if cell.surprise]
    surprises.sort(key=lambda item: item[2].status.rank)
    unexpected = (
        [
            f"**{cell.status}**",
            short(row.id),
            short(column.label),
            str(cell.surprise),
            short(cell.headline),
        ]
        for row, column, cell in surprises
    )
    header, *counts = count_table(grid)
    causes = by_cause(grid)
    odd = [row for row in grid.rows if any(c.status is not Status.PASS for c in row.cells.values())]
    keys = [column.id for column in grid.columns]
    cells = ([short(row.id), *(_cell(row.cells.get(key)) for key in keys)] for row in odd)
    remarks = [*grid.problems, *notes(grid)]
    count = len(surprises) + len(grid.problems)
    head = (
        f"# paddlegrid\n\n**{f'{count} unexpected' if count else 'Nothing unexpected'}** in"
        f" {len(grid.rows)} rows and {len(keys)} columns. The {len(grid.rows) - len(odd)} rows"
        " that pass everywhere are only counted."
    )
    return within_limit(
        head,
        [
            ("Notes", (f"- {short(remark)}" for remark in remarks), len(remarks)),
            ("Columns", table(header, (map(short, line) for line in counts)), len(counts)),
            (
                "Unexpected",
                table(["status", "test", "column", "why", "message"], unexpected),
                len(surprises),
            ),
            ("Known causes", cause_table(causes), len(causes)),
            (
                "Rows that do not pass everywhere",
                table(["test", *(short(c.label) for c in grid.columns)], cells),
                len(odd),
            ),
        ],
        "grid.html and grid.json have everything.",
    )


def _cell(cell: Cell | None) -> str:
    if cell is None:
        return ""
    return (
        f"**{cell.status}**" if cell.surprise else cell.status + (" (known)" if cell.known else "")
    )


def cause_table(causes: list[tuple[Cause, CauseTally]]) -> Iterator[str]:
    lines = (
        [
            cause_markdown(cause),
            ", ".join(status for status in Status if status in tally.statuses),
            markdown(where(tally.columns)),
            str(len(tally.rows)),
            short(min(tally.rows)),
        ]
        for cause, tally in causes
    )
    return table(["cause", "status", "releases and modes", "tests", "for example"], lines)
