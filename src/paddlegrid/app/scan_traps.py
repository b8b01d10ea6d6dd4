"""The traps of conversion for `scan --converted`: which of them hold on a release."""

from functools import cache

from paddlegrid.causes.catalogue import entry_of
from paddlegrid.causes.scan.findings import Topic
from paddlegrid.causes.scan.scanner import Traps, topic_of
from paddlegrid.causes.scan.upgrade import Upgrade
from paddlegrid.causes.traps import traps_in
from paddlegrid.grid.known.places import nearest
from paddlegrid.grid.known.reach import bundled_reach
from paddlegrid.schema.releases import default_ir


def traps_of(upgrade: Upgrade) -> Traps:
    @cache
    def topic(cause_id: str) -> Topic | None:
        entry = entry_of(cause_id)
        if entry is None or not _holds(cause_id, upgrade.new):
            return None
        return topic_of(entry, is_new=not _holds(cause_id, upgrade.old))

    return Traps(traps_in, topic)


def _holds(cause_id: str, release: str) -> bool:
    """On the default IR. A release on which the cause was never tried is as its nearest one."""
    reach = bundled_reach(cause_id)
    seen = {paddle for paddle, ir, _ in reach.anywhere if ir == default_ir(paddle)}
    tried = {paddle for paddle, ir in reach.measured if ir == default_ir(paddle)}
    return nearest(release, seen | tried) in seen
