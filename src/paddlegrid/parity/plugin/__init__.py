"""The pytest plugin that a session loads. xdist's controller gets no further than this module."""

import math
import os
import signal
import threading
from pathlib import Path

import pytest

from paddlegrid.schema.events import Ended
from paddlegrid.schema.job import current_job
from paddlegrid.system.channel import post
from paddlegrid.system.children import PIPES_VARIABLE
from paddlegrid.system.processes import die_with_parent

MARKS = (
    "static: also run in the mode `static`",
    "modes(*names): run in these modes only",
    "full: run only under -t full or --full, or when the test or its file is named",
    "gpu: needs a GPU",
    "timeout_factor(n): the case is long, and gets n times the time limit",
    "time_limit(seconds): the case is short and known to hang somewhere, so stop it sooner",
)


def share_gpus(gpus: dict[str, int], worker: int, workers: int) -> dict[str, str]:
    """The variables that give one xdist worker its GPU and its part of that GPU's memory."""
    gpu, free_mib = list(gpus.items())[worker % len(gpus)]
    neighbours = len(range(worker % len(gpus), max(workers, worker + 1), len(gpus)))
    # A fifth is left for the CUDA contexts, which Paddle does not count. To Paddle, 0 is no limit.
    limit = math.ceil(0.8 * free_mib / neighbours)
    return {"CUDA_VISIBLE_DEVICES": gpu, "FLAGS_gpu_memory_limit_mb": str(limit)}


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests() -> None:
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


def pytest_configure(config: pytest.Config) -> None:
    job = current_job()
    for mark in MARKS:
        config.addinivalue_line("markers", mark)
    # Paths among pytest's arguments replace the session's. They may start from the suite's folder.
    if named := [arg for arg in config.args if arg not in job.paths and not job.cases]:
        config.args = [_locate(arg, Path(job.root)) for arg in named]
    is_worker = hasattr(config, "workerinput")
    if not is_worker and PIPES_VARIABLE not in os.environ:
        config.pluginmanager.register(Ending())
    if is_worker or config.getoption("dist") == "no":
        for name in ("collection", "worker", "fixture"):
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

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, exitstatus: int) -> None:
        interrupted = exitstatus == pytest.ExitCode.INTERRUPTED
        failed = exitstatus in (pytest.ExitCode.INTERNAL_ERROR, pytest.ExitCode.USAGE_ERROR)
        post(current_job().channel, Ended(interrupted, failed))
