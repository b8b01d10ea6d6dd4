"""Names the first sublayer that a mode gets wrong."""

import time
from typing import Any

from paddlegrid.parity.comparison import compare
from paddlegrid.parity.compat.settings import conversion
from paddlegrid.parity.engine.calling import to_tensors
from paddlegrid.parity.engine.snapshots import map_arrays
from paddlegrid.parity.engine.state import StateSnapshot
from paddlegrid.parity.engine.subject import Arguments, positional
from paddlegrid.parity.engine.trial import Trial
from paddlegrid.schema.results import Status

Seen = dict[Any, list[tuple[Any, ...]]]


def first_wrong_sublayer(
    layer: Any, calls: list[tuple[Any, ...]], trial: Trial, seconds: float
) -> str:
    """Runs each sublayer alone on the inputs that eager gave it, and descends into the first wrong.

    A graph's inner values cannot be read without changing the graph.
    """
    deadline = time.monotonic() + seconds
    names = {part: name for name, part in layer.named_sublayers()}
    culprit = None
    while time.monotonic() < deadline:
        seen = _inputs_of_children(culprit or layer, calls)
        tried = (c for c in seen if time.monotonic() < deadline and _is_wrong(c, seen[c], trial))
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

    state = StateSnapshot(layer)
    for part in layer.sublayers():
        part.register_forward_pre_hook(before)
        part.register_forward_post_hook(after)
    try:
        with conversion(False):
            for args in calls:
                layer(*to_tensors(Arguments(args, {}), grad=False)[0].args)
    finally:
        state.restore()
    return seen


def _is_wrong(layer: Any, calls: list[tuple[Any, ...]], trial: Trial) -> bool:
    alone = Trial(trial.mode, trial.ir)
    compare(alone, layer, positional(calls[:4]), grad=False)
    return alone.result().status is Status.MISMATCH
