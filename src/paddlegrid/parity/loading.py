"""Imports the code that a case names or holds."""

import importlib.util
import sys
import tempfile
from importlib import import_module
from pathlib import Path
from types import ModuleType


def import_place(place: str) -> ModuleType:
    """A module by its name, or by the path of its file. A file can import those beside it."""
    if not place.endswith(".py"):
        return import_module(place)
    sys.path.insert(0, str(Path(place).parent))
    return _load(Path(place))


def module_from_source(text: str) -> ModuleType:
    """AST needs its source in a real file."""
    with tempfile.NamedTemporaryFile(
        "w", encoding="utf-8", prefix="case_", suffix=".py", delete=False
    ) as file:
        file.write(text)
    return _load(Path(file.name))


def _load(file: Path) -> ModuleType:
    spec = importlib.util.spec_from_file_location(file.stem, file)
    if spec is None or spec.loader is None:
        raise ImportError(f"{file} is not a Python file")
    sys.modules[spec.name] = module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
