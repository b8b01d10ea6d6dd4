"""What is known of one fault in a user's code, and of where a cause has been seen."""

from collections.abc import Callable, Set
from dataclasses import dataclass

from paddlegrid.schema.modes import Mode
from paddlegrid.schema.results import Failure, Stage

#: A release, an IR and a mode.
Setting = tuple[str, str, Mode]


@dataclass(frozen=True)
class Evidence:
    #: The worst failure of each cell that shows the fault.
    failures: list[Failure]
    failing: Set[Setting]
    passing: Set[Setting]
    #: The guilty lines, then the shrunk reproduction or the class names of the built-in layers.
    code: str = ""
    #: The passes whose deletion, and the flags whose switching off, mended it.
    passes: tuple[str, ...] = ()
    #: The types of the guilty operators of a saved model.
    operators: tuple[str, ...] = ()
    #: Whether eager itself differs between releases, or raises on one of them.
    changes_eager: bool = False
    #: The releases that the failing ones were held against in eager, as far as that is known.
    earlier: tuple[str, ...] = ()

    @property
    def in_eager(self) -> bool:
        return self.changes_eager or any(f.stage is Stage.EAGER for f in self.failures)


@dataclass(frozen=True)
class Reach:
    """Where results have shown a cause."""

    #: Where its example fails for it.
    example: frozenset[Setting] = frozenset()
    #: Where any row does.
    anywhere: frozenset[Setting] = frozenset()
    #: The releases and IRs on which its example has run. Of any other, nothing is known.
    measured: frozenset[tuple[str, str]] = frozenset()


#: Takes the id of a cause.
Seen = Callable[[str], Reach]
