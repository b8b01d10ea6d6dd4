"""Shows how far a command is: as a bar on a terminal, and as a line now and then in a log."""

import sys
import time
from typing import Self

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn

_LOG_EVERY_SECONDS = 10


class ProgressLine:
    def __init__(self, title: str) -> None:
        self._line, self._logged, self._due = "", "", 0.0
        columns = TextColumn("{task.description}", markup=False), BarColumn(), TimeRemainingColumn()
        self._is_live = sys.stderr.isatty()
        self._bar = Progress(
            *columns,
            console=Console(stderr=True),
            disable=not self._is_live,
            redirect_stdout=sys.stdout.isatty(),
        )
        self._title, self._task = title, self._bar.add_task(title, total=None)

    def __enter__(self) -> Self:
        if self._is_live:
            self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._is_live:
            self._bar.stop()
        else:
            self._log()

    def show(self, words: str, done: float, total: float) -> None:
        self._line = f"{self._title}: {words}"
        if self._is_live:
            self._bar.update(self._task, description=self._line, completed=done, total=total)
        elif time.monotonic() >= self._due:
            self._log()

    def _log(self) -> None:
        if self._line != self._logged:
            print(self._line, file=sys.stderr)
            self._logged, self._due = self._line, time.monotonic() + _LOG_EVERY_SECONDS


class RowCount(ProgressLine):
    _done = _failed = _total = 0

    def expect(self, tests: int) -> None:
        self._total += tests
        self._show_count()

    def count(self, *, failed: bool) -> None:
        self._done, self._failed = self._done + 1, self._failed + failed
        self._show_count()

    def _show_count(self) -> None:
        words = f"{self._done}/{self._total} tests, {self._failed} with a failing cell"
        self.show(words, self._done, self._total)
