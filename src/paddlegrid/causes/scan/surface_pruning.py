"""Chooses which of the tens of thousands of names in the wheels are worth keeping."""

from collections.abc import Sequence
from itertools import pairwise

from msgspec.structs import replace

from paddlegrid.causes.scan.surface_file import NameTable
from paddlegrid.schema.surface import ApiKind, ApiName, ApiSignature, Surface

_UNKNOWN = ApiName(ApiSignature(ApiKind.UNKNOWN))


def pruned(surfaces: Sequence[Surface]) -> NameTable:
    """Keeps what is public, the other names of it, and the inner names that a release drops.

    `paddle.tensor.math.round` stays, as it is `paddle.round`. An inner function that no release
    drops is left out: the scan says nothing about an inner name that it does not find.
    """
    complete = frozenset().union(*(surface.complete for surface in surfaces))
    complete = complete.difference(*(surface.unlisted for surface in surfaces))
    kept: set[str] = set()
    for surface in surfaces:
        kept |= surface.public
        for name, found in surface.names.items():
            owner, _, last = name.rpartition(".")
            is_alias = found.same_as in surface.public and name not in surface.borrowed
            if is_alias or (owner in complete and not last.startswith("_")):
                kept.add(name)
    for old, new in pairwise(surfaces):
        dropped = old.names.keys() - new.names.keys() - old.borrowed
        kept.update(name for name in dropped if _is_listed(name.rpartition(".")[0], new))
    rows = {name: _with_one_result([_look_up(name, one) for one in surfaces]) for name in kept}
    return NameTable(rows, complete)


def _with_one_result(row: list[ApiName | None]) -> list[ApiName | None]:
    """2.6 has no annotations, so the newest that says what a function gives speaks for all."""
    results = (found.signature.returns for found in reversed(row) if found)
    returns = next(filter(None, results), None)
    return [
        replace(found, signature=replace(found.signature, returns=returns))
        if found and found.signature.kind is ApiKind.FUNCTION and not found.same_as
        else found
        for found in row
    ]


def _is_listed(owner: str, surface: Surface) -> bool:
    return owner == "paddle" or (owner in surface.names and owner not in surface.unlisted)


def _look_up(name: str, surface: Surface) -> ApiName | None:
    return surface.names.get(
        name, _UNKNOWN if name.rpartition(".")[0] in surface.unlisted else None
    )
