"""The `parity` fixture."""

import importlib.util
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NoReturn

import pytest

from paddlegrid.parity.compare import Tolerance
from paddlegrid.parity.comparison import Comparison
from paddlegrid.parity.judge import Raises
from paddlegrid.parity.running import Step, Subject
from paddlegrid.parity.training import Training
from paddlegrid.parity.values import snapshot
from paddlegrid.parity.verdict import NotApplicableError, Verdict, announce
from paddlegrid.words import Mode, Status

_UNSET: Any = object()


class Parity:
    """Compares code in this cell's mode with the same code in eager."""

    def __init__(self, mode: Mode) -> None:
        self.mode = mode
        #: For each comparison that agreed, whether a compiled graph ran.
        self.compiled: list[bool] = []
        self.inapplicable = False
        self.failure: Verdict | None = None
        self.notes: list[str] = []
        self.details: dict[str, Any] = {}

    def __call__(
        self,
        subject: Any,
        *args: Any,
        calls: Sequence[Step | list[Any]] | None = None,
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
        steps = _steps(subject, args, calls)
        code = Subject(subject, steps, grad and not random, input_spec)
        values = None
        if expected is not _UNSET:
            if calls is not None and len(expected) != len(code.calls):
                raise TypeError("with calls=, expected= is a list with one value for each call")
            values = [snapshot(value) for value in ([expected] if calls is None else expected)]
        if random:
            self.note("random: only dtypes and shapes were compared")
        tolerance = Tolerance(rtol=rtol, atol=atol, values=not random)
        with self.judging():
            comparison = Comparison(code, self.mode, tolerance, raises, values, self.notes)
            self.compiled.append(comparison.run())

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
        if self.mode.front is not self.mode:
            self.inapplicable = True
            raise NotApplicableError("only a converted layer can be trained")
        training = Training(layer, batches, optimizer, rtol, self.mode, loss)
        with self.judging():
            try:
                self.compiled.append(training.run())
            finally:
                self.details["curves"] = training.curves()
                self.notes += training.notes
        return training.eager_losses

    def run_source(self, text: str) -> None:
        """Runs the `case(parity)` of a generated module. AST needs its source in a real file."""
        self.details["source"] = text
        announce("source", text)
        with tempfile.NamedTemporaryFile("w", prefix="case_", suffix=".py", delete=False) as file:
            file.write(text)
        load_module(Path(file.name)).case(self)

    def unsupported(self, reason: str) -> NoReturn:
        """Ends the case: this release lacks what it needs."""
        raise Verdict(Status.UNSUPPORTED, reason)

    def note(self, text: str) -> None:
        """Adds a line to the cell's message."""
        if text not in self.notes:
            self.notes.append(text)

    @contextmanager
    def judging(self) -> Iterator[None]:
        """Keeps the first verdict, even if the test catches it."""
        try:
            yield
        except NotApplicableError:
            self.inapplicable = True
        except Verdict as verdict:
            self.failure = self.failure or verdict
            raise


def _steps(subject: Any, args: tuple[Any, ...], calls: Sequence[Any] | None) -> list[Step]:
    if not callable(subject) or isinstance(subject, type):
        raise TypeError(f"parity takes a function or an instance of a Layer, not {subject!r}")
    if calls is None:
        return [args]
    if args:
        raise TypeError("give parity either arguments or calls=, not both")
    steps = [tuple(step) if isinstance(step, list) else step for step in calls]
    if not all(isinstance(step, tuple) or callable(step) for step in steps):
        raise TypeError("each item of calls= is a tuple of arguments: write (x,) for one")
    if not any(isinstance(step, tuple) for step in steps):
        raise TypeError("calls= has no call")
    return steps


def load_module(file: Path) -> Any:
    spec = importlib.util.spec_from_file_location(file.stem, file)
    if spec is None or spec.loader is None:
        raise ImportError(f"{file} is not a Python file")
    sys.modules[spec.name] = module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


#: The fixture's value in the cell that is running.
CURRENT = pytest.StashKey[Parity]()


@pytest.fixture
def parity(request: pytest.FixtureRequest) -> Parity:
    """Compares a function or a Layer, in this cell's mode, with eager."""
    return request.config.stash[CURRENT]
