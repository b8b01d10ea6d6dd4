"""Runs one request: installs its environment, starts pytest, and keeps the run record."""

import os
import sys
import uuid
from collections.abc import Generator, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

from paddlegrid.app.fingerprint import fingerprint, suite_of
from paddlegrid.app.front_run import FrontRun, SessionState
from paddlegrid.app.peers import Exchange, Peers
from paddlegrid.app.progress import RowCount
from paddlegrid.app.resume import KeptCells, kept_cells
from paddlegrid.grid.known.reader import read_known
from paddlegrid.grid.merge import expected_failures
from paddlegrid.grid.records import FrontRecord, Record
from paddlegrid.matrix.gpus import NoGpuError, visible_gpus
from paddlegrid.matrix.installs import installed
from paddlegrid.matrix.launch import Setup
from paddlegrid.matrix.pytest_runs import Launch, run_together
from paddlegrid.matrix.request import Request
from paddlegrid.matrix.variables import paddle_variables
from paddlegrid.matrix.venvs import Venv, scratch_folder
from paddlegrid.schema.errors import InstallError
from paddlegrid.schema.events import Event
from paddlegrid.schema.modes import Mode
from paddlegrid.schema.results import Status
from paddlegrid.system.escape import plain

#: pytest's exit code for arguments that it does not take.
_WRONG_USE = 4
_MODES_IN_TITLE = 3
#: A session that pauses whenever its next pytest runs are ready. See `session_steps`.
Steps = Generator[SessionState, None, bool]


def plan_record(request: Request, out: Path) -> Record:
    """The record of a session that has not run yet: every cell is missing."""
    environment = request.environment
    return Record(
        environment=environment.id,
        device=environment.device,
        paddle=environment.paddle,
        ir=environment.ir,
        variant=environment.variant or ("nightly" if environment.paddle == "nightly" else ""),
        python=environment.python,
        token=uuid.uuid4().hex,
        started=_this_instant(),
        shard=request.shard,
        env=["=".join(pair) for pair in environment.variables],
        rerun=request.rerun,
        setup={
            "paddle": environment.source,
            "with": list(environment.extras),
            "paths": list(request.paths),
            "root": str(request.root),
            "cwd": str(request.cwd),
            "known": str(request.known_place),
        },
        suite=suite_of(request),
        known=read_known(request.known_place),
        opened=request.opened_formats(),
        fronts={modes[0].front: FrontRecord(modes) for modes in request.fronts()},
        folder=out / "junit",
    )


def _this_instant() -> str:
    return datetime.now(UTC).isoformat(timespec="microseconds")


def run_side_by_side(sessions: Mapping[str, Steps]) -> dict[str, bool]:
    """Takes the sessions to their ends, with the pytest runs that they have ready at once.

    An error in one, or Ctrl-C, closes them all. Each then saves its record as far as it has got.
    """
    endings: dict[str, bool] = {}
    with ExitStack() as stack:
        for steps in sessions.values():
            stack.enter_context(closing(steps))
        while True:
            ready = {}
            for name in (name for name in sessions if name not in endings):
                try:
                    ready[name] = next(sessions[name])
                except StopIteration as end:
                    endings[name] = end.value
            if not ready:
                return endings
            _run_ready(ready)


def _run_ready(states: Mapping[str, SessionState]) -> None:
    titles = (_title(name, state) for name, state in states.items())
    with RowCount(", ".join(titles)) as count:
        for state in states.values():
            state.count = count
        run_together([run for state in states.values() for run in state.runs])


def _title(name: str, state: SessionState) -> str:
    modes = [mode for run in state.runs for mode in run.launch.job.modes]
    if len(modes) > _MODES_IN_TITLE:
        return f"{name} {modes[0]} and {len(modes) - 1} more modes"
    return f"{name} {'+'.join(modes)}"


def session_steps(
    request: Request, record: Record, exchange: Exchange, earlier: Sequence[Record]
) -> Steps:
    """Fills in `record` and saves it, whatever happens. `earlier` has the runs to resume.

    Returns False if pytest's arguments were wrong, or selected nothing.
    """
    record.started = max(record.started, _this_instant())
    try:
        with ExitStack() as stack:
            setup, peers = set_up(request, stack), Peers.install(request, exchange, stack)
            venvs = [setup.venv, *(peer for peer in peers.venvs.values() if isinstance(peer, Venv))]
            _describe(record, setup.venv)
            record.suite = suite_of(request)
            record.fingerprint = fingerprint(request, record.suite, venvs, setup.gpus)
            record.save()
            kept = kept_cells(request.name, record, earlier) if request.resume else KeptCells()
            state = SessionState(peers, kept, only_eager=kept.rows_with(Mode.EAGER))
            state.earlier_traces = exchange.traces
            batches = setup.batches(kept=kept.modes(), expected=expected_failures(record))
            codes: list[int | None] = []
            for batch in batches:
                codes += yield from _batch_steps(request, batch, record, state)
            peers.note_hanging_export(record)
            exchange.traces |= state.traces
        fronts = record.fronts.values()
        if all(front.plan and not front.selected_any for front in fronts) and not record.broken:
            # A run of nothing proves nothing, so it must not end well. But the sessions of a check
            # differ in their rows, and it is enough that one has some.
            may_idle = request.target is not None
            status = Status.SKIPPED if may_idle else Status.MISSING
            record.stop(status, "no test was selected for these modes", broken=not may_idle)
            return False
        return set(codes) != {_WRONG_USE}
    except NoGpuError as error:
        required = os.environ.get("PADDLEGRID_REQUIRE_GPU", "") not in ("", "0")
        record.stop(Status.MISSING if required else Status.SKIPPED, str(error), broken=required)
    except InstallError as error:
        record.stop(Status.MISSING, str(error), broken=True)
    finally:
        record.save()
    return True


def _describe(record: Record, venv: Venv) -> None:
    """Adds what is known only once the environment is there."""
    record.paddle, record.numpy = venv.paddle, venv.version("numpy")
    record.import_error, replaced = venv.import_error, venv.replaced()
    if theirs := venv.environment.interpreter:
        record.remarks.append(f"ran in {theirs.path}")
    if replaced:
        changes = (f"{name} {new} in place of {old}" for name, (old, new) in replaced.items())
        record.remarks.append(f"the added packages need {', '.join(changes)}")
    if "numpy" in replaced:
        series = ".".join(record.numpy.split(".")[:2])
        record.variant = "-".join(filter(None, (record.variant, f"numpy{series}")))


def set_up(request: Request, stack: ExitStack) -> Setup:
    gpus = visible_gpus() if request.environment.device == "gpu" else []
    try:
        venv = stack.enter_context(installed(request.environment, request.packages()))
    except InstallError as error:
        if not request.packages():
            raise
        # The other modes can still run. The one that lacks its packages shows as missing.
        venv = stack.enter_context(installed(request.environment))
        print(plain(f"without {', '.join(request.packages())}: {error}"), file=sys.stderr)
    return Setup(request, venv, stack.enter_context(scratch_folder()), gpus)


def _batch_steps(
    request: Request, batch: list[Launch], record: Record, state: SessionState
) -> Generator[SessionState, None, list[int | None]]:
    for job in (launch.job for launch in batch):
        chosen = paddle_variables(job.device, job.ir, job.front, bundled=request.bundled)
        record.fronts[job.front].facts["variables"] = " ".join(map("=".join, chosen.items()))
    state.runs, state.waiting = [FrontRun(launch, record, state) for launch in batch], []
    with ExitStack() as stack:
        stack.callback(record.save)
        for run in state.runs:
            stack.callback(run.conclude)
        yield state
    codes = [run.code for run in state.runs if not run.retry]
    if retries := [run.retry for run in state.runs if run.retry]:
        codes += yield from _batch_steps(request, retries, record, state)
    return codes


@dataclass
class _Question:
    """A pytest run that only prints something."""

    launch: Launch
    code: int = 0

    def hear(self, event: Event) -> None:
        pass

    def exited(self, code: int, output: str) -> None:
        self.code = code


def ask_pytest(request: Request) -> int:
    """Shows pytest's answer to a question such as `--help`. No output folder is touched."""
    request = replace(request, workers=0, pytest_args=("-v", *request.pytest_args))
    with ExitStack() as stack:
        question = _Question(set_up(request, stack).batches()[0][0])
        run_together([question], output=1)
    return 2 if question.code else 0
