"""Scans a project: the one entry to this package."""

import ast
import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from paddlegrid.causes.catalogue import CatalogueEntry
from paddlegrid.causes.scan.files import (
    TOO_DEEP,
    Source,
    UnreadableError,
    python_files,
    read_source,
)
from paddlegrid.causes.scan.findings import SURFACE_TOPICS, Finding, Level, Scan, Topic, Unreadable
from paddlegrid.causes.scan.lines import Lines
from paddlegrid.causes.scan.modules import Modules, Namespace
from paddlegrid.causes.scan.rules import Hit, Rules
from paddlegrid.causes.scan.statements import ModuleReader
from paddlegrid.causes.scan.upgrade import Upgrade
from paddlegrid.causes.scan.uses import Use
from paddlegrid.schema.errors import UsageError


@dataclass(frozen=True)
class Traps:
    """The traps of conversion."""

    find: Callable[[ast.Module], Iterable[tuple[str, ast.AST]]]
    #: `None` for a cause that does not hold on the newer release.
    topic_of: Callable[[str], Topic | None]


@dataclass
class _Opened:
    """A file of which the top level has been read."""

    source: Source
    reader: ModuleReader
    hits: list[tuple[Use, Hit]] = field(default_factory=list)


def scan(
    paths: Sequence[str],
    upgrade: Upgrade,
    entries: Sequence[CatalogueEntry],
    traps: Traps | None = None,
) -> Scan:
    if not (files := python_files(paths)):
        raise UsageError(f"no Python file in {', '.join(paths)}")
    scanner = _Scanner(files, set(map(Path, paths)), upgrade, entries, traps)
    unreadable = []
    for file in files:
        try:
            scanner.scan_file(file)
        except UnreadableError as error:
            unreadable.append(Unreadable(str(file), error.line, error.column, error.reason))
    findings = sorted(one for one, lost in scanner.found if lost not in scanner.patched)
    topics = SURFACE_TOPICS | {entry.id: topic_of(entry) for entry in entries} | scanner.trap_topics
    return Scan(
        old=upgrade.old,
        new=upgrade.new,
        file_count=len(files) - len(unreadable),
        findings=findings,
        unreadable=unreadable,
        topics={name: topics[name] for name in sorted({finding.id for finding in findings})},
        silenced_count=scanner.silenced_count,
    )


def topic_of(entry: CatalogueEntry, *, is_new: bool | None = None) -> Topic:
    change, rewrite = entry.change, entry.way_round.text if entry.way_round else ""
    needs, is_silent = (change.needs, change.silent) if change else ("", False)
    return Topic(entry.title, needs, rewrite, is_silent, is_new)


class _Scanner:
    """Parses each file once: when its turn comes, or earlier if another imports from it."""

    def __init__(
        self,
        files: list[Path],
        named: set[Path],
        upgrade: Upgrade,
        entries: Sequence[CatalogueEntry],
        traps: Traps | None,
    ) -> None:
        #: Each finding, and the name that it says is gone.
        self.found: list[tuple[Finding, str]] = []
        self.patched: set[str] = set()
        self.trap_topics: dict[str, Topic] = {}
        self.silenced_count = 0
        self._rules, self._traps = Rules(upgrade, entries), traps
        self._modules = Modules(upgrade, self._namespace_of)
        self._named = set(map(_absolute, named))
        self._wanted = set(map(_absolute, files))
        self._namespaces: dict[Path, Namespace] = {}
        self._opened: dict[Path, _Opened] = {}

    def scan_file(self, file: Path) -> None:
        path = _absolute(file)
        self._wanted.discard(path)
        try:
            opened = self._opened.pop(path, None) or self._open(path)
            opened.reader.read_functions()
            trapped = list(self._traps.find(opened.source.tree)) if self._traps else []
        except RecursionError:
            raise UnreadableError(TOO_DEEP) from None
        self.patched |= opened.reader.patched
        lines = Lines(opened.source.text)
        self._keep(str(file), lines, opened.hits, trapped)
        opened.hits.clear()

    def _keep(
        self,
        file: str,
        lines: Lines,
        hits: list[tuple[Use, Hit]],
        trapped: list[tuple[str, ast.AST]],
    ) -> None:
        kept: dict[tuple[int, int, str], tuple[Finding, str]] = {}
        silenced = set()

        def add(node: ast.AST, whole: ast.AST, hit: Hit, level: Level) -> None:
            line, column, code = lines.place(node)
            key = (line, column, hit.id)
            if lines.is_silenced(whole, hit.id):
                silenced.add(key)
            elif key not in kept or (hit.is_certain and kept[key][0].level is not level):
                kept[key] = Finding(file, line, column, hit.id, hit.message, level, code), hit.lost

        for use, hit in hits:
            add(use.node, use.whole, hit, Level.CERTAIN if hit.is_certain else Level.POSSIBLE)
        for cause_id, node in trapped:
            if self._traps and (topic := self._traps.topic_of(cause_id)):
                self.trap_topics[cause_id] = topic
                add(node, node, Hit(cause_id, topic.title, is_certain=False), Level.CONVERTED)
        self.found += (found for key, found in kept.items() if key not in silenced)
        self.silenced_count += len(silenced)

    def _open(self, path: Path) -> _Opened:
        def on_use(use: Use) -> None:
            opened.hits += ((use, hit) for hit in self._rules.hits(use))

        source = read_source(path, is_named=path in self._named)
        opened = _Opened(source, ModuleReader(path, self._modules, on_use))
        self._namespaces[path] = opened.reader.namespace
        opened.reader.read_top_level(source.tree)
        return opened

    def _namespace_of(self, path: Path) -> Namespace:
        if path not in self._namespaces:
            try:
                opened = self._open(path)
            except (UnreadableError, RecursionError):
                # It is named when its own turn comes.
                return self._namespaces.setdefault(path, Namespace())
            if path in self._wanted:
                self._opened[path] = opened
        return self._namespaces[path]


def _absolute(path: Path) -> Path:
    """With no `..`, but with its links, as Python's own imports keep them."""
    return Path(os.path.abspath(path))  # noqa: PTH100
