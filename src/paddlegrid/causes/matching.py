"""Finds the causes that a pasted error or log shows, and those that a few words may be about."""

import difflib
import re
from collections.abc import Iterable
from dataclasses import dataclass

from paddlegrid.causes.catalogue import CatalogueEntry, catalogue, entry_of, ids
from paddlegrid.causes.traps import causes_in_code
from paddlegrid.causes.traps.patterns import PATTERNS
from paddlegrid.schema.messages import COLOUR

#: The most characters that a `*` in an error stands for.
_GAP = 200
#: Longer text is a log, in which any word or any piece of code may stand by chance.
_QUERY_LENGTH = 2000
_QUERY_WORDS = 6
#: People often type only the start of an error, with or without its name.
_SHORTEST_PIECE = 12
_ERROR_NAME = re.compile(r"^\w+Error: (\(\w+\) )?")


@dataclass(frozen=True)
class Match:
    entry: CatalogueEntry
    #: The piece of the text that shows it.
    evidence: str
    #: Whether the text also has the cause's code, operator or pass.
    is_backed: bool

    @property
    def strength(self) -> tuple[bool, int]:
        return self.is_backed, len(self.evidence)


def causes_in(text: str) -> list[Match]:
    """The causes whose error, id or title is in the text."""
    flat = _flat(text)
    named = set(re.findall(r"[\w-]+", " ".join(set(flat.split()))))
    found = []
    for entry in catalogue():
        names = [entry.id] if entry.id in named else []
        pieces = (_find(pattern, flat) for pattern in (entry.title, *entry.recognise.errors))
        if evidence := max([*names, *pieces], key=len):
            # Several causes can raise one error. A traceback's last lines may tell them apart.
            found.append(Match(entry, evidence, _has_signs(entry, text[-_QUERY_LENGTH:])))
    return found


def related_to(text: str) -> list[CatalogueEntry]:
    """The causes that a common or a partial error, a misspelt id, words or code may be about."""
    flat = _flat(text)
    found = [e for e in catalogue() if any(_find(part, flat) for part in e.recognise.common_errors)]
    if len(text) > _QUERY_LENGTH:
        return found
    if len(piece := _ERROR_NAME.sub("", flat).rstrip(". ")) >= _SHORTEST_PIECE:
        found += (e for e in catalogue() if any(piece in error for error in e.recognise.errors))
    words = re.findall(r"\w+", text.lower())
    if 0 < len(words) <= _QUERY_WORDS:
        close = difflib.get_close_matches("-".join(words), ids(), cutoff=0.75)
        found += filter(None, map(entry_of, close))
        found += (entry for entry in catalogue() if _title_of(entry).issuperset(words))
        found += (entry for entry in catalogue() if _words_of(entry).issuperset(words))
    found += (entry for entry in catalogue() if has_source(entry, text))
    return list(dict.fromkeys(found))


def has_error(errors: Iterable[str], text: str) -> bool:
    flat = _flat(text)
    return any(_find(pattern, flat) for pattern in errors)


def has_source(entry: CatalogueEntry, text: str) -> bool:
    """Whether the entry's syntax pattern, or one of its regular expressions, fits the text."""
    if entry.id in PATTERNS and entry.id in causes_in_code(text):
        return True
    return any(re.search(pattern, text) for pattern in entry.recognise.source)


def _flat(text: str) -> str:
    """A terminal colours an error, and a mail or a page breaks its lines anew."""
    return " ".join(COLOUR.sub("", text).split())


def _find(pattern: str, text: str) -> str:
    """The first piece of the text that fits, in time that grows only with the text."""
    first, *rest = filter(None, _flat(pattern).split("*"))
    start = text.find(first)
    while start >= 0:
        end = start + len(first)
        for piece in rest:
            if (position := text.find(piece, end, end + _GAP + len(piece))) < 0:
                break
            end = position + len(piece)
        else:
            return text[start:end]
        start = text.find(first, start + len(first))
    return ""


def _has_signs(entry: CatalogueEntry, text: str) -> bool:
    names = (*entry.recognise.operators, *entry.recognise.passes)
    return has_source(entry, text) or not set(names).isdisjoint(re.findall(r"\w+", text))


def _title_of(entry: CatalogueEntry) -> set[str]:
    return set(re.findall(r"\w+", f"{entry.id} {entry.title}".lower()))


def _words_of(entry: CatalogueEntry) -> set[str]:
    signs = entry.recognise
    texts = (entry.explanation, entry.example, *signs.errors, *signs.operators, *signs.passes)
    return _title_of(entry) | set(re.findall(r"\w+", " ".join(texts).lower()))
