"""Runs one collected test in one mode, in the process that is there to be lost."""

import linecache
import re
import traceback
import unittest
import warnings
from collections import Counter
from contextlib import nullcontext

import pytest
from _pytest.runner import runtestprotocol

from paddlegrid.parity.compat.errors import (
    raised_in_conversion,
    raised_in_paddle,
    summarize,
    trace,
    users_frame,
)
from paddlegrid.parity.compat.evidence import Evidence
from paddlegrid.parity.compat.settings import seed_everything, through_translator
from paddlegrid.parity.engine.errors import Halt, NotApplicableError, failure_of
from paddlegrid.parity.engine.trial import Trial
from paddlegrid.parity.plugin.collection import uses_parity
from paddlegrid.parity.plugin.fixture import TRIAL
from paddlegrid.schema.job import current_job
from paddlegrid.schema.modes import Mode
from paddlegrid.schema.results import Failure, Kind, Stage, Status

#: What the running test raised, with the phase: "setup", "call" or "teardown".
RAISED = pytest.StashKey[list[tuple[str, BaseException]]]()
_SKIPS = (pytest.skip.Exception, pytest.xfail.Exception, unittest.SkipTest)


def run_test(item: pytest.Item, trial: Trial) -> None:
    """Adds what it finds to the trial."""
    if item.get_closest_marker("gpu") and current_job().device != "gpu":
        trial.halt(Halt("needs a GPU", Status.SKIPPED))
        return
    item.config.stash[TRIAL] = trial
    errors = item.config.stash[RAISED] = []
    compares, evidence = uses_parity(item), Evidence()
    if not compares:
        # It holds for a test that crashes, too.
        evidence.on_first = lambda: trial.update(only_eager=_is_eager(item, trial.mode, evidence))
        evidence.on_first()
    # The cell words the failure itself, and pytest's text would be thrown away.
    vars(item)["repr_failure"] = lambda *_, **__: ""
    seed_everything()
    with (
        warnings.catch_warnings(),
        through_translator(trial.ir if trial.mode is Mode.STATIC else ""),
        nullcontext() if compares else trial.watching(evidence),
    ):
        runtestprotocol(item, log=False, nextitem=None)
    for when, error in errors:
        _add_error(trial, error, blames_mode=not compares and when != "setup")
        # `to_static` and `jit.save` may refuse the code before anything is converted.
        if raised_in_conversion(error) and trial.mode.front_end:
            trial.draft.only_eager = False
    if not compares:
        _weigh_evidence(trial, evidence)
    elif not (trial.comparisons or errors or trial.draft.failures or trial.ruled_out):
        trial.halt(Halt("the test never called parity"))


def _add_error(trial: Trial, error: BaseException, *, blames_mode: bool) -> None:
    """With `parity`, the mode runs only inside a comparison. It is not to blame for the rest."""
    if isinstance(error, NotApplicableError):
        trial.comparisons, trial.inapplicable = trial.comparisons + 1, trial.inapplicable + 1
    elif isinstance(error, Halt):
        trial.halt(error)
    elif isinstance(error, _SKIPS):
        trial.halt(Halt(str(error) or "the test ruled itself out", Status.SKIPPED))
    elif isinstance(error, pytest.FixtureLookupError):
        trial.halt(Halt(f"there is no fixture named {error.argname!r}"))
    elif isinstance(error, SystemExit):
        problem = f"exited with code {error.code or 0} in the test"
        trial.fail(Failure(Status.CRASH, Stage.TEST, Kind.SIGNAL, problem, output=trace(error)))
    elif isinstance(error, pytest.fail.Exception) or (
        isinstance(error, AssertionError) and not raised_in_paddle(error)
    ):
        trial.fail(_failed_assertion(error))
    elif blames_mode:
        trial.fail(failure_of(error, Status.ERROR, Stage.TEST))
    else:
        trial.fail(failure_of(error, Status.INCONCLUSIVE, Stage.TEST, "the test itself raises"))


def _failed_assertion(error: BaseException) -> Failure:
    """The failed line with the values of its names, as pytest's rewriting would have shown."""
    frame, number = list(traceback.walk_tb(error.__traceback__))[-1]
    line = linecache.getline(frame.f_code.co_filename, number).strip()
    remarks: list[str] = []
    if line.startswith("assert"):
        names = (name for name in re.findall(r"[^\W\d]\w*", line) if name in frame.f_locals)
        remarks += str(error).splitlines()
        remarks += {f"{n} = {' '.join(repr(frame.f_locals[n]).split())[:300]}": n for n in names}
    own = users_frame(error)
    return Failure(
        Status.MISMATCH,
        Stage.TEST,
        Kind.ASSERTION,
        f"the test's assertion fails: {line if line.startswith('assert') else summarize(error)}",
        path=linecache.getline(own.file, own.line).strip() if own else "",
        frame=own,
        remarks=tuple(remarks),
        output=trace(error),
    )


def _is_eager(item: pytest.Item, mode: Mode, evidence: Evidence) -> bool:
    mark = item.get_closest_marker("modes")
    if mode is Mode.EAGER and mark and mode in mark.args:
        return True
    # A Program may fail as it is built, so in `static` only a test that passes can tell.
    return mode is not Mode.STATIC and not evidence.calls


def _weigh_evidence(trial: Trial, evidence: Evidence) -> None:
    """Settles the cell of a test that converts by itself, or does not."""
    mode, calls = trial.mode, evidence.calls
    if trial.ruled_out and not trial.draft.failures:
        trial.draft.only_eager &= mode is Mode.EAGER
        return
    if mode is Mode.STATIC and not trial.draft.failures:
        trial.draft.only_eager = not evidence.programs
    if trial.draft.only_eager or trial.draft.failures:
        return
    asked = [call for call in calls if call.front_end == mode.front_end]
    graphs = sum((call.graphs for call in calls), Counter[str]())
    own, foreign = ("pir", "legacy") if trial.ir == "pir" else ("legacy", "pir")
    reason = ""
    if mode is not Mode.STATIC and not asked:
        reason = f"the test chose {calls[0].front_end} itself, so {mode} did not run"
    elif graphs[foreign] and not graphs[own]:
        reason = f"the test switched to the {foreign} IR itself"
    elif mode.spec.options.get("cinn") and not graphs["cinn"]:
        reason = "the test converts nothing with the CINN backend"
    if reason:
        trial.halt(Halt(reason, Status.SKIPPED))
    else:
        trial.draft.graphs = [call.graph_count for call in asked if call.runs]
        trial.fell_back = any(call.fell_back for call in asked)
