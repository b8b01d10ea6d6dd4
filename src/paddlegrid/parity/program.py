"""The mode `static`: a Program built by calling the subject, and run by an Executor."""

from typing import Any

import numpy as np
import paddle

from paddlegrid.parity import internals
from paddlegrid.parity.compare import Array, Group
from paddlegrid.parity.running import Clock, Outcome, Subject
from paddlegrid.parity.values import as_real, cotangent, differentiable, map_arrays, snapshot, walk


def run_static(subject: Subject, reference: list[Outcome], ir: str) -> list[Outcome]:
    outcomes: list[Outcome] = []
    for step in subject.steps:
        if not isinstance(step, tuple):
            step(subject.code)
            continue
        try:
            with Clock.running(), internals.through_translator(ir):
                outcomes.append(_Build(subject).run(step, reference[len(outcomes)]))
        except Exception as error:
            outcomes.append(Outcome(error))
    return outcomes


class _Build:
    """One Program. Arguments, parameters and buffers all enter it as feeds."""

    def __init__(self, subject: Subject) -> None:
        self.subject = subject
        self.feed: dict[str, Any] = {}
        self.tables = [
            (table, dict(table))
            for root in subject.memory.layers.values()
            for layer in root.sublayers(include_self=True)
            for table in internals.own_tensors(layer)
        ]

    def data(self, array: Any, *, grad: bool) -> Any:
        name = f"feed{len(self.feed)}"
        self.feed[name] = array = np.array(
            array.numpy() if isinstance(array, paddle.Tensor) else array
        )
        variable = paddle.static.data(name, array.shape, array.dtype)
        variable.stop_gradient = not (grad and differentiable(variable.dtype))
        return variable

    def run(self, args: tuple[Any, ...], eager: Outcome) -> Outcome:
        subject = self.subject
        weights, buffers = subject.weights(), dict(subject.named("buffer"))
        try:
            with internals.static_mode():
                fed = self._feed_layers()
                variables = map_arrays(args, lambda array: self.data(array, grad=subject.grad))
                sources = {name: fed[id(t)] for name, t in weights.items() if id(t) in fed}
                for number, arg in enumerate(variables, 1):
                    sources |= {f"argument {number}{where}": part for where, part in walk(arg)}
                sources = {name: sources[name] for name in eager.gradients if name in sources}
                result = subject.code(*variables)
                shown = {"result": result} | dict(subject.named("buffer"))
                shown |= {f"argument {number}": arg for number, arg in enumerate(variables, 1)}
                gradients = self._gradients(result, sources, eager)
                values, found = self._fetch([shown, gradients])
        finally:
            for table, saved in self.tables:
                table.update(saved)
        for name, tensor in buffers.items():
            if isinstance(values[name], Array):
                internals.overwrite(tensor, values[name].data)
        for name in sources:
            # An Executor may fetch `None` for the gradient of an empty tensor.
            if name not in found or found[name].dtype == "object":
                like = eager.gradients[name]
                found[name] = Array(np.zeros_like(like.data), like.dtype)
        return Outcome(values=values, gradients=found)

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
        shapes = {where: part.data.shape for where, part in _paths(eager.values.get("result"))}
        terms = [
            (as_real(part) * self.data(cotangent(where, shapes[where], part.dtype), grad=False))
            .sum()
            .astype("float64")
            for where, part in walk(result)
            if internals.is_static_value(part) and where in shapes and 0 not in shapes[where]
            if differentiable(part.dtype) and not part.stop_gradient
        ]
        if not terms:
            return {}
        found = paddle.static.gradients([sum(terms[1:], terms[0])], list(sources.values()))
        return {name: grad for name, grad in zip(sources, found, strict=False) if grad is not None}

    def _fetch(self, tables: list[dict[str, Any]]) -> list[dict[str, Any]]:
        wanted = {id(part): part for _, part in walk(tables) if internals.is_static_value(part)}
        executor = paddle.static.Executor(paddle.device.get_device())
        executor.run(paddle.static.default_startup_program())
        arrays = executor.run(feed=self.feed, fetch_list=list(wanted.values()))
        fetched = dict(zip(wanted, map(fetched_array, arrays), strict=True))
        return [{name: snapshot(part, fetched) for name, part in table.items()} for table in tables]


def fetched_array(data: Any) -> Array:
    """What an Executor or a Predictor returned. Paddle hands out bfloat16 as uint16."""
    data = np.array(data)
    if data.dtype == np.uint16:
        return Array(internals.widen_bfloat16(data), "bfloat16")
    return Array(data, str(data.dtype))


def _paths(value: Any, where: str = "") -> list[tuple[str, Array]]:
    if isinstance(value, Group):
        return [found for key, part in value.parts.items() for found in _paths(part, where + key)]
    return [(where, value)] if isinstance(value, Array) else []
