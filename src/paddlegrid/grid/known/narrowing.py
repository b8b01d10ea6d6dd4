"""Narrows a handwritten rule to the tests and columns in which it may still hold."""

import json
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import product

from paddlegrid.grid.known.drafts import Table
from paddlegrid.grid.known.places import release_of
from paddlegrid.grid.known.rules import Rule
from paddlegrid.grid.known.scopes import scopes
from paddlegrid.grid.model import Column, Row, Unexpected
from paddlegrid.schema.expectations import literal, matches
from paddlegrid.schema.modes import Mode, default_modes


@dataclass(frozen=True)
class Coverage:
    """What a run saw, and what else a rule may be about."""

    #: Every column that was asked for, with or without cells.
    columns: list[Column]
    #: Every row that was collected, selected or not.
    collected: set[str]
    #: The files that were collected whole.
    files: set[str]
    #: The IRs of each release of the matrix, its default first.
    matrix: dict[str, list[str]]

    @property
    def releases(self) -> set[str]:
        return {*self.matrix, *map(release_of, self.columns)}


def remains(rule: Rule, rows: dict[str, Row], coverage: Coverage) -> list[Table] | None:
    """The tests and conditions for which a rule may still hold. `None` if it stays as it is."""
    here = [column for column in coverage.columns if rule.applies(column)]
    if rule.cause.wide or not here:
        return None
    unseen = list(_unseen(rule, here, coverage))
    tests: dict[str, list[str]] = defaultdict(list)
    for test in rule.tests:
        named = sorted(r for r in coverage.collected if matches(test, r)) if "*" in test else [test]
        parts = {row: _left(rule, rows.get(row), here, unseen, coverage) for row in named}
        # A pattern may also name rows that this run never saw.
        whole = "*" not in test or test.partition("::")[0] in coverage.files
        if not whole or all(found == [{}] for found in parts.values()):
            parts = {test: [{}]}
        elif len(set(map(json.dumps, parts.values()))) == 1:
            parts = {test: parts[named[0]]}
        for row, found in parts.items():
            for scope in found:
                tests[json.dumps(scope)].append(row if row == test else literal(row))
    if tests == {"{}": rule.tests}:
        return None
    # The part that keeps its conditions also keeps the rule's place and comments.
    return [{"tests": tests[key]} | json.loads(key) for key in sorted(tests, key=len)]


def _left(
    rule: Rule, row: Row | None, here: list[Column], unseen: list[Column], coverage: Coverage
) -> list[Table]:
    cells = row.cells if row else {}
    fixed = [c for c in here if c.id in cells and cells[c.id].surprise is Unexpected.FIXED]
    if not fixed:
        return [{}]
    seen = {c.mode for c in coverage.columns if c.id in cells}
    asked = {c.mode for c in coverage.columns}
    ran = {c.environment for c in coverage.columns if c.id in cells}
    # Where the row ran, a mode with no cell does not apply to it.
    still = [
        column
        for column in (*here, *unseen)
        if column not in fixed and (column.mode in seen or column.mode not in asked)
        if column.id in cells or column.environment not in ran or column.mode not in asked
    ]
    touched = set(map(release_of, fixed))
    found = list(scopes([c for c in still if release_of(c) in touched], fixed, coverage.releases))
    if any(release_of(column) not in touched for column in still):
        rest = [*filter(None, [rule.paddle]), *(f"!={r}" for r in sorted(touched))]
        found.insert(0, {"paddle": ",".join(rest)})
    return found


def _unseen(rule: Rule, here: list[Column], coverage: Coverage) -> Iterable[Column]:
    """The columns that the rule speaks of and the run lacks.

    A rule that names no release or IR is taken to be about those that ran.
    """
    asked = {(release_of(c), c.ir, c.device, c.mode) for c in coverage.columns}
    for release in coverage.releases if rule.paddle else set(map(release_of, here)):
        used = [column.ir for column in here if release_of(column) == release]
        offered = coverage.matrix.get(release, used)
        irs = rule.ir or used or offered[:1]
        devices = rule.device or {column.device for column in here}
        settings = [(d, mode) for d in devices for mode in rule.modes or default_modes(d)]
        for ir, (device, mode) in product(set(irs), settings):
            twin = next(
                (c for c in here if (release_of(c), c.ir, c.device) == (release, ir, device)), None
            )
            column = replace(
                twin or replace(here[0], environment=f"{device}-{release}-{ir}", paddle=release),
                ir=ir,
                device=device,
                mode=Mode(mode),
            )
            if (release, ir, device, mode) not in asked and rule.applies(column):
                yield column
