"""Calls a subject, eagerly or converted, and records what each call did."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import paddle

from paddlegrid.parity import internals
from paddlegrid.parity.compare import Array, identical
from paddlegrid.parity.memory import Memory
from paddlegrid.parity.values import (
    as_real,
    cotangent,
    differentiable,
    is_array,
    map_arrays,
    snapshot,
    walk,
)

#: The arguments of a call, or something to do to the subject between two calls.
Step = tuple[Any, ...] | Callable[[Any], Any]


@dataclass
class Outcome:
    """What one call did. A mode fills in the aspects that it has."""

    error: Exception | None = None
    #: Whether the error came from the backward pass.
    backward: bool = False
    #: Snapshots by name: "result", "argument 1", "buffer seen".
    values: dict[str, Any] = field(default_factory=dict)
    gradients: dict[str, Any] = field(default_factory=dict)
    #: The result as an export has it: a flat list.
    flat: list[Any] = field(default_factory=list)
    #: The paths of the tensors in the result.
    outputs: set[str] = field(default_factory=set)
    #: Whether the call changed an argument or a buffer.
    changed: bool = False


@dataclass
class Subject:
    """The code under test, and how to call it."""

    code: Any
    steps: Sequence[Step]
    grad: bool = True
    input_spec: Any = None

    def __post_init__(self) -> None:
        self.memory = Memory(self.code, *(_objects(step) for step in self.steps))

    @property
    def calls(self) -> list[tuple[Any, ...]]:
        return [step for step in self.steps if isinstance(step, tuple)]

    def named(self, kind: str) -> Iterator[tuple[str, Any]]:
        """The "parameter" or "buffer" tensors of every layer in reach."""
        for prefix, layer in self.memory.layers.items():
            prefix = "" if prefix == "self" else prefix
            for name, tensor in getattr(layer, f"named_{kind}s")(prefix=prefix):
                yield f"{kind} {name}", tensor

    def weights(self) -> dict[str, Any]:
        """What has a gradient, besides the arguments."""
        found = dict(self.named("parameter")) | self.memory.tensors
        return {name: t for name, t in found.items() if not t.stop_gradient and t.is_leaf}


def _objects(step: Step) -> list[Any]:
    """The arguments that are passed as they are, and so must be restored rather than rebuilt."""
    found = []
    pending = [step]
    while pending:
        part = pending.pop()
        if isinstance(part, tuple | list | dict):
            pending.extend(part.values() if isinstance(part, dict) else part)
        elif not is_array(part):
            found.append(part)
    return found


class Clock:
    """The time spent inside the cases' own Paddle calls, which is the benchmark's floor."""

    seconds = 0.0

    @classmethod
    @contextmanager
    def running(cls) -> Iterator[None]:
        start = time.perf_counter()
        try:
            yield
        finally:
            cls.seconds += time.perf_counter() - start


def to_tensors(args: tuple[Any, ...], *, grad: bool) -> tuple[tuple[Any, ...], dict[str, Any]]:
    """Fresh arguments, and the leaf behind each one that needs a gradient."""
    sources: dict[int, Any] = {}

    def convert(array: Any) -> Any:
        given = isinstance(array, paddle.Tensor)
        leaf = array.detach().clone() if given else paddle.to_tensor(array)
        leaf.stop_gradient = not (grad and differentiable(leaf.dtype))
        # Eager refuses a write to a leaf that needs a gradient.
        tensor = leaf if leaf.stop_gradient or 0 in leaf.shape else leaf.clone()
        sources[id(tensor)] = leaf
        return tensor

    tensors = map_arrays(args, convert)
    found = {
        f"argument {number}{where}": sources[id(part)]
        for number, arg in enumerate(tensors, 1)
        for where, part in walk(arg)
        if id(part) in sources and not sources[id(part)].stop_gradient
    }
    return tensors, found


def run_steps(subject: Subject, call: Any, reference: Sequence[Outcome] = ()) -> list[Outcome]:
    """Makes every call on `call`, which is the subject itself or its converted form."""
    outcomes: list[Outcome] = []
    for step in subject.steps:
        if isinstance(step, tuple):
            eager = reference[len(outcomes)] if reference else None
            outcomes.append(_run_call(subject, call, step, eager))
        else:
            step(subject.code)
    return outcomes


def _state(subject: Subject, args: tuple[Any, ...]) -> dict[str, Any]:
    named = [(f"argument {number}", arg) for number, arg in enumerate(args, 1)]
    state = {name: snapshot(value) for name, value in (*named, *subject.named("buffer"))}
    for name, tensor in subject.named("parameter"):
        # Both sides share the one copy of a weight that no call has written to.
        if subject.memory.unchanged(tensor):
            state[name] = Array(
                subject.memory.values_of(tensor), internals.dtype_name(tensor.dtype)
            )
        else:
            state[name] = snapshot(tensor)
    return state


def _run_call(subject: Subject, call: Any, step: tuple[Any, ...], eager: Outcome | None) -> Outcome:
    outcome = Outcome()
    args, sources = to_tensors(step, grad=subject.grad)
    before = _state(subject, args) if eager is None else {}
    try:
        with Clock.running():
            result = call(*args)
    except Exception as error:
        outcome.error = error
        return outcome
    after = _state(subject, args)
    outcome.values = {"result": snapshot(result)} | after
    outputs = {where: part for where, part in walk(result) if isinstance(part, paddle.Tensor)}
    outcome.outputs = set(outputs)
    if eager is None:
        outcome.flat = [snapshot(leaf) for leaf in internals.export_order(result)]
        outcome.changed = before.keys() != after.keys() or not all(
            identical(before[name], after[name]) for name in after
        )
    if subject.grad:
        wanted = {where: outputs[where] for where in outputs if where in (eager or outcome).outputs}
        try:
            with Clock.running():
                outcome.gradients = _backward(wanted, sources | subject.weights())
        except Exception as error:
            outcome.error, outcome.backward = error, True
    return outcome


def _backward(outputs: dict[str, Any], sources: dict[str, Any]) -> dict[str, Any]:
    terms = [
        (
            as_real(tensor)
            * paddle.to_tensor(cotangent(where, tensor.shape, tensor.dtype), place=tensor.place)
        )
        .sum()
        .astype("float64")
        for where, tensor in outputs.items()
        if not tensor.stop_gradient and differentiable(tensor.dtype) and 0 not in tensor.shape
    ]
    if terms:
        sum(terms[1:], terms[0]).backward()
    gradients = {name: gradient_snapshot(tensor) for name, tensor in sources.items()}
    for tensor in sources.values():
        internals.drop_gradient(tensor)
    return gradients


def gradient_snapshot(tensor: Any) -> Any:
    """No gradient counts as zeros: eager gives an unused input `None`, and SOT gives it zeros."""
    if (gradient := internals.gradient_of(tensor)) is not None:
        return snapshot(gradient)
    return Array(np.zeros(tensor.shape, "float32"), internals.dtype_name(tensor.dtype))
