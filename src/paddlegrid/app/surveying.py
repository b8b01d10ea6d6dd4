"""Measures the names of each release, for `nox -s surface`."""

import msgspec

from paddlegrid.causes.scan.surface_file import SURFACE_FILE, surface_text
from paddlegrid.causes.scan.surface_pruning import pruned
from paddlegrid.matrix.environments import environment, matrix
from paddlegrid.matrix.installs import installed
from paddlegrid.matrix.venvs import scratch_folder
from paddlegrid.schema.errors import InstallError
from paddlegrid.schema.modes import Mode
from paddlegrid.schema.surface import Surface
from paddlegrid.system.files import write_whole
from paddlegrid.system.processes import run_command

_SECONDS = 600


def measure_surface(release: str) -> Surface:
    with installed(environment(release)) as venv, scratch_folder() as scratch:
        file = scratch / "surface.json"
        command = [venv.python, "-P", "-m", "paddlegrid.parity.api.surface", str(file)]
        variables = venv.variables(Mode.AST, scratch)
        code, output = run_command(command, _SECONDS, variables=variables, cwd=scratch)
        if code != 0:
            raise InstallError(f"cannot list the names of Paddle {release}:\n{output}")
        return msgspec.json.decode(file.read_bytes(), type=Surface)


def write_surface_file() -> None:
    surfaces = {release: measure_surface(release) for release in matrix()["surface"]}
    write_whole(SURFACE_FILE, surface_text(list(surfaces), pruned(list(surfaces.values()))))
