"""Reads `suite/causes`, which has one file for each cause. docs/causes.md gives the format."""

from enum import StrEnum
from functools import cache
from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct

from paddlegrid.schema.errors import UsageError
from paddlegrid.schema.modes import Mode
from paddlegrid.schema.releases import release_order
from paddlegrid.system.bundle import SUITE

FOLDER = SUITE / "causes"
_Release = Annotated[str, Meta(pattern=r"^\d+\.\d+\.\d+$")]
_Text = Annotated[str, Meta(pattern=r"\S")]


class CauseKind(StrEnum):
    BUG = "bug"
    #: Paddle says so, in its documentation or in the error.
    LIMIT = "limit"
    CHANGE = "change"

    @property
    def in_words(self) -> str:
        return {
            CauseKind.BUG: "a bug",
            CauseKind.LIMIT: "a limit that Paddle declares",
            CauseKind.CHANGE: "a deliberate change",
        }[self]


class WayRound(Struct, frozen=True, forbid_unknown_fields=True):
    """What to do. It is proved by a row that passes wherever the cause's example fails."""

    text: _Text
    #: The row that proves it. Empty where there is no way round, and `text` then says why.
    row: str = ""
    #: The modes in which that row passes, if the way round is to use another mode.
    modes: tuple[Mode, ...] = ()


class EagerChange(Struct, frozen=True, forbid_unknown_fields=True):
    """What an upgrade changes in eager, for code that converts nothing."""

    #: The first release that has it.
    release: _Release
    #: The inputs that show it, in words that follow "with": "a value halfway between two integers".
    needs: _Text
    #: Whether the later release gives another result with no error.
    silent: bool
    #: The first release with the earlier behaviour, if the code fails on those before it.
    since: _Release = ""
    #: The first release that is as before again, if there is one.
    until: _Release = ""

    def comes_with(self, old: str, new: str) -> bool:
        """Whether an upgrade from the one release to the other brings it."""
        first, last = release_order(old), release_order(new)
        if self.since and first < release_order(self.since):
            return False
        is_undone = bool(self.until) and release_order(self.until) <= last
        return first < release_order(self.release) <= last and not is_undone


class CallSign(Struct, frozen=True, forbid_unknown_fields=True):
    """Uses of an API that a change may touch. All the conditions that are given must hold."""

    #: Public names. `paddle.Tensor.round` is a method, and `paddle.Tensor.__mod__` an operator.
    names: tuple[_Text, ...]
    #: The call leaves out at least one of these arguments.
    omits: tuple[_Text, ...] = ()
    #: The call passes each of these arguments, with one of the values. An empty list is any value.
    #: A key may be a position from 1, and a value `<list>`, or `<mask>` for a comparison's result.
    passes: dict[str, tuple[str | bool | int | float, ...]] = {}
    #: Whether the change touches such a call whatever its tensors hold.
    certain: bool = False

    def __hash__(self) -> int:
        return hash(self.names)


class Signs(Struct, frozen=True, forbid_unknown_fields=True):
    """How to recognise a cause."""

    #: Parts of what Paddle or Python prints. `*` stands for any text within a line.
    errors: tuple[_Text, ...] = ()
    #: The same, for errors that an ordinary mistake raises too. These are never a diagnosis.
    common_errors: tuple[_Text, ...] = ()
    #: Values of `Failure.signature()`.
    signatures: tuple[_Text, ...] = ()
    operators: tuple[_Text, ...] = ()
    passes: tuple[_Text, ...] = ()
    #: Regular expressions for the user's code.
    source: tuple[_Text, ...] = ()
    calls: tuple[CallSign, ...] = ()


class CatalogueEntry(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    """One cause. Where it holds is no part of it: that comes from results."""

    #: The name of its file.
    id: str = ""
    title: _Text
    kind: CauseKind
    explanation: _Text
    #: The smallest row that shows it.
    example: _Text
    #: A row that is almost the example, and passes.
    near_miss: str = ""
    #: Which side an independent value shows to be wrong, where the results differ.
    wrong_side: Literal["converted", "eager", "neither"] | None = None
    link: Annotated[str, Meta(pattern=r"^(https://\S+)?$")] = ""
    #: `None` for a cause that no upgrade brings to eager.
    change: EagerChange | None = None
    #: `None` if none has been looked for.
    way_round: WayRound | None = None
    recognise: Signs = Signs()


def read_entry(file: Path) -> CatalogueEntry:
    try:
        entry = msgspec.toml.decode(file.read_text(encoding="utf-8-sig"), type=CatalogueEntry)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise UsageError(f"{file}: {error}") from None
    return msgspec.structs.replace(entry, id=file.stem)


@cache
def entry_of(cause_id: str) -> CatalogueEntry | None:
    """`None` for any text that is not an id of the catalogue."""
    return read_entry(FOLDER / f"{cause_id}.toml") if cause_id in ids() else None


@cache
def ids() -> frozenset[str]:
    return frozenset(file.stem for file in FOLDER.glob("*.toml"))


def eager_changes(old: str, new: str) -> list[tuple[CatalogueEntry, EagerChange]]:
    """Those that an upgrade from one release to the other brings, the oldest first."""
    return [(entry, change) for entry, change in all_eager_changes() if change.comes_with(old, new)]


def all_eager_changes() -> list[tuple[CatalogueEntry, EagerChange]]:
    """The oldest first."""
    found = [(entry, entry.change) for entry in catalogue() if entry.change]
    return sorted(found, key=lambda one: release_order(one[1].release))


def catalogue() -> list[CatalogueEntry]:
    """In order of id."""
    return [entry for entry in map(entry_of, sorted(ids())) if entry]
