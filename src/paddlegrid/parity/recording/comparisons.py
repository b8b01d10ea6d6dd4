"""Writes down one comparison, once it has failed."""

import inspect
import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from types import FrameType
from typing import Any

import msgspec
import numpy as np
import paddle

from paddlegrid.parity.backends.saving import Export, input_specs
from paddlegrid.parity.backends.to_static import ToStatic
from paddlegrid.parity.compat.tensors import dtype_name, is_parameter
from paddlegrid.parity.engine.backend import Backend
from paddlegrid.parity.engine.differences import Difference, identical
from paddlegrid.parity.engine.outcomes import Outcome
from paddlegrid.parity.engine.snapshots import cotangent, differentiable, walk
from paddlegrid.parity.engine.subject import Subject
from paddlegrid.parity.engine.values import is_tensor, leaves
from paddlegrid.parity.recording.calls import Calls
from paddlegrid.parity.recording.checks import check_of, rooted
from paddlegrid.parity.recording.literals import is_code, values_of
from paddlegrid.parity.recording.places import ObstacleError, Places
from paddlegrid.parity.recording.resets import resets_of
from paddlegrid.schema.recipes import Check, Comparison, Output, Spec
from paddlegrid.schema.results import Aspect, Failure, Stage, Status

_OURS = f"{Path(__file__).parents[1]}/"
_SHORT_COTANGENT = 8


@dataclass
class Seen:
    """What a comparison has come to so far."""

    subject: Subject
    backend: Backend | None = None
    eager: list[Outcome] = field(default_factory=list)
    outcomes: list[Outcome] = field(default_factory=list)
    #: The first that was wrong.
    difference: Difference | None = None


def record(seen: Seen, failure: Failure) -> Comparison | None:
    """Runs none of the subject's code, and never raises: it must not change the cell."""
    caller = inspect.currentframe()
    while caller and caller.f_code.co_filename.startswith(_OURS):
        caller = caller.f_back
    if caller is None:
        return None
    code = caller.f_code
    site = Comparison(failure.comparison, code.co_qualname, caller.f_lineno - code.co_firstlineno)
    try:
        # A value that cannot be sent would be lost together with the result.
        sent = msgspec.json.encode(_filled(site, seen, failure, caller))
        return msgspec.json.decode(sent, type=Comparison)
    except ObstacleError as error:
        return msgspec.structs.replace(site, obstacle=str(error))
    except Exception as error:
        obstacle = f"writing down its calls raised {error!a}"
        return msgspec.structs.replace(site, obstacle=obstacle[:200])


def _only_the_mode_writes(seen: Seen) -> bool:
    """To a tensor argument. Eager's result may be that very tensor, so each side needs its own."""
    return any(
        is_tensor(own) and not identical(own, other.parts[Aspect.ARGUMENT].get(name))
        for eager, other in zip(seen.eager, seen.outcomes, strict=False)
        if Aspect.ARGUMENT in other.parts
        for name, own in eager.parts.get(Aspect.ARGUMENT, {}).items()
    )


def _filled(site: Comparison, seen: Seen, failure: Failure, caller: FrameType) -> Comparison:
    subject, places = seen.subject, Places(seen.subject, caller)
    before_any_call = not failure.call and failure.stage in (Stage.CONVERT, Stage.SAVE, Stage.LOAD)
    is_prepared = not before_any_call or failure.status is Status.FLAKY
    call = failure.call - 1 if failure.call else None if is_prepared else 0
    calls = Calls(subject, seen.eager, seen.outcomes, call, places)
    eager = seen.eager[: calls.call + 1] if calls.rounds == 1 else seen.eager
    compares = failure.status is Status.MISMATCH and failure.stage is not Stage.EAGER
    is_export = isinstance(seen.backend, Export)
    loose = [tensor for tensor in subject.state.tensors.values() if is_parameter(tensor)]
    # `to_static` finds the layers by itself, so there a script need not name each.
    converts = isinstance(seen.backend, ToStatic)
    layers = [one for one in subject.state.layers.values() if not converts or places.has(one)]
    arguments = subject.calls[calls.call].named()
    return msgspec.structs.replace(
        site,
        inputs=tuple(calls.inputs),
        steps=tuple(calls.steps),
        failing=calls.failing,
        call=calls.call,
        rounds=calls.rounds,
        grad=bool(subject.grad),
        has_input_spec=subject.input_spec is not None,
        layers=tuple(map(places.of, layers)),
        parameters=tuple(map(places.of, loose)) if is_export else (),
        has_weights=bool(loose) or any(subject.named("parameter")),
        writes_arguments=any(name in arguments for one in eager for name in one.changed)
        or _only_the_mode_writes(seen),
        writes_state=any(one.wrote_state for one in eager),
        resets=tuple(resets_of(subject, eager, places, evaluating=is_export)) if compares else (),
        outputs=tuple(_outputs(seen.eager[calls.call], subject.grad)) if seen.eager else (),
        specs=tuple(_specs(subject, seen.backend)) if isinstance(seen.backend, Export) else (),
        check=_check(seen, failure, calls, places),
    )


def _check(seen: Seen, failure: Failure, calls: Calls, places: Places) -> Check | None:
    if seen.difference is None or failure.aspect is None or failure.status is not Status.MISMATCH:
        return None
    index = failure.call - 1
    sides = [seen.eager[index], *seen.outcomes[index : index + 1]]
    check = check_of(seen.difference, failure.aspect, sides[0], sides[-1])
    if failure.aspect is Aspect.RESULT:
        return check
    call = seen.subject.calls[index]
    return rooted(check, seen.difference.name, seen.subject, call, sides, calls.numbers, places)


def _outputs(eager: Outcome, grad: bool) -> Iterator[Output]:
    tensors = [(path, leaf) for path, leaf in leaves(eager.result) if is_tensor(leaf)]
    for number, (path, leaf) in enumerate(tensors[:100]):
        shape, weights = leaf.data.shape, ""
        if grad and differentiable(leaf.dtype) and leaf.data.size:
            real = cotangent(path, shape, leaf.dtype)
            if math.prod(real.shape) <= _SHORT_COTANGENT:
                weights = values_of(np.asarray(real, "float64").round(2))
            else:
                weights = f"np.random.default_rng({number}).uniform(0.5, 1.5, {real.shape})"
        if is_code(path):
            yield Output(path, leaf.dtype, shape, weights)


def _specs(subject: Subject, backend: Export) -> Iterator[Spec]:
    specs: list[Any] = [part for _, part in walk(input_specs(subject))]
    for spec in (part for part in specs if isinstance(part, paddle.static.InputSpec)):
        used = spec.name not in backend.unused
        yield Spec(
            tuple(None if size is None or size < 0 else size for size in spec.shape),
            dtype_name(spec.dtype),
            used,
            dropped=used and backend.taken is not None and spec.name not in backend.taken,
        )
