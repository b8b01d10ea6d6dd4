"""What changes between two environments of the grid, as `paddlegrid diff` finds it."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from paddlegrid.causes.catalogue import eager_changes
from paddlegrid.grid.changes import Change, Step, by_environment, compare
from paddlegrid.grid.merge import EARLIER
from paddlegrid.grid.model import Cell, Column, Grid, Row
from paddlegrid.grid.render.page.causes import CauseList
from paddlegrid.schema.results import Status
from paddlegrid.schema.rows import depends_on, is_file_row

#: Any environment can be held against this many of the newest releases, and against the next one.
#: Every pair would make the report's time grow faster than the grid.
NEWEST = 6


class Upgrades:
    """Environments have their numbers in the order of the grid."""

    def __init__(self, grid: Grid) -> None:
        self._rows, self._recordings = grid.rows, grid.recordings
        self._columns = list(by_environment(grid.columns).values())
        self._firsts = [columns[0] for columns in self._columns]
        builds: dict[tuple[str, ...], list[int]] = defaultdict(list)
        for number, column in enumerate(self._firsts):
            builds[_build(column)].append(number)
        #: For each build, the environment that people have if they set nothing.
        self._usual = sorted(min(found, key=self._strangeness) for found in builds.values())

    def _strangeness(self, number: int) -> tuple[bool, bool, int]:
        column = self._firsts[number]
        return EARLIER in column.variant, not column.is_on_default_ir, len(column.variant)

    def _targets(self, old: int) -> list[int]:
        own = self._firsts[old]
        usual = [n for n in self._usual if self._firsts[n].device == own.device]
        following = [n for n in usual if n > old][:1]
        siblings = [
            number
            for number, column in enumerate(self._firsts)
            if _build(column) == _build(own) and (old in usual or number in usual)
        ]
        return sorted({*usual[-NEWEST:], *following, *siblings} - {old})

    def choices(self) -> list[dict[str, Any]]:
        return [
            {
                "id": column.environment,
                "usual": old in self._usual,
                "to": self._targets(old),
                "columns": [one.id for one in self._columns[old]],
            }
            for old, column in enumerate(self._firsts)
        ]

    def changes(self, causes: CauseList) -> Iterator[tuple[int, int, dict[str, Any]]]:
        """For each pair that can be chosen: the changed cells by section, cause and row, the words
        for each row that changes in eager, and the catalogue's changes of eager.
        """
        if len(self._columns) < 2:
            return
        numbers = {row.id: number for number, row in enumerate(self._rows)}
        outcomes = self._outcomes()
        for old, before in enumerate(self._columns):
            for new in self._targets(old):
                both = zip(self._rows, outcomes[old], outcomes[new], strict=True)
                rows = [row for row, was, now in both if was != now or not was]
                sides = self._side(before, rows), self._side(self._columns[new], rows)
                listed = eager_changes(before[0].paddle, self._firsts[new].paddle)
                catalogued = {"catalogued": [causes.number_of_id(entry.id) for entry, _ in listed]}
                yield old, new, _sections(*sides, numbers, causes) | catalogued

    def _side(self, columns: list[Column], rows: list[Row]) -> Grid:
        name = columns[0].environment
        if not (recording := self._recordings.get(name)):
            return Grid(columns, rows)
        traces = {row.id: recording.traces[row.id] for row in rows if row.id in recording.traces}
        return Grid(columns, rows, recordings={name: recording._replace(traces=traces)})

    def _outcomes(self) -> list[list[int]]:
        """For each environment and row, a number that is equal where nothing can have changed.

        It spares `compare` most rows. It is 0 for a row that `compare` must see in any case.
        """
        files = [row.id for row in self._rows if is_file_row(row.id)]
        needed = {row.id for row in self._rows if any(depends_on(row.id, file) for file in files)}
        needed.update(files)
        numbers: dict[tuple[object, ...], int] = {}

        def outcome(row: Row, keys: list[str], modes: tuple[str, ...], name: str) -> int:
            cells = tuple(map(_outcome, map(row.cells.get, keys)))
            if row.id in needed or Status.MISSING in cells:
                return 0
            trace = self._recordings[name].traces.get(row.id) if name in self._recordings else None
            return numbers.setdefault((modes, cells, trace and trace.packed), len(numbers) + 1)

        sides = [
            ([c.id for c in side], tuple(c.mode for c in side), side[0].environment)
            for side in self._columns
        ]
        return [[outcome(row, *side) for row in self._rows] for side in sides]


def _outcome(cell: Cell | None) -> object:
    if cell and cell.failures and cell.status is not Status.MISSING:
        return cell.status, *cell.labels
    return cell and cell.status


def _build(column: Column) -> tuple[str, ...]:
    return column.device, column.paddle, column.origin


def _sections(old: Grid, new: Grid, rows: dict[str, int], causes: CauseList) -> dict[str, Any]:
    changes = compare(old, new)
    sections: dict[str, dict[str, dict[int, list[str]]]] = defaultdict(dict)
    steps_of_eager: dict[int, str] = {}
    for kind in Change:
        for cause, steps in changes.causes(kind):
            for (row, step), columns in steps.items():
                group = sections[_section(kind, step)].setdefault(cause, {})
                group.setdefault(rows[row], []).extend(column.mode for column in columns)
                if kind is Change.EAGER:
                    steps_of_eager[rows[row]] = str(step)
    listed = {
        section: [
            {"text": text, "cause": causes.by_label.get(text), "rows": list(group.items())}
            for text, group in groups.items()
        ]
        for section, groups in sections.items()
    }
    return {"sections": listed, "steps": steps_of_eager}


def _section(kind: Change, step: Step) -> str:
    """Splits the regressions and the fixes, so that only a cell that ran is broken or fixed."""
    if kind is Change.EAGER:
        return "eager"
    was, now = step.was, step.now
    if kind is Change.FIX:
        return "compiled" if was is Status.FALLBACK else "fixed"
    if kind is not Change.REGRESSION or was is None or now is None:
        return kind.name.lower()
    if now.failed:
        return "broken" if was.agrees else "worse"
    return "uncompiled" if now.agrees else "stopped"
