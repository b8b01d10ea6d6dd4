"""Counts that the terminal, the Markdown and the published page all show."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from paddlegrid.grid.model import Cause, Column, Grid
from paddlegrid.schema.modes import Mode
from paddlegrid.schema.results import Status


def by_column(grid: Grid) -> dict[str, Counter[str]]:
    """For each column id, the number of cells of each status, and "known" and "unexpected"."""
    counts: dict[str, Counter[str]] = {column.id: Counter() for column in grid.columns}
    for row in grid.rows:
        for key, cell in row.cells.items():
            counts[key][cell.status] += 1
            if cell.surprise or cell.cause:
                counts[key]["unexpected" if cell.surprise else "known"] += 1
    return counts


def count_table(grid: Grid) -> list[list[str]]:
    """A header and a line for each column, with only the statuses that occur."""
    counts = by_column(grid)
    statuses = [Status.PASS, *(s for s in Status if s is not Status.PASS)]
    shown = [*(s for s in statuses if any(c[s] for c in counts.values())), "known", "unexpected"]
    lines = [
        [column.label, *(str(counts[column.id][name] or "-") for name in shown), when(column)]
        for column in grid.columns
    ]
    return [["column", *shown, "ran (UTC)"], *lines]


def when(column: Column) -> str:
    """The minute at which a column ran, or the first and the last if several runs made it."""
    minutes = (time[:16].replace("T", " ") for time in (column.started, column.last_started))
    return " to ".join(dict.fromkeys(minutes))


def notes(grid: Grid) -> dict[str, None]:
    """Why columns did not run, and the remarks on them, each said once for an environment."""
    grouped: dict[tuple[str, str], list[str]] = defaultdict(list)
    for column in grid.columns:
        for note in filter(None, (column.note, *column.remarks)):
            grouped[column.setting, note].append(column.mode)
    return {f"{env} ({', '.join(modes)}): {note}": None for (env, note), modes in grouped.items()}


@dataclass
class CauseTally:
    """The cells that one cause explains."""

    statuses: set[Status] = field(default_factory=set)
    rows: set[str] = field(default_factory=set)
    columns: set[Column] = field(default_factory=set)
    cells: int = 0

    @property
    def silent(self) -> bool:
        return Status.MISMATCH in self.statuses


def by_cause(grid: Grid) -> list[tuple[Cause, CauseTally]]:
    """Every cause: the silent wrong results first, then by the number of cells."""
    tallies: dict[Cause, CauseTally] = defaultdict(CauseTally)
    for row, column, cell in grid.cells():
        if cell.cause and cell.known:
            tally = tallies[cell.cause]
            tally.statuses.add(cell.status)
            tally.rows.add(row.id)
            tally.columns.add(column)
            tally.cells += 1
    return sorted(tallies.items(), key=lambda it: (not it[1].silent, -it[1].cells, it[0].text))


def where(columns: Iterable[Column]) -> str:
    """`2.6.2 legacy, 3.3.1 pir: ast, saved`, with a part for each distinct set of modes."""
    modes: dict[str, list[Mode]] = defaultdict(list)
    for column in sorted(columns, key=Column.order):
        modes[column.setting.removeprefix("cpu ")].append(column.mode)
    settings: dict[str, list[str]] = defaultdict(list)
    for setting, found in modes.items():
        settings[", ".join(found)].append(setting)
    return "; ".join(f"{', '.join(names)}: {found}" for found, names in settings.items())
