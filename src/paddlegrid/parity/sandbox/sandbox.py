"""`Sandbox.run`: a case and a mode in, a result out."""

import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Self

import msgspec

from paddlegrid.parity.compat.caches import remove_converted_sources
from paddlegrid.parity.compat.settings import ir_in_use
from paddlegrid.parity.engine.room import report_lack_of_room
from paddlegrid.parity.sandbox.runner import CaseRunner
from paddlegrid.parity.sandbox.serving import serve, settle, use_huge_pages
from paddlegrid.schema.cases import AnyCase, CollectedTest, SourceTest
from paddlegrid.schema.events import Event, RunCase
from paddlegrid.schema.job import Isolation
from paddlegrid.schema.modes import Mode
from paddlegrid.schema.results import Kind, Result, Stage, Status
from paddlegrid.system.children import Child

#: Converted programs keep their threads, so a process that cannot be forked retires.
_SPAWNED_CASES = 60
#: A write splits a huge page while a fork shares it, so they are made anew after this many forks.
_HUGE_PAGES_EVERY, _HUGE_PAGES_FIRST = 50, 8


def _died_comparing(result: Result) -> bool:
    if not result.failures or result.status is Status.MISSING:
        return False
    worst = result.failures[0]
    return worst.kind in (Kind.SIGNAL, Kind.TIMEOUT) and worst.stage is not Stage.TEST


class Sandbox:
    """Runs cases so that a crash, an exit or a hang costs one result.

        with Sandbox() as sandbox:
            result = sandbox.run(case, Mode.AST, limit=15)

    The modes of one case share a process and a `jit.save`, for as long as none fails. With `fork`,
    the next case gets a new process. With `spawn`, it gets the same one, reset. With `none`, it
    runs in this process, where nothing can limit it.
    """

    def __init__(
        self,
        isolation: Isolation = "fork",
        *,
        runner: CaseRunner | None = None,
        command: Callable[[Path], Sequence[str]] | None = None,
        cwd: Path | None = None,
        pass_on: Callable[[Event], None] = lambda event: None,
    ) -> None:
        """`command` starts a spawned child, given a folder for its files. It runs in `cwd`.

        `pass_on` gets the events that are meant for the session.
        """
        self.isolation, self._pass_on = isolation, pass_on
        self._runner = runner or CaseRunner(ir_in_use())
        self._command = command or (lambda _: [sys.executable, "-m", __package__, self._runner.ir])
        self._cwd, self._variables = cwd or Path.cwd(), dict(os.environ)
        self._child: Child | None = None
        self._forks = 0
        self._case: AnyCase | None = None
        self._exports = ""
        #: The modes of this case that have run in this child, and their limits.
        self._earlier: list[tuple[Mode, float]] = []
        self._failed_export: Result | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._turn_to(None)
        self._retire()

    def run(
        self,
        case: AnyCase,
        mode: Mode,
        limit: float,
        *,
        is_expected: Callable[[Result], bool] = lambda result: False,
    ) -> Result:
        """A failure is run again in a new process, unless it is a hang or `is_expected`."""
        if case != self._case:
            self._turn_to(case)
        if mode.spec.exports and self._exports and self._failed_export:
            return msgspec.structs.replace(self._failed_export, seconds=0)
        earlier = list(self._earlier) if self._child else []
        result = self._attempt(case, mode, limit)
        # After some dozen cases, SOT may pass over code that it compiles in a new process.
        is_used = self._child is not None and self._child.cases > 1
        if result.status is Status.FALLBACK and self.isolation == "spawn" and is_used:
            earlier, result = [], self._afresh(case, [(mode, limit)])
        settled = result.status in (Status.TIMEOUT, Status.MISSING) or self.isolation == "none"
        if result.status.failed and not settled and not is_expected(result):
            result = self._confirmed(result, case, [*earlier, (mode, limit)])
        records = isinstance(case, CollectedTest) or (isinstance(case, SourceTest) and case.records)
        if records and mode is not Mode.EAGER and _died_comparing(result):
            result = self._rehearsed(result, case, mode, limit)
        places = {(failure.stage, failure.comparison) for failure in result.failures}
        if result.shares_export and places == {(Stage.SAVE, 1)} and result.status != Status.FLAKY:
            self._failed_export = result
        return result

    def _confirmed(self, first: Result, case: AnyCase, modes: list[tuple[Mode, float]]) -> Result:
        """What counts, given that the last of these modes failed after the others had run."""
        alone = self._afresh(case, modes[-1:])
        if alone.status.failed:
            return alone
        # If the other modes bring the failure back, it comes of sharing a process. That is ours.
        if len(modes) > 1 and self._afresh(case, modes).status is first.status:
            return alone
        note = f"it was {first.status} once, and then gave {alone.status} in a new process"
        return msgspec.structs.replace(first, status=Status.FLAKY, notes=[*first.notes, note])

    def _rehearsed(self, result: Result, case: AnyCase, mode: Mode, limit: float) -> Result:
        """A process that died has not written down its calls. Another does, and stops short."""
        child = self._child = self._child or self._start()
        request = RunCase(case, mode, rehearses=result.failures[0])
        comparison = child.run(request, limit).comparison
        if self.isolation == "fork" or not child.is_usable:
            self._retire()
        return msgspec.structs.replace(result, comparison=comparison)

    def _afresh(self, case: AnyCase, modes: list[tuple[Mode, float]]) -> Result:
        self._retire()
        shutil.rmtree(self._exports, ignore_errors=True)
        return [self._attempt(case, mode, limit) for mode, limit in modes][-1]

    def _attempt(self, case: AnyCase, mode: Mode, limit: float) -> Result:
        request = RunCase(case, mode, self._exports)
        if self.isolation == "none":
            try:
                return self._runner(request, self._pass_on)
            finally:
                self._runner.leave()
        child = self._child = self._child or self._start()
        result = child.run(request, limit + mode.spec.extra_seconds)
        self._earlier.append((mode, limit))
        # The case's files go with its process, and the room that they took is then free again.
        if result.status is not Status.PASS:
            report_lack_of_room(self._pass_on, self._folder)
        # A CUDA error stays with its process.
        spoiled = self.isolation == "fork" or any("CUDA" in f.error for f in result.failures)
        if not child.is_usable or (result.status.failed and spoiled):
            self._retire()
        return result

    def _turn_to(self, case: AnyCase | None) -> None:
        if self.isolation == "fork" or (self._child and self._child.cases > _SPAWNED_CASES):
            self._retire()
        if self._exports:
            shutil.rmtree(self._exports, ignore_errors=True)
        self._case, self._failed_export, self._earlier = case, None, []
        shares = case is not None and self.isolation != "none"
        self._exports = tempfile.mkdtemp(prefix="exports-") if shares else ""

    def _start(self) -> Child:
        self._folder = folder = Path(tempfile.mkdtemp(prefix="case-"))
        if self.isolation == "spawn":
            variables = self._variables | {"TMPDIR": str(folder)}
            return Child(self._command(folder), self._pass_on, variables=variables, cwd=self._cwd)
        if not self._forks:
            settle()
        self._forks += 1
        if self._forks % _HUGE_PAGES_EVERY == _HUGE_PAGES_FIRST:
            use_huge_pages()

        def in_fork(requests: int, replies: int) -> None:
            tempfile.tempdir = str(folder)
            serve(requests, replies, self._runner)

        return Child(in_fork, self._pass_on)

    def _retire(self) -> None:
        if self._child:
            self._child.close()
            remove_converted_sources(self._child.process.pid)
            # The second holds the bytecode of the modules that the case wrote.
            for folder in (self._folder, f"{sys.pycache_prefix}{self._folder}"):
                shutil.rmtree(folder, ignore_errors=True)
            self._child, self._earlier = None, []
