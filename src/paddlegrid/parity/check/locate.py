"""Names the first sublayer that a mode gets wrong."""

import time
from typing import Any

from paddlegrid.parity import internals
from paddlegrid.parity.compare import Tolerance
from paddlegrid.parity.comparison import Comparison
from paddlegrid.parity.running import Subject, to_tensors
from paddlegrid.parity.values import map_arrays
from paddlegrid.parity.verdict import NotApplicableError, Verdict
from paddlegrid.words import Mode, Status

Seen = dict[Any, list[tuple[Any, ...]]]


def first_wrong_sublayer(
    layer: Any, calls: list[tuple[Any, ...]], mode: Mode, seconds: float
) -> str:
    """Runs each sublayer alone on the inputs that eager gave it, and descends into the first wrong.

    A graph's inner values cannot be read without changing the graph.
    """
    deadline = time.monotonic() + seconds
    names = {part: name for name, part in layer.named_sublayers()}
    culprit = None
    while time.monotonic() < deadline:
        seen = _inputs_of_children(culprit or layer, calls)
        tried = (c for c in seen if time.monotonic() < deadline and _is_wrong(c, seen[c], mode))
        if (child := next(tried, None)) is None:
            break
        culprit, calls = child, seen[child]
    if culprit is not None:
        return f"first sublayer that differs: {names[culprit]} ({type(culprit).__name__})"
    if time.monotonic() >= deadline:
        return "there was no time to find the sublayer"
    return "no sublayer differs on its own: the fault is in the outer forward, or in a fusion"


def _inputs_of_children(layer: Any, calls: list[tuple[Any, ...]]) -> Seen:
    """The inputs of the sublayers that `layer` itself calls, in the order of their first call."""
    seen: Seen = {}
    depth: list[Any] = []

    def before(part: Any, inputs: tuple[Any, ...]) -> None:
        if not depth:
            seen.setdefault(part, []).append(map_arrays(inputs, lambda t: t.numpy().copy()))
        depth.append(part)

    def after(*_: Any) -> None:
        depth.pop()

    memory = Subject(layer, []).memory
    for part in layer.sublayers():
        part.register_forward_pre_hook(before)
        part.register_forward_post_hook(after)
    try:
        with internals.conversion(False):
            for args in calls:
                layer(*to_tensors(args, grad=False)[0])
    finally:
        memory.restore()
    return seen


def _is_wrong(layer: Any, calls: list[tuple[Any, ...]], mode: Mode) -> bool:
    try:
        Comparison(Subject(layer, calls[:4], grad=False), mode, Tolerance()).run()
    except Verdict as verdict:
        return verdict.status is Status.MISMATCH
    except NotApplicableError:
        pass
    return False
