"""One comparison: a subject in eager, then in the trial's mode."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

from paddlegrid.parity.backends import backend_for
from paddlegrid.parity.backends.eager import Eager
from paddlegrid.parity.engine.errors import Halt, NotApplicableError
from paddlegrid.parity.engine.judge import Judge
from paddlegrid.parity.engine.reference import (
    Raises,
    eager_reference,
    eager_run,
    require_usable,
    unexpected_results,
)
from paddlegrid.parity.engine.snapshots import snapshot
from paddlegrid.parity.engine.subject import Step, Subject
from paddlegrid.parity.engine.tolerance import Tolerance
from paddlegrid.parity.engine.trial import Trial
from paddlegrid.parity.engine.values import is_tensor
from paddlegrid.parity.other_release import compare_with_release
from paddlegrid.parity.recording.comparisons import Seen, record
from paddlegrid.parity.tracing.subjects import trace_subject
from paddlegrid.schema.modes import Mode
from paddlegrid.schema.results import Aspect, Failure, Stage
from paddlegrid.schema.tolerances import GENERATED_SHARE


def compare(
    trial: Trial,
    code: Any,
    steps: Sequence[Step],
    *,
    grad: bool = True,
    rtol: float | None = None,
    atol: float | None = None,
    expected: Sequence[Any] | None = None,
    raises: Raises = None,
    input_spec: Any = None,
    random: bool = False,
    deep: bool = False,
) -> None:
    """Adds what it finds to the trial. The options are those of `parity`.

    `expected` has one value for each call. `deep` is for a part of a model that is being trained.
    """
    spec = trial.mode.spec
    traces = trial.mode is Mode.EAGER and not trial.adjustment.reference
    grad = grad and not random and (traces or Aspect.GRADIENT in spec.compares)
    subject = Subject(code, steps, grad, input_spec)
    if expected is not None and len(expected) != len(subject.calls):
        raise TypeError("with calls=, expected= is a list with one value for each call")
    if trial.adjustment.reference:
        compare_with_release(trial, subject, Path(trial.adjustment.reference))
        return
    if random:
        trial.note("random: only dtypes and shapes were compared")
    # Other kernels round in another way, and a deep model magnifies that.
    deep |= trial.is_loose and spec.exports and any(subject.named("parameter"))
    tolerance = Tolerance(trial.is_loose, rtol, atol, deep=deep, values=not random)
    if trial.is_generated:
        tolerance = replace(tolerance, share=GENERATED_SHARE, deep=True)
    if traces:
        deep = any(subject.named("parameter"))
        run = eager_run(Eager(trial), subject, evaluating=False)
        trace_subject(trial, subject, run, replace(tolerance, deep=deep), bool(raises))
        return
    if trial.rehearses:
        _rehearse(trial, subject, trial.rehearses)
        return
    seen, worst = Seen(subject), trial.draft.failures[:1]
    with trial.comparing(), ExitStack() as stack:
        stack.callback(subject.state.restore)
        backend = seen.backend = backend_for(trial)
        backend.admit(subject)
        eager = eager_reference(Eager(trial), subject, evaluating=spec.exports)
        seen.eager = eager.outcomes
        require_usable(eager.outcomes, raises, values=not random)
        tensors = (is_tensor(leaf) for outcome in eager.outcomes for _, leaf in outcome.exported())
        if spec.exports and not raises and not any(tensors):
            raise NotApplicableError("an export returns tensors only")
        # An export is in eval mode, where a layer may rightly give another value than expected.
        if expected is not None and not (spec.exports and subject.state.layers):
            wanted = list(map(snapshot, expected))
            failures, seen.difference = unexpected_results(eager, wanted, tolerance)
            trial.fail(*failures)
        subject.reset(evaluating=spec.exports)
        seen.outcomes = backend.run(subject, eager.outcomes)
        judge = Judge(eager, tolerance, spec.compares, trial.mode)
        trial.judge(judge, seen.outcomes)
        seen.difference = seen.difference or judge.first
    if trial.records and trial.draft.failures[:1] != worst:
        trial.update(comparison=record(seen, trial.draft.failures[0]))


def _rehearse(trial: Trial, subject: Subject, death: Failure) -> None:
    """Writes down the comparison in which a process died, and ends the test. No mode runs."""
    trial.comparisons += 1
    if trial.comparisons != death.comparison:
        return
    seen = Seen(subject, backend := backend_for(trial))
    if death.stage is not Stage.EAGER:
        exports = trial.mode.spec.exports
        seen.eager = eager_reference(Eager(trial), subject, evaluating=exports).outcomes
        subject.state.restore()
        # What comes next gives eager odd inputs, and may itself be the death of the process.
        trial.update(comparison=record(seen, death))
        backend.rehearse(subject)
        subject.state.restore()
    trial.update(comparison=record(seen, death))
    raise Halt("it was only rehearsed")
