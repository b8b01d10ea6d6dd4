"""Writes a session's JUnit file one cell at a time, so that a killed run keeps what it had.

Each cell is one line. The session closes the document at the end.
"""

import json
import os
from dataclasses import dataclass
from html import escape
from pathlib import Path

from paddlegrid.grid.model import Cell, dump_cell
from paddlegrid.schema.modes import Mode
from paddlegrid.schema.results import Status
from paddlegrid.system.escape import one_line

#: The JUnit property that carries a cell.
PROPERTY = "paddlegrid"


@dataclass(frozen=True)
class Journal:
    file: Path
    token: str

    def start(self) -> None:
        self.file.write_text('<?xml version="1.0" encoding="utf-8"?>\n<testsuites><testsuite>\n')

    def add(
        self,
        row: str,
        mode: Mode,
        cell: Cell | None,
        *,
        source: str = "",
        trace: str = "",
        imports: dict[str, str] | None = None,
        seconds: float = 0,
        own_seconds: float = 0,
    ) -> None:
        """`None` is a mode that does not apply. `imports` has a digest for each file.

        `own_seconds` is the part of the time that the case spent in its Paddle calls.
        """
        dumped = cell and dump_cell(cell) | {"seconds": round(own_seconds, 4)}
        if dumped:
            del dumped["known"]  # That is judged anew at each merge.
        stored: dict[str, object] = {
            "id": row,
            "token": self.token,
            "source": source,
            "cells": {mode: dumped},
        }
        stored |= {key: more for key, more in (("imports", imports), ("trace", trace)) if more}
        value = escape(json.dumps(stored), quote=False)
        value = value.replace("'", "&apos;")
        status = cell.status if cell else Status.SKIPPED
        tag = "failure" if status.failed else "skipped"
        outcome = "" if status is Status.PASS else f'<{tag} message="{status}"/>'
        self._append(
            f'<testcase classname="{mode}" name="{escape(one_line(row))}" time="{seconds:.3f}">'
            f"<properties><property name=\"{PROPERTY}\" value='{value}'/></properties>"
            f"{outcome}</testcase>\n"
        )

    def close(self) -> None:
        # Ctrl-C may have come in the middle of a line.
        os.truncate(self.file, self.file.read_bytes().rfind(b"\n") + 1)
        self._append("</testsuite></testsuites>\n")

    def _append(self, line: str) -> None:
        size = self.file.stat().st_size
        try:
            with self.file.open("a", encoding="utf-8") as handle:
                handle.write(line)
        except OSError as error:
            # Half a line would spoil the lines that follow it.
            os.truncate(self.file, size)
            raise OSError(error.errno, error.strerror, str(self.file)) from None
