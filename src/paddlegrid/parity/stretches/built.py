"""The model that stretches are cut from, with how each of its layers was made."""

import __future__

import inspect
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from types import FrameType
from typing import Any, NamedTuple

import paddle

from paddlegrid.parity.compat.settings import conversion, seed_everything
from paddlegrid.parity.engine.calling import to_tensors
from paddlegrid.parity.engine.subject import Arguments, Subject
from paddlegrid.parity.engine.trial import Trial
from paddlegrid.parity.model.across import built, shared_of
from paddlegrid.parity.model.artifacts import Shared
from paddlegrid.parity.stretches.callees import HELPERS, UNROLLED
from paddlegrid.schema.cases import Stretch, Target
from paddlegrid.schema.results import Frame
from paddlegrid.schema.statements import Sublayer
from paddlegrid.system.source import is_users_file

#: The variables that a forward pass starts with.
MODEL, ARGS, KWARGS = "model", "_args", "_kwargs"


class Making(NamedTuple):
    #: Those of its constructor, by name.
    arguments: dict[str, Any]
    frame: Frame | None


@dataclass
class Built:
    code: Any
    shared: Shared
    #: By the `full_name` of each layer, which a deep copy keeps.
    makings: dict[str, Making]

    def __post_init__(self) -> None:
        self._subject = Subject(self.code, [])
        self._paths = {
            id(part): path
            for name, root in self._subject.state.layers.items()
            for path, part in root.named_sublayers("" if name == "self" else name, True)
        }

    def sublayer(self, layer: Any) -> Sublayer | None:
        """`None` for what is no layer of the model's."""
        if (path := self._paths.get(id(layer))) is None:
            return None
        making = self.makings.get(layer.full_name())
        return Sublayer(
            path and f"{path} ({type(layer).__name__})", making.frame if making else None
        )

    def calls(self, stretch: Stretch) -> list[Arguments]:
        calls = self.shared.batches if stretch.training else self.shared.calls
        return [calls[(number - 1) % len(calls)] for number in stretch.calls] or calls

    def variables_before(self, stretch: Stretch, call: Arguments) -> dict[str, Any]:
        """Runs the statements in front of the stretch, in eager."""
        for layer in self._subject.state.layers.values():
            (layer.train if stretch.training else layer.eval)()
        seed_everything()
        # A function has nothing to train, so the gradients of its inputs were compared.
        grad = stretch.training and not self._subject.weights()
        arguments = to_tensors(call, grad=grad)[0]
        variables = {MODEL: self.code, ARGS: arguments.args, KWARGS: arguments.kwargs, **HELPERS}
        for statement in stretch.statements[: stretch.start]:
            execute(statement.code, variables)
        return variables


def execute(code: str, variables: dict[str, Any]) -> None:
    with conversion(False):
        # A function never evaluates the annotation of a variable.
        exec(compile(code, UNROLLED, "exec", __future__.annotations.compiler_flag), variables)


# A supervisor fills this before it forks, so that no stretch has to build the model again.
_BUILT: dict[Target, Built] = {}


def built_model(trial: Trial, target: Target) -> Built:
    if target not in _BUILT:
        shared = shared_of(trial, target)
        with _noting_layers() as makings:
            code = built(trial, target, shared)
        _BUILT[target] = Built(code, shared, makings)
    return _BUILT[target]


@contextmanager
def _noting_layers() -> Iterator[dict[str, Making]]:
    makings: dict[str, Making] = {}
    original = paddle.nn.Layer.__init__

    def noting(self: Any, *args: Any, **kwargs: Any) -> None:
        original(self, *args, **kwargs)
        frames = list(_callers(inspect.currentframe()))[1:]
        own = [f for f in frames if f.f_code.co_name == "__init__" and _is_of(f, self)]
        if own:
            outside = frames[frames.index(own[-1]) + 1 :]
            users = (_frame(f) for f in outside if is_users_file(f.f_code.co_filename))
            makings[self.full_name()] = Making(dict(own[-1].f_locals), next(users, None))

    paddle.nn.Layer.__init__ = noting
    try:
        yield makings
    finally:
        paddle.nn.Layer.__init__ = original


def _callers(frame: FrameType | None) -> Iterator[FrameType]:
    while frame:
        yield frame
        frame = frame.f_back


def _is_of(frame: FrameType, layer: Any) -> bool:
    return frame.f_locals.get("self") is layer


def _frame(frame: FrameType) -> Frame:
    return Frame(frame.f_code.co_filename, frame.f_lineno, frame.f_code.co_name)
