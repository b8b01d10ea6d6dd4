"""Finds the files that hold a suite's known failures: `known.toml`, and those in `known/`."""

from pathlib import Path

from paddlegrid.schema.cases import Target

#: How each file starts that `accept` writes whole.
GENERATED = "# Written whole by `paddlegrid accept`."


def is_known_folder(folder: Path) -> bool:
    """A project may have a `known/` of its own, so the name alone does not tell."""
    return folder.name == "known" and any(map(_is_generated, folder.rglob("*.toml")))


def _is_generated(file: Path) -> bool:
    if not file.is_file():
        return False
    with file.open(encoding="utf-8-sig", errors="replace") as handle:
        return handle.read(len(GENERATED)) == GENERATED


def known_place(root: Path) -> Path:
    """A suite's `known/` if it has one, or else its `known.toml`, which need not exist."""
    return root / "known" if is_known_folder(root / "known") else root / "known.toml"


def model_known_file(target: Target, cwd: Path) -> Path:
    """Beside the model's file. A module may lie anywhere, so its file is in the current folder."""
    if target.saved:
        return Path(f"{target.name}.known.toml")
    place, _, name = target.name.rpartition(":")
    return cwd / f"{place.removesuffix('.py')}.{name}.known.toml"


def known_files(place: Path) -> list[Path]:
    """In the order in which they are read. A `known.toml` beside a `known/` comes first."""
    if not place.is_dir():
        return [place] if place.exists() else []
    beside = known_files(place.with_name("known.toml")) if place.name == "known" else []
    return [*beside, *sorted(place.rglob("[!.]*.toml"))]
