"""Holds what a catalogue entry says against the results of the rows that it names."""

import re
from collections import defaultdict

import msgspec

from paddlegrid.causes.catalogue import entry_of
from paddlegrid.causes.evidence import Evidence
from paddlegrid.causes.examples import source_of_row
from paddlegrid.causes.traps.patterns import PATTERNS


def unproved(entry, grid, releases):
    """Each claim that the grid does not bear out on these releases."""
    rows = {row.id: row for row in grid.rows}
    way = entry.way_round
    named = [entry.example, entry.near_miss, way.row if way else ""]
    if absent := [row for row in named if row and row not in rows]:
        return [f"{row} did not run" for row in absent]
    example = rows[entry.example]
    shown = {
        column: cell
        for column in grid.columns
        if (cell := example.cells.get(column.id)) and cell.status.failed
        if cell.cause and cell.cause.id == entry.id and column.paddle in releases
    }
    if not shown:
        return ["its example does not fail with this cause"]
    problems = []
    if not way:
        problems.append("it has no way_round")
    elif way.row:
        wanted = {f"{c.environment}-{mode}" for c in shown for mode in way.modes or [c.mode]}
        problems += _not_passing(rows[way.row], wanted, "way round")
    if entry.near_miss:
        problems += _not_passing(rows[entry.near_miss], {c.id for c in shown}, "near miss")
    else:
        problems.append("it has no near_miss")
    statuses = {cell.status for cell in shown.values()}
    if "mismatch" in statuses and not entry.wrong_side:
        problems.append("it gives a wrong result, and has no wrong_side")
    signs = entry.recognise
    if "error" in statuses and not (signs.errors or signs.common_errors):
        problems.append("it raises, and has no recognise.errors")
    has_code = signs.source or entry.id in PATTERNS
    if not (signs.errors or signs.common_errors or signs.operators or signs.passes or has_code):
        problems.append("nothing but a signature recognises it")
    if not any(cell.failures[0].signature() in signs.signatures for cell in shown.values()):
        problems.append("no recognise.signatures fits its example")
    source = source_of_row(entry.example)
    if signs.source and not any(re.search(pattern, source) for pattern in signs.source):
        problems.append("no recognise.source fits its example")
    return problems


def _not_passing(row, columns, role):
    cells = {key: row.cells.get(key) for key in sorted(columns)}
    return [
        f"its {role} is {cell.status if cell else 'absent'} in {key}"
        for key, cell in cells.items()
        if not (cell and cell.status.agrees)
    ]


def evidence_in(grid):
    """Each row and known cause, with what `check` would know if the entry's pass had mended it."""
    settings = {column.id: (column.paddle, column.ir, column.mode) for column in grid.columns}
    for row in grid.rows:
        passing = {settings[key] for key, cell in row.cells.items() if cell.status.agrees}
        by_cause = defaultdict(dict)
        for key, cell in row.cells.items():
            if cell.known and cell.failures:
                by_cause[entry_of(cell.cause.id)][settings[key]] = cell
        for entry, cells in by_cause.items():
            details = [cell.details or {} for cell in cells.values()]
            failures = [
                msgspec.structs.replace(cell.failures[0], output=more.get("output", ""))
                for cell, more in zip(cells.values(), details, strict=True)
            ]
            code = re.sub(r"(?m)^(import|from) .*", "", details[0].get("source") or row.source)
            passes = entry.recognise.passes[:1]
            yield row, entry, Evidence(failures, set(cells), passing, code, passes)
