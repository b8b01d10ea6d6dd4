"""What a run has learnt: which programs to steer round, and which patterns to draw more often."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from paddlegrid.schema.modes import Mode

#: With more, the oldest is forgotten, so that a long run stays as fast and as small.
_MOST_TRIGGERS = 2000
#: The weight of a pattern that fires no pass.
_LEAST_WEIGHT = 0.2


class Trigger(NamedTuple):
    """The features of a shrunk program. Any program that has them all may fail in the same way."""

    mode: Mode
    features: frozenset[str]
    signature: str
    #: The name of its finding.
    finding: str


@dataclass(frozen=True)
class Advice:
    """What `Steering` knew at one moment."""

    #: Each trigger, and whether most programs that have it do fail.
    triggers: Mapping[Trigger, bool]
    weights: dict[str, float]


@dataclass
class Steering:
    #: For each fusion pass that has run, how many programs it changed.
    fusions: Counter[str] = field(default_factory=Counter)
    #: For each trigger, the programs that had it and failed, less those that did not fail.
    _scores: dict[Trigger, int] = field(default_factory=dict)
    _weights: dict[str, float] = field(default_factory=dict)

    def advice(self) -> Advice:
        return Advice({one: score > 0 for one, score in self._scores.items()}, dict(self._weights))

    def count(self, trigger: Trigger, *, failed: bool) -> None:
        self._scores[trigger] = self._scores.get(trigger, 0) + (1 if failed else -1)
        if len(self._scores) > _MOST_TRIGGERS:
            del self._scores[next(iter(self._scores))]

    def credit(self, patterns: Iterable[str], fusions: Mapping[str, bool]) -> None:
        """A pattern's weight follows the rarest pass that its latest programs have fired."""
        self.fusions.update({name: int(fired) for name, fired in fusions.items()})
        counts = [self.fusions[name] for name, fired in fusions.items() if fired]
        reward = _LEAST_WEIGHT + 1 / math.sqrt(min(counts, default=math.inf))
        for name in patterns:
            self._weights[name] = 0.8 * self._weights.get(name, 1) + 0.2 * reward
