"""Writes down how to undo what eager's calls wrote, so that the mode starts from the same state."""

from collections.abc import Iterator

import numpy as np
import paddle

from paddlegrid.parity.engine.outcomes import Outcome, Write
from paddlegrid.parity.engine.subject import Subject
from paddlegrid.parity.engine.values import NOTHING
from paddlegrid.parity.recording.literals import literal
from paddlegrid.parity.recording.places import Places
from paddlegrid.schema.recipes import Reset


def resets_of(
    subject: Subject, eager: list[Outcome], places: Places, *, evaluating: bool
) -> Iterator[Reset]:
    """Variables come first, as a container or a tensor may be reached through one."""
    writes = {path: write for outcome in eager for path, write in outcome.writes.items()}
    for write in sorted(writes.values(), key=lambda write: not write.name):
        if not (evaluating and write.name == "training"):
            yield _reset(write, places.of_write(write))
    changed = {name for outcome in eager for name in outcome.changed}
    for kind in ("buffer", "parameter"):
        for name, tensor in subject.named(kind):
            if name in changed:
                yield Reset(places.of(tensor), "tensor", literal(tensor.numpy()))


def _reset(write: Write, place: str) -> Reset:
    owner = write.owner
    if write.name:
        if write.before is NOTHING:
            return Reset(place, "delete")
        # Another name may hold the same list, and a literal would be a new one.
        is_plain = not isinstance(write.before, list | dict | np.ndarray)
        return Reset(place, "assign", literal(write.before) if is_plain else "")
    if isinstance(owner, paddle.Tensor):
        return Reset(place, "tensor", literal(owner.numpy()))
    if isinstance(owner, np.ndarray):
        return Reset(place, "array", literal(owner))
    is_flat = not any(isinstance(part, list | dict | np.ndarray) for part in _parts(owner))
    how = "table" if isinstance(owner, dict | set) else "sequence"
    return Reset(place, how, literal(owner) if is_flat else "")  # type: ignore[arg-type]


def _parts(container: object) -> list[object]:
    return list(container.values() if isinstance(container, dict) else container)  # type: ignore[call-overload]
