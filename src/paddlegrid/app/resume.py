"""`--resume`: finds the stored cells that a run may keep, and makes them its own."""

import sys
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from paddlegrid.grid.history import History, planned_rows
from paddlegrid.grid.journal import Journal
from paddlegrid.grid.model import Cell
from paddlegrid.grid.records import Record, distinct_runs
from paddlegrid.schema.modes import Mode
from paddlegrid.schema.results import IMPORT_ROW
from paddlegrid.system.digests import file_digest
from paddlegrid.system.escape import one_line


@dataclass
class KeptCells:
    """The cells that need not run again, by row and mode."""

    cells: dict[str, dict[Mode, Cell | None]] = field(default_factory=lambda: defaultdict(dict))
    sources: dict[str, str] = field(default_factory=dict)
    traces: dict[str, str] = field(default_factory=dict)
    imports: dict[str, str] = field(default_factory=dict)

    def modes(self) -> dict[str, list[Mode]]:
        return {row: list(cells) for row, cells in self.cells.items()}

    def rows_with(self, mode: Mode) -> set[str]:
        return {row for row, cells in self.cells.items() if cells.get(mode)}

    def copy_to(self, journal: Journal, plan: dict[str, Any], shard: int) -> None:
        """The new run then answers for all that it selected, whenever each cell ran."""
        imports, may_be_eager = self.imports, set(plan["may_be_eager"])
        for row, (part, modes) in plan["rows"].items():
            source = self.sources.get(row, "")
            for mode, cell in self.cells.get(row, {}).items():
                unplanned = mode is Mode.EAGER and row in may_be_eager
                if part == shard and (mode in modes or (unplanned and cell)):
                    trace = self.traces.get(row, "") if mode is Mode.EAGER else ""
                    journal.add(row, mode, cell, source=source, trace=trace, imports=imports)
                    source, imports = "", {}


def kept_cells(name: str, record: Record, earlier: Sequence[Record]) -> KeptCells:
    """Says on standard error what it keeps for the session `name`, and what it cannot."""
    runs = distinct_runs([run for run in earlier if run.environment == record.environment])
    history, kept = History(runs, planned_rows([])), KeptCells()
    origins = {result.run for result in history.results.values()}
    changes = {run: _change(run, record, history.imports[run]) for run in runs if run in origins}
    for (row, mode), (cell, run, _, trace) in history.results.items():
        if not changes[run] and row != IMPORT_ROW:
            kept.cells[row][mode] = cell
            kept.traces |= {row: trace} if trace else {}
    for run in (run for run, change in changes.items() if not change):
        kept.imports |= history.imports[run]
    kept.sources = {row: source for row, (source, _) in history.sources.items()}
    count = sum(cell is not None for cells in kept.cells.values() for cell in cells.values())
    reasons = ", ".join(dict.fromkeys(filter(None, changes.values())))
    others = f"; it cannot keep those from before a change to {reasons}" if reasons else ""
    print(one_line(f"{name}: --resume keeps {count} stored cells{others}"), file=sys.stderr)
    return kept


def _change(old: Record, new: Record, imports: dict[str, str]) -> str:
    """The first thing that is no longer as it was in the old run."""
    if not old.fingerprint:
        return "paddlegrid"
    for thing, value in new.fingerprint.items():
        if old.fingerprint.get(thing) != value:
            return thing
    return next((file for file, value in imports.items() if file_digest(Path(file)) != value), "")
