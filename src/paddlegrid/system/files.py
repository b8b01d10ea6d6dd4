"""Writes files whole, and never over a file that someone else wrote."""

import errno
import os
import re
import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from paddlegrid.schema.errors import UsageError

_HEAD_BYTES = 8192


def write_whole(file: Path, text: str | Iterable[str]) -> None:
    """Writes so that a reader sees the old file or the new one, never half of one.

    A link is followed, and an old file passes its permissions and its owner on to the new one.
    """
    pieces = [text] if isinstance(text, str) else text
    try:
        if file.exists() and not file.is_file():
            # A device or a pipe, such as /dev/stdout.
            with file.open("w", encoding="utf-8", newline="") as handle:
                handle.writelines(pieces)
        else:
            _replace(Path(os.path.realpath(file)), pieces)
    except OSError as error:
        raise UsageError(f"cannot write {file}: {error.strerror}") from None


def _replace(file: Path, pieces: Iterable[str]) -> None:
    if file.exists() and not os.access(file, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
    draft = file.with_name(f".{file.name}.{os.getpid()}")
    try:
        with draft.open("w", encoding="utf-8", newline="") as handle:
            if file.exists():
                if hasattr(os, "chown"):
                    with suppress(PermissionError):
                        os.chown(draft, file.stat().st_uid, file.stat().st_gid)
                shutil.copymode(file, draft)
            handle.writelines(pieces)
        draft.replace(file)
    finally:
        with suppress(OSError):
            draft.unlink()


def make_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UsageError(f"cannot make {folder}: {error.strerror}") from None


def from_here(path: Path) -> Path:
    """For a message: from the current folder, if the path lies below that."""
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path


def refuse_foreign(file: Path, opening: str) -> None:
    """Raises unless the file is absent, empty, or opens as ours do. `opening` is a pattern."""
    if file.is_dir():
        raise UsageError(f"cannot write {file}: it is a folder")
    if file.is_file():
        with file.open("rb") as handle:
            head = handle.read(_HEAD_BYTES)
        if head and not re.match(opening.encode(), head):
            raise UsageError(
                f"paddlegrid did not write {file}, and will not overwrite it:"
                " move it, or choose another place"
            )
