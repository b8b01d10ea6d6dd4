"""Keeps a model open in one mode, and measures its calls when the host gives it a turn."""

import itertools
import os
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import paddle

from paddlegrid.parity.backends import backend_for, export_backend
from paddlegrid.parity.backends.saving import save
from paddlegrid.parity.backends.to_static import ToStatic
from paddlegrid.parity.compat.settings import conversion, through_translator
from paddlegrid.parity.engine.calling import to_tensors
from paddlegrid.parity.engine.errors import Halt, failure_of
from paddlegrid.parity.engine.snapshots import as_real, differentiable, walk
from paddlegrid.parity.engine.subject import Arguments, Subject
from paddlegrid.parity.engine.trial import Trial
from paddlegrid.parity.model.across import built, shared_of
from paddlegrid.parity.model.artifacts import EXPORT, Shared
from paddlegrid.parity.model.existing_export import export_feeds
from paddlegrid.parity.model.meters import (
    memory_held,
    move_to_core,
    peak_resident,
    resident,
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
#: New sizes stop once they have taken this share of the machine's memory.
_MOST_MEMORY = 0.1

#: Makes fresh inputs for a call, and returns the work that is to be timed.
Caller = Callable[[Arguments], Callable[[], object]]


def run_measuring(trial: Trial, case: Measuring) -> None:
    """`open` and its turns share a process. An export and the memory each have their own."""
    trial.enter(Stage.RUN, "as it was measured")
    try:
        {"export": _export, "open": _open, "time": _time, "grow": _grow}[case.step](trial, case)
    except Exception as error:
        raise Halt(failure_of(error, Status.ERROR, Stage.RUN)) from None


class _Model:
    """A model that is open in the trial's mode."""

    def __init__(
        self, trial: Trial, case: Measuring, shared: Shared, calls: list[Arguments]
    ) -> None:
        self._mode, self._ir = trial.mode, trial.ir
        self._trains = case.model.check is Check.TRAINING
        self._caller = (_of_export if trial.mode.spec.exports else _of_code)(trial, case, shared)
        self.calls = calls
        trial.enter(Stage.RUN, "in its first calls")
        #: The latest latency.
        self.seconds = 0.0
        self.time_calls()

    def time_calls(self) -> float:
        calls = self.calls[:_TIMED_CALLS]
        self.seconds = sum(map(self.time, calls)) / len(calls)
        return self.seconds

    def time(self, call: Arguments) -> float:
        exports, converts = self._mode.spec.exports, bool(self._mode.front_end)
        with (
            paddle.set_grad_enabled(self._trains),
            through_translator(self._ir) if exports else conversion(converts),
        ):
            return seconds_of(self._caller(call))


#: The model of this process, between its turns.
_opened: list[_Model] = []


def _export(trial: Trial, case: Measuring) -> None:
    shared = shared_of(trial, case.model.target)
    calls = case.adjustment.chosen(shared.calls)
    subject = Subject(built(trial, case.model.target, shared), calls, grad=False)
    subject.reset(evaluating=True)
    trial.enter(Stage.SAVE, "in jit.save")
    save(trial, subject, str(Path(case.folder, EXPORT)))


def _open(trial: Trial, case: Measuring) -> None:
    """Makes the first calls, which compile and choose kernels. Answers with the bytes it took."""
    before = resident()
    shared = shared_of(trial, case.model.target)
    _opened.append(model := _Model(trial, case, shared, _calls(trial, case, shared)))
    if trial.mode.front_end:
        # SOT compiles again once it has seen two sizes.
        model.time_calls()
        model.time_calls()
    elif model.seconds < 1:
        model.time_calls()
    trial.update(answer=resident() - before)


def _time(trial: Trial, case: Measuring) -> None:
    (model,) = _opened
    move_to_core(case.core)
    if model.seconds < _LONG_SECONDS:
        model.time_calls()
    end = time.monotonic() + _TURN_SECONDS
    samples = [model.time_calls()]
    while time.monotonic() < end:
        samples.append(model.time_calls())
    trial.update(answer=median(samples))


def _grow(trial: Trial, case: Measuring) -> None:
    shared = shared_of(trial, case.model.target)
    calls = _calls(trial, case, shared)
    # The import of a mode's own packages is no memory of the model's.
    backend_for(trial)
    before = memory_held()
    model = _Model(trial, case, shared, calls)
    trial.enter(Stage.RUN, "in the calls for its memory")
    end = time.monotonic() + case.seconds
    most = peak_resident() + _MOST_MEMORY * os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    sizes = other_sizes(calls)
    first = next(sizes, None)
    varied = first is not None
    readings: list[int | None] = []
    for call in itertools.chain([first], sizes) if first else calls[:1] * _REPEATS:
        try:
            model.time(call)
        except Exception:
            readings.append(None)
        else:
            readings.append(memory_held() - before)
        # The next size may be the death of the process.
        trial.update(answer=Memory(tuple(readings), varied))
        if time.monotonic() > end or peak_resident() > most:
            return
    trial.update(answer=Memory(tuple(readings), varied, is_complete=True))


def _calls(trial: Trial, case: Measuring, shared: Shared) -> list[Arguments]:
    """Those of an export hold its arrays, by the names of its inputs."""
    if case.model.check is Check.TRAINING:
        return shared.batches
    calls = case.adjustment.chosen(shared.calls)
    if not trial.mode.spec.exports:
        return calls
    return [Arguments((), arrays) for arrays in export_feeds(trial, case.model, shared, calls)]


def _of_export(trial: Trial, case: Measuring, shared: Shared) -> Caller:
    backend, target = export_backend(trial), case.model.target
    prefix = str(Path(case.folder, EXPORT)) if case.folder else target.export or target.name
    trial.enter(Stage.LOAD, f"in {backend.opening}")
    with through_translator(trial.ir):
        model = backend.open_bare(prefix)
    return lambda call: partial(model, {name: array.copy() for name, array in call.kwargs.items()})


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
