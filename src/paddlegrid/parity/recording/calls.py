"""Writes down the calls of a comparison, and their inputs."""

import inspect
import itertools
import re
from collections import OrderedDict, defaultdict
from collections.abc import Iterator
from typing import Any

import msgspec
import paddle

from paddlegrid.parity.compat.errors import raised_in_paddle, words_of
from paddlegrid.parity.compat.tensors import dtype_name, has_values
from paddlegrid.parity.engine.outcomes import Outcome
from paddlegrid.parity.engine.snapshots import differentiable, is_array
from paddlegrid.parity.engine.subject import Arguments, Subject
from paddlegrid.parity.recording.literals import class_code, is_code, literal, values_of
from paddlegrid.parity.recording.places import ObstacleError, Places
from paddlegrid.schema.recipes import Argument, Input, Step
from paddlegrid.schema.results import steady_words

#: More calls than this, in a pattern that repeats, are a loop.
_FEW_CALLS, _LONGEST_PATTERN = 12, 4
_MOST_STEPS = 40


class Calls:
    """Those up to the failing one, or one round of a loop."""

    def __init__(
        self,
        subject: Subject,
        eager: list[Outcome],
        others: list[Outcome],
        call: int | None,
        places: Places,
    ) -> None:
        """`call` is the failing one, from 0. With none, any of them may be."""
        self._subject, self._places = subject, places
        self._names = _parameter_names(subject.code)
        self.inputs: list[Input] = []
        #: The index of each input, by its `id`.
        self.numbers: dict[int, int] = {}
        steps = list(enumerate(subject.steps))
        numbers = [number for number, step in steps if isinstance(step, Arguments)]
        outcomes = dict(zip(numbers, eager, strict=False))
        self.call = len(numbers) - 1 if call is None else call
        is_steady = len(numbers) == len(steps) and not any(one.wrote_state for one in eager)
        if is_steady and (period := _period(subject.calls)):
            self.rounds, steps = len(steps) // period, steps[:period]
            self.call %= period
        else:
            self.rounds, steps = 1, steps[: numbers[self.call] + 1]
            steps = steps[-_MOST_STEPS:] if is_steady else steps
        # An earlier call may have failed in a lesser way, and the script must get past it.
        pairs = zip(numbers[: self.call], eager, others, strict=False)
        lost = {number for number, ours, theirs in pairs if ours.returned and not theirs.returned}
        self.steps: list[Step] = []
        for number, step in (pair for pair in steps if pair[0] not in lost):
            written = self._step(number, step, outcomes.get(number))
            if number == numbers[self.call]:
                self.failing = len(self.steps)
            elif self.rounds == 1 and self.steps and _repeats(self.steps[-1], written):
                written = self.steps.pop()
                written = msgspec.structs.replace(written, times=written.times + 1)
            self.steps.append(written)
        if len(self.steps) > 5 * _MOST_STEPS:
            raise ObstacleError(f"it takes {len(self.steps)} different calls")

    def _step(self, number: int, step: Any, eager: Outcome | None) -> Step:
        if not isinstance(step, Arguments):
            return Step(number)
        if step.kwargs:
            raise ObstacleError("its calls are a value, and not written in the test")
        arguments = []
        for index, value in enumerate(step.args):
            name = self._names[index] if index < len(self._names) else "x"
            arguments.append(Argument(name, tuple(self._pieces(value, Input(name, number, index)))))
        if eager is None or eager.error is None:
            return Step(number, tuple(arguments))
        raises = class_code(type(eager.error), self._places.globals)
        return Step(number, tuple(arguments), raises=raises, words=_telling_words(eager.error))

    def _pieces(self, value: Any, at: Input) -> Iterator[str | int]:
        def inside(key: Any, part: Any) -> Iterator[str | int]:
            if not is_code(f"[{key!r}]"):
                raise ObstacleError("a key of one of its arguments has no literal")
            return self._pieces(part, msgspec.structs.replace(at, path=f"{at.path}[{key!r}]"))

        if not isinstance(value, list | tuple | dict):
            code = "" if is_array(value) else literal(value)
            yield code or self._input(value, at)
            return
        if not _holds_array(value):
            yield literal(value) or self._input(value, at)
            return
        opening, closing = "{}" if isinstance(value, dict) else "[]"
        if isinstance(value, tuple):
            opening, closing = ("", "") if hasattr(value, "_fields") else ("(", ")")
        is_plain = type(value) in (list, tuple, dict)
        if not is_plain:
            yield from self._constructor(value, at)
        yield opening
        parts = value if isinstance(value, dict) else dict(enumerate(value))
        for index, (key, part) in enumerate(parts.items()):
            yield (", " if index else "") + (f"{key!r}: " if isinstance(value, dict) else "")
            yield from inside(key, part)
        yield ("," if closing == ")" and len(value) == 1 else "") + closing
        yield "" if is_plain else ")"

    def _constructor(self, container: Any, at: Input) -> Iterator[str | int]:
        """Up to its opening bracket."""
        kind = type(container)
        if self._places.globals.get(kind.__name__) is kind:
            yield kind.__name__
        elif kind in (OrderedDict, defaultdict):
            yield f"collections.{kind.__name__}"
        else:
            yield from ("type(", self._input(container, at), ")")
        yield "(None, " if kind is defaultdict else "("

    def _input(self, value: Any, at: Input) -> int:
        if id(value) not in self.numbers:
            self.numbers[id(value)] = len(self.inputs)
            self.inputs.append(_array(value, at, self._subject.grad) if is_array(value) else at)
        return self.numbers[id(value)]


def _array(array: Any, at: Input, grad: bool) -> Input:
    is_tensor, dtype = isinstance(array, paddle.Tensor), dtype_name(array.dtype)
    if is_tensor:
        is_plain = has_values(array) and dtype != "bfloat16" and array.place.is_cpu_place()
        values = values_of(array.numpy()) if is_plain and 0 not in array.shape else ""
    else:
        # Paddle reads uint16 as the bits of a bfloat16.
        values = "" if dtype == "uint16" else values_of(array)
    return msgspec.structs.replace(
        at,
        dtype=dtype,
        shape=tuple(array.shape),
        values=values,
        needs_gradient=bool(grad) and (differentiable(dtype) or dtype == "uint16"),
        is_tensor=is_tensor,
    )


def _holds_array(value: Any) -> bool:
    if isinstance(value, list | tuple | dict):
        return any(map(_holds_array, value.values() if isinstance(value, dict) else value))
    return is_array(value)


def _period(calls: list[Arguments]) -> int:
    if len(calls) <= _FEW_CALLS:
        return 0
    keys = [tuple(map(id, call.args)) for call in calls]
    periods = range(1, _LONGEST_PATTERN + 1)
    return next((period for period in periods if keys[period:] == keys[:-period]), 0)


def _repeats(earlier: Step, step: Step) -> bool:
    same = (earlier.arguments, earlier.raises) == (step.arguments, step.raises)
    return same and step.arguments is not None


def _parameter_names(code: Any) -> list[str]:
    try:
        parameters = inspect.signature(getattr(code, "forward", code)).parameters.values()
    except (TypeError, ValueError):
        return []
    single = itertools.takewhile(lambda one: one.kind < one.VAR_POSITIONAL, parameters)
    return [parameter.name for parameter in single]


def _telling_words(error: Exception) -> str:
    """Paddle's own errors quote names and sizes, which a graph has in another form."""
    words = words_of(error)
    if raised_in_paddle(error):
        if isinstance(error, IndexError | ArithmeticError):
            return ""
        words = max(re.split(r"-?\d+", steady_words(words)), key=len).strip()
    return words[:60] if words.isprintable() and words[:60] in str(error) else ""
