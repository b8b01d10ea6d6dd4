"""How long a model's call takes, and how much memory the model holds."""

from statistics import median

from msgspec import Struct

MIB = 2**20


class Memory(Struct, frozen=True):
    """Bytes that a process has gained since just before it opened the model."""

    #: After each further call, or `None` where the model rejected that call's size.
    readings: tuple[int | None, ...]
    #: Whether each of those calls had another size. With fixed shapes, one call is repeated.
    varied: bool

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


def format_seconds(seconds: float) -> str:
    """Two digits are all that a measure has: `0.052 ms`, `4.1 ms`, `170 ms`, `2.3 s`."""
    rounded = float(f"{seconds:.2g}")
    value, unit = (rounded, "s") if rounded >= 1 else (rounded * 1000, "ms")
    return f"{value:.0f} {unit}" if value >= 10 else f"{value:#.2g} {unit}"


def format_bytes(count: int) -> str:
    mib = round(max(0, count) / MIB)
    return f"{mib} MiB" if mib < 1024 else f"{mib / 1024:.1f} GiB"
