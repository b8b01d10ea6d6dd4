"""The findings of a run, in memory and in its output folder."""

from pathlib import Path

import msgspec
from msgspec import Struct

from paddlegrid.app.fuzzing.findings import FuzzFinding, Sighting
from paddlegrid.diagnose.reproducing import own_part
from paddlegrid.grid.render.script.opening import OPENING
from paddlegrid.programs.source import TEST
from paddlegrid.schema.modes import Mode
from paddlegrid.system.files import make_folder, refuse_foreign, write_whole

_MOST_VARIANTS = 8
_CASE_OPENING, _SUMMARY_OPENING = '"""Found by paddlegrid fuzz', r'\{\s*"fuzz_format"'


class Entry(Struct, omit_defaults=True):
    finding: FuzzFinding
    #: How far the run was when it first showed.
    programs: int
    cpu_seconds: float
    failures: int = 1
    #: Other shrunk programs that were merged into it.
    variants: list[str] = []
    script: str = ""


class Summary(Struct, kw_only=True):
    """`fuzz.json`. See docs/fuzz.md."""

    fuzz_format: int = 1
    seed: str
    environments: tuple[str, ...]
    programs: int = 0
    #: How many programs were judged in each mode.
    judged: dict[Mode, int]
    unrepeated: int = 0
    cpu_seconds: float = 0
    fusions: dict[str, int] = {}
    entries: list[Entry] = []


class Ledger:
    def __init__(self, out: Path, summary: Summary) -> None:
        self._out, self.summary = out, summary
        self._entries: dict[str, Entry] = {}
        for folder in ("findings", "cases"):
            make_folder(out / folder)
        refuse_foreign(out / "fuzz.json", _SUMMARY_OPENING)

    @property
    def new(self) -> list[Entry]:
        """The findings that the catalogue lacks."""
        return [entry for entry in self._entries.values() if entry.finding.is_new]

    def settled(self) -> tuple[FuzzFinding, ...]:
        return tuple(one.finding for one in self._entries.values() if not one.finding.doubt)

    def repeat(self, name: str) -> None:
        if name in self._entries:
            self._entries[name].failures += 1

    def add(self, sighting: Sighting) -> Entry | None:
        """Returns the entry if this is the first that counts of its fault."""
        finding, summary = sighting.finding, self.summary
        first = finding.first_covering(self.settled()) or finding
        entry = self._entries.get(first.name)
        if entry and (finding.doubt or not entry.finding.doubt):
            entry.failures += 1
            variant = own_part(finding.source)
            is_other = variant not in (own_part(entry.finding.source), *entry.variants)
            if is_other and len(entry.variants) < _MOST_VARIANTS:
                entry.variants.append(variant)
            return None
        if finding.is_new and not sighting.script:
            return None  # It repeats a finding that has since been merged into another.
        entry = self._entries[finding.name] = Entry(finding, summary.programs, summary.cpu_seconds)
        if sighting.script:
            entry.script = self._write(finding, sighting.script)
        return None if finding.doubt else entry

    def _write(self, finding: FuzzFinding, script: str) -> str:
        test = f"test_{finding.name.replace('-', '_')}"
        opening = f'{_CASE_OPENING}: {finding.status} in {finding.mode}."""\n\n'
        case = opening + finding.source.replace(f"def {TEST}(", f"def {test}(")
        script_file = self._out / "findings" / f"{finding.name}.py"
        for file, text, start in (
            (script_file, script, OPENING),
            (self._out / "cases" / f"{test}.py", case, _CASE_OPENING),
        ):
            refuse_foreign(file, start)
            write_whole(file, text)
        return str(script_file)

    def save(self) -> None:
        self.summary.entries = list(self._entries.values())
        text = msgspec.json.format(msgspec.json.encode(self.summary), indent=1).decode()
        write_whole(self._out / "fuzz.json", f"{text}\n")
