"""Hands batches to the workers, and takes in what they find.

A seed has to repeat a run, however many workers there are and whichever is the faster. So reports
are taken in the order of their batches, and batch `n` knows just what the batches up to
`n - MOST_WORKERS` have found.
"""

import itertools
import time
from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from queue import SimpleQueue

import psutil

from paddlegrid.app.fuzzing.batches import Batch, BatchReport
from paddlegrid.app.fuzzing.ledger import Ledger
from paddlegrid.app.fuzzing.plan import Plan
from paddlegrid.app.fuzzing.steering import Steering
from paddlegrid.app.fuzzing.wording import finding_text, progress_text
from paddlegrid.app.lab import Laboratory
from paddlegrid.app.progress import ProgressLine
from paddlegrid.schema.errors import UsageError

MOST_WORKERS = 8
#: If this many batches in a row give nothing to judge, the run would prove nothing.
MOST_BARREN = 40


class Loop:
    def __init__(self, plan: Plan, labs: Sequence[Laboratory], ledger: Ledger) -> None:
        self._plan, self._labs, self._ledger, self._steering = plan, labs, ledger, Steering()
        self._idle = SimpleQueue[Laboratory]()
        for lab in labs:
            self._idle.put(lab)
        self._pending = deque[Future[BatchReport]]()
        self._start, self._is_stopped, self._barren = time.monotonic(), False, 0
        #: The generator's last complaint.
        self.trouble = ""
        #: Whether it stopped early, because batch after batch gave nothing to judge.
        self.gave_up = False

    def run(self) -> None:
        """After Ctrl-C, it still takes in each finding that was confirmed."""
        with ProgressLine("fuzz") as self._line, ThreadPoolExecutor(len(self._labs)) as pool:
            try:
                for number in itertools.takewhile(self._plan.size_of, itertools.count()):
                    if len(self._pending) == MOST_WORKERS:
                        self._take_next()
                    if self._is_late():
                        break
                    if self._barren >= MOST_BARREN:
                        self.gave_up = True
                        break
                    advice, settled = self._steering.advice(), self._ledger.settled()
                    batch = Batch(self._plan, number, advice, settled, self._is_late)
                    self._pending.append(pool.submit(self._work, batch))
                while self._pending:
                    self._take_next()
            except BaseException:
                self._stop()
                raise
            finally:
                self._ledger.save()

    def _is_late(self) -> bool:
        return self._is_stopped or time.monotonic() > self._start + self._plan.seconds

    def _work(self, batch: Batch) -> BatchReport:
        lab = self._idle.get()
        try:
            return batch.run(lab)
        finally:
            self._idle.put(lab)

    def _stop(self) -> None:
        self._is_stopped = True
        for lab in self._labs:
            lab.deadline = 0
        while self._pending:
            with suppress(UsageError):
                self._take(self._pending.popleft().result())

    def _take_next(self) -> None:
        while not wait([self._pending[0]], 1).done:
            self._show()
        self._take(self._pending.popleft().result())

    def _take(self, report: BatchReport) -> None:
        summary, steering = self._ledger.summary, self._steering
        summary.programs += report.programs
        summary.judged = {mode: n + report.judged[mode] for mode, n in summary.judged.items()}
        summary.unrepeated += report.unrepeated
        summary.cpu_seconds = max(summary.cpu_seconds, round(cpu_seconds(), 1))
        self._barren = 0 if report.judged.total() else self._barren + 1
        self.trouble = report.trouble or self.trouble
        for trigger, failed in report.trials:
            steering.count(trigger, failed=failed)
        for patterns, fusions in report.fusions:
            steering.credit(patterns, fusions)
        summary.fusions = dict(sorted(steering.fusions.items()))
        entries = [entry for entry in map(self._ledger.add, report.sightings) if entry]
        for name in report.repeats:
            self._ledger.repeat(name)
        if entries:
            self._ledger.save()
        for entry in (one for one in entries if one.script):
            print(finding_text(entry), flush=True)
        self._show()

    def _show(self) -> None:
        summary, plan = self._ledger.summary, self._plan
        share = max(
            (time.monotonic() - self._start) / plan.seconds, summary.programs / plan.programs
        )
        self._line.show(progress_text(summary), min(1, share), 1)


def cpu_seconds() -> float:
    """Of this process and of all below it, alive or not."""
    own, seconds = psutil.Process(), 0.0
    for process in (own, *own.children(recursive=True)):
        with suppress(psutil.Error):
            seconds += sum(process.cpu_times()[:4])
    return seconds
