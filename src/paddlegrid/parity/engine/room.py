"""Keeps a full disk from showing as a failure of Paddle's."""

from collections.abc import Callable
from pathlib import Path

from paddlegrid.parity.compat.caches import converted_sources
from paddlegrid.schema.events import Event, MachineFault
from paddlegrid.system.machine import cut_file, lack_of_room


def report_lack_of_room(tell: Callable[[Event], None], folder: Path) -> None:
    """Ends the run if a case could not write all that it wanted to, in `folder` or elsewhere."""
    if lack := lack_of_room([folder, converted_sources()]) or cut_file(folder):
        tell(MachineFault(lack))
