"""The code of the bundled rows that the catalogue names."""

import ast
from functools import cache

from paddlegrid.causes.catalogue import CatalogueEntry
from paddlegrid.system.bundle import SUITE
from paddlegrid.system.source import Outline


def source_of_row(row: str) -> str:
    """The test and the definitions that it needs.

    Empty if the suite has no such test, or if paddlegrid generates its case, as for an API row.
    """
    file, _, name = row.partition("[")[0].partition("::")
    return _source_of(file, name.partition("::")[0]) if name else ""


@cache
def _source_of(file: str, name: str) -> str:
    if not (SUITE / file).is_file():
        return ""
    outline = _outline(file)
    source = outline.join(outline.needed_by(name))
    return "" if "from paddlegrid." in source else source


def rewrite_of(entry: CatalogueEntry) -> str:
    """The functions and classes that the way round has, and the example lacks.

    Empty if the way round is no edit of the code, but another mode, a pass or an order of calls.
    """
    way = entry.way_round
    if not way or way.modes:
        return ""
    before = _definitions(entry.example)
    return "\n\n".join(text for text in _definitions(way.row) if text not in before)


def _definitions(row: str) -> list[str]:
    source = Outline(source_of_row(row))
    return [
        source.text(statement)
        for statement in source.statements
        if isinstance(statement, ast.FunctionDef | ast.ClassDef)
        and not statement.name.startswith("test_")
    ]


@cache
def _outline(file: str) -> Outline:
    return Outline((SUITE / file).read_text(encoding="utf-8"))
