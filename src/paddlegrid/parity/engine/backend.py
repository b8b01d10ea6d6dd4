"""What a mode has to do, and the loop that has it make a subject's calls."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from paddlegrid.parity.engine.outcomes import Outcome
from paddlegrid.parity.engine.subject import Arguments, Step, Subject
from paddlegrid.parity.engine.trial import Trial
from paddlegrid.schema.results import Stage


class PreparingError(Exception):
    """Carries an exception from before the first call."""

    def __init__(self, stage: Stage, where: str, error: Exception) -> None:
        self.outcome = Outcome(error=error, stage=stage, where=where)


class Backend(ABC):
    """Runs one subject in one way. Its options come from the mode's row of the table."""

    def __init__(self, trial: Trial) -> None:
        self.trial = trial

    def admit(self, subject: Subject) -> None:  # noqa: B027
        """Raises `NotApplicableError` for a subject that the mode has no meaning for."""

    def prepare(self, subject: Subject, reference: list[Outcome]) -> None:
        """Converts, saves or loads, once for all the calls."""
        self.subject = subject

    def rehearse(self, subject: Subject) -> None:  # noqa: B027
        """Learns in eager alone what `prepare` would, and a script has to know."""

    @abstractmethod
    def call(self, arguments: Arguments, eager: Outcome | None) -> Outcome:
        """Makes one call. An exception of the subject's goes into the outcome."""

    def enter_call(self, number: int) -> None:
        self.trial.enter(Stage.RUN, f"in {self.trial.mode}", number)

    @contextmanager
    def preparing(self, stage: Stage, where: str) -> Iterator[None]:
        """A step of `prepare`, to which a crash or an exception is then put down."""
        self.trial.enter(stage, f"in {where}")
        try:
            with self.trial.timing():
                yield
        except PreparingError:
            raise
        except Exception as error:
            raise PreparingError(stage, where, error) from None

    def run(
        self, subject: Subject, reference: list[Outcome], steps: Sequence[Step] | None = None
    ) -> list[Outcome]:
        """One outcome for each call. `steps` replaces the subject's own."""
        try:
            self.prepare(subject, reference)
        except PreparingError as failed:
            return [failed.outcome] * len(subject.calls)
        outcomes: list[Outcome] = []
        for step in steps or subject.steps:
            if isinstance(step, Arguments):
                self.enter_call(len(outcomes) + 1)
                outcomes.append(self.call(step, reference[len(outcomes)] if reference else None))
            else:
                step(subject.code)
        return outcomes
