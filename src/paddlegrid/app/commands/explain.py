"""`paddlegrid explain`."""

import os
import sys
from argparse import Namespace
from collections.abc import Iterable
from functools import cache
from typing import BinaryIO

from paddlegrid.causes.catalogue import CatalogueEntry, catalogue, entry_of
from paddlegrid.causes.matching import causes_in, related_to
from paddlegrid.grid.known.reach import sightings
from paddlegrid.grid.known.reader import parse_known
from paddlegrid.grid.render.explanation import explanation
from paddlegrid.grid.render.upgrade_guide import upgrade_guide
from paddlegrid.matrix.environments import releases
from paddlegrid.schema.errors import UsageError
from paddlegrid.system.bundle import SUITE
from paddlegrid.system.escape import one_line
from paddlegrid.system.known_files import known_files

LIMIT_BYTES = 64 * 2**20
#: Of several causes that fit, this many are printed in full.
_IN_FULL = 3


def main(options: Namespace) -> int:
    """Returns 0 if it names a cause, and 1 if the catalogue has none that fits."""
    if options.list:
        print(_listed(catalogue()))
        return 0
    if options.upgrade:
        print(upgrade_guide(releases()[0], releases()[-1]))
        return 0
    text = _text(" ".join([*options.text, *options.pytest_args]))
    if entry := entry_of(text.strip().lower().replace("_", "-")):
        print(_explained(entry))
        return 0
    if not (found := causes_in(text)):
        print("Nothing in the text points to one cause of the catalogue.")
        if related := related_to(text):
            print(f"These may be related. Give an id to `paddlegrid explain`:\n{_listed(related)}")
        return 1
    # Where the text cannot tell, the cause with more rules is the likelier.
    rules = "".join(_known_texts().values())
    found.sort(key=lambda one: (one.strength, rules.count(f'"{one.entry.id}"')), reverse=True)
    if len(found) > 1:
        print(f"{len(found)} causes fit. Compare your code with their examples:")
        print(_listed(match.entry for match in found), end="\n\n")
    parts = (
        f"Your text has: {one_line(match.evidence)}\n\n{_explained(match.entry)}"
        for match in found[:_IN_FULL]
    )
    print(f"\n\n{'-' * 100}\n\n".join(parts))
    return 0


def _text(given: str) -> str:
    # Unlike Path's, this one takes a text that is too long to be a file's name.
    if os.path.isfile(given) and not entry_of(given):  # noqa: PTH113
        try:
            with open(given, "rb") as handle:  # noqa: PTH123
                given = _read(handle, given)
        except OSError as error:
            raise UsageError(f"cannot read {given}: {error.strerror}") from None
    elif given == "-" or not (given or sys.stdin.isatty()):
        given = _read(sys.stdin.buffer, "the input")
    if not given.strip():
        raise UsageError("give a cause's id, an error or a log file. `--list` shows every id")
    return given


def _read(handle: BinaryIO, name: str) -> str:
    data = handle.read(LIMIT_BYTES + 1)
    if len(data) > LIMIT_BYTES:
        raise UsageError(f"{name} is over the limit of {LIMIT_BYTES // 2**20} MiB: give its end")
    if b"\0" in data[:100]:
        raise UsageError(f"{name} is not UTF-8: save it as UTF-8")
    return data.decode("utf-8-sig", errors="replace")


@cache
def _known_texts() -> dict[str, str]:
    return {file.name: file.read_text(encoding="utf-8") for file in known_files(SUITE / "known")}


def _explained(entry: CatalogueEntry) -> str:
    # Parsing is what takes time.
    texts = _known_texts().items()
    known = parse_known({name: text for name, text in texts if f'"{entry.id}"' in text})
    return explanation(entry, sightings(known, entry.id))


def _listed(entries: Iterable[CatalogueEntry]) -> str:
    return "\n".join(f"  {entry.id}: {entry.title}" for entry in entries)
