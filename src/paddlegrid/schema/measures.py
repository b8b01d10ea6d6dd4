"""How long a model's call takes, and how much memory the model holds."""

import math
from collections.abc import Sequence
from statistics import median

from msgspec import Struct

MIB = 2**20
#: A slowdown is real if the rounds agree that it is beyond this factor.
LEAST_SLOWDOWN = 1.15
#: How often the rounds may agree by chance, where the true factor is just that one.
_CHANCE = 0.01
#: With fewer rounds than this, no slowdown can be told from chance.
LEAST_ROUNDS = 7


class Memory(Struct, frozen=True):
    """Bytes that a process has gained since just before it opened the model."""

    #: After each further call, or `None` where the model rejected that call's size.
    readings: tuple[int | None, ...]
    #: Whether each of those calls had another size. With fixed shapes, one call is repeated.
    varied: bool
    #: False if time or memory ran out before the last of them.
    is_complete: bool = False

    @property
    def accepted(self) -> list[int]:
        return [reading for reading in self.readings if reading is not None]


class Measure(Struct, frozen=True):
    #: The seconds of one call, for each round. Measures that were taken together share rounds.
    samples: tuple[float, ...] = ()
    memory: Memory | None = None
    #: Why the latency or the memory is missing.
    problem: str = ""

    @property
    def latency(self) -> float | None:
        return median(self.samples) if self.samples else None

    @property
    def held(self) -> int | None:
        """The bytes that it had gained in the end."""
        return self.memory.accepted[-1] if self.memory and self.memory.accepted else None


def ratios_of(before: Sequence[float], after: Sequence[float]) -> list[float]:
    """One for each round that both sides had."""
    return [b / a for a, b in zip(before, after, strict=False)]


def lower_bound(ratios: Sequence[float]) -> float:
    """A value that the true median is above, by the sign test. 0 with too few ratios.

    If the true median were lower, each ratio would fall below the bound at least half the time.
    So the bound is the highest ratio that has too few below it for that: the least of 7, or the
    fifth least of 21.
    """
    bound, ways = 0.0, 0
    for below, ratio in enumerate(sorted(ratios)):
        ways += math.comb(len(ratios), below)
        if ways > _CHANCE * 2 ** len(ratios):
            break
        bound = ratio
    return bound


def format_seconds(seconds: float) -> str:
    """Two digits are all that a measure has: `0.052 ms`, `4.1 ms`, `170 ms`, `2.3 s`."""
    rounded = float(f"{seconds:.2g}")
    value, unit = (rounded, "s") if rounded >= 1 else (rounded * 1000, "ms")
    return f"{value:.0f} {unit}" if value >= 10 else f"{value:#.2g} {unit}"


def format_bytes(count: int) -> str:
    mib = round(max(0, count) / MIB)
    return f"{mib} MiB" if mib < 1024 else f"{mib / 1024:.1f} GiB"
