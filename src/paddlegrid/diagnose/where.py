"""Turns the stretch that a search has found into the user's own line."""

import re

from paddlegrid.diagnose.locating import Search, own_statements
from paddlegrid.schema.cases import Stretch
from paddlegrid.schema.findings import Where
from paddlegrid.schema.results import Failure, Frame, Kind
from paddlegrid.schema.statements import Statement, own_name
from paddlegrid.system.source import is_users_file


def where_of(search: Search, failure: Failure) -> Where:
    """An exception or a hang has a line of its own, which may lie deeper than the stretch."""
    own = Where((failure.frame, *failure.callers)) if failure.frame else None
    if search.best is None:
        if own:
            return own
        if search.is_finished:
            return Where(remark="the forward pass alone does not fail in this way")
        return Where(remark="the time ran out")
    *earlier, last = _statements(search.best)
    if own and not _holds(last, own.frames[0]):
        if failure.kind is Kind.TIMEOUT or not search.is_finished:
            return own
        if last.callee:
            return Where((own.frames[0], *_frames(last)), last.layer)
        own = None
    frames = _frames(last)
    if own:
        return Where((own.frames[0], *frames[1:]), last.layer, needs=_needs(earlier, last))
    if not search.is_finished:
        remark = "the time ran out before it could be narrowed down further"
        return Where(frames, last.layer, needs=_needs(earlier, last), remark=remark)
    inside = last.callee if last.callee and is_users_file(last.callee.file) else None
    return Where(frames, last.layer, needs=_needs(earlier, last), inside=inside)


def guilty_code(stretch: Stretch) -> str:
    """In the user's own names, and then the class of each sublayer that it calls."""
    statements = _statements(stretch)
    code = (re.sub(r"\w+", lambda name: own_name(name[0]), one.code) for one in statements)
    classes = (one.layer.rpartition("(")[2].removesuffix(")") for one in statements)
    return "\n".join([*code, " ".join(classes)])


def _statements(stretch: Stretch) -> list[Statement]:
    return [stretch.statements[index] for index in own_statements(stretch)]


def _frames(statement: Statement) -> tuple[Frame, ...]:
    """A layer that only Paddle's code calls, as in a `Sequential`, has the line that made it."""
    users = tuple(frame for frame in statement.frames if is_users_file(frame.file))
    zoo = tuple(frame for frame in statement.frames if "/vision/models/" in frame.file)
    made = (statement.made_at,) if statement.made_at and statement.frames else ()
    alone = (statement.made_at,) if statement.made_at and not statement.callee else ()
    return users or zoo or made or alone


def _holds(statement: Statement, frame: Frame) -> bool:
    if not statement.frames or statement.frames[0].file != frame.file:
        return False
    return min(statement.lines) <= frame.line <= max(statement.lines)


def _needs(earlier: list[Statement], last: Statement) -> tuple[tuple[Frame | None, str], ...]:
    def place(statement: Statement) -> tuple[Frame | None, str]:
        return next(iter(_frames(statement)), None), statement.layer

    return tuple(one for one in dict.fromkeys(map(place, earlier)) if one != place(last))
