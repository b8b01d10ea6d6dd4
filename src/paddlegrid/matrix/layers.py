"""Adds packages to a venv without touching it: they go into a folder that comes first on its path.

uv resolves what is wanted, preferring the versions that the venv has and keeping to Paddle's own
requirements. The layer then gets only what the venv lacks, or has in another version:

    the venv    paddlepaddle 3.3.1   numpy 2.3.5    pillow 13.0
    wanted      old-lib, which needs numpy<2 and pillow
    the layer   old-lib 1.0          numpy 1.26.4
"""

import mmap
import re
import shutil
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from urllib.parse import unquote

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from paddlegrid.matrix.cache import built
from paddlegrid.matrix.environments import matrix
from paddlegrid.matrix.extras import SUPPLIED, is_requirements_file, with_includes
from paddlegrid.matrix.installer import home, run_uv, time_limit
from paddlegrid.matrix.venvs import Venv, lacking_module
from paddlegrid.schema.errors import NoSolutionError
from paddlegrid.system.digests import digest, file_digest
from paddlegrid.system.escape import one_line

#: A layer that other rules have built may lack what these would add.
_RULES = file_digest(Path(__file__))
# Python reads `.pth` files, which editable installs are, only in a site folder.
_SITECUSTOMIZE = """\
import importlib.machinery, importlib.util, os, site, sys

here = os.path.dirname(__file__)
site.addsitedir(here)
hidden = importlib.machinery.PathFinder.find_spec(__name__, [p for p in sys.path if p != here])
if hidden:
    hidden.loader.exec_module(importlib.util.module_from_spec(hidden))
"""


@contextmanager
def layered(venv: Venv, packages: tuple[str, ...]) -> Iterator[Venv]:
    """Yields the venv with its environment's extras, these packages, and pytest."""
    environment = venv.environment
    wanted = [*environment.extras, *packages, *matrix()["accepts"]]
    if not venv.import_error or not environment.extras:
        has = venv.packages()
        if all(_is_met(text, has) for text in wanted):
            yield venv
            return
    files = [Path(text) for text in wanted if is_requirements_file(text)]
    texts = [file_digest(part) for file in files for part in with_includes(file)]
    # As for pip, a path in a requirements file starts from the current folder.
    key = digest([venv.contents(), *wanted, *texts, Path.cwd() if files else "", _RULES])
    layer = _Layer(venv, wanted, home() / "layers" / key)
    with built(layer.folder, layer.stamp, layer.build) as import_error:
        yield replace(layer.venv, import_error=import_error, layer_stamp=layer.stamp())


def _is_met(text: str, has: dict[str, str]) -> bool:
    with suppress(InvalidRequirement):
        wanted = Requirement(text)
        version = has.get(canonicalize_name(wanted.name))
        if version and not (wanted.extras or wanted.url):
            return wanted.specifier.contains(version, prereleases=True)
    return False


@dataclass
class _Layer:
    base: Venv
    #: The user's come first, so that uv keeps their newest versions and moves the rest.
    wanted: list[str]
    folder: Path

    @property
    def venv(self) -> Venv:
        return replace(self.base, layer=self.folder / "site-packages")

    def stamp(self) -> str:
        day = self.base.environment.install_day
        return digest([day, *map(_last_change, self._local_projects())])

    def build(self) -> str:
        """Returns the venv's `import_error`, if these packages do not mend it."""
        self.folder.mkdir(parents=True)
        self._deadline = time.monotonic() + time_limit()
        added = ", ".join(text for text in self.wanted if text not in matrix()["accepts"])
        self._task = f"install {added or 'pytest'} beside Paddle {self.base.paddle}"
        print(one_line(f"adding {added or 'pytest'}"), file=sys.stderr, flush=True)
        numpy = self.base.version("numpy")
        try:
            # A newer NumPy than its own may break Paddle, so that is the last resort.
            pins = self._resolve(f"numpy<={Version(numpy).public}" if numpy else "")
        except NoSolutionError:
            pins = self._resolve("")
        self._install(pins)
        if self._lacks_numpy_1():
            with suppress(NoSolutionError):
                pins = self._resolve("numpy<2")
                self._install(pins)
        error = self.base.import_error
        # The venv has setuptools by now, so an import cannot tell whether the user would have it.
        if "'setuptools'" in error and "setuptools" not in pins:
            return error
        return error if error and lacking_module(self.venv) else ""

    def _resolve(self, numpy: str) -> dict[str, str]:
        """The version of each package that comes from an index."""
        has = [f"{name}=={version}" for name, version in self.base.packages().items()]
        # uv prefers the versions in the file that it is about to replace.
        preferred = self._file("preferred.txt", filter(_is_requirement, has))
        limits = self._file("limits.txt", [numpy, *self.base.paddle_requirements()])
        options = ["--quiet", "--no-header", "--no-annotate", "--output-file", preferred]
        self._run_uv("compile", *options, "--constraint", limits, *self._sources(), without=())
        text = Path(preferred).replace(self.folder / "resolved.txt").read_text(encoding="utf-8")
        return dict(re.findall(r"(?m)^([\w.-]+)==(\S+)", text))

    def _install(self, pins: dict[str, str]) -> None:
        has, target = self.base.packages(), self.folder / "site-packages"
        same = [name for name in pins if name in has and Version(has[name]) == Version(pins[name])]
        others = [f"{name}=={version}" for name, version in pins.items() if name not in same]
        # uv builds a folder anew only if the command line names it.
        others += (str(path) for path in self._local_projects() if path.is_dir())
        sources = [word for source in self._sources() for word in ("--requirement", source)]
        shutil.rmtree(target, ignore_errors=True)
        target.mkdir()
        self._run_uv("install", "--target", str(target), *sources, *others, without=same)
        if any(target.glob("*.pth")):
            (target / "sitecustomize.py").write_text(_SITECUSTOMIZE, encoding="utf-8")

    def _sources(self) -> list[str]:
        files = [text for text in self.wanted if is_requirements_file(text)]
        lines = (
            Path(x).as_uri() if x.startswith("/") else x for x in self.wanted if x not in files
        )
        return [*files, self._file("wanted.in", lines)]

    def _run_uv(self, command: str, *arguments: str, without: Iterable[str]) -> None:
        never = (f"{name}; sys_platform == 'never'" for name in (*SUPPLIED, *without))
        options = ["--python", self.base.python, "--override", self._file("without.txt", never)]
        words = ["pip", command, *options, "--only-binary", "numpy", *arguments]
        run_uv(words, self._task, self._deadline, cwd=Path.cwd())

    def _file(self, name: str, lines: Iterable[str]) -> str:
        (file := self.folder / name).write_text("\n".join([*lines, ""]), encoding="utf-8")
        return str(file)

    def _local_projects(self) -> list[Path]:
        """The folders and archives that are copied in. An editable one is not."""
        file = self.folder / "resolved.txt"
        text = file.read_text(encoding="utf-8") if file.exists() else ""
        found = re.findall(r"(?m)^(?:[\w.-]+ @ )?(?:file://(.+)|([./].*))$", text)
        return [Path(unquote(address) or path).absolute() for address, path in found]

    def _lacks_numpy_1(self) -> bool:
        """The OpenCV that PaddleSeg pins, for one, was built for NumPy 1 and does not say so."""
        if Version(self.venv.version("numpy") or "1").major < 2:
            return False
        return any(map(_is_built_for_numpy_1, self.folder.glob("site-packages/*")))


def _is_built_for_numpy_1(package: Path) -> bool:
    """It uses NumPy's C interface, and no part of it knows where NumPy 2 keeps that."""
    uses_numpy = False
    for library in package.rglob("*.so") if package.is_dir() else [package]:
        if library.suffix == ".so" and library.is_file() and library.stat().st_size:
            with (
                library.open("rb") as file,
                mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as data,
            ):
                if data.find(b"numpy._core") >= 0:
                    return False
                # The words of NumPy's own loader, and a type whose size Cython checks.
                uses_numpy |= any(data.find(x) >= 0 for x in (b"_ARRAY_API not found", b"flatiter"))
    return uses_numpy


def _is_requirement(text: str) -> bool:
    with suppress(InvalidRequirement):
        return bool(Requirement(text))
    return False


@cache
def _last_change(path: Path) -> int:
    """Asked once in a run, which would otherwise wait to rebuild a layer that it is using."""
    files = [*path.rglob("*.py"), *path.glob("pyproject.toml")] if path.is_dir() else [path]
    return max((file.stat().st_mtime_ns for file in files if file.exists()), default=0)
