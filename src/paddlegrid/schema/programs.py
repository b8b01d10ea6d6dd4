"""The programs that the fuzzer makes, and how they are asked for."""

from typing import Literal

from msgspec import Struct

ProgramKind = Literal["tensor", "python"]
Shape = tuple[int, ...]


class Value(Struct, frozen=True):
    """A tensor of a program, as eager has it."""

    name: str
    dtype: str
    #: One for each call. A dimension that differs between them is dynamic in an export.
    shapes: tuple[Shape, ...]
    low: float
    high: float

    @property
    def rank(self) -> int:
        return len(self.shapes[0])

    @property
    def is_dynamic(self) -> bool:
        return len(set(self.shapes)) > 1


class Input(Struct, frozen=True):
    value: Value
    #: The code of its array in each call.
    arrays: tuple[str, ...]


class Step(Struct, frozen=True, omit_defaults=True):
    """`v3 = CODE`, where the code reads earlier values, and members as `self.layer2`."""

    value: Value
    code: str
    #: A statement that then writes to the value, such as `v3[0] = v1`.
    write: str = ""


class TensorProgram(Struct, frozen=True):
    """A forward pass with no control flow. It has no step, input or member that it does not use."""

    inputs: tuple[Input, ...]
    #: The code that builds each layer and parameter, by its name.
    members: dict[str, str]
    steps: tuple[Step, ...]
    outputs: tuple[str, ...]
    #: False if eager has no finite gradients for it.
    grad: bool = True


class GeneratedProgram(Struct, frozen=True, omit_defaults=True):
    #: A module whose `test_case` calls `parity`.
    source: str
    #: `None` for a Python program, which has only its source.
    graph: TensorProgram | None = None
    #: The names of the fusion patterns that went into it.
    patterns: tuple[str, ...] = ()


class Generate(Struct, frozen=True, tag=True):
    """Asks for programs that eager runs to finite results. The same fields give the same ones."""

    kind: ProgramKind
    seed: str
    count: int
    #: Where the recorded calls of this release are kept between runs.
    call_folder: str
    #: No program may have all the features of one of these.
    avoid: tuple[frozenset[str], ...] = ()
    #: Whether Python programs keep clear of the traps that the catalogue has patterns for.
    avoids_traps: bool = False
    #: How often to draw each fusion pattern. One that is not named has the weight 1.
    weights: dict[str, float] = {}
