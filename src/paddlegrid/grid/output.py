"""The output folder: who may write to it, and the files that a grid becomes."""

import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from paddlegrid.grid.junit import merged_junit
from paddlegrid.grid.markdown import grid_markdown
from paddlegrid.grid.model import Grid, dump_grid
from paddlegrid.grid.page import grid_page
from paddlegrid.locks import locked
from paddlegrid.words import UsageError

_FILES = ("grid.json", "junit.xml", "grid.md", "grid.html")


@contextmanager
def claim_folder(out: Path) -> Iterator[None]:
    """Waits until no other run writes to `out`."""
    with ExitStack() as stack:
        try:
            stack.enter_context(locked(out / ".lock", waiting=f"waiting for another run in {out}"))
        except OSError as error:
            raise UsageError(f"cannot write to {out}: {error.strerror}") from None
        yield


def remove_reports(out: Path) -> None:
    """Removes the grid of an earlier run, so that it cannot pass for that of a run that died."""
    for name in _FILES:
        (out / name).unlink(missing_ok=True)


def write_reports(grid: Grid, out: Path) -> None:
    texts = (dump_grid(grid), merged_junit(grid), [grid_markdown(grid)], grid_page(grid))
    for name, pieces in zip(_FILES, texts, strict=True):
        _write(out / name, pieces)


def _write(file: Path, pieces: Iterable[str]) -> None:
    draft = file.with_name(f".{file.name}.{os.getpid()}")
    with draft.open("w", encoding="utf-8") as handle:
        handle.writelines(pieces)
    draft.replace(file)
