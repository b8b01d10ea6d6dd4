"""Says whether a script failed as its cell did. An exception on any other line does not count."""

import re
from dataclasses import dataclass

from paddlegrid.grid.model import Cell
from paddlegrid.schema.messages import COLOUR
from paddlegrid.schema.results import Failure, Kind, Status

_TRACEBACK = "Traceback (most recent call last):\n"
_FRAME = re.compile(r'(?m)^  File "(.*)", line (\d+), in .*\n((?:    .*\n)*)')
_CHECKERS = re.compile(r"/numpy/testing/|/unittest/|/contextlib\.py")


@dataclass(frozen=True)
class Script:
    text: str
    #: The numbers of the lines that are meant to fail. With none, the test's own code fails.
    failing: frozenset[int] = frozenset()


def outcome(
    script: Script, cell: Cell, file: str, code: int | None, output: str
) -> tuple[bool, str]:
    """Whether it failed in the same way, and what it did. A `code` of `None` is a hang.

    `file` is the name under which the script ran.
    """
    worst = cell.failures[0]
    if code is None:
        return worst.status is Status.TIMEOUT, "it hung"
    if not code:
        by_chance = ", but such a fault strikes only in some runs"
        return False, "it did not fail" + (by_chance if cell.status is Status.FLAKY else "")
    # SOT quotes a traceback in its message. The script's own starts with the script.
    starts = list(
        re.finditer(
            rf'(?m)^{re.escape(_TRACEBACK)}  File "[^"\n]*{re.escape(file)}", line \d+, in <module>',
            COLOUR.sub("", output),
        )
    )
    if not starts:
        dies = worst.status is Status.CRASH or worst.kind is Kind.FREED_MEMORY
        return dies, f"it died with code {code}"
    text, frames = COLOUR.sub("", output)[starts[-1].start() + len(_TRACEBACK) :], []
    while found := _FRAME.match(text):
        frames.append(found)
        text = re.sub(r"\A  \[Previous line repeated .*\n", "", text[found.end() :])
    lines = {int(frame[2]) for frame in frames if frame[1].endswith(file)}
    shown = text.strip() if len(text) < 1000 else f"{text[:200]} [...] {text.strip()[-700:]}"
    if script.failing and not lines & script.failing:
        return False, f"it raised on another line, {max(lines)}: {shown}"
    if worst.status is Status.MISMATCH:
        is_checker = frames[-1][1].endswith(file) or bool(_CHECKERS.search(frames[-1][1]))
        failed = text.startswith("AssertionError") and is_checker
        if script.failing:
            # An assertion in the subject is not the script's.
            innermost = [int(frame[2]) for frame in frames if frame[1].endswith(file)][-1]
            return failed and innermost in script.failing, shown
        return failed and _is_at(worst, "".join(frame[3] for frame in frames)), shown
    # Paddle numbers its variables, and wraps its messages.
    wanted, said = (re.sub(r"[\s\d]", "", one) for one in (cell.steady_words, text))
    return worst.status is Status.ERROR and wanted[:60] in said, shown


def _is_at(failure: Failure, code: str) -> bool:
    """Whether the test's own failed line is among some code, however that is laid out."""
    wanted, found = (" ".join(re.findall(r"\b[^\W\d]\w*", one)) for one in (failure.path, code))
    return wanted in found or bool(re.search(r"\b(raises|warns)\(", failure.path))
