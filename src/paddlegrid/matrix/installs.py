"""Provides the venv of an environment: Paddle is installed once, and all else goes into a layer."""

import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

from paddlegrid.matrix.cache import built
from paddlegrid.matrix.environments import Environment, matrix
from paddlegrid.matrix.installer import home, index_arguments, newest_nightly, run_uv, time_limit
from paddlegrid.matrix.layers import layered
from paddlegrid.matrix.venvs import Venv, lacking_module, require_gpu
from paddlegrid.system.digests import digest


@contextmanager
def installed(environment: Environment, packages: tuple[str, ...] = ()) -> Iterator[Venv]:
    """Yields the environment's venv. `packages` are those of its modes."""
    with ExitStack() as stack:
        if theirs := environment.interpreter:
            venv = Venv(environment, theirs.path, Path(theirs.prefix), theirs.folders)
        else:
            venv = stack.enter_context(_with_paddle(environment))
        venv = stack.enter_context(layered(venv, packages))
        if environment.device == "gpu":
            require_gpu(venv)
        yield venv


@contextmanager
def _with_paddle(environment: Environment) -> Iterator[Venv]:
    recipe = [environment.python, environment.index(), *environment.requirements()]
    key = digest([*recipe, *matrix()["requires"], environment.variant if environment.wheel else ""])
    folder = home() / "envs" / f"{environment.device}-{environment.paddle}-{key}"
    packages = folder / "lib" / f"python{environment.python}" / "site-packages"
    venv = Venv(environment, str(folder / "bin" / "python"), folder, (str(packages),))
    day = environment.install_day

    def stamp() -> str:
        return digest([day]) if Path(venv.python).exists() else "for a Python that is gone"

    with built(folder, stamp, lambda: _build(venv)) as import_error:
        yield replace(venv, import_error=import_error)


def _build(venv: Venv) -> str:
    """Installs what a user would have, tries the import, and only then adds pytest and the rest.

    Returns the error of that import, if it lacked a module.
    """
    environment, deadline = venv.environment, time.monotonic() + time_limit()
    nightly = str(newest_nightly(environment)) if environment.paddle == "nightly" else ""
    wanted, task = environment.requirements(nightly), f"install Paddle {environment.paddle}"
    print(f"installing {wanted[0]}", file=sys.stderr, flush=True)
    create = ["venv", "--quiet", "--no-project", "--python", environment.python, str(venv.folder)]
    install = ["pip", "install", "--python", venv.python, *index_arguments(environment.index())]
    run_uv(create, task, deadline)
    run_uv([*install, "--", *wanted], task, deadline)
    lacking = lacking_module(venv)
    run_uv([*install, "--", *wanted, *matrix()["requires"]], task, deadline)
    if not lacking:
        return ""
    error = f"with only the wheel's own dependencies, `import paddle` raises {lacking}"
    if lacking.endswith("'setuptools'") and not lacking_module(venv):
        return f"{error}\nit works once setuptools is installed, as it was for the other rows"
    return error
