"""How a case says what became of it, and what it is doing in case it never gets to say."""

import re
import traceback
from collections.abc import Callable
from typing import Any, Literal

from paddlegrid.words import Status

MESSAGE_LIMIT = 2000
OUTPUT_LIMIT = 2500
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_NOISE = re.compile(r"\s*\(at [^()]*:\d+\)|0x[0-9a-f]{6,}|(?<=\()\w+\.py, line \d+")
_WRAPPERS = ("In transformed code", "In simulate execution", "In user code")
_NAMED = re.compile(r"(?m)^\s*[\w.]*(?:Error|Exception|Iteration|NotMet)(?:: +(?=\S)|:? *$)")

#: Told what a crash would take with it. The isolation points it at the supervising process.
listeners: list[Callable[[str, str], None]] = []


class Verdict(BaseException):
    """Ends a case with a status. It is no `Exception`, so a test cannot catch it by mistake."""

    def __init__(self, status: Status, message: str, **details: Any) -> None:
        super().__init__(message)
        self.status, self.message, self.details = status, message, details

    def cell(self) -> dict[str, Any]:
        message = self.message
        if len(message) > MESSAGE_LIMIT:
            message = message[:MESSAGE_LIMIT] + " [cut]"
        details = {name: value for name, value in self.details.items() if value}
        return {"status": self.status, "message": message} | (
            {"details": details} if details else {}
        )


class NotApplicableError(Exception):
    """The mode has no meaning for this comparison."""


def stage(text: str) -> None:
    """Says what runs next, in words that follow "crashed": `in eager`, `in jit.save`."""
    announce("stage", text)


def announce(kind: Literal["stage", "source"], text: str) -> None:
    for listener in listeners:
        listener(kind, text)


def gist(error: BaseException) -> str:
    """An exception in one line. Paddle wraps the cause in pages of traceback."""
    text, name = _COLOUR.sub("", str(error)), type(error).__name__
    text = text.rpartition("Error Message Summary:\n----------------------\n")[2]
    if text.lstrip().startswith(_WRAPPERS) and (inner := list(_NAMED.finditer(text))):
        text = text[inner[-1].end() :]
    text = text.strip().partition("Revise suggestion")[0]
    return f"{name}: {' '.join(_NOISE.sub('', text).split())[:400]}".removesuffix(": ")


def trace(error: BaseException) -> str:
    """The end of the traceback, without pytest's and our own frames."""
    shown = traceback.TracebackException.from_exception(error)
    ours = ("/_pytest/", "/pluggy/", "/paddlegrid/parity/")
    shown.stack[:] = [frame for frame in shown.stack if not any(p in frame.filename for p in ours)]
    return tail("".join(shown.format()))


def where_raised(error: BaseException) -> str:
    """The innermost line of the user's own code."""
    ours = ("/paddle/", "/paddlegrid/parity/", "<frozen", "/importlib/", "/numpy/", "/decorator")
    frames = [
        f
        for f in traceback.extract_tb(error.__traceback__)
        if not any(p in f.filename for p in ours)
    ]
    return f" ({frames[-1].filename}, line {frames[-1].lineno})" if frames else ""


def tail(text: str) -> str:
    text = _COLOUR.sub("", text).strip()
    return text if len(text) <= OUTPUT_LIMIT else "[...]" + text[-OUTPUT_LIMIT:]


def raised(status: Status, prefix: str, error: BaseException) -> Verdict:
    return Verdict(status, f"{prefix}{gist(error)}", output=trace(error))
