"""The names that a release of Paddle has, and what each takes."""

from enum import StrEnum

from msgspec import Struct


class ApiKind(StrEnum):
    MODULE = "module"
    CLASS = "class"
    #: Anything else that can be called, including a method.
    FUNCTION = "def"
    #: A constant, an instance or a property.
    VALUE = "value"
    #: It may exist, but its module was not imported or makes up attributes on request.
    UNKNOWN = "unknown"


class ParameterKind(StrEnum):
    POSITIONAL_ONLY = "positional-only"
    EITHER = "either"
    KEYWORD_ONLY = "keyword-only"
    STAR = "*"
    DOUBLE_STAR = "**"


class Returns(StrEnum):
    """What a function's annotation says that it gives."""

    TENSOR = "tensor"
    #: Several tensors, or a tensor for some arguments only.
    TENSORS = "tensors"


class ApiParameter(Struct, frozen=True, omit_defaults=True):
    name: str
    kind: ParameterKind = ParameterKind.EITHER
    #: The default as text that is the same in every process. `None` if there is no default.
    default: str | None = None
    #: Other keywords for it, as `dim` is for `axis`.
    aliases: tuple[str, ...] = ()

    @property
    def is_starred(self) -> bool:
        return self.kind in (ParameterKind.STAR, ParameterKind.DOUBLE_STAR)

    def __str__(self) -> str:
        stars = self.kind.value if self.is_starred else ""
        names = "|".join((self.name, *self.aliases))
        return stars + names + ("" if self.default is None else f"={self.default}")


class ApiSignature(Struct, frozen=True, omit_defaults=True):
    """A class has its constructor's parameters. A method has no `self`."""

    kind: ApiKind
    #: `None` if it cannot be called, or does not say what it takes.
    parameters: tuple[ApiParameter, ...] | None = None
    #: Whether a decorator or C++ code reads the arguments, and so may take more than it declares.
    is_lenient: bool = False
    returns: Returns | None = None

    @property
    def positional(self) -> list[str]:
        kinds = (ParameterKind.POSITIONAL_ONLY, ParameterKind.EITHER)
        return [one.name for one in self.parameters or () if one.kind in kinds]

    @property
    def keywords(self) -> dict[str, str]:
        """For each keyword that it takes, the name of the parameter."""
        kinds = (ParameterKind.KEYWORD_ONLY, ParameterKind.EITHER)
        named = (one for one in self.parameters or () if one.kind in kinds)
        return {keyword: one.name for one in named for keyword in (one.name, *one.aliases)}

    @property
    def defaults(self) -> dict[str, str]:
        return {one.name: one.default for one in self.parameters or () if one.default is not None}

    @property
    def required(self) -> list[str]:
        named = (one for one in self.parameters or () if not one.is_starred)
        return [one.name for one in named if one.default is None]

    def has(self, kind: ParameterKind) -> bool:
        return any(one.kind is kind for one in self.parameters or ())

    def parameter_texts(self) -> list[str]:
        """As in a `def`, with `/` and `*`."""
        texts = [str(one) for one in self.parameters or ()]
        kinds = [one.kind for one in self.parameters or ()]
        if ParameterKind.KEYWORD_ONLY in kinds and ParameterKind.STAR not in kinds:
            texts.insert(kinds.index(ParameterKind.KEYWORD_ONLY), "*")
        if count := kinds.count(ParameterKind.POSITIONAL_ONLY):
            texts.insert(count, "/")
        return texts

    def __str__(self) -> str:
        if self.parameters is None:
            return self.kind.value
        return f"{self.kind}({', '.join(self.parameter_texts())})"


class ApiName(Struct, frozen=True, omit_defaults=True):
    """What one dotted name stands for."""

    signature: ApiSignature
    #: The usual name of the same object, if this is not it.
    same_as: str = ""
    #: For a class, the public class in which its other attributes are found.
    base: str = ""


class Surface(Struct, frozen=True):
    """Every name of one release. An *owner* is the module or class before a name's last dot."""

    names: dict[str, ApiName]
    #: The names that have no underscore in front, and are Paddle's own, in a public owner.
    public: frozenset[str]
    #: The names that their owner only imports for its own use.
    borrowed: frozenset[str]
    #: The public modules of which `names` has every attribute.
    complete: frozenset[str]
    #: The modules that may have attributes which `names` lacks.
    unlisted: frozenset[str]
