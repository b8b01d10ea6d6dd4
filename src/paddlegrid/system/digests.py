"""Short digests, by which a change to code or settings is noticed."""

import hashlib
from collections.abc import Iterable
from pathlib import Path


def digest(parts: Iterable[object]) -> str:
    text = "\0".join(map(str, parts))
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()[:12]


def file_digest(file: Path) -> str:
    """Empty for a file that cannot be read."""
    try:
        with file.open("rb") as handle:
            return hashlib.file_digest(handle, "sha256").hexdigest()[:12]
    except OSError:
        return ""
