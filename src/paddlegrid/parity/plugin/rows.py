"""Runs each of a row's modes in the sandbox, and sends the session every cell as it comes."""

import sys
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import pytest

from paddlegrid.parity.plugin.items import (
    CaseItem,
    marked_modes,
    modes_to_run,
    our_mark,
    row_of,
    uses_parity,
)
from paddlegrid.parity.plugin.recipes import with_recipe
from paddlegrid.parity.sandbox.runner import CaseRunner
from paddlegrid.parity.sandbox.sandbox import Sandbox
from paddlegrid.schema.cases import CollectedTest
from paddlegrid.schema.events import CellDone, HowDidItGo, RowDone
from paddlegrid.schema.expectations import matches
from paddlegrid.schema.job import current_job
from paddlegrid.schema.messages import chose_note, headline, message_of
from paddlegrid.schema.modes import Mode
from paddlegrid.schema.results import Result, Status
from paddlegrid.system.channel import ask, post
from paddlegrid.system.source import source_of


class Rows:
    def __init__(self, session: pytest.Session, runner: CaseRunner) -> None:
        self._job, self._arguments = current_job(), session.config.invocation_params.args
        self._tell = partial(post, self._job.channel)
        self.sandbox = Sandbox(
            self._job.isolation,
            runner=runner,
            command=self._pytest_command,
            cwd=session.config.invocation_params.dir,
            pass_on=self._tell,
        )

    def _pytest_command(self, folder: Path) -> list[str]:
        python = [sys.executable, *(["-P"] if sys.flags.safe_path else []), "-m", "pytest"]
        return [*python, *self._arguments, "-n0", f"--basetemp={folder}/tmp"]

    def run(self, item: pytest.Item) -> list[str]:
        """Returns the mode and the status of each cell that failed."""
        failed, row, start = [], row_of(item), time.perf_counter()
        source = source_of(getattr(item, "function", None))
        for mode, result in self._cells(item):
            self._tell(CellDone(row, mode, result, time.perf_counter() - start, source))
            source, start = "", time.perf_counter()
            if result.status.failed:
                failed.append(f"{mode}: {result.status}")
        self._tell(RowDone(row, bool(failed)))
        return failed

    def _cells(self, item: pytest.Item) -> Iterator[tuple[Mode, Result]]:
        """A test that never converts runs once, in whichever front end comes first."""
        no_cell = Result(Status.SKIPPED, applies=False)
        ran_only_eagerly, elsewhere = False, set[str]()
        if not uses_parity(item):
            earlier = ask(self._tell, lambda file: HowDidItGo(file, row_of(item)))
            ran_only_eagerly = earlier.only_eager
            later = [mode for mode in marked_modes(item) if mode in self._job.later_modes]
            # A test that picks a front end itself fails in that one's column, and need not in this.
            elsewhere = {mode.front_end for mode in (*earlier.failed_in, *later)} - {""}
        for mode in modes_to_run(item):
            if ran_only_eagerly and mode.front_end:
                yield mode, no_cell
                continue
            result = self._run(item, mode, elsewhere)
            if result.only_eager:
                if not ran_only_eagerly:
                    yield Mode.EAGER, result
                ran_only_eagerly = True
            elif not (uses_parity(item) or ran_only_eagerly or mode is Mode.STATIC):
                # An earlier run may have stored a cell there.
                yield Mode.EAGER, no_cell
            if uses_parity(item) or mode is not Mode.EAGER:
                yield mode, no_cell if result.only_eager else result

    def _run(self, item: pytest.Item, mode: Mode, elsewhere: set[str]) -> Result:
        factor, most = our_mark(item, "timeout_factor"), our_mark(item, "time_limit")
        limit = self._job.timeout * (factor.args[0] if factor else 1)

        def is_expected(result: Result) -> bool:
            return result.chose in elsewhere or any(
                any(matches(test, row_of(item)) for test in known.tests)
                and known.explains(result.status, message_of(result), result.failures)
                for known in self._job.expected.get(Mode.EAGER if result.only_eager else mode, ())
            )

        case = item.case if isinstance(item, CaseItem) else CollectedTest(row_of(item))
        limit = min(limit, most.args[0]) if most else limit
        result = self.sandbox.run(case, mode, limit, is_expected=is_expected)
        if result.chose in elsewhere and result.failures and result.status is not Status.MISSING:
            reason = chose_note(result.chose, mode)
            return Result(Status.SKIPPED, notes=[reason, f"then: {headline(result.failures[0])}"])
        return with_recipe(result, item)
