"""The table of modes. docs/maintaining.md shows how to add one."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from functools import partial
from typing import Any, Literal

from packaging.version import Version

from paddlegrid.schema.releases import DEVICES, release_order
from paddlegrid.schema.results import Aspect


@dataclass(frozen=True, kw_only=True)
class ModeSpec:
    """One row of the table."""

    #: What a verdict calls the mode.
    title: str
    #: The name of its file in `parity/backends`, and of its fragment in `grid/render/script`.
    backend: str
    compares: frozenset[Aspect]
    #: Whether it runs other kernels than eager, and so gets the wider tolerance.
    loose: bool
    #: Which tests have a cell: "all", those that use "parity", or only the "marked" ones.
    tests: Literal["all", "parity", "marked"]
    #: The devices on which it runs without being asked for.
    default_on: tuple[str, ...]
    devices: tuple[str, ...] = DEVICES
    #: What a process must start with. A mode with none runs in the process of `ast`.
    variables: Mapping[str, str] = field(default_factory=dict)
    #: What its backend is told.
    options: Mapping[str, Any] = field(default_factory=dict)
    #: Whether it runs what `jit.save` wrote.
    exports: bool = False
    #: The mode that it builds on, and whose known failures are no news in it.
    builds_on: str = ""
    #: A `modes` mark that names this other mode includes it.
    variant_of: str = ""
    #: What to install for it, by the first Paddle release that takes those packages.
    packages: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    #: Whether `full` adds it on each release's default IR.
    in_full: bool = False
    #: What a cell gets on top of its time limit.
    extra_seconds: float = 0
    #: The code that `check` offers if this mode fails and the named one works.
    instead: Mapping[str, str] = field(default_factory=dict)


_EVERYTHING = frozenset(Aspect)
_RESULT = frozenset({Aspect.RESULT})
# From 3.1 on, a GPU wheel converts with CINN unless it is told not to.
_NO_CINN = {"ENABLE_CINN_IN_DY2ST": "0"}
_USE_AST = "paddle.jit.to_static(model, full_graph=True)"
_USE_PREDICTOR = "config.disable_mkldnn(); paddle.inference.create_predictor(config)"
_converted = partial(ModeSpec, backend="to_static", compares=_EVERYTHING, loose=False, tests="all")
_exported = partial(ModeSpec, compares=_RESULT, tests="parity", exports=True)


class Mode(StrEnum):
    """How code is run, to be compared with eager in the same environment."""

    spec: ModeSpec

    def __new__(cls, name: str, spec: ModeSpec | None = None) -> "Mode":
        if spec is None:
            raise TypeError(f"the mode {name} has no row")
        mode = str.__new__(cls, name)
        mode._value_, mode.spec = name, spec
        return mode

    AST = (
        "ast",
        _converted(
            title="AST",
            default_on=DEVICES,
            variables={"ENABLE_FALL_BACK": "False"} | _NO_CINN,
            options={"front_end": "ast"},
            instead={"sot-default": "paddle.jit.to_static(model, full_graph=False)"},
        ),
    )
    SOT = (
        "sot",
        _converted(
            title="SOT",
            default_on=DEVICES,
            variables={"ENABLE_FALL_BACK": "True", "MIN_GRAPH_SIZE": "0"} | _NO_CINN,
            options={"front_end": "sot"},
            instead={"ast": _USE_AST},
        ),
    )
    SOT_DEFAULT = (
        "sot-default",
        _converted(
            title="SOT with its default threshold",
            default_on=(),
            variables={"ENABLE_FALL_BACK": "True"} | _NO_CINN,
            options={"front_end": "sot"},
            variant_of="sot",
            instead={"ast": _USE_AST},
        ),
    )
    CINN = (
        "cinn",
        _converted(
            title="CINN",
            default_on=("gpu",),
            variables={"ENABLE_FALL_BACK": "False", "ENABLE_CINN_IN_DY2ST": "1"},
            options={"front_end": "ast", "cinn": True},
            builds_on="ast",
            variant_of="ast",
            extra_seconds=240,  # One graph can take 40 s to compile.
            instead={"ast": "paddle.jit.to_static(model, full_graph=True, backend=None)"},
        ),
    )
    STATIC = (
        "static",
        ModeSpec(
            title="a static Program",
            backend="program",
            compares=_EVERYTHING,
            loose=False,
            tests="marked",
            default_on=DEVICES,
        ),
    )
    SAVED = (
        "saved",
        _exported(
            title="jit.load",
            backend="saved",
            loose=False,
            default_on=DEVICES,
            instead={"predictor": _USE_PREDICTOR},
        ),
    )
    PREDICTOR = (
        "predictor",
        _exported(
            title="the Predictor",
            backend="predictor",
            loose=True,
            default_on=DEVICES,
            options={"onednn": False},
            instead={"onednn": "config.enable_mkldnn()", "saved": "paddle.jit.load(path)"},
        ),
    )
    ONEDNN = (
        "onednn",
        _exported(
            title="oneDNN",
            backend="predictor",
            loose=True,
            default_on=("cpu",),
            devices=("cpu",),
            options={"onednn": True},
            instead={"predictor": "config.disable_mkldnn()"},
        ),
    )
    ONNX = (
        "onnx",
        _exported(
            title="ONNX Runtime",
            backend="onnx",
            loose=True,
            default_on=(),
            devices=("cpu",),
            builds_on="saved",
            packages={
                "2.6": ("paddle2onnx==1.3.1", "onnxruntime>=1.20"),
                "3.0": ("paddle2onnx==2.1.0", "onnxruntime>=1.20"),
            },
            in_full=True,
            instead={"predictor": _USE_PREDICTOR},
        ),
    )
    #: Eager against eager on the release before, and the one cell of a test that never converts.
    EAGER = (
        "eager",
        ModeSpec(
            title="eager",
            backend="eager",
            compares=frozenset({Aspect.RESULT, Aspect.ARGUMENT}),
            loose=True,
            tests="marked",
            default_on=DEVICES,
        ),
    )

    @property
    def front(self) -> "Mode":
        """The mode whose variables the process must start with."""
        return self if self.spec.variables else Mode.AST

    @property
    def front_end(self) -> str:
        """ "ast" or "sot" for a mode of `to_static`, and empty for any other."""
        return str(self.spec.options.get("front_end", ""))

    def packages_for(self, release: str) -> tuple[str, ...]:
        final = Version(release_order(release).base_version)
        fitting = [first for first in self.spec.packages if Version(first) <= final]
        return self.spec.packages[max(fitting, key=Version)] if fitting else ()


def default_modes(device: str) -> tuple[Mode, ...]:
    return tuple(mode for mode in Mode if device in mode.spec.default_on)


def modes_named(names: Iterable[str]) -> list[Mode]:
    """Takes the names as people type them. Raises `ValueError` for one that is no mode."""
    modes = []
    for text in names:
        for word in re.split(r"[\s,]+", str(text).strip(" ,")):
            if (name := word.lower().replace("_", "-")) not in list(Mode):
                raise ValueError(f"unknown mode {word!r}: choose from {', '.join(Mode)}")
            modes.append(Mode(name))
    return list(dict.fromkeys(modes))
