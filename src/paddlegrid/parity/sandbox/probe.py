"""Checks that a process is what its column will say."""

import platform
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import metadata
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import paddle
from packaging.requirements import Requirement
from packaging.version import Version

from paddlegrid.parity.backends.to_static import convert
from paddlegrid.parity.compat.caches import leaving_no_trace
from paddlegrid.parity.compat.errors import summarize
from paddlegrid.parity.compat.evidence import watching
from paddlegrid.parity.compat.exports import logging_to
from paddlegrid.parity.compat.front_ends import executor_named_in, refuses_sot, why_no_cinn
from paddlegrid.schema.events import Probed, Refused
from paddlegrid.schema.job import Job
from paddlegrid.schema.releases import DISTRIBUTIONS
from paddlegrid.schema.results import Status


def _long_enough(x: Any) -> Any:
    """More operators than SOT's default threshold, of the kind that every IR can run."""
    x = x * x + x * x + x * x + x * x
    return x * x + x * x + x * x + x * x


def probe(job: Job) -> Probed | Refused:
    """What is there, or why that is not what was asked for."""
    try:
        with leaving_no_trace():
            return Probed(_facts(job))
    except _RefusalError as refusal:
        return refusal.event


class _RefusalError(Exception):
    def __init__(self, status: Status, reason: str) -> None:
        self.event = Refused(status, reason)


def _facts(job: Job) -> dict[str, str]:
    if Path(paddle.__file__).parent.resolve() != Path(job.paddle_folder).resolve():
        raise _wrong(f"Paddle {job.paddle}", f"the one at {paddle.__file__}")
    # A wheel's name may say more than Paddle itself does, such as `.post120` for its CUDA.
    named = (one.version for one in metadata.distributions(name=DISTRIBUTIONS[job.device]))
    if Version(job.paddle) not in map(Version, chain([paddle.__version__], named)):
        raise _wrong(f"Paddle {job.paddle}", paddle.__version__)
    x = paddle.ones([3])
    if (device := "gpu" if x.place.is_gpu_place() else "cpu") != job.device:
        raise _wrong(f"the {job.device.upper()}", f"Paddle computes on the {device.upper()}")
    front, cinn = job.front.front_end, job.front.spec.options.get("cinn", False)
    if cinn and (reason := why_no_cinn(job.device, job.ir)):
        raise _RefusalError(Status.UNSUPPORTED, reason)
    with _native_log() as log, warnings.catch_warnings(record=True) as warned, watching() as seen:
        warnings.simplefilter("always")
        try:
            convert(_long_enough, cinn=cinn)(x)
        except Exception as error:
            status = Status.UNSUPPORTED if refuses_sot(str(error)) else Status.MISSING
            reason = f"{job.front} does not run here: {summarize(error)}"
            raise _RefusalError(status, reason) from None
    if not (calls := [call for call in seen.calls if call.front_end == front]):
        declared = [str(one.message) for one in warned if "is not supported" in str(one.message)]
        if declared:
            raise _RefusalError(Status.UNSUPPORTED, declared[0])
        raise _wrong(front, "the other front end")
    if not calls[0].graph_count:
        raise _wrong(front, "no compiled graph ran")
    backend = "cinn" if calls[0].graphs["cinn"] else "phi"
    if (backend == "cinn") != cinn:
        raise _wrong(f"the mode {job.front}", f"the backend {backend}")
    old = {"program": "legacy", "pir": "pt"}.get(executor_named_in(log[0]), "an unknown executor")
    if (ir := "pir" if calls[0].graphs["pir"] else old) != job.ir:
        raise _wrong(f"the IR {job.ir}", ir)
    needed = (Requirement(text).name for m in job.modes for text in m.packages_for(job.paddle))
    packages = {one.name: one.version for n in needed for one in metadata.distributions(name=n)}
    return (
        packages
        | {
            "paddle": f"{paddle.__version__}, commit {paddle.version.commit}",
            "place": str(x.place),
            "ir": ir,
            "front end": front,
            "backend": backend,
            "python": platform.python_version(),
            "numpy": np.__version__,
            "platform": f"{platform.system()} {platform.machine()}",
            "isolation": job.isolation,
        }
        | (
            {"cuda": paddle.version.cuda(), "gpu": paddle.device.cuda.get_device_name()}
            if job.gpus
            else {}
        )
    )


def _wrong(asked: str, got: str) -> _RefusalError:
    return _RefusalError(Status.MISSING, f"asked for {asked}, but got: {got}")


@contextmanager
def _native_log() -> Iterator[list[str]]:
    """The list gets the text when the block ends."""
    text: list[str] = []
    with tempfile.NamedTemporaryFile() as file, logging_to(file.name):
        yield text
        text.append(file.read().decode(errors="replace"))
