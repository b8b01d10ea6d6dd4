"""`grid.md`, for a step summary, and the published summary."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from urllib.parse import quote

from paddlegrid.grid.escape import markdown
from paddlegrid.grid.model import Cause, Cell, Grid
from paddlegrid.grid.tally import Reach, by_cause, by_column, count_table, notes, when, where
from paddlegrid.words import Mode, Status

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
    return short(cause.text) + link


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
    surprises.sort(key=lambda item: list(Status).index(item[2].status))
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
            ("Known causes", _cause_table(causes), len(causes)),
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


def _cause_table(causes: list[tuple[Cause, Reach]]) -> Iterator[str]:
    lines = (
        [
            cause_markdown(cause),
            ", ".join(status for status in Status if status in reach.statuses),
            markdown(where(reach.columns)),
            str(len(reach.rows)),
            short(min(reach.rows)),
        ]
        for cause, reach in causes
    )
    return table(["cause", "status", "releases and modes", "tests", "for example"], lines)


def published_markdown(grid: Grid) -> str:
    """The summary and every cause, with no message or path of the machine that ran it."""
    counts = by_column(grid)
    total: Counter[str] = sum(counts.values(), Counter())
    causes = by_cause(grid)
    days = sorted({when(column)[:10] for column in grid.columns})
    period = " to ".join(dict.fromkeys(days[:1] + days[-1:]))
    modes = [mode for mode in Mode if any(column.mode is mode for column in grid.columns)]
    headline: dict[str, dict[Mode, str]] = {}
    for column in grid.columns:
        headline.setdefault(column.setting, {})[column.mode] = _share(counts[column.id])
    header, *lines = count_table(grid)
    groups = {
        "Silent wrong results": [it for it in causes if it[1].silent],
        "Environments that are broken as a whole": [it for it in causes if it[0].wide],
        "Errors, crashes and cases with no reference": [
            it for it in causes if not it[1].silent and not it[0].wide
        ],
    }
    parts = [
        "# The published grid",
        f"Generated by `paddlegrid report --publish` from a run of {period}:"
        f" {len(grid.rows)} rows, {len(grid.columns)} columns,"
        f" {sum(total[s] for s in Status)} cells, {total['unexpected']} unexpected."
        f" There are {len(causes)} causes, and"
        f" {len(groups['Silent wrong results'])} of them give a wrong result with no error.",
        "## Summary",
        "The share of the cells that ran which pass, and in brackets the number of mismatches.",
        "\n".join(
            table(
                ["environment", *modes],
                (
                    [markdown(name), *(found.get(mode, "") for mode in modes)]
                    for name, found in headline.items()
                ),
            )
        ),
    ]
    for title, found in groups.items():
        if found:
            parts += [f"## {title}", "\n".join(_cause_table(found))]
    parts += ["## Every column", "\n".join(table(header, (map(markdown, line) for line in lines)))]
    return "\n\n".join(parts) + "\n"


def _share(counts: Counter[str]) -> str:
    ran = sum(counts[status] for status in Status if status.failed or status.agrees)
    if not ran:
        return Status.UNSUPPORTED if counts[Status.UNSUPPORTED] else Status.SKIPPED
    # Rounding down keeps 100% for a column in which everything passes.
    return f"{100 * counts[Status.PASS] // ran}% ({counts[Status.MISMATCH]})"
