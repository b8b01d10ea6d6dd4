"""What a test calls to compare code: the value of the `parity` fixture."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

from paddlegrid.parity.comparison import compare
from paddlegrid.parity.engine.errors import Halt, NotApplicableError
from paddlegrid.parity.engine.reference import Raises
from paddlegrid.parity.engine.subject import Arguments, Step, positional
from paddlegrid.parity.engine.trial import Trial
from paddlegrid.parity.loading import module_from_source
from paddlegrid.parity.model.checks import run_check
from paddlegrid.parity.plain_case import run_calls
from paddlegrid.parity.training import Training
from paddlegrid.schema.cases import Case, ModelCase
from paddlegrid.schema.modes import Mode
from paddlegrid.schema.results import Status

_UNSET: Any = object()


class Parity:
    """Compares code in this cell's mode with the same code in eager.

    A failure goes into the cell and is not raised, so the test's later comparisons run too.
    """

    def __init__(self, trial: Trial) -> None:
        self.trial = trial

    @property
    def mode(self) -> Mode:
        # A test that knows its mode may hand each mode another subject.
        self.trial.update(shares_export=False)
        return self.trial.mode

    def __call__(
        self,
        subject: Any,
        *args: Any,
        calls: Sequence[Any] | None = None,
        grad: bool = True,
        rtol: float | None = None,
        atol: float | None = None,
        expected: Any = _UNSET,
        raises: Raises = None,
        input_spec: Any = None,
        random: bool = False,
    ) -> None:
        """Calls a function or a Layer on both sides. Arrays among the arguments become tensors.

        See docs/writing-tests.md for the options.
        """
        compare(
            self.trial,
            subject,
            _steps(subject, args, calls),
            grad=grad,
            rtol=rtol,
            atol=atol,
            expected=None if expected is _UNSET else [expected] if calls is None else expected,
            raises=raises,
            input_spec=input_spec,
            random=random,
        )

    def train(
        self,
        layer: Any,
        batches: Sequence[tuple[Any, ...]],
        optimizer: Callable[[list[Any]], Any],
        *,
        rtol: float = 1e-5,
        loss: Callable[[Any], Any] | None = None,
    ) -> list[float]:
        """Trains a layer eagerly and converted, and returns eager's losses.

        The layer's result is the loss, unless `loss` is given to make one of it.
        """
        self._stop_rehearsal()
        traces = self.trial.mode is Mode.EAGER
        if not (self.trial.mode.front_end or traces):
            raise NotApplicableError("only a converted layer can be trained")
        made = loss or (lambda result: result)
        training = Training(self.trial, layer, positional(batches), optimizer, rtol, made)
        losses = training.trace() if traces else training.compare()
        if len(losses) < len(batches) or not all(map(math.isfinite, losses)):
            # The test's own checks of the losses would only fail in turn.
            raise Halt("the rest of the test did not run", Status.SKIPPED)
        return losses

    def run(self, case: Case | ModelCase) -> None:
        """Runs a case that is given as a value."""
        self._stop_rehearsal()
        if isinstance(case, ModelCase) and self.trial.mode not in case.modes:
            raise NotApplicableError("the check has no cell in this mode")
        with self.trial.running():
            if isinstance(case, Case):
                run_calls(self.trial, case)
            else:
                run_check(self.trial, case)

    def run_source(self, text: str) -> None:
        """Runs the `case(parity)` of a generated module."""
        self.trial.update(source=text)
        module_from_source(text).case(self)

    def unsupported(self, reason: str) -> NoReturn:
        """Ends the case: this release lacks what it needs."""
        raise Halt(reason, Status.UNSUPPORTED)

    def note(self, text: str) -> None:
        """Adds a line to the cell's message."""
        self.trial.note(text)

    def _stop_rehearsal(self) -> None:
        if self.trial.rehearses:
            raise Halt("no script can be written for it")


def _steps(subject: Any, args: tuple[Any, ...], calls: Sequence[Any] | None) -> list[Step]:
    if not callable(subject) or isinstance(subject, type):
        raise TypeError(f"parity takes a function or an instance of a Layer, not {subject!r}")
    if calls is None:
        return [Arguments(args, {})]
    if args:
        raise TypeError("give parity either arguments or calls=, not both")
    steps = [tuple(step) if isinstance(step, list) else step for step in calls]
    if not all(isinstance(step, tuple) or callable(step) for step in steps):
        raise TypeError("each item of calls= is a tuple of arguments: write (x,) for one")
    if not any(isinstance(step, tuple) for step in steps):
        raise TypeError("calls= has no call")
    return [Arguments(step, {}) if isinstance(step, tuple) else step for step in steps]
