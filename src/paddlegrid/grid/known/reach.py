"""Where a cause has been seen, by the rules that results have given."""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import cache

from paddlegrid.causes.catalogue import entry_of
from paddlegrid.causes.evidence import Reach
from paddlegrid.grid.known.judge import Known
from paddlegrid.grid.known.places import Place
from paddlegrid.grid.known.reader import parse_known, read_known
from paddlegrid.grid.known.rules import Rule
from paddlegrid.grid.model import Column
from paddlegrid.schema.expectations import text_of
from paddlegrid.system.bundle import SUITE


@dataclass
class Sightings:
    places: set[Place] = field(default_factory=set)
    statuses: set[str] = field(default_factory=set)
    #: The columns in which the files of its tests have run.
    measured: set[Place] = field(default_factory=set)
    #: The rules that a person wrote for it, as for an environment that is broken as a whole.
    handwritten: list[Rule] = field(default_factory=list)
    #: The pairs of releases between which it changes eager.
    spans: set[tuple[str, ...]] = field(default_factory=set)

    def columns(self) -> list[Column]:
        """A Python or a NumPy is named only if the release's oldest one is spared."""
        usual: dict[tuple[str, ...], Place] = {}
        for place in sorted(self.measured, key=Place.order):
            usual.setdefault(place.build, place)
        variants: dict[tuple[str, ...], dict[str, list[Place]]] = defaultdict(dict)
        for place in self.places:
            first = usual[place.build]
            parts = [f"Python {place.python}"] if place.python != first.python else []
            parts += [f"NumPy {place.numpy}"] if place.numpy != first.numpy else []
            variants[place.build].setdefault(" ".join(parts), []).append(place)
        return [
            Column("", place.device, place.paddle, place.ir, place.mode, variant=variant)
            for by_variant in variants.values()
            for variant, places in by_variant.items()
            if not variant or "" not in by_variant
            for place in places
        ]

    def spared_releases(self) -> dict[str, list[str]]:
        """The releases that ran and did not show it, each with the IRs on which it ran."""
        struck = {place.paddle for place in self.places}
        spared: dict[str, list[str]] = defaultdict(list)
        for place in sorted(self.measured, key=Place.order):
            if place.paddle not in struck and place.ir not in spared[place.paddle]:
                spared[place.paddle].append(place.ir)
        return spared


def sightings(known: Known, cause_id: str) -> Sightings:
    found = Sightings()
    for rule in (rule for rule in known.rules if rule.cause.id == cause_id):
        found.statuses.update(rule.expects.status)
        if rule.between:
            found.spans.add(rule.between)
            continue
        if not rule.measured:
            found.handwritten.append(rule)
            continue
        found.measured |= rule.measured.places
        rows = [text_of(test) for test in rule.tests]
        for place in filter(rule.holds_at, rule.measured.places - found.places):
            if any(rule in known.rules_for(row, place) for row in rows):
                found.places.add(place)
    return found


@cache
def bundled_reach(cause_id: str) -> Reach:
    """Where the bundled suite has shown a cause of the catalogue."""
    known, entry = _bundled_rules(), entry_of(cause_id)
    example = entry.example if entry else ""
    places = sightings(known, cause_id).places
    rules = [rule for rule in known.rules if rule.cause.id == cause_id and example in rule.tests]
    measured = {place for rule in rules if rule.measured for place in rule.measured.places}
    shown = (p for p in measured if any(rule in rules for rule in known.rules_for(example, p)))
    return Reach(
        example=frozenset((place.paddle, place.ir, place.mode) for place in shown),
        anywhere=frozenset((place.paddle, place.ir, place.mode) for place in places),
        measured=frozenset((place.paddle, place.ir) for place in measured),
    )


@cache
def _bundled_rules() -> Known:
    return parse_known(read_known(SUITE / "known"))
