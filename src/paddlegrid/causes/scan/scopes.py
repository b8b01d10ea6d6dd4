"""The variables of a module, a class or a function, as its statements are read in order."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from paddlegrid.causes.scan.values import Instance, OwnClass, Value

Changes = dict[str, Value]


@dataclass(eq=False)
class Scope:
    parent: "Scope | None" = None
    #: Set if this is the body of a class, which the functions in it cannot see.
    own_class: OwnClass | None = None
    #: The `self` of the method in which this lies.
    instance: Instance | None = None
    #: Whether it runs at some later time than its parent, as a function does.
    runs_later: bool = False
    names: dict[str, Value] = field(default_factory=dict)
    #: The names that `global` declares.
    global_names: set[str] = field(default_factory=set)
    #: For each branch that is open, the earlier value of each name that it has set, if any.
    _undo: list[dict[str, list[Value]]] = field(default_factory=list)

    def bind(self, name: str, value: Value) -> None:
        if self._undo and name not in self._undo[-1]:
            self._undo[-1][name] = [self.names[name]] if name in self.names else []
        self.names[name] = value

    @contextmanager
    def branch(self) -> Iterator[Changes]:
        """Takes back what the block binds, and leaves it in the dict that it yields.

        This costs what the branch binds, where a copy would cost all that the scope holds.
        """
        changes: Changes = {}
        self._undo.append({})
        yield changes
        for name, earlier in self._undo.pop().items():
            changes[name] = self.names.pop(name)
            if earlier:
                self.names[name] = earlier[0]

    def join(self, branches: list[Changes], either: Callable[[Value, Value], Value]) -> None:
        """One of the branches has run."""
        candidates: dict[str, list[Value]] = {}
        for changes in branches:
            for name, value in changes.items():
                candidates.setdefault(name, []).append(value)
        for name, (value, *others) in candidates.items():
            if len(others) + 1 < len(branches) and name in self.names:
                others.append(self.names[name])
            for other in others:
                value = either(value, other)
            self.bind(name, value)
