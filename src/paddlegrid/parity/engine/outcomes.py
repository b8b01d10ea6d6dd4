"""What one call did, on either side."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from paddlegrid.parity.engine.values import Group, leaves
from paddlegrid.schema.results import Aspect, Stage


class Write(NamedTuple):
    #: As a user would name it: `global TOTAL`, `closure seen`, `self.head.calls`.
    path: str
    before: Any
    now: Any
    #: The object, the globals or the cell that has the variable `name`. With no name, the
    #: container or the array whose contents were written to.
    owner: Any
    name: str = ""


@dataclass
class Outcome:
    """A mode fills in the aspects that it has."""

    #: For each aspect, snapshots by name: "result", "argument 1", "buffer seen", "global TOTAL".
    parts: dict[Aspect, dict[str, Any]] = field(default_factory=dict)
    #: A variable is in `parts` only once it has been written to. This is what it held before.
    unwritten: dict[str, Any] = field(default_factory=dict)
    #: An export gives only a flat list. Eager has the paths of its leaves in that order.
    outputs: list[Any] | None = None
    export_order: list[str] = field(default_factory=list)
    error: Exception | None = None
    #: Where the error came from, and a name for that if it is not the call: "jit.save".
    stage: Stage = Stage.RUN
    where: str = ""
    #: Which object holds each variable that has been written to.
    writes: dict[str, Write] = field(default_factory=dict)
    #: The names of the arguments and the state that the call changed.
    changed: list[str] = field(default_factory=list)
    #: The evidence of a converted call: how many compiled graphs ran, and whether too few did.
    graphs: int | None = None
    fell_back: bool = False
    #: What a message calls it, if not "call 2".
    title: str = ""

    def __getstate__(self) -> dict[str, Any]:
        """Another release reads the snapshots, and could not read this one's live objects."""
        return vars(self) | {"writes": {}}

    @property
    def result(self) -> Any:
        return self.parts.get(Aspect.RESULT, {}).get("result")

    @property
    def gradients(self) -> dict[str, Any]:
        return self.parts.get(Aspect.GRADIENT, {})

    @property
    def wrote_state(self) -> bool:
        return any(name not in self.parts[Aspect.ARGUMENT] for name in self.changed)

    @property
    def returned(self) -> bool:
        """Whether the forward pass came to its end."""
        return self.error is None or self.stage is Stage.BACKWARD

    def all_leaves(self) -> Iterator[tuple[str, Any]]:
        for named in self.parts.values():
            for name, value in named.items():
                yield from leaves(value, name)

    def exported(self) -> list[tuple[str, Any]]:
        """The leaves of eager's result, with their paths, in the order of an export."""
        found = dict(leaves(self.result, "result"))
        return [(path, found[path]) for path in self.export_order if path in found]

    def as_reference(self) -> "Outcome":
        """Lets the outputs of an export stand in for an eager call's result."""
        parts = {f"[{index}]": output for index, output in enumerate(self.outputs or ())}
        order = [f"result{key}" for key in parts]
        return Outcome({Aspect.RESULT: {"result": Group("list", parts)}}, export_order=order)
