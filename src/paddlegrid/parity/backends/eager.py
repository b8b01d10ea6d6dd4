"""The subject as it is. This is the reference of every other backend."""

from contextlib import AbstractContextManager

from paddlegrid.parity.compat.settings import conversion
from paddlegrid.parity.engine.backend import Backend
from paddlegrid.parity.engine.calling import record_call
from paddlegrid.parity.engine.errors import NotApplicableError
from paddlegrid.parity.engine.outcomes import Outcome
from paddlegrid.parity.engine.subject import Arguments, Subject
from paddlegrid.schema.results import Stage


class Eager(Backend):
    def admit(self, subject: Subject) -> None:
        raise NotApplicableError("eager is the reference")

    def prepare(self, subject: Subject, reference: list[Outcome]) -> None:
        self.subject, self.function = subject, subject.code
        self.trial.enter(Stage.EAGER, "in eager, before the mode ran")

    def enter_call(self, number: int) -> None:
        pass

    def calling(self, outcome: Outcome) -> AbstractContextManager[None]:
        # The subject may call functions that are already decorated with to_static.
        return conversion(False)

    def call(self, arguments: Arguments, eager: Outcome | None) -> Outcome:
        with conversion(False):
            return record_call(self.trial, self.subject, self.function, arguments)


BACKEND = Eager
