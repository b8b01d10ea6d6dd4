"""Saves and restores what is global to a process, for cases that share one."""

import builtins
import os
import sys
from contextlib import suppress
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
import paddle

from paddlegrid.parity.compat.settings import flags, set_flag, switches
from paddlegrid.schema.modes import Mode

_ABSENT = object()


class Settings:
    """Static mode, the default dtype and device, flags, variables, and the working folder."""

    def __init__(self) -> None:
        self._switches = [(get, put, get()) for get, put in switches()]
        self._flags = flags()
        self._variables = dict(os.environ)
        self._folder = Path.cwd()
        self._numpy = np.geterr(), np.get_printoptions()
        self._depth = sys.getrecursionlimit()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Settings) and self._values() == other._values()

    def _values(self) -> list[object]:
        switched = [value for _, _, value in self._switches]
        return [switched, self._flags, self._variables, self._folder, self._numpy, self._depth]

    def restore(self) -> None:
        if (now := flags()) != self._flags:
            for name, value in self._flags.items():
                if now[name] != value:
                    set_flag(name, value)
        for get, put, value in self._switches:
            if get() != value:
                put(value)
        if dict(os.environ) != self._variables:
            os.environ.clear()
            os.environ.update(self._variables)
        os.chdir(self._folder)
        sys.setrecursionlimit(self._depth)
        np.seterr(**self._numpy[0])
        np.set_printoptions(**self._numpy[1])


def select_front_end(mode: Mode) -> None:
    """For a process that runs several. `Settings.restore` undoes it."""
    for name in {name for other in Mode for name in other.spec.variables}:
        os.environ.pop(name, None)
    os.environ.update(mode.front.spec.variables)


#: An owner, the name of its attribute, and the value, which may be absent.
Patch = tuple[Any, str, Any]


class Functions:
    """The functions and classes of Paddle, NumPy and the builtins, before anyone patched them."""

    def __init__(self) -> None:
        modules = [m for name, m in sys.modules.items() if name.partition(".")[0] == "paddle" and m]
        classes = {
            id(value): value
            for module in modules
            for value in vars(module).values()
            if isinstance(value, type)
            and str(getattr(value, "__module__", "")).startswith("paddle")
        }
        owners = (*modules, np, np.testing, builtins, *classes.values())
        self._saved = [(owner, dict(vars(owner))) for owner in owners]

    def unpatch(self) -> list[Patch]:
        """Undoes every patch made since, and returns them."""
        patches = []
        for owner, saved in self._saved:
            now = vars(owner)
            # Comparing whole tables is quick, but a changed value may refuse to be compared.
            with suppress(Exception):
                if now == saved:
                    continue
            for name in now.keys() | saved.keys():
                old, new = saved.get(name, _ABSENT), now.get(name, _ABSENT)
                if old is not new and _is_patch(owner, name, old, new):
                    patches.append((owner, name, new))
                    apply_patches([(owner, name, old)])
        return patches


def _is_patch(owner: Any, name: str, old: Any, new: Any) -> bool:
    """Whether a changed attribute is a test's doing, as `paddle.abs = my_abs` is.

    Paddle keeps caches in its modules, imports submodules and adds methods late. Those must stay.
    So only code counts, and only if it replaced other code or did not come from Paddle itself.
    """
    if name.startswith("__") and not callable(new):
        return False
    if isinstance(new, ModuleType) or (old is not _ABSENT and not _is_code(old) and name[0] == "_"):
        return False
    function = getattr(new, "fget", new)
    is_paddles = str(getattr(function, "__module__", "")).partition(".")[0] == "paddle"
    if old is _ABSENT:
        return not is_paddles and (owner is paddle or _is_code(new))
    return _is_code(old) and not (
        is_paddles and "<locals>" in getattr(function, "__qualname__", "")
    )


def _is_code(value: Any) -> bool:
    return callable(value) or isinstance(value, property | staticmethod | classmethod)


def apply_patches(patches: list[Patch]) -> None:
    for owner, name, value in patches:
        if value is _ABSENT:
            delattr(owner, name)
        else:
            setattr(owner, name, value)
