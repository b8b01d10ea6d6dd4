"""Finds the user's own files among the imported modules, so that `--resume` sees their edits."""

import itertools
import sys
from types import ModuleType

from paddlegrid.parity.compat.caches import converted_sources
from paddlegrid.schema.job import current_job
from paddlegrid.system.source import is_installed


def own_files(*, after: int = 0) -> list[str]:
    """The files of the modules that were imported after the first `after`."""
    count = max(0, len(sys.modules) - after)
    modules = list(itertools.islice(reversed(sys.modules.values()), count))
    files = (vars(module).get("__file__") for module in modules if type(module) is ModuleType)
    generated = f"{current_job().scratch}/", f"{converted_sources()}/"
    named = (file for file in files if isinstance(file, str))
    return [file for file in named if not (is_installed(file) or file.startswith(generated))]
