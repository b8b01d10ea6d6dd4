"""The mode `static`: a Program built by calling the subject, and run by an Executor."""

import operator
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np
import paddle

from paddlegrid.parity.compat.settings import static_mode, through_translator
from paddlegrid.parity.compat.tensors import (
    fused_weights,
    has_values,
    is_static_value,
    narrow_bfloat16,
    overwrite,
    own_tensors,
)
from paddlegrid.parity.engine.backend import Backend
from paddlegrid.parity.engine.errors import Halt
from paddlegrid.parity.engine.outcomes import Outcome
from paddlegrid.parity.engine.snapshots import (
    as_real,
    cotangent,
    differentiable,
    fetched_array,
    map_arrays,
    snapshot,
    walk,
)
from paddlegrid.parity.engine.subject import Arguments, Subject
from paddlegrid.parity.engine.values import Array, is_tensor, leaves
from paddlegrid.schema.results import Aspect, Status


class Program(Backend):
    def admit(self, subject: Subject) -> None:
        """Paddle raises or crashes on an eager tensor in a Program, and is not to blame."""
        fed = {id(t) for kind in ("parameter", "buffer") for _, t in subject.named(kind)}
        unread = {id(t) for layer in _layers_of(subject) for t in fused_weights(layer)}
        if set(map(id, subject.state.all_tensors)) - fed - unread:
            reason = "a Program can be fed no tensor but an argument, a parameter or a buffer"
            raise Halt(f"{reason}, and this code holds another", Status.SKIPPED)

    def call(self, arguments: Arguments, eager: Outcome | None) -> Outcome:
        try:
            with self.trial.timing(), through_translator(self.trial.ir):
                return _Build(self.subject).run(arguments, eager or Outcome())
        except Exception as error:
            return Outcome(error=error)


def _layers_of(subject: Subject) -> list[Any]:
    roots = subject.state.layers.values()
    return [layer for root in roots for layer in root.sublayers(include_self=True)]


class _Build:
    """One Program. Arguments, parameters and buffers all enter it as feeds."""

    def __init__(self, subject: Subject) -> None:
        self.subject = subject
        self.feed: dict[str, Any] = {}
        self.layers = _layers_of(subject)
        self.tables = [
            (table, dict(table)) for layer in self.layers for table in own_tensors(layer)
        ]

    def data(self, array: Any, *, grad: bool) -> Any:
        name = f"feed{len(self.feed)}"
        self.feed[name] = array = np.array(
            array.numpy() if isinstance(array, paddle.Tensor) else array
        )
        variable = paddle.static.data(name, array.shape, array.dtype)
        variable.stop_gradient = not (grad and differentiable(variable.dtype))
        return variable

    def run(self, arguments: Arguments, eager: Outcome) -> Outcome:
        subject = self.subject
        weights = subject.weights()
        kept = dict(subject.named("buffer")) | dict(subject.named("parameter"))
        hollow = {name: tensor for name, tensor in kept.items() if not has_values(tensor)}
        try:
            with static_mode():
                fed = self._feed_layers()
                variables = map_arrays(arguments, lambda array: self.data(array, grad=subject.grad))
                sources = {name: fed[id(t)] for name, t in weights.items() if id(t) in fed}
                for name, argument in variables.named().items():
                    sources |= dict(walk(argument, name))
                sources = {f"gradient of {name}": source for name, source in sources.items()}
                sources = {name: sources[name] for name in eager.gradients if name in sources}
                with _aliases_fed(self.layers, fed):
                    result = subject.code(*variables.args, **variables.kwargs)
                writes = subject.state.writes()
                state = dict(subject.named("buffer")) | dict(subject.named("parameter"))
                # A buffer with no storage is an operator's scratch space, as in `nn.LSTM`.
                state |= {name: t for name, t in hollow.items() if state.get(name) is fed[id(t)]}
                parts = self._fetch(
                    {
                        Aspect.RESULT: {"result": result},
                        Aspect.ARGUMENT: variables.named(),
                        Aspect.STATE: state | {path: write.now for path, write in writes.items()},
                        Aspect.GRADIENT: self._gradients(result, sources, eager),
                    }
                )
        finally:
            for table, saved in self.tables:
                table.update(saved)
        # The next call's Program is fed what this one left.
        for name, tensor in kept.items():
            if isinstance(now := parts[Aspect.STATE].get(name), Array):
                data = narrow_bfloat16(now.data) if now.dtype == "bfloat16" else now.data
                overwrite(tensor, data)
        found = parts[Aspect.GRADIENT]
        for name in sources:
            # An Executor may fetch `None` for the gradient of an empty tensor.
            if name not in found or found[name].dtype == "object":
                like = eager.gradients[name]
                found[name] = Array(np.zeros_like(like.data), like.dtype)
        unwritten = {path: snapshot(write.before) for path, write in writes.items()}
        places = {path: write._replace(now=None) for path, write in writes.items()}
        return Outcome(parts, unwritten, writes=places)

    def _feed_layers(self) -> dict[int, Any]:
        fed: dict[int, Any] = {}
        for table, saved in self.tables:
            for name, tensor in saved.items():
                if tensor is not None:
                    if id(tensor) not in fed:
                        fed[id(tensor)] = self.data(tensor, grad=not tensor.stop_gradient)
                    table[name] = fed[id(tensor)]
        return fed

    def _gradients(self, result: Any, sources: dict[str, Any], eager: Outcome) -> dict[str, Any]:
        if not sources:
            return {}
        shapes = {path: leaf.data.shape for path, leaf in leaves(eager.result) if is_tensor(leaf)}
        terms = [
            (as_real(part) * self.data(cotangent(where, shapes[where], part.dtype), grad=False))
            .sum()
            .astype("float64")
            for where, part in walk(result)
            if is_static_value(part) and where in shapes and 0 not in shapes[where]
            if differentiable(part.dtype) and not part.stop_gradient
        ]
        if not terms:
            return {}
        found = paddle.static.gradients([sum(terms[1:], terms[0])], list(sources.values()))
        return {name: grad for name, grad in zip(sources, found, strict=False) if grad is not None}

    def _fetch(self, tables: dict[Aspect, dict[str, Any]]) -> dict[Aspect, dict[str, Any]]:
        wanted = {id(part): part for _, part in walk(tables) if is_static_value(part)}
        executor = paddle.static.Executor(paddle.device.get_device())
        executor.run(paddle.static.default_startup_program())
        arrays = executor.run(feed=self.feed, fetch_list=list(wanted.values()))
        fetched = dict(zip(wanted, map(fetched_array, arrays), strict=True))
        return {
            aspect: {name: snapshot(part, fetched) for name, part in table.items()}
            for aspect, table in tables.items()
        }


@contextmanager
def _aliases_fed(layers: list[Any], fed: dict[int, Any]) -> Iterator[None]:
    """Puts the feeds, which `fed` has by the id of their tensor, into the layers' containers too.

    A layer may keep its weights a second time in a list, a tuple or a dict, as `nn.LSTM` does.
    They are put back before the subject's writes are read, since these are no writes of its own.
    """
    seen, swaps = set[int](), list[tuple[Any, Any, Any, Any]]()

    def swapped(value: Any) -> Any:
        if isinstance(value, tuple):
            parts = [swapped(part) for part in value]
            is_same = all(map(operator.is_, parts, value))
            return value if is_same else tuple.__new__(type(value), parts)
        if isinstance(value, list | dict) and id(value) not in seen:
            seen.add(id(value))
            for key, old in list(value.items() if isinstance(value, dict) else enumerate(value)):
                if (new := swapped(old)) is not old:
                    value[key] = new
                    swaps.append((value, key, old, new))
        return fed.get(id(value), value)

    try:
        for layer in layers:
            swapped(vars(layer))
        yield
    finally:
        for container, key, old, new in swaps:
            with suppress(LookupError):
                if container[key] is new:
                    container[key] = old


BACKEND = Program
