"""The subject as it is. This is the reference of every other backend."""

from contextlib import AbstractContextManager

from paddlegrid.parity.compat.settings import conversion
from paddlegrid.parity.engine.backend import Backend
from paddlegrid.parity.engine.calling import record_call
from paddlegrid.parity.engine.outcomes import Outcome
from paddlegrid.parity.engine.subject import Arguments, Subject
from paddlegrid.schema.modes import Mode
from paddlegrid.schema.results import Stage


class Eager(Backend):
    _has_run = False

    def prepare(self, subject: Subject, reference: list[Outcome]) -> None:
        self.subject, self.function = subject, subject.code
        # A later run may die of memory that the mode has spoiled.
        when = "as it ran once more" if self._has_run else "before the mode ran"
        self.trial.enter(
            Stage.EAGER, "in eager" if self.trial.mode is Mode.EAGER else f"in eager, {when}"
        )
        self._has_run = True

    def enter_call(self, number: int) -> None:
        pass

    def calling(self, outcome: Outcome) -> AbstractContextManager[None]:
        # The subject may call functions that are already decorated with to_static.
        return conversion(False)

    def call(self, arguments: Arguments, eager: Outcome | None) -> Outcome:
        with conversion(False):
            return record_call(self.trial, self.subject, self.function, arguments)


BACKEND = Eager
