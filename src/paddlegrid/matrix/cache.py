"""Folders that are built once, and shared between sessions and runs."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from paddlegrid.system.files import write_whole
from paddlegrid.system.locks import locked


@contextmanager
def built(folder: Path, stamp: Callable[[], str], build: Callable[[], str]) -> Iterator[str]:
    """Yields the text that `build` returned. No other run rebuilds the folder while it is in use.

    The folder is built anew whenever `stamp` gives another text.
    """

    def ready_file() -> Path:
        return folder / f"built-{stamp()}"

    lock, waiting = Path(f"{folder}.lock"), f"waiting for another run that uses {folder}"
    while True:
        with locked(lock, shared=True, waiting=waiting):
            if (ready := ready_file()).exists():
                yield ready.read_text(encoding="utf-8")
                return
        # Builders queue on a second lock, so that the later one need not outwait a whole run.
        with locked(Path(f"{folder}.build"), waiting=waiting):
            if not ready_file().exists():
                with locked(lock, waiting=waiting):
                    shutil.rmtree(folder, ignore_errors=True)
                    try:
                        text = build()
                    except BaseException:
                        shutil.rmtree(folder, ignore_errors=True)
                        raise
                    write_whole(ready_file(), text)
