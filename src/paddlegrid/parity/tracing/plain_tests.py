"""Traces a test that does not use `parity`, as it runs.

Such a test names no subject. What it computes shows in the tensors whose values it reads, as in an
`assert`, and in those that its variables hold at its end.
"""

import inspect
import linecache
import sys
import unittest
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from types import FrameType
from typing import Any

import paddle

from paddlegrid.parity.compat.readouts import watching_values
from paddlegrid.parity.compat.tensors import gradient_of, has_values, is_static_value
from paddlegrid.parity.engine.outcomes import Outcome
from paddlegrid.parity.engine.sketches import digest_of
from paddlegrid.parity.engine.snapshots import snapshot
from paddlegrid.parity.engine.tolerance import Tolerance
from paddlegrid.parity.engine.tracer import Tracer
from paddlegrid.schema.results import Aspect
from paddlegrid.schema.traces import EagerObservation
from paddlegrid.system.digests import digest
from paddlegrid.system.warning_filters import warnings_not_raised

_TOLERANCE = Tolerance(loose=True)
#: A line in a loop is observed this often, and from then on each time that its count doubles.
_FIRST_READS = 8
_DEPTH, _WIDTH = 3, 100


class Watch:
    """Costs the test no second run, and never makes it fail."""

    def __init__(self, tracer: Tracer) -> None:
        self._tracer, self._stack = tracer, ExitStack()
        #: A digest of all that has gone into Paddle so far.
        self._inputs = ""
        self._reads = Counter[str]()
        self._frame: FrameType | None = None
        self._is_on = False

    def start(self) -> None:
        self._stack.enter_context(watching_values(self._note_input, self._note_read))
        self._is_on = True

    def stop(self) -> None:
        """Must come before any conversion, which would take the watchers for the user's code."""
        self._stack.close()
        self._is_on, self._frame = False, None

    @contextmanager
    def calling(self, function: Any) -> Iterator[None]:
        """Observes the variables that the test function leaves, if it comes to its end."""
        code = getattr(inspect.unwrap(function), "__code__", None) if function else None

        def catch(frame: FrameType, event: str, _: Any) -> None:
            if frame.f_code is code:
                self._frame = frame
                sys.setprofile(None)

        def give_up() -> None:
            if sys.getprofile() is catch:
                sys.setprofile(None)

        if self._is_on and code and not sys.getprofile():
            sys.setprofile(catch)
            self._stack.callback(give_up)
        yield
        variables = dict(self._frame.f_locals) if self._frame else {}
        self.stop()
        with _unnoticed():
            for name, value in variables.items():
                for path, tensor in _tensors(value, name, _DEPTH):
                    self._observe("at the end", path, tensor, with_gradient=True)

    def _note_input(self, tensor: Any) -> None:
        with _unnoticed():
            if _is_readable(tensor):
                self._inputs = digest([self._inputs, digest_of(snapshot(tensor))])

    def _note_read(self, tensor: Any, frame: FrameType) -> None:
        line = linecache.getline(frame.f_code.co_filename, frame.f_lineno).strip()[:80]
        count = self._reads[line] = self._reads[line] + 1
        if count <= _FIRST_READS or count.bit_count() == 1:
            with _unnoticed():
                self._observe(line, f"tensor {count}", tensor)

    def _observe(self, place: str, name: str, tensor: Any, *, with_gradient: bool = False) -> None:
        if not _is_readable(tensor):
            return
        outcome = Outcome({Aspect.RESULT: {name: snapshot(tensor)}})
        if with_gradient and tensor.is_leaf and (gradient := gradient_of(tensor)) is not None:
            outcome.parts[Aspect.GRADIENT] = {f"gradient of {name}": snapshot(gradient)}
        blank = EagerObservation(place, inputs=self._inputs, subject=name)
        self._tracer.observe(blank, outcome, _TOLERANCE)


@contextmanager
def _unnoticed() -> Iterator[None]:
    with warnings_not_raised(), suppress(Exception):
        yield


def _is_readable(tensor: Any) -> bool:
    is_tensor = isinstance(tensor, paddle.Tensor) and not is_static_value(tensor)
    return is_tensor and tensor.is_dense() and has_values(tensor)


def _tensors(value: Any, path: str, depth: int) -> Iterator[tuple[str, Any]]:
    parts: list[tuple[str, Any]] = []
    if isinstance(value, paddle.Tensor):
        yield path, value
    elif isinstance(value, paddle.nn.Layer):
        yield from ((f"{path}.{name}", one) for name, one in value.state_dict().items())
    elif isinstance(value, unittest.TestCase):
        parts = [(f".{name}", part) for name, part in vars(value).items()]
    elif isinstance(value, dict):
        parts = [(f"[{key!r}]", part) for key, part in value.items() if isinstance(key, str | int)]
    elif isinstance(value, list | tuple):
        parts = [(f"[{index}]", part) for index, part in enumerate(value[:_WIDTH])]
    for key, part in parts[:_WIDTH] if depth else ():
        yield from _tensors(part, path + key, depth - 1)
