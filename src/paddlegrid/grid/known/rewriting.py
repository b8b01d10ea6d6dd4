"""Works out what each file of a `known/` folder must say after a run.

A cell that ran gets what it showed. Every other cell of a measured column keeps what the old rules
expect of it, so a run of one release, mode or test changes nothing else.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from paddlegrid.causes.catalogue import entry_of
from paddlegrid.grid.known.drafts import Table, draft, one_or_list
from paddlegrid.grid.known.judge import Known
from paddlegrid.grid.known.places import Measured, Place, place_of
from paddlegrid.grid.known.reader import KnownTexts, parse_known
from paddlegrid.grid.known.rules import Rule
from paddlegrid.grid.known.writer import known_text
from paddlegrid.grid.merge import EARLIER, planned_columns
from paddlegrid.grid.model import Cell, Grid
from paddlegrid.grid.records import Record
from paddlegrid.schema.errors import UsageError
from paddlegrid.schema.expectations import literal, text_of
from paddlegrid.schema.modes import Mode
from paddlegrid.schema.results import Status
from paddlegrid.schema.rows import depends_on
from paddlegrid.system.known_files import GENERATED


@dataclass
class _Seen:
    """What a run showed of one test file."""

    #: By row. `None` where the row was selected, and the mode does not apply to it.
    cells: dict[str, dict[Place, Cell | None]] = field(default_factory=lambda: defaultdict(dict))
    collected: set[str] = field(default_factory=set)
    #: For each row that had a rule when it was run and was not there, the columns that lacked it.
    absent: dict[str, set[Place]] = field(default_factory=lambda: defaultdict(set))


def rewritten(folder: str, old: KnownTexts, records: list[Record], grid: Grid) -> dict[str, str]:
    """The new text of each file that the run has news for. It is empty for a file that must go."""
    known, texts = parse_known(old), {}
    for name, seen in _seen_by_file(folder, records, grid).items():
        if not seen.cells and not (seen.absent and old.get(name, "").startswith(GENERATED)):
            continue
        before = known.measured.get(name, Measured(()))
        file = _File(known, [rule for rule in known.rules if rule.file == name], before, seen)
        if measured := before.places | file.new_places():
            rows = {row: left for row in file.rows if (left := file.left(row, measured))}
            texts[name] = known_text(measured, rows) if rows or seen.collected else ""
    return texts


def _file_name(folder: str, row: str) -> str:
    """`known/test_loops.toml` for the rows of `test_loops.py`. No id leads out of the folder."""
    path = re.sub(r"[^\w/-]+", "_", row.partition("::")[0].removesuffix(".py"))
    return f"{folder}/{path.strip('/')}.toml"


def _seen_by_file(folder: str, records: list[Record], grid: Grid) -> dict[str, _Seen]:
    seen: dict[str, _Seen] = defaultdict(_Seen)
    planned = {(column.environment, column.mode): column for column in planned_columns(records)}
    for record in records:
        for front in record.fronts.values():
            if not (plan := front.plan):
                continue
            columns = [planned[record.environment, mode] for mode in front.modes]
            here = [place_of(column).by_series() for column in columns]
            for row in (*plan["collected"], *plan["errors"], *plan.get("imported", ())):
                seen[_file_name(folder, row)].collected.add(row)
            # Not by today's rules: a test may have been added since the run.
            for _, test in parse_known(record.known).orphans(columns, plan):
                row = text_of(test)
                if not any(depends_on(row, file) for file in plan["errors"]):
                    seen[_file_name(folder, row)].absent[row].update(here)
            for row in (*plan["rows"], *plan.get("inapplicable", ())):
                no_cells = dict.fromkeys(place for place in here if place.mode is not Mode.EAGER)
                seen[_file_name(folder, row)].cells[row].update(no_cells)
    for row, column, cell in grid.cells():
        if EARLIER not in column.variant:
            seen[_file_name(folder, row.id)].cells[row.id][place_of(column).by_series()] = cell
    return seen


class _File:
    """The old rules of one test file, and what a run has shown of it."""

    def __init__(self, known: Known, rules: list[Rule], measured: Measured, seen: _Seen) -> None:
        self._known, self._rules, self._measured, self._seen = known, set(rules), measured, seen
        self._functions = {row.partition("[")[0] for row in seen.collected}
        self.rows = {*seen.cells, *(row for rule in rules for row in _rows_of(rule))}

    def new_places(self) -> set[Place]:
        """A column that ran only in part, and as expected, is still best judged by its stand-in.

        That no longer holds if one of the new columns would become its stand-in.
        """
        cells = [(place, cell) for row in self._seen.cells.values() for place, cell in row.items()]
        ran = {place for place, cell in cells if cell and _ran(cell)} - self._measured.places
        surprising = {place for place, cell in cells if cell and cell.surprise}
        new = {place for place in ran if place in surprising or self._is_complete(place)}
        while moved := self._with_another_stand_in(ran - new, new):
            new |= moved
        return new

    def _with_another_stand_in(self, places: set[Place], added: set[Place]) -> set[Place]:
        before, after = self._measured, Measured(self._measured.places | added)
        judged = (place for place in places if before.stand_in(place) in before.places)
        return {place for place in judged if after.stand_in(place) != before.stand_in(place)}

    def _is_complete(self, place: Place) -> bool:
        expected = (row for row in self.rows if self._own_rules(row, place))
        return all(_tells(self._seen.cells.get(row, {}), place) for row in expected)

    def left(self, row: str, measured: frozenset[Place]) -> dict[Place, Table]:
        """The failure that is still to be expected of a row, in each column that has one."""
        if row in self._seen.absent and row.partition("[")[0] not in self._functions:
            return {}  # The test was deleted.
        outcomes = {place: self._outcome(row, place) for place in measured}
        return {place: outcome for place, outcome in outcomes.items() if outcome}

    def _outcome(self, row: str, place: Place) -> Table | None:
        cells, rules = self._seen.cells.get(row, {}), self._own_rules(row, place)
        if not _tells(cells, place):
            is_gone = place in self._seen.absent.get(row, ())
            # Another Python or NumPy keeps what its release has. Another release is no evidence.
            is_measured = self._measured.stand_in(place).paddle == place.paddle
            keeps = rules and is_measured and rules[0].was_measured_at(place) and not is_gone
            return _outcome_of(rules[0]) if keeps else None
        cell = cells[place]
        if cell is None or cell.status is Status.UNSUPPORTED:
            return None
        if cell.status.agrees:
            by_chance = rules and Status.FLAKY in rules[0].expects.status
            return _outcome_of(rules[0]) if by_chance and rules[0].was_measured_at(place) else None
        rule = next((rule for rule in rules if rule.explains(cell)), None)
        return _outcome_of(rule, cell) if rule else draft(row, cell)

    def _own_rules(self, row: str, place: Place) -> list[Rule]:
        return [rule for rule in self._known.rules_for(row, place) if rule in self._rules]


def _rows_of(rule: Rule) -> Iterator[str]:
    for test in rule.tests:
        if literal(row := text_of(test)) != test:
            raise UsageError(
                f"{rule.file} is written whole, and would lose the pattern {test}:"
                " move that rule to a file of its own"
            )
        yield row


def _ran(cell: Cell) -> bool:
    return cell.status not in (Status.MISSING, Status.SKIPPED, Status.UNSUPPORTED)


def _tells(cells: dict[Place, Cell | None], place: Place) -> bool:
    """Whether the run has shown what becomes of a row in this column."""
    cell = cells.get(place)
    return place in cells and (not cell or cell.status not in (Status.MISSING, Status.SKIPPED))


def _outcome_of(rule: Rule, cell: Cell | None = None) -> Table:
    """A rule with no tests or conditions. If it does not say what differs, the cell tells."""
    cause, expects = rule.cause, rule.expects
    entry = entry_of(cause.id)
    is_mismatch = cell and expects.status == [Status.MISMATCH]
    labels = list(map(literal, cell.labels)) if cell and is_mismatch else []
    table = {
        "cause": cause.id or cause.text,
        "link": "" if entry and entry.link == cause.link else cause.link,
        "status": one_or_list(expects.status),
        "message": one_or_list(expects.message),
        "failures": expects.failures or labels,
    }
    return {key: value for key, value in table.items() if value}
