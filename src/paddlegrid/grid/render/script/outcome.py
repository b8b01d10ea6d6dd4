"""Says whether a script failed as its cell did. An exception on any other line does not count."""

import re
from dataclasses import dataclass
from typing import NamedTuple

from paddlegrid.grid.model import Cell
from paddlegrid.schema.messages import COLOUR
from paddlegrid.schema.results import Failure, Kind, Status

_TRACEBACK = "Traceback (most recent call last):\n"
_FRAME = re.compile(r'  File "(.*)", line (\d+), in .*\n((?:    .*\n)*)(?:  \[Previous .*\n)?')
_NAMES = re.compile(r"<[^>]*>?|(?<!\w)'[^' ]*'|\b\w+_$|\w*\d\w*|, line \d+")
_WORD = re.compile(r"[^\W\d_]+")
_CHECKERS = re.compile(r"/numpy/testing/|/unittest/|/contextlib\.py")


@dataclass(frozen=True)
class Script:
    text: str
    #: The numbers of the lines that are meant to fail. With none, the test's own code fails.
    failing: frozenset[int] = frozenset()


class _Raised(NamedTuple):
    """The exception that ended a script."""

    #: The script's lines that it went through, the innermost last, and the code of every frame.
    lines: list[int]
    code: str
    #: The file of its innermost frame, and all that follows the frames.
    file: str
    words: str


def outcome(
    script: Script, cell: Cell, file: str, code: int | None, output: str
) -> tuple[bool, str]:
    """Whether it failed in the same way, and what it did. A `code` of `None` is a hang.

    `file` is the name under which the script ran.
    """
    worst, output = cell.failures[0], COLOUR.sub("", output)
    if code is None:
        return worst.status is Status.TIMEOUT, "it hung"
    if not code:
        by_chance = ", but such a fault strikes only in some runs"
        return False, "it did not fail" + (by_chance if cell.status is Status.FLAKY else "")
    if (raised := _raised(output, file)) is None:
        if re.search(r"(?m)^(Syntax|Indentation|Tab)Error: ", output):
            return False, f"it is not valid Python: {output.strip()[-300:]}"
        dies = worst.status is Status.CRASH or worst.kind is Kind.FREED_MEMORY
        return dies, f"it died with code {code}"
    words = raised.words.strip()
    shown = words if len(words) < 1000 else f"{words[:200]} [...] {words[-700:]}"
    if script.failing and not script.failing.intersection(raised.lines):
        return False, f"it raised on line {raised.lines[0]}, which is not meant to fail: {shown}"
    if worst.status is Status.MISMATCH:
        is_ours = raised.file.endswith(file) or bool(_CHECKERS.search(raised.file))
        # An assertion in the subject, or in Paddle, is not the script's.
        is_there = raised.lines[-1] in script.failing if script.failing else _is_at(worst, raised)
        return words.startswith("AssertionError") and is_ours and is_there, shown
    return worst.status is Status.ERROR and _says(cell.steady_words, words), shown


def _says(wanted: str, said: str) -> bool:
    """Whether an exception has the cell's words, in their order.

    Numbers, quoted names and the `repr` of an object differ between a test and its script.
    """
    bare = _NAMES.sub(" ", wanted)
    found = iter(_WORD.findall(said))
    return all(word in found for word in _WORD.findall(bare) or _WORD.findall(wanted))


def _raised(output: str, file: str) -> _Raised | None:
    """SOT quotes another traceback in its message. The script's own starts in the script."""
    opening = (
        rf'{re.escape(_TRACEBACK)}(?=  File "[^"\n]*{re.escape(file)}", line \d+, in <module>)'
    )
    starts = [found.end() for found in re.finditer(opening, output)]
    if not starts:
        return None
    frames, position = [], starts[-1]
    while frame := _FRAME.match(output, position):
        frames.append(frame)
        position = frame.end()
    lines = [int(frame[2]) for frame in frames if frame[1].endswith(file)]
    return _Raised(lines, "".join(frame[3] for frame in frames), frames[-1][1], output[position:])


def _is_at(failure: Failure, raised: _Raised) -> bool:
    """Whether it went through the line on which the test failed, however that is laid out."""
    texts = (failure.path, raised.code)
    wanted, found = (" ".join(re.findall(r"\b[^\W\d]\w*", text)) for text in texts)
    return wanted in found or bool(re.search(r"\b(raises|warns|fail)\(", failure.path))
