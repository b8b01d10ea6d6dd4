"""Finds a model's faults one after another, and drops those that only the cutting has made.

A stretch can fail alone and be harmless in the model. Its ends become arguments and results, which
Paddle treats in other ways, and a difference may be gone a few lines later. So a stretch is blamed
unless the widest stretch around it that holds no other suspect passes:

    a b [c] d e [f] g      c is cleared if `a b c d e` passes, and f if `d e f g` does

With one suspect, that is the model itself.
"""

import time
from collections.abc import Iterator
from contextlib import suppress

from msgspec.structs import replace

from paddlegrid.diagnose.faults import Fault
from paddlegrid.diagnose.lab import OutOfTimeError
from paddlegrid.diagnose.locating import Search, own_statements
from paddlegrid.schema.cases import Stretch
from paddlegrid.schema.results import Status


def searches(fault: Fault, model: Stretch, until: float) -> Iterator[Search]:
    """At least one, which may have found nothing. No further one starts after the time `until`."""
    search, start = Search(fault), 0
    search.run(model)
    with suppress(OutOfTimeError):
        while (suspect := search.best) and time.monotonic() < until:
            rest = _between(suspect, suspect.stop, len(suspect.statements))
            if rest is None or _passes(fault, rest):
                break
            (later := Search(fault)).run(rest)
            if not (later.best and later.is_finished):
                break
            # A wrong Python number shows only where it meets a tensor, which may be further on.
            around = None if suspect.numbers else _between(later.best, start, later.best.start)
            if not (around and _passes(fault, around)):
                yield search
            search, start = later, suspect.stop
    yield search


def _passes(fault: Fault, stretch: Stretch) -> bool:
    """One that cannot run alone, or that falls back to eager, has shown nothing."""
    return fault.run(stretch).status is Status.PASS


def _between(stretch: Stretch, start: int, stop: int) -> Stretch | None:
    own = own_statements(replace(stretch, start=start, stop=stop))
    return replace(stretch, start=own[0], stop=own[-1] + 1, numbers=False) if own else None
