"""What a test did in eager, small enough to store in a report and to hold against another release.

A session knows nothing of the other releases: it may run on another machine, or a week earlier. So
it keeps a trace of each row, and the grid compares the traces as the reports merge.
"""

import base64
import zlib

import msgspec
from msgspec import Struct

from paddlegrid.schema.results import Aspect, Failure, Status

#: Far above what a session writes. It keeps a damaged report from filling the memory.
_LIMIT_BYTES = 16 * 2**20
#: The name of the observation that says how the test's own code has failed, or its process died.
THE_TEST = "the test"


class Sketch(Struct, frozen=True, omit_defaults=True):
    """One value. A small array is kept whole, and a large one as samples and sums."""

    #: `tensor`, `ndarray`, or the name of its Python type.
    kind: str
    aspect: Aspect = Aspect.RESULT
    dtype: str = ""
    shape: tuple[int, ...] = ()
    #: What must be equal to the letter: a text, a container's keys, or where the NaNs are.
    exact: str = ""
    #: All the values, or evenly spread ones. A complex number is two.
    values: tuple[int | float, ...] = ()
    rtol: float = 0
    atol: float = 0
    #: Sums to which every value adds, each with how far it may be from the other side's.
    sums: tuple[tuple[float, float], ...] = ()
    #: Whether it is a random sample. The values are then its least, mean and greatest, and its
    #: standard deviation, and only the sums are compared.
    is_sample: bool = False
    #: Why a difference in it would prove nothing.
    doubt: str = ""


class EagerObservation(Struct, frozen=True, omit_defaults=True):
    """One call, one training step, or one tensor that a test has read."""

    name: str
    #: Tells the observations of one name apart.
    subject: str = ""
    comparison: int = 1
    call: int = 0
    #: A digest of the inputs and the weights. Only observations that share it are compared.
    inputs: str = ""
    #: Whether made-up inputs and weights stood in for the test's own.
    is_made_up: bool = False
    #: The inputs in words, where the test's source does not show them.
    given: str = ""
    #: By their paths: `result[0]`, `gradient of argument 1`.
    parts: dict[str, Sketch] = {}
    failure: Failure | None = None
    #: Whether the backward pass was left out. A generated case may do that in one release only.
    is_forward_only: bool = False
    #: Whether the test is about that exception.
    wants_error: bool = False
    #: Whether a later release may add parts, as it does to a module.
    may_grow: bool = False
    #: Whether it may have more parts than it shows, as a function with `**kwargs` does.
    may_lack: bool = False

    @property
    def key(self) -> tuple[int, str, str]:
        return self.comparison, self.name, self.subject


class Trace(Struct, frozen=True, omit_defaults=True):
    observations: list[EagerObservation] = []
    #: `skipped` or `unsupported` and the reason, if the test ruled itself out.
    ruled_out: tuple[Status, str] | None = None


def pack(trace: Trace) -> str:
    return base64.b64encode(zlib.compress(msgspec.msgpack.encode(trace))).decode()


def unpack(text: str) -> Trace:
    """Raises `ValueError` for a text that is damaged."""
    try:
        data = zlib.decompressobj().decompress(base64.b64decode(text), _LIMIT_BYTES)
        return msgspec.msgpack.decode(data, type=Trace)
    except (zlib.error, msgspec.DecodeError) as error:
        raise ValueError(error) from None
