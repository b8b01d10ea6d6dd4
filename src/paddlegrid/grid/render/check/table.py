"""The table that ends a check, and the notes below it."""

from collections import defaultdict
from collections.abc import Callable, Iterator

from paddlegrid.grid.model import Grid, Unexpected
from paddlegrid.grid.render.check.phrases import joined, places_of, task_of, way_of
from paddlegrid.grid.render.terminal import aligned
from paddlegrid.schema.cases import Check
from paddlegrid.schema.findings import Observation
from paddlegrid.schema.measures import Measure, format_bytes, format_seconds
from paddlegrid.schema.modes import Mode
from paddlegrid.schema.results import Status


def table(cells: list[Observation], measure: Callable[[Observation], Measure | None]) -> list[str]:
    """A line for each release and task, and a column for each mode."""
    rows: dict[str, dict[Mode, str]] = defaultdict(dict)
    for cell in sorted(cells, key=lambda cell: bool(task_of(cell))):
        row = rows[f"{cell.release} {task_of(cell)}".strip()]
        if cell.eager_raises:
            row |= {Mode.EAGER: "ERROR", cell.mode: "-"}
        elif row.get(cell.mode, "ok") == "ok":
            row[cell.mode] = _entry(cell, measure(cell))
        if cell.case.check is Check.INFERENCE and (cell.status.agrees or cell.is_fault):
            row.setdefault(Mode.EAGER, "ok")
    modes = [m for m in dict.fromkeys([Mode.EAGER, *Mode]) if any(m in r for r in rows.values())]
    head = ["", *(mode.spec.title.removeprefix("the ").removeprefix("a ") for mode in modes)]
    lines = [[name, *(row.get(mode, "") for mode in modes)] for name, row in rows.items()]
    return aligned([head, *lines], numbers=False) if rows else []


def _entry(cell: Observation, measure: Measure | None) -> str:
    if cell.is_format_limit:
        return "see note"
    if cell.is_fault:
        word = way_of(cell).mark
        return f"{word}, known" if cell.is_known else word.upper()
    if cell.status is not Status.PASS:
        return str(cell.status)
    figures = [format_seconds(measure.latency)] if measure and measure.latency else []
    figures += [format_bytes(measure.held)] if measure and measure.held is not None else []
    return f"ok {', '.join(figures)}".strip()


def remarks(cells: list[Observation], grid: Grid) -> Iterator[str]:
    """All else that a reader should know, each said once."""
    if limits := [cell for cell in cells if cell.is_format_limit]:
        yield f"A limit of the file formats, which any model meets: {_limits(limits, cells)}"
    said: dict[str, list[Observation]] = defaultdict(list)
    failing = {cell.build for cell in cells if cell.is_fault}
    speaking = [cell for cell in cells if not (cell.is_fault or cell.is_format_limit)]
    for cell in speaking:
        # A finding says why that release has left nothing to compare with.
        if cell.status is Status.SKIPPED and cell.case.release in failing:
            continue
        # The first line of SOT's message counts its graphs.
        start = 1 if cell.status.agrees and cell.mode.front_end == "sot" else 0
        lines = [cell.message] if cell.is_unjudged else cell.message.splitlines()[start:]
        for line in lines:
            said[line].append(cell)
    for text, own in said.items():
        is_everywhere = len(own) == sum(cell.case.check is own[0].case.check for cell in speaking)
        where = "" if is_everywhere and own[0].status.agrees else f" ({places_of(own)[:-1]})"
        first, *rest = text.splitlines() or [str(own[0].status)]
        yield "\n".join([first + where, *rest])
    if fixed := [c.label for _, c, cell in grid.cells() if cell.surprise is Unexpected.FIXED]:
        yield f"A known failure now passes in {joined(fixed)}. `paddlegrid accept` drops its rule."
    # Why a column did not run is also the message of its cells.
    texts = ((c.paddle, text) for c in grid.columns for text in (c.note, *c.remarks))
    yield from dict.fromkeys(
        f"{paddle}: {text}" for paddle, text in texts if text and text not in said
    )
    yield from grid.problems


def _limits(limits: list[Observation], cells: list[Observation]) -> str:
    sentences = []
    for case, release in dict.fromkeys((cell.case, cell.release) for cell in limits):
        own = [cell for cell in cells if (cell.case, cell.release) == (case, release)]
        export = f"an export of {case.release}" if case.release else "an export in this format"
        refusing = joined(cell.mode.spec.title for cell in own if cell.is_format_limit)
        sentences.append(f"on {release}, {refusing} cannot open {export}.")
        if any(cell.status.agrees and cell.mode.spec.backend == "predictor" for cell in own):
            sentences.append("The Predictor opens it as it is.")
    return " ".join(sentences)
