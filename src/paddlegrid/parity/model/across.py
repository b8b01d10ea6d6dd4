"""Comparisons across releases: eager with eager, and one release's export in another.

The session has the other releases do their part. A case only asks for what they left.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from paddlegrid.parity.backends import export_backend
from paddlegrid.parity.backends.eager import Eager
from paddlegrid.parity.backends.saving import feeds
from paddlegrid.parity.engine.differences import Noise
from paddlegrid.parity.engine.errors import Halt, NotApplicableError, failure_of
from paddlegrid.parity.engine.judge import Judge, Reference
from paddlegrid.parity.engine.outcomes import Outcome
from paddlegrid.parity.engine.subject import Subject
from paddlegrid.parity.engine.tolerance import Tolerance
from paddlegrid.parity.engine.trial import Trial
from paddlegrid.parity.engine.values import Array, leaves
from paddlegrid.parity.model.artifacts import (
    EXPORT,
    OUTCOMES,
    RESULTS,
    Shared,
    shared_file,
    trainer_file,
)
from paddlegrid.parity.model.building import build, put_weights
from paddlegrid.parity.model.signatures import Signature
from paddlegrid.parity.portable import fetch
from paddlegrid.schema.cases import Check, ModelCase, PeerArtifacts, Target
from paddlegrid.schema.events import ArtifactsWanted
from paddlegrid.schema.job import current_job
from paddlegrid.schema.results import Stage, Status
from paddlegrid.system.channel import ask


def _artifacts(
    trial: Trial, target: Target, release: str = "", *, export: bool = True, noise: bool = False
) -> PeerArtifacts | None:
    """With no release, those of the reference: the first release that runs the model."""
    trial.enter(Stage.TEST, f"while {release or 'the first release'} ran the model")
    answer = ask(trial.tell, lambda file: ArtifactsWanted(file, target, release, export, noise))
    return answer.artifacts


def _reference(trial: Trial, target: Target) -> PeerArtifacts:
    if (reference := _artifacts(trial, target)) is None:
        raise Halt("this run has no release to make the reference", Status.SKIPPED)
    return reference


def shared_of(trial: Trial, target: Target) -> Shared:
    """The common weights and inputs."""
    return _shared_in(_reference(trial, target))


def _shared_in(reference: PeerArtifacts) -> Shared:
    if reference.error:
        raise Halt(f"no release runs the model: {reference.error}")
    shared: Shared = fetch(shared_file(reference.folder))
    return shared


def built(
    trial: Trial, target: Target, shared: Shared, status: Status = Status.INCONCLUSIVE
) -> Any:
    """The model in this release, with the common weights."""
    return built_with_module(trial, target, shared, status)[0]


def built_with_module(
    trial: Trial, target: Target, shared: Shared, status: Status = Status.INCONCLUSIVE
) -> tuple[Any, Any]:
    trial.enter(Stage.EAGER, "while building the model")
    try:
        code, module = build(target)
        put_weights(code, shared.weights)
    except Exception as error:
        problem = "this release cannot build the model:"
        raise Halt(failure_of(error, status, Stage.EAGER, problem)) from None
    return code, module


def release_that_trains(trial: Trial, target: Target) -> str:
    """Empty if none is known."""
    file = trainer_file(_reference(trial, target).folder)
    return file.read_text() if file.exists() else ""


def require_meaning(shared: Shared) -> None:
    if shared.degenerate_reason:
        raise Halt(f"{shared.degenerate_reason}; give real weights or inputs")


def _peer(trial: Trial, case: ModelCase) -> PeerArtifacts:
    export = case.check is not Check.EAGER_AGREES
    if (peer := _artifacts(trial, case.target, case.release, export=export)) is None:
        raise Halt(f"{case.release} is not among the releases of this run", Status.SKIPPED)
    if not peer.is_installed:
        raise Halt(peer.error, Status.MISSING)
    if peer.timed_out and (unfinished := peer.error or (export and peer.export_error)):
        trial.note(unfinished)
        raise Halt(f"{case.release} ran out of time, so there is nothing to compare with")
    if peer.error:
        raise Halt(f"{case.release} cannot run the model: {peer.error}", Status.SKIPPED)
    return peer


def compare_eager(trial: Trial, case: ModelCase) -> None:
    with trial.comparing():
        if case.release == current_job().build:
            raise NotApplicableError("a release agrees with itself")
        peer = _peer(trial, case)
        shared = _shared_in(peer)
        code = built(trial, case.target, shared, Status.ERROR)
        subject = Subject(code, shared.calls, grad=False)
        subject.reset(evaluating=True)
        outcomes = Eager(trial).run(subject, [])
        _judge(trial, case, peer, shared, outcomes, (case.release, current_job().paddle))


def open_export(trial: Trial, case: ModelCase) -> None:
    with trial.comparing():
        backend, peer = export_backend(trial), _peer(trial, case)
        if peer.export_error:
            reason = f"{case.release} cannot export the model: {peer.export_error}"
            raise Halt(reason, Status.SKIPPED)
        shared = _shared_in(peer)
        calls = [feeds(call) for call in shared.calls]
        outcomes = backend.run_saved(str(Path(peer.folder, EXPORT)), calls)
        _judge(trial, case, peer, shared, outcomes, (f"eager on {case.release}", trial.mode))


def open_saved_model(trial: Trial, case: ModelCase) -> None:
    """A user's export has no eager. The first release that runs it is the reference."""
    with trial.comparing():
        backend, peer = export_backend(trial), _reference(trial, case.target)
        if peer.error:
            # With no inputs to call it on, only a failure to open the model is this release's.
            (outcome,) = backend.run_saved(case.target.name, [{}])
            if outcome.error and outcome.stage is Stage.LOAD:
                raise Halt(failure_of(outcome.error, Status.ERROR, Stage.LOAD, where=outcome.where))
        shared = _shared_in(peer)
        calls = [dict(zip(shared.names, call.args, strict=True)) for call in shared.calls]
        reference = f"{peer.mode} on {peer.release}"
        trial.note(f"there is no eager: the reference is {reference}")
        if shared.names and not case.target.inputs:
            given = Signature.of_saved(shared.names).describe(shared.calls[0])
            trial.note(f"the inputs are made up, the first being {given}: --input gives your own")
        outcomes = backend.run_saved(case.target.name, calls)
        _judge(trial, case, peer, shared, outcomes, (reference, trial.mode))


def _judge(
    trial: Trial,
    case: ModelCase,
    peer: PeerArtifacts,
    shared: Shared,
    outcomes: list[Outcome],
    sides: tuple[str, str],
) -> None:
    def noise() -> Iterator[list[Noise]]:
        """The judge asks for it only if the sides differ. Without it, a difference stands."""
        _artifacts(trial, case.target, case.release, export=False, noise=True)
        if (file := Path(peer.folder, RESULTS)).exists():
            yield fetch(file)[1]
        else:
            trial.note(f"{peer.release} failed on inputs that were moved to measure its noise")

    reference = Reference(fetch(Path(peer.folder, OUTCOMES)), noise, name=sides[0])
    judge_results(trial, reference, shared, outcomes, sides[1])


def judge_results(
    trial: Trial, reference: Reference, shared: Shared, outcomes: list[Outcome], name: str
) -> None:
    """For two sides that may come from different releases. `name` is that of the outcomes."""
    tolerance = Tolerance(loose=True, deep=True, values=not shared.random)
    trial.judge(Judge(reference, tolerance, trial.mode.spec.compares, name), outcomes)
    if trial.draft.failures:
        return
    if shared.random:
        raise Halt("the model draws random numbers even in eval mode")
    found = [leaf for outcome in reference.outcomes for _, leaf in leaves(outcome.result)]
    if not any(isinstance(leaf, Array) for leaf in found):
        raise Halt("the model returns no tensor")
    require_meaning(shared)
