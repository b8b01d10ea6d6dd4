"""Measures the latency and the memory of workloads, in turn.

Each workload is opened in a process of its own, and all stay open. In a round, each gets one short
turn while the others wait. So the samples of one round saw the same machine, and `app/costs.py`
compares them in pairs. The memory comes last, in new processes that all do the same work.
Only opening and the memory, where nothing is timed, are done for two releases at once.
"""

import math
import os
import re
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import permutations
from pathlib import Path
from statistics import median
from typing import Any

import msgspec

from paddlegrid.app.lab import Laboratory
from paddlegrid.diagnose.lab import OutOfTimeError
from paddlegrid.matrix.gpus import NoGpuError
from paddlegrid.matrix.request import Request
from paddlegrid.schema.cases import Check, Measuring, MeasuringStep
from paddlegrid.schema.errors import InstallError
from paddlegrid.schema.measures import (
    LEAST_ROUNDS,
    LEAST_SLOWDOWN,
    Measure,
    Memory,
    lower_bound,
    ratios_of,
)
from paddlegrid.schema.messages import headline
from paddlegrid.schema.results import Result, Status
from paddlegrid.schema.workloads import Workload

#: What one `measure` may take, unless it is told otherwise.
SECONDS = 60.0
#: The rounds end at this number, or at the least number once they have taken this long.
_ENOUGH_ROUNDS, _ENOUGH_SECONDS = 21, 5
#: Workloads that seem to differ, with no agreement yet, go on up to this number.
_MOST_ROUNDS = 41
#: The shares of the time by which the last workload is opened and the last round ends, and the
#: share that the new sizes of one workload get.
_OPENING, _ROUNDS, _GROWING = 0.5, 0.8, 0.05
_NO_TIME = "there was no time to measure it"


def measure(
    lab: Laboratory, workloads: Iterable[Workload], *, memory: bool, seconds: float = SECONDS
) -> dict[Workload, Measure]:
    """Every workload gets a measure. One that lacks something says why.

    Give the most wanted first. No step starts after `seconds`, and none outlasts `lab.deadline`.
    """
    kinds: dict[object, list[_Subject]] = defaultdict(list)
    for number, workload in enumerate(dict.fromkeys(workloads)):
        kinds[workload.kind].append(_Subject(lab, workload, number))
    subjects = [subject for kind in kinds.values() for subject in kind]
    start = time.monotonic()
    seconds = min(seconds, lab.deadline - start)
    try:
        with tempfile.TemporaryDirectory(dir=lab.scratch, ignore_cleanup_errors=True) as folder:
            _open(subjects, _Exports(lab, Path(folder)), start + seconds * _OPENING)
            _take_turns(list(kinds.values()), start + seconds * (_ROUNDS if memory else 1))
            if memory:
                _grow(subjects, start + seconds, seconds * _GROWING)
    except OutOfTimeError:
        pass
    for subject in subjects:
        subject.close()
    for kind in kinds.values():
        _cut_to_the_same_sizes(kind)
    return {subject.workload: subject.measure(memory=memory) for subject in subjects}


@dataclass
class _Subject:
    """A workload, its process, and what has been measured so far."""

    lab: Laboratory
    workload: Workload
    number: int
    #: Where its export is.
    folder: str = ""
    is_open: bool = False
    #: The bytes that opening it took.
    size: int = 0
    samples: list[float] = field(default_factory=list)
    memory: Memory | None = None
    problem: str = ""

    @property
    def request(self) -> Request:
        return self.lab.requests[self.workload.place.environment]

    def prepare(self) -> None:
        # The first step says why there is no process.
        with suppress(InstallError, NoGpuError):
            self.lab.prepare_to_measure(self.workload.place)

    def open(self) -> None:
        self.size = self.run("open", folder=self.folder).answer or 0

    def grow(self, seconds: float) -> None:
        # The step has to end by itself, well within the limit of a cell.
        seconds = min(seconds, self.request.time_limit / 2)
        result = self.run("grow", folder=self.folder, seconds=seconds)
        self.memory = msgspec.convert(result.answer, Memory | None)

    def run(self, step: MeasuringStep, **fields: Any) -> Result:
        case, place, adjustment = self.workload
        try:
            result = self.lab.run(Measuring(case, adjustment, self.number, step, **fields), place)
        except (InstallError, NoGpuError) as error:
            result = Result(Status.MISSING, notes=[str(error)])
        self.is_open = result.status is Status.PASS and step in ("open", "time")
        if result.status is not Status.PASS:
            reasons = [*map(headline, result.failures), *result.notes, str(result.status)]
            self.problem = reasons[0]
        return result

    def close(self) -> None:
        """It holds memory, and so is ended even after the deadline."""
        deadline, self.lab.deadline = self.lab.deadline, math.inf
        try:
            if self.is_open:
                self.run("close")
        finally:
            self.lab.deadline = deadline

    def measure(self, *, memory: bool) -> Measure:
        problem = self.problem
        if not self.samples or (memory and not self.memory):
            problem = problem or _NO_TIME
        elif self.memory and not self.memory.accepted:
            problem = problem or "the model rejected every new size"
        return Measure(tuple(self.samples), self.memory, problem)


class _Exports:
    """Finds or makes the export that a workload opens."""

    def __init__(self, lab: Laboratory, folder: Path) -> None:
        self._lab, self._folder = lab, folder
        self._made: dict[object, tuple[str, str]] = {}

    def folder_for(self, subject: _Subject) -> str:
        """Empty if it needs none of ours. If there is none to be had, the subject is told why."""
        case, place, adjustment = subject.workload
        if not place.mode.spec.exports or case.check in (Check.SAVED_MODEL, Check.EXPORT_AGREES):
            return ""
        own, saving = subject.request.environment, (adjustment.flags, adjustment.call)
        release = case.release if case.check is Check.OPENS_EXPORT else ""
        is_as_peers = own in subject.request.peers and not any(saving)
        if not release and is_as_peers and self._lab.has_tried_export(case.target, own.build):
            release = own.build
        if release:
            return self._of_peer(subject, release)
        if (key := (case.target, place.environment, saving)) not in self._made:
            folder = str(self._folder / str(subject.number))
            subject.run("export", folder=folder)
            self._made[key] = folder, subject.problem
        folder, subject.problem = self._made[key]
        return folder

    def _of_peer(self, subject: _Subject, release: str) -> str:
        case, place, _ = subject.workload
        try:
            peer = self._lab.artifacts(place.environment, case.target, release)
        except (InstallError, NoGpuError) as error:
            subject.problem = str(error)
            return ""
        if peer is None:
            subject.problem = f"{release} is not among the releases of this run"
        elif reason := peer.error or peer.export_error:
            subject.problem = f"{release} cannot export the model: {reason}"
        return peer.folder if peer else ""


def _open(subjects: list[_Subject], exports: _Exports, end: float) -> None:
    for group in _groups(subjects):
        if time.monotonic() >= end:
            return
        largest = max(subject.size for subject in subjects)
        for subject in group:
            subject.prepare()
        for copies, subject in enumerate(group, 2):
            if copies * largest > _available_memory():
                subject.problem = "the machine has no memory for one more copy of the model"
            else:
                subject.folder = exports.folder_for(subject)
        _at_once(_Subject.open, [subject for subject in group if not subject.problem])


def _groups(subjects: list[_Subject]) -> list[list[_Subject]]:
    """The subjects in order. Two neighbours share a group if they need not wait for each other."""
    groups: list[list[_Subject]] = []
    most = min(2, len(os.sched_getaffinity(0)))
    for subject in subjects:
        own, last = subject.request.environment, groups[-1] if groups else []
        builds = {one.request.environment.build for one in last}
        if 0 < len(last) < most and own.device == "cpu" and own.build not in builds:
            last.append(subject)
        else:
            groups.append([subject])
    return groups


def _at_once(step: Callable[[_Subject], None], group: list[_Subject]) -> None:
    # Linux would kill a supervisor along with the thread that started it.
    for subject in group:
        subject.prepare()
    with ThreadPoolExecutor() as threads:
        others = threads.map(step, group[1:])
        for subject in group[:1]:
            step(subject)
        list(others)


def _available_memory() -> float:
    found = re.search(r"MemAvailable: *(\d+) kB", Path("/proc/meminfo").read_text())
    return int(found[1]) * 1024 if found else math.inf


def _take_turns(kinds: list[list[_Subject]], end: float) -> None:
    start = time.monotonic()
    for number in range(_MOST_ROUNDS):
        began = time.monotonic()
        if number >= (LEAST_ROUNDS if began - start > _ENOUGH_SECONDS else _ENOUGH_ROUNDS):
            kinds = list(filter(_is_in_doubt, kinds))
        subjects = [subject for kind in kinds for subject in kind if subject.is_open]
        # Neither of two workloads is always the first.
        for subject in reversed(subjects) if number % 2 else subjects:
            result = subject.run("time", core=number // 2)
            if subject.is_open:
                subject.samples.append(result.answer)
            else:
                subject.samples.clear()
        now = time.monotonic()
        if now + (now - began) > end:
            return


def _is_in_doubt(kind: list[_Subject]) -> bool:
    pairs = permutations((subject.samples for subject in kind if subject.samples), 2)
    found = (ratios_of(*pair) for pair in pairs)
    return any(lower_bound(ratios) <= LEAST_SLOWDOWN < median(ratios) for ratios in found)


def _grow(subjects: list[_Subject], end: float, each: float) -> None:
    waiting = [subject for subject in subjects if subject.is_open]
    for subject in waiting:
        subject.close()
    groups = _groups(waiting)
    for done, group in enumerate(groups):
        if (left := end - time.monotonic()) <= 0:
            return
        _at_once(partial(_Subject.grow, seconds=min(each, left / (len(groups) - done))), group)


def _cut_to_the_same_sizes(kind: list[_Subject]) -> None:
    """One release may have got further than another, and would seem to need more."""
    shortest = min((len(one.memory.readings) for one in kind if one.memory), default=0)
    for one in kind:
        if one.memory and len(one.memory.readings) > shortest:
            one.memory = Memory(one.memory.readings[:shortest], one.memory.varied)
