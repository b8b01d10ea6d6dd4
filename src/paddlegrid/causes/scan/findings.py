"""What a scan finds."""

from dataclasses import dataclass
from enum import StrEnum

from msgspec import Struct

NAME_IS_GONE = "name-is-gone"
KEYWORD_IS_GONE = "keyword-is-gone"
ARGUMENT_MOVED = "argument-moved"
ARGUMENT_IS_REQUIRED = "argument-is-required"


class Level(StrEnum):
    CERTAIN = "certain"
    #: It depends on the values, or on something else that the source does not show.
    POSSIBLE = "possible"
    #: It strikes only if the code is converted.
    CONVERTED = "converted"


class Finding(Struct, frozen=True, order=True):
    file: str
    line: int
    #: In characters, from 1.
    column: int
    id: str
    message: str
    level: Level
    #: The beginning of the code at that place.
    code: str


class Unreadable(Struct, frozen=True):
    file: str
    line: int
    column: int
    reason: str


class Topic(Struct, frozen=True):
    """What the findings with one id have in common."""

    title: str
    #: When a finding that is not certain holds, in words that follow "with".
    condition: str = ""
    rewrite: str = ""
    #: Whether a result changes with no error.
    is_silent: bool = False
    #: For a trap of conversion: whether the older release is free of it, if that was measured.
    is_new: bool | None = None


@dataclass(frozen=True)
class Scan:
    old: str
    new: str
    #: How many files were read to the end.
    file_count: int
    findings: list[Finding]
    unreadable: list[Unreadable]
    #: By id, for each id that was found.
    topics: dict[str, Topic]
    silenced_count: int

    def at(self, level: Level) -> list[Finding]:
        return [finding for finding in self.findings if finding.level is level]


_IN_DOUBT = "a guard that lets the line run, or an object that is indeed Paddle's"
SURFACE_TOPICS = {
    NAME_IS_GONE: Topic("The newer release lacks this name", _IN_DOUBT),
    KEYWORD_IS_GONE: Topic("The newer release does not take this keyword", _IN_DOUBT),
    ARGUMENT_MOVED: Topic(
        "An argument that is passed by position no longer goes to the same parameter",
        f"{_IN_DOUBT}, and no decorator that still takes the old order",
        "Pass it by keyword.",
    ),
    ARGUMENT_IS_REQUIRED: Topic("The newer release needs one more argument", _IN_DOUBT),
}
