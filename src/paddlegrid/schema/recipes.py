"""What a failing cell keeps, so that a script can be written for it with no Paddle at hand.

A field that holds code holds a Python expression, which sees `np`, `paddle` and the test's own
names. One that starts with `SUBJECT` goes on from the subject: `@.linear.weight`.
"""

from typing import Literal

from msgspec import Struct

SUBJECT = "@"
#: Every test, and each side of a comparison, starts from this seed.
SEED = 2024


class _Part(Struct, frozen=True, omit_defaults=True):
    pass


class Input(_Part, frozen=True):
    """An array among the arguments, or an object that has no literal."""

    name: str
    #: Where the test has it: the index in `calls=`, that of the argument, and the rest of the way.
    step: int
    argument: int
    path: str = ""
    #: Empty for an object.
    dtype: str = ""
    shape: tuple[int, ...] = ()
    #: A nested list or a number. Empty if it has to be the test's own expression.
    values: str = ""
    needs_gradient: bool = False
    #: Whether the test gave a tensor, and no NumPy array.
    is_tensor: bool = False


class Argument(_Part, frozen=True):
    name: str
    #: Pieces of code. A number stands for that input.
    pieces: tuple[str | int, ...]


class Step(_Part, frozen=True):
    """A call, or with no `arguments` a change to the subject."""

    #: Its index in `calls=`.
    number: int
    arguments: tuple[Argument, ...] | None = None
    #: How often it is made in a row.
    times: int = 1
    #: The class of what eager raises, and words that tell it from the mode's own exception.
    raises: str = ""
    words: str = ""


class Reset(_Part, frozen=True):
    """Undoes one thing that eager's calls wrote."""

    place: str
    how: Literal["assign", "delete", "sequence", "table", "array", "tensor"]
    #: What it held. Empty if that has no literal.
    value: str = ""


class Output(_Part, frozen=True):
    """A tensor in eager's result."""

    path: str
    dtype: str
    shape: tuple[int, ...]
    #: Its weights in the loss. Empty if it has no gradient.
    cotangent: str = ""


Sort = Literal[
    "tensor", "array", "number", "list", "sequence", "mapping", "object", "plain", "other"
]


class Check(_Part, frozen=True):
    """The thing that differs. The failure has its aspect and its kind."""

    #: Which argument, which input's gradient, or else the code of a variable or a weight.
    argument: int | None = None
    input: int | None = None
    place: str = ""
    #: The way from there, or from the result: `[1]['boxes']`.
    path: str = ""
    #: What the reference has there, and what the other side has.
    sorts: tuple[Sort, Sort] = ("tensor", "tensor")
    dtypes: tuple[str, str] = ("", "")
    #: Whether both sides are of one type, and whether they have the same keys.
    same_type: bool = True
    same_keys: bool = True
    #: Whether one side has no gradient, or no such variable.
    absent: bool = False
    #: The tolerance that judged it. `None` if the values must be equal.
    tolerance: tuple[float, float] | None = None
    #: Which output of an export it is, or else the least and the most outputs that are right.
    output: int | None = None
    counts: tuple[int, int] | None = None


class Spec(_Part, frozen=True):
    """One input of an export."""

    shape: tuple[int | None, ...]
    dtype: str
    #: False if it was left out of the export, and whether Paddle itself then dropped it.
    used: bool = True
    dropped: bool = False


class Comparison(_Part, frozen=True):
    """One `parity` call, as far as its worst failure needs it."""

    #: Which of the test's comparisons it is.
    number: int
    #: The qualified name of the function that made the call, and the line from its start.
    function: str
    line: int
    #: Why it cannot be written out, if it cannot. The rest is then empty.
    obstacle: str = ""
    inputs: tuple[Input, ...] = ()
    steps: tuple[Step, ...] = ()
    #: Which of the steps fails, and which call of the test's that is, from 0.
    failing: int = 0
    call: int = 0
    #: How often all the steps are made. A race needs that.
    rounds: int = 1
    grad: bool = False
    has_input_spec: bool = False
    #: The outermost layers, and the loose parameters, that the subject reaches.
    layers: tuple[str, ...] = ()
    parameters: tuple[str, ...] = ()
    has_weights: bool = False
    writes_arguments: bool = False
    #: Whether eager's calls themselves write to the state, and not only the changes between them.
    writes_state: bool = False
    resets: tuple[Reset, ...] = ()
    outputs: tuple[Output, ...] = ()
    specs: tuple[Spec, ...] = ()
    check: Check | None = None


class Parameter(_Part, frozen=True):
    """A value that `parametrize` gave."""

    #: Empty if it has no literal. It is then the item `index` of its mark's list.
    code: str = ""
    index: int = 0


class Recipe(_Part, frozen=True):
    #: The names of the test's classes, and its own.
    test: tuple[str, ...]
    is_unittest: bool = False
    parameters: dict[str, Parameter] = {}
    #: The code with what it imports from the suite's other modules. Empty if it is the row's.
    source: str = ""
    comparison: Comparison | None = None
