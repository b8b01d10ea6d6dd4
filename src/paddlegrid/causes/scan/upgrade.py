"""The two releases of a scan, and what becomes of a name between them."""

import re
from dataclasses import dataclass
from functools import cache

from paddlegrid.causes.scan.names import Located, lineage, locate
from paddlegrid.causes.scan.surface_file import bundled_surfaces
from paddlegrid.schema.errors import UsageError
from paddlegrid.schema.releases import release_order
from paddlegrid.schema.surface import ApiKind, ApiSignature

LAYER = "paddle.nn.Layer"
TENSOR = "paddle.Tensor"


@dataclass(frozen=True)
class Fate:
    """A name on both sides of an upgrade."""

    old: Located | None
    new: Located | None
    #: What every alias shares: the usual name in the older release, if that has it.
    usual_name: str
    #: The shortest beginning of the name that the newer release lacks, or nothing.
    lost_part: str
    is_layer: bool

    @property
    def signature(self) -> ApiSignature:
        """The one that the code was written for, or else the newer."""
        known = [side.signature for side in (self.old, self.new) if side]
        known.sort(key=lambda one: (one.parameters is None, one.kind is ApiKind.UNKNOWN))
        return known[0] if known else ApiSignature(ApiKind.UNKNOWN)


@dataclass(frozen=True)
class Upgrade:
    old: str
    new: str

    def fate(self, path: str) -> Fate:
        return _fate(path, self.old, self.new)

    def steps(self) -> list[str]:
        first, last = release_order(self.old), release_order(self.new)
        return [one for one in bundled_surfaces().releases if first < release_order(one) <= last]


def upgrade_between(old: str, new: str) -> Upgrade:
    upgrade = Upgrade(_measured(old, "--from"), _measured(new, "--to"))
    if release_order(upgrade.old) > release_order(upgrade.new):
        raise UsageError(f"--from {upgrade.old} is later than --to {upgrade.new}: swap them")
    return upgrade


def _measured(text: str, option: str) -> str:
    """`3.3` is the newest 3.3.x. Of the oldest series, the one measured release stands for all."""
    releases = bundled_surfaces().releases
    if found := re.fullmatch(r"v?(\d+\.\d+)(?:\.(\d+|x))?", text.strip().lower()):
        series = [release for release in releases if release.startswith(f"{found[1]}.")]
        if (exact := f"{found[1]}.{found[2]}") in series:
            return exact
        if series and (found[2] in (None, "x") or series == [releases[0]]):
            return series[-1]
    raise UsageError(f"{option} {text}: scan knows only the releases {', '.join(releases)}")


@cache
def _fate(path: str, old_release: str, new_release: str) -> Fate:
    old, new = locate(path, old_release), locate(path, new_release)
    owner_path, _, attribute = path.rpartition(".")
    usual_name, lost_part = path, ""
    if owner_path:
        owner = _fate(owner_path, old_release, new_release)
        usual_name, lost_part = f"{owner.usual_name}.{attribute}", owner.lost_part
        # An instance has attributes that its class does not show.
        in_class = owner.new is not None and owner.new.kind is ApiKind.CLASS
        was_shown = old is not None and old.kind is not ApiKind.UNKNOWN
        if new is None and not lost_part and (was_shown or not in_class):
            lost_part = path
    side, release = (old, old_release) if old else (new, new_release)
    is_layer = side is not None and LAYER in lineage(side, release)
    return Fate(old, new, side.name if side else usual_name, lost_part, is_layer)
