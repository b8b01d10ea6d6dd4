"""`paddlegrid report`."""

from argparse import Namespace
from pathlib import Path

from paddlegrid.grid.known.reader import read_known
from paddlegrid.grid.merge import merge
from paddlegrid.grid.output import claim_folder, mark_outdated, write_reports
from paddlegrid.grid.records import Record, find_records
from paddlegrid.grid.render.published import PUBLISHED_OPENING, published_markdown
from paddlegrid.grid.render.terminal import summary
from paddlegrid.grid.store import copy_runs, require_one_suite, stored_runs
from paddlegrid.schema.errors import UsageError
from paddlegrid.schema.results import Status
from paddlegrid.system.files import refuse_foreign, write_whole


def main(options: Namespace) -> int:
    folders: list[Path] = list(dict.fromkeys(folder.resolve() for folder in options.folders))
    out = (options.out or (folders[0] if len(folders) == 1 else Path("reports"))).resolve()
    if options.known and not options.known.exists():
        raise UsageError(f"no such file or folder: {options.known}")
    known = read_known(options.known.absolute()) if options.known else None
    for folder in folders:
        if not folder.is_dir():
            raise UsageError(f"no such folder: {folder}")
    if options.publish:
        refuse_foreign(options.publish, PUBLISHED_OPENING)
    with claim_folder(out):
        given = [record for folder in folders for record in _records(folder, options.expect)]
        present = [run for run in given if run.folder == out / "junit"] or stored_runs(out)
        require_one_suite([*given, *present])
        absent = _absent(options.expect, given, out) if options.expect else []
        grid = stored = merge([*given, *absent], known=known)
        if {run.token for run in present} - {run.token for run in given}:
            stored = merge([*given, *present, *absent], known=known)
        # Runs of its own would keep a folder of output folders from being searched the next time.
        is_parent = not present and any(run.folder.is_relative_to(out) for run in given)
        if not is_parent and any(run.folder != out / "junit" for run in given):
            mark_outdated(out)
            copy_runs(given, out)
        write_reports(stored, out)
    if options.publish:
        options.publish.parent.mkdir(parents=True, exist_ok=True)
        write_whole(options.publish, published_markdown(stored))
    print(summary(grid, out, stored))
    return int(grid.unexpected)


def _records(folder: Path, expected: list[str]) -> list[Record]:
    if not (records := find_records(folder)) and not expected:
        raise UsageError(f"{folder} holds no results: expected a junit/ folder in or below it")
    return records


def _absent(sessions: list[str], records: list[Record], out: Path) -> list[Record]:
    """Stand-ins for the expected sessions that left nothing, as when a CI job dies."""
    # These load nox and all that runs a session.
    from paddlegrid.app.nox_sessions import matrix_requests
    from paddlegrid.app.session import plan_record

    requests, present = matrix_requests(), {record.environment for record in records}
    absent = []
    for name in sessions:
        if name not in requests:
            raise UsageError(f"unknown session {name!r}: choose from {', '.join(requests)}")
        if requests[name].environment.id not in present:
            absent.append(plan_record(requests[name], out))
            absent[-1].stop(Status.MISSING, f"the session {name} left no report", broken=True)
    return absent
