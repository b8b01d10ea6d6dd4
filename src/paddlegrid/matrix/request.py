"""What a user asked to have run."""

import os
import re
from dataclasses import dataclass, field, replace
from itertools import takewhile
from pathlib import Path

from paddlegrid.matrix.environments import Environment
from paddlegrid.schema.cases import Check, ModelCase, Target
from paddlegrid.schema.errors import UsageError
from paddlegrid.schema.job import Isolation
from paddlegrid.schema.modes import Mode, default_modes
from paddlegrid.schema.releases import release_order
from paddlegrid.system.bundle import PACKAGE, SUITE
from paddlegrid.system.known_files import known_place, model_known_file

#: Seconds for one cell. The bundled cases are short, and some of them hang in some releases.
TIMEOUT, BUNDLED_TIMEOUT = 120.0, 15.0
#: Seconds for a step with a whole model, as long as nothing tells how large that is.
UNMEASURED_TIMEOUT = 600.0
#: A cell of a check gets these seconds, plus this many times what the model took in eager.
_INFERENCE_LIMIT, _TRAINING_LIMIT = (60, 20), (120, 50)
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
    #: Whether a check also opens the exports of newer releases.
    downgrade: bool = False
    #: A check's known failures, if they are not in the model's own file.
    known: Path | None = None
    #: How long the reference took to build and run the target, once it has.
    eager_seconds: float | None = None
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
    def known_place(self) -> Path:
        """Where its known failures are. Nothing need be there."""
        if self.target:
            return self.known or model_known_file(self.target, self.cwd)
        return known_place(self.root)

    @property
    def time_limit(self) -> float:
        """Seconds for one cell."""
        if self.timeout:
            return self.timeout
        if self.target is None:
            return BUNDLED_TIMEOUT if self.bundled else TIMEOUT
        if self.eager_seconds is None:
            return UNMEASURED_TIMEOUT
        floor, factor = _TRAINING_LIMIT if self.target.train else _INFERENCE_LIMIT
        return round(floor + factor * self.eager_seconds)

    @property
    def peer_time_limit(self) -> float:
        """Seconds for a release to build a model, to run it, or to export it."""
        return self.time_limit if self.target or self.timeout else UNMEASURED_TIMEOUT

    @property
    def is_question(self) -> bool:
        """Whether pytest is only to print something, and to run no test."""
        return any(word in _QUESTIONS for word in self.pytest_args)

    def as_shipped(self, mode: Mode) -> "Request":
        """With no flag set, 2.6 runs SOT through the translator, and all else on the old IR."""
        if self.environment.ir == "pir":
            return self
        environment = replace(self.environment, ir="pt" if mode.front_end == "sot" else "legacy")
        return replace(self, name=environment.id, environment=environment)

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
        # Of two builds of one release, the one that was named later counts as the later.
        peers = sorted(self.peers, key=lambda peer: release_order(peer.paddle))
        earlier = takewhile(lambda peer: peer.build != self.environment.build, peers)
        cases += [ModelCase(target, Check.EAGER_AGREES, peer.build) for peer in earlier]
        for peer in peers if len(peers) > 1 else ():
            is_newer = release_order(peer.paddle) > release_order(self.environment.paddle)
            # On its own default IR, a release's own export is what inference opens.
            if peer != self.environment and (self.downgrade or not is_newer):
                cases.append(ModelCase(target, Check.OPENS_EXPORT, peer.build))
        return cases

    def opened_formats(self) -> dict[str, str]:
        """For each row that opens a model saved elsewhere, the suffix of that file."""
        irs, opened = {peer.build: peer.ir for peer in self.peers}, {}
        for case in self.model_cases():
            if case.check is Check.OPENS_EXPORT:
                opened[case.row] = ".json" if irs[case.release] == "pir" else ".pdmodel"
            elif case.check is Check.SAVED_MODEL:
                opened[case.row] = _suffix_of(case.target.name)
            elif case.check is Check.EXPORT_AGREES:
                opened[case.row] = _suffix_of(case.target.export)
        return opened


def _suffix_of(prefix: str) -> str:
    return ".json" if Path(f"{prefix}.json").exists() else ".pdmodel"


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
