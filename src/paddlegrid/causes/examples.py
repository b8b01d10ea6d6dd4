"""The code of the bundled rows that the catalogue names."""

from functools import cache

from paddlegrid.system.bundle import SUITE
from paddlegrid.system.source import Outline


def source_of_row(row: str) -> str:
    """The test and the definitions that it needs.

    Empty if the suite has no such test, or if paddlegrid generates its case, as for an API row.
    """
    file, _, name = row.partition("[")[0].partition("::")
    if not name or not (SUITE / file).is_file():
        return ""
    found = _outline(file)
    source = found.join(found.needed_by(name.partition("::")[0]))
    return "" if "from paddlegrid." in source else source


@cache
def _outline(file: str) -> Outline:
    return Outline((SUITE / file).read_text(encoding="utf-8"))
