"""Our own versions of the modules that Paddle's test files import.

Upstream's versions switch the IR and the front end inside the process. Here the session has chosen.
"""

import ast
import sys
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any

_SUPPLIED = {
    "dygraph_to_static_utils": "dy2st",
    "dygraph_to_static_utils_new": "dy2st",
    "decorator_helper": "scopes",
    "test_base": "layer_test",
}


def replaces(file: Path) -> bool:
    """Whether a file is a `test_base.py` that holds only `LayerTest`. The name is a common one."""
    if file.name != "test_base.py":
        return False
    try:
        body = ast.parse(file.read_bytes()).body
    except (OSError, SyntaxError, ValueError):
        return False
    return [node.name for node in body if isinstance(node, ast.ClassDef | ast.FunctionDef)] == [
        "LayerTest"
    ]


class _Finder(MetaPathFinder, Loader):
    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        last = name.rpartition(".")[2]
        if last not in _SUPPLIED:
            return None
        if last == "test_base":
            theirs = PathFinder.find_spec(name, path)
            if theirs and not replaces(Path(theirs.origin or "")):
                return None
        return ModuleSpec(name, self)

    def exec_module(self, module: ModuleType) -> None:
        ours = import_module(f"{__name__}.{_SUPPLIED[module.__name__.rpartition('.')[2]]}")
        vars(module).update({k: v for k, v in vars(ours).items() if not k.startswith("_")})


def install() -> None:
    sys.meta_path.insert(0, _Finder())
