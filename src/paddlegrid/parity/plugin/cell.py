"""A pytest plugin: runs one collected test in one mode, in the process that is there to be lost."""

import warnings
from collections import Counter
from collections.abc import Generator
from contextlib import ExitStack
from dataclasses import dataclass, field

import pluggy
import pytest
from _pytest.runner import runtestprotocol

from paddlegrid.parity.compat.errors import raised_in_conversion
from paddlegrid.parity.compat.evidence import Evidence
from paddlegrid.parity.compat.settings import conversion, seed_everything, through_translator
from paddlegrid.parity.engine.errors import Halt
from paddlegrid.parity.engine.trial import Trial
from paddlegrid.parity.in_process import cell_trials
from paddlegrid.parity.plugin.items import asks_for_eager, lacks_gpu, uses_parity
from paddlegrid.parity.plugin.outcomes import ComparisonsFailedError, Phase, add_outcomes
from paddlegrid.parity.plugin.traces import ended
from paddlegrid.parity.tracing.plain_tests import Watch
from paddlegrid.schema.cases import CollectedTest
from paddlegrid.schema.job import current_job
from paddlegrid.schema.messages import chose_note
from paddlegrid.schema.modes import Mode
from paddlegrid.schema.results import Result, Status
from paddlegrid.schema.traces import pack


@dataclass
class _Running:
    trial: Trial
    watch: Watch
    phases: list[Phase] = field(default_factory=list)


_RUNNING = pytest.StashKey[_Running]()


def run_test(
    item: pytest.Item, trial: Trial, protocol: pluggy.HookCaller, case: CollectedTest
) -> None:
    """Adds what it finds to the trial. `protocol` runs a test, with the project's own plugins."""
    trial.deaths = case.deaths
    _run(item, trial, protocol, case.unconverted)
    if trial.mode is Mode.EAGER or trial.draft.only_eager:
        result = trial.result()
        if item.get_closest_marker("xfail") and result.failures:
            # A strict mark that is meant for some mode says nothing of eager.
            result = Result(Status.PASS)
        trace = ended(trial.tracer.trace(), result)
        trial.draft.trace = pack(trace) if result.applies or trace.observations else ""


def _run(item: pytest.Item, trial: Trial, protocol: pluggy.HookCaller, unconverted: bool) -> None:
    if lacks_gpu(item, current_job().device):
        trial.halt(Halt("needs a GPU", Status.SKIPPED))
        return
    running = item.stash[_RUNNING] = _Running(trial, Watch(trial.tracer))
    compares, evidence = uses_parity(item), Evidence()

    def on_front_end() -> None:
        running.watch.stop()
        if unconverted:
            raise Halt("the test converts even with to_static switched off", Status.SKIPPED)
        _note_front_ends(item, trial, evidence)

    # The cell words the failure itself, and pytest's text would be thrown away.
    vars(item)["repr_failure"] = lambda *_, **__: ""
    seed_everything()
    with ExitStack() as stack:
        stack.enter_context(warnings.catch_warnings())
        stack.enter_context(through_translator(trial.ir if trial.mode is Mode.STATIC else ""))
        if compares:
            trial.records = True
            cell_trials.append(trial)
            stack.callback(cell_trials.pop)
        else:
            # It holds for a test that crashes, too.
            _note_front_ends(item, trial, evidence)
            evidence.on_front_end = on_front_end
            running.watch.start()
            stack.callback(running.watch.stop)
            if unconverted:
                stack.enter_context(conversion(False))
            stack.enter_context(trial.watching(evidence))
        protocol(item=item, nextitem=None)
    # A process that runs many cases must not keep their tracebacks.
    del item.stash[_RUNNING]
    add_outcomes(trial, running.phases, compares=compares)
    errors = [error for _, error in running.phases if error]
    if compares:
        if not (trial.comparisons or trial.draft.failures or trial.ruled_out):
            trial.halt(Halt("the test never called parity"))
        return
    # `to_static` and `jit.save` may refuse the code before anything is converted.
    if any(map(raised_in_conversion, errors)) and trial.mode.front_end:
        trial.draft.only_eager = False
        if not any(call.raised for call in evidence.calls):
            trial.draft.chose = ""
    # A skip may depend on the mode, and so says nothing of whether the test converts.
    is_xfail = any(hasattr(report, "wasxfail") for report, _ in running.phases)
    if trial.ruled_out and not (trial.draft.failures or is_xfail):
        trial.draft.only_eager &= trial.mode is Mode.EAGER
    _weigh_evidence(trial, evidence)


@pytest.hookimpl(trylast=True)
def pytest_runtest_protocol(item: pytest.Item) -> bool:
    runtestprotocol(item, log=False, nextitem=None)
    return True


@pytest.hookimpl(wrapper=True, trylast=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, None, None]:
    with item.stash[_RUNNING].watch.calling(getattr(item, "function", None)):
        yield
    if item.stash[_RUNNING].trial.draft.failures and item.get_closest_marker("xfail"):
        raise ComparisonsFailedError


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(
    item: pytest.Item, call: pytest.CallInfo[None]
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    # unittest's failures reach `call` only inside this hook. Later hooks may change the report.
    report = yield
    item.stash[_RUNNING].phases.append(Phase(report, call.excinfo.value if call.excinfo else None))
    return report


def _note_front_ends(item: pytest.Item, trial: Trial, evidence: Evidence) -> None:
    mode, used = trial.mode, [call.front_end for call in evidence.calls]
    is_marked_eager = mode is Mode.EAGER and asks_for_eager(item)
    # A Program may fail as it is built, so in `static` only a test that passes can tell.
    only_eager = is_marked_eager or (mode is not Mode.STATIC and not used)
    chose = used[0] if used and mode is not Mode.STATIC and mode.front_end not in used else ""
    trial.update(only_eager=only_eager, chose=chose)


def _weigh_evidence(trial: Trial, evidence: Evidence) -> None:
    """Settles the cell of a test that converts by itself, or does not."""
    mode, calls, draft = trial.mode, evidence.calls, trial.draft
    if trial.ruled_out and not draft.failures:
        return
    if mode is Mode.STATIC and not draft.failures:
        draft.only_eager = not evidence.programs
    if draft.only_eager:
        return
    graphs = sum((call.graphs for call in calls), Counter[str]())
    own, foreign = ("pir", "legacy") if trial.ir == "pir" else ("legacy", "pir")
    reason = ""
    if draft.chose:
        reason = chose_note(draft.chose, mode)
    elif graphs[foreign] and not graphs[own]:
        reason = f"the test switched to the {foreign} IR itself"
    elif mode.spec.options.get("cinn") and not graphs["cinn"] and not draft.failures:
        reason = "the test converts nothing with the CINN backend"
    if reason:
        trial.halt(Halt(reason, Status.SKIPPED))
    elif not draft.failures:
        asked = [call for call in calls if call.front_end == mode.front_end]
        draft.graphs = [call.graph_count for call in asked if call.runs]
        trial.fell_back = any(call.fell_back for call in asked)
