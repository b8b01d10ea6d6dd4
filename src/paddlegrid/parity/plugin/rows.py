"""Runs each of a row's modes in the sandbox, and sends the session every cell as it comes."""

import sys
import time
from collections.abc import Collection, Iterator
from functools import partial
from pathlib import Path

import pytest
from msgspec.structs import replace

from paddlegrid.parity.plugin.items import (
    CaseItem,
    asks_for_eager,
    marked_modes,
    modes_to_run,
    our_mark,
    row_of,
    uses_parity,
)
from paddlegrid.parity.plugin.recipes import with_recipe
from paddlegrid.parity.plugin.traces import steadied, surviving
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
from paddlegrid.system.digests import digest
from paddlegrid.system.source import source_of

_NO_CELL = Result(Status.SKIPPED, applies=False)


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
        if not uses_parity(item):
            yield from self._cells_of_a_plain_test(item)
            return
        for mode in modes_to_run(item):
            if mode is not Mode.EAGER or isinstance(item, CaseItem):
                yield mode, self._run(item, mode)
            elif asks_for_eager(item):
                yield mode, self._traced(item)
            else:
                yield mode, _only_the_trace(self._traced(item))

    def _cells_of_a_plain_test(self, item: pytest.Item) -> Iterator[tuple[Mode, Result]]:
        """A test that never converts runs once, in whichever front end comes first."""
        earlier = ask(self._tell, lambda file: HowDidItGo(file, row_of(item)))
        ran_only_eagerly, marked = earlier.only_eager, marked_modes(item)
        later = [mode for mode in marked if mode in self._job.later_modes]
        # A test that picks a front end itself fails in that one's column, and need not in this.
        elsewhere = {mode.front_end for mode in (*earlier.failed_in, *later)} - {""}
        # Whether another column has its outcome, so that eager is left with only its trace.
        has_other_cell = not any(mode.front_end for mode in marked)
        for mode in modes_to_run(item):
            is_eager = mode is Mode.EAGER
            if ran_only_eagerly and (mode.front_end or is_eager):
                if not is_eager:
                    yield mode, _NO_CELL
                continue
            is_due = not (is_eager and has_other_cell) or asks_for_eager(item)
            result = self._run(item, mode, elsewhere) if is_due else _NO_CELL
            if result.only_eager:
                if not ran_only_eagerly:
                    yield Mode.EAGER, self._steady(item, mode, result, earlier.other_trace)
                ran_only_eagerly = True
            elif is_eager:
                yield mode, _only_the_trace(self._traced(item, unconverted=True))
            elif not (ran_only_eagerly or mode is Mode.STATIC or self._job.traces):
                # An earlier run may have stored a cell there.
                yield Mode.EAGER, _NO_CELL
            if not is_eager:
                has_other_cell |= not result.only_eager
                yield mode, _NO_CELL if result.only_eager else result

    def _steady(self, item: pytest.Item, mode: Mode, result: Result, other: str) -> Result:
        """A trace that is not the other release's is taken again, to see what is down to chance."""
        if other in ("", digest([result.trace])) or not result.status.agrees:
            return result
        self.sandbox.close()
        again = self.sandbox.run(
            CollectedTest(row_of(item)), mode, self._limit(item), is_expected=lambda _: True
        )
        return replace(result, trace=steadied(result.trace, again.trace))

    def _traced(self, item: pytest.Item, *, unconverted: bool = False) -> Result:
        def is_settled(result: Result) -> bool:
            is_own = asks_for_eager(item) and bool(result.trace)
            return self._is_known(item, Mode.EAGER, result) if is_own else True

        def run(case: CollectedTest) -> Result:
            return self.sandbox.run(case, Mode.EAGER, self._limit(item), is_expected=is_settled)

        return with_recipe(surviving(run, CollectedTest(row_of(item), unconverted)), item)

    def _run(self, item: pytest.Item, mode: Mode, elsewhere: Collection[str] = ()) -> Result:
        def is_expected(result: Result) -> bool:
            own = Mode.EAGER if result.only_eager else mode
            return result.chose in elsewhere or self._is_known(item, own, result)

        case = item.case if isinstance(item, CaseItem) else CollectedTest(row_of(item))
        result = self.sandbox.run(case, mode, self._limit(item), is_expected=is_expected)
        if result.chose in elsewhere and result.failures and result.status is not Status.MISSING:
            reason = chose_note(result.chose, mode)
            return Result(Status.SKIPPED, notes=[reason, f"then: {headline(result.failures[0])}"])
        return with_recipe(result, item)

    def _is_known(self, item: pytest.Item, mode: Mode, result: Result) -> bool:
        return any(
            any(matches(test, row_of(item)) for test in known.tests)
            and known.explains(result.status, message_of(result), result.failures)
            for known in self._job.expected.get(mode, ())
        )

    def _limit(self, item: pytest.Item) -> float:
        factor, most = our_mark(item, "timeout_factor"), our_mark(item, "time_limit")
        limit = self._job.timeout * (factor.args[0] if factor else 1)
        return float(min(limit, most.args[0]) if most else limit)


def _only_the_trace(result: Result) -> Result:
    """The other modes show how the test itself went."""
    return result if result.status is Status.MISSING else replace(_NO_CELL, trace=result.trace)
