"""`paddlegrid accept`."""

from argparse import Namespace
from pathlib import Path

from paddlegrid.grid.accept import Coverage, drafts, remains
from paddlegrid.grid.known import DRAFT, parse_known, read_known_text
from paddlegrid.grid.known_text import edited
from paddlegrid.grid.merge import EARLIER, merge, planned_columns
from paddlegrid.grid.model import Grid
from paddlegrid.grid.naming import named_parts
from paddlegrid.grid.records import Record, find_records
from paddlegrid.grid.store import same_suite
from paddlegrid.matrix.environments import matrix
from paddlegrid.schema.errors import UsageError
from paddlegrid.schema.modes import Mode
from paddlegrid.schema.results import Status
from paddlegrid.system.bundle import PACKAGE, SUITE
from paddlegrid.system.escape import one_line
from paddlegrid.system.files import write_whole


def main(options: Namespace) -> int:
    if not (records := find_records(options.folder)):
        raise UsageError(f"{options.folder} holds no results")
    file = (options.known or _suites_own(records)).resolve()
    text = read_known_text(file)
    grid = merge(records, known=text, partial=True)
    coverage = _coverage(records, grid, bundled=file.parent == SUITE)
    rows = {row.id: row for row in grid.rows}
    found = {entry.number: remains(entry, rows, coverage) for entry in parse_known(text).entries}
    changes = {number: parts for number, parts in found.items() if parts is not None}
    added = list(drafts(grid, coverage.releases))
    new = text
    if changes or added:
        new = edited(text, changes, added)
        grid = merge(records, known=new, partial=True)
    found = {e.number: named_parts(e, grid, coverage.collected) for e in parse_known(new).entries}
    if named := {number: parts for number, parts in found.items() if parts is not None}:
        new = edited(new, named, [])
        grid = merge(records, known=new, partial=True)
    if new != text:
        windows = file.exists() and b"\r\n" in file.read_bytes()
        write_whole(file, new.replace("\n", "\r\n") if windows else new)
    removed = sum(not parts for parts in changes.values())
    print(
        f"{one_line(str(file))}: entries drafted {len(added)}, removed {removed},"
        f" narrowed {len(changes) - removed}."
    )
    if named:
        print(f"Entries for a mismatch that now say what differs: {len(named)}.")
    if added:
        print(f'Reproduce each with `paddlegrid repro`, and replace "{DRAFT}" with its cause.')
    left = [cell.status for _, _, cell in grid.cells() if cell.surprise]
    if missing := left.count(Status.MISSING):
        print(f"{missing} cells are missing, and cannot be accepted: run them again.")
    if len(left) > missing:
        print(f"{len(left) - missing} cells are still unexpected: edit their entries by hand.")
    for problem in grid.problems:
        print(one_line(problem))
    return int(grid.unexpected)


def _suites_own(records: list[Record]) -> Path:
    last = max(records, key=lambda record: record.started)
    if not all(same_suite(record.suite, last.suite) for record in records if record.plans):
        raise UsageError("the folder holds runs of several suites: name the file with --known")
    root = Path(last.setup["root"])
    if not root.is_dir() or root.is_relative_to(PACKAGE):
        raise UsageError(f"the suite at {root} is not yours to edit: name a file with --known")
    return root / "known.toml"


def _coverage(records: list[Record], grid: Grid, *, bundled: bool) -> Coverage:
    # `eager` gets cells whichever modes were asked for.
    columns = {c.id: c for c in grid.columns if c.mode is Mode.EAGER and EARLIER not in c.variant}
    columns |= {column.id: column for column in planned_columns(records)}
    plans = [plan for record in records for plan in record.plans]
    return Coverage(
        columns=list(columns.values()),
        collected={row for plan in plans for row in plan["collected"]},
        files={file for plan in plans for file in plan["files"]},
        matrix={release: data["full"] for release, data in matrix()["releases"].items()},
        bundled=bundled,
    )
