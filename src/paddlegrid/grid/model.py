"""The grid in memory, and its stored form, `grid.json`."""

import json
import re
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, fields
from enum import StrEnum
from pathlib import Path
from sys import intern
from typing import Any, NamedTuple

import msgspec

from paddlegrid.schema.errors import UsageError
from paddlegrid.schema.messages import message_of
from paddlegrid.schema.modes import Mode
from paddlegrid.schema.releases import IRS, default_ir, release_order
from paddlegrid.schema.results import Failure, Kind, Result, Status, steady_words

FORMAT = 1


class Unexpected(StrEnum):
    """Why a cell fails the run."""

    NEW = "new failure"
    CHANGED = "not the known failure"
    FIXED = "known failure now passes"


@dataclass(frozen=True, slots=True)
class Cause:
    """Why cells are known to fail. A wide cause is an environment that is broken as a whole."""

    text: str
    link: str = ""
    wide: bool = False
    #: Its id in the catalogue, which gave it its text and link. Empty for a user's own words.
    id: str = ""

    @property
    def label(self) -> str:
        """With its id in front, which `paddlegrid explain` takes."""
        return f"{self.id}: {self.text}" if self.id else self.text


@dataclass(frozen=True, slots=True)
class Cell:
    """One result. `message` may have several lines; the first says what happened."""

    status: Status
    message: str = ""
    cause: Cause | None = None
    surprise: Unexpected | None = None
    #: Optional texts: "eager" and "converted" (the values that differ), "output" (traceback or
    #: last output), "source" (code generated for this cell). "curves" holds the losses of a
    #: training run, as {"eager": [...], "converted": [...]}, with null for a non-finite loss.
    #: "recipe" is a `Recipe` as plain data.
    details: Mapping[str, Any] | None = None
    #: When the cell ran, in ISO 8601.
    ran: str = ""
    #: The command of the run that the cell is from, where that is not its column's.
    rerun: str = ""
    #: All that went wrong, the worst first. A cell of format 1 has only its message.
    failures: tuple[Failure, ...] = ()
    #: In `eager`: the id of the environment whose trace it was held against.
    against: str = ""

    @property
    def known(self) -> bool:
        return self.cause is not None and self.surprise is None

    @property
    def headline(self) -> str:
        return self.message.partition("\n")[0]

    @property
    def labels(self) -> list[str]:
        return sorted({failure.label() for failure in self.failures})

    @property
    def kind_of_mismatch(self) -> str:
        """Only a comparison can show that a result is wrong. An assertion may itself be."""
        kinds = {failure.kind for failure in self.failures if failure.status is Status.MISMATCH}
        return "a test's own failed assertion" if kinds == {Kind.ASSERTION} else "a wrong result"

    @property
    def steady_words(self) -> str:
        """A piece of the message by which errors of one kind are grouped and known again."""
        if not self.failures:
            return steady_words(self.headline)
        return steady_words(self.failures[0].error or self.failures[0].problem)


def cell_of(result: Result, ran: str) -> Cell:
    """The values and the traceback are kept for the worst failure alone."""
    details: dict[str, Any] = {"source": result.source, "curves": result.curves}
    # One graph for each call is the usual case.
    details["graphs"] = result.graphs if set(result.graphs) != {1} else []
    details["recipe"] = msgspec.to_builtins(result.recipe)
    for worst in result.failures[:1]:
        details["output"] = worst.output
        details["sides"] = [name for name, _ in worst.sides]
        details |= dict(zip(("eager", "converted"), (v for _, v in worst.sides), strict=False))
    failures = (
        msgspec.structs.replace(f, sides=(), output="", remarks=()) for f in result.failures
    )
    details = {name: value for name, value in details.items() if value}
    return Cell(
        result.status,
        message_of(result),
        details=details or None,
        ran=ran,
        failures=tuple(failures),
    )


@dataclass(frozen=True, slots=True)
class Column:
    """An environment and a mode."""

    environment: str
    device: str
    paddle: str
    ir: str
    mode: Mode
    python: str = ""
    numpy: str = ""
    #: What sets this environment apart from the release's usual one, such as "numpy-latest".
    variant: str = ""
    #: When the oldest and the newest run with a cell in the column started, in ISO 8601.
    started: str = ""
    last_started: str = ""
    #: Why the column did not run, if it did not.
    note: str = ""
    #: What a reader should know of the column, though it fails no run.
    remarks: tuple[str, ...] = ()
    #: Each `--env`, as `NAME=VALUE`.
    env: tuple[str, ...] = ()
    #: A shell command that reruns the column. pytest's arguments can follow it.
    rerun: str = ""
    #: What the session found when it checked itself: commit, executor, variables and so on.
    facts: Mapping[str, str] = field(default_factory=dict, compare=False)
    #: The tests, modes and shards that its runs were told to leave out, in words.
    left_out: tuple[str, ...] = field(default=(), compare=False)

    @property
    def id(self) -> str:
        return f"{self.environment}-{self.mode}"

    @property
    def setting(self) -> str:
        """The environment in words: `cpu 3.3.1 pir`."""
        return " ".join(filter(None, (self.device, self.paddle, self.ir, self.variant)))

    @property
    def label(self) -> str:
        return f"{self.setting} {self.mode}"

    @property
    def is_on_default_ir(self) -> bool:
        return self.ir == default_ir(self.paddle)

    @property
    def origin(self) -> str:
        """Which wheel, nightly or user's environment it is. Empty for a published release."""
        source = self.variant.partition("-")[0]
        return source if source.startswith(("wheel", "nightly", "env")) else ""

    def order(self) -> tuple[Any, ...]:
        place = (self.device, release_order(self.paddle), IRS.index(self.ir), self.variant)
        return (*place, self.environment, list(Mode).index(self.mode))


@dataclass(frozen=True, slots=True)
class Row:
    """A test. `cells` is keyed by column id; a mode that does not apply has no cell."""

    id: str
    cells: dict[str, Cell]
    source: str = ""

    @property
    def selector(self) -> str:
        """pytest's arguments for this row, quoted for a shell."""
        path, bracket, parameters = self.id.partition("[")
        # An expression for -k cannot hold every character that a parameter can.
        exact = bracket + parameters if re.fullmatch(r"[\w:+.\[\]/-]*", parameters) else ""
        names = " and ".join(path.split("::")[1:])
        return f"-k {shlex.quote(names + exact)}" if names else ""

    @property
    def topic(self) -> str:
        """`loops` for `test_loops.py::test_x`."""
        return self.id.partition("::")[0].removesuffix(".py").replace("test_", "", 1)


class StoredTrace(NamedTuple):
    """What one row did in eager, and what is known of its run."""

    packed: str
    source: str
    ran: str
    rerun: str
    #: The digests of the suite and of paddlegrid.
    code: tuple[str, str]
    #: Those of the user's files that the run imported, by the end of their paths. Another machine
    #: may have them elsewhere.
    imports: Mapping[str, set[str]]


class Recording(NamedTuple):
    """The traces of one environment, by row."""

    #: Its `eager` column, which the grid has only if there is a cell for it.
    column: Column
    known: Mapping[str, str]
    traces: dict[str, StoredTrace]


@dataclass(frozen=True, slots=True)
class Grid:
    """Columns are in `Column.order`, rows in order of id."""

    columns: list[Column]
    rows: list[Row]
    #: What fails the run without being a cell, such as a known failure that names no test.
    problems: list[str] = field(default_factory=list)
    #: By environment. They come from the run records, and `grid.json` does not hold them.
    recordings: Mapping[str, Recording] = field(default_factory=dict, compare=False)

    def cells(self) -> Iterator[tuple[Row, Column, Cell]]:
        columns = {column.id: column for column in self.columns}
        for row in self.rows:
            for key, cell in row.cells.items():
                yield row, columns[key], cell

    @property
    def has_surprises(self) -> bool:
        return any(cell.surprise for _, _, cell in self.cells())

    @property
    def unexpected(self) -> bool:
        return bool(self.problems) or self.has_surprises


def dump_grid(grid: Grid) -> Iterator[str]:
    """Yields the text of `grid.json` in pieces, one row a line."""
    columns = [
        {"id": column.id} | {part.name: getattr(column, part.name) for part in fields(column)}
        for column in grid.columns
    ]
    head = json.dumps({"format": FORMAT, "problems": grid.problems, "columns": columns})
    yield head[:-1] + ', "rows": ['
    for number, row in enumerate(grid.rows):
        cells = {key: dump_cell(cell) for key, cell in row.cells.items()}
        line = json.dumps({"id": row.id, "source": row.source, "cells": cells})
        yield f"{',' if number else ''}\n{line}"
    yield "\n]}\n"


def dump_cell(cell: Cell) -> dict[str, Any]:
    stored: dict[str, Any] = {"status": cell.status, "known": cell.known, "message": cell.message}
    if cell.ran:
        stored["ran"] = cell.ran
    if cell.rerun:
        stored["rerun"] = cell.rerun
    if cell.against:
        stored["against"] = cell.against
    if cell.cause:
        stored["cause"] = {
            "text": cell.cause.text,
            "link": cell.cause.link,
            "wide": cell.cause.wide,
        } | ({"id": cell.cause.id} if cell.cause.id else {})
    if cell.surprise:
        stored["surprise"] = cell.surprise
    if cell.details:
        stored["details"] = cell.details
    if cell.failures:
        stored["failures"] = msgspec.to_builtins(cell.failures)
    return stored


def load_grid(path: Path) -> Grid:
    """Reads a `grid.json`, given the file or the output folder that holds it."""
    file = path / "grid.json" if path.is_dir() else path
    try:
        stored = json.loads(file.read_bytes())
        if stored["format"] != FORMAT:
            raise UsageError(f"{file} has format {stored['format']}; upgrade paddlegrid to read it")
        columns = list(map(_load_column, stored["columns"]))
        started = {column.id: column.started for column in columns}
        rows = [
            Row(
                row["id"],
                {key: load_cell(cell, started[key]) for key, cell in row["cells"].items()},
                row["source"],
            )
            for row in stored["rows"]
        ]
        return Grid(columns, rows, stored["problems"])
    except OSError as error:
        raise UsageError(f"cannot read {file}: {error.strerror}") from None
    except RecursionError:
        raise UsageError(f"{file} is nested too deeply to be a paddlegrid grid") from None
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise UsageError(f"{file} is cut off, or is not a paddlegrid grid: {error!r}") from None


def _load_column(stored: dict[str, Any]) -> Column:
    del stored["id"]
    stored["mode"] = Mode(stored["mode"])
    stored |= {key: tuple(stored.get(key, ())) for key in ("remarks", "env", "left_out")}
    return Column(**{"last_started": stored["started"]} | stored)


def load_cell(stored: dict[str, Any], started: str) -> Cell:
    return Cell(
        Status(stored["status"]),
        stored.get("message", ""),
        Cause(**stored["cause"]) if "cause" in stored else None,
        Unexpected(stored["surprise"]) if "surprise" in stored else None,
        stored.get("details"),
        intern(stored.get("ran", started)),
        stored.get("rerun", ""),
        msgspec.convert(stored["failures"], tuple[Failure, ...]) if "failures" in stored else (),
        stored.get("against", ""),
    )
