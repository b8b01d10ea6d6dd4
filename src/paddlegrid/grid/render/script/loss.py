"""The number from which a script's backward pass starts."""

import math
from collections.abc import Callable, Sequence

from paddlegrid.schema.recipes import Output


def loss_of(outputs: Sequence[Output], result: str, weights: Callable[[Output], str] | None) -> str:
    """The sum of all that can have a gradient, or nothing if there is none.

    A plain sum would hide a gradient whose values are in the wrong order. So where values are
    compared, `weights` makes a cotangent for each output, and gives its name.
    """
    outputs = [output for output in outputs if output.cotangent]
    has_many_values = sum(math.prod(cotangent_shape(output)) for output in outputs) > 1
    is_mixed = len({output.dtype for output in outputs}) > 1
    terms = []
    for output in outputs:
        term = result + output.path
        if output.dtype.startswith("complex"):
            term = f"paddle.as_real({term})"
        elif output.dtype.endswith("16"):
            term += '.astype("float32")'
        if weights and has_many_values:
            term = f"({term} * {weights(output)})"
        terms.append(f'{term}.sum().astype("float64")' if is_mixed else f"{term}.sum()")
    return f"({' + '.join(terms)})" if len(terms) > 1 else "".join(terms)


def cotangent_shape(output: Output) -> tuple[int, ...]:
    return (*output.shape, 2) if output.dtype.startswith("complex") else output.shape


def cotangent_dtype(output: Output) -> str:
    return "float64" if output.dtype in ("float64", "complex128") else "float32"
