"""Our own versions of the modules that Paddle's test files import.

Upstream's versions switch the IR and the front end inside the process. Here the session has chosen.
"""

import ast
import sys
from contextlib import suppress
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any

from paddlegrid.system.source import outline

STAND_INS = {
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
        if last not in STAND_INS:
            return None
        theirs = PathFinder.find_spec(name, path)
        file = theirs.origin if theirs else None
        if last == "test_base" and file and not replaces(Path(file)):
            return None
        return ModuleSpec(name, self, loader_state=file)

    def exec_module(self, module: ModuleType) -> None:
        supplied, names = STAND_INS[module.__name__.rpartition(".")[2]], vars(module)
        ours = import_module(f"{__name__}.{supplied}")
        names.update({k: v for k, v in vars(ours).items() if not k.startswith("_")})
        if supplied == "dy2st":
            if module.__spec__ and (file := module.__spec__.loader_state):
                _take_rules(file, names)
            ours.Dy2StTestBase.helper_names = names


def _take_rules(file: str, names: dict[str, Any]) -> None:
    """Runs the real helper's tables and `test_*` decorators, which differ from release to release.

    The rest of it may not even import on the release at hand.
    """
    for statement in outline(file).statements:
        if isinstance(statement, ast.FunctionDef):
            is_rule = statement.name.startswith("test_")
        else:
            is_rule = isinstance(statement, ast.Assign) and ast.unparse(statement).startswith(
                ("DEFAULT_", "DISABLED_", "VALID_MODES")
            )
        if is_rule:
            # A table of modes that paddlegrid does not have rules out none that it has.
            with suppress(AttributeError, NameError):
                exec(compile(ast.Module([statement], []), file, "exec"), names)


def install() -> None:
    sys.meta_path.insert(0, _Finder())
