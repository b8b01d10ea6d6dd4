"""Finds the user's own files among the imported modules, so that `--resume` sees their edits."""

import itertools
import sys
import sysconfig
from functools import cache
from pathlib import Path
from types import ModuleType

from paddlegrid.parity.compat.caches import converted_sources
from paddlegrid.schema.job import current_job


def own_files(*, after: int = 0) -> list[str]:
    """The files of the modules that were imported after the first `after`."""
    count = max(0, len(sys.modules) - after)
    modules = list(itertools.islice(reversed(sys.modules.values()), count))
    files = (vars(module).get("__file__") for module in modules if type(module) is ModuleType)
    return [file for file in files if isinstance(file, str) and not file.startswith(_not_own())]


@cache
def _not_own() -> tuple[str, ...]:
    installed = (sys.prefix, sysconfig.get_path("stdlib"), Path(__file__).parents[2])
    generated = (current_job().scratch, converted_sources())
    return tuple(f"{folder}/" for folder in (*installed, *generated))
