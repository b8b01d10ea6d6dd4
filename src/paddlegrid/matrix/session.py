"""Runs one request: installs its environment, starts pytest, and keeps the run record."""

import os
import re
import shutil
import uuid
from contextlib import ExitStack
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from paddlegrid.grid.known import read_known_text
from paddlegrid.grid.records import Front, Record
from paddlegrid.job import Job
from paddlegrid.matrix.environments import SUITE
from paddlegrid.matrix.gpus import NoGpuError, visible_gpus
from paddlegrid.matrix.processes import Launch, run_together
from paddlegrid.matrix.request import Request
from paddlegrid.matrix.variables import BUNDLED, paddle_variables
from paddlegrid.matrix.venvs import InstallError, Venv, installed, scratch_folder
from paddlegrid.words import Mode, Status

# The plugin shows a failed assert's values itself: pytest's rewriting would change the bytecode
# that SOT is given. The user's own pytest settings are for another environment.
PYTEST = (
    *("-p", "paddlegrid.parity.plugin", "-c", os.devnull, "--assert=plain", "--tb=native"),
    *("-p", "no:cacheprovider", "-p", "no:faulthandler", "-p", "no:warnings"),
    *("-p", "no:unraisableexception", "-p", "no:threadexception", "-p", "no:logging"),
    *("--capture=no", "--continue-on-collection-errors", "-qq", "--no-summary", "--color=no"),
)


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
        started=_now(),
        shard=request.shard,
        rerun=request.rerun,
        setup={
            "paddle": environment.wheel or environment.paddle,
            "with": list(environment.extras),
            "paths": list(request.paths),
            "root": str(request.root),
            "cwd": str(request.cwd),
        },
        known=read_known_text(request.root / "known.toml"),
        fronts={modes[0].front: Front(modes) for modes in request.fronts()},
        folder=out / "junit",
    )


def run_session(request: Request, record: Record, exchange: Path) -> None:
    """Fills in `record`, and saves it with its JUnit files, whatever happens."""
    record.started = _now()
    try:
        gpus = visible_gpus() if request.environment.device == "gpu" else []
        with installed(request.environment) as venv, ExitStack() as stack:
            record.paddle, record.numpy = venv.paddle, venv.version("numpy")
            scratch = stack.enter_context(scratch_folder())
            peers = install_peers(request, exchange, stack)
            launches = [
                _launch(request, venv, _job(request, record, modes, scratch, gpus, peers, exchange))
                for modes in request.fronts()
            ]
            for batch in [launches] if _few_cases(request) else [[one] for one in launches]:
                try:
                    run_together(batch, request.name)
                finally:
                    for launch in batch:
                        _gather(launch.job, record)
                    record.save()
        record.check_selection()
    except NoGpuError as error:
        required = os.environ.get("PADDLEGRID_REQUIRE_GPU", "") not in ("", "0")
        record.stop(Status.MISSING if required else Status.SKIPPED, str(error), broken=required)
    except InstallError as error:
        record.stop(Status.MISSING, str(error), broken=True)
    finally:
        record.save()


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


def install_peers(request: Request, exchange: Path, stack: ExitStack) -> dict[str, dict[str, Any]]:
    """Installs the releases to compare with, and says how to start each: see `Job.peers`."""
    peers: dict[str, dict[str, Any]] = {}
    for peer in request.peers:
        peers[peer.build] = {"own": peer.build == request.environment.build, "ir": peer.ir}
        try:
            venv = stack.enter_context(installed(peer))
        except InstallError as error:
            peers[peer.build]["error"] = str(error)
        else:
            variables = venv.variables(Mode.AST, exchange, bundled=request.root == SUITE)
            peers[peer.build] |= {"python": venv.python, "variables": variables}
    return peers


def _job(
    request: Request,
    record: Record,
    modes: list[Mode],
    scratch: Path,
    gpus: list[str],
    peers: dict[str, dict[str, Any]],
    exchange: Path,
) -> Job:
    return Job(
        token=record.token,
        device=record.device,
        paddle=record.paddle,
        ir=record.ir,
        modes=modes,
        root=str(request.root),
        paths=list(request.paths),
        scratch=str(scratch),
        timeout=request.time_limit,
        isolation="spawn" if gpus else request.isolation,
        full=request.full,
        shard=request.shard,
        gpus=gpus,
        peers=peers,
        exchange=str(exchange),
        target=asdict(request.target) if request.target else {},
    )


def _few_cases(request: Request) -> bool:
    """Whether starting up will cost more than the cases, so that the fronts should overlap."""
    words = " ".join((*request.paths, *request.pytest_args))
    picked = re.search(r"::| -k", words) and not re.search(r"--deselect|\bnot ", words)
    return request.environment.device == "cpu" and bool(picked)


def _workers(request: Request, job: Job) -> int:
    if request.workers is not None:
        return request.workers
    cores = (
        len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    )
    if job.gpus:
        return min(cores, 4 * len(job.gpus))
    if _few_cases(request):
        cores = min(4, cores // len(request.fronts()))
    return cores if cores > 1 else 0


def _launch(request: Request, venv: Venv, job: Job) -> Launch:
    bundled = request.root == SUITE
    command = [
        # Like `python -m pytest`, a user's tests can import from the folder that they stand in.
        *(venv.python, *(["-P"] if bundled else []), "-m", "pytest", *request.paths, *PYTEST),
        *(f"--rootdir={job.root}", f"--confcutdir={job.root}", f"--junitxml={job.file('xml')}"),
        *("-n", str(_workers(request, job)), "--maxschedchunk=4", *request.pytest_args),
    ]
    variables = venv.variables(job.front, Path(job.scratch), bundled=bundled)
    return Launch(job, command, variables, request.cwd)


def _gather(job: Job, record: Record) -> None:
    """Moves what one pytest run left in the scratch folder into the record."""
    front = record.fronts[job.front]
    chosen = paddle_variables(job.device, job.ir, job.front)
    chosen |= BUNDLED if Path(job.root) == SUITE else {}
    front.facts = (job.answered("facts") or {}) | {
        "variables": " ".join(f"{name}={value}" for name, value in chosen.items())
    }
    front.plan = job.answered("plan")
    front.note = "no result came back"
    finished = job.answered("finished")
    if refusal := job.answered("refusal"):
        front.status, front.note = Status(refusal["status"]), refusal["reason"]
        front.broken = front.status is Status.MISSING
    elif finished and finished["interrupted"]:
        front.note = "the run was interrupted"
    elif front.plan is None or not finished or finished["failed"]:
        log = job.file("log").read_text(errors="replace") if job.file("log").exists() else ""
        record.log_file(job.front).write_text(log, encoding="utf-8")
        errors = dict.fromkeys(re.findall(r"\b(?:\w+Error|ERROR|error): .*", log))
        said = "; ".join(errors)[:400] or log.strip()[-400:] or "it died without a word"
        front.note, front.broken = f"pytest stopped early: {said}", True
    if finished and job.file("xml").exists():
        shutil.move(job.file("xml"), record.junit_file(job.front))
        front.reported = True
