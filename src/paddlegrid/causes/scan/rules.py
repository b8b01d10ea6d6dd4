"""Decides what a use gives: under which id, and whether that is certain."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache

from paddlegrid.causes.catalogue import CallSign, CatalogueEntry
from paddlegrid.causes.scan.breaks import Break, broken_call, lost_name
from paddlegrid.causes.scan.findings import ARGUMENT_MOVED
from paddlegrid.causes.scan.signs import Fit, fit_of
from paddlegrid.causes.scan.upgrade import Upgrade
from paddlegrid.causes.scan.uses import Guard, Manner, Use
from paddlegrid.schema.surface import ApiKind

_Signs = list[tuple[CatalogueEntry, CallSign]]
_CALLED = (ApiKind.CLASS, ApiKind.FUNCTION)


@dataclass(frozen=True)
class Hit:
    id: str
    message: str
    is_certain: bool
    #: The usual name of what is gone. The hit is void if the project puts that back.
    lost: str = ""


class Rules:
    def __init__(self, upgrade: Upgrade, entries: Iterable[CatalogueEntry]) -> None:
        self._upgrade = upgrade
        self._signs: dict[str, _Signs] = defaultdict(list)
        self._around = cache(self._signs_around)
        for entry in entries:
            if entry.change and entry.change.comes_with(upgrade.old, upgrade.new):
                for sign in entry.recognise.calls:
                    for name in dict.fromkeys(upgrade.fate(name).usual_name for name in sign.names):
                        self._signs[name].append((entry, sign))

    def hits(self, use: Use) -> Iterable[Hit]:
        fate = self._upgrade.fate(use.path)
        if fate.lost_part:
            return [] if use.manner is Manner.CALLS else [self._lost(use, fate.lost_part)]
        return self._called(use) if use.manner is Manner.CALLS else self._mentioned(use)

    def _signs_around(self, path: str) -> _Signs:
        """Those of the name itself, and then those of each module that leads to it."""
        owner = path.rpartition(".")[0]
        own = self._signs.get(self._upgrade.fate(path).usual_name, [])
        while owner and self._upgrade.fate(owner).signature.kind in _CALLED:
            owner = owner.rpartition(".")[0]
        return own + self._around(owner) if owner else own

    def _lost(self, use: Use, lost_part: str) -> Hit:
        found = lost_name(lost_part, self._upgrade)
        signs = self._around(use.path) + self._around(lost_part)
        plain = (entry.id for entry, sign in signs if not sign.omits and not sign.passes)
        cause_id = next(plain, signs[0][0].id if signs else found.id)
        is_guarded = use.guard & (Guard.CATCHES_NAMES | Guard.TESTS_RELEASE)
        # Whether an object takes a new attribute depends on its class.
        is_certain = use.is_sure and not is_guarded and use.manner is not Manner.ASSIGNS
        return Hit(cause_id, found.message, is_certain, self._upgrade.fate(lost_part).usual_name)

    def _mentioned(self, use: Use) -> Iterator[Hit]:
        """A module or a constant counts wherever it is named, but a function where it is called."""
        if not (signs := self._around(use.path)):
            return
        fate = self._upgrade.fate(use.path)
        kind = fate.signature.kind
        if kind in _CALLED or (kind is ApiKind.VALUE and use.manner is Manner.IMPORTS):
            signs = signs[len(self._signs.get(fate.usual_name, ())) :]
        for entry, sign in signs:
            if not sign.omits and not sign.passes:
                yield _hit(use, entry, sign, Fit.YES)

    def _called(self, use: Use) -> Iterator[Hit]:
        fate = self._upgrade.fate(use.path)
        fitting = [
            (entry, sign, fit)
            for entry, sign in self._signs.get(fate.usual_name, ())
            if (fit := fit_of(sign, use.arguments, fate.signature))
        ]
        taken = set()
        if fate.old and fate.new:
            old, new = fate.old.signature, fate.new.signature
            for found in broken_call(use.path, use.arguments, old, new):
                covering = (entry.id for entry, sign, _ in fitting if _covers(entry, sign, found))
                taken.add(cause_id := next(covering, found.id))
                is_certain = use.is_sure and not use.guard and not new.is_lenient
                yield Hit(cause_id, found.message, is_certain)
        yield from (_hit(use, *one) for one in fitting if one[0].id not in taken)


def _covers(entry: CatalogueEntry, sign: CallSign, found: Break) -> bool:
    """Whether the entry is about this break, and not about another change of the same function."""
    if sign.passes or sign.omits:
        return any(name in sign.passes or name in sign.omits for name in found.parameters)
    is_about_values = found.id == ARGUMENT_MOVED and _is_silent(entry) and not sign.certain
    return not is_about_values


def _is_silent(entry: CatalogueEntry) -> bool:
    return entry.change is not None and entry.change.silent


def _hit(use: Use, entry: CatalogueEntry, sign: CallSign, fit: Fit) -> Hit:
    # No handler catches a change that raises nothing.
    guard = use.guard & Guard.TESTS_RELEASE if _is_silent(entry) else use.guard
    return Hit(entry.id, entry.title, sign.certain and fit is Fit.YES and use.is_sure and not guard)
