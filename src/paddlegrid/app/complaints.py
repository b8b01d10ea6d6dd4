"""Ends a command that cannot go on: with one short message, and no traceback."""

import os
import sys
from collections.abc import Callable
from contextlib import suppress

from paddlegrid.schema.errors import UsageError
from paddlegrid.system.escape import plain

#: The exit code after Ctrl-C.
INTERRUPTED = 130


def exit_code_of(command: Callable[[], int]) -> int:
    """The command's own code; or else 2 for wrong use or a fault of the machine."""
    try:
        code = command()
        sys.stdout.flush()
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:
        # The reader, such as `head`, has gone.
        _drop_output()
        return 141
    except (UsageError, OSError) as error:
        return complain(error)
    except RecursionError:
        return complain(UsageError("a stored result is nested too deeply"))
    return code


def complain(error: UsageError | OSError) -> int:
    text = str(error)
    if isinstance(error, OSError) and error.strerror:
        text = f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    try:
        sys.stdout.flush()
    except OSError:
        _drop_output()
    with suppress(OSError):
        print(f"paddlegrid: {plain(text)}", file=sys.stderr, flush=True)
    return 2


def _drop_output() -> None:
    """Python would flush what is left once more as it exits, and fail again."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
