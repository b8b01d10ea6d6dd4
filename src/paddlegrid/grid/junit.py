"""Reads the JUnit files of the sessions."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple
from xml.parsers.expat import ExpatError, ParserCreate

from paddlegrid.grid.journal import PROPERTY
from paddlegrid.grid.model import Cell, load_cell
from paddlegrid.grid.records import Record
from paddlegrid.schema.errors import UsageError
from paddlegrid.schema.modes import Mode
from paddlegrid.schema.results import Status


class StoredCells(NamedTuple):
    """One test case of a session's JUnit file."""

    row: str
    source: str
    #: `None` is a mode that does not apply.
    cells: dict[Mode, Cell | None]
    imports: dict[str, str]
    #: What the row did in eager, packed.
    trace: str


def read_results(record: Record, front: Mode) -> Iterator[StoredCells]:
    """The file of a run that was killed has no end, and counts as far as it goes."""
    file, started = record.junit_file(front), record.start_second
    alike: dict[tuple[str, str, str], Cell] = {}

    def cell(stored: dict[str, Any]) -> Cell:
        key = stored["status"], stored.get("message", ""), stored.get("ran", started)
        if "details" in stored or "failures" in stored:
            return load_cell(stored, started)
        # Most cells are alike, and one object serves them all.
        if key not in alike:
            alike[key] = Cell(Status(key[0]), key[1], ran=key[2])
        return alike[key]

    try:
        for value in _property_values(file):
            row = json.loads(value)
            if row["token"] != record.token:
                raise UsageError(f"{file} is from another run than the record beside it")
            cells = {Mode(mode): one and cell(one) for mode, one in row["cells"].items()}
            imports, trace = row.get("imports", {}), str(row.get("trace", ""))
            yield StoredCells(row["id"], row["source"], cells, imports, trace)
    except ExpatError as error:
        if record.fronts[front].reported:
            raise UsageError(f"{file} is cut off or damaged: {error}") from None
    except RecursionError:
        raise UsageError(f"{file} holds a result that is nested too deeply") from None
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise UsageError(f"{file} is cut off or damaged: {error}") from None


def _property_values(file: Path) -> Iterator[str]:
    """Gives all the values that come before an error, and builds no tree."""
    parser, values = ParserCreate(), []

    def start_root(tag: str, attributes: dict[str, str]) -> None:
        if tag != "testsuites":
            raise UsageError(f"{file} is not a JUnit file")
        parser.StartElementHandler = start_element

    def start_element(tag: str, attributes: dict[str, str]) -> None:
        if tag == "property" and attributes.get("name") == PROPERTY:
            values.append(attributes["value"])

    parser.StartElementHandler = start_root
    try:
        with file.open("rb") as handle:
            while chunk := handle.read(2**16):
                parser.Parse(chunk)
                yield from values
                values.clear()
        parser.Parse(b"", True)
    except ExpatError:
        yield from values
        raise
    yield from values
