"""`known.toml`: reads it, and judges cells against it."""

import re
import tomllib
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.version import Version

from paddlegrid.causes.catalogue import entry_of
from paddlegrid.grid.model import Cause, Cell, Column, Unexpected
from paddlegrid.schema.errors import UsageError
from paddlegrid.schema.expectations import Expectation, matches
from paddlegrid.schema.modes import Mode
from paddlegrid.schema.releases import DEVICES, IRS, release_order
from paddlegrid.schema.results import IMPORT_ROW, Status

LIMIT_BYTES = 16 * 2**20
#: tomllib's time and memory grow with the square of the parts of a dotted key.
_ENDLESS_KEY = re.compile(r"""(?:\.[ \t]*+(?:[\w-]++|"[^"\n.]*+"|'[^'\n.]*+')[ \t]*+){100}""")
#: The cause that `paddlegrid accept` writes. It says so wherever causes are shown.
DRAFT = "Not yet explained"
_STATUSES = [status for status in Status if status.failed and status is not Status.MISSING]
_CHOICES = {"modes": list(Mode), "ir": IRS, "device": DEVICES, "status": _STATUSES}
_VERSIONS = ("paddle", "numpy", "python")
_KEYS = ("cause", "link", "tests", "message", "failures", *_CHOICES, *_VERSIONS)


@dataclass(frozen=True, eq=False)
class Entry:
    """One `[[known]]` table. An empty list or specifier means "everywhere"."""

    number: int
    cause: Cause
    expects: Expectation
    modes: list[str]
    ir: list[str]
    device: list[str]
    paddle: SpecifierSet
    numpy: SpecifierSet
    python: SpecifierSet

    def applies(self, column: Column) -> bool:
        listed = ((self.modes, column.mode), (self.ir, column.ir), (self.device, column.device))
        versions = (
            # A nightly or a release candidate counts as the release that it leads to.
            (self.paddle, release_order(column.paddle).base_version),
            (self.numpy, column.numpy),
            (self.python, column.python),
        )
        return all(not names or name in names for names, name in listed) and all(
            not wanted or (bool(found) and Version(Version(found).base_version) in wanted)
            for wanted, found in versions
        )

    @property
    def tests(self) -> list[str]:
        return self.expects.tests

    def explains(self, cell: Cell) -> bool:
        return self.expects.explains(cell.status, cell.message, cell.failures)


class Known:
    """The entries of one file."""

    def __init__(self, entries: list[Entry]) -> None:
        self.entries = entries
        self._exact: dict[str, list[Entry]] = defaultdict(list)
        self._patterns: list[tuple[str, Entry]] = []
        for entry in entries:
            for test in entry.tests:
                if "*" in test:
                    self._patterns.append((test, entry))
                else:
                    self._exact[test].append(entry)
        self.naming = cache(self._naming)

    def _naming(self, row: str) -> list[Entry]:
        found = [entry for pattern, entry in self._patterns if matches(pattern, row)]
        return sorted(self._exact.get(row, []) + found, key=lambda entry: entry.cause.wide)

    def explaining(self, column: Column) -> list[Entry]:
        """The entries that may explain a failure in this column."""
        modes = {column.mode, _base_of(column).mode}
        if column.mode is Mode.EAGER:
            # A test that never converts has its cell here, whichever front end ran it.
            modes |= {mode for mode in Mode if mode.front_end}
        columns = [replace(column, mode=mode) for mode in modes]
        return [entry for entry in self.entries if any(map(entry.applies, columns))]

    def judge(self, column: Column) -> Callable[[str, Cell], Cell]:
        """A function that gives a row's cell in this column its cause, or marks it a surprise."""
        own = {entry for entry in self.entries if entry.applies(column)}
        here = set(self.explaining(column))
        # An entry must go on failing only where it is known to have been seen.
        binding = {entry for entry in own if column.device == "cpu" or "gpu" in entry.device}
        binding = {entry for entry in binding if Status.FLAKY not in entry.expects.status}

        def judged(row: str, cell: Cell) -> Cell:
            if not cell.status.failed:
                fixed = self._narrow_cause(row, binding) if cell.status.agrees else None
                return replace(cell, cause=fixed, surprise=Unexpected.FIXED) if fixed else cell
            entries = [entry for entry in self.naming(row) if entry in here]
            narrow = self._narrow_cause(row, here)
            for entry in entries:
                # A row that has its own entry must fail in that way, however broken the rest is.
                if entry.explains(cell) and not (narrow and entry.cause.wide):
                    return replace(cell, cause=entry.cause)
            if narrow and cell.status is not Status.MISSING:
                return replace(
                    cell,
                    cause=narrow,
                    surprise=Unexpected.CHANGED,
                    message=_with_news(cell, entries),
                )
            return replace(cell, surprise=Unexpected.NEW)

        return judged

    def _narrow_cause(self, row: str, among: set[Entry]) -> Cause | None:
        found = (entry.cause for entry in self.naming(row) if entry in among)
        return next((cause for cause in found if not cause.wide), None)

    def spared(self, column: Column, cells: dict[str, Cell]) -> dict[str, Cause]:
        """The judged rows of a GPU column that pass, though they are known to fail on the CPU."""
        if column.device == "cpu":
            return {}
        twin = replace(_base_of(column), device="cpu")
        there = {entry for entry in self.entries if entry.applies(twin)}
        passing = (row for row, cell in cells.items() if cell.status.agrees and not cell.surprise)
        return {row: cause for row in passing if (cause := self._narrow_cause(row, there))}

    def orphans(self, columns: list[Column], plan: dict[str, Any]) -> Iterable[str]:
        """Says which entries name no test, as far as this collection can tell."""
        tests = {*plan["collected"], *plan["errors"], *plan.get("imported", ())}
        files = set(plan["files"])
        for entry in self.entries:
            if entry.cause.wide or not any(map(entry.applies, columns)):
                continue
            for test in entry.tests:
                seen = plan["whole"] or test.partition("::")[0] in files
                pool = tests if "*" in test else tests & {test}
                if seen and test != IMPORT_ROW and not any(matches(test, row) for row in pool):
                    yield f"known.toml names no existing test: {test}"


def _with_news(cell: Cell, entries: list[Entry]) -> str:
    """The cell's message, and what it has beyond the entry that comes nearest to it."""
    alike = (entry.expects for entry in entries if cell.status in entry.expects.status)
    news = min((one.unnamed(cell.failures) for one in alike), key=len, default=[])
    return cell.message + (f"\nnot in known.toml: {'; '.join(news[:5])}" if news else "")


def _base_of(column: Column) -> Column:
    """CINN compiles what AST has converted, so a failure of AST is no news there."""
    return replace(column, mode=Mode(column.mode.spec.builds_on or column.mode))


def read_known_text(file: Path) -> str:
    """The checked text of a `known.toml`, or nothing if there is no such file."""
    if not file.exists():
        return ""
    try:
        if file.stat().st_size > LIMIT_BYTES:
            raise UsageError(f"{file} is larger than the limit of {LIMIT_BYTES // 2**20} MiB")
        text = file.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise UsageError(f"{file} is not UTF-8 (at byte {error.start}): save it as UTF-8") from None
    except OSError as error:
        raise UsageError(f"cannot read {file}: {error.strerror}") from None
    try:
        parse_known(text)
    except UsageError as error:
        raise UsageError(f"{file}: {error}") from None
    return text


@cache
def parse_known(text: str) -> Known:
    with suppress(RecursionError):
        if not _ENDLESS_KEY.search(text):
            return _parse(text)
    raise UsageError("it is nested too deeply: an entry holds only texts and lists of texts")


def _parse(text: str) -> Known:
    try:
        stored = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"not valid TOML: {error}") from None
    tables = stored.pop("known", [])
    if stored or not isinstance(tables, list) or not all(isinstance(t, dict) for t in tables):
        raise UsageError(f"expected only [[known]] tables, found {next(iter(stored), 'known')!r}")
    entries = []
    for number, table in enumerate(tables, 1):
        try:
            entries.append(_entry(number, table))
        except ValueError as error:
            raise UsageError(
                f"entry {number} ({table.get('cause', 'no cause')}): {error}"
            ) from None
    return Known(entries)


def _entry(number: int, table: dict[str, Any]) -> Entry:
    for key in table:
        if key not in _KEYS:
            raise ValueError(f"unknown key {key!r}; the keys are {', '.join(_KEYS)}")
    for key in ("cause", "tests", "status"):
        if key not in table:
            raise ValueError(f"`{key}` is missing")
    lists = {key: _texts(table, key) for key in ("tests", "message", "failures", *_CHOICES)}
    for key in ("tests", "failures"):
        lists[key] = [text.strip() for text in lists[key]]
    for key in ("message", "failures"):
        # Text that is copied from a page often has no-break spaces.
        lists[key] += [text.replace("\xa0", " ") for text in lists[key] if "\xa0" in text]
    for key, choices in _CHOICES.items():
        lists[key] = [name.strip().lower() for name in lists[key]]
        for name in lists[key]:
            if name not in choices:
                raise ValueError(f"`{key}` cannot be {name!r}; choose from {', '.join(choices)}")
    wide = any(not test.strip("*:") for test in lists["tests"])
    if wide and Status.MISMATCH in lists["status"]:
        raise ValueError("an entry for every test cannot cover mismatches: name the tests")
    if wide and not any(key in table for key in (*_VERSIONS, "ir", "device")):
        raise ValueError("an entry for every test must say which environment is broken")
    if not wide and Status.ERROR in lists["status"] and not lists["message"]:
        raise ValueError("an error needs a `message`: a part of the text that it raises")
    link = _text(table, "link")
    if link and not link.startswith(("https://", "http://")):
        raise ValueError(f"`link` must start with https:// or http://, found {link!r}")
    paddle, numpy, python = (_versions(table, key) for key in _VERSIONS)
    cause = Cause(_text(table, "cause"), link, wide)
    if listed := entry_of(cause.text):
        cause = Cause(listed.title, link or listed.link, wide, listed.id)
    expects = Expectation(**{key: lists.pop(key) for key in Expectation.__struct_fields__})
    return Entry(number, cause, expects, paddle=paddle, numpy=numpy, python=python, **lists)


def _text(table: dict[str, Any], key: str) -> str:
    value = table.get(key, "")
    if not isinstance(value, str) or (key in table and not value.strip()):
        raise ValueError(f"`{key}` must be a text in quotes, found {value!r}")
    return value.strip()


def _texts(table: dict[str, Any], key: str) -> list[str]:
    value = table.get(key, [])
    values = value if isinstance(value, list) else [value]
    if (key in table and not values) or not all(isinstance(v, str) and v.strip() for v in values):
        raise ValueError(f"`{key}` must be a text or a list of texts, found {value!r}")
    return values


def _versions(table: dict[str, Any], key: str) -> SpecifierSet:
    text = _text(table, key)
    if text[:1].isdigit():
        text = f"=={text}.*" if text.count(".") < 2 and "*" not in text else f"=={text}"
    try:
        return SpecifierSet(text)
    except InvalidSpecifier:
        raise ValueError(
            f'`{key}` must look like "3.3.1" or ">=3.0,<3.3", found {text!r}'
        ) from None
