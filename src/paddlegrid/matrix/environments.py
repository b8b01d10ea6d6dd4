"""The matrix, read from `pyproject.toml`, and the environments that it describes."""

import hashlib
import os
import re
import tomllib
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import Any

from packaging.utils import InvalidWheelFilename, parse_wheel_filename
from packaging.version import InvalidVersion, Version

from paddlegrid.matrix.extras import parse_extra
from paddlegrid.matrix.gpus import choose_build, visible_gpus
from paddlegrid.matrix.interpreters import Interpreter, find_interpreter, names_interpreter
from paddlegrid.schema.errors import UsageError
from paddlegrid.schema.releases import DEVICES, DISTRIBUTIONS, release_order
from paddlegrid.system.bundle import BUNDLE
from paddlegrid.system.digests import digest

LATEST_NUMPY = "numpy-latest"
_OLDEST_PYTHON = Version("3.11")


@cache
def _pyproject() -> dict[str, Any]:
    with (BUNDLE / "pyproject.toml").open("rb") as file:
        return tomllib.load(file)


def matrix() -> dict[str, Any]:
    data: dict[str, Any] = _pyproject()["tool"]["paddlegrid"]
    return data


def own_version() -> str:
    return str(_pyproject()["project"]["version"])


def releases() -> list[str]:
    return sorted(matrix()["releases"], key=Version)


def _nearest(release: str) -> dict[str, Any]:
    """The settings of the newest release in the matrix that is not newer than this one."""
    final = Version(release_order(release).base_version)
    older = [known for known in releases() if Version(known) <= final]
    data: dict[str, Any] = matrix()["releases"][older[-1] if older else releases()[0]]
    return data


@dataclass(frozen=True)
class Environment:
    """A device, a Paddle build, an IR, a Python and a NumPy."""

    device: str
    #: A release number, or "nightly".
    paddle: str
    ir: str
    python: str
    wheel: str = ""
    variant: str = ""
    extras: tuple[str, ...] = ()
    #: The name and the value of each `--env`.
    variables: tuple[tuple[str, str], ...] = ()
    #: The user's own environment, if it is one.
    interpreter: Interpreter | None = None

    @property
    def source(self) -> str:
        """The value of `--paddle` that gives this build."""
        return self.interpreter.path if self.interpreter else self.wheel or self.paddle

    @property
    def build(self) -> str:
        """Names the Paddle build, apart from device and IR."""
        return "-".join(filter(None, (self.paddle, self.variant)))

    @property
    def id(self) -> str:
        return "-".join(filter(None, (self.device, self.paddle, self.ir, self.variant)))

    @property
    def has_default_ir(self) -> bool:
        return bool(self.ir == _nearest(self.paddle)["full"][0])

    @property
    def is_unpinned(self) -> bool:
        """Whether the same requirements mean something newer tomorrow."""
        return self.paddle == "nightly" or self.variant == LATEST_NUMPY

    @property
    def install_day(self) -> str:
        """Empty, unless what was installed on another day has to be installed anew."""
        return str(datetime.now(UTC).date()) if self.is_unpinned else ""

    def requirements(self, version: str = "") -> list[str]:
        """What a user would have: Paddle first. `version` is the number of a nightly."""
        paddle = self.wheel or f"{DISTRIBUTIONS[self.device]}=={version or self.paddle}"
        numpy = f"numpy=={_nearest(self.paddle)['numpy']}.*"
        if self.variant == LATEST_NUMPY:
            numpy = "numpy"
        # Up to 3.11, `python -m venv` puts setuptools into every environment.
        seeded = ["setuptools"] if Version(self.python) < Version("3.12") else []
        return [paddle, numpy, *seeded]

    def index(self) -> str:
        """The index that holds this Paddle wheel, if the installer's own does not."""
        if override := os.environ.get("PADDLEGRID_INDEX"):
            return override
        build = self._cuda_build() if self.device == "gpu" else "cpu"
        if self.paddle == "nightly":
            return str(matrix()["index"].format(channel="nightly", build=build))
        if self.device == "gpu" and release_order(self.paddle).major >= 3:
            return str(matrix()["index"].format(channel="stable", build=build))
        return ""

    def _cuda_build(self) -> str:
        builds: list[str] = _nearest(self.paddle)["cuda"]
        if chosen := os.environ.get("PADDLEGRID_CUDA"):
            return chosen
        return builds[0] if self.wheel else choose_build(self.paddle, builds, visible_gpus())


def environment(
    paddle: str, ir: str = "", device: str = "", python: str = "", extras: tuple[str, ...] = ()
) -> Environment:
    """Resolves a release, `nightly`, a wheel or a Python. The IR defaults to the release's."""
    wheel, variants, interpreter = "", [], None
    if names_interpreter(paddle):
        interpreter = find_interpreter(paddle)
        if device not in ("", interpreter.device):
            built = f"a {interpreter.device} build of Paddle"
            raise UsageError(f"{interpreter.path} has {built}, but --device is {device}")
        if Version(interpreter.python) < _OLDEST_PYTHON:
            has = f"{interpreter.path} is Python {interpreter.python}"
            raise UsageError(f"{has}, and paddlegrid needs {_OLDEST_PYTHON} or later")
        paddle, device, python = interpreter.paddle, interpreter.device, interpreter.python
        _release(str(release_order(paddle)))
        variants.append("env" + digest([interpreter.prefix, interpreter.paddle_folder])[:8])
    elif paddle.endswith(".whl"):
        wheel = str(Path(paddle).expanduser().resolve())
        paddle, built_for, built_with = _read_wheel_name(Path(wheel))
        if device not in ("", built_for):
            raise UsageError(f"{wheel} is a {built_for} wheel, but --device is {device}")
        device, python = built_for, python or built_with
        with Path(wheel).open("rb") as file:
            variants.append("wheel" + hashlib.file_digest(file, "sha256").hexdigest()[:8])
    else:
        paddle = "nightly" if paddle.strip().lower() == "nightly" else _release(paddle)
    python = python_version(python)
    if python != matrix()["python"]:
        variants.append(f"py{python}")
    ir = ir or _nearest(paddle)["full"][0]
    found = Environment(device or "cpu", paddle, ir, python, wheel, "-".join(variants))
    return replace(found, extras=tuple(map(parse_extra, extras)), interpreter=interpreter)


def is_users_build(paddle: str) -> bool:
    """Whether a value of `--paddle` needs no wheel from an index."""
    return paddle.endswith(".whl") or names_interpreter(paddle)


def python_version(text: str) -> str:
    python = text or str(matrix()["python"])
    if not re.fullmatch(r"3\.\d+", python) or Version(python) < _OLDEST_PYTHON:
        raise UsageError(f"cannot use Python {python!r}: give a version from 3.11 on, such as 3.12")
    return python


def _release(text: str) -> str:
    try:
        version = Version(text)
    except InvalidVersion:
        choices = ", ".join(releases())
        raise UsageError(
            f"unknown release {text!r}: give a number ({choices}, ...), `nightly`, a .whl file,"
            " or the path of a Python"
        ) from None
    if version < Version("2.6"):
        raise UsageError(f"release {text} is too old: paddlegrid starts at 2.6")
    return str(version)


def _read_wheel_name(wheel: Path) -> tuple[str, str, str]:
    if not wheel.is_file():
        raise UsageError(f"no such wheel: {wheel}")
    try:
        name, version, _, tags = parse_wheel_filename(wheel.name)
    except InvalidWheelFilename as error:
        raise UsageError(f"{wheel}: {error}") from None
    devices = [device for device, known in DISTRIBUTIONS.items() if known == name]
    if not devices:
        raise UsageError(f"{wheel} is not a wheel of {' or '.join(DISTRIBUTIONS.values())}")
    minors = [tag.interpreter[3:] for tag in tags if tag.interpreter.startswith("cp3")]
    return str(version), devices[0], f"3.{minors[0]}" if minors else ""


def named_environments() -> dict[str, Environment]:
    """`cpu_pir` and its siblings."""
    return {
        f"{device}_{ir}": environment(release, ir, device)
        for device in DEVICES
        for ir, release in matrix()["sessions"].items()
    }


def full_environments() -> dict[str, Environment]:
    """The sessions of `nox -t full`."""
    found = {
        f"full_{release}_{ir}": environment(release, ir)
        for release in releases()
        for ir in matrix()["releases"][release]["full"]
    }
    newest = replace(environment(releases()[-1]), variant=LATEST_NUMPY)
    return found | {f"full_{newest.paddle}_numpy": newest}
