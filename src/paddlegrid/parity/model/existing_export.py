"""Holds an export that the user already has against eager of its code and weights."""

import itertools
from typing import Any

import numpy as np

from paddlegrid.parity.backends import export_backend
from paddlegrid.parity.backends.eager import Eager
from paddlegrid.parity.backends.saving import feeds
from paddlegrid.parity.compat.exports import export_order, saved_signature
from paddlegrid.parity.engine.backend import PreparingError
from paddlegrid.parity.engine.errors import Halt, failure_of
from paddlegrid.parity.engine.reference import eager_reference, require_usable
from paddlegrid.parity.engine.subject import Arguments, Subject
from paddlegrid.parity.engine.trial import Trial
from paddlegrid.parity.model.across import built, judge_results, shared_of
from paddlegrid.parity.model.artifacts import Shared
from paddlegrid.parity.model.signatures import Signature
from paddlegrid.schema.cases import Check, ModelCase
from paddlegrid.schema.results import Aspect, Failure, Kind, Stage, Status

#: The name, the dtype and the shape of each input of an export.
Declared = list[tuple[str, str, list[int]]]


def compare_export(trial: Trial, case: ModelCase) -> None:
    with trial.comparing():
        backend, shared = export_backend(trial), shared_of(trial, case.target)
        code = built(trial, case.target, shared)
        try:
            backend.load(case.target.export)
        except PreparingError as failed:
            error, where = failed.outcome.error or failed, failed.outcome.where
            raise Halt(failure_of(error, Status.ERROR, Stage.LOAD, where=where)) from None
        calls = trial.adjustment.chosen(shared.calls)
        fed = fed_calls(trial, calls, Signature.of(code), saved_signature(case.target.export))
        subject = Subject(code, [calls[number - 1] for number in fed], grad=False)
        try:
            reference = eager_reference(Eager(trial), subject, evaluating=True)
            require_usable(reference.outcomes, None, values=not shared.random)
            outcomes = []
            for (number, arrays), eager in zip(fed.items(), reference.outcomes, strict=True):
                eager.title = f"call {number}"
                backend.enter_call(number)
                outcomes.append(backend.feed(arrays))
            judge_results(trial, reference, shared, outcomes, trial.mode)
        finally:
            subject.state.restore()


def export_feeds(
    trial: Trial, case: ModelCase, shared: Shared, calls: list[Arguments]
) -> list[dict[str, Any]]:
    """The arrays that the export of this check is fed in each call, by the names of its inputs."""
    if case.check is Check.SAVED_MODEL:
        return [dict(zip(shared.names, call.args, strict=True)) for call in calls]
    if case.check is Check.EXPORT_AGREES:
        signature = Signature.of(built(trial, case.target, shared))
        declared = saved_signature(case.target.export)
        return list(fed_calls(trial, calls, signature, declared).values())
    return list(map(feeds, calls))


def fed_calls(
    trial: Trial, calls: list[Arguments], signature: Signature, declared: Declared
) -> dict[int, dict[str, Any]]:
    """The export's inputs for each call that it can take, by the number of the call."""
    takes = ", ".join(f"{name}={dtype}{shape}" for name, dtype, shape in declared)
    given, fed = signature.describe(calls[0]), {}
    for number, call in enumerate(calls, 1):
        arrays = _arrays(signature.by_name(call))
        if len(arrays) < len(declared) and set(signature.names) <= set(signature.by_name(call)):
            raise Halt(
                Failure(
                    Status.MISMATCH,
                    Stage.LOAD,
                    Kind.STRUCTURE,
                    f"the export takes {len(declared)}, and the code {len(arrays)}",
                    Aspect.ARGUMENT,
                    path="inputs",
                    where="inputs",
                    sides=(("eager", given), (str(trial.mode), takes)),
                )
            )
        if (feed := _match(arrays, declared)) is not None:
            fed[number] = feed
    if not fed:
        raise Halt(f"the inputs do not fit the export: it takes {takes}, and they are {given}")
    if left_out := [str(number) for number in range(1, len(calls) + 1) if number not in fed]:
        trial.note(f"left out call {', '.join(left_out)}: the export takes only {takes}")
    return fed


def _arrays(arguments: dict[str, Any]) -> list[tuple[str, Any]]:
    """In the order of an export, each with its key or its parameter. One in a list has no name."""
    names = {}
    pending = list(arguments.items())
    for name, value in pending:
        names[id(value)] = name
        if isinstance(value, dict):
            pending += value.items()
        elif isinstance(value, tuple | list):
            pending += [("", item) for item in value]
    leaves = export_order(list(arguments.values()))
    return [(names[id(leaf)], leaf) for leaf in leaves if isinstance(leaf, np.ndarray)]


def _match(arrays: list[tuple[str, Any]], declared: Declared) -> dict[str, Any] | None:
    """By name where a name fits, and the rest in order. An export drops the inputs it never uses.

    `None` unless there is exactly one way to feed it.
    """
    names, wanted = [name for name, _ in arrays], [name for name, _, _ in declared]
    named = {name: array for name, array in arrays if name in wanted and names.count(name) == 1}
    rest = [array for name, array in arrays if name not in named]
    unnamed = [name for name in wanted if name not in named]
    choices = itertools.combinations(rest, len(unnamed))
    feeds = (named | dict(zip(unnamed, chosen, strict=True)) for chosen in choices)
    fitting = (f for f in feeds if all(_fits(f[name], *spec) for name, *spec in declared))
    ways = list(itertools.islice(fitting, 2))
    return {name: ways[0][name].copy() for name in wanted} if len(ways) == 1 else None


def _fits(array: Any, dtype: Any, shape: Any) -> bool:
    sizes = zip(shape, array.shape, strict=False)
    same_kind = array.dtype.name == dtype and array.ndim == len(shape)
    return same_kind and all(size < 0 or size == actual for size, actual in sizes)
