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

#: Another name may hold the same one, and a literal would be a new one.
_SHARED = (list, dict, np.ndarray)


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
        is_shared = isinstance(write.before, _SHARED)
        return Reset(place, "assign", "" if is_shared else literal(write.before))
    if isinstance(owner, paddle.Tensor):
        return Reset(place, "tensor", literal(owner.numpy()))
    if isinstance(owner, np.ndarray):
        return Reset(place, "array", literal(owner))
    parts = owner.values() if isinstance(owner, dict) else owner
    value = "" if any(isinstance(part, _SHARED) for part in parts) else literal(owner)
    return Reset(place, "table" if isinstance(owner, dict | set) else "sequence", value)
