"""The causes that get a page: those of the grid's cells, and the rest of the catalogue."""

from typing import Any

import msgspec

from paddlegrid.causes.catalogue import CatalogueEntry, catalogue, entry_of
from paddlegrid.causes.examples import source_of_row
from paddlegrid.grid.model import Cause, Grid


class CauseList:
    """Numbers the causes. One with no id is known by its sentence."""

    def __init__(self, grid: Grid) -> None:
        cells = (cell for row in grid.rows for cell in row.cells.values())
        shown = dict.fromkeys(cell.cause for cell in cells if cell.cause)
        listed = (Cause(entry.title, entry.link, id=entry.id) for entry in catalogue())
        self.causes: list[Cause] = []
        self._numbers: dict[str, int] = {}
        for cause in (*shown, *listed):
            if _key(cause) not in self._numbers:
                self._numbers[_key(cause)] = len(self.causes)
                self.causes.append(cause)
        #: The number of each cause, by the name that `diff` gives it.
        self.by_label = {cause.label: self.number(cause) for cause in (*self.causes, *shown)}

    def number(self, cause: Cause) -> int:
        return self._numbers[_key(cause)]

    def number_of_id(self, cause_id: str) -> int:
        return self._numbers[cause_id]

    def headings(self) -> list[dict[str, Any]]:
        """What a list of causes shows."""
        headings = []
        for cause in self.causes:
            heading: dict[str, Any] = {
                "key": _key(cause),
                "id": cause.id,
                "title": cause.text,
                "link": cause.link,
            }
            if entry := entry_of(cause.id):
                heading |= {"title": entry.title, "link": entry.link, "kind": entry.kind.in_words}
                heading["wayRound"] = entry.way_round.text if entry.way_round else ""
                heading["change"] = msgspec.to_builtins(entry.change)
            headings.append(heading)
        return headings

    def entries(self) -> list[dict[str, Any] | None]:
        """What a cause's own page adds. `None` for a cause that the catalogue lacks."""
        return [_entry(entry) if (entry := entry_of(c.id)) else None for c in self.causes]


def _key(cause: Cause) -> str:
    return cause.id or cause.text


def _entry(entry: CatalogueEntry) -> dict[str, Any]:
    way = entry.way_round
    rows = filter(None, (entry.example, entry.near_miss, way.row if way else ""))
    return {
        "explanation": entry.explanation.strip(),
        "wrongSide": entry.wrong_side,
        "example": entry.example,
        "nearMiss": entry.near_miss,
        "wayRound": msgspec.to_builtins(way),
        "signs": msgspec.to_builtins(entry.recognise),
        "sources": {row: source_of_row(row) for row in rows},
    }
