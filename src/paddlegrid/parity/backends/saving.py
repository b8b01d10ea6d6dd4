"""What the export backends share: one `jit.save`, and calls by the names of its inputs."""

import hashlib
import pickle
import tempfile
import zlib
from abc import abstractmethod
from collections.abc import Callable, Collection
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import paddle

from paddlegrid.parity.backends.eager import Eager
from paddlegrid.parity.compat.evidence import watching
from paddlegrid.parity.compat.exports import refuses_unused_input
from paddlegrid.parity.compat.settings import through_translator
from paddlegrid.parity.compat.tensors import is_parameter
from paddlegrid.parity.engine.backend import Backend, PreparingError
from paddlegrid.parity.engine.differences import identical
from paddlegrid.parity.engine.errors import NotApplicableError
from paddlegrid.parity.engine.outcomes import Outcome
from paddlegrid.parity.engine.room import report_lack_of_room
from paddlegrid.parity.engine.snapshots import arrays_in, map_arrays, walk
from paddlegrid.parity.engine.subject import Arguments, Subject
from paddlegrid.parity.engine.trial import Trial
from paddlegrid.parity.engine.values import Group
from paddlegrid.schema.results import Stage

#: Runs an opened model on arrays by input name, and returns snapshots of its outputs.
Opened = Callable[[dict[str, Any]], list[Any]]
#: Stands in for an input that the subject does not use.
_UNUSED = "unused"


class Export(Backend):
    """A backend that runs a saved model. It only has to open one."""

    #: What a message calls the opening, and the model that it gives.
    opening: str
    opened: str
    #: The names of the inputs that were left out of the export, and of those that `jit.load` takes.
    unused: Collection[str] = ()
    taken: Collection[str] | None = None

    @abstractmethod
    def open(self, prefix: str) -> Opened: ...

    @abstractmethod
    def open_bare(self, prefix: str) -> Opened:
        """For timing: its calls do only what a user's would, and return NumPy arrays."""

    def admit(self, subject: Subject) -> None:
        input_specs(subject)

    def prepare(self, subject: Subject, reference: list[Outcome]) -> None:
        trial = self.trial
        shared = trial.exports if trial.draft.shares_export else None
        folder = shared or Path(tempfile.mkdtemp())
        # Each mode runs the test anew, and reaches the same comparisons in the same order.
        name = f"{trial.comparisons}-{_fingerprint(subject, reference)}"
        prefix, done = str(folder / name / "model"), folder / f"{name}.done"
        try:
            if done.exists():
                self.unused = done.read_text().split()
            else:
                self.unused = left_out = set[str]()
                with self.preparing(Stage.SAVE, "jit.save"), watching() as evidence:
                    trial.build(partial(save, trial, subject, prefix, left_out))
                # Each mode has to see for itself that the export was down to chance.
                if not evidence.freed_memory:
                    done.write_text(" ".join(left_out))
        finally:
            # Paddle cuts an export short with no error. Soon another worker may have freed room.
            report_lack_of_room(trial.tell, folder)
        self.load(prefix)

    def rehearse(self, subject: Subject) -> None:
        if len(feeds(subject.calls[0])) > 1:
            self.unused = _unused_inputs(self.trial, subject)

    def load(self, prefix: str) -> None:
        with self.preparing(Stage.LOAD, self.opening), through_translator(self.trial.ir):
            self._model = self.open(prefix)

    def enter_call(self, number: int) -> None:
        self.trial.enter(Stage.RUN, f"in {self.opened}", number)

    def call(self, arguments: Arguments, eager: Outcome | None) -> Outcome:
        return self.feed(feeds(arguments))

    def feed(self, arrays: dict[str, Any]) -> Outcome:
        try:
            with self.trial.timing(), through_translator(self.trial.ir):
                return Outcome(outputs=self._model(arrays))
        except Exception as error:
            return Outcome(error=error)

    def run_saved(self, prefix: str, calls: list[dict[str, Any]]) -> list[Outcome]:
        """Opens a model that something else has saved, and makes every call on it."""
        try:
            self.load(prefix)
        except PreparingError as failed:
            return [failed.outcome] * len(calls)
        self.enter_call(0)
        return list(map(self.feed, calls))


def feeds(arguments: Arguments) -> dict[str, Any]:
    """The arrays of one call, by the names that its export gives them."""
    arrays = list(arrays_in(arguments))
    if len(arrays) != len(set(map(id, arrays))):
        raise NotApplicableError("an export cannot know that two inputs are one tensor")
    return {
        f"x{number}": np.array(array.numpy() if isinstance(array, paddle.Tensor) else array)
        for number, array in enumerate(arrays)
    }


def input_specs(subject: Subject) -> Arguments:
    """The signature to export. A dimension that differs between the calls is dynamic."""
    if len(subject.calls) < len(subject.steps):
        raise NotApplicableError("nothing can be changed in an export between calls")
    outlines = {repr(map_arrays(call, lambda a: (str(a.dtype), a.ndim))) for call in subject.calls}
    if len(outlines) > 1:
        raise NotApplicableError("one export has one signature")
    calls = [feeds(call) for call in subject.calls]
    given = iter(p for _, p in walk(subject.input_spec) if isinstance(p, paddle.static.InputSpec))
    names = iter(calls[0])

    def spec(_: Any) -> Any:
        name = next(names)
        sizes = zip(*(call[name].shape for call in calls), strict=True)
        shape = [size[0] if len(set(size)) == 1 else None for size in sizes]
        if own := next(given, None):
            return paddle.static.InputSpec(own.shape, own.dtype, name)
        return paddle.static.InputSpec(shape, calls[0][name].dtype, name)

    specs: Arguments = map_arrays(subject.calls[0], spec)
    return specs


def save(trial: Trial, subject: Subject, prefix: str, left_out: set[str] | None = None) -> None:
    """`jit.save` refuses an input that its graph does not use.

    If eager does not use that input either, a user would leave it out, and so do we. If eager does,
    the graph has lost something, and the refusal stands. `left_out` gets the names of such inputs.
    """
    specs = input_specs(subject)
    try:
        _save(subject, specs, prefix)
    except ValueError as error:
        if not refuses_unused_input(error) or not (unused := _unused_inputs(trial, subject)):
            raise
        if left_out is not None:
            left_out |= unused
        subject.reset(evaluating=True)
        trial.enter(Stage.SAVE, "in jit.save")
        specs = paddle.utils.map_structure(
            lambda spec: _UNUSED if getattr(spec, "name", None) in unused else spec, specs
        )
        _save(subject, specs, prefix)


def _unused_inputs(trial: Trial, subject: Subject) -> set[str]:
    """The inputs without which eager returns the same."""

    def results(without: Collection[str]) -> Group:
        def stripped(call: Arguments) -> Any:
            names = iter(feeds(call))
            return map_arrays(call, lambda array: _UNUSED if next(names) in without else array)

        subject.reset(evaluating=True)
        outcomes = Eager(trial).run(subject, [], list(map(stripped, subject.calls)))
        return Group("", {str(n): one.result for n, one in enumerate(outcomes)})

    whole, unused = results(()), set[str]()
    for name in feeds(subject.calls[0]):
        if identical(whole, results({*unused, name})):
            unused.add(name)
    return unused


class _Holder(paddle.nn.Layer):  # type: ignore[misc]
    """Owns the weights that a function uses: `jit.save` of the function alone would drop them."""

    def __init__(self, function: Any, layers: list[Any], parameters: list[Any]) -> None:
        super().__init__()
        self.function = function
        self.layers = paddle.nn.LayerList(layers)
        self.weights = paddle.nn.ParameterList(parameters)

    def forward(self, args: list[Any], kwargs: dict[str, Any] | None = None) -> Any:
        return self.function(*args, **kwargs) if kwargs else self.function(*args)


def _save(subject: Subject, specs: Arguments, prefix: str) -> None:
    code, state, listed = subject.code, subject.state, list(specs.args)
    parameters = [tensor for tensor in state.tensors.values() if is_parameter(tensor)]
    if specs.kwargs or (not isinstance(code, paddle.nn.Layer) and (state.layers or parameters)):
        code = _Holder(code, list(state.layers.values()), parameters)
        listed = [listed, specs.kwargs] if specs.kwargs else [listed]
    converted = paddle.jit.to_static(code, input_spec=listed, full_graph=True)
    converted.eval()
    paddle.jit.save(converted, prefix)


def _fingerprint(subject: Subject, reference: list[Outcome]) -> str:
    """Tells the exports apart if a test does not do the same each time that it runs."""
    name = getattr(subject.code, "__qualname__", type(subject.code).__qualname__)
    weights = [zlib.crc32(subject.state.values_of(t)) for _, t in subject.named("parameter")]
    calls = [feeds(call) for call in subject.calls], [one.exported() for one in reference]
    return hashlib.sha256(pickle.dumps((name, weights, calls))).hexdigest()[:16]
