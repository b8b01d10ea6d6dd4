"""Cuts a test out of its file, with what it imports from the other modules of its suite."""

import ast
import importlib.util
import sys
from collections import defaultdict
from types import ModuleType

from paddlegrid.system.source import is_installed, outline

LIMIT = 60_000
_IMPORTS = ast.Import | ast.ImportFrom


def whole_source(module: ModuleType, names: list[str]) -> str:
    """`from helpers import f` gives way to `f` itself. Empty if the result is too long.

    An import stays as it is if two modules would then define one name.
    """
    wanted: dict[str, set[str]] = defaultdict(set)
    order: list[ModuleType] = []

    def gather(one: ModuleType, more: list[str]) -> None:
        if set(more) <= wanted[one.__name__]:
            return
        wanted[one.__name__] |= {*more, "*"}
        for statement in _needed(one, wanted[one.__name__]):
            if isinstance(statement, ast.ImportFrom) and (other := _own_module(one, statement)):
                gather(other, [alias.name for alias in statement.names])
        if one not in order:
            order.append(one)

    gather(module, names)
    defined = [name for one in order for name in _own_names(one, wanted[one.__name__])]
    inlines = len(defined) == len(set(defined))
    blocks = [_text(one, wanted[one.__name__], inlines) for one in (order if inlines else [module])]
    text = "\n\n\n".join(filter(None, blocks))
    return text if len(text) <= LIMIT else ""


def _needed(module: ModuleType, names: set[str]) -> list[ast.stmt]:
    found = outline(str(module.__file__))
    return found.needed_by(*names, "annotations")


def _own_names(module: ModuleType, names: set[str]) -> set[str]:
    defining = outline(str(module.__file__)).defining
    needed = _needed(module, names)
    kinds = ast.FunctionDef | ast.ClassDef | ast.Assign
    imported = {n for n, found in defining.items() if isinstance(found[0], _IMPORTS)}
    own = {
        n for n, found in defining.items() for s in found if s in needed and isinstance(s, kinds)
    }
    return own - imported


def _text(module: ModuleType, names: set[str], inlines: bool) -> str:
    found, kept, aliases = outline(str(module.__file__)), [], []
    for statement in _needed(module, names):
        if inlines and isinstance(statement, ast.ImportFrom) and _own_module(module, statement):
            aliases += [f"{a.asname} = {a.name}\n" for a in statement.names if a.asname]
        else:
            kept.append(statement)
    return "".join(aliases) + found.join(kept)


def _own_module(importer: ModuleType, statement: ast.ImportFrom) -> ModuleType | None:
    """The module, if it is a file of the suite's that itself holds all that is imported."""
    name = "." * statement.level + (statement.module or "")
    try:
        module = sys.modules[importlib.util.resolve_name(name, importer.__package__)]
    except (ImportError, KeyError):
        return None
    file = getattr(module, "__file__", None) or ""
    if not file.endswith(".py") or is_installed(file):
        return None
    defining = outline(file).defining
    return module if all(alias.name in defining for alias in statement.names) else None
