"""Holds cells against the rules, and marks those that the rules do not expect."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import cache, lru_cache
from typing import Any

import msgspec

from paddlegrid.grid.known.places import Measured, Place, place_of
from paddlegrid.grid.known.rules import Rule
from paddlegrid.grid.model import Cause, Cell, Column, Unexpected
from paddlegrid.schema.expectations import Expectation, matches
from paddlegrid.schema.modes import Mode
from paddlegrid.schema.results import IMPORT_ROW, Status


class Known:
    """The rules of a suite, in the order of their files."""

    def __init__(self, rules: list[Rule], measured: dict[str, Measured]) -> None:
        """`measured` is by the name of the file."""
        self.rules, self.measured = rules, measured
        self._exact: dict[str, list[int]] = defaultdict(list)
        #: Each pattern, the plain text that it starts with, and the number of its rule.
        self._patterns: list[tuple[str, str, int]] = []
        for number, rule in enumerate(rules):
            for test in rule.tests:
                if "*" in test:
                    start = test.partition("*")[0].removesuffix("\\")
                    self._patterns.append((test, start, number))
                else:
                    self._exact[test].append(number)
        self._naming = cache(self._find_naming)

    def _find_naming(self, row: str) -> list[Rule]:
        numbers = {
            number
            for pattern, start, number in self._patterns
            if row.startswith(start) and matches(pattern, row)
        }
        return [self.rules[number] for number in sorted(numbers.union(self._exact.get(row, ())))]

    def changes_of(self, row: str) -> list[Rule]:
        """The rules that have `between`."""
        return [rule for rule in self._naming(row) if rule.between]

    def rules_for(self, row: str, place: Place) -> list[Rule]:
        """The rules that may explain a failure, of which the first that does so wins.

        In a column that was measured, the first rule that holds is what was seen there, and so no
        later one counts. A row that has a rule of its own must fail in that way, however broken
        its environment is.
        """
        narrow, wide = [], []
        for rule in self._naming(row):
            if not _may_explain(rule, place):
                continue
            if rule.cause.wide:
                wide.append(rule)
                continue
            narrow.append(rule)
            if rule.was_measured_at(place):
                break
        return narrow or wide

    def judged(self, row: str, place: Place, cell: Cell) -> Cell:
        """The cell with its cause, or marked as a surprise."""
        rules = self.rules_for(row, place)
        if not cell.status.failed:
            fixed = [rule for rule in rules if cell.status.agrees and rule.must_fail_at(place)]
            return replace(cell, cause=fixed[0].cause, surprise=Unexpected.FIXED) if fixed else cell
        for rule in rules:
            if rule.explains(cell):
                return replace(cell, cause=rule.cause)
        if not rules or rules[0].cause.wide or cell.status is Status.MISSING:
            return replace(cell, surprise=Unexpected.NEW)
        message = _with_news(cell, rules)
        return replace(cell, cause=rules[0].cause, surprise=Unexpected.CHANGED, message=message)

    def expectations(self, column: Column) -> Iterator[Expectation]:
        """The failures that would be known in this column."""
        place = place_of(column)
        for rule in (rule for rule in self.rules if _may_explain(rule, place)):
            tests = [t for t in rule.tests if "*" in t or rule in self.rules_for(t, place)]
            yield msgspec.structs.replace(rule.expects, tests=tests)

    def spared(self, column: Column, cells: dict[str, Cell]) -> dict[str, Cause]:
        """The judged rows of a GPU column that pass, though they are known to fail on the CPU."""
        if column.device == "cpu":
            return {}
        twin = place_of(column)._replace(device="cpu", mode=_base_of(column.mode))
        spared: dict[str, Cause] = {}
        for row, cell in cells.items():
            for rule in self.rules_for(row, twin) if cell.status.agrees else ():
                if rule.holds_at(twin) and not (cell.surprise or rule.cause.wide):
                    spared.setdefault(row, rule.cause)
        return spared

    def orphans(self, columns: list[Column], plan: dict[str, Any]) -> Iterator[tuple[Rule, str]]:
        """Each rule and name that fits no test, as far as this collection can tell."""
        tests = {*plan["collected"], *plan["errors"], *plan.get("imported", ())}
        files = set(plan["files"])
        for rule in self.rules:
            if rule.cause.wide or not (rule.between or any(map(rule.applies, columns))):
                continue
            for test in rule.tests:
                seen = plan["whole"] or test.partition("::")[0] in files
                # A test may have other parameters in the release on the other side.
                name = f"{test.partition('[')[0]}[*" if rule.between and "[" in test else test
                pool = tests if "*" in name else tests & {name}
                if seen and test != IMPORT_ROW and not any(matches(name, row) for row in pool):
                    yield rule, test


@lru_cache(maxsize=4096)  # A column is judged at a time, and a rule has many rows.
def _may_explain(rule: Rule, place: Place) -> bool:
    if rule.holds_at(place):
        return True
    if rule.was_measured_at(place):
        return False
    return any(rule.holds_at(place._replace(mode=mode)) for mode in _related_modes(place.mode))


@cache
def _related_modes(mode: Mode) -> list[Mode]:
    if mode is Mode.EAGER:
        # A test that never converts has its cell here, whichever front end ran it.
        return [other for other in Mode if other.front_end]
    return [_base_of(mode)] if mode.spec.builds_on else []


def _base_of(mode: Mode) -> Mode:
    """CINN compiles what AST has converted, so a failure of AST is no news there."""
    return Mode(mode.spec.builds_on or mode)


def _with_news(cell: Cell, rules: list[Rule]) -> str:
    """The cell's message, and what it has beyond the rule that comes nearest to it."""
    alike = (rule.expects for rule in rules if cell.status in rule.expects.status)
    news = min((one.unnamed(cell.failures) for one in alike), key=len, default=[])
    return cell.message + (f"\nnot in {rules[0].file}: {'; '.join(news[:5])}" if news else "")
