"""What a session tells one pytest run, and the files through which that run answers."""

import json
import os
from dataclasses import asdict, dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from paddlegrid.words import Mode, UsageError

VARIABLE = "PADDLEGRID_JOB"
#: The JUnit property that carries a row's cells.
PROPERTY = "paddlegrid"


@dataclass(frozen=True)
class Job:
    """One front end of one environment."""

    token: str
    device: str
    paddle: str
    ir: str
    modes: list[Mode]
    root: str
    paths: list[str]
    scratch: str
    timeout: float
    #: "fork", "spawn" (for a GPU), or "none" (the benchmark's plain xdist).
    isolation: str = "fork"
    full: bool = False
    #: This part and the number of parts.
    shard: tuple[int, int] = (1, 1)
    gpus: list[str] = field(default_factory=list)
    #: For each release to compare with: its "python" and "variables", or its "error".
    peers: dict[str, dict[str, Any]] = field(default_factory=dict)
    #: The folder in which releases leave weights, results and exports for each other.
    exchange: str = ""
    #: What `paddlegrid check` was asked to check, as the fields of a `Target`.
    target: dict[str, Any] = field(default_factory=dict)

    @property
    def front(self) -> Mode:
        return self.modes[0].front

    def file(self, name: str) -> Path:
        return Path(self.scratch, f"{self.front}.{name}")

    def answer(self, name: str, value: Any) -> None:
        write_whole(self.file(name), json.dumps(value))

    def answered(self, name: str) -> Any:
        file = self.file(name)
        return json.loads(file.read_bytes()) if file.exists() else None

    def save(self) -> Path:
        self.answer("job", asdict(self))
        return self.file("job")


@dataclass(frozen=True)
class Target:
    """A model to check or to pass between releases."""

    #: `file.py:name`, `module:name`, or the path prefix of a saved model.
    name: str
    inputs: list[str] = field(default_factory=list)
    weights: str = ""
    train: bool = False
    saved: bool = False


@cache
def current_job() -> Job:
    if VARIABLE not in os.environ:
        raise UsageError("these tests need a session: start them with `paddlegrid run` or `nox`")
    stored = json.loads(Path(os.environ[VARIABLE]).read_bytes())
    modes = [Mode(mode) for mode in stored["modes"]]
    return Job(**stored | {"modes": modes, "shard": tuple(stored["shard"])})


def write_whole(file: Path, text: str) -> None:
    """Writes so that a reader sees the old file or the new one, never half of one."""
    draft = file.with_name(f".{file.name}.{os.getpid()}")
    draft.write_text(text, encoding="utf-8", newline="")
    draft.replace(file)
