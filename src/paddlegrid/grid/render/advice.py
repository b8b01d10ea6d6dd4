"""The verdict of `paddlegrid check`, in words. It claims only what a cell shows."""

import textwrap
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from paddlegrid.grid.model import Cell, Column, Grid
from paddlegrid.grid.render.tally import notes
from paddlegrid.schema.cases import Check, ModelCase
from paddlegrid.schema.modes import Mode
from paddlegrid.schema.releases import release_order
from paddlegrid.schema.results import IMPORT_ROW, Aspect, Status
from paddlegrid.system.escape import one_line, plain

_TASKS = {
    Check.TRAINING: ", in training",
    Check.EXPORT_AGREES: ", with the given export",
    Check.EAGER_AGREES: ", against {}",
    Check.OPENS_EXPORT: ", with the export of {}",
}
_IMPORTING = ", on import"
_UNJUDGED = (Status.INCONCLUSIVE, Status.MISSING)


@dataclass(frozen=True)
class Finding:
    """A cell, in the words of someone who has a model and no tests."""

    column: Column
    cell: Cell
    release: str
    #: Empty for inference on the release itself.
    task: str
    #: The release whose export was opened, if it was not this one's own.
    exporter: str

    @property
    def fails(self) -> bool:
        return self.cell.status.failed and self.cell.status not in _UNJUDGED

    @property
    def only_state_differs(self) -> bool:
        return not self.task and {f.aspect for f in self.cell.failures} == {Aspect.STATE}

    @property
    def works(self) -> bool:
        return self.cell.status is Status.PASS


def advice(target: str, cases: list[ModelCase], grid: Grid, out: Path) -> str:
    findings = sorted(_findings(grid, cases), key=lambda f: (bool(f.exporter), f.column.order()))
    unimportable = [found for found in findings if found.task == _IMPORTING]
    findings = [found for found in findings if found.task != _IMPORTING]
    groups: dict[tuple[Status, str, str], list[Finding]] = defaultdict(list)
    for found in findings:
        groups[found.cell.status, found.release + found.task, found.cell.message].append(found)
    verdict = " ".join(_verdict(findings))
    if unimportable:
        wheels = _joined(found.release for found in unimportable)
        verdict = f"{wheels} cannot be imported as it installs. Apart from that: {verdict}"
    lines = [one_line(f"{target}: {verdict}"), ""]
    for found in unimportable:
        lines.append(one_line(f"{found.cell.status:<13}{found.release}: import paddle"))
        lines.append(textwrap.indent(plain(found.cell.message), " " * 13))
    for (status, place, said), members in sorted(groups.items(), key=lambda it: not it[1][0].fails):
        modes = ", ".join(found.column.mode.spec.title for found in members)
        lines.append(one_line(f"{'works' if members[0].works else status:<13}{place}: {modes}"))
        remarks = filter(None, (plain(said), *_remarks(members, findings)))
        lines += [textwrap.indent(remark, " " * 13) for remark in remarks]
    lines += ["", *map(plain, notes(grid)), f"The grid: {one_line(str(out / 'grid.html'))}"]
    return "\n".join(lines)


def _findings(grid: Grid, cases: list[ModelCase]) -> Iterator[Finding]:
    builds = {(column.paddle, column.variant) for column in grid.columns}
    several_irs = len(builds) < len({column.environment for column in grid.columns})
    by_row = {case.row: case for case in cases}
    for row, column, cell in grid.cells():
        ir = column.ir if several_irs else ""
        release = " ".join(filter(None, (column.paddle, ir, column.variant)))
        task, exporter = _IMPORTING if row.id == IMPORT_ROW else "", ""
        if case := by_row.get(row.id):
            task = _TASKS.get(case.check, "").format(case.release)
            exporter = case.release if case.check is Check.OPENS_EXPORT else ""
        yield Finding(column, cell, release, task, exporter)


def _verdict(findings: list[Finding]) -> Iterator[str]:
    """What happens on each release comes first, then what happens to an export that moves."""
    own = [found for found in findings if not found.exporter]
    failing = [found for found in own if found.fails]
    unjudged = [found for found in findings if found.cell.status in _UNJUDGED]
    fallen = [found for found in own if found.cell.status is Status.FALLBACK]
    working = _joined(found.release for found in own if found.works)
    if failing:
        only = "only " if working and not unjudged else ""
        yield f"{only}{_listed(failing)} {'fails' if len(failing) == 1 else 'fail'}."
    elif working and not unjudged:
        yield f"{'nothing fails' if fallen else 'everything works'} on {working}."
    else:
        yield "no verdict."
    broken = {found.column for found in failing if not found.task}
    moved = [f for f in findings if f.exporter and f.fails and f.column not in broken]
    for exporter in dict.fromkeys(found.exporter for found in moved):
        places = _listed(found for found in moved if found.exporter == exporter)
        yield f"An export made by {exporter} does not work with {places}."
    silent = [found for found in findings if found.cell.status is Status.MISMATCH]
    if wrong := [found for found in silent if not found.only_state_differs]:
        yield f"The result is wrong, with no error, in {_listed(wrong)}."
    if stale := [found for found in silent if found.only_state_differs]:
        yield f"The result is right, but the model is left in another state, in {_listed(stale)}."
    if unjudged:
        yield f"Nothing can be said of {_listed(unjudged)}."
    if fallen:
        yield f"No graph was compiled by {_listed(fallen)}."


def _remarks(members: list[Finding], findings: list[Finding]) -> Iterator[str]:
    """What holds for every mode of a group that fails in one way."""
    first, modes = members[0], [found.column.mode for found in members]
    if not first.fails:
        return
    working = {(found.release, found.task, found.column.mode) for found in findings if found.works}
    others = {
        found.release: found.column
        for found in findings
        if all((found.release, first.task, mode) in working for mode in modes)
    }
    now = release_order(first.column.paddle)
    if older := [name for name, column in others.items() if release_order(column.paddle) < now]:
        yield f"last release that worked: {older[-1]}"
    ways = []
    if first.exporter and all((first.release, "", mode) in working for mode in modes):
        ways.append(f"export it again with {first.release}")
    for mode in modes:
        instead = mode.spec.instead.items()
        ways += [way for other, way in instead if (first.release, first.task, other) in working]
    if others and Mode.EAGER not in modes:
        ways.append(f"use {list(others)[-1]}")
    if ways:
        yield f"way round: {'; or '.join(dict.fromkeys(ways))}"


def _listed(findings: Iterable[Finding]) -> str:
    """`AST and SOT on 3.3.1, in training; oneDNN on 3.3.1`."""
    modes: dict[str, list[str]] = defaultdict(list)
    for found in findings:
        place = found.release + ("" if found.exporter else found.task)
        modes[place].append(found.column.mode.spec.title)
    return "; ".join(f"{_joined(names)} on {place}" for place, names in modes.items())


def _joined(names: Iterable[str]) -> str:
    *most, last = dict.fromkeys(names) or [""]
    return " and ".join(filter(None, (", ".join(most), last)))
