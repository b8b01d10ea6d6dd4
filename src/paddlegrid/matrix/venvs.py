"""An environment as it is on disk, and how to start a process in it."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cache
from importlib.metadata import distributions
from pathlib import Path
from tempfile import TemporaryDirectory

from packaging.utils import canonicalize_name

from paddlegrid.matrix.environments import Environment
from paddlegrid.matrix.gpus import unusable_gpu
from paddlegrid.matrix.installer import home
from paddlegrid.matrix.variables import paddle_variables, without_strays
from paddlegrid.schema.errors import InstallError
from paddlegrid.schema.modes import Mode
from paddlegrid.schema.releases import DISTRIBUTIONS
from paddlegrid.system.bundle import BUNDLE, PACKAGE
from paddlegrid.system.digests import digest
from paddlegrid.system.processes import run_command

#: Seconds for a program that imports Paddle and does little else.
_TRIAL_SECONDS = 600


@dataclass(frozen=True)
class Venv:
    environment: Environment
    python: str
    folder: Path
    #: Where its own packages are.
    package_folders: tuple[str, ...]
    #: Holds what was added for this run. Its packages hide the venv's own.
    layer: Path | None = None
    #: Changes when a local project in the layer does.
    layer_stamp: str = ""
    #: Why Paddle could not be imported before anything was installed for paddlegrid's own sake.
    import_error: str = ""

    @property
    def _path(self) -> list[str]:
        return [*([str(self.layer)] if self.layer else []), *self.package_folders]

    def packages(self) -> dict[str, str]:
        """The version of each package, by its canonical name."""
        # The names of the folders tell, where reading each package's metadata would be slow.
        folders = (found for path in reversed(self._path) for found in Path(path).glob("*-*-info"))
        parts = (folder.stem.split("-") for folder in folders)
        return {canonicalize_name(part[0]): part[1] for part in parts if len(part) > 1}

    def version(self, project: str) -> str:
        """Empty for a package that is not there."""
        return next((one.version for one in distributions(name=project, path=self._path)), "")

    @property
    def paddle(self) -> str:
        environment = self.environment
        if environment.interpreter:
            return environment.paddle
        return self.version(DISTRIBUTIONS[environment.device])

    @property
    def paddle_folder(self) -> str:
        theirs = self.environment.interpreter
        return theirs.paddle_folder if theirs else str(Path(self.package_folders[0], "paddle"))

    def paddle_requirements(self) -> list[str]:
        found = distributions(name=DISTRIBUTIONS[self.environment.device], path=self._path)
        return [text for one in found for text in one.requires or () if "extra ==" not in text]

    def replaced(self) -> dict[str, tuple[str, str]]:
        """For each package that the layer hides, the venv's version and the layer's."""
        own, now = replace(self, layer=None).packages(), self.packages()
        return {name: (own[name], now[name]) for name in sorted(own) if own[name] != now[name]}

    def contents(self) -> str:
        """A digest of the Python and of every package with its version."""
        python = Path(self.python).resolve()
        built = python.stat().st_mtime_ns
        packages = sorted(self.packages().items())
        return digest([self.python, python, built, self.layer or "", self.layer_stamp, *packages])

    def variables(
        self, front: Mode, scratch: Path, *, bundled: bool = False, harness: bool = True
    ) -> dict[str, str]:
        """Everything that a process of this environment starts with.

        Without `harness`, it is as a user's: it has neither paddlegrid nor the column's variables.
        """
        environment = self.environment
        theirs = without_strays(os.environ) | dict(environment.variables)
        column = paddle_variables(environment.device, environment.ir, front, bundled=bundled)
        path = [_links(models=bundled), theirs.get("PYTHONPATH")] if harness else []
        theirs.pop("VIRTUAL_ENV", None)
        return (
            {name: value for name, value in theirs.items() if name not in column}
            | (column if harness else {})
            | ({"VIRTUAL_ENV": str(self.folder)} if (self.folder / "pyvenv.cfg").exists() else {})
            | {
                "PATH": _joined(
                    self.layer and self.layer / "bin",
                    Path(self.python).parent,
                    theirs.get("PATH", os.defpath),
                ),
                "PYTHONPATH": _joined(*path, self.layer),
                # Bytecode makes `import paddle` three times faster. Here it dirties no folder.
                "PYTHONPYCACHEPREFIX": str(home() / "bytecode"),
                "PYTHONUNBUFFERED": "1",
                "PYTHONUTF8": "1",
                "TMPDIR": str(scratch),
            }
        )


def _joined(*folders: Path | str | None) -> str:
    return os.pathsep.join(str(folder) for folder in folders if folder)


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


def lacking_module(venv: Venv) -> str:
    """Any other failure to import may be the machine's, and shows when the session starts."""
    code, output = _trial(venv, "-P", "-c", "import paddle", PYTHONPATH=_joined(venv.layer))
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
