"""The names of the installed wheel, with their parameters and defaults.

`python -m paddlegrid.parity.api.surface FILE` writes all of them as JSON.
"""

import inspect
import sys
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

import msgspec
import paddle

from paddlegrid.parity.api.signatures import kind_of, signature_of
from paddlegrid.schema.surface import ApiKind, ApiName, ApiSignature, Surface

_BELOW_PADDLE = """
    nn nn.functional nn.initializer nn.utils nn.quant linalg fft signal optimizer optimizer.lr
    regularizer metric io amp amp.debugging autograd jit static static.nn static.amp inference onnx
    vision vision.ops vision.models vision.datasets vision.transforms vision.transforms.functional
    audio audio.features audio.functional audio.datasets audio.backends text geometric distribution
    sparse sparse.nn sparse.nn.functional quantization profiler callbacks hub sysconfig version
    device device.cuda device.xpu cuda compat utils utils.cpp_extension utils.dlpack utils.download
    utils.unique_name distributed distributed.fleet distributed.fleet.utils distributed.sharding
    distributed.fleet.meta_parallel distributed.communication.stream distributed.rpc incubate
    incubate.nn incubate.nn.functional incubate.autograd incubate.optimizer incubate.asp
    tensor framework base
"""
#: Only these are imported. Where an object has several names, the earlier module gives the usual.
PUBLIC_MODULES = ("paddle", *(f"paddle.{name}" for name in _BELOW_PADDLE.split()))
_RANKS = {module: rank for rank, module in enumerate(PUBLIC_MODULES)}
_TENSOR = "paddle.Tensor"
#: These stand for tensors in a program, and repeat their methods.
_SYMBOLIC = ("Variable", "Value", "OpResult")
_MISSING: Any = object()


def surface_of(module_name: str, *, declared_only: bool = False) -> dict[str, ApiSignature]:
    """The public names of a module, or of a class such as `paddle.Tensor`, without its prefix.

    It is empty if this release has no such owner. `declared_only` keeps to a module's `__all__`.
    """
    owner = _find(module_name)
    if owner is _MISSING:
        return {}
    if isinstance(owner, type):
        return {name: _member_signature(owner, name) for name in _members(owner)}
    declared = getattr(owner, "__all__", ())
    return {
        name: signature_of(value)
        for name, value in _attributes(owner).items()
        if name in declared or (not declared_only and _is_public(owner, name, value))
    }


def surface() -> Surface:
    """Every attribute of every module that the public modules load, and the public classes' own."""
    for name in PUBLIC_MODULES:
        _find(name)
    modules = _loaded_modules()
    values = {
        f"{path}.{name}": value
        for path, module in modules.items()
        for name, value in _attributes(module).items()
    }
    public = {
        f"{path}.{name}"
        for path in _RANKS.keys() & modules.keys()
        for name, value in _attributes(modules[path]).items()
        if _is_public(modules[path], name, value)
    }
    usual = _usual_names(modules, values, public)
    classes = {
        value: name
        for name, value in values.items()
        if isinstance(value, type) and name in public and usual[id(value)] == name
    }
    names: dict[str, ApiName] = {}
    for name, value in values.items():
        same_as = usual.get(id(value), name)
        if same_as != name:
            names[name] = ApiName(ApiSignature(kind_of(value)), same_as)
        elif name in public:
            names[name] = ApiName(signature_of(value), base=_base(value, classes))
        else:
            names[name] = ApiName(ApiSignature(kind_of(value)))
    for owner, path in classes.items():
        if owner.__name__ in _SYMBOLIC:
            continue
        members = dict(_own_members(owner, path, classes))
        names |= members
        public |= members.keys()
    on_disk = set(_modules_on_disk())
    for path in (on_disk | modules.keys()) - names.keys() - {"paddle"}:
        names[path] = ApiName(ApiSignature(ApiKind.MODULE))
    dynamic = {path for path, module in modules.items() if "__getattr__" in vars(module)}
    return Surface(
        names=names,
        public=frozenset(public),
        borrowed=frozenset(
            name for name, value in values.items() if _is_borrowed(modules[_owner(name)], value)
        ),
        complete=frozenset(_RANKS.keys() & modules.keys() - dynamic),
        unlisted=frozenset(on_disk - modules.keys() | dynamic),
    )


def _find(name: str) -> Any:
    try:
        return import_module(name)
    except ModuleNotFoundError:
        owner, _, last = name.rpartition(".")
        return getattr(_find(owner), last, _MISSING) if owner else _MISSING


def _owner(name: str) -> str:
    return name.rpartition(".")[0]


def _loaded_modules() -> dict[str, ModuleType]:
    found = {path: module for path, module in sys.modules.items() if _is_paddles(path)}
    return {path: found[path] for path in sorted(found) if inspect.ismodule(found[path])}


def _modules_on_disk() -> Iterator[str]:
    """`import` finds these, though they may be no attribute of their package."""
    root = Path(paddle.__file__).parent
    for file in root.rglob("*.py"):
        parts = file.relative_to(root.parent).with_suffix("").parts
        if all(part.isidentifier() for part in parts):
            count = len(parts) - (file.stem == "__init__")
            yield from (".".join(parts[:end]) for end in range(2, count + 1))


def _attributes(module: Any) -> dict[str, Any]:
    names = sorted({*dir(module), *getattr(module, "__all__", ())})
    found = {name: getattr(module, name, _MISSING) for name in names if not name.startswith("__")}
    return {name: value for name, value in found.items() if value is not _MISSING}


def _is_paddles(module_name: str) -> bool:
    return module_name.partition(".")[0] == "paddle"


def _home(value: Any) -> str:
    """The module that defines it. Empty for a constant, and for some functions in C++."""
    home = value.__name__ if inspect.ismodule(value) else getattr(value, "__module__", "")
    return home if isinstance(home, str) else ""


def _is_public(module: ModuleType, name: str, value: Any) -> bool:
    if name.startswith("_") or name == "TYPE_CHECKING":
        return False
    return name in getattr(module, "__all__", ()) or not _is_borrowed(module, value)


def _is_borrowed(module: ModuleType, value: Any) -> bool:
    """A package, or a module that defines nothing, imports in order to export."""
    owner, home = module.__name__, _home(value)
    if not _is_paddles(home or "paddle"):
        return True
    exports = hasattr(module, "__path__") or owner.endswith((".core", "_ops", "_import"))
    return not exports and home not in ("", owner)


def _usual_names(
    modules: dict[str, ModuleType], values: dict[str, Any], public: set[str]
) -> dict[int, str]:
    """By the object's `id`: the path of a module, and the best public name of anything callable."""

    def rank(name: str) -> tuple[bool, int, bool, str]:
        owner, _, last = name.rpartition(".")
        is_renamed = getattr(values[name], "__name__", "") != last
        return last not in getattr(modules[owner], "__all__", ()), _RANKS[owner], is_renamed, name

    usual = {id(module): path for path, module in modules.items() if module.__name__ == path}
    for name in sorted(public, key=rank):
        if callable(values[name]):
            usual.setdefault(id(values[name]), name)
    return usual


def _base(value: Any, classes: dict[type, str]) -> str:
    bases = value.__mro__[1:] if isinstance(value, type) else ()
    return next((classes[base] for base in bases if base in classes), "")


def _members(owner: type) -> list[str]:
    """The attributes with no underscore in front, and a tensor's operators."""
    operators = set(dir(owner)) - set(dir(type("Plain", (), {})))
    operators |= {"__eq__", "__ne__", "__lt__", "__le__", "__gt__", "__ge__"}
    return [
        name
        for name in dir(owner)
        if not name.startswith("_")
        or (owner is paddle.Tensor and name.startswith("__") and name in operators)
    ]


def _member_signature(owner: type, name: str) -> ApiSignature:
    stored = inspect.getattr_static(owner, name, None)
    takes_self = not isinstance(stored, staticmethod | classmethod | type)
    return signature_of(getattr(owner, name, None), takes_self=takes_self)


def _own_members(owner: type, path: str, classes: dict[type, str]) -> Iterator[tuple[str, ApiName]]:
    """Those that it does not inherit from its public base, or from Python's own classes."""
    bases = [next((base for base in owner.__mro__[1:] if base in classes), object)]
    bases += [base for base in owner.__mro__ if not _is_paddles(_home(base) or "paddle")]
    stored = {name: inspect.getattr_static(owner, name, None) for name in _members(owner)}
    usual: dict[int, str] = {}
    for name in sorted(stored, key=lambda name: getattr(stored[name], "__name__", "") != name):
        value = stored[name]
        if any(inspect.getattr_static(base, name, _MISSING) is value for base in bases):
            continue
        signature = _member_signature(owner, name)
        may_share = path == _TENSOR and callable(value) and not name.startswith("_")
        if may_share and usual.setdefault(id(value), name) != name:
            same_as = f"{path}.{usual[id(value)]}"
            yield f"{path}.{name}", ApiName(ApiSignature(signature.kind), same_as)
        else:
            yield f"{path}.{name}", ApiName(signature)


if __name__ == "__main__":
    Path(sys.argv[1]).write_bytes(msgspec.json.encode(surface(), order="deterministic"))
