"""Says what a dotted name is in one release."""

from dataclasses import dataclass
from functools import cache

from paddlegrid.causes.scan.surface_file import bundled_surfaces
from paddlegrid.schema.surface import ApiKind, ApiSignature

_UNKNOWN = ApiSignature(ApiKind.UNKNOWN)
#: The CPU wheels were measured. Other builds have more names here.
_BY_BUILD = (
    "paddle.tensorrt",
    "paddle.cinn",
    "paddle.base.",
    "paddle.inference.",
    "paddle.version.",
)


@dataclass(frozen=True)
class Located:
    #: The usual name, which is the same for every alias of the object.
    name: str
    signature: ApiSignature = _UNKNOWN
    base: str = ""
    #: The name by which it was reached. A module may lie there too, hidden by this attribute.
    reached_as: str = ""

    @property
    def kind(self) -> ApiKind:
        return self.signature.kind


@cache
def locate(path: str, release: str) -> Located | None:
    """`None` if the release surely lacks it. What was not measured is of the kind `UNKNOWN`."""
    owner_path, _, attribute = path.rpartition(".")
    if not owner_path:
        return Located(path, ApiSignature(ApiKind.MODULE))
    if (owner := locate(owner_path, release)) is None:
        return None
    for holder in (owner.reached_as, *lineage(owner, release)):
        if found := _recorded(f"{holder}.{attribute}", release):
            return found
    return None if _lacks(owner, attribute) else Located(f"{owner.name}.{attribute}")


def lineage(owner: Located, release: str) -> list[str]:
    """Its own name, and those of its public bases."""
    base = _recorded(owner.base, release)
    return [owner.name, *(lineage(base, release) if base else ())]


def _recorded(name: str, release: str) -> Located | None:
    if (found := bundled_surfaces().look_up(name, release)) is None:
        return None
    usual = found.same_as or name
    found = bundled_surfaces().look_up(usual, release) or found
    return Located(usual, found.signature, found.base, reached_as=name)


def _lacks(owner: Located, attribute: str) -> bool:
    surfaces, name = bundled_surfaces(), f"{owner.name}.{attribute}"
    if owner.kind is ApiKind.CLASS:
        return not attribute.startswith("_")
    if owner.kind not in (ApiKind.MODULE, ApiKind.UNKNOWN):
        return False
    if name in surfaces.lines:
        return True
    is_listed = not attribute.startswith("_") and not name.startswith(_BY_BUILD)
    return is_listed and owner.name in surfaces.complete
