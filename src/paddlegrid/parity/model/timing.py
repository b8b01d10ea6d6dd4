"""Keeps a model open in one mode, and measures its calls when the host gives it a turn."""

import itertools
import os
import time
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from statistics import median
from typing import Any

import paddle

from paddlegrid.parity.backends import backend_for, export_backend
from paddlegrid.parity.backends.saving import feeds, save
from paddlegrid.parity.backends.to_static import ToStatic
from paddlegrid.parity.compat.settings import conversion, through_translator
from paddlegrid.parity.engine.calling import to_tensors
from paddlegrid.parity.engine.errors import Halt, failure_of
from paddlegrid.parity.engine.snapshots import as_real, differentiable, walk
from paddlegrid.parity.engine.subject import Arguments, Subject
from paddlegrid.parity.engine.trial import Trial
from paddlegrid.parity.model.across import built, shared_of
from paddlegrid.parity.model.artifacts import EXPORT, Shared
from paddlegrid.parity.model.meters import (
    memory_held,
    move_to_core,
    release_free_memory,
    seconds_of,
)
from paddlegrid.parity.model.sizes import other_sizes
from paddlegrid.schema.cases import Check, Measuring
from paddlegrid.schema.measures import Memory
from paddlegrid.schema.modes import Mode
from paddlegrid.schema.results import Stage, Status

#: The latency is the mean over this many of the given calls, at most.
_TIMED_CALLS = 3
#: A turn repeats the calls for this long.
_TURN_SECONDS = 0.01
#: Calls that take this long are not repeated for the sake of the processor's caches.
_LONG_SECONDS = 0.05
#: How often a call of a fixed shape is repeated, to show a leak.
_REPEATS = 12
#: New sizes stop when the model holds this share of the machine's memory.
_MOST_MEMORY = 0.1

#: Makes fresh inputs for a call, and returns the work that is to be timed.
Caller = Callable[[Arguments], Callable[[], object]]


def run_measuring(trial: Trial, case: Measuring) -> None:
    trial.enter(Stage.RUN, "as it was measured")
    try:
        getattr(_stopwatch(), case.step)(trial, case)
    except Exception as error:
        raise Halt(failure_of(error, Status.ERROR, Stage.RUN)) from None


@cache
def _stopwatch() -> "_Stopwatch":
    return _Stopwatch()


class _Stopwatch:
    """It has a method for each step. A process either exports, or opens and then goes on."""

    def export(self, trial: Trial, case: Measuring) -> None:
        shared = shared_of(trial, case.model.target)
        subject = Subject(built(trial, case.model.target, shared), _calls(case, shared), grad=False)
        subject.reset(evaluating=True)
        trial.enter(Stage.SAVE, "in jit.save")
        save(trial, subject, str(Path(case.folder, EXPORT)))

    def open(self, trial: Trial, case: Measuring) -> None:
        shared = shared_of(trial, case.model.target)
        self.calls = _calls(case, shared)
        # The import of a mode's own packages is no memory of the model's.
        backend_for(trial)
        release_free_memory()
        before = memory_held()
        self.caller = (_of_export if trial.mode.spec.exports else _of_code)(trial, case, shared)
        trial.enter(Stage.RUN, "in its first calls")
        # The first calls compile and choose kernels. SOT compiles again once it has seen two sizes.
        for _ in range(3):
            self.seconds = self._time_calls(trial, case)
            if self.seconds > 1 and not trial.mode.front_end:
                break
        self.opened = memory_held() - before
        trial.update(answer=self.opened)

    def time(self, trial: Trial, case: Measuring) -> None:
        move_to_core(case.core)
        if self.seconds < _LONG_SECONDS:
            self._time_calls(trial, case)
        samples = [self._time_calls(trial, case)]
        end = time.monotonic() + _TURN_SECONDS - samples[0]
        while time.monotonic() < end:
            samples.append(self._time_calls(trial, case))
        self.seconds = median(samples)
        trial.update(answer=self.seconds)

    def grow(self, trial: Trial, case: Measuring) -> None:
        end = time.monotonic() + case.seconds
        most = _MOST_MEMORY * os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
        sizes = other_sizes(self.calls)
        first = next(sizes, None)
        calls = itertools.chain([first], sizes) if first else self.calls[:1] * _REPEATS
        # A faster process has made more calls in its turns, so what those left does not count.
        before = memory_held() - self.opened
        readings: list[int | None] = []
        for call in calls:
            try:
                self._time(trial, case, call)
            except Exception:
                readings.append(None)
            else:
                readings.append(memory_held() - before)
            # The next size may be the death of the process.
            trial.update(answer=Memory(tuple(readings), varied=first is not None))
            if time.monotonic() > end or memory_held() - before > most:
                break

    def _time_calls(self, trial: Trial, case: Measuring) -> float:
        calls = self.calls[:_TIMED_CALLS]
        return sum(self._time(trial, case, call) for call in calls) / len(calls)

    def _time(self, trial: Trial, case: Measuring, call: Arguments) -> float:
        mode = trial.mode
        with (
            paddle.set_grad_enabled(case.model.check is Check.TRAINING),
            through_translator(trial.ir) if mode.spec.exports else conversion(bool(mode.front_end)),
        ):
            return seconds_of(self.caller(call))


def _calls(case: Measuring, shared: Shared) -> list[Arguments]:
    only = case.adjustment.call
    return [shared.calls[only - 1]] if only else shared.calls


def _of_export(trial: Trial, case: Measuring, shared: Shared) -> Caller:
    backend, target = export_backend(trial), case.model.target
    trial.enter(Stage.LOAD, f"in {backend.opening}")
    with through_translator(trial.ir):
        model = backend.open_bare(str(Path(case.folder, EXPORT)) if case.folder else target.name)

    def caller(call: Arguments) -> Callable[[], object]:
        arrays = feeds(call)
        if not case.folder:
            arrays = dict(zip(shared.names, arrays.values(), strict=True))
        return partial(model, arrays)

    return caller


def _of_code(trial: Trial, case: Measuring, shared: Shared) -> Caller:
    code = function = built(trial, case.model.target, shared)
    is_layer, trains = isinstance(code, paddle.nn.Layer), case.model.check is Check.TRAINING
    weights = code.parameters() if is_layer else []
    if trains and is_layer:
        code.train()
    if isinstance(backend := backend_for(trial), ToStatic):
        backend.prepare(Subject(code, []), [])
        function = backend.function
    elif trial.mode is not Mode.EAGER:
        raise Halt(f"{trial.mode} builds its graph anew for each call", Status.UNSUPPORTED)

    def work(call: Arguments) -> None:
        result = function(*call.args, **call.kwargs)
        if trains:
            _backward(result)

    def caller(call: Arguments) -> Callable[[], object]:
        for weight in weights if trains else ():
            weight.clear_gradient()
        return partial(work, to_tensors(call, grad=trains and not weights)[0])

    return caller


def _backward(result: Any) -> None:
    """Any loss that reaches every output costs about the same."""
    terms = [
        as_real(out).mean().astype("float32")
        for _, out in walk(result)
        if isinstance(out, paddle.Tensor) and differentiable(out.dtype) and not out.stop_gradient
    ]
    if not terms:
        raise ValueError("no output of the model has a gradient")
    sum(terms[1:], terms[0]).backward()
