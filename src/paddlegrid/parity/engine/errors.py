"""Exceptions: the user's, as failures, and ours, which end a comparison early."""

import re
from typing import Any

from paddlegrid.parity.compat.errors import (
    original_of,
    raised_in_paddle,
    summarize,
    trace,
    users_frame,
    words_of,
)
from paddlegrid.schema.results import Failure, Kind, Stage, Status, steady_words

#: A graph leaves out the code in front of a kernel's error, and adds the operator behind it.
_GRAPH_TRIMMINGS = re.compile(r"^\([A-Z]\w+\) | \[operator < [^>]+ > error\]")


class NotApplicableError(Exception):
    """The mode has no meaning for this comparison."""


class Halt(BaseException):
    """Ends a comparison. It is no `Exception`, so that the code under test does not catch it."""

    def __init__(self, reason: Failure | str, status: Status = Status.INCONCLUSIVE) -> None:
        """A text with a failing status is a lack of something to judge by."""
        super().__init__(reason)
        if isinstance(reason, str) and status.failed:
            reason = Failure(status, Stage.EAGER, Kind.UNJUDGED, reason)
        self.reason, self.status = reason, status


def failure_of(
    error: BaseException, status: Status, stage: Stage, problem: str = "", **fields: Any
) -> Failure:
    found: dict[str, Any] = {
        "error": summarize(error),
        "frame": users_frame(error),
        "output": trace(error),
    }
    return Failure(status, stage, Kind.RAISED, problem, **found | fields)


def same_error(eager: BaseException, other: BaseException) -> bool:
    """A conversion that fails with the same type of exception is not the subject raising."""
    original = original_of(other)
    if type(original) is not type(eager):
        return False
    if not raised_in_paddle(eager):
        return words_of(original) == words_of(eager)
    # These types say what is wrong by themselves, and a graph has other words for it.
    if isinstance(eager, IndexError | ArithmeticError) and (line := users_frame(eager)):
        others = users_frame(other)
        if others and (others.file, others.line) == (line.file, line.line):
            return True
    # Paddle's own errors quote names and sizes, which a graph has in another form.
    texts = (_GRAPH_TRIMMINGS.sub("", words_of(error)) for error in (eager, original))
    first, second = (re.sub(r"-?\d+", "", steady_words(text)) for text in texts)
    return first == second
