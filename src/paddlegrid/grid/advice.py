"""The verdict of `paddlegrid check`, in words. It claims only what a cell shows."""

import textwrap
from collections import defaultdict
from pathlib import Path

from paddlegrid.grid.escape import one_line, plain
from paddlegrid.grid.model import Cell, Column, Grid, Row
from paddlegrid.grid.tally import notes
from paddlegrid.words import Mode, Status, release_order

_NAMES = {
    Mode.AST: "AST",
    Mode.SOT: "SOT",
    Mode.SOT_DEFAULT: "SOT with its default threshold",
    Mode.STATIC: "a static Program",
    Mode.SAVED: "jit.load",
    Mode.PREDICTOR: "the Predictor",
    Mode.ONEDNN: "oneDNN",
    Mode.EAGER: "eager",
}
_INSTEAD = {
    Mode.AST: {Mode.SOT: "use SOT (full_graph=False)"},
    Mode.SOT: {Mode.AST: "use AST (full_graph=True)"},
    Mode.SAVED: {Mode.PREDICTOR: "use the Predictor, with oneDNN off"},
    Mode.PREDICTOR: {Mode.SAVED: "use jit.load", Mode.ONEDNN: "turn oneDNN on"},
    Mode.ONEDNN: {Mode.PREDICTOR: "turn oneDNN off"},
}
_UNJUDGED = (Status.INCONCLUSIVE, Status.MISSING)


def advice(target: str, grid: Grid, out: Path) -> str:
    cells = sorted(
        grid.cells(), key=lambda found: (found[1].order()[:-1], _task(found[0]), found[1].order())
    )
    several_irs = len({(c.paddle, c.variant) for c in grid.columns}) < len(
        {c.environment for c in grid.columns}
    )

    def release(column: Column) -> str:
        return " ".join(filter(None, (column.paddle, column.ir * several_irs, column.variant)))

    lines = [
        f"{one_line(target)}: {_headline([(release(c), c.mode, cell) for _, c, cell in cells])}",
        "",
    ]
    groups: dict[tuple[Status, str, str, str], list[tuple[Row, Column, Cell]]] = defaultdict(list)
    for row, column, cell in cells:
        groups[cell.status, release(column), _task(row), cell.message].append((row, column, cell))
    for status, name, task, said in sorted(groups, key=lambda key: list(Status).index(key[0])):
        members = groups[status, name, task, said]
        modes = ", ".join(_NAMES[column.mode] for _, column, _ in members)
        word = "works" if status is Status.PASS else status
        lines.append(one_line(f"{word:<13}{name}{task and ', '}{task}: {modes}"))
        remarks = [plain(said)] if said else []
        if status.failed and status not in _UNJUDGED:
            row, column, _ = members[0]
            passing = [
                c
                for c in grid.columns
                if c.id in row.cells and row.cells[c.id].status is Status.PASS
            ]
            same = [c for c in passing if c.mode is column.mode]
            if older := [c for c in same if release_order(c.paddle) < release_order(column.paddle)]:
                remarks.append(f"last release that worked: {release(older[-1])}")
            here = {c.mode for c in passing if c.environment == column.environment}
            ways = [way for mode, way in _INSTEAD.get(column.mode, {}).items() if mode in here]
            ways += [f"use {release(c)}" for c in same[-1:] if column.mode is not Mode.EAGER]
            if "export" in task and _passes(grid, "test_inference", column):
                ways.insert(0, f"export it again with {name}")
            if ways:
                remarks.append(f"way round: {'; or '.join(ways)}")
        lines += [textwrap.indent(remark, " " * 13) for remark in remarks]
    return "\n".join(
        [*lines, "", *map(plain, notes(grid)), f"The grid: {one_line(str(out / 'grid.html'))}"]
    )


def _passes(grid: Grid, test: str, column: Column) -> bool:
    found = (row.cells.get(column.id) for row in grid.rows if row.id.endswith(test))
    return any(cell and cell.status is Status.PASS for cell in found)


def _task(row: Row) -> str:
    name, _, release = row.id.partition("::")[2].removesuffix("]").partition("[")
    return {
        "test_training": "training",
        "test_eager_agrees_with": f"against {release}",
        "test_opens_the_export_of": f"with the export of {release}",
    }.get(name, "")


def _headline(cells: list[tuple[str, Mode, Cell]]) -> str:
    def listed(*statuses: Status) -> tuple[str, int]:
        modes: dict[str, dict[str, None]] = defaultdict(dict)
        for release, mode, cell in cells:
            if cell.status in statuses:
                modes[release][_NAMES[mode]] = None
        parts = [f"{_joined(list(names))} on {release}" for release, names in modes.items()]
        return "; ".join(parts), sum(map(len, modes.values()))

    failing, count = listed(*(s for s in Status if s.failed and s not in _UNJUDGED))
    unjudged, fallen, working = (
        listed(*_UNJUDGED)[0],
        listed(Status.FALLBACK)[0],
        listed(Status.PASS)[0],
    )
    sentences = []
    if failing:
        only = "only " if count == 1 and working and not unjudged else ""
        sentences.append(f"{only}{failing} {'fails' if count == 1 else 'fail'}.")
        if silent := listed(Status.MISMATCH)[0]:
            sentences.append(f"The result is wrong, with no error, in {silent}.")
    elif working and not unjudged:
        releases = _joined(
            list(dict.fromkeys(r for r, _, cell in cells if cell.status is Status.PASS))
        )
        sentences.append(f"{'nothing fails' if fallen else 'everything works'} on {releases}.")
    else:
        sentences.append("no verdict.")
    if unjudged:
        sentences.append(f"Nothing can be said of {unjudged}.")
    if fallen:
        sentences.append(f"No graph was compiled by {fallen}.")
    return " ".join(sentences)


def _joined(names: list[str]) -> str:
    return " and ".join(filter(None, (", ".join(names[:-1]), names[-1])))
