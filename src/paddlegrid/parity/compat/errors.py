"""Finds the cause and its line in an exception, which Paddle wraps in pages of traceback."""

import ctypes
import re
import signal
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import FrameType

import paddle
from paddle.jit.dy2static.error import ERROR_DATA
from paddle.jit.dy2static.origin_info import global_origin_info_map

from paddlegrid.schema.messages import COLOUR, tail
from paddlegrid.schema.results import Frame
from paddlegrid.system.source import is_users_file

#: With its slash, as `paddleseg` and the like lie beside it.
PADDLE_FOLDER = f"{Path(paddle.__file__).parent}/"
_NOISE = re.compile(r"\s*\(at [^()]*:\d+\)|0x[0-9a-f]{6,}|(?<=\()\w+\.py, line \d+")
_WRAPPERS = ("In transformed code", "In simulate execution", "In user code")
_NAMED = re.compile(r"(?m)^\s*[\w.]*(?:Error|Exception|Iteration|NotMet)(?:: +(?=\S)|:? *$)")
_NATIVE = re.compile(r"\(at [^()]*\.(cc|h|cu):\d+\)|C\+\+ Traceback|^\([A-Z]\w+\) ")
_FRAME_IN_TEXT = re.compile(r'File "([^"]+)", line (\d+), in (\S+)')


def original_of(error: BaseException) -> BaseException:
    """AST raises a copy of an exception, with a traceback for its message."""
    return getattr(getattr(error, ERROR_DATA, None), "error_value", error)


def words_of(error: BaseException) -> str:
    """All that an exception says of its cause, in one line."""
    text = COLOUR.sub("", str(error))
    text = text.rpartition("Error Message Summary:\n----------------------\n")[2]
    if text.lstrip().startswith(_WRAPPERS) and (inner := list(_NAMED.finditer(text))):
        text = text[inner[-1].end() :]
    text = text.strip().partition("Revise suggestion")[0]
    return " ".join(_NOISE.sub("", text).split())


def summarize(error: BaseException) -> str:
    # If the stack runs out inside native code, Python wraps that in a SystemError.
    original = original_of(error)
    if isinstance(original, SystemError) and isinstance(original.__cause__, RecursionError):
        error = original.__cause__
    return f"{type(error).__name__}: {words_of(error)[:400]}".removesuffix(": ")


def trace(error: BaseException) -> str:
    """The end of the traceback, without pytest's and our own frames."""
    shown = traceback.TracebackException.from_exception(error)
    ours = ("/_pytest/", "/pluggy/", "/paddlegrid/parity/")
    shown.stack[:] = [frame for frame in shown.stack if not any(p in frame.filename for p in ours)]
    return tail("".join(shown.format()))


def users_frame(error: BaseException) -> Frame | None:
    """The innermost line of the user's own code. For converted code, it is in the message."""
    frames = [
        Frame(frame.f_code.co_filename, line, frame.f_code.co_name)
        for frame, line in traceback.walk_tb(error.__traceback__)
    ]
    quoted = _FRAME_IN_TEXT.findall(COLOUR.sub("", str(error)))
    frames += [Frame(file, int(line), function) for file, line, function in quoted]
    return next((frame for frame in reversed(frames) if is_users_file(frame.file)), None)


def original_frame(frame: FrameType, line: int) -> Frame:
    """AST runs code that it has generated, and keeps a table of where each line is from."""
    code = frame.f_code
    if origin := global_origin_info_map.get((code.co_filename, line)):
        return Frame(origin.location.filepath, origin.location.lineno, origin.function_name)
    return Frame(code.co_filename, line, code.co_name)


@contextmanager
def plain_abort() -> Iterator[None]:
    """For code that says why it aborts. Paddle would take 0.1 s to add a native traceback."""
    # Python cannot put back a native handler. A `struct sigaction` of zeros is the default one.
    sigaction = ctypes.CDLL(None).sigaction
    default, paddles = (ctypes.create_string_buffer(256) for _ in range(2))
    sigaction(signal.SIGABRT, default, paddles)
    try:
        yield
    finally:
        sigaction(signal.SIGABRT, paddles, None)


def raised_in_conversion(error: BaseException) -> bool:
    files = (frame.f_code.co_filename for frame, _ in traceback.walk_tb(error.__traceback__))
    return any(file.startswith(f"{PADDLE_FOLDER}jit/") for file in files)


def raised_in_paddle(error: BaseException) -> bool:
    frames = list(traceback.walk_tb(error.__traceback__))
    # A test's failed assertion may quote an error of Paddle's.
    native = not isinstance(error, AssertionError) and _NATIVE.search(str(error))
    return bool(native or (frames and frames[-1][0].f_code.co_filename.startswith(PADDLE_FOLDER)))
