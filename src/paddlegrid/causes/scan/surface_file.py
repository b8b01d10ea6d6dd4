"""Writes and reads `suite/surface.tsv`. docs/scan.md gives the format."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import groupby

from paddlegrid.schema.surface import (
    ApiKind,
    ApiName,
    ApiParameter,
    ApiSignature,
    ParameterKind,
    Returns,
)
from paddlegrid.system.bundle import SUITE

SURFACE_FILE = SUITE / "surface.tsv"
_HEADING = "# Written by `nox -s surface`. docs/scan.md gives the format."
_PREFIX = "paddle."


@dataclass(frozen=True)
class NameTable:
    #: What each name is in each release, or `None` where it is absent.
    rows: dict[str, list[ApiName | None]]
    #: The modules of which every attribute with no underscore in front is a row.
    complete: frozenset[str]


@dataclass(frozen=True)
class SurfaceFile:
    releases: tuple[str, ...]
    #: For each name, its lines after the first tab. Few are ever decoded.
    lines: dict[str, list[str]]
    complete: frozenset[str]

    def look_up(self, name: str, release: str) -> ApiName | None:
        for line in self.lines.get(name, ()):
            span, *cells = line.split("\t")
            first, _, last = span.partition("-")
            start = self.releases.index(first) if first else 0
            end = self.releases.index(last) + 1 if last else None
            if release in self.releases[start:end]:
                return _decoded(cells)
        return None


def surface_text(releases: Sequence[str], table: NameTable) -> Iterator[str]:
    yield f"{_HEADING}\n" + "\t".join(releases) + "\n"
    in_order = sorted(name.rpartition(".") for name in table.rows)
    for owner, names in groupby(in_order, key=lambda parts: parts[0]):
        yield f"[{owner}]" + ("\tcomplete" if owner in table.complete else "") + "\n"
        for _, _, last in names:
            for span, found in _spans(releases, table.rows[f"{owner}.{last}"]):
                yield "\t".join([last, span, *_encoded(found)]) + "\n"


@cache
def bundled_surfaces() -> SurfaceFile:
    _, releases, *rest = SURFACE_FILE.read_text(encoding="utf-8").splitlines()
    lines: dict[str, list[str]] = defaultdict(list)
    owner, complete = "", set()
    for line in rest:
        first, _, cells = line.partition("\t")
        if first.startswith("["):
            owner = first[1:-1]
            complete |= {owner} if cells else set()
        else:
            lines[f"{owner}.{first}"].append(cells)
    return SurfaceFile(tuple(releases.split("\t")), dict(lines), frozenset(complete))


def _spans(releases: Sequence[str], row: list[ApiName | None]) -> Iterator[tuple[str, ApiName]]:
    """An end that is the oldest or the newest release is left open, so a new one changes little."""
    for found, pairs in groupby(zip(row, releases, strict=True), key=lambda pair: pair[0]):
        run = [release for _, release in pairs]
        first = "" if run[0] == releases[0] else run[0]
        last = "" if run[-1] == releases[-1] else run[-1]
        if found:
            yield f"{first}-{last}", found


def _encoded(found: ApiName) -> list[str]:
    if found.same_as:
        return ["=" + found.same_as.removeprefix(_PREFIX)]
    signature = found.signature
    words = [signature.kind.value]
    words += ["lenient"] if signature.is_lenient else []
    words += ["()"] if signature.parameters == () else []
    words += [signature.returns.value] if signature.returns else []
    words += [f"<{found.base.removeprefix(_PREFIX)}"] if found.base else []
    return [" ".join(words), *signature.parameter_texts()]


def _decoded(cells: list[str]) -> ApiName:
    (kind, *words), *texts = cells[0].split(), *cells[1:]
    if kind.startswith("="):
        same_as = "paddle" if kind == "=paddle" else _PREFIX + kind[1:]
        return ApiName(ApiSignature(ApiKind.UNKNOWN), same_as)
    parameters = tuple(_parameters(texts)) if texts or "()" in words else None
    base = next((_PREFIX + word[1:] for word in words if word.startswith("<")), "")
    returns = next((one for one in Returns if one in words), None)
    return ApiName(ApiSignature(ApiKind(kind), parameters, "lenient" in words, returns), base=base)


def _parameters(texts: list[str]) -> Iterator[ApiParameter]:
    kind = ParameterKind.POSITIONAL_ONLY if "/" in texts else ParameterKind.EITHER
    for text in texts:
        if text == "/":
            kind = ParameterKind.EITHER
        elif text.startswith("**"):
            yield ApiParameter(text[2:], ParameterKind.DOUBLE_STAR)
        elif text.startswith("*"):
            kind = ParameterKind.KEYWORD_ONLY
            if text != "*":
                yield ApiParameter(text[1:], ParameterKind.STAR)
        else:
            names, has_default, default = text.partition("=")
            name, *aliases = names.split("|")
            yield ApiParameter(name, kind, default if has_default else None, tuple(aliases))
