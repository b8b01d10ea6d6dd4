"""Run records: what a session planned and found, stored as JSON beside its JUnit files."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from paddlegrid.job import write_whole
from paddlegrid.words import IRS, Mode, Status, UsageError, release_order

FORMAT = 1


@dataclass
class Front:
    """One pytest run of a session."""

    modes: list[Mode]
    #: The status and the reason of a planned cell that has no result.
    status: Status = Status.MISSING
    note: str = "the session did not run"
    #: Whether the environment could not be set up.
    broken: bool = False
    #: Whether pytest wrote its JUnit file.
    reported: bool = False
    facts: dict[str, str] = field(default_factory=dict)
    #: What pytest collected: see "Run records" in docs/formats.md.
    plan: dict[str, Any] | None = None


@dataclass
class Record:
    """One session, or one shard of it."""

    environment: str
    device: str
    paddle: str
    ir: str
    variant: str
    python: str
    #: Every result carries it, so that no other run's file can stand in for this one's.
    token: str
    started: str
    shard: tuple[int, int]
    rerun: str
    setup: dict[str, Any]
    #: The text of the suite's `known.toml`.
    known: str
    fronts: dict[Mode, Front]
    numpy: str = ""
    #: The `junit/` folder that holds the record. It is not stored.
    folder: Path = Path()

    @property
    def name(self) -> str:
        part, parts = self.shard
        return self.environment + (f".{part}of{parts}" if parts > 1 else "")

    @property
    def broken(self) -> bool:
        return any(front.broken for front in self.fronts.values())

    def junit_file(self, front: Mode) -> Path:
        return self.folder / f"{self.name}.{front}.xml"

    def log_file(self, front: Mode) -> Path:
        """pytest's output, kept only if it stopped early."""
        return self.junit_file(front).with_suffix(".log")

    def replaces(self, old: "Record") -> bool:
        sibling = self.shard[1] == old.shard[1] and self.shard[0] != old.shard[0]
        return self.environment == old.environment and not sibling

    def stop(self, status: Status, note: str, *, broken: bool) -> None:
        for front in self.fronts.values():
            front.status, front.note, front.broken = status, note, broken

    def check_selection(self) -> None:
        """A run of nothing proves nothing, so it must not end well."""
        plans = [front.plan for front in self.fronts.values()]
        if all(plan and not (plan["rows"] or plan["errors"]) for plan in plans) and not self.broken:
            self.stop(Status.MISSING, "no test was selected for these modes", broken=True)

    def save(self) -> None:
        stored = {"format": FORMAT} | asdict(self)
        del stored["folder"]
        self.folder.mkdir(parents=True, exist_ok=True)
        write_whole(self.folder / f"{self.name}.json", json.dumps(stored))

    def delete(self) -> None:
        for front in self.fronts:
            self.junit_file(front).unlink(missing_ok=True)
            self.log_file(front).unlink(missing_ok=True)
        (self.folder / f"{self.name}.json").unlink()


def find_records(out: Path) -> list[Record]:
    """The records of an output folder, or of the output folders below it."""
    if not out.is_dir():
        raise UsageError(f"no such folder: {out}")
    if (out / "junit").is_dir():
        folders = [out / "junit"]
    else:
        folders = [out] if out.name == "junit" else sorted(out.rglob("junit/"))
    records = [_load(file) for folder in folders for file in sorted(folder.glob("[!.]*.json"))]
    claimed = {record.junit_file(front) for record in records for front in record.fronts}
    for file in (file for folder in folders or [out] for file in folder.glob("[!.]*.xml")):
        if file not in claimed:
            raise UsageError(f"{file} is not from paddlegrid: no run record beside it names it")
    return records


def _load(file: Path) -> Record:
    try:
        stored = json.loads(file.read_bytes())
        if (found := stored.pop("format")) != FORMAT:
            raise UsageError(f"{file} has format {found}; upgrade paddlegrid to read it")
        fronts = {
            Mode(name): Front(
                **front
                | {"modes": list(map(Mode, front["modes"])), "status": Status(front["status"])}
            )
            for name, front in stored["fronts"].items()
        }
        record = Record(**stored | {"fronts": fronts, "shard": tuple(stored["shard"])})
        release_order(record.paddle), IRS.index(record.ir)
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise UsageError(f"{file} is cut off, or is not a run record: {error!r}") from None
    if file.name != f"{record.name}.json":
        raise UsageError(f"{file} is a copy of the run record {record.name}.json: remove it")
    record.folder = file.parent
    return record
