"""The pytest commands of one session."""

import os
import re
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any

from paddlegrid.matrix.gpus import Gpu
from paddlegrid.matrix.pytest_runs import Launch
from paddlegrid.matrix.request import Request
from paddlegrid.matrix.venvs import Venv
from paddlegrid.schema.job import Job
from paddlegrid.schema.modes import Mode

# These follow a project's `addopts`, and so win. The plugin shows a failed assert's values itself:
# pytest's rewriting would change the bytecode that SOT is given.
_ALWAYS = (
    *("-p", "no:paddlegrid", "-p", "paddlegrid.pytest_plugin", "-p", "paddlegrid.parity.plugin"),
    *("-p", "xdist", "--assert=plain", "--tb=native", "--capture=no", "--maxfail=0", "--junitxml="),
    *("--continue-on-collection-errors", "-qq", "--no-summary", "--color=no"),
    # Its traceback would push a crashed case's last words out of the cell.
    *("-p", "no:faulthandler"),
)
#: For the bundled suite and for `check`, which no project's settings are meant for.
_NO_PROJECT = (
    *("-c", os.devnull, "-p", "no:cacheprovider", "-p", "no:warnings"),
    *("-p", "no:unraisableexception", "-p", "no:threadexception", "-p", "no:logging"),
)


@dataclass(frozen=True)
class Setup:
    """What a session has ready before pytest starts."""

    request: Request
    venv: Venv
    scratch: Path
    gpus: list[Gpu] = field(default_factory=list)

    def batches(self, **job_fields: Any) -> list[list[Launch]]:
        """One launch for each front end. Those of one batch run side by side."""
        fronts = self.request.fronts()
        launches = [
            self._launch(modes, job_fields | {"later_modes": list(chain(*fronts[number:]))})
            for number, modes in enumerate(fronts, 1)
        ]
        # With one core between them, each would have only half of its time limit.
        overlap = self._few_cases() and len(os.sched_getaffinity(0)) > 1
        return [launches] if overlap else [[launch] for launch in launches]

    def _launch(self, modes: list[Mode], job_fields: dict[str, Any]) -> Launch:
        request, environment, front = self.request, self.request.environment, modes[0].front
        # The rows of a check are values, and pytest is given no file to collect.
        paths = [str(self.scratch / "no-tests")] if request.target else list(request.paths)
        root = paths[0] if request.target else str(request.root)
        Path(root).mkdir(exist_ok=True)
        job = Job(
            device=environment.device,
            paddle=self.venv.paddle,
            paddle_folder=self.venv.paddle_folder,
            ir=environment.ir,
            modes=modes,
            root=root,
            paths=paths,
            scratch=str(self.scratch),
            channel=str(self.scratch / f"{front}.events"),
            timeout=request.time_limit,
            isolation="spawn" if self.gpus else request.isolation,
            full=request.full,
            shard=request.shard,
            gpus={gpu.id: gpu.free_mib for gpu in self.gpus},
            peers=[peer.build for peer in request.peers],
            build=environment.build,
            cases=request.model_cases(),
            traces=Mode.EAGER in request.wanted_modes(),
            **job_fields,
        )
        variables = self.venv.variables(front, self.scratch, bundled=request.bundled)
        own = self.scratch / f"{front}.pytest"
        settings = ["-o", f"cache_dir={own}-cache"]
        if request.bundled or request.target:
            settings = [*_NO_PROJECT, f"--rootdir={root}", f"--confcutdir={root}"]
            if environment.interpreter:
                variables["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
        command = [
            # Like `python -m pytest`, a user's tests can import from the folder that they stand in.
            *(self.venv.python, *(["-P"] if request.bundled else []), "-m", "pytest"),
            *(*paths, *_ALWAYS, *settings, f"--basetemp={own}"),
            *("-n", str(self._workers()), "--maxschedchunk=4", *request.pytest_args),
        ]
        return Launch(job, command, variables, request.cwd)

    def _few_cases(self) -> bool:
        """Whether starting up will cost more than the cases, so that the fronts should overlap."""
        words = " ".join((*self.request.paths, *self.request.pytest_args))
        picked = re.search(r"::| -k", words) and not re.search(r"--deselect|\bnot ", words)
        return self.request.environment.device == "cpu" and bool(picked or self.request.target)

    def _workers(self) -> int:
        if self.request.workers is not None:
            return self.request.workers
        cores = len(os.sched_getaffinity(0))
        if self.gpus:
            return min(cores, 4 * len(self.gpus))
        if self.request.target:
            # Two front ends share the cores. A worker with no row would still import Paddle.
            cores = min(cores // 2, len(self.request.model_cases()))
        elif self._few_cases():
            cores = min(4, cores // len(self.request.fronts()))
        return cores if cores > 1 else 0
