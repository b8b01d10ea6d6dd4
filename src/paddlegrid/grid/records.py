"""Run records: what a session planned and found, stored as JSON beside its JUnit files."""

import json
from dataclasses import asdict, dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any, Literal, NamedTuple

from paddlegrid.schema.errors import UsageError
from paddlegrid.schema.modes import Mode
from paddlegrid.schema.releases import IRS, release_order
from paddlegrid.schema.results import Status
from paddlegrid.system.digests import digest
from paddlegrid.system.files import write_whole

FORMAT = 2


@dataclass(frozen=True)
class Suite:
    """What a session ran. An output folder holds the results of one suite."""

    kind: Literal["bundled", "tests", "model"]
    #: The folder that row ids start from, or the model with its inputs and weights.
    name: str
    #: Of the code. It is the same in every copy of the suite, wherever that lies.
    digest: str = ""

    def __str__(self) -> str:
        if self.kind == "bundled":
            return "the bundled suite"
        return f"the tests in {self.name}" if self.kind == "tests" else f"the check of {self.name}"


class Build(NamedTuple):
    """What all the cells of a column must have had."""

    paddle: str
    numpy: str
    env: tuple[str, ...]


@dataclass
class FrontRecord:
    """One pytest run of a session."""

    modes: list[Mode]
    #: The status and the reason of a planned cell that has no result.
    status: Status = Status.MISSING
    note: str = "the session did not run"
    #: Whether the environment could not be set up.
    broken: bool = False
    #: Whether the JUnit file was written to its end.
    reported: bool = False
    facts: dict[str, str] = field(default_factory=dict)
    #: What pytest collected: see "Run records" in docs/formats.md.
    plan: dict[str, Any] | None = None

    @property
    def selected_any(self) -> bool:
        return bool(self.plan and (self.plan["rows"] or self.plan["errors"]))


@dataclass(eq=False)
class Record:
    """One run of one session, or of one shard of it."""

    environment: str
    device: str
    paddle: str
    ir: str
    variant: str
    python: str
    #: Every result carries it, so that no other run's file can stand in for this one's.
    token: str
    #: Of two runs that have the same cell, the one that started later counts.
    started: str
    shard: tuple[int, int]
    rerun: str
    setup: dict[str, Any]
    suite: Suite
    #: The text of each file of the suite's known failures, by its path from the suite's folder.
    known: dict[str, str]
    fronts: dict[Mode, FrontRecord]
    #: Empty until the environment is installed.
    numpy: str = ""
    #: Why the wheel cannot be imported as it installs. Empty if it can, and `None` if not tried.
    import_error: str | None = None
    #: A digest of each thing that must be unchanged for `--resume` to keep this run's cells.
    fingerprint: dict[str, str] = field(default_factory=dict)
    #: Each `--env`, as `NAME=VALUE`.
    env: list[str] = field(default_factory=list)
    #: What a reader should know of the environment.
    remarks: list[str] = field(default_factory=list)
    #: For each row of a check that opens a saved model, the suffix of that file.
    opened: dict[str, str] = field(default_factory=dict)
    format: int = FORMAT
    #: The `junit/` folder that holds the record. It is not stored.
    folder: Path = Path()

    @property
    def name(self) -> str:
        part, parts = self.shard
        shard = f".{part}of{parts}" if parts > 1 else ""
        run = "" if self.format == 1 else f".{digest([self.token])}"
        return self.environment + shard + run

    @property
    def broken(self) -> bool:
        return any(front.broken for front in self.fronts.values())

    @property
    def build(self) -> Build | None:
        """`None` until the environment is installed."""
        return Build(self.paddle, self.numpy, tuple(self.env)) if self.numpy else None

    @property
    def start_second(self) -> str:
        return datetime.fromisoformat(self.started).isoformat(timespec="seconds")

    @property
    def plans(self) -> list[dict[str, Any]]:
        return [front.plan for front in self.fronts.values() if front.plan]

    @property
    def file(self) -> Path:
        return self.folder / f"{self.name}.json"

    def junit_file(self, front: Mode) -> Path:
        return self.folder / f"{self.name}.{front}.xml"

    def log_file(self, front: Mode) -> Path:
        """pytest's output, kept only if it stopped early."""
        return self.junit_file(front).with_suffix(".log")

    def side_files(self) -> list[Path]:
        """The JUnit files and logs that the record may have."""
        return [name(front) for front in self.fronts for name in (self.junit_file, self.log_file)]

    def stop(self, status: Status, note: str, *, broken: bool) -> None:
        for front in self.fronts.values():
            front.status, front.note, front.broken = status, note, broken

    def save(self) -> None:
        stored = asdict(self)
        del stored["folder"]
        self.folder.mkdir(parents=True, exist_ok=True)
        write_whole(self.file, json.dumps({"format": self.format} | stored))

    def delete(self) -> None:
        for file in self.side_files():
            file.unlink(missing_ok=True)
        self.file.unlink()


def find_records(out: Path) -> list[Record]:
    """The records of an output folder, or of the outermost output folders below it."""
    if not out.is_dir():
        raise UsageError(f"no such folder: {out}")
    if (out / "junit").is_dir():
        folders = [out / "junit"]
    elif out.name == "junit":
        folders = [out]
    else:
        outputs = {folder.parent for folder in out.rglob("junit/")}
        folders = sorted(place / "junit" for place in outputs if outputs.isdisjoint(place.parents))
    records = [_load(file) for folder in folders for file in sorted(folder.glob("[!.]*.json"))]
    claimed = {record.junit_file(front) for record in records for front in record.fronts}
    for file in (file for folder in folders or [out] for file in folder.glob("[!.]*.xml")):
        if file not in claimed:
            raise UsageError(f"{file} is not from paddlegrid: no run record beside it names it")
    return records


def distinct_runs(records: list[Record]) -> list[Record]:
    """Oldest first. Of several copies of one run, only the one that got furthest."""

    def progress(record: Record) -> tuple[int, int]:
        size = sum(file.stat().st_size for file in record.side_files() if file.exists())
        return size, len(record.plans)

    furthest = {record.token: record for record in sorted(records, key=progress)}
    return sorted(furthest.values(), key=lambda record: record.started)


def _load(file: Path) -> Record:
    try:
        stored = json.loads(file.read_bytes())
        if stored["format"] not in (1, FORMAT):
            raise UsageError(f"{file} has format {stored['format']}; upgrade paddlegrid to read it")
        fronts = {
            Mode(name): FrontRecord(
                **front
                | {"modes": list(map(Mode, front["modes"])), "status": Status(front["status"])}
            )
            for name, front in stored["fronts"].items()
        }
        suite = Suite(**stored["suite"]) if stored["format"] > 1 else _suite_of_format_1(stored)
        stored |= {"fronts": fronts, "shard": tuple(stored["shard"]), "suite": suite}
        if isinstance(stored["known"], str):  # Format 1 had one file.
            stored["known"] = {"known.toml": stored["known"]}
        record = Record(**stored)
        _check_fields(record)
    except RecursionError:
        raise UsageError(f"{file} is nested too deeply to be a run record") from None
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise UsageError(f"{file} is cut off, or is not a run record: {error!r}") from None
    record.folder = file.parent
    if file.name != f"{record.name}.json":
        raise UsageError(f"{file} is a copy of the run record {record.name}.json: remove it")
    return record


def _check_fields(record: Record) -> None:
    """Raises `ValueError` for what would otherwise fail only in the middle of a merge."""
    release_order(record.paddle)
    IRS.index(record.ir)
    datetime.fromisoformat(record.started)


def _suite_of_format_1(stored: dict[str, Any]) -> Suite:
    """Format 1 does not name its suite. Only the bundled one limited oneDNN's instructions."""
    root = stored["setup"]["root"]
    if root.endswith("/paddlegrid/parity/check"):
        return Suite("model", "a model")
    variables = (front["facts"].get("variables", "") for front in stored["fronts"].values())
    return Suite("bundled" if any("DNNL_MAX_CPU_ISA" in v for v in variables) else "tests", root)
