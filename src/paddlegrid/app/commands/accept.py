"""`paddlegrid accept`."""

import shlex
from argparse import Namespace
from pathlib import Path

from paddlegrid.app.options import path_word
from paddlegrid.grid.across.cells import with_eager_cells
from paddlegrid.grid.known.changes import drafted_changes, tests_left
from paddlegrid.grid.known.drafts import DRAFT, drafts
from paddlegrid.grid.known.editing import edited
from paddlegrid.grid.known.naming import named_parts
from paddlegrid.grid.known.narrowing import Coverage, remains
from paddlegrid.grid.known.reader import KnownTexts, parse_known, read_known
from paddlegrid.grid.known.rewriting import rewritten
from paddlegrid.grid.merge import EARLIER, histories, merge, own_results, planned_columns
from paddlegrid.grid.model import Grid, Unexpected
from paddlegrid.grid.records import Record, find_records
from paddlegrid.grid.store import same_suite
from paddlegrid.matrix.environments import matrix
from paddlegrid.schema.errors import UsageError
from paddlegrid.schema.modes import Mode
from paddlegrid.schema.results import Status
from paddlegrid.system.bundle import PACKAGE
from paddlegrid.system.escape import one_line
from paddlegrid.system.files import from_here, write_whole
from paddlegrid.system.known_files import GENERATED, known_place

_CHANGES = "changes.toml"
_EXPLAIN = f'Reproduce each with `paddlegrid repro`, and replace "{DRAFT}" with its cause.'


def main(options: Namespace) -> int:
    if not (records := find_records(options.folder)):
        raise UsageError(f"{options.folder} holds no results")
    last = max(records, key=lambda record: record.started)
    place = (options.known or _suites_own(records, last)).absolute()
    if last.suite.kind != "model":
        grid = _rewrite(place, records) if place.is_dir() else _edit(place, records, _EXPLAIN)
        grid = _edit_changes(place, records, with_eager_cells(grid))
    elif place.is_dir():
        raise UsageError(f"{place} is a folder, and a model keeps its known failures in one file")
    else:
        grid = _edit(place, records, _hint_for_a_model(place, last))
    left = [cell.status for _, _, cell in grid.cells() if cell.surprise]
    if missing := left.count(Status.MISSING):
        print(f"{missing} cells are missing, and cannot be accepted: run them again.")
    if len(left) > missing:
        print(f"{len(left) - missing} cells are still unexpected: edit their rules by hand.")
    for problem in grid.problems:
        print(one_line(problem))
    return int(grid.unexpected)


def _hint_for_a_model(file: Path, last: Record) -> str:
    reader = "`paddlegrid check` of this model reads it"
    if str(file.resolve()) != last.setup.get("known") or "--known" in shlex.split(last.rerun):
        reader = (
            f"give `paddlegrid check` the option --known {shlex.quote(path_word(from_here(file)))}"
        )
    return one_line(
        f"Keep the file with the model: {reader}, and then fails only if a result changes."
        f' Replace each "{DRAFT}" with why you accept that failure.'
    )


def _suites_own(records: list[Record], last: Record) -> Path:
    if not all(same_suite(record.suite, last.suite) for record in records if record.plans):
        raise UsageError("the folder holds runs of several suites: name the file with --known")
    if last.suite.kind == "model":
        file = last.setup.get("known")
        if not file or not Path(file).parent.is_dir():
            raise UsageError(f"cannot find where {last.suite} ran: name a file with --known")
        return Path(file)
    root = Path(last.setup["root"])
    if not root.is_dir() or root.is_relative_to(PACKAGE):
        raise UsageError(f"the suite at {root} is not yours to edit: name a file with --known")
    return known_place(root)


def _rewrite(folder: Path, records: list[Record]) -> Grid:
    """Writes the files of a folder whole. Returns the grid as they judge it."""
    texts = read_known(folder)
    grid = _own(records, texts)
    new = rewritten(folder.name, texts, records, grid)
    changed = {name: text for name, text in new.items() if text != texts.get(name, "")}
    for name in changed:
        if not (texts.get(name) or GENERATED).startswith(GENERATED):
            raise UsageError(
                f"`accept` did not write {folder.parent / name}, and will not overwrite it:"
                " give it a name that no test file has"
            )
    for name, text in changed.items():
        if text:
            _save(folder.parent / name, text)
        else:
            (folder.parent / name).unlink()
    ran = (cell for _, _, cell in grid.cells() if cell.status is not Status.MISSING)
    surprises = [cell.surprise for cell in ran if cell.surprise]
    fixed = surprises.count(Unexpected.FIXED)
    print(
        f"{one_line(str(from_here(folder)))}: files changed {len(changed)},"
        f" cells drafted {len(surprises) - fixed}, cells that now pass {fixed}."
    )
    if len(surprises) > fixed:
        print(_EXPLAIN)
    return _own(records, read_known(folder)) if changed else grid


def _edit(file: Path, records: list[Record], hint: str) -> Grid:
    """Edits a handwritten file in place, and gives the hint for drafts. Returns the judged grid."""
    text = new = read_known(file).get(file.name, "")
    if (known := parse_known({file.name: text})).measured:
        raise UsageError(f"{file} has `measured`, and is written whole: name its folder instead")
    grid = _own(records, {file.name: text})
    coverage, rows = _coverage(records, grid), {row.id: row for row in grid.rows}
    found = {rule.number: remains(rule, rows, coverage) for rule in known.rules}
    changes = {number: parts for number, parts in found.items() if parts is not None}
    added = list(drafts(grid, coverage.releases))
    if changes or added:
        new = edited(text, changes, added)
        grid = _own(records, {file.name: new})
    rules, rows = parse_known({file.name: new}).rules, {row.id: row for row in grid.rows}
    found = {r.number: named_parts(r, rows, grid.columns, coverage.collected) for r in rules}
    if named := {number: parts for number, parts in found.items() if parts is not None}:
        new = edited(new, named, [])
        grid = _own(records, {file.name: new})
    if new != text:
        _save(file, new)
    removed = sum(not parts for parts in changes.values())
    print(
        f"{one_line(str(from_here(file)))}: rules drafted {len(added)}, removed {removed},"
        f" narrowed {len(changes) - removed}."
    )
    if named:
        print(f"Rules for a mismatch that now say what differs: {len(named)}.")
    if added:
        print(hint)
    return grid


def _edit_changes(place: Path, records: list[Record], grid: Grid) -> Grid:
    """Drafts and drops the rules for changes of eager. A folder has one file for these."""
    texts = read_known(place)
    known, file = parse_known(texts), place / _CHANGES if place.is_dir() else place
    added, left = drafted_changes(known, grid), tests_left(known, grid)
    if not (added or left):
        return grid
    target = file.relative_to(place.parent).as_posix()
    for name in {rule.file for rule in left} | ({target} if added else set()):
        changes = {r.number: [{"tests": t}] if t else [] for r, t in left.items() if r.file == name}
        _save(
            place.parent / name,
            edited(texts.get(name, ""), changes, added if name == target else []),
        )
    print(f"Changes of eager: rules drafted {len(added)}, narrowed or removed {len(left)}.")
    if added:
        print(one_line(f'In {from_here(file)}, replace "{DRAFT}" with the cause of each.'))
    return merge(records, known=read_known(place), partial=True)


def _own(records: list[Record], known: KnownTexts) -> Grid:
    return own_results(histories(records), known=known, partial=True)


def _save(file: Path, text: str) -> None:
    windows = file.exists() and b"\r\n" in file.read_bytes()
    file.parent.mkdir(parents=True, exist_ok=True)
    write_whole(file, text.replace("\n", "\r\n") if windows else text)


def _coverage(records: list[Record], grid: Grid) -> Coverage:
    # `eager` gets cells whichever modes were asked for.
    columns = {c.id: c for c in grid.columns if c.mode is Mode.EAGER and EARLIER not in c.variant}
    columns |= {column.id: column for column in planned_columns(records)}
    plans = [plan for record in records for plan in record.plans]
    return Coverage(
        columns=list(columns.values()),
        collected={row for plan in plans for row in plan["collected"]},
        files={file for plan in plans for file in plan["files"]},
        matrix={release: data["full"] for release, data in matrix()["releases"].items()},
    )
