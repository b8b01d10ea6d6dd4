"""The sources, messages and outputs of a row, which a cell's view and the search read."""

import json
from collections import defaultdict
from typing import Any

from paddlegrid.grid.model import Cell, Row
from paddlegrid.system.escape import plain

_DETAILS = ("eager", "converted", "sides", "output", "source", "curves")


def texts_of(row: Row, numbers: dict[str, int]) -> dict[str, Any]:
    """Each distinct text once, with the columns that have it as a hexadecimal bit mask."""
    texts: dict[tuple[str, str], int] = defaultdict(int)
    runs: dict[tuple[str, str], int] = defaultdict(int)
    for key, cell in row.cells.items():
        bit = 1 << numbers[key]
        if cell.message or cell.details:
            texts[cell.message, json.dumps(_shown(cell))] |= bit
        runs[cell.ran, cell.rerun] |= bit
    return {
        "source": row.source,
        "selector": row.selector,
        "texts": [
            {"message": message, "details": json.loads(details), "mask": hex(mask)}
            for (message, details), mask in texts.items()
        ],
        "runs": [
            {"ran": ran[:19].replace("T", " "), "rerun": plain(rerun), "mask": hex(mask)}
            for (ran, rerun), mask in runs.items()
        ],
    }


def _shown(cell: Cell) -> dict[str, Any]:
    return {name: value for name, value in (cell.details or {}).items() if name in _DETAILS}
