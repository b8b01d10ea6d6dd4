"""Reads files of known failures, whether a person wrote them or `accept` did."""

import re
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.version import InvalidVersion, Version

from paddlegrid.causes.catalogue import entry_of
from paddlegrid.grid.known.judge import Known
from paddlegrid.grid.known.places import Measured, Place
from paddlegrid.grid.known.rules import Rule
from paddlegrid.grid.model import Cause
from paddlegrid.schema.errors import UsageError
from paddlegrid.schema.expectations import Expectation
from paddlegrid.schema.modes import Mode
from paddlegrid.schema.releases import DEVICES, IRS, release_order
from paddlegrid.schema.results import Status
from paddlegrid.system.known_files import known_files

LIMIT_BYTES = 16 * 2**20
#: tomllib's time and memory grow with the square of the parts of a dotted key.
_ENDLESS_KEY = re.compile(r"""(?:\.[ \t]*+(?:[\w-]++|"[^"\n.]*+"|'[^'\n.]*+')[ \t]*+){100}""")
_STATUSES = [status for status in Status if status.failed and status is not Status.MISSING]
_CHOICES = {"modes": list(Mode), "ir": IRS, "device": DEVICES, "status": _STATUSES}
_VERSIONS = ("paddle", "numpy", "python")
_AXES = (*_VERSIONS, "ir", "device", "modes")
_KEYS = ("cause", "link", "tests", "message", "failures", "between", *_CHOICES, *_VERSIONS)

#: The text of each file, by its path from the suite's folder.
KnownTexts = Mapping[str, str]


def read_known(place: Path) -> dict[str, str]:
    """The checked texts of a `known.toml` or a `known/` folder. There may be none."""
    texts, size = {}, 0
    for file in known_files(place):
        name = file.relative_to(place.parent).as_posix()
        try:
            if (size := size + file.stat().st_size) > LIMIT_BYTES:
                raise UsageError(f"{place} is larger than the limit of {LIMIT_BYTES // 2**20} MiB")
            texts[name] = file.read_text(encoding="utf-8-sig")
        except UnicodeDecodeError as error:
            where = f"at byte {error.start}"
            raise UsageError(f"{file} is not UTF-8 ({where}): save it as UTF-8") from None
        except OSError as error:
            raise UsageError(f"cannot read {file}: {error.strerror}") from None
        try:
            _parse_file(name, texts[name])
        except UsageError as error:
            raise UsageError(f"{file}: {error}") from None
    return texts


def parse_known(texts: KnownTexts) -> Known:
    return _parse_files(tuple(texts.items()))


@lru_cache(maxsize=16)
def _parse_files(texts: tuple[tuple[str, str], ...]) -> Known:
    files = {name: _parse_file(name, text) for name, text in texts}
    return Known(
        [rule for rules, _ in files.values() for rule in rules],
        {name: measured for name, (_, measured) in files.items() if measured},
    )


@cache
def _parse_file(name: str, text: str) -> tuple[list[Rule], Measured | None]:
    with suppress(RecursionError):
        if not _ENDLESS_KEY.search(text):
            return _parse(name, text)
    raise UsageError("it is nested too deeply: a rule holds only texts and lists of texts")


def _parse(name: str, text: str) -> tuple[list[Rule], Measured | None]:
    try:
        stored = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"not valid TOML: {error}") from None
    for key, tables in stored.items():
        are_tables = isinstance(tables, list) and all(isinstance(t, dict) for t in tables)
        if key not in ("known", "measured") or not are_tables:
            raise UsageError(f"expected only [[known]] and [[measured]] tables, found {key!r}")
    try:
        places = frozenset(p for table in stored.get("measured", []) for p in _places(table))
    except ValueError as error:
        raise UsageError(f"in `measured`: {error}") from None
    measured, rules = _measured(places) if places else None, []
    for number, table in enumerate(stored.get("known", []), 1):
        try:
            rules.append(_rule(name, number, measured, table))
        except ValueError as error:
            raise UsageError(f"rule {number} ({table.get('cause', 'no cause')}): {error}") from None
    return rules, measured


#: Most files of a suite were measured in the same columns, and can share the look-ups.
_measured = cache(Measured)


def _places(table: dict[str, Any]) -> Iterator[Place]:
    _check_keys(table, allowed=_AXES, required=_AXES)
    paddle, numpy, python = (str(Version(_text(table, key))) for key in _VERSIONS)
    for ir in _names(table, "ir"):
        for device in _names(table, "device"):
            for mode in map(Mode, _names(table, "modes")):
                yield Place(paddle, ir, device, mode, numpy, python).by_series()


def _rule(file: str, number: int, measured: Measured | None, table: dict[str, Any]) -> Rule:
    _check_keys(table, allowed=_KEYS, required=("cause", "tests", "status"))
    lists = {key: _texts(table, key) for key in ("tests", "message", "failures")}
    for key in ("tests", "failures"):
        lists[key] = [text.strip() for text in lists[key]]
    for key in ("message", "failures"):
        # Text that is copied from a page often has no-break spaces.
        lists[key] += [text.replace("\xa0", " ") for text in lists[key] if "\xa0" in text]
    lists |= {key: _names(table, key) for key in _CHOICES}
    wide = any(not test.strip("*:") for test in lists["tests"])
    if wide and Status.MISMATCH in lists["status"]:
        raise ValueError("a rule for every test cannot cover mismatches: name the tests")
    if wide and not any(key in table for key in (*_VERSIONS, "ir", "device")):
        raise ValueError("a rule for every test must say which environment is broken")
    between = _between(table)
    if between and (wide or measured):
        raise ValueError("a rule with `between` names its tests, in a file that has no `measured`")
    is_named = lists["message"] or (between and lists["failures"])
    if not wide and Status.ERROR in lists["status"] and not is_named:
        raise ValueError("an error needs a `message`: a part of the text that it raises")
    paddle, numpy, python = (_versions(key, _text(table, key)) for key in _VERSIONS)
    expects = Expectation(**{key: lists.pop(key) for key in Expectation.__struct_fields__})
    cause = _cause(_text(table, "cause"), _text(table, "link"), wide)
    return Rule(
        file,
        number,
        measured,
        cause,
        expects,
        modes=lists["modes"],
        ir=lists["ir"],
        device=lists["device"],
        paddle=paddle,
        numpy=numpy,
        python=python,
        between=between,
    )


def _between(table: dict[str, Any]) -> tuple[str, ...]:
    releases = tuple(text.strip() for text in _texts(table, "between"))
    with suppress(InvalidVersion):
        if len(releases) in (0, 2) and list(releases) == sorted(releases, key=release_order):
            return releases
    raise ValueError(f'`between` must look like ["2.6.2", "3.0.0"], found {table["between"]!r}')


def _cause(text: str, link: str, wide: bool) -> Cause:
    if link and not link.startswith(("https://", "http://")):
        raise ValueError(f"`link` must start with https:// or http://, found {link!r}")
    if entry := entry_of(text):
        return Cause(entry.title, link or entry.link, wide, entry.id)
    return Cause(text, link, wide)


def _check_keys(table: dict[str, Any], allowed: tuple[str, ...], required: tuple[str, ...]) -> None:
    for key in table:
        if key not in allowed:
            raise ValueError(f"unknown key {key!r}; the keys are {', '.join(allowed)}")
    for key in required:
        if key not in table:
            raise ValueError(f"`{key}` is missing")


def _text(table: dict[str, Any], key: str) -> str:
    value = table.get(key, "")
    if not isinstance(value, str) or (key in table and not value.strip()):
        raise ValueError(f"`{key}` must be a text in quotes, found {value!r}")
    return value.strip()


def _texts(table: dict[str, Any], key: str) -> list[str]:
    if key not in table:
        return []
    values = table[key] if isinstance(table[key], list) else [table[key]]
    if not values or not all(isinstance(v, str) and v.strip() for v in values):
        raise ValueError(f"`{key}` must be a text or a list of texts, found {table[key]!r}")
    return values


def _names(table: dict[str, Any], key: str) -> list[str]:
    names = [name.strip().lower() for name in _texts(table, key)]
    for name in names:
        if name not in _CHOICES[key]:
            raise ValueError(f"`{key}` cannot be {name!r}; choose from {', '.join(_CHOICES[key])}")
    return names


@cache
def _versions(key: str, text: str) -> str:
    if text[:1].isdigit():
        text = f"=={text}.*" if text.count(".") < 2 and "*" not in text else f"=={text}"
    try:
        return str(SpecifierSet(text))
    except InvalidSpecifier:
        example = '"3.3.1" or ">=3.0,<3.3"'
        raise ValueError(f"`{key}` must look like {example}, found {text!r}") from None
