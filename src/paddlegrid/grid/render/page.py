"""`grid.html`: the grid as packed data, with the script and the style that show it."""

import base64
import gzip
import hashlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from paddlegrid.grid.model import Cause, Cell, Grid, Row
from paddlegrid.grid.render.tally import by_cause, notes, where
from paddlegrid.schema.results import Status
from paddlegrid.system.escape import plain

_ASSETS = Path(__file__).with_name("assets")
_SCRIPTS = ("base.js", "summary.js", "table.js", "cell.js", "main.js")
#: Messages and sources are packed for this many rows at a time, and unpacked only on demand.
_CHUNK = 50


def grid_page(grid: Grid) -> Iterator[str]:
    style = (_ASSETS / "page.css").read_text(encoding="utf-8")
    script = "\n".join((_ASSETS / name).read_text(encoding="utf-8") for name in _SCRIPTS)
    policy = f"default-src 'none'; style-src {_digest(style)}; script-src {_digest(script)}"
    yield (_ASSETS / "page.html").read_text(encoding="utf-8").format(policy=policy, style=style)
    yield _packed("index", _index(grid))
    numbers = {column.id: number for number, column in enumerate(grid.columns)}
    for start in range(0, len(grid.rows), _CHUNK):
        rows = grid.rows[start : start + _CHUNK]
        yield _packed(f"chunk{start // _CHUNK}", [_details(row, numbers) for row in rows])
    yield f'<script type="module">{script}</script>\n</body>\n</html>\n'


def _digest(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


def _packed(name: str, value: Any) -> str:
    """Base64 holds no character that HTML could take for markup."""
    data = gzip.compress(json.dumps(value, separators=(",", ":")).encode(), 6, mtime=0)
    return f'<script type="text/plain" id="{name}">{base64.b64encode(data).decode()}</script>\n'


def _index(grid: Grid) -> dict[str, Any]:
    """What the summary and the table need. A cell is the number of its kind, or 0 if absent."""
    reaches = dict(by_cause(grid))
    causes: dict[Cause | None, int] = {None: -1} | {cause: n for n, cause in enumerate(reaches)}
    kinds: dict[tuple[str, int, str, str], int] = {}

    def kind(cell: Cell | None) -> int:
        if cell is None:
            return 0
        cause = causes.setdefault(cell.cause, len(causes) - 1)
        key = (cell.status, cause, cell.surprise or "", cell.headline)
        return kinds.setdefault(key, len(kinds) + 1)

    keys = [column.id for column in grid.columns]
    rows = [[row.id, row.topic, [kind(row.cells.get(key)) for key in keys]] for row in grid.rows]
    return {
        "chunk": _CHUNK,
        "statuses": {status: status.failed for status in Status},
        "notes": [*grid.problems, *notes(grid)],
        "problems": len(grid.problems),
        "columns": [
            {
                "id": column.id,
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
            for column in grid.columns
        ],
        "causes": [
            {"text": cause.text, "link": cause.link, "wide": cause.wide}
            | (
                {"silent": reach.silent, "where": where(reach.columns), "tests": len(reach.rows)}
                if (reach := reaches.get(cause))
                else {}
            )
            for cause in causes
            if cause
        ],
        "kinds": [None, *kinds],
        "rows": rows,
    }


def _details(row: Row, numbers: dict[str, int]) -> dict[str, Any]:
    """A cell is the number of its texts, and the number of its time and command."""
    texts: dict[str, int] = {}
    runs: dict[tuple[str, str], int] = {}
    cells: dict[int, tuple[int | None, int]] = {}
    for key, cell in row.cells.items():
        text = None
        if cell.message or cell.details:
            text = texts.setdefault(json.dumps([cell.message, cell.details or {}]), len(texts))
        cells[numbers[key]] = text, runs.setdefault((cell.ran, cell.rerun), len(runs))
    return {
        "source": row.source,
        "selector": row.selector,
        "cells": cells,
        "texts": list(texts),
        "runs": [(ran[:19].replace("T", " "), plain(rerun)) for ran, rerun in runs],
    }
