"""The values of `--with`: requirements, local projects, and requirements files."""

import re
from collections.abc import Iterator
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from paddlegrid.schema.errors import UsageError
from paddlegrid.schema.releases import DISTRIBUTIONS

#: An environment has these from elsewhere, and no requirement may fetch them.
SUPPLIED = ("paddlegrid", *DISTRIBUTIONS.values())
FILE_LIMIT_BYTES = 4 * 2**20
_ARCHIVES = (".whl", ".tar.gz", ".zip")
#: These are valid names of projects too, and a slip must not install a stranger's package.
_FILES = (".txt", ".in", ".toml", ".lock", *_ARCHIVES)
_INCLUDE = re.compile(r"(?m)^\W*?(?:-r|-c|--requirement|--constraint)[ \t=]*(\S+)")


def parse_extra(text: str) -> str:
    """A requirement as it is, or an absolute path."""
    text = re.sub(r"^(-r|--requirement)[\s=]+", "", text.strip())
    is_path = "/" in text or text.startswith(".") or text.lower().endswith(_FILES)
    if is_path and (path := Path(text).expanduser()).exists():
        if is_requirements_file(found := str(path.resolve())):
            list(with_includes(path))
        return found
    try:
        requirement = Requirement(text)
    except InvalidRequirement:
        raise UsageError(f"--with {text!r} is neither a requirement nor an existing path") from None
    if is_path and not requirement.url:
        raise UsageError(f"--with {text!r}: there is no such file")
    if (project := canonicalize_name(requirement.name)) in SUPPLIED:
        raise UsageError(f"--with {text!r}: every environment already has {project}")
    return text


def is_requirements_file(extra: str) -> bool:
    return extra.startswith("/") and Path(extra).is_file() and not extra.endswith(_ARCHIVES)


def with_includes(file: Path) -> Iterator[Path]:
    """A requirements file and those that it includes. Only uv reads what they require."""
    seen, pending = set[Path](), [file]
    while pending:
        if (file := pending.pop().resolve()) not in seen and file.is_file():
            if file.stat().st_size > FILE_LIMIT_BYTES:
                limit = f"{FILE_LIMIT_BYTES // 2**20} MiB"
                raise UsageError(f"{file} is larger than a requirements file may be: {limit}")
            seen.add(file)
            yield file
            text = file.read_text(encoding="utf-8", errors="replace")
            pending += (file.parent / name for name in _INCLUDE.findall(text))
