"""Shows how far a session is: as a bar on a terminal, and as a line now and then in a log."""

import sys
import time
from typing import Self

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn

_LOG_EVERY_SECONDS = 10


class RowCount:
    def __init__(self, title: str) -> None:
        self._title = title
        self._done = self._failed = self._total = 0
        self._logged, self._due = "", 0.0
        columns = TextColumn("{task.description}", markup=False), BarColumn(), TimeRemainingColumn()
        self._is_live = sys.stderr.isatty()
        self._bar = Progress(*columns, console=Console(stderr=True), disable=not self._is_live)
        self._task = self._bar.add_task(title, total=None)

    def __enter__(self) -> Self:
        if self._is_live:
            self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._is_live:
            self._bar.stop()
        elif self._logged:
            self._due = 0
            self._show()

    def expect(self, tests: int) -> None:
        self._total += tests
        self._show()

    def count(self, *, failed: bool) -> None:
        self._done, self._failed = self._done + 1, self._failed + failed
        self._show()

    def _show(self) -> None:
        line = (
            f"{self._title}: {self._done}/{self._total} tests, {self._failed} with a failing cell"
        )
        if self._is_live:
            self._bar.update(self._task, description=line, completed=self._done, total=self._total)
        elif line != self._logged and time.monotonic() >= self._due:
            print(line, file=sys.stderr)
            self._logged, self._due = line, time.monotonic() + _LOG_EVERY_SECONDS
