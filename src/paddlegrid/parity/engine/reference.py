"""Eager as the reference: runs it, and makes sure that it gives something to compare with."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import msgspec
import numpy as np

from paddlegrid.parity.engine.backend import Backend
from paddlegrid.parity.engine.differences import Difference
from paddlegrid.parity.engine.errors import Halt, failure_of
from paddlegrid.parity.engine.judge import Judge, Reference
from paddlegrid.parity.engine.noise import Nudge, growing_noise
from paddlegrid.parity.engine.outcomes import Outcome
from paddlegrid.parity.engine.subject import Subject
from paddlegrid.parity.engine.tolerance import Tolerance
from paddlegrid.parity.engine.values import Array, Group, Other, is_number, leaves
from paddlegrid.schema.recipes import SEED
from paddlegrid.schema.results import Aspect, Failure, Kind, Stage, Status
from paddlegrid.schema.tolerances import GRADIENT_FACTOR

Raises = type[BaseException] | tuple[type[BaseException], ...] | None
#: Runs the subject under a seed, after a nudge if there is one. `None` if nothing can be nudged.
EagerRun = Callable[[int, Nudge | None], list[Outcome] | None]


def reference_of(run: EagerRun) -> Reference:
    outcomes = run(SEED, None) or []
    return Reference(
        outcomes,
        noise=lambda: growing_noise(outcomes, partial(run, SEED)),
        again=lambda seed: run(seed, None) or [],
    )


def eager_reference(eager: Backend, subject: Subject, *, evaluating: bool) -> Reference:
    """The subject is left as its last run left it."""
    return reference_of(eager_run(eager, subject, evaluating=evaluating))


def eager_run(eager: Backend, subject: Subject, *, evaluating: bool) -> EagerRun:
    def run(seed: int, nudge: Nudge | None) -> list[Outcome] | None:
        subject.reset(seed, evaluating=evaluating)
        steps = subject.nudged(nudge) if nudge else subject.steps
        return eager.run(subject, [], steps) if steps else None

    return run


def require_usable(outcomes: list[Outcome], raises: Raises, *, values: bool) -> None:
    """Halts unless eager gave something that a mode could get wrong."""
    for call, outcome in enumerate(outcomes, 1):
        if outcome.error and not (raises and isinstance(outcome.error, raises)):
            part = "" if not outcome.returned else "'s backward pass (grad=False leaves it out)"
            fields = {"call": call, "where": outcome.title or f"call {call}"}
            problem = f"eager{part} raises"
            raise Halt(
                failure_of(outcome.error, Status.INCONCLUSIVE, Stage.EAGER, problem, **fields)
            )
    if raises:
        if not any(outcome.error for outcome in outcomes):
            problem = "eager itself does not raise what the test expects"
            raise Halt(Failure(Status.MISMATCH, Stage.EAGER, Kind.RAISED, problem, path="eager"))
        return
    found = [leaf for outcome in outcomes for _, leaf in leaves(outcome.result)]
    for leaf in found:
        if isinstance(leaf, Other) and leaf.opaque:
            raise Halt(f"cannot compare the {leaf.text} in eager's result")
    if not any(outcome.changed for outcome in outcomes):
        if all(leaf is None for leaf in found):
            raise Halt("eager returns nothing and changes nothing")
        if values and is_all_nan(outcomes):
            raise Halt("eager's result is all NaN")


def is_all_nan(outcomes: list[Outcome]) -> bool:
    found = (leaf for outcome in outcomes for _, leaf in leaves(outcome.result))
    return all(leaf is None or _all_nan(leaf) for leaf in found)


def _all_nan(leaf: Any) -> bool:
    data = np.asarray(leaf.data if isinstance(leaf, Array) else leaf)
    return data.dtype.kind in "fc" and data.size > 0 and bool(np.isnan(data).all())


def unexpected_results(
    eager: Reference, expected: Sequence[Any], tolerance: Tolerance
) -> tuple[list[Failure], Difference | None]:
    """Holds eager itself against one snapshot for each call, computed in some other way.

    Also gives what is behind the first failure.
    """
    wanted = [
        Outcome({Aspect.RESULT: {"result": _like(value, one.result)}}) if one.error is None else one
        for one, value in zip(eager.outcomes, expected, strict=True)
    ]
    tolerance = replace(tolerance, factor=GRADIENT_FACTOR, dtypes=False, deep=False)
    judge = Judge(
        Reference(wanted, eager.noise, name="expected"), tolerance, [Aspect.RESULT], "eager"
    )
    failures = [
        msgspec.structs.replace(
            failure,
            stage=Stage.EAGER,
            path=f"eager, {failure.path}",
            where=f"eager itself is not as expected: {failure.where}",
        )
        for failure in judge.failures(eager.outcomes)
    ]
    return failures, judge.first


def _like(expected: Any, result: Any) -> Any:
    """Lets a list, a number or an array stand for a tensor."""
    if isinstance(result, Array) and (is_number(expected) or isinstance(expected, Array | Group)):
        data = np.asarray(_nested(expected))
        return Array(data, str(data.dtype))
    if isinstance(result, Group) and isinstance(expected, Group):
        parts = {key: _like(part, result.parts.get(key)) for key, part in expected.parts.items()}
        return replace(expected, parts=parts)
    return expected


def _nested(value: Any) -> Any:
    if isinstance(value, Group):
        return [_nested(part) for part in value.parts.values()]
    return value.data if isinstance(value, Array) else value
