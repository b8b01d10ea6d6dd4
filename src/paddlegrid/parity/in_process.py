"""`parity` with no session: every mode runs in the caller's process, and a failure is raised."""

import gc
import random
import textwrap
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import paddle

from paddlegrid.parity.comparer import Parity
from paddlegrid.parity.compat.caches import clear_after_case, never_free_new_objects
from paddlegrid.parity.compat.front_ends import refuses_sot
from paddlegrid.parity.compat.settings import device_in_use, fresh_programs, ir_in_use
from paddlegrid.parity.engine.errors import Halt, NotApplicableError
from paddlegrid.parity.engine.trial import Trial
from paddlegrid.parity.sandbox.reset import Settings, select_front_end
from paddlegrid.schema.messages import headline, message_of
from paddlegrid.schema.modes import Mode, default_modes, modes_named
from paddlegrid.schema.results import Result, Stage, Status

#: The trial of a session's cell, while a test that is known to compare runs in it.
cell_trials: list[Trial] = []


def assert_parity(
    subject: Any, *args: Any, modes: str | Iterable[str] | None = None, **options: Any
) -> dict[str, str]:
    """Raises `AssertionError` unless a function or a Layer does in each mode what it does in eager.

    The options are those of the `parity` fixture. Returns the status of each mode that applies.
    """
    __tracebackhide__ = True
    wanted = None if modes is None else modes_named([modes] if isinstance(modes, str) else modes)
    if not cell_trials:
        return ParityInEveryMode(usual_modes() if wanted is None else wanted)(
            subject, *args, **options
        )
    if wanted is None or cell_trials[-1].mode in (*wanted, Mode.EAGER):
        Parity(cell_trials[-1])(subject, *args, **options)
    else:
        with cell_trials[-1].comparing():
            raise NotApplicableError("the call names other modes")
    return {}


def usual_modes() -> list[Mode]:
    return [mode for mode in default_modes(device_in_use()) if mode.spec.tests != "marked"]


class ParityInEveryMode:
    """The value of the `parity` fixture in plain pytest."""

    def __init__(self, modes: Sequence[Mode]) -> None:
        self._modes = modes

    def __call__(self, subject: Any, *args: Any, **options: Any) -> dict[str, str]:
        __tracebackhide__ = True
        return self._in_each_mode(lambda parity: parity(subject, *args, **options))

    def train(self, *args: Any, **options: Any) -> list[float]:
        __tracebackhide__ = True
        losses: list[list[float]] = []
        self._in_each_mode(lambda parity: losses.append(parity.train(*args, **options)))
        return losses[0]

    def _in_each_mode(self, compare: Callable[[Parity], object]) -> dict[str, str]:
        __tracebackhide__ = True
        with TemporaryDirectory() as exports, _random_state_kept(), _only_new_garbage():
            results = {mode: _result(compare, mode, Path(exports)) for mode in self._modes}
        results = {mode: result for mode, result in results.items() if result.applies}
        if failed := {mode: one for mode, one in results.items() if one.status.failed}:
            raise AssertionError("\n".join(_paragraphs(failed)))
        if not any(result.status.agrees for result in results.values()):
            notes = (note for result in results.values() for note in result.notes)
            raise AssertionError(f"nothing was compared: {'; '.join(notes) or 'no mode applies'}")
        return {mode.value: result.status.value for mode, result in results.items()}


def _result(compare: Callable[[Parity], object], mode: Mode, exports: Path) -> Result:
    trial, settings = Trial(mode, ir_in_use(), exports=exports), Settings()
    try:
        paddle.disable_static()
        paddle.jit.enable_to_static(True)
        select_front_end(mode)
        with fresh_programs(), suppress(Halt):
            compare(Parity(trial))
    except NotApplicableError:
        return Result(Status.SKIPPED, applies=False)
    finally:
        if any(failure.stage in (Stage.CONVERT, Stage.SAVE) for failure in trial.draft.failures):
            never_free_new_objects()
        settings.restore()
        clear_after_case()
    result = trial.result()
    if refusals := [failure.error for failure in result.failures if refuses_sot(failure.error)]:
        return Result(Status.UNSUPPORTED, notes=refusals[:1])
    return result


@contextmanager
def _random_state_kept() -> Iterator[None]:
    """A comparison seeds every generator."""
    states = paddle.get_rng_state(), np.random.get_state(), random.getstate()
    try:
        yield
    finally:
        paddle.set_rng_state(states[0])
        np.random.set_state(states[1])
        random.setstate(states[2])


@contextmanager
def _only_new_garbage() -> Iterator[None]:
    """Each mode ends in a collection. Searching the whole process would take most of the time."""
    if is_ours := not gc.get_freeze_count():
        gc.freeze()
    try:
        yield
    finally:
        if is_ours:
            gc.unfreeze()


def _paragraphs(failed: dict[Mode, Result]) -> Iterator[str]:
    """One for all the modes that fail alike, with the values of the first."""
    alike: dict[tuple[Status, str], list[Mode]] = defaultdict(list)
    for mode, result in failed.items():
        alike[result.status, headline(result.failures[0])].append(mode)
    for (status, _), modes in alike.items():
        result = failed[modes[0]]
        frame = result.failures[0].frame
        place = f"\nat {frame.file}:{frame.line}" if frame else ""
        yield f"{status} in {', '.join(modes)}\n{textwrap.indent(message_of(result) + place, '  ')}"
