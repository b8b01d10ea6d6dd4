"""Builds virtual environments with uv, and shares them between sessions and runs."""

import hashlib
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from importlib.metadata import distributions
from pathlib import Path
from tempfile import TemporaryDirectory

from packaging.version import Version
from uv import find_uv_bin

from paddlegrid.locks import locked
from paddlegrid.matrix.environments import BUNDLE, DISTRIBUTIONS, PACKAGE, Environment
from paddlegrid.matrix.variables import BUNDLED, paddle_variables, without_strays
from paddlegrid.words import Mode


class InstallError(Exception):
    """An environment could not be built."""


def home() -> Path:
    """Where environments and their bytecode are kept."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return Path(os.environ.get("PADDLEGRID_HOME") or cache / "paddlegrid").resolve()


@dataclass(frozen=True)
class Venv:
    environment: Environment
    folder: Path

    @property
    def python(self) -> str:
        return str(self.folder / "bin" / "python")

    def version(self, project: str) -> str:
        packages = [str(path) for path in self.folder.glob("lib/python*/site-packages")]
        return next(iter(distributions(name=project, path=packages))).version

    @property
    def paddle(self) -> str:
        return self.version(DISTRIBUTIONS[self.environment.device])

    def variables(self, front: Mode, scratch: Path, *, bundled: bool = False) -> dict[str, str]:
        """Everything that a process of this environment starts with."""
        links = _links(models=bundled)
        theirs = os.environ.get("PYTHONPATH", "")
        return (
            without_strays(os.environ)
            | paddle_variables(self.environment.device, self.environment.ir, front)
            | (BUNDLED if bundled else {})
            | {
                "PATH": f"{self.folder / 'bin'}{os.pathsep}{os.environ.get('PATH', os.defpath)}",
                "VIRTUAL_ENV": str(self.folder),
                "PYTHONPATH": os.pathsep.join(filter(None, (str(links), theirs))),
                # Bytecode makes `import paddle` three times faster. Here it dirties no folder.
                "PYTHONPYCACHEPREFIX": str(home() / "bytecode"),
                "PYTHONUNBUFFERED": "1",
                "PYTHONUTF8": "1",
                "TMPDIR": str(scratch),
            }
        )


def _links(*, models: bool) -> Path:
    """A folder through which environments borrow this copy of paddlegrid, and nothing beside it."""
    links = home() / "links" / _digest([str(PACKAGE), str(models)])
    links.mkdir(parents=True, exist_ok=True)
    for target in (PACKAGE, BUNDLE / "models") if models else (PACKAGE,):
        with suppress(FileExistsError):
            (links / target.name).symlink_to(target)
    return links


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """A temporary folder. The bytecode of the modules generated in it goes with it."""
    with TemporaryDirectory(prefix="paddlegrid-", ignore_cleanup_errors=True) as folder:
        try:
            yield Path(folder)
        finally:
            shutil.rmtree(f"{home() / 'bytecode'}{folder}", ignore_errors=True)


@contextmanager
def installed(environment: Environment) -> Iterator[Venv]:
    """Yields the environment's venv. No other run rebuilds it while it is in use."""
    recipe = [environment.python, environment.index(), *environment.requirements()]
    key = _digest([*recipe, environment.variant if environment.wheel else ""])
    venv = Venv(environment, home() / "envs" / f"{environment.device}-{environment.paddle}-{key}")
    local = [Path(extra) for extra in environment.extras if extra.startswith("/")]
    day = datetime.now(UTC).date() if environment.floats else ""
    stamp = _digest([str(day), *(str(_last_change(path)) for path in local)])
    ready, lock = venv.folder / f"ready-{stamp}", Path(f"{venv.folder}.lock")
    waiting = f"waiting for another run that uses {venv.folder}"
    while True:
        with locked(lock, shared=True, waiting=waiting):
            if ready.exists() and Path(venv.python).exists():
                yield venv
                return
        # Builders queue on a second lock, so that the later one need not outwait a whole run.
        with locked(Path(f"{venv.folder}.build"), waiting=waiting):
            if not (ready.exists() and Path(venv.python).exists()):
                with locked(lock, waiting=waiting):
                    _build(venv)
                    ready.touch()


def _digest(parts: list[str]) -> str:
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()[:12]


def _last_change(path: Path) -> int:
    return max(
        (file.stat().st_mtime_ns for file in path.rglob("*.py")), default=path.stat().st_mtime_ns
    )


def _build(venv: Venv) -> None:
    environment = venv.environment
    print(f"installing {environment.requirements()[0]}", file=sys.stderr, flush=True)
    shutil.rmtree(venv.folder, ignore_errors=True)
    install = ["pip", "install", "--python", venv.python]
    if index := environment.index():
        # Paddle's index also mirrors old versions of other packages.
        install += ["--index", index, "--index-strategy", "unsafe-best-match"]
    try:
        _uv(environment, "venv", "--no-project", "--python", environment.python, str(venv.folder))
        _uv(environment, *install, "--", *environment.requirements())
        if environment.paddle == "nightly" and not Version(venv.paddle).is_devrelease:
            raise InstallError(f"{index} has no nightly newer than the release {venv.paddle}")
    except BaseException:
        shutil.rmtree(venv.folder, ignore_errors=True)
        raise


def _uv(environment: Environment, *arguments: str) -> None:
    # From `home`, the settings of whichever project the user stands in have no say.
    command = [find_uv_bin(), "--quiet", "--color", "never", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", cwd=home())
    if done.returncode:
        cause = " ".join(done.stderr.split())[-500:]
        raise InstallError(f"cannot install Paddle {environment.paddle}: {cause}")
