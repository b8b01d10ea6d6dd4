"""The code under test, and how to call it."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import paddle

from paddlegrid.parity.compat.settings import seed_everything
from paddlegrid.parity.compat.tensors import has_values, overwrite
from paddlegrid.parity.engine.noise import Nudge
from paddlegrid.parity.engine.plain_asserts import undo_assert_rewriting
from paddlegrid.parity.engine.snapshots import is_array, map_arrays
from paddlegrid.parity.engine.state import StateSnapshot
from paddlegrid.schema.recipes import SEED


class Arguments(NamedTuple):
    """One call. The NumPy arrays in it become tensors."""

    args: tuple[Any, ...]
    kwargs: dict[str, Any]

    def named(self) -> dict[str, Any]:
        pairs = (*enumerate(self.args, 1), *self.kwargs.items())
        return {f"argument {key}": value for key, value in pairs}


class NoGradient(np.ndarray):
    """An argument that gets no gradient, though the others do."""


#: A call, or something to do to the subject between two calls.
Step = Arguments | Callable[[Any], Any]


def positional(calls: Iterable[Sequence[Any]]) -> list[Arguments]:
    return [Arguments(tuple(args), {}) for args in calls]


@dataclass
class Subject:
    code: Any
    steps: Sequence[Step]
    grad: bool = True
    input_spec: Any = None

    def __post_init__(self) -> None:
        self.state = StateSnapshot(self.code, *(_objects(step) for step in self.steps))
        undo_assert_rewriting(self.state.functions)

    @property
    def calls(self) -> list[Arguments]:
        return [step for step in self.steps if isinstance(step, Arguments)]

    def named(self, kind: str) -> Iterator[tuple[str, Any]]:
        """The "parameter" or "buffer" tensors of every layer in reach."""
        for prefix, layer in self.state.layers.items():
            prefix = "" if prefix == "self" else prefix
            for name, tensor in getattr(layer, f"named_{kind}s")(prefix=prefix):
                yield f"{kind} {name}", tensor

    def weights(self) -> dict[str, Any]:
        """What has a gradient, besides the arguments."""
        found = dict(self.named("parameter")) | self.state.tensors
        return {name: t for name, t in found.items() if not t.stop_gradient and t.is_leaf}

    def reset(self, seed: int = SEED, *, evaluating: bool = False) -> None:
        """Puts it back as it was found."""
        self.state.restore()
        if evaluating:
            for layer in self.state.layers.values():
                layer.eval()
        seed_everything(seed)

    def nudged(self, nudge: Nudge) -> list[Step] | None:
        """Moves the weights, and returns steps with moved inputs. `None` if nothing can move."""
        numbers, moves = itertools.count(), []

        def moved(array: Any) -> Any:
            given = isinstance(array, paddle.Tensor)
            if given and not has_values(array):
                return array
            data = array.numpy() if given else array
            new = nudge.of(data, next(numbers))
            moves.append(new is not data and new.tobytes() != data.tobytes())
            if not moves[-1]:
                return array
            return paddle.to_tensor(new, place=array.place) if given else new.view(type(array))

        for tensor in (dict(self.named("parameter")) | self.state.tensors).values():
            if (new := moved(tensor)) is not tensor:
                overwrite(tensor, new.numpy())
        steps = [map_arrays(s, moved) if isinstance(s, Arguments) else s for s in self.steps]
        return steps if any(moves) else None


def _objects(step: Step) -> list[Any]:
    """The arguments that are passed as they are, and so must be restored rather than rebuilt."""
    found = []
    pending: list[Any] = [step]
    while pending:
        part = pending.pop()
        if isinstance(part, tuple | list | dict):
            pending.extend(part.values() if isinstance(part, dict) else part)
        elif not is_array(part):
            found.append(part)
    return found
