"""The runs that an output folder keeps: which may join them, and how they get there."""

import itertools
import re
import shutil
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from paddlegrid.grid.merge import merge
from paddlegrid.grid.output import claim_folder, write_reports
from paddlegrid.grid.records import FORMAT, Record, Suite, distinct_runs, find_records
from paddlegrid.schema.errors import UsageError
from paddlegrid.system.digests import digest


def stored_runs(out: Path) -> list[Record]:
    return find_records(out) if (out / "junit").is_dir() else []


def same_suite(one: Suite, other: Suite) -> bool:
    """Two folders with the same code hold one suite, as the checkouts of two machines do."""
    copies = bool(one.digest) and one.digest == other.digest
    return one.kind == other.kind and (one.kind == "bundled" or one.name == other.name or copies)


def require_one_suite(records: list[Record]) -> None:
    """Raises if two of the records' folders have no suite in common."""
    folders: dict[Path, dict[Suite, Record]] = defaultdict(dict)
    for record in records:
        if record.plans:
            folders[record.folder.parent][record.suite] = record
    for (here, ours), (there, theirs) in itertools.combinations(folders.items(), 2):
        if not any(itertools.starmap(_fit, itertools.product(ours.values(), theirs.values()))):
            raise UsageError(
                f"{here} holds results of {next(iter(ours))}, and {there} of {next(iter(theirs))}:"
                " one grid cannot mix two suites"
            )


def _fit(one: Record, other: Record) -> bool:
    if one.suite.digest or other.suite.digest or one.suite.kind != other.suite.kind:
        return same_suite(one.suite, other.suite)
    # Format 1 has no digest, so the tests themselves have to tell.
    shared = set(one.plans[0]["collected"]) & set(other.plans[0]["collected"])
    return bool(shared) or same_suite(one.suite, other.suite)


def copy_runs(records: list[Record], out: Path) -> None:
    """Adds runs to a folder. Each has a name of its own, so none of the folder's is replaced."""
    present = stored_runs(out)
    for record in distinct_runs([*records, *present]):
        copy = replace(record, folder=out / "junit", format=FORMAT)
        if record.folder == copy.folder:
            continue
        # The record comes first, as a JUnit file that no record names would block the folder.
        unfinished = {name: replace(front, reported=False) for name, front in copy.fronts.items()}
        replace(copy, fronts=unfinished).save()
        for source, target in zip(record.side_files(), copy.side_files(), strict=True):
            if source.exists():
                shutil.copyfile(source, target)
        copy.save()


def set_aside(records: list[Record], out: Path) -> Path:
    """Moves the check of one model to an output folder of its own, and returns that."""
    name = records[0].suite.name
    label = re.sub(r"\W+", "-", Path(name.partition(" --")[0]).name)[:60]
    aside = out / "earlier" / f"{label}-{digest([name])[:6]}"
    with claim_folder(aside):
        copy_runs(records, aside)
        write_reports(merge(stored_runs(aside), partial=True), aside)
    for record in records:
        record.delete()
    return aside
