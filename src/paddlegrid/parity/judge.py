"""Holds what a mode did against what eager did, and words the verdict."""

import itertools
import traceback
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from paddlegrid.parity import internals
from paddlegrid.parity.compare import (
    GRADIENT_FACTOR,
    Array,
    Difference,
    Group,
    Other,
    Tolerance,
    differences,
    is_number,
    leaves,
    scale,
    show,
)
from paddlegrid.parity.running import Outcome
from paddlegrid.parity.verdict import Verdict, gist, raised
from paddlegrid.words import Mode, Status

Raises = type[BaseException] | tuple[type[BaseException], ...] | None


def check_reference(reference: list[Outcome], raises: Raises, *, values: bool) -> None:
    """Raises a verdict unless eager gave something that a mode could get wrong."""
    for number, outcome in enumerate(reference, 1):
        if outcome.error and not (raises and isinstance(outcome.error, raises)):
            part = "'s backward pass (grad=False leaves it out)" if outcome.backward else ""
            raise raised(Status.INCONCLUSIVE, f"call {number}: eager{part} raises ", outcome.error)
    if raises:
        if not any(outcome.error for outcome in reference):
            raise Verdict(Status.MISMATCH, "eager itself does not raise what the test expects")
        return
    found = [leaf for outcome in reference for leaf in leaves(outcome.values["result"])]
    for leaf in found:
        if isinstance(leaf, Other) and leaf.opaque:
            raise Verdict(Status.INCONCLUSIVE, f"cannot compare the {leaf.text} in eager's result")
    if not any(outcome.changed for outcome in reference):
        if all(leaf is None for leaf in found):
            raise Verdict(Status.INCONCLUSIVE, "eager returns nothing and changes nothing")
        if values and all(leaf is None or _all_nan(leaf) for leaf in found):
            raise Verdict(Status.INCONCLUSIVE, "eager's result is all NaN")


def _all_nan(leaf: Any) -> bool:
    data = np.asarray(leaf.data if isinstance(leaf, Array) else leaf)
    return data.dtype.kind in "fc" and data.size > 0 and bool(np.isnan(data).all())


def check_expected(reference: list[Outcome], expected: Sequence[Any], tolerance: Tolerance) -> None:
    """`expected` holds one snapshot for each call. It was computed in some other way."""
    tolerance = replace(tolerance, factor=GRADIENT_FACTOR, dtypes=False)
    for number, (outcome, value) in enumerate(zip(reference, expected, strict=True), 1):
        if outcome.error is None:
            result = outcome.values["result"]
            found = list(
                differences(_like(value, result), result, f"call {number}, result", tolerance)
            )
            if found:
                raise mismatch(found, ("expected", "eager"), "eager itself is not as expected: ")


def _like(expected: Any, result: Any) -> Any:
    """Lets a list, a number or an array stand for a tensor."""
    if isinstance(result, Array) and (is_number(expected) or isinstance(expected, Array | Group)):
        data = np.asarray(_nested(expected))
        return Array(data, str(data.dtype))
    if isinstance(result, Group) and isinstance(expected, Group):
        parts = {key: _like(part, result.parts.get(key)) for key, part in expected.parts.items()}
        return Group(expected.kind, parts)
    return expected


def _nested(value: Any) -> Any:
    if isinstance(value, Group):
        return [_nested(part) for part in value.parts.values()]
    return value.data if isinstance(value, Array) else value


def check_errors(reference: list[Outcome], outcomes: list[Outcome], mode: Mode) -> None:
    for number, (eager, other) in enumerate(zip(reference, outcomes, strict=True), 1):
        if other.error and not _same_error(eager.error, other.error):
            notes = getattr(other.error, "__notes__", [])
            doing = [note for note in notes if note.startswith("in ")] or [f"call {number}"]
            where = doing[0].removeprefix("in ") + (", backward" if other.backward else "")
            verdict = raised(Status.ERROR, f"{where}: ", other.error)
            if eager.error:
                verdict.message += f"\n  eager raises {gist(eager.error)}"
            raise verdict
        if eager.error and not other.error:
            gave = other.values.get(
                "result",
                Group("outputs", dict(zip(map(str, itertools.count()), other.flat, strict=False))),
            )
            problem = f"eager raises, and {mode} does not"
            raise mismatch(
                [Difference(f"call {number}", problem, gist(eager.error), show(gave))],
                ("eager", mode),
            )


def _same_error(eager: Exception | None, other: Exception) -> bool:
    if eager is None or not isinstance(other, type(eager)):
        return False
    # Paddle words its own errors anew in each mode. Any other must keep its words: a conversion
    # that fails with the same type of exception is not the subject raising.
    return raised_in_paddle(eager) or str(eager) in str(other)


def raised_in_paddle(error: BaseException) -> bool:
    frames = list(traceback.walk_tb(error.__traceback__))
    native = str(error).startswith("(") or "C++ Traceback" in str(error)
    return native or (
        bool(frames) and frames[-1][0].f_code.co_filename.startswith(internals.PADDLE_FOLDER)
    )


def all_differences(
    reference: list[Outcome], outcomes: list[Outcome], tolerance: Tolerance, *, flat: bool
) -> list[Difference]:
    """With `flat`, the outcomes are an export's, and have only their outputs."""
    found: list[Difference] = []
    for number, (eager, other) in enumerate(zip(reference, outcomes, strict=True), 1):
        if eager.error and other.error:
            continue
        if eager.error or (other.error and not other.backward):
            break
        if flat:
            found += output_differences(eager.flat, other.flat, f"call {number}, output", tolerance)
            continue
        for name, value in other.values.items():
            before = eager.values.get(name, Other("nothing"))
            found += differences(before, value, f"call {number}, {name}", tolerance)
        # A Program's parameters are feeds, and it reports none. It must still have every buffer.
        for name in sorted(eager.values.keys() - other.values.keys()):
            if name.startswith("buffer"):
                found.append(
                    Difference(
                        f"call {number}, {name}",
                        "it was never set",
                        show(eager.values[name]),
                        "nothing",
                    )
                )
        if tolerance.values:
            found += gradient_differences(
                eager.gradients, other.gradients, f"call {number}, ", tolerance
            )
    return found


def gradient_differences(
    eager: dict[str, Any], other: dict[str, Any], prefix: str, tolerance: Tolerance
) -> Iterator[Difference]:
    # A gradient that is zero in theory, such as a bias's before a BatchNorm, is all rounding.
    sizes = [scale(part.data) for part in eager.values() if isinstance(part, Array)]
    tolerance = replace(tolerance, factor=GRADIENT_FACTOR, beside=max(sizes, default=0))
    for name in eager:
        if name in other:
            yield from differences(
                eager[name], other[name], f"{prefix}gradient of {name}", tolerance
            )


def output_differences(
    eager: list[Any], outputs: list[Any], where: str, tolerance: Tolerance
) -> list[Difference]:
    """An export returns eager's tensors, and those of its numbers that had to become tensors."""
    tensors = [
        i for i, leaf in enumerate(eager) if isinstance(leaf, Array) and leaf.place != "numpy"
    ]
    numbers = [i for i, leaf in enumerate(eager) if is_number(leaf)]
    attempts = []
    if len(outputs) >= len(tensors):
        choices = itertools.combinations(numbers, len(outputs) - len(tensors))
        for chosen in itertools.islice(choices, 100):
            pairs = zip(sorted((*tensors, *chosen)), outputs, strict=True)
            attempts.append(
                [
                    d
                    for i, out in pairs
                    for d in differences(eager[i], out, f"{where} {i + 1}", tolerance)
                ]
            )
    if attempts:
        return min(attempts, key=len)
    problem = f"{len(outputs)} came back, and eager has {len(tensors)}"
    shown = ("; ".join(map(show, side))[:300] for side in ([eager[i] for i in tensors], outputs))
    return [Difference(f"{where}s", problem, *shown)]


def mismatch(found: list[Difference], sides: tuple[str, str], prefix: str = "") -> Verdict:
    first, width = found[0], max(map(len, sides))
    lines = [
        f"{prefix}{first.where}: {first.problem}",
        f"  {sides[0]:{width}}  {first.eager}",
        f"  {sides[1]:{width}}  {first.other}",
    ]
    if len(found) > 1:
        more = f", and {len(found) - 4} more" if len(found) > 4 else ""
        lines.append(f"also differs: {'; '.join(other.where for other in found[1:4])}{more}")
    return Verdict(Status.MISMATCH, "\n".join(lines), eager=first.eager, converted=first.other)
