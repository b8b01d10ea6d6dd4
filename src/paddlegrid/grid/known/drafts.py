"""Words a failure that no rule expects as a rule, whose cause is still to be found."""

import json
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from paddlegrid.grid.known.scopes import scopes
from paddlegrid.grid.model import Cell, Column, Grid, Unexpected
from paddlegrid.schema.expectations import literal
from paddlegrid.schema.results import Status

#: How the cause of a draft starts. It says so wherever causes are shown.
DRAFT = "Not yet explained"
#: The keys of a rule, as they are written.
Table = dict[str, Any]


def one_or_list(texts: list[str]) -> str | list[str]:
    return texts[0] if len(texts) == 1 else texts


def draft(row: str, cell: Cell) -> Table | None:
    """The cause and the failure, with no tests or conditions. `None` if the cell needs no rule."""
    if cell.surprise in (None, Unexpected.FIXED) or cell.status is Status.MISSING:
        return None
    words = cell.steady_words or cell.headline or cell.status.value
    wrong = f"{cell.kind_of_mismatch} in {row}"
    table: Table = {"cause": f"{DRAFT}: {wrong if cell.status is Status.MISMATCH else words}"}
    # A flaky failure may as well strike twice in a row.
    statuses = dict.fromkeys([cell.status, *(f.status for f in cell.failures[:1])])
    table["status"] = one_or_list([status.value for status in statuses])
    if {Status.ERROR, Status.INCONCLUSIVE} & statuses.keys():
        table["message"] = words
    return table | ({"failures": list(map(literal, cell.labels))} if cell.failures else {})


def drafts(grid: Grid, releases: set[str]) -> Iterator[Table]:
    """A rule for each kind of new failure, which covers no other cell that ran."""
    columns = {column.id: column for column in grid.columns}
    tests: dict[str, list[str]] = defaultdict(list)
    for row in grid.rows:
        kinds: dict[str, set[Column]] = defaultdict(set)
        for key, cell in row.cells.items():
            if described := draft(row.id, cell):
                kinds[json.dumps(described)].add(columns[key])
        ran = {columns[key] for key, c in row.cells.items() if c.status.failed or c.status.agrees}
        for kind, wanted in kinds.items():
            for scope in scopes(wanted, ran - wanted, releases):
                tests[json.dumps([json.loads(kind), scope])].append(row.id)
    for key, rows in tests.items():
        described, scope = json.loads(key)
        yield (
            {"cause": described.pop("cause"), "tests": list(map(literal, rows))} | scope | described
        )
