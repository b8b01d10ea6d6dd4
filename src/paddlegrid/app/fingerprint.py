"""Says which suite a request runs, and what its results depend on."""

import os
import platform
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from paddlegrid.grid.records import Suite
from paddlegrid.matrix.gpus import Gpu
from paddlegrid.matrix.request import Request
from paddlegrid.matrix.venvs import Venv
from paddlegrid.schema.cases import Target
from paddlegrid.schema.inputs import is_file, split_name
from paddlegrid.system.bundle import BUNDLE, PACKAGE, SUITE
from paddlegrid.system.digests import digest, file_digest
from paddlegrid.system.known_files import is_known_folder

_SETTINGS = (".toml", ".yaml", ".yml", ".ini", ".cfg")
#: These may be large, so their size and time stand for their content.
_DATA = (".json", ".csv", ".npy", ".npz", ".pkl", ".pdparams", ".pdiparams", ".pdmodel")
_PROJECT_FILES = (
    *("conftest.py", "pytest.toml", ".pytest.toml", "pytest.ini", ".pytest.ini"),
    *("pyproject.toml", "tox.ini", "setup.cfg"),
)
_PICKS = ("-k", "-m", "--deselect", "--ignore", "--ignore-glob", "--maxfail")


def suite_of(request: Request) -> Suite:
    if target := request.target:
        words = [target.name, *(f"--input {text}" for text in target.inputs)]
        words += [f"--weights {target.weights}"] if target.weights else []
        words += [f"--export {target.export}"] if target.export else []
        names = [Path(target.name).name, *map(_without_folder, target.inputs)]
        return Suite("model", " ".join(words), digest([*names, *_model_digests(target)]))
    code = _code_digest(request.root, _files(request.root, request.paths))
    return Suite("bundled" if request.bundled else "tests", str(request.root), code)


def fingerprint(
    request: Request, suite: Suite, venvs: list[Venv], gpus: list[Gpu]
) -> dict[str, str]:
    """A digest of each thing that could change a result, by a name that fits a sentence."""
    files = () if request.target else _files(request.root, request.paths)
    beside = [_stamp(file) for file in files if file.suffix != ".py"]
    beside += [] if request.target or request.bundled else _project_stamps(request.root)
    models = _package_digest(BUNDLE / "models") if request.bundled else ""
    options = (request.timeout, request.isolation, *_beyond_selection(request))
    variables = (os.environ.get(name) for name in ("PYTHONPATH", "LD_LIBRARY_PATH"))
    cards = sorted({(gpu.name, gpu.driver) for gpu in gpus})
    return {
        "the suite": digest([suite.digest, models, *beside]),
        "paddlegrid": _package_digest(PACKAGE),
        "the installed packages": digest(venv.contents() for venv in venvs),
        "the options": digest([*options, *variables, *request.environment.variables]),
        "the hardware": digest([_processor(), *cards]),
    }


@cache
def _files(root: Path, paths: tuple[str, ...]) -> tuple[Path, ...]:
    """The code, settings and data in the folders that were named, and beside the files."""
    named = [Path(path.partition("::")[0]) for path in paths]
    beside = {root, *(path.parent for path in named if not path.is_dir())}
    found = {file for folder in beside for file in folder.iterdir()}
    found |= {file for path in named for file in _below(path)}
    return tuple(
        file
        for file in sorted(found)
        if file.suffix in (".py", *_SETTINGS, *_DATA) and file.is_file()
        if file.name not in ("known.toml", "grid.json") and not file.name.endswith(".known.toml")
    )


def _project_stamps(root: Path) -> Iterator[tuple[str, str]]:
    """pytest also reads settings and a conftest.py from the folders above the tests."""
    files = (folder / name for folder in root.parents for name in _PROJECT_FILES)
    return ((file.name, content) for file in files if (content := file_digest(file)))


def _below(top: Path) -> Iterator[Path]:
    for folder, folders, names in os.walk(top):
        # A virtual environment and an output folder are no part of the suite that they lie in.
        foreign = "pyvenv.cfg" in names or ".paddlegrid.lock" in names
        # Nor is what only judges or explains its results.
        foreign = foreign or is_known_folder(Path(folder)) or Path(folder) == SUITE / "causes"
        if foreign and Path(folder) != top:
            folders.clear()
        else:
            folders[:] = [name for name in folders if name[0] != "." and name != "junit"]
            yield from (Path(folder, name) for name in names)


@cache
def _code_digest(root: Path, files: tuple[Path, ...]) -> str:
    code = (file for file in files if file.suffix == ".py")
    return digest((file.relative_to(root), file_digest(file)) for file in code)


@cache
def _package_digest(package: Path) -> str:
    return _code_digest(package, tuple(sorted(package.rglob("*.py"))))


def _stamp(file: Path) -> tuple[str, str]:
    if file.suffix in _SETTINGS:
        return file.name, file_digest(file)
    return file.name, f"{file.stat().st_size} {file.stat().st_mtime_ns}"


def _without_folder(text: str) -> str:
    name, value = split_name(text)
    return f"{name}={Path(value).name}" if name else Path(value).name


def _model_digests(target: Target) -> Iterator[str]:
    names = [] if target.saved else [target.name.rpartition(":")[0], target.weights]
    if prefix := target.name if target.saved else target.export:
        names += [prefix + suffix for suffix in (".json", ".pdmodel", ".pdiparams")]
    names += [split_name(text)[1] for text in target.inputs if is_file(text)]
    return (file_digest(Path(name)) for name in names)


def _beyond_selection(request: Request) -> Iterator[str]:
    """pytest's arguments, without those that only pick the rows."""
    words = iter(request.pytest_args)
    for word in words:
        if word in _PICKS:
            next(words, None)
        elif word.partition("=")[0] in _PICKS or re.fullmatch(r"-[km].+|-[xqv]+", word):
            continue
        elif not _names_tests(word, request):
            yield word


def _names_tests(word: str, request: Request) -> bool:
    paths = (folder / word.partition("::")[0] for folder in (request.cwd, request.root))
    # `os.path` takes a word that is too long for a file name, where `Path` raises.
    return any(os.path.exists(path) and path.suffix not in _SETTINGS for path in paths)  # noqa: PTH110


def _processor() -> str:
    """oneDNN and the math libraries pick their kernels by it."""
    found = re.search(r"(?m)^model name.*", Path("/proc/cpuinfo").read_text())
    return found[0] if found else platform.machine()
