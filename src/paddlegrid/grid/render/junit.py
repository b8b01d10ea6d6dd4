"""`junit.xml`: the merged grid, for a CI system."""

from collections.abc import Iterator
from xml.sax.saxutils import escape, quoteattr

from paddlegrid.grid.model import Cell, Grid
from paddlegrid.schema.results import Status
from paddlegrid.system.escape import plain


def merged_junit(grid: Grid) -> Iterator[str]:
    """One test suite for each column. Only a pass looks like one, and only a surprise fails."""
    yield '<?xml version="1.0" encoding="utf-8"?>\n<testsuites name="paddlegrid">\n'
    rows = [(_attribute(row.id), row.cells) for row in grid.rows]
    for column in grid.columns:
        key = column.id
        cells = [(row, by_column[key]) for row, by_column in rows if key in by_column]
        failures = sum(bool(cell.surprise) for _, cell in cells)
        skipped = sum(not cell.surprise and cell.status is not Status.PASS for _, cell in cells)
        name = _attribute(key)
        yield (
            f'<testsuite name={name} tests="{len(cells)}" failures="{failures}" errors="0"'
            f' skipped="{skipped}" timestamp={_attribute(column.started)}>\n'
        )
        for row, cell in cells:
            yield f"<testcase classname={name} name={row}>{_outcome(cell)}</testcase>\n"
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
    flag = cell.surprise or (cell.cause and f"known: {cell.cause.label}")
    message = _attribute(f"{cell.status}{f' ({flag})' if flag else ''}: {cell.headline}")
    return f'<{tag} type="{cell.status}" message={message}>{escape(plain(cell.message))}</{tag}>'
