"""Comparisons across releases: eager with eager, and one release's export in another."""

from pathlib import Path
from typing import Any

from paddlegrid.exchange import SHARED, TIMEOUT_FACTOR, Exchange, Left
from paddlegrid.job import Target, current_job
from paddlegrid.parity import export, judge, noise
from paddlegrid.parity.check import model
from paddlegrid.parity.check.producer import EXPORT, RESULTS, run_eager, tensors_of
from paddlegrid.parity.compare import Tolerance
from paddlegrid.parity.fixture import Parity
from paddlegrid.parity.running import Outcome
from paddlegrid.parity.verdict import NotApplicableError, Verdict, raised, stage
from paddlegrid.words import Mode, Status


def exchange_for(target: Target) -> Exchange:
    job = current_job()
    return Exchange(Path(job.exchange), job.peers, target, job.timeout * TIMEOUT_FACTOR)


def shared_of(target: Target) -> model.Shared:
    """The common weights and inputs. Raises a verdict if comparing the outputs would be idle."""
    exchange = exchange_for(target)
    stage("while another release made the reference")
    if error := exchange.attempts()[-1][1].error:
        raise Verdict(Status.INCONCLUSIVE, f"no release runs the model: {error}")
    shared: model.Shared = model.fetch(exchange.folder / SHARED)
    return shared


def built(target: Target, shared: model.Shared, status: Status = Status.INCONCLUSIVE) -> Any:
    """The model in this release, with the common weights."""
    stage("while building the model")
    try:
        code, _ = model.build(target)
        model.put_weights(code, shared.weights)
    except Exception as error:
        raise raised(status, "this release cannot build the model: ", error) from None
    return code


def no_doubt(shared: model.Shared) -> None:
    if shared.doubt:
        raise Verdict(Status.INCONCLUSIVE, f"{shared.doubt}; give real weights or inputs")


def _left_by(target: Target, release: str) -> Left:
    if release not in current_job().peers:
        raise Verdict(Status.SKIPPED, f"{release} is not among the releases of this run")
    stage(f"while {release} ran and exported the model")
    left = exchange_for(target).of(release)
    if "error" in current_job().peers[release]:
        raise Verdict(Status.MISSING, left.error)
    if left.error:
        raise Verdict(Status.SKIPPED, f"{release} cannot run the model: {left.error}")
    return left


def _is_own(release: str) -> bool:
    return bool(current_job().peers.get(release, {}).get("own"))


def compare_eager(parity: Parity, target: Target, release: str) -> None:
    with parity.judging():
        if _is_own(release):
            raise NotApplicableError("a release agrees with itself")
        left, shared = _left_by(target, release), shared_of(target)
        code = built(target, shared, Status.ERROR)
        stage("in eager")
        outcomes = run_eager(code, shared.calls)
        judge.check_errors([Outcome() for _ in outcomes], outcomes, Mode.EAGER)
        _judge(parity, shared, left, tensors_of(outcomes), (release, current_job().paddle))


def open_export(parity: Parity, target: Target, release: str) -> None:
    with parity.judging():
        left, shared = _left_by(target, release), shared_of(target)
        if left.export_error:
            raise Verdict(Status.SKIPPED, f"{release} cannot export the model: {left.export_error}")
        calls = [export.feeds(args) for args in shared.calls]
        outcomes = export.run_saved(str(left.folder / EXPORT), calls, parity.mode)
        _judge(parity, shared, left, outcomes, (f"eager on {release}", parity.mode))


def open_saved_model(parity: Parity, target: Target) -> None:
    """A user's export has no eager. The first release that runs it is the reference."""
    with parity.judging():
        release, left = exchange_for(target).attempts()[-1]
        if left.error:
            # With no inputs to call it on, only a failure to open the model is this release's.
            (outcome,) = export.run_saved(target.name, [{}], parity.mode)
            if getattr(outcome.error, "__notes__", None):
                judge.check_errors([Outcome()], [outcome], parity.mode)
        shared = shared_of(target)
        calls = [dict(zip(shared.names, args, strict=True)) for args in shared.calls]
        reference = f"{left.folder.name.rpartition('-')[2]} on {release}"
        parity.note(f"there is no eager: the reference is {reference}")
        _judge(
            parity,
            shared,
            left,
            export.run_saved(target.name, calls, parity.mode),
            (reference, parity.mode),
        )


def _judge(
    parity: Parity,
    shared: model.Shared,
    left: Left,
    outcomes: list[Outcome],
    sides: tuple[str, str],
) -> None:
    reference, noisy = model.fetch(left.folder / RESULTS)
    judge.check_errors(reference, outcomes, parity.mode)
    tolerance = Tolerance(loose=True, values=not shared.random)
    if found := judge.all_differences(reference, outcomes, tolerance, flat=True):
        if judge.all_differences(noisy, outcomes, tolerance, flat=True):
            raise judge.mismatch(found, sides)
        parity.note(noise.allowance(noisy))
    if shared.random:
        raise Verdict(Status.INCONCLUSIVE, "the model draws random numbers even in eval mode")
    if not any(outcome.flat for outcome in reference):
        raise Verdict(Status.INCONCLUSIVE, "the model returns no tensor")
    no_doubt(shared)
    parity.compiled.append(True)
