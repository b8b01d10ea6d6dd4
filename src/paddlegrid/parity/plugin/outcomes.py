"""Turns what pytest says of a test into the failures of its cell."""

import doctest
import linecache
import re
import traceback
from typing import NamedTuple

import pytest

from paddlegrid.parity.compat.errors import (
    original_of,
    raised_in_paddle,
    summarize,
    trace,
    users_frame,
)
from paddlegrid.parity.engine.errors import Halt, NotApplicableError, failure_of
from paddlegrid.parity.engine.trial import Trial
from paddlegrid.parity.plugin.upstream import STAND_INS
from paddlegrid.schema.results import Failure, Kind, Stage, Status


class Phase(NamedTuple):
    """A test's set-up, call or teardown, or one of its subtests."""

    report: pytest.TestReport
    error: BaseException | None


class ComparisonsFailedError(AssertionError):
    """Shows pytest that `parity` has found something, so that an `xfail` mark can apply."""


def add_outcomes(trial: Trial, phases: list[Phase], *, compares: bool) -> None:
    """With `parity`, the mode runs only inside a comparison. It is not to blame for the rest."""
    calls = [report for report, _ in phases if report.when == "call"]
    for report, error in phases:
        is_subtest = report.when == "call" and report is not calls[-1]
        expected = getattr(report, "wasxfail", None)
        if isinstance(error, NotApplicableError):
            trial.comparisons, trial.inapplicable = trial.comparisons + 1, trial.inapplicable + 1
        elif isinstance(error, Halt):
            trial.halt(error)
        elif report.failed and not isinstance(error, ComparisonsFailedError):
            trial.fail(_failure(report, error, blames_mode=not compares and report.when != "setup"))
        elif report.skipped and not is_subtest:
            reason = str(error or "") or "the test ruled itself out"
            if expected is not None:
                reason = f"xfail: {expected or 'it fails, as its author expects'}"
                trial.update(status=Status.SKIPPED, failures=[])
            trial.halt(Halt(reason, Status.SKIPPED))
        elif report.passed and expected is not None:
            trial.note("xpass: it is marked xfail, and passed")
    if not (calls or trial.draft.failures or trial.ruled_out or trial.inapplicable):
        trial.halt(Halt("a setting or a plugin of the project's kept the test from running here"))


def _failure(
    report: pytest.TestReport, error: BaseException | None, *, blames_mode: bool
) -> Failure:
    if error is None or _raised_by(error) == "addUnexpectedSuccess":
        is_xpass = error or str(report.longrepr).startswith("[XPASS")
        problem = "it is marked as an expected failure, and passed" if is_xpass else report.longrepr
        return Failure(
            Status.MISMATCH, Stage.TEST, Kind.ASSERTION, f"the test fails: {problem}"[:400]
        )
    if isinstance(error, SystemExit):
        problem = f"exited with code {error.code or 0} in the test"
        return Failure(Status.CRASH, Stage.TEST, Kind.SIGNAL, problem, output=trace(error))
    if _raised_by(error) == "timeout_sigalrm":
        return Failure(
            Status.TIMEOUT, Stage.TEST, Kind.TIMEOUT, str(error), frame=users_frame(error)
        )
    if lack := _lack(error):
        return Failure(Status.INCONCLUSIVE, Stage.EAGER, Kind.UNJUDGED, lack)
    if isinstance(error, pytest.fail.Exception | doctest.DocTestFailure) or (
        isinstance(error, AssertionError) and not raised_in_paddle(error)
    ):
        return _failed_assertion(error)
    if (hint := lacks_package(error)) or not blames_mode:
        return failure_of(
            error, Status.INCONCLUSIVE, Stage.TEST, "the test itself raises", remarks=hint
        )
    return failure_of(error, Status.ERROR, Stage.TEST)


def _raised_by(error: BaseException) -> str:
    """The function of pytest's or a plugin's that called `pytest.fail`."""
    names = [frame.f_code.co_name for frame, _ in traceback.walk_tb(error.__traceback__)]
    return names[-2] if isinstance(error, pytest.fail.Exception) and len(names) > 1 else ""


def _lack(error: BaseException) -> str:
    """What pytest would need to run the test at all."""
    if isinstance(error, pytest.FixtureLookupError):
        return f"there is no fixture named {error.argname!r}"
    if _raised_by(error) == "async_fail":
        return "an async test needs a plugin, such as --with pytest-asyncio"
    return ""


def lacks_package(error: BaseException) -> tuple[str, ...]:
    """A remark, if the user's code imports something that is absent and no part of Paddle."""
    error = original_of(error)
    if isinstance(error, ImportError) and error.name and not raised_in_paddle(error):
        package = error.name.partition(".")[0]
        if error.name.rpartition(".")[2] in STAND_INS and not isinstance(
            error, ModuleNotFoundError
        ):
            return (f"paddlegrid supplies its own {error.name}, which may lack what Paddle's has",)
        if package != "paddle":
            return (f"{package} is no part of Paddle: --with adds a package",)
    return ()


def _failed_assertion(error: BaseException) -> Failure:
    """The failed line with the values of its names, as pytest's rewriting would have shown."""
    frame, number = list(traceback.walk_tb(error.__traceback__))[-1]
    line = linecache.getline(frame.f_code.co_filename, number).strip()
    line = re.sub(r"^[^#\"']*: (?=assert\b)", "", line)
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
