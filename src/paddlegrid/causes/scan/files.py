"""Finds the Python files of a project, and parses one."""

import ast
import os
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from importlib.util import decode_source
from pathlib import Path

from paddlegrid.schema.errors import UsageError

LIMIT_BYTES = 4 * 2**20
_NOT_THE_PROJECTS = {"__pycache__", "node_modules", "site-packages", "dist-packages"}
TOO_DEEP = "it is nested too deeply"


class UnreadableError(Exception):
    def __init__(self, reason: str, line: int = 1, column: int = 1) -> None:
        self.reason, self.line, self.column = reason, line, column


@dataclass(frozen=True)
class Source:
    tree: ast.Module
    #: With `\n` for every line ending.
    text: str


def python_files(paths: Iterable[str]) -> list[Path]:
    """Each file once. A folder that cannot be listed is among them, so that it gets named."""
    found: dict[str, Path] = {}
    for path in map(Path, paths):
        if not os.path.lexists(path):
            raise UsageError(f"no such file or folder: {path}")
        for file in _files_below(path) if path.is_dir() else [path]:
            found.setdefault(os.path.realpath(file), file)
    return list(found.values())


def _files_below(root: Path) -> Iterator[Path]:
    errors: list[OSError] = []
    for folder, folders, files in os.walk(root, onerror=errors.append):
        folders[:] = sorted(name for name in folders if not _is_skipped(Path(folder, name)))
        # An editor's lock file, or the `._name.py` of macOS, is no source.
        names = (name for name in sorted(files) if name.endswith(".py") and name[0] != ".")
        yield from (Path(folder, name) for name in names)
    yield from (Path(error.filename) for error in errors)


def _is_skipped(folder: Path) -> bool:
    if folder.name.startswith(".") or folder.name in _NOT_THE_PROJECTS:
        return True
    return any(os.path.lexists(folder / mark) for mark in ("pyvenv.cfg", "conda-meta"))


def read_source(file: Path, *, is_named: bool = False) -> Source:
    """Only a file that the user names may be a pipe, since opening one can wait for ever."""
    try:
        if not is_named and file.is_fifo():
            raise UnreadableError("it is not a regular file")
        with file.open("rb") as handle:
            data = handle.read(LIMIT_BYTES + 1)
        if len(data) > LIMIT_BYTES:
            raise UnreadableError(f"it is over the limit of {LIMIT_BYTES // 2**20} MiB")
        if file.suffix == ".ipynb":
            raise UnreadableError("it is a notebook: export it as a script")
        if b"\0" in data:
            raise UnreadableError("it has null bytes: if it is Python, save it as UTF-8")
        with warnings.catch_warnings(action="ignore"):
            return Source(ast.parse(data), decode_source(data))
    except OSError as error:
        raise UnreadableError(error.strerror or str(error)) from None
    except SyntaxError as error:
        line, column = max(error.lineno or 1, 1), max(error.offset or 1, 1)
        raise UnreadableError(error.msg, line, column) from None
    except (ValueError, LookupError) as error:
        raise UnreadableError(str(error)) from None
    except (RecursionError, MemoryError):
        raise UnreadableError(TOO_DEEP) from None
