"""Reads the JUnit files that pytest wrote, and writes the merged one."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError, iterparse
from xml.sax.saxutils import escape, quoteattr

from paddlegrid.grid.escape import plain
from paddlegrid.grid.model import Cell, Grid
from paddlegrid.job import PROPERTY
from paddlegrid.words import Status, UsageError


def read_results(file: Path, token: str) -> Iterator[tuple[str, str, dict[str, Cell | None]]]:
    """Yields each row's id, source and cells by mode. `None` is a mode that does not apply."""
    cells: dict[tuple[str, str], Cell] = {}

    def cell(stored: dict[str, Any]) -> Cell:
        found = Cell(
            Status(stored["status"]), stored.get("message", ""), details=stored.get("details")
        )
        # Most cells are alike, and one object serves them all.
        return found if found.details else cells.setdefault((found.status, found.message), found)

    try:
        element = None
        for _, element in iterparse(file):
            if element.tag == "property" and element.get("name") == PROPERTY:
                row = json.loads(element.get("value", ""))
                if row["token"] != token:
                    raise UsageError(f"{file} is from another run than the record beside it")
                found = {mode: one and cell(one) for mode, one in row["cells"].items()}
                yield row["id"], row["source"], found
            elif element.tag == "testcase":
                element.clear()
        if element is None or element.tag != "testsuites":
            raise UsageError(f"{file} is not a JUnit file")
    except (ParseError, ValueError, KeyError, TypeError) as error:
        raise UsageError(f"{file} is cut off or damaged: {error}") from None


def merged_junit(grid: Grid) -> Iterator[str]:
    """One test suite for each column. Only a pass looks like one, and only a surprise fails."""
    yield '<?xml version="1.0" encoding="utf-8"?>\n<testsuites name="paddlegrid">\n'
    for column in grid.columns:
        key = column.id
        cells = [(row.id, row.cells[key]) for row in grid.rows if key in row.cells]
        failures = sum(bool(cell.surprise) for _, cell in cells)
        skipped = sum(not cell.surprise and cell.status is not Status.PASS for _, cell in cells)
        name = _attribute(key)
        yield (
            f'<testsuite name={name} tests="{len(cells)}" failures="{failures}" errors="0"'
            f' skipped="{skipped}" timestamp={_attribute(column.started)}>\n'
        )
        for row, cell in cells:
            yield f"<testcase classname={name} name={_attribute(row)}>{_outcome(cell)}</testcase>\n"
        yield "</testsuite>\n"
    if count := len(grid.problems):
        yield f'<testsuite name="known.toml" tests="{count}" failures="{count}" errors="0">\n'
        for problem in map(_attribute, grid.problems):
            yield f"<testcase name={problem}><failure message={problem}/></testcase>\n"
        yield "</testsuite>\n"
    yield "</testsuites>\n"


def _attribute(text: str) -> str:
    return quoteattr(plain(text))


def _outcome(cell: Cell) -> str:
    if cell.status is Status.PASS and not cell.surprise:
        return ""
    tag = "failure" if cell.surprise else "skipped"
    flag = cell.surprise or (cell.cause and f"known: {cell.cause.text}")
    message = _attribute(f"{cell.status}{f' ({flag})' if flag else ''}: {cell.headline}")
    return f'<{tag} type="{cell.status}" message={message}>{escape(plain(cell.message))}</{tag}>'
