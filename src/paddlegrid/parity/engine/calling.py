"""Makes one call on a subject or its converted form, and records all that it did."""

from collections import defaultdict, deque
from typing import Any

import numpy as np
import paddle

from paddlegrid.parity.compat.exports import export_order
from paddlegrid.parity.compat.tensors import drop_gradient, dtype_name, gradient_of
from paddlegrid.parity.engine.differences import identical
from paddlegrid.parity.engine.outcomes import Outcome
from paddlegrid.parity.engine.snapshots import (
    as_real,
    cotangent,
    differentiable,
    map_arrays,
    snapshot,
    walk,
)
from paddlegrid.parity.engine.subject import Arguments, NoGradient, Subject
from paddlegrid.parity.engine.trial import Trial
from paddlegrid.parity.engine.values import Array, is_tensor, leaves
from paddlegrid.schema.modes import Mode
from paddlegrid.schema.results import Aspect, Stage


def to_tensors(arguments: Arguments, *, grad: bool) -> tuple[Arguments, dict[str, Any]]:
    """Fresh arguments, and the leaf behind each one that needs a gradient."""
    sources: dict[int, Any] = {}

    def convert(array: Any) -> Any:
        given = isinstance(array, paddle.Tensor)
        leaf = array.detach().clone() if given else paddle.to_tensor(np.asarray(array))
        is_wanted = grad and not isinstance(array, NoGradient)
        leaf.stop_gradient = not (is_wanted and differentiable(leaf.dtype))
        # Eager refuses a write to a leaf that needs a gradient.
        tensor = leaf if leaf.stop_gradient or 0 in leaf.shape else leaf.clone()
        sources[id(tensor)] = leaf
        return tensor

    tensors = map_arrays(arguments, convert)
    found = {
        name + where: sources[id(part)]
        for name, argument in tensors.named().items()
        for where, part in walk(argument)
        if id(part) in sources and not sources[id(part)].stop_gradient
    }
    return tensors, found


def record_call(
    trial: Trial, subject: Subject, function: Any, step: Arguments, eager: Outcome | None = None
) -> Outcome:
    """`eager` is the same call in the reference. Without it, this call is the reference."""
    outcome = Outcome()
    arguments, sources = to_tensors(step, grad=subject.grad)
    before = surroundings(subject, arguments) if eager is None else None
    try:
        with trial.timing():
            result = function(*arguments.args, **arguments.kwargs)
    except Exception as error:
        outcome.error = error
    # What a call writes before it raises stays written.
    after = surroundings(subject, arguments)
    outcome.unwritten, outcome.writes = after.unwritten, after.writes
    outcome.changed = [] if before is None else _changed(before, after)
    if outcome.error:
        outcome.parts = after.parts
        return outcome
    outcome.parts = {Aspect.RESULT: {"result": snapshot(result)}} | after.parts
    if eager is None:
        outcome.export_order = _export_paths(result)
    if not subject.grad:
        return outcome
    tensors = {path for path, leaf in leaves((eager or outcome).result) if is_tensor(leaf)}
    # A result of another structure would get other cotangents, and so other gradients.
    if tensors <= {path for path, _ in leaves(outcome.result)}:
        outputs = {p: t for p, t in walk(result) if p in tensors and isinstance(t, paddle.Tensor)}
        if trial.mode is Mode.EAGER:
            # A cotangent follows from its output's path, which another release may spell otherwise.
            outputs = {str(number): tensor for number, tensor in enumerate(outputs.values())}
        try:
            with trial.timing():
                outcome.parts[Aspect.GRADIENT] = _backward(outputs, sources | subject.weights())
        except Exception as error:
            outcome.error, outcome.stage = error, Stage.BACKWARD
    return outcome


def surroundings(subject: Subject, arguments: Arguments) -> Outcome:
    """The arguments and the state, as they are now."""
    state = {name: snapshot(tensor) for name, tensor in subject.named("buffer")}
    for name, tensor in subject.named("parameter"):
        # Both sides share the one copy of a weight that no call has written to.
        if subject.state.unchanged(tensor):
            state[name] = Array(subject.state.values_of(tensor), dtype_name(tensor.dtype))
        else:
            state[name] = snapshot(tensor)
    writes = subject.state.writes()
    state |= {path: snapshot(write.now) for path, write in writes.items()}
    named = {name: snapshot(value) for name, value in arguments.named().items()}
    return Outcome(
        {Aspect.ARGUMENT: named, Aspect.STATE: state},
        unwritten={path: snapshot(write.before) for path, write in writes.items()},
        # The outcome must not keep alive what the call made.
        writes={path: write._replace(now=None) for path, write in writes.items()},
    )


def _changed(before: Outcome, after: Outcome) -> list[str]:
    old, new = (one.parts[Aspect.ARGUMENT] | one.parts[Aspect.STATE] for one in (before, after))
    both = old.keys() & new.keys()
    return [name for name in old | new if name not in both or not identical(old[name], new[name])]


def _export_paths(result: Any) -> list[str]:
    """The path of each leaf that an export could return, in the order of its outputs."""
    paths: dict[int, deque[str]] = defaultdict(deque)
    for path, leaf in walk(result, "result"):
        paths[id(leaf)].append(path)
    return [paths[id(leaf)].popleft() for leaf in export_order(result) if paths[id(leaf)]]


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
    gradients = gradient_snapshots(sources)
    for tensor in sources.values():
        drop_gradient(tensor)
    return gradients


def gradient_snapshots(sources: dict[str, Any]) -> dict[str, Any]:
    """No gradient counts as zeros: eager gives an unused input `None`, and SOT gives it zeros."""
    return {
        f"gradient of {name}": Array(np.zeros(tensor.shape, "float32"), dtype_name(tensor.dtype))
        if (gradient := gradient_of(tensor)) is None
        else snapshot(gradient)
        for name, tensor in sources.items()
    }
