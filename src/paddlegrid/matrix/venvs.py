"""Builds virtual environments with uv, and shares them between sessions and runs."""

import os
import re
import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache
from importlib.metadata import distributions
from pathlib import Path
from tempfile import TemporaryDirectory

from paddlegrid.matrix.environments import BUNDLE, DISTRIBUTIONS, PACKAGE, Environment, matrix
from paddlegrid.matrix.gpus import unusable_gpu
from paddlegrid.matrix.installer import home, index_arguments, newest_nightly, run_uv, time_limit
from paddlegrid.matrix.variables import paddle_variables, without_strays
from paddlegrid.schema.errors import InstallError
from paddlegrid.schema.modes import Mode
from paddlegrid.system.digests import digest
from paddlegrid.system.files import write_whole
from paddlegrid.system.locks import locked
from paddlegrid.system.processes import run_command

#: Seconds for a program that imports Paddle and does little else.
_TRIAL_SECONDS = 600


@dataclass(frozen=True)
class Venv:
    environment: Environment
    folder: Path
    #: Why Paddle could not be imported before anything was installed for paddlegrid's own sake.
    import_error: str = ""

    @property
    def python(self) -> str:
        return str(self.folder / "bin" / "python")

    def version(self, project: str) -> str:
        packages = [str(path) for path in self.folder.glob("lib/python*/site-packages")]
        return next(iter(distributions(name=project, path=packages))).version

    @property
    def paddle(self) -> str:
        return self.version(DISTRIBUTIONS[self.environment.device])

    @property
    def ready_file(self) -> Path:
        """It is written last, and holds the error of a wheel that cannot be imported."""
        day = datetime.now(UTC).date() if self.environment.is_unpinned else ""
        return self.folder / f"built-{digest([day, *self._local_changes()])}"

    def _local_changes(self) -> list[int]:
        return [_last_change(Path(x)) for x in self.environment.extras if x.startswith("/")]

    def contents(self) -> str:
        """A digest of the Python and of every package with its version."""
        packages = sorted(p.name for p in self.folder.glob("lib/python*/site-packages/*-info"))
        settings = (self.folder / "pyvenv.cfg").read_text(encoding="utf-8")
        python = re.findall(r"(?m)^version_info.*", settings)
        return digest([self.folder.name, *python, *packages, *self._local_changes()])

    def variables(self, front: Mode, scratch: Path, *, bundled: bool = False) -> dict[str, str]:
        """Everything that a process of this environment starts with."""
        links = _links(models=bundled)
        device, ir = self.environment.device, self.environment.ir
        theirs = os.environ.get("PYTHONPATH", "")
        return (
            without_strays(os.environ)
            | paddle_variables(device, ir, front, bundled=bundled)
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
    links = home() / "links" / digest([PACKAGE, models])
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
def installed(environment: Environment, packages: tuple[str, ...] = ()) -> Iterator[Venv]:
    """Yields the environment's venv. No other run rebuilds it while it is in use.

    `packages` are those of its modes. Each set of them gets a venv of its own.
    """
    recipe = [environment.python, environment.index(), *environment.requirements(), *packages]
    key = digest([*recipe, *matrix()["requires"], environment.variant if environment.wheel else ""])
    venv = Venv(environment, home() / "envs" / f"{environment.device}-{environment.paddle}-{key}")
    ready, lock = venv.ready_file, Path(f"{venv.folder}.lock")
    waiting = f"waiting for another run that uses {venv.folder}"
    while True:
        with locked(lock, shared=True, waiting=waiting):
            if ready.exists() and Path(venv.python).exists():
                if environment.device == "gpu":
                    require_gpu(venv)
                yield Venv(environment, venv.folder, ready.read_text(encoding="utf-8"))
                return
        # Builders queue on a second lock, so that the later one need not outwait a whole run.
        with locked(Path(f"{venv.folder}.build"), waiting=waiting):
            if not (ready.exists() and Path(venv.python).exists()):
                with locked(lock, waiting=waiting):
                    write_whole(ready, _build(venv, packages))


def _last_change(path: Path) -> int:
    return max(
        (file.stat().st_mtime_ns for file in path.rglob("*.py")), default=path.stat().st_mtime_ns
    )


def _build(venv: Venv, packages: tuple[str, ...]) -> str:
    """Installs what a user would have, tries the import, and only then adds pytest and the rest.

    Returns the error of that import, if it lacked a module.
    """
    environment, deadline = venv.environment, time.monotonic() + time_limit()
    nightly = str(newest_nightly(environment)) if environment.paddle == "nightly" else ""
    wanted, task = environment.requirements(nightly), f"install Paddle {environment.paddle}"
    print(f"installing {wanted[0]}", file=sys.stderr, flush=True)
    shutil.rmtree(venv.folder, ignore_errors=True)
    create = ["venv", "--quiet", "--no-project", "--python", environment.python, str(venv.folder)]
    install = ["pip", "install", "--python", venv.python, *index_arguments(environment.index())]
    try:
        run_uv(create, task, deadline)
        run_uv([*install, "--", *wanted], task, deadline)
        lacking = _lacking_module(venv)
        run_uv([*install, "--", *wanted, *matrix()["requires"], *packages], task, deadline)
    except BaseException:
        shutil.rmtree(venv.folder, ignore_errors=True)
        raise
    if not lacking:
        return ""
    error = f"with only the wheel's own dependencies, `import paddle` raises {lacking}"
    if lacking.endswith("'setuptools'") and not _lacking_module(venv):
        return f"{error}\nit works once setuptools is installed, as it was for the other rows"
    return error


def _lacking_module(venv: Venv) -> str:
    """Any other failure to import may be the machine's, and shows when the session starts."""
    code, output = _trial(venv, "-P", "-c", "import paddle", PYTHONPATH="")
    last = output.strip().rpartition("\n")[2]
    return last if code and last.startswith("ModuleNotFoundError: ") else ""


@cache
def require_gpu(venv: Venv) -> None:
    """Without this, an absent library would fail each case that needs it, as Paddle's fault."""
    code, output = _trial(venv, "-P", "-m", "paddlegrid.parity.sandbox.gpu_check")
    if code:
        built_for = re.search(r"(?m)^CUDA \S+ and cuDNN \S+\n", output)
        complaints = output.replace(built_for[0], "") if built_for else output
        raise InstallError(unusable_gpu(complaints, built_for[0].strip() if built_for else ""))


def _trial(venv: Venv, *arguments: str, **variables: str) -> tuple[int, str]:
    with scratch_folder() as scratch:
        variables = venv.variables(Mode.AST, scratch) | variables
        code, output = run_command([venv.python, *arguments], _TRIAL_SECONDS, variables=variables)
    if code is None:
        raise InstallError(f"Paddle did not start within {_TRIAL_SECONDS} s")
    return code, output
