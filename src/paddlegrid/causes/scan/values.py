"""What the scan knows about an expression. `None` stands for nothing known."""

from dataclasses import dataclass, field, replace
from enum import Enum, auto
from pathlib import Path

from paddlegrid.causes.scan.upgrade import TENSOR


@dataclass(frozen=True)
class Api:
    """Something of Paddle's, by the dotted name through which the code reaches it."""

    path: str
    is_sure: bool = True
    #: Whether it was reached through an instance, and so is not passed `self`.
    is_bound: bool = False


@dataclass(eq=False)
class OwnClass:
    """A class of the project's."""

    #: The class of Paddle's that it derives from, or nothing.
    base: str
    parents: list["OwnClass"]
    #: Whether a base that is not known comes before Paddle's, and may hide any of its methods.
    has_stranger: bool
    #: What its body defines, and what its methods store in `self`.
    members: dict[str, "Value"] = field(default_factory=dict)

    def holder_of(self, name: str, *, inherited_only: bool = False) -> "OwnClass | None":
        classes = self.parents if inherited_only else [self, *self.parents]
        return next((one for one in classes if name in one.members), None)


@dataclass(frozen=True)
class Instance:
    """An instance of one of Paddle's classes, or of a class of the project's."""

    path: str
    is_sure: bool = True
    own_class: OwnClass | None = None
    #: Whether this is `super()`, which looks past the class's own members.
    is_super: bool = False
    #: Whether it is a tensor that a comparison has given.
    is_mask: bool = False


@dataclass(frozen=True)
class OwnModule:
    #: Its file without `.py`, or its folder.
    stem: Path


@dataclass(frozen=True)
class Imported:
    """A name from another module of the project, which is read only once the name is used."""

    module: OwnModule
    name: str


@dataclass(frozen=True)
class Constant:
    value: object


class Other(Enum):
    #: NumPy, anything from it, and so any array.
    NUMPY = auto()
    #: A list, a dict or the like, written out.
    CONTAINER = auto()
    #: It tells which release is installed, as `paddle.__version__` and `hasattr(paddle, "x")` do.
    PROBE = auto()
    #: A method that the project defines.
    METHOD = auto()


Value = Api | OwnClass | Instance | OwnModule | Imported | Constant | Other | None

SURE_TENSOR = Instance(TENSOR)
LIKELY_TENSOR = Instance(TENSOR, is_sure=False)
NONE = Constant(None)


def is_tensor(value: Value) -> bool:
    return isinstance(value, Instance) and value.path == TENSOR


def is_mask(value: Value) -> bool:
    return isinstance(value, Instance) and value.is_mask


def doubted(value: Value) -> Value:
    return replace(value, is_sure=False) if isinstance(value, Api | Instance) else value


def seen_from_afar(value: Value) -> Value:
    """Of a variable that another function may have set since. Imports and classes stay put."""
    if isinstance(value, Constant):
        return None
    return LIKELY_TENSOR if is_tensor(value) else value
