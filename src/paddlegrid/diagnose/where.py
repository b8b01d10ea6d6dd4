"""Turns the stretch that a search has found into the user's own line."""

import re
from pathlib import Path

from paddlegrid.diagnose.locating import Search, own_statements
from paddlegrid.diagnose.operators import OperatorFinding
from paddlegrid.schema.cases import Stretch
from paddlegrid.schema.cuts import Operator
from paddlegrid.schema.findings import Where
from paddlegrid.schema.results import Failure, Frame, Kind
from paddlegrid.schema.statements import Statement, own_name
from paddlegrid.system.source import is_users_file

_UNFINISHED = "the time ran out before it could be narrowed down further"


def where_of(search: Search, failure: Failure) -> Where:
    """An exception or a hang has a line of its own, which may lie deeper than the stretch."""
    own = (failure.frame, *failure.callers) if failure.frame else ()
    if search.best is None or (own and not search.is_finished):
        if own:
            return Where(own)
        if not search.is_finished:
            return Where(remark="the time ran out")
        if not search.has_started:
            return Where(remark="the model could not be built and run once more")
        return Where(remark="the forward pass alone does not fail in this way")
    *earlier, last = _statements(search.best)
    if earlier and not search.is_finished:
        return _among([*earlier, last])
    where = Where(_frames(last), last.layer.label, needs=_needs(earlier, last))
    if own and _holds(last, own[0]):
        where.frames = (own[0], *where.frames[1:])
    elif own and last.callee:
        where.frames = (own[0], *where.frames)
    elif own and failure.kind is Kind.TIMEOUT and not _is_in_function(last, own[0]):
        # A part that is only slow can pass for one that hangs.
        return Where(own)
    elif not search.is_finished:
        where.remark = _UNFINISHED
    elif last.callee and is_users_file(last.callee.file):
        if last in search.opened:
            where.inside = last.callee
        else:
            where.frames = (last.callee, *where.frames)
            where.remark = "it is somewhere in that `def`, whose lines cannot be run one by one"
    return where


def where_of_operator(found: OperatorFinding) -> Where:
    def described(one: Operator) -> str:
        named = f"reads {', '.join(one.parameters[:2])}" if one.parameters else ""
        named = named or (f"gives {one.outputs[0]}" if one.outputs else "")
        return f"operator {one.number}, {one.type}" + (named and f", which {named}")

    own, frame = found.operator, found.operator.frame
    return Where(
        (frame,) if frame else (),
        own.layer,
        described(own),
        tuple((None, described(one)) for one in found.needed),
    )


def guilty_code(stretch: Stretch) -> str:
    """In the user's own names, and then the class of each sublayer that it calls."""
    statements = _statements(stretch)
    code = (re.sub(r"\w+", lambda name: own_name(name[0]), one.code) for one in statements)
    classes = (one.layer.label.rpartition("(")[2].removesuffix(")") for one in statements)
    return "\n".join([*code, " ".join(classes)])


def _statements(stretch: Stretch) -> list[Statement]:
    return [stretch.statements[index] for index in own_statements(stretch)]


def _among(suspects: list[Statement]) -> Where:
    """Any of them may be the guilty one, so only a line that leads to all of them is named."""
    stacks = [_frames(one) for one in suspects]
    common = tuple(frame for frame in stacks[0] if all(frame in stack for stack in stacks))
    first, last = _place(suspects[0]), _place(suspects[-1])
    span = f"; it is between {first} and {last}" if first and last and first != last else ""
    return Where(common, remark=_UNFINISHED + span)


def _place(statement: Statement) -> str:
    lines = (f"{Path(frame.file).name}:{frame.line}" for frame in _frames(statement)[:1])
    return " in ".join(filter(None, (*lines, statement.layer.label)))


def _frames(statement: Statement) -> tuple[Frame, ...]:
    """A layer that only Paddle's code calls, as in a `Sequential`, has the line that made it."""
    users = tuple(frame for frame in statement.frames if is_users_file(frame.file))
    zoo = tuple(frame for frame in statement.frames if "/vision/models/" in frame.file)
    made_at, is_unread = statement.layer.made_at, statement.callee and not statement.frames
    return users or zoo or ((made_at,) if made_at and not is_unread else ())


def _is_in_function(statement: Statement, frame: Frame) -> bool:
    """The code that SOT generates has only the first line of its function, and a longer name."""
    own = statement.frames[:1]
    return any(one.file == frame.file and one.function in frame.function for one in own)


def _holds(statement: Statement, frame: Frame) -> bool:
    if not statement.frames or statement.frames[0].file != frame.file:
        return False
    return min(statement.lines) <= frame.line <= max(statement.lines)


def _needs(earlier: list[Statement], last: Statement) -> tuple[tuple[Frame | None, str], ...]:
    def place(statement: Statement) -> tuple[Frame | None, str]:
        return next(iter(_frames(statement)), None), statement.layer.label

    return tuple(one for one in dict.fromkeys(map(place, earlier)) if one != place(last))
