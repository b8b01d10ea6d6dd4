"""What a run of the fuzzer has been asked to do."""

from dataclasses import dataclass
from pathlib import Path

from paddlegrid.schema.modes import Mode
from paddlegrid.schema.programs import ProgramKind
from paddlegrid.schema.workloads import Place

_BATCH_SIZE = 4
#: One batch in this many has Python programs. They take several times as long.
_PYTHON_EVERY = 5


@dataclass(frozen=True)
class Plan:
    #: The id of the environment to fuzz, after that of an earlier release if there is one.
    environments: tuple[str, ...]
    #: Each comes after those that it builds on.
    modes: tuple[Mode, ...]
    seed: str
    seconds: float
    programs: float
    only: ProgramKind | None
    includes_known: bool
    call_folder: Path

    def earlier(self, mode: Mode) -> Place:
        """Where the mode should be right. With one environment, it is the same as `later`."""
        return Place(self.environments[0], mode)

    def later(self, mode: Mode) -> Place:
        """Where faults are looked for."""
        return Place(self.environments[-1], mode)

    def kind_of(self, batch: int) -> ProgramKind:
        return self.only or ("python" if batch % _PYTHON_EVERY == 2 else "tensor")

    def size_of(self, batch: int) -> int:
        """0 once there have been enough programs."""
        return int(max(0, min(_BATCH_SIZE, self.programs - batch * _BATCH_SIZE)))
