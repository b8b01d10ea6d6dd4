"""Asks a Python of the user's what it has, and changes nothing there."""

import os
import re
import shutil
from functools import cache
from pathlib import Path

import msgspec
from packaging.version import InvalidVersion, Version

from paddlegrid.matrix.variables import without_strays
from paddlegrid.schema.errors import UsageError
from paddlegrid.system.processes import run_command

_SECONDS = 60
# Any Python 3 can run this. Paddle's version file spares the seconds that its import takes.
_SURVEY = """
import sys
sys.path[:] = filter(None, sys.path)
import importlib.util, json, os, runpy
found = {"python": "%d.%d" % sys.version_info[:2], "prefix": sys.prefix, "folders": sys.path}
spec = importlib.util.find_spec("paddle")
folder = os.path.dirname(spec.origin or "") if spec else ""
if folder and os.path.exists(os.path.join(folder, "version", "__init__.py")):
    version = runpy.run_path(os.path.join(folder, "version", "__init__.py"))
    found.update(paddle=version["full_version"], paddle_folder=folder)
    found.update(device="cpu" if str(version["cuda_version"]) in ("False", "None", "") else "gpu")
print("\\npaddlegrid found " + json.dumps(found))
"""


class Interpreter(msgspec.Struct, frozen=True):
    """An environment that paddlegrid did not make."""

    python: str
    prefix: str
    #: Its `sys.path`.
    folders: tuple[str, ...]
    paddle: str = ""
    paddle_folder: str = ""
    device: str = ""
    path: str = ""


def names_interpreter(text: str) -> bool:
    """Whether a value of `--paddle` is meant as a Python or as an environment's folder."""
    if text.endswith(".whl") or re.fullmatch(r"(?i)\s*(v?\d[^/]*|nightly\s*)", text):
        return False
    return "/" in text or text.startswith("python") or Path(text, "bin").is_dir()


@cache
def find_interpreter(text: str) -> Interpreter:
    given = Path(text).expanduser()
    is_folder = given.is_dir() and ("/" in text or (given / "bin").is_dir())
    wanted = str(given.absolute() / "bin" / "python") if is_folder else os.path.expanduser(text)  # noqa: PTH111
    if not (program := shutil.which(wanted)):
        raise UsageError(f"--paddle {text}: there is no program {wanted}")
    # A venv's python is a link, and the file behind it belongs to another environment.
    path = str(Path(program).parent.resolve() / Path(program).name)
    command = [path, "-B", "-c", _SURVEY]
    _, output = run_command(command, _SECONDS, variables=without_strays(os.environ))
    if not (answer := re.search(r"(?m)^paddlegrid found (.*)", output)):
        last = output.strip().rpartition("\n")[2][:200] or "it printed nothing"
        raise UsageError(f"--paddle {text} does not work as a Python 3: {last}")
    found = msgspec.json.decode(answer[1], type=Interpreter)
    if not found.paddle:
        raise UsageError(f"--paddle {text}: Paddle is not installed for {path}")
    try:
        return msgspec.structs.replace(found, path=path, paddle=str(Version(found.paddle)))
    except InvalidVersion:
        raise UsageError(f"--paddle {text}: its Paddle has the version {found.paddle!r}") from None
