"""Writes output folders as a session leaves them, for the parts that never see Paddle."""

import json
from xml.sax.saxutils import quoteattr

from paddlegrid.grid.merge import merge
from paddlegrid.grid.output import write_reports
from paddlegrid.grid.records import Front, Record, find_records
from paddlegrid.words import Mode


def session(out, rows, paddle="3.3.1", ir="pir", *, known="", shard=(1, 1), unrun=(), **fields):
    """`rows` maps an id to its cells by mode. A cell is "status", "status: message" or a dict."""
    variant = fields.pop("variant", "")
    modes = [mode for mode in Mode if any(mode in cells for cells in rows.values())]
    parts = {row: number % shard[1] + 1 for number, row in enumerate(sorted(rows))}
    plan = {
        "rows": {row: [parts[row], list(cells)] for row, cells in rows.items()},
        "collected": [*rows, *unrun],
        "files": sorted({row.partition("::")[0] for row in rows}),
        "whole": True,
        "errors": {},
    }
    record = Record(
        environment="-".join(filter(None, ("cpu", paddle, ir, variant))),
        **{"device": "cpu", "paddle": paddle, "ir": ir, "variant": variant, "python": "3.11"},
        **{"token": f"{paddle}{ir}{shard}", "shard": shard, "known": known},
        **{"started": "2026-01-02T03:04:05+00:00", "numpy": "2.3.5"} | fields,
        rerun="paddlegrid run --",
        setup={"paddle": paddle, "with": [], "root": str(out.parent)},
        fronts={Mode.AST: Front(modes, note="no result came back", reported=True, plan=plan)},
        folder=out / "junit",
    )
    record.save()
    with record.junit_file(Mode.AST).open("w") as file:
        file.write("<testsuites><testsuite>")
        for row, cells in rows.items():
            if parts[row] == shard[0] and "missing" not in cells.values():
                stored = {"id": row, "token": record.token, "source": f"# the source of {row}"}
                stored["cells"] = {mode: _cell(cell) for mode, cell in cells.items()}
                value = quoteattr(json.dumps(stored))
                file.write(f'<testcase><property name="paddlegrid" value={value}/></testcase>')
        file.write("</testsuite></testsuites>")
    return record


def _cell(cell):
    if isinstance(cell, dict):
        return cell
    status, _, message = cell.partition(": ")
    return {"status": status, "message": message}


def finish(out):
    grid = merge(find_records(out))
    write_reports(grid, out)
    return grid


def entry(tests, status, cause="a cause", **keys):
    table = {"cause": cause, "tests": tests, "status": status} | keys
    lines = (f"{key} = {json.dumps(value, ensure_ascii=False)}\n" for key, value in table.items())
    return f"[[known]]\n{''.join(lines)}"
