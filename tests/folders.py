"""Writes output folders as a session leaves them, for the parts that never see Paddle."""

import json
import uuid

from paddlegrid.grid.journal import Journal
from paddlegrid.grid.merge import merge
from paddlegrid.grid.model import cell_of, load_cell
from paddlegrid.grid.output import write_reports
from paddlegrid.grid.records import FrontRecord, Record, Suite, find_records
from paddlegrid.schema.modes import Mode
from paddlegrid.schema.results import Aspect, Failure, Kind, Result, Stage, Status
from paddlegrid.schema.traces import Trace, pack


def session(out, rows, paddle="3.3.1", ir="pir", *, known="", shard=(1, 1), unrun=(), **fields):
    """`rows` maps an id to its cells by mode. A cell is "status", "status: message",
    a dict, a `Result`, or a `Trace` for a row that has only that in eager.
    """
    variant, device = fields.pop("variant", ""), fields.pop("device", "cpu")
    modes = [mode for mode in Mode if any(mode in cells for cells in rows.values())]
    parts = {row: number % shard[1] + 1 for number, row in enumerate(sorted(rows))}
    whole = fields.pop("whole", True)
    plan = {
        "collected": [*rows, *unrun],
        "files": sorted({row.partition("::")[0] for row in rows}),
        "whole": whole,
        "errors": fields.pop("errors", {}),
    }
    fronts = {}
    for mode in modes:
        front = FrontRecord([], note="no result came back", reported=True)
        fronts.setdefault(mode.front, front).modes.append(mode)
    usual = {
        "environment": "-".join(filter(None, (device, paddle, ir, variant))),
        "started": "2026-01-02T03:04:05+00:00",
        "numpy": "2.3.5",
        "python": "3.11",
        "rerun": "paddlegrid run --",
        "suite": Suite("tests", "/project/tests"),
    }
    record = Record(
        **{"device": device, "paddle": paddle, "ir": ir, "variant": variant},
        **{
            "token": uuid.uuid4().hex,
            "shard": shard,
            "known": {"known.toml": known} if isinstance(known, str) else known,
            "fronts": fronts,
        },
        **usual | fields,
        setup={"paddle": paddle, "with": [], "root": str(out.parent), "paths": []},
        folder=out / "junit",
    )
    for front in fronts.values():
        own = {row: [m for m in cells if m in front.modes] for row, cells in rows.items()}
        front.plan = plan | {"rows": {row: [parts[row], own[row]] for row in rows if own[row]}}
    record.save()
    for name, front in fronts.items():
        journal = Journal(record.junit_file(name), record.token)
        journal.start()
        for row, (part, own) in front.plan["rows"].items():
            for mode in own:
                if part == shard[0] and rows[row][mode] != "missing":
                    source = f"# the source of {row}" if mode == own[0] else ""
                    if isinstance(cell := rows[row][mode], Trace):
                        journal.add(row, mode, None, source=source, trace=pack(cell))
                    else:
                        journal.add(row, mode, _cell(cell), source=source)
        journal.close()
    return record


def _cell(cell):
    if isinstance(cell, Result):
        return cell_of(cell, "")
    if isinstance(cell, str):
        status, _, message = cell.partition(": ")
        cell = {"status": status, "message": message}
    return load_cell(cell, "")


def failing(*labels):
    """A result whose failures are given as "gradient of x: value" or "raised: some words"."""
    failures = []
    for path, _, kind in (label.partition(": ") for label in labels):
        if path == "raised":
            failures.append(Failure(Status.ERROR, Stage.RUN, Kind.RAISED, error=kind))
        else:
            aspect = Aspect(path.split()[0])
            failures.append(
                Failure(Status.MISMATCH, Stage.RUN, Kind(kind), aspect=aspect, path=path)
            )
    return Result(Status.PASS).with_failures(*failures)


def finish(out):
    grid = merge(find_records(out))
    write_reports(grid, out)
    return grid


def entry(tests, status, cause="a cause", **keys):
    table = {"cause": cause, "tests": tests, "status": status} | keys
    lines = (f"{key} = {json.dumps(value, ensure_ascii=False)}\n" for key, value in table.items())
    return f"[[known]]\n{''.join(lines)}"
