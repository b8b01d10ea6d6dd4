"""One paragraph for each fault: where it is, its cause, what gets round it, and its script."""

import linecache
import textwrap
from collections.abc import Callable, Iterator
from pathlib import Path

from paddlegrid.causes.examples import rewrite_of
from paddlegrid.causes.recognition import Recognition
from paddlegrid.grid.render.check.phrases import (
    OTHER_RESULT,
    joined,
    modes_of,
    places_of,
    way_of,
    without_echoes,
)
from paddlegrid.grid.render.check.verdict import older_and_right
from paddlegrid.schema.findings import Finding, Fix, Observation, Where
from paddlegrid.schema.measures import format_seconds
from paddlegrid.schema.messages import headline
from paddlegrid.schema.releases import release_order
from paddlegrid.schema.results import Frame, Status
from paddlegrid.schema.workloads import Workload
from paddlegrid.system.escape import one_line

_WIDTH = 100
#: Fixes up to this long are set in a column.
_ALIGNED = 70
#: How many callers, earlier lines and lines of a rewrite are shown.
_CALLERS, _NEEDS, _REWRITE = 3, 3, 12
Latency = Callable[[Workload], float | None]


def paragraph(
    finding: Finding, cause: Recognition, cells: list[Observation], latency: Latency
) -> str:
    first = finding.cells[0]
    shown = without_echoes([cell for cell in cells if cell in finding.cells])
    title = " ".join(filter(None, (places_of(shown), _age(finding, cells))))
    parts = [
        ("what", list(_what(first))),
        ("where", list(_where(finding.where, first))),
        ("cause", list(_cause(cause))),
        *_fixes(finding, cause, latency),
        ("script", [path_of(finding.script) if finding.script else f"none: {finding.no_script}"]),
    ]
    lines = [f"{way_of(first).name:<14}{title}"]
    for label, texts in parts:
        lines += (f"  {'' if n else label:<8}{text}" for n, text in enumerate(texts))
    return "\n".join(one_line(line).rstrip() for line in lines)


def _age(finding: Finding, cells: list[Observation]) -> str:
    """Whether it is new in the release that was studied, which is the latest that has it."""
    first = finding.cells[0]
    own = [cell for cell in finding.cells if cell.release == first.release]
    now = release_order(first.paddle)
    if any(release_order(cell.paddle) < now for cell in finding.cells):
        return "Not new."
    if right := older_and_right(first, cells):
        is_change = way_of(first) is OTHER_RESULT
        return f"New since {right[-1]}." if is_change else f"New: {right[-1]} is right."
    later = [one for one in cells if release_order(one.paddle) > now and one.case == first.case]
    for release in dict.fromkeys(one.release for one in later):
        modes = {one.mode for one in later if one.release == release and one.status.agrees}
        if modes >= {cell.mode for cell in own}:
            return f"{release} is right."
    older = [one for one in cells if release_order(one.paddle) < now]
    beside = (one for one in older if (one.case, one.mode) == (first.case, first.mode))
    if failing := [one.release for one in beside if one.is_fault and way_of(one) is way_of(first)]:
        return f"It fails there on {joined(failing)} too."
    if older:
        return f"It may be new: {joined(one.release for one in older)} gives no answer there."
    return ""


def _what(cell: Observation) -> Iterator[str]:
    yield from _wrapped(
        textwrap.shorten(headline(cell.failures[0]), 3 * _WIDTH, placeholder=" ...")
    )
    width = max((len(name) for name, _ in cell.sides), default=0)
    yield from (f"{name:{width}}  {_cut(value)}" for name, value in cell.sides)


def _where(where: Where, cell: Observation) -> Iterator[str]:
    within = f"    in {where.layer}" if where.layer else ""
    if where.operator:
        yield where.operator + within
        yield from map(line_of, where.frames)
    elif where.frames:
        yield line_of(where.frames[0]) + within
    elif where.layer:
        yield f"the sublayer {where.layer}"
    elif not where.inside:
        yield f"not found: {where.remark}"
        return
    if where.inside:
        yield f"{line_of(where.inside)}    (it fails only as a whole function)"
    # Those that come just before it.
    for frame, layer in where.needs[-_NEEDS:]:
        line = line_of(frame) if frame and (frame,) != where.frames[:1] else ""
        yield "after " + "    in ".join(filter(None, (line, layer)))
    if len(where.needs) > _NEEDS:
        yield f"and {len(where.needs) - _NEEDS} more before those"
    callers = list(dict.fromkeys(where.frames))[1:]
    for frame in callers if cell.status is Status.TIMEOUT else callers[:_CALLERS]:
        yield f"from {line_of(frame)}"
    if where.remark:
        yield where.remark


def line_of(frame: Frame) -> str:
    code = linecache.getline(frame.file, frame.line).strip()
    return f"{path_of(frame.file)}:{frame.line}  {_cut(code)}"


def path_of(file: str) -> str:
    """From the current folder, or from the package, if it lies there."""
    _, packages, inside = file.rpartition("/site-packages/")
    if Path(file).is_relative_to(Path.cwd()) and not packages:
        return str(Path(file).relative_to(Path.cwd()))
    return inside


def _cause(cause: Recognition) -> Iterator[str]:
    if entry := cause.entry:
        yield from _wrapped(f"{entry.id}: {entry.title}")
        yield from filter(None, [entry.link])
    elif cause.related:
        yield "none in the catalogue is sure to fit. These may be related:"
        yield ", ".join(entry.id for entry in cause.related)
    else:
        yield "not in the catalogue"


def _fixes(
    finding: Finding, cause: Recognition, latency: Latency
) -> Iterator[tuple[str, list[str]]]:
    width = max((len(fix.code) for fix in finding.fixes if len(fix.code) <= _ALIGNED), default=0)
    offers = [[f"{fix.code:{width}}    {_tried(fix, finding, latency)}"] for fix in finding.fixes]
    if cause.entry and cause.entry.way_round and (code := rewrite_of(cause.entry).splitlines()):
        advice = _wrapped(f"Not tried on this model: {cause.entry.way_round.text}")
        offers.append([*advice, *(f"    {line}" for line in code if len(code) <= _REWRITE)])
    is_flaky = finding.cells[0].status is Status.FLAKY
    none = "none was tried: a run may be right by chance" if is_flaky else "none was found"
    for number, lines in enumerate(offers or [[none]]):
        yield "or" if number else "fix", lines


def _tried(fix: Fix, finding: Finding, latency: Latency) -> str:
    first = finding.cells[0]
    own = without_echoes([cell for cell in finding.cells if cell.release == first.release])
    mended = {(cell.mode, cell.case.check) for cell in fix.mends}
    left = [c for c in own if (c.mode, c.case.check) not in mended and not c.eager_raises]
    words = ["tried: right" + (f" for {modes_of(dict.fromkeys(fix.mends))}" if left else "")]
    if (seconds := latency(fix.timed)) is not None:
        # The mode is named unless it is the finding's own, or the fix's code says which it is.
        mode, modes = fix.timed.place.mode, {one.place.mode for one in fix.attempts}
        is_clear = modes == {first.mode} or mode.value in first.mode.spec.instead
        words.append(format_seconds(seconds) + ("" if is_clear else f" in {mode.spec.title}"))
    return ", ".join(words)


def _cut(text: str) -> str:
    return (
        text if len(text) <= _WIDTH else f"{text[:_WIDTH].rpartition(' ')[0] or text[:_WIDTH]} ..."
    )


def _wrapped(text: str) -> list[str]:
    return textwrap.wrap(" ".join(text.split()), _WIDTH, break_on_hyphens=False)
