"""Finds the part of a failure's message that stays the same from run to run."""

import re

from paddlegrid.grid.model import Cell
from paddlegrid.words import Status

_RAISED = re.compile(r"\b[A-Z]\w*(?:Error|Exception|Iteration|NotMet)\b(?:: )?")
# A temporary path, or the number that Paddle gave a variable.
_PASSING = re.compile(r"(?<![\w/])/[\w.-]+/|(?<=[_%])\d")


def said(cell: Cell) -> str:
    """A piece of the headline, by which failures of one kind can be grouped and known again."""
    text = cell.headline
    if cell.status is not Status.MISMATCH and (raised := _RAISED.search(text)):
        # SOT wraps the same words in an exception of its own.
        words = _steady(text[raised.end() :])
        return words if len(words) >= 12 else _steady(text[raised.start() :])
    return _steady(text)


def _steady(text: str) -> str:
    text = _PASSING.split(text, maxsplit=1)[0]
    return (text if len(text) <= 90 else text[:90].rpartition(" ")[0] or text[:90]).strip()
