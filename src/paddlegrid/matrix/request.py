"""What a user asked to have run."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path

from paddlegrid.matrix.environments import Environment
from paddlegrid.schema.cases import Check, ModelCase, Target
from paddlegrid.schema.errors import UsageError
from paddlegrid.schema.job import Isolation
from paddlegrid.schema.modes import Mode, default_modes
from paddlegrid.system.bundle import PACKAGE, SUITE
from paddlegrid.system.known_files import known_place

#: Seconds for one cell. The bundled cases are short, and some of them hang in some releases.
TIMEOUT, BUNDLED_TIMEOUT = 120.0, 15.0
_QUESTIONS = (
    *("-h", "--help", "-V", "-VV", "--version", "--markers", "--co", "--collect-only"),
    *("--collectonly", "--fixtures", "--funcargs", "--fixtures-per-test"),
)
#: With these, pytest calls no test and reports each as passed.
_DRY_RUNS = ("--setup-only", "--setuponly", "--setup-plan", "--setupplan")


@dataclass(frozen=True)
class Request:
    """One session: an environment, and what to run in it."""

    name: str
    environment: Environment
    #: A shell command that runs this session again. pytest's arguments can follow it.
    rerun: str
    paths: tuple[str, ...] = (str(SUITE),)
    #: Empty for the device's default modes.
    modes: tuple[Mode, ...] = ()
    pytest_args: tuple[str, ...] = ()
    cwd: Path = field(default_factory=Path.cwd)
    timeout: float | None = None
    isolation: Isolation = "fork"
    workers: int | None = None
    full: bool = False
    resume: bool = False
    shard: tuple[int, int] = (1, 1)
    #: The environments whose eager results and exports this one is compared with.
    peers: tuple[Environment, ...] = ()
    target: Target | None = None
    #: The root that the output folder's earlier runs gave these tests.
    stored_root: Path | None = None

    def __post_init__(self) -> None:
        for word in self.pytest_args:
            if word in _DRY_RUNS:
                raise UsageError(f"{word} would give cells that never ran: use --fixtures-per-test")

    @property
    def root(self) -> Path:
        """The folder that row ids start from: the nearest with known failures, if there is one."""
        if self.stored_root:
            return self.stored_root
        if self.target:
            return PACKAGE
        files = [Path(path.partition("::")[0]) for path in self.paths]
        common = Path(os.path.commonpath([p if p.is_dir() else p.parent for p in files]))
        return next((p for p in (common, *common.parents) if known_place(p).exists()), common)

    @property
    def bundled(self) -> bool:
        return self.root == SUITE

    @property
    def time_limit(self) -> float:
        return self.timeout or (BUNDLED_TIMEOUT if self.bundled else TIMEOUT)

    @property
    def is_question(self) -> bool:
        """Whether pytest is only to print something, and to run no test."""
        return any(word in _QUESTIONS for word in self.pytest_args)

    def wanted_modes(self) -> list[Mode]:
        device, wanted = self.environment.device, set(self.modes)
        if not wanted:
            wanted = set(default_modes(device))
            if self.full and self.environment.has_default_ir:
                wanted |= {mode for mode in Mode if mode.spec.in_full}
        if not (modes := [m for m in Mode if m in wanted and device in m.spec.devices]):
            raise UsageError(f"the mode {min(wanted)} does not run on the {device.upper()}")
        return modes

    def fronts(self) -> list[list[Mode]]:
        """The modes, grouped by the variables that their process must start with."""
        grouped: dict[Mode, list[Mode]] = {}
        for mode in self.wanted_modes():
            grouped.setdefault(mode.front, []).append(mode)
        return list(grouped.values())

    def packages(self) -> tuple[str, ...]:
        """What the modes need beside Paddle."""
        needed = (mode.packages_for(self.environment.paddle) for mode in self.wanted_modes())
        return tuple(package for packages in needed for package in packages)

    def model_cases(self) -> list[ModelCase]:
        """The rows of `paddlegrid check`."""
        if (target := self.target) is None:
            return []
        if target.saved:
            return [ModelCase(target, Check.SAVED_MODEL)]
        cases = [ModelCase(target, Check.INFERENCE)]
        cases += [ModelCase(target, Check.TRAINING)] if target.train else []
        cases += [ModelCase(target, Check.EXPORT_AGREES)] if target.export else []
        for peer in self.peers if len(self.peers) > 1 else ():
            if peer.build != self.environment.build:
                cases.append(ModelCase(target, Check.EAGER_AGREES, peer.build))
            # On its own default IR, a release's own export is what inference opens.
            if peer != self.environment:
                cases.append(ModelCase(target, Check.OPENS_EXPORT, peer.build))
        return cases


def suite_paths(paths: list[str]) -> tuple[str, ...]:
    """Makes test paths absolute, so that a session can start from any folder."""
    found = []
    for path in paths:
        file, colons, test = path.partition("::")
        if not Path(file).exists():
            raise UsageError(f"no such file or folder: {file}")
        found.append(f"{Path(file).resolve()}{colons}{test}")
    return tuple(found) or (str(SUITE),)


def parse_shard(text: str) -> tuple[int, int]:
    found = re.fullmatch(r"(\d+)/(\d+)", text.strip())
    if not found or not 1 <= int(found[1]) <= int(found[2]) <= 256:
        raise UsageError(f"--shard {text!r}: give I/N with 1 <= I <= N <= 256, such as 2/4")
    return int(found[1]), int(found[2])
