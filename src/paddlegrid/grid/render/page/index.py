"""What the page needs as it opens: the columns, the causes, and the status of every cell."""

from collections import defaultdict
from typing import Any

from paddlegrid.grid.model import Cell, Column, Grid, Unexpected
from paddlegrid.grid.render.page.causes import CauseList
from paddlegrid.grid.render.page.legend import legend
from paddlegrid.grid.render.tally import notes
from paddlegrid.system.escape import plain


def index(grid: Grid, causes: CauseList) -> dict[str, Any]:
    """A cell is the number of its kind, or 0 if absent."""
    kinds: dict[tuple[str, int, bool, str], int] = {}

    def kind(cell: Cell | None) -> int:
        if cell is None:
            return 0
        cause = (causes.number(cell.cause), cell.cause.wide) if cell.cause else (-1, False)
        key = (cell.status, *cause, cell.surprise.name if cell.surprise else "")
        return kinds.setdefault(key, len(kinds) + 1)

    keys = [column.id for column in grid.columns]
    rows = [[row.id, row.topic, [kind(row.cells.get(key)) for key in keys]] for row in grid.rows]
    return legend() | {
        "surprises": {surprise.name: surprise.value for surprise in Unexpected},
        "problems": grid.problems,
        "notes": list(notes(grid)),
        "leftOut": _left_out(grid.columns),
        "columns": list(map(_column, grid.columns)),
        "causes": causes.headings(),
        "kinds": [None, *kinds],
        "rows": rows,
    }


def _column(column: Column) -> dict[str, Any]:
    return {
        "id": column.id,
        "environment": column.environment,
        "setting": column.setting,
        "mode": column.mode,
        "device": column.device,
        "paddle": column.paddle,
        "ir": column.ir,
        "variant": column.variant,
        "rerun": plain(column.rerun),
        "facts": {"python": column.python, "numpy": column.numpy, "paddle": column.paddle}
        | dict(column.facts),
    }


def _left_out(columns: list[Column]) -> list[str]:
    """Each sentence once, with the environments and, if they are not all, the modes it is of."""
    places: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    modes: dict[str, list[str]] = defaultdict(list)
    prefix = "cpu " if all(column.device == "cpu" for column in columns) else ""
    for column in columns:
        setting = column.setting.removeprefix(prefix)
        modes[setting].append(column.mode)
        for sentence in column.left_out:
            places[sentence][setting].append(column.mode)

    def named(setting: str, some: list[str]) -> str:
        return setting if some == modes[setting] else f"{setting} ({', '.join(some)})"

    return [
        f"On {', '.join(named(*place) for place in where.items())}: {sentence}."
        for sentence, where in places.items()
    ]
