"""Turns a mistake in the code round a model, such as its `inputs()`, into a failure with a line."""

import inspect
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from paddlegrid.parity.compat.errors import users_frame
from paddlegrid.parity.engine.errors import Halt, failure_of
from paddlegrid.schema.errors import UsageError
from paddlegrid.schema.results import Failure, Frame, Kind, Stage, Status
from paddlegrid.system.source import is_users_file


@contextmanager
def blaming(function: Any, where: str) -> Iterator[None]:
    """What goes wrong inside is put down to `where`: an option, or the user's `function`."""
    try:
        yield
    except UsageError as error:
        place: dict[str, Any] = {"where": where, "frame": definition_of(function)}
        raise Halt(Failure(Status.ERROR, Stage.EAGER, Kind.UNJUDGED, str(error), **place)) from None
    except (Exception, SystemExit) as error:
        raise Halt(raised(error, function, where=where)) from None


def raised(error: BaseException, source: Any = None, **fields: Any) -> Failure:
    """If the traceback has no line of the user's, it names the start of the function `source`."""
    frame = users_frame(error) or definition_of(source)
    if isinstance(error, SyntaxError) and error.filename and is_users_file(error.filename):
        frame = Frame(error.filename, error.lineno or 1, "<module>")
    return failure_of(error, Status.ERROR, Stage.EAGER, frame=frame, **fields)


def definition_of(function: Any) -> Frame | None:
    code = getattr(inspect.unwrap(function), "__code__", None)
    if code is None or not is_users_file(code.co_filename):
        return None
    return Frame(code.co_filename, code.co_firstlineno, code.co_name)
