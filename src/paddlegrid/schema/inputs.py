"""`--input` specifications, such as `float32:Nx3x64x64` and `ids=int64:NxT:0..99`."""

import math
import re
from dataclasses import dataclass

from paddlegrid.schema.errors import UsageError

DTYPES = ("float16", "float32", "float64", "uint8", "int8", "int16", "int32", "int64", "bool")
_SHORT_DTYPES = {"half": "float16", "double": "float64"} | {
    f"{prefix}{bits}": f"float{bits}" for prefix in ("fp", "f") for bits in (16, 32, 64)
}
LIMIT_ELEMENTS = 2**28
#: The two sizes at which a dynamic dimension is tried: as a batch, and anywhere else.
BATCH_SIZES, OTHER_SIZES = (2, 3), (32, 64)
_NUMBER = r"[-+]?\d+(?:\.\d+)?(?:e[-+]?\d+)?"


@dataclass(frozen=True)
class InputSpec:
    dtype: str
    #: A name is a dynamic dimension.
    shape: tuple[int | str, ...]
    #: The least and the greatest value.
    span: tuple[float, float] | None = None


def is_file(text: str) -> bool:
    return text.lower().endswith((".npy", ".npz"))


def split_name(text: str) -> tuple[str, str]:
    """`mask=2x5` gives `mask` and `2x5`. The name is empty if there is none."""
    found = re.fullmatch(r"\s*(\w[^=]*?)\s*=\s*(.*)", text, re.DOTALL)
    return (found[1], found[2]) if found else ("", text)


def parse_input(text: str) -> InputSpec:
    def wrong(problem: str) -> UsageError:
        return UsageError(f"--input {text!r}: {problem}")

    first, colon, rest = map(str.strip, text.partition(":"))
    dtype = first.lower().removeprefix("paddle.")
    dtype = _SHORT_DTYPES.get(dtype, dtype)
    if not (colon and dtype in DTYPES):
        if not _shape(first):
            raise wrong(
                "give a .npy or .npz file, or a shape such as 1x3x224x224."
                f" Before it may stand one of {', '.join(DTYPES)} and a colon"
            )
        dtype, rest = "float32", text
    dimensions, _, span = map(str.strip, rest.partition(":"))
    span = span.replace(" ", "")
    if (shape := _shape(dimensions)) is None:
        raise wrong("a shape is numbers, letters, -1 or None, joined by x or commas: Nx3x64x64")
    if (
        math.prod(size if isinstance(size, int) else OTHER_SIZES[1] for size in shape[1:])
        * (shape[0] if shape and isinstance(shape[0], int) else BATCH_SIZES[1])
        > LIMIT_ELEMENTS
    ):
        raise wrong(f"more than the limit of {LIMIT_ELEMENTS} values")
    if not span:
        if "int" in dtype:
            raise wrong(f"integers need a range, such as {dtype}:{dimensions}:0..99")
        return InputSpec(dtype, shape)
    found = re.fullmatch(rf"({_NUMBER})(?:\.\.|-|:)({_NUMBER})", span)
    if not found or not -math.inf < float(found[1]) <= float(found[2]) < math.inf:
        raise wrong("a range is LEAST..GREATEST, such as 0..99")
    low, high = float(found[1]), float(found[2])
    if "int" in dtype:
        bits = int(dtype.rpartition("t")[2])
        least = 0 if dtype == "uint8" else -(2 ** (bits - 1))
        if low % 1 or high % 1 or low < least or high >= least + 2**bits:
            raise wrong(f"{dtype} cannot hold the range {span}")
    return InputSpec(dtype, shape, (low, high))


def _shape(text: str) -> tuple[int | str, ...] | None:
    """`None` if the text is no shape."""
    text = text.strip("[]() ").removesuffix(",")
    # A capital X names a size, unless nothing else keeps the sizes apart.
    parts = re.split(r"\s*[x×,*]\s*|\s+", text) if text else []  # noqa: RUF001
    parts = text.split("X") if len(parts) == 1 and len(text) > 1 else parts
    shape: list[int | str] = []
    for axis, part in enumerate(parts):
        if part.lower() in ("-1", "none", "?"):
            shape.append(f"axis {axis}")
        elif re.fullmatch(r"[0-9]{1,10}|[A-Za-z]", part):
            shape.append(int(part) if part.isdigit() else part)
        else:
            return None
    return tuple(shape)


def concrete_shapes(specs: list[InputSpec]) -> list[list[tuple[int, ...]]]:
    """The shapes of each call: one call, or two if a dimension is dynamic."""
    letters = {size for spec in specs for size in spec.shape if isinstance(size, str)}
    batches = {spec.shape[0] for spec in specs if spec.shape}
    return [
        [
            tuple(
                (BATCH_SIZES if size in batches else OTHER_SIZES)[call]
                if isinstance(size, str)
                else size
                for size in spec.shape
            )
            for spec in specs
        ]
        for call in range(2 if letters else 1)
    ]
