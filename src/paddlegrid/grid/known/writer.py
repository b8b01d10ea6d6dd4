"""Writes a file of `known/`: the columns that were measured, then one line for each rule.

A row's rules are ordered, and the first that holds wins. So its rarest outcome comes first, and
each later rule has to keep clear only of passes and of the outcomes after it:

    2.6.2 ast: crash     2.6.2 sot: mismatch     3.3.1 ast: mismatch     3.3.1 sot: mismatch

takes two rules, a crash with `paddle = "2.6.2", modes = ["ast"]`, and a mismatch with no condition.
"""

import json
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from functools import cache
from itertools import groupby

import tomlkit

from paddlegrid.grid.known.drafts import Table, one_or_list
from paddlegrid.grid.known.places import Place
from paddlegrid.grid.known.scopes import separating_scopes
from paddlegrid.schema.expectations import literal
from paddlegrid.system.known_files import GENERATED

#: Rows that have the same rules share them, up to this many on a line.
_ROWS_ON_A_LINE = 8


def known_text(measured: Collection[Place], rows: Mapping[str, Mapping[Place, Table]]) -> str:
    """`rows` has the cause and the failure of each failing cell."""
    places = frozenset(measured)
    alike: dict[frozenset[tuple[Place, str]], list[str]] = defaultdict(list)
    for row, cells in sorted(rows.items()):
        alike[frozenset((place, json.dumps(cells[place])) for place in cells)].append(literal(row))
    lines = []
    for outcomes, tests in alike.items():
        rules = list(_rules(dict(outcomes), places))
        for start in range(0, len(tests), _ROWS_ON_A_LINE):
            named = one_or_list(tests[start : start + _ROWS_ON_A_LINE])
            lines += [_line({"cause": rule["cause"], "tests": named} | rule) for rule in rules]
    head = f"{GENERATED} Change a cause here; comments are not kept.\n"
    return f"{head}measured = [\n{''.join(_measured(places))}]\nknown = [\n{''.join(lines)}]\n"


def _rules(outcomes: dict[Place, str], measured: frozenset[Place]) -> Iterator[Table]:
    places: dict[str, set[Place]] = defaultdict(set)
    for place, outcome in outcomes.items():
        places[outcome].add(place)
    barred = measured
    for outcome in sorted(places, key=lambda outcome: (len(places[outcome]), outcome)):
        barred -= places[outcome]
        for scope in _scopes(frozenset(places[outcome]), barred, measured):
            yield scope | json.loads(outcome)


@cache
def _scopes(
    wanted: frozenset[Place], barred: frozenset[Place], measured: frozenset[Place]
) -> list[Table]:
    return list(separating_scopes(wanted, barred, measured))


def _measured(places: Collection[Place]) -> Iterator[str]:
    ordered = sorted(places, key=Place.order)
    for _, group in groupby(ordered, key=lambda place: place.order()[:-1]):
        first, *rest = group
        setting = {axis: value for axis, value in first._asdict().items() if axis != "mode"}
        yield _line(setting | {"modes": [place.mode.value for place in (first, *rest)]})


def _line(table: Table) -> str:
    pairs = (f"{key} = {tomlkit.item(value).as_string()}" for key, value in table.items())
    return f"  {{ {', '.join(pairs)} }},\n"
