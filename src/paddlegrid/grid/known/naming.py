"""Has a known mismatch say what differs, so that it hides no other failure in its cells.

A rule is split wherever its cells do not fail alike. With these cells,

    test_a   2.6.2 ast: result value     3.3.1 ast: result value, gradient value
    test_b   2.6.2 ast: result value     3.3.1 ast: result value

one rule for both tests becomes three: test_b, test_a up to 2.6.2, and test_a after 2.6.2. A
release or a mode that did not run goes with one that did, so a later release is held to the newest.
"""

import json
from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby
from typing import Any

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from paddlegrid.grid.known.places import release_of
from paddlegrid.grid.known.rules import Rule
from paddlegrid.grid.model import Column, Row
from paddlegrid.schema.expectations import literal, matches
from paddlegrid.schema.modes import Mode
from paddlegrid.schema.results import Aspect, Failure, Stage, Status

#: For each mode, the failures that its cells had.
_ByMode = dict[Mode, set[Failure]]


def named_parts(
    rule: Rule, rows: dict[str, Row], columns: list[Column], collected: set[str]
) -> list[dict[str, Any]] | None:
    """The keys of each rule that replaces this one. `None` if it stays as it is."""
    if rule.expects.failures or rule.expects.status != [Status.MISMATCH]:
        return None
    columns = [column for column in columns if rule.applies(column)]
    tests: dict[str, list[str]] = defaultdict(list)
    for test in rule.tests:
        seen: dict[str, _ByMode] = defaultdict(lambda: defaultdict(set))
        for row in (r for r in collected if matches(test, r)) if "*" in test else [test]:
            for column in columns if row in rows else ():
                cell = rows[row].cells.get(column.id)
                if cell and cell.known and cell.failures and rule.explains(cell):
                    seen[release_of(column)][column.mode].update(cell.failures)
        for keys in list(_by_release(rule, seen)) or [{}]:
            tests[json.dumps(keys)].append(test)
    if list(tests) == ["{}"]:
        return None
    return [{"tests": found} | json.loads(keys) for keys, found in tests.items()]


def _by_release(rule: Rule, seen: dict[str, _ByMode]) -> Iterator[dict[str, Any]]:
    releases = sorted(seen, key=Version)
    spans = [list(span) for _, span in groupby(releases, lambda r: _by_mode(rule, seen[r]))]
    for number, span in enumerate(spans):
        limits = [f">{spans[number - 1][-1]}"] if number else []
        limits += [f"<={span[-1]}"] if span is not spans[-1] else []
        paddle = {"paddle": _narrowed(rule.paddle, limits)} if limits else {}
        yield from (paddle | keys for keys in _by_mode(rule, seen[span[0]]))


def _narrowed(paddle: str, limits: list[str]) -> str:
    """Adds limits, and drops the conditions that they make idle."""
    within, old = SpecifierSet(",".join(limits)), SpecifierSet(paddle)
    if limits[-1].startswith("<=") and f">={limits[-1][2:]}" in map(str, old):
        return limits[-1][2:]
    kept = [str(one) for one in old if "*" in one.version or one.version in within]
    return ",".join(sorted([*kept, *limits], key=lambda text: "><=!~".index(text[0])))


def _by_mode(rule: Rule, seen: _ByMode) -> list[dict[str, Any]]:
    """Modes share a list if each has all of it that it can have: an export has no gradient."""
    groups: list[tuple[list[Mode], dict[str, Failure]]] = []
    for mode in (mode for mode in Mode if mode in seen):
        own = {failure.label(): failure for failure in seen[mode]}
        for modes, listed in groups:
            if own.keys() == {label for label in listed if _can_have(mode, listed[label])}:
                modes.append(mode)
                break
        else:
            groups.append(([mode], own))
    groups[0][0].extend(mode for mode in map(Mode, rule.modes or Mode) if mode not in seen)
    return [
        ({"modes": [mode.value for mode in Mode if mode in modes]} if len(groups) > 1 else {})
        | {"failures": sorted(map(literal, listed))}
        for modes, listed in groups
    ]


def _can_have(mode: Mode, failure: Failure) -> bool:
    if failure.stage is Stage.BACKWARD:
        return Aspect.GRADIENT in mode.spec.compares
    return failure.aspect is None or failure.aspect in mode.spec.compares
