"""The side of a sandbox that runs the cases. It resets the process before each."""

from collections.abc import Callable
from pathlib import Path

from paddlegrid.parity.compat.caches import (
    Names,
    clear_after_case,
    stop_executors,
)
from paddlegrid.parity.compat.settings import fresh_programs
from paddlegrid.parity.engine.trial import Trial
from paddlegrid.parity.sandbox.cases import run_case
from paddlegrid.parity.sandbox.reset import Functions, Settings, select_front_end
from paddlegrid.parity.sandbox.serving import on_empty_stack
from paddlegrid.schema.cases import AnyCase, PeerStep
from paddlegrid.schema.events import Event, RunCase
from paddlegrid.schema.results import Result


class CaseRunner:
    #: Whether a case may replace a function or change a setting. The search for those takes 25 ms.
    cases_may_meddle = True

    def __init__(self, ir: str) -> None:
        self.ir = ir
        self._settings, self._names = Settings(), Names()
        self._functions: Functions | None = None
        self._last: AnyCase | None = None

    def __call__(self, request: RunCase, tell: Callable[[Event], None]) -> Result:
        trial = Trial(
            request.mode, self.ir, tell, Path(request.exports) if request.exports else None
        )
        trial.rehearses, trial.build = request.rehearses, on_empty_stack
        self.reset(request)
        self._last = request.case
        with fresh_programs():
            self.run(trial, request.case)
        return trial.result()

    def run(self, trial: Trial, case: AnyCase) -> None:
        run_case(trial, case)

    def reset(self, request: RunCase) -> None:
        """Puts back all that an earlier case may have changed, short of native state."""
        # The steps of a peer go on with one model.
        if isinstance(request.case, PeerStep):
            return
        if self.cases_may_meddle:
            self._functions = self._functions or Functions()
            self._functions.unpatch()
        self.forget()
        if self.cases_may_meddle:
            self._settings.restore()
        select_front_end(request.mode)

    def forget(self) -> None:
        """Clears what the last case's conversions left."""
        if self._last is not None:
            self._names.restore()
            clear_after_case()

    def leave(self) -> None:
        """Gives the process back as it was found."""
        if self._functions:
            self._functions.unpatch()
        self._settings.restore()
        stop_executors()
