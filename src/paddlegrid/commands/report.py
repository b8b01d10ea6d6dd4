"""`paddlegrid report`."""

import shutil
from argparse import Namespace
from dataclasses import replace
from pathlib import Path

from paddlegrid.grid.known import read_known_text
from paddlegrid.grid.markdown import published_markdown
from paddlegrid.grid.merge import merge
from paddlegrid.grid.output import claim_folder, write_reports
from paddlegrid.grid.records import Record, find_records
from paddlegrid.grid.terminal import summary
from paddlegrid.job import write_whole
from paddlegrid.matrix.nox_sessions import matrix_requests
from paddlegrid.matrix.session import plan_record
from paddlegrid.words import Status, UsageError


def main(options: Namespace) -> int:
    folders: list[Path] = list(dict.fromkeys(folder.resolve() for folder in options.folders))
    out = (options.out or (folders[0] if len(folders) == 1 else Path("reports"))).resolve()
    if options.known and not options.known.is_file():
        raise UsageError(f"no such file: {options.known}")
    known = read_known_text(options.known) if options.known else None
    for folder in folders:
        if not folder.is_dir():
            raise UsageError(f"no such folder: {folder}")
    with claim_folder(out):
        records = []
        for folder in folders:
            if not (found := find_records(folder)) and not options.expect:
                raise UsageError(
                    f"{folder} holds no results: expected a junit/ folder in or below it"
                )
            records += found
        grid = merge(records + _absent(options.expect, records, out), known=known)
        if not any(out.is_relative_to(folder) for folder in folders):
            _copy(records, out)
        write_reports(grid, out)
    if options.publish:
        options.publish.parent.mkdir(parents=True, exist_ok=True)
        write_whole(options.publish, published_markdown(grid))
    print(summary(grid, out))
    return int(grid.unexpected)


def _absent(sessions: list[str], records: list[Record], out: Path) -> list[Record]:
    """Stand-ins for the expected sessions that left nothing, as when a CI job dies."""
    requests, present = matrix_requests(), {record.environment for record in records}
    absent = []
    for name in sessions:
        if name not in requests:
            raise UsageError(f"unknown session {name!r}: choose from {', '.join(requests)}")
        if requests[name].environment.id not in present:
            absent.append(plan_record(requests[name], out))
            absent[-1].stop(Status.MISSING, f"the session {name} left no report", broken=True)
    return absent


def _copy(records: list[Record], out: Path) -> None:
    """Gives the merged folder its own `junit/`, so that it stands alone."""
    present = find_records(out) if (out / "junit").is_dir() else []
    for record in sorted(records, key=lambda record: record.started):
        copy = replace(record, folder=out / "junit")
        for old in [old for old in present if copy.replaces(old)]:
            old.delete()
            present.remove(old)
        copy.save()
        present.append(copy)
        for front in record.fronts:
            if record.junit_file(front).exists():
                shutil.copyfile(record.junit_file(front), copy.junit_file(front))
