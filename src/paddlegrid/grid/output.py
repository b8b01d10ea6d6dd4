"""The output folder: who may write to it, and the files that a grid becomes."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from paddlegrid.grid.merge import merge
from paddlegrid.grid.model import Grid, dump_grid, load_grid
from paddlegrid.grid.records import find_records
from paddlegrid.schema.errors import UsageError
from paddlegrid.system.files import refuse_foreign, write_whole

#: Each report, and the pattern by whose match it is known to be ours.
_OPENINGS = {
    "grid.json": r'\{"format": \d+, "problems": ',
    "junit.xml": r'<\?xml [^>]*>\s*<testsuites name="paddlegrid">',
    "grid.md": r"# paddlegrid\s+\*\*(Nothing|\d+) unexpected\*\*",
    "grid.html": r"(?s)<!doctype html>.*<title>paddlegrid</title>",
}
#: It is there while the reports are older than the records: during a run, and after a killed one.
_OUTDATED = Path("junit", ".outdated")


@contextmanager
def claim_folder(out: Path) -> Iterator[None]:
    """Waits until no other run writes to `out`. Raises if a report would replace a user's file."""
    _refuse_foreign_reports(out)
    lock = FileLock(out / ".paddlegrid.lock")
    try:
        out.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire(blocking=False)
        except Timeout:
            print(f"waiting for another run in {out}", file=sys.stderr, flush=True)
            lock.acquire()
    except OSError as error:
        raise UsageError(f"cannot write to {out}: {error.strerror}") from None
    try:
        yield
    finally:
        lock.release()


def _refuse_foreign_reports(out: Path) -> None:
    for name, opening in _OPENINGS.items():
        refuse_foreign(out / name, opening)


def mark_outdated(out: Path, outdated: bool = True) -> None:
    if outdated:
        (out / _OUTDATED).parent.mkdir(exist_ok=True)
        (out / _OUTDATED).touch()
    else:
        (out / _OUTDATED).unlink(missing_ok=True)


def is_outdated(out: Path) -> bool:
    return (out / _OUTDATED).exists()


def current_grid(path: Path) -> Grid:
    """The grid of a folder or a `grid.json`, with the cells of a run that never wrote its own."""
    return merge(find_records(path), partial=True) if is_outdated(path) else load_grid(path)


def write_reports(grid: Grid, out: Path) -> None:
    # The commands that only read a folder need not load what renders it.
    from paddlegrid.grid.render.junit import merged_junit
    from paddlegrid.grid.render.markdown import grid_markdown
    from paddlegrid.grid.render.page.document import grid_page

    _refuse_foreign_reports(out)
    texts = (dump_grid(grid), merged_junit(grid), [grid_markdown(grid)], grid_page(grid))
    for name, pieces in zip(_OPENINGS, texts, strict=True):
        write_whole(out / name, pieces)
    mark_outdated(out, False)
