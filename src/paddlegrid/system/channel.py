"""Carries events between processes: one line each, through a pipe."""

import os
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from paddlegrid.schema.events import Answer, Event, Question
from paddlegrid.system.files import write_whole
from paddlegrid.system.locks import locked

_DECODER = msgspec.json.Decoder(Event)


def encode(event: Event) -> bytes:
    try:
        data = msgspec.json.encode(event)
    except UnicodeEncodeError:
        data = msgspec.json.encode(_spelled_out(msgspec.to_builtins(event)))
    # The first newline ends what a writer that was killed may have left.
    return b"\n" + data + b"\n"


def _spelled_out(value: Any) -> Any:
    """A test's text may hold half a surrogate pair, which UTF-8 cannot."""
    if isinstance(value, dict):
        return {_spelled_out(key): _spelled_out(part) for key, part in value.items()}
    if isinstance(value, list | tuple):
        return [_spelled_out(part) for part in value]
    return value.encode(errors="backslashreplace").decode() if isinstance(value, str) else value


def send(pipe: int, event: Event) -> None:
    data = memoryview(encode(event))
    while data:
        data = data[os.write(pipe, data) :]


def post(named_pipe: str, event: Event) -> None:
    """Sends to a pipe that other processes write to as well."""
    with locked(Path(named_pipe)) as pipe:
        send(pipe, event)


def ask(tell: Callable[[Event], None], question: Callable[[str], Event]) -> Answer:
    """Sends `question(reply_to)`, and waits for the session's answer."""
    with tempfile.TemporaryDirectory() as folder:
        tell(question(str(file := Path(folder, "answer"))))
        pause = 0.001
        while not file.exists():
            time.sleep(pause := min(2 * pause, 0.05))
        return msgspec.json.decode(file.read_bytes(), type=Answer)


def reply(question: Question, answer: Answer) -> None:
    # The case that asked may have been stopped since.
    if Path(question.reply_to).parent.exists():
        write_whole(Path(question.reply_to), msgspec.json.encode(answer).decode())


class Receiver:
    """The reading end of a pipe."""

    def __init__(self, pipe: int) -> None:
        self.pipe = pipe
        self.closed = False
        self._pending: list[bytes] = []

    def fileno(self) -> int:
        return self.pipe

    def read(self) -> list[Event]:
        """Waits for more bytes, and returns the events that they complete."""
        chunk = os.read(self.pipe, 2**20)
        self.closed = not chunk
        self._pending.append(chunk)
        if b"\n" not in chunk:
            return []
        *lines, rest = b"".join(self._pending).split(b"\n")
        self._pending = [rest]
        events = []
        for line in filter(None, lines):
            # What a killed writer left is dropped, and its cell shows as missing.
            with suppress(msgspec.DecodeError):
                events.append(_DECODER.decode(line))
        return events
