"""Tells a real slowdown or growth from noise, and holds it against the user's limits."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from statistics import median

from paddlegrid.app.measuring import SECONDS
from paddlegrid.grid.render.check.phrases import mode_title
from paddlegrid.schema.cases import Check
from paddlegrid.schema.errors import UsageError
from paddlegrid.schema.measures import (
    LEAST_ROUNDS,
    LEAST_SLOWDOWN,
    MIB,
    Measure,
    format_bytes,
    format_seconds,
    lower_bound,
    ratios_of,
)
from paddlegrid.schema.workloads import Workload

#: A growth is real beyond this many bytes.
LEAST_GROWTH = 32 * MIB
#: With no limit set, less than these seconds a call, or this share of memory, is not worth a note.
_NOTED_SECONDS, _NOTED_SHARE = 1e-4, 0.25
#: Fewer calls than this do not show that memory stays within a limit, unless they are all.
_LEAST_READINGS = 6


@dataclass(frozen=True)
class Limits:
    #: A factor.
    slowdown: float | None = None
    #: In MiB.
    growth: float | None = None

    @property
    def options(self) -> list[str]:
        """Those that were given."""
        given = {"--max-slowdown": self.slowdown, "--max-memory-growth": self.growth}
        return [option for option, value in given.items() if value is not None]

    @property
    def seconds(self) -> float:
        """The time for measuring. A limit needs its answer, however slow the model is."""
        return math.inf if self.options else SECONDS

    def validate(self, *, releases: int, measuring: bool) -> None:
        if self.slowdown is not None and not LEAST_SLOWDOWN <= self.slowdown < math.inf:
            raise UsageError(
                f"--max-slowdown {self.slowdown:g}: give a factor of at least {LEAST_SLOWDOWN},"
                " such as 1.5. Less cannot be told from noise"
            )
        if self.growth is not None and not LEAST_GROWTH <= self.growth * MIB < math.inf:
            raise UsageError(
                f"--max-memory-growth {self.growth:g}: give at least {LEAST_GROWTH // MIB} MiB,"
                " such as 200. Less cannot be told from noise"
            )
        if self.options and not measuring:
            raise UsageError(f"{self.options[0]} needs the measuring that --no-measure turns off")
        if self.options and releases < 2:
            raise UsageError(f"{self.options[0]} compares releases: give --paddle twice")


@dataclass(frozen=True)
class Slowdown:
    old: Workload
    new: Workload
    #: The median of the rounds' ratios.
    factor: float
    #: The seconds of a call on each side.
    before: float
    after: float
    is_past_limit: bool


@dataclass(frozen=True)
class Growth:
    old: Workload
    new: Workload
    #: The bytes that each side held after the same calls.
    before: int
    after: int
    calls: int
    #: Whether each of the calls had another size.
    varied: bool
    is_past_limit: bool


@dataclass(frozen=True)
class Unchecked:
    """A limit that could not be held against a workload, or against any."""

    option: str
    workload: Workload | None
    reason: str


Change = Slowdown | Growth


@dataclass
class Costs:
    """What an upgrade costs."""

    changes: list[Change] = field(default_factory=list)
    unchecked: list[Unchecked] = field(default_factory=list)

    @property
    def failed(self) -> bool:
        return bool(self.unchecked) or any(change.is_past_limit for change in self.changes)


def costs_of(
    measures: Mapping[Workload, Measure], environments: Sequence[str], limits: Limits
) -> Costs:
    """Holds each workload against the same one in the first of `environments` that has it.

    The measures must come from one call of `measure`.
    """
    costs, pairs = Costs(), list(_pairs(measures, environments))
    for old, new in pairs:
        sides = measures[old], measures[new]
        for found in (_speed(old, new, *sides, limits), _memory(old, new, *sides, limits)):
            if isinstance(found, Unchecked):
                costs.unchecked += [found] if found.option in limits.options else []
            elif found:
                costs.changes.append(found)
    if not pairs:
        reason = "no mode was measured on two releases"
        costs.unchecked += [Unchecked(option, None, reason) for option in limits.options]
    return costs


def _pairs(
    measures: Mapping[Workload, Measure], environments: Sequence[str]
) -> Iterator[tuple[Workload, Workload]]:
    kinds = defaultdict(list)
    for environment in dict.fromkeys(environments):
        for workload in measures:
            if workload.place.environment == environment:
                kinds[workload.kind].append(workload)
    for first, *later in kinds.values():
        yield from ((first, workload) for workload in later)


def _speed(
    old: Workload, new: Workload, before: Measure, after: Measure, limits: Limits
) -> Slowdown | Unchecked | None:
    if before.latency is None or after.latency is None:
        workload, lacking = (new, after) if before.samples else (old, before)
        return Unchecked("--max-slowdown", workload, lacking.problem)
    ratios = ratios_of(before.samples, after.samples)
    if len(ratios) < LEAST_ROUNDS:
        reason = f"there was time for only {len(ratios)} of {LEAST_ROUNDS} rounds"
        return Unchecked("--max-slowdown", new, reason)
    factor = median(ratios)
    is_past_limit = factor > (limits.slowdown or math.inf)
    if lower_bound(ratios) <= LEAST_SLOWDOWN:
        reason = f"it seems {factor:.2f} times as slow, but the rounds disagree"
        return Unchecked("--max-slowdown", new, reason) if is_past_limit else None
    if is_past_limit or after.latency - before.latency >= _NOTED_SECONDS:
        return Slowdown(old, new, factor, before.latency, after.latency, is_past_limit)
    return None


def _memory(
    old: Workload, new: Workload, before: Measure, after: Measure, limits: Limits
) -> Growth | Unchecked | None:
    if before.memory is None or after.memory is None:
        workload, lacking = (new, after) if before.memory else (old, before)
        return Unchecked("--max-memory-growth", workload, lacking.problem)
    # After a size that only one release accepts, they have not done the same work.
    both = zip(before.memory.readings, after.memory.readings, strict=False)
    alike = takewhile(lambda pair: (pair[0] is None) == (pair[1] is None), both)
    readings = [(a, b) for a, b in alike if a is not None and b is not None]
    first, second = readings[-1] if readings else (0, 0)
    is_past_limit = second - first > (limits.growth or math.inf) * MIB
    sides = before.memory, after.memory
    had_all = all(one.is_complete and 0 < len(one.accepted) == len(readings) for one in sides)
    if limits.growth and not (is_past_limit or had_all or len(readings) >= _LEAST_READINGS):
        reason = f"both releases ran only {len(readings)} of the {_LEAST_READINGS} sizes needed"
        return Unchecked("--max-memory-growth", new, after.problem or before.problem or reason)
    if is_past_limit or second - first > max(LEAST_GROWTH, _NOTED_SHARE * first):
        return Growth(old, new, first, second, len(readings), after.memory.varied, is_past_limit)
    return None


def sentences(costs: Costs, names: Mapping[str, str], limits: Limits) -> list[str]:
    """One line for each change and each unchecked limit. `names` has those of the environments."""
    lines = [describe(change, names, limits) for change in costs.changes]
    for one in costs.unchecked:
        where = ""
        if one.workload:
            where = f" for {_title(one.workload)} on {names[one.workload.place.environment]}"
        lines.append(f"{one.option} could not be checked{where}: {one.reason.rstrip('.')}.")
    return lines


def describe(change: Change, names: Mapping[str, str], limits: Limits) -> str:
    old, new = (names[side.place.environment] for side in (change.old, change.new))
    if isinstance(change, Slowdown):
        what = f"takes {change.factor:.{2 if change.is_past_limit else 1}f} times as long as"
        sides = f"{format_seconds(change.after)} against {format_seconds(change.before)}"
        sides, limit = f"{sides}, with one CPU thread", f"--max-slowdown {limits.slowdown or 0:g}"
    else:
        calls = ("input size" if change.varied else "more call") + ("s" if change.calls > 1 else "")
        what = f"holds {format_bytes(change.after - change.before)} more than"
        sides = f"{format_bytes(change.after)} against {format_bytes(change.before)}"
        sides += f", after {change.calls} {calls}"
        limit = f"--max-memory-growth {limits.growth or 0:g}"
    past = f" That is past {limit}." if change.is_past_limit else ""
    return f"On {new}, {_title(change.new)} {what} on {old}: {sides}.{past}"


def _title(workload: Workload) -> str:
    title = mode_title(workload.place.mode)
    if workload.case.check is Check.EXPORT_AGREES:
        return f"your export in {title}"
    return f"training with {title}" if workload.case.check is Check.TRAINING else title
