"""A saved model as a list of operators, and the cases that run a part of it."""

from msgspec import Struct

from paddlegrid.schema.results import Frame, Stage


class Operator(Struct, frozen=True, omit_defaults=True):
    #: Its place in the program, from 1. Inputs and parameters are not counted.
    number: int
    type: str
    #: The names of its results. A `.json` has only numbers, such as `%12`.
    outputs: tuple[str, ...] = ()
    parameters: tuple[str, ...] = ()
    #: The sublayer, such as `/Sequential/Conv2D_3/`, and the line, if the program holds them.
    layer: str = ""
    frame: Frame | None = None
    #: The numbers of the operators whose results it takes.
    after: tuple[int, ...] = ()


class OperatorCut(Struct, frozen=True, tag=True):
    """Some operators of the model that `ListOperators` left in `source`, as a model in `folder`.

    With `records`, this place is the reference: it makes that model, and stores its results.
    Without, the model is run and judged against them.
    """

    source: str
    folder: str
    operators: tuple[int, ...]
    records: bool = False
    measures_noise: bool = False


class RandomArray(Struct, frozen=True):
    """Enough to draw an array like one of the user's, and none of its values."""

    name: str
    dtype: str
    shape: tuple[int, ...]
    low: int
    high: int
    #: Only for an array of sizes, which no random one could replace.
    sizes: list[int] | None = None


class CutContents(Struct, frozen=True):
    """What recording a cut answers, unless its program is too long for a script."""

    suffix: str
    program: bytes
    weights: list[RandomArray]
    calls: list[list[RandomArray]]
    holds_values: bool


class ScriptCase(Struct, frozen=True, tag=True):
    """Python source, run piece by piece. A failure gets the stage of its piece."""

    pieces: tuple[tuple[Stage, str], ...]


class ScriptEnd(Struct, frozen=True):
    """What a script answers."""

    #: As a script's second line has them.
    versions: str
    variables: dict[str, str]
    #: The `repr` of the script's variable `answer`.
    answer: str = ""
