"""Follows names through the project's own modules."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from paddlegrid.causes.scan.scopes import Scope
from paddlegrid.causes.scan.upgrade import Upgrade
from paddlegrid.causes.scan.values import (
    NONE,
    Api,
    Imported,
    Other,
    OwnModule,
    Value,
    doubted,
    is_tensor,
    seen_from_afar,
)
from paddlegrid.schema.surface import ApiKind

#: A name that passes through more modules than this is not followed.
_DEPTH = 20


@dataclass
class Namespace:
    """The top level of one module."""

    scope: Scope = field(default_factory=Scope)
    #: The modules of its `from ... import *`.
    stars: list[Value] = field(default_factory=list)
    #: Its `__all__`, if that is written out.
    exported: set[str] | None = None


class Modules:
    """Imports are resolved on disk, so one file gives the same findings as it does among all."""

    def __init__(self, upgrade: Upgrade, namespace_of: Callable[[Path], Namespace]) -> None:
        self.upgrade = upgrade
        self._namespace_of = namespace_of
        self._file_of = cache(_file_of)
        self._top_level = cache(self._find_top_level)
        self._exports: dict[tuple[OwnModule, str, bool], list[Value]] = {}
        self._depth = 0

    def module(self, name: str, level: int, importer: Path) -> Value:
        """What `from <level dots><name> import ...` imports from."""
        first = name.partition(".")[0]
        if level:
            folders = importer.parents
            root = folders[level - 1] if level <= len(folders) else None
        elif first in ("paddle", "numpy"):
            return Api(name) if first == "paddle" else Other.NUMPY
        else:
            root = self._top_level(first, importer.parent)
        return OwnModule(root.joinpath(*name.split("."))) if root else None

    def settled(self, value: Value) -> Value:
        return self.attribute(value.module, value.name) if isinstance(value, Imported) else value

    def attribute(self, module: OwnModule, name: str) -> Value:
        if found := self._export(module, name, by_star=False):
            return found[0]
        return self._submodule(module, name)

    def starred(self, namespace: Namespace, name: str) -> list[Value]:
        """The value that a `from ... import *` gives the name, if one does."""
        may_be_hidden = False
        for module in reversed(namespace.stars):
            found: list[Value] = []
            if isinstance(module, OwnModule):
                found = self._export(module, name, by_star=True)
            elif isinstance(module, Api):
                old = self.upgrade.fate(f"{module.path}.{name}").old
                if old and old.kind is not ApiKind.UNKNOWN and not name.startswith("_"):
                    found = [Api(f"{module.path}.{name}", module.is_sure)]
            elif module is Other.NUMPY and name.islower():
                return []
            else:
                may_be_hidden = True
            if found:
                return [doubted(found[0])] if may_be_hidden else found
        return []

    def either(self, one: Value, other: Value) -> Value:
        """What is known of a variable that holds one of the two."""
        if one == other:
            return one
        one, other = self.settled(one), self.settled(other)
        if Other.PROBE in (one, other):
            return Other.PROBE
        if NONE in (one, other):
            # As in `except ImportError: paddle = None`. Code that uses it has the other.
            value = other if one == NONE else one
            return value if isinstance(value, Api) else seen_from_afar(value)
        if Other.NUMPY in (one, other):
            return None
        usable = [value for value in (one, other) if value and not self._is_lost(value)]
        if len(usable) == 1 and None not in (one, other):
            return usable[0]
        usable.sort(key=lambda value: not (is_tensor(value) or isinstance(value, Api)))
        return seen_from_afar(doubted(usable[0])) if usable else None

    def _is_lost(self, value: Value) -> bool:
        return isinstance(value, Api) and bool(self.upgrade.fate(value.path).lost_part)

    def _submodule(self, module: OwnModule, name: str) -> Value:
        stem = module.stem / name
        return OwnModule(stem) if self._file_of(stem) or os.path.isdir(stem) else None  # noqa: PTH112

    def _export(self, module: OwnModule, name: str, *, by_star: bool) -> list[Value]:
        key = (module, name, by_star)
        if key not in self._exports and self._depth < _DEPTH:
            # Modules that import each other come back to this.
            self._exports[key] = []
            self._depth += 1
            try:
                self._exports[key] = self._look_up(module, name, by_star)
            finally:
                self._depth -= 1
        return self._exports.get(key, [])

    def _look_up(self, module: OwnModule, name: str, by_star: bool) -> list[Value]:
        if (file := self._file_of(module.stem)) is None:
            return []
        namespace = self._namespace_of(file)
        exported = namespace.exported
        if by_star and (name.startswith("_") if exported is None else name not in exported):
            return []
        if name in namespace.scope.names:
            return [seen_from_afar(self.settled(namespace.scope.names[name]))]
        return self.starred(namespace, name)

    def _find_top_level(self, name: str, folder: Path) -> Path | None:
        """The nearest folder, up to the repository's root, from which Python could import it."""
        is_in_package = self._file_of(folder) == folder / "__init__.py"
        if not is_in_package:
            for root in (folder, folder / "src"):
                if self._submodule(OwnModule(root), name):
                    return root
        if folder == folder.parent or (os.path.lexists(folder / ".git") and not is_in_package):
            return None
        above = self._top_level(name, folder.parent)
        # A script that lies in a package imports its neighbours by their bare names.
        return above or (folder if self._file_of(folder / name) else None)


def _file_of(stem: Path) -> Path | None:
    files = (stem / "__init__.py", Path(f"{stem}.py"))
    return next((file for file in files if os.path.isfile(file)), None)  # noqa: PTH113
