"""The environments of one worker of the fuzzer."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from paddlegrid.app.lab import Laboratory
from paddlegrid.app.peers import Exchange
from paddlegrid.matrix.environments import Environment
from paddlegrid.matrix.gpus import NoGpuError
from paddlegrid.matrix.installer import home
from paddlegrid.matrix.request import Request
from paddlegrid.matrix.venvs import Venv
from paddlegrid.schema.errors import UsageError
from paddlegrid.schema.modes import Mode
from paddlegrid.system.bundle import PACKAGE, SUITE
from paddlegrid.system.digests import digest, file_digest


@contextmanager
def laboratory(
    environments: Sequence[Environment], modes: tuple[Mode, ...], scratch: Path, *, timeout: float
) -> Iterator[Laboratory]:
    """It can generate programs, and has all that the modes need installed."""
    requests = [
        Request(one.id, one, "", paths=(str(scratch),), modes=modes, timeout=timeout)
        for one in environments
    ]
    with Laboratory(requests, Exchange(scratch), supervisor="paddlegrid.parity.fuzz") as lab:
        for one in environments:
            try:
                venv = lab.setup(one.id).venv
            except NoGpuError as error:
                raise UsageError(str(error)) from None
            if Mode.ONNX in modes and not venv.version("paddle2onnx"):
                raise UsageError(f"{one.id} lacks paddle2onnx: choose other modes with --mode")
        yield lab


def call_folder(venv: Venv) -> Path:
    """Where the recorded calls are kept. Its name changes with anything that they depend on."""
    code = (*(PACKAGE / "parity/api").rglob("*.py"), PACKAGE / "parity/fuzz/recorded.py")
    files = (*sorted(code), SUITE / "api.toml", SUITE / "edges.toml")
    wheel = file_digest(Path(venv.paddle_folder, "version/__init__.py"))
    folder = home() / "calls" / digest([wheel, venv.version("numpy"), *map(file_digest, files)])
    folder.mkdir(parents=True, exist_ok=True)
    return folder
