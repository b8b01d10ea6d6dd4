"""Runs pytest processes, hands on their events, and leaves none of their descendants behind."""

import math
import os
import select
import signal
import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import msgspec
import psutil

from paddlegrid.schema.events import Event
from paddlegrid.schema.job import JOB_VARIABLE, Job
from paddlegrid.system.channel import Receiver
from paddlegrid.system.files import write_whole
from paddlegrid.system.processes import Process

GRACE_SECONDS = 15
_POLL_SECONDS = 0.02


@dataclass(frozen=True)
class Launch:
    job: Job
    command: list[str]
    variables: Mapping[str, str]
    cwd: Path


class Listener(Protocol):
    """Hears of one launch."""

    launch: Launch

    def hear(self, event: Event) -> None: ...

    def exited(self, code: int, output: str) -> None: ...


def run_together(listeners: Sequence[Listener], *, output: int | None = None) -> None:
    """Runs each launch to its end, or until a listener raises. On Ctrl-C, pytest gets time to end.

    `output` takes what pytest prints, in place of the listeners.
    """
    running: dict[Receiver, tuple[Listener, Process]] = {}
    with ExitStack() as stack:
        for listener in listeners:
            launch, job = listener.launch, listener.launch.job
            os.mkfifo(job.channel)
            stack.callback(os.unlink, job.channel)
            # Open for writing too, so that it does not end between two writers.
            receiver = Receiver(os.open(job.channel, os.O_RDWR))
            stack.callback(os.close, receiver.pipe)
            write_whole(file := Path(f"{job.channel}.job"), msgspec.json.encode(job).decode())
            stack.callback(_sweep, str(file))
            variables = {**launch.variables, JOB_VARIABLE: str(file)}
            process = Process(launch.command, variables=variables, cwd=launch.cwd, output=output)
            running[receiver] = listener, stack.enter_context(process)
        try:
            _listen(running, math.inf)
        except KeyboardInterrupt:
            for _, process in running.values():
                process.signal_group(signal.SIGINT)
            with suppress(KeyboardInterrupt):
                _listen(running, time.monotonic() + GRACE_SECONDS)
            raise


def _listen(running: dict[Receiver, tuple[Listener, Process]], deadline: float) -> None:
    while running and time.monotonic() < deadline:
        ended = [receiver for receiver, (_, process) in running.items() if process.has_ended()]
        ready = select.select(list(running), [], [], 0 if ended else _POLL_SECONDS)[0]
        for receiver in ready:
            for event in receiver.read():
                running[receiver][0].hear(event)
        for receiver in (receiver for receiver in ended if receiver not in ready):
            listener, process = running.pop(receiver)
            listener.exited(process.code or 0, process.output())


def _sweep(job_file: str) -> None:
    """Kills whatever a test started and detached. Such a process still carries the job's name."""
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.environ().get(JOB_VARIABLE) == job_file:
                process.kill()
