"""The pytest plugin that a session loads. xdist's controller gets no further than this module."""

import math
import os
import signal
import threading
from collections.abc import Generator
from contextlib import suppress
from pathlib import Path

import pytest
from _pytest.config import ConftestImportFailure

from paddlegrid.parity.plugin import upstream
from paddlegrid.schema.events import Ended
from paddlegrid.schema.job import current_job
from paddlegrid.schema.marks import MARKS
from paddlegrid.system.channel import post
from paddlegrid.system.children import PIPES_VARIABLE
from paddlegrid.system.processes import die_with_parent
from paddlegrid.system.warning_filters import warnings_not_raised


def share_gpus(gpus: dict[str, int], worker: int, workers: int) -> dict[str, str]:
    """The variables that give one xdist worker its GPU and its part of that GPU's memory."""
    gpu, free_mib = list(gpus.items())[worker % len(gpus)]
    neighbours = len(range(worker % len(gpus), max(workers, worker + 1), len(gpus)))
    # A fifth is left for the CUDA contexts, which Paddle does not count. To Paddle, 0 is no limit.
    limit = math.ceil(0.8 * free_mib / neighbours)
    return {"CUDA_VISIBLE_DEVICES": gpu, "FLAGS_gpu_memory_limit_mb": str(limit)}


def pytest_addoption(parser: pytest.Parser) -> None:
    """A session switches that plugin off, and `--strict-config` must still know its settings."""
    for name in ("faulthandler_timeout", "faulthandler_exit_on_timeout"):
        parser.addini(name, "not used: --timeout limits a cell")


@pytest.hookimpl(wrapper=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> Generator[None, None, None]:
    """Comes before anything that could import Paddle."""
    die_with_parent()
    # A run started in the background inherits an ignored SIGINT, and could not be told to stop.
    if threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGINT, signal.default_int_handler)
    if gpus := current_job().gpus:
        worker = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
        os.environ.update(
            share_gpus(gpus, worker, int(os.environ.get("PYTEST_XDIST_WORKER_COUNT", 1)))
        )
    upstream.install()
    # pytest-cov would replace the project's own data with that of a process which runs no test.
    early_config.known_args_namespace.cov_source = []
    # Collection comes to that conftest.py again, and then gives it a row.
    with suppress(ConftestImportFailure):
        yield


def pytest_configure(config: pytest.Config) -> None:
    job = current_job()
    for mark in MARKS:
        config.addinivalue_line("markers", mark)
    # Paths among pytest's arguments replace the session's. They may start from the suite's folder.
    typed = set(config.invocation_params.args) - set(job.paths)
    if named := [arg for arg in config.args if arg in typed and not job.cases]:
        config.args = [_locate(arg, Path(job.root)) for arg in named]
    is_worker = hasattr(config, "workerinput")
    if not is_worker and PIPES_VARIABLE not in os.environ:
        config.pluginmanager.register(Ending())
    if is_worker or config.getoption("dist") == "no":
        with warnings_not_raised():
            for name in ("files", "collection", "cell", "worker"):
                config.pluginmanager.import_plugin(f"{__name__}.{name}")


def _locate(arg: str, root: Path) -> str:
    file = arg.partition("::")[0]
    for folder in (Path.cwd(), root):
        if (folder / file).exists():
            if not (folder / file).resolve().is_relative_to(root):
                raise pytest.UsageError(f"{file} is outside the suite: use `paddlegrid run {file}`")
            return str(folder / arg)
    raise pytest.UsageError(f"no such file or folder: {file}")


class Ending:
    """Tells the session that the run ended in good order."""

    def __init__(self) -> None:
        self._have_collected: set[object] = set()

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_node_collection_finished(self, node: object) -> None:
        self._have_collected.add(node)

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: object, error: object) -> None:
        """xdist would start one worker after another, each to die in the same import."""
        if error and node not in self._have_collected:
            pytest.exit("a worker died while it collected", pytest.ExitCode.INTERNAL_ERROR)

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, exitstatus: int) -> None:
        interrupted = exitstatus == pytest.ExitCode.INTERRUPTED
        failed = exitstatus in (pytest.ExitCode.INTERNAL_ERROR, pytest.ExitCode.USAGE_ERROR)
        post(current_job().channel, Ended(interrupted, failed))
