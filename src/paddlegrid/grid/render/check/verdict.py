"""The first lines of a check, which need nothing but its cells."""

from collections import defaultdict
from collections.abc import Iterator

from paddlegrid.grid.model import Grid
from paddlegrid.grid.render.check.phrases import (
    Way,
    joined,
    modes_of,
    places_of,
    task_of,
    title_of,
    way_of,
    without_echoes,
)
from paddlegrid.schema.cases import Check, ModelCase
from paddlegrid.schema.findings import Observation
from paddlegrid.schema.releases import release_order
from paddlegrid.schema.results import IMPORT_ROW, Stage, Status


def failed_imports(grid: Grid) -> Iterator[str]:
    for row, column, cell in grid.cells():
        if row.id == IMPORT_ROW and cell.status.failed:
            wheel = f"{column.paddle} {column.variant}".strip()
            yield f"{wheel} cannot be imported as it installs:"
            yield from (f"  {line}" for line in cell.message.splitlines())


def verdict(cells: list[Observation]) -> Iterator[str]:
    faults = without_echoes([cell for cell in cells if cell.is_fault and not cell.is_known])
    accepted = [cell for cell in cells if cell.is_fault and cell.is_known]
    unjudged = [cell for cell in cells if cell.is_unjudged]
    fallen = [cell for cell in cells if cell.status is Status.FALLBACK]
    new = [cell for cell in faults if older_and_right(cell, cells)]
    for release in dict.fromkeys(cell.release for cell in new):
        own = [cell for cell in new if cell.release == release]
        yield f"Upgrading to {release} breaks this model: {_failing(own)}."
    releases: dict[str, list[str]] = defaultdict(list)
    for release in dict.fromkeys(cell.release for cell in faults):
        if rest := [cell for cell in faults if cell.release == release and cell not in new]:
            releases[_failing(rest)].append(release)
    for failing_words, names in releases.items():
        yield f"On {joined(names)}, {failing_words}."
    if not faults:
        right = joined(cell.release for cell in cells if cell.status.agrees)
        if accepted:
            yield "Nothing fails but the model's known failures."
        elif not right:
            yield "No verdict."
        else:
            but = ", as far as it could be judged" if unjudged else ""
            if cells[0].case.target.saved:
                # With no eager, nothing says that the reference itself is right.
                yield f"This saved model runs on {right}, and no result differs{but}."
            else:
                yield f"This model is right on {right}{but}."
    if unjudged:
        yield f"Nothing can be said of {places_of(unjudged)}"
    if fallen:
        yield f"No graph was compiled on {places_of(fallen)}"


def older_and_right(cell: Observation, cells: list[Observation]) -> list[str]:
    """The earlier releases which show that the cell's fault is new."""
    if cell.case.check is Check.EAGER_AGREES:
        return [cell.case.release]
    older = (one for one in cells if release_order(one.paddle) < release_order(cell.paddle))
    if cell.eager_raises:
        return [one.release for one in older if one.case == cell.case and _got_past_eager(one)]
    right = [one for one in older if one.mode is cell.mode and one.status.agrees]
    if cell.case.check is Check.OPENS_EXPORT:
        own = ModelCase(cell.case.target, Check.INFERENCE)
        return [one.release for one in right if (one.build, one.case) == (cell.case.release, own)]
    return [one.release for one in right if one.case == cell.case]


def _got_past_eager(cell: Observation) -> bool:
    """A cell that never ran, or that died in eager, does not show that eager works."""
    if not cell.failures:
        return cell.status.agrees
    return cell.failures[0].stage not in (Stage.EAGER, Stage.TEST)


def _failing(cells: list[Observation]) -> str:
    """`AST and SOT raise an error; the Predictor hangs`."""
    groups: dict[tuple[Way, str], list[Observation]] = defaultdict(list)
    in_inference = {(cell.mode, way_of(cell)) for cell in cells if not task_of(cell)}
    for cell in cells:
        if not (task_of(cell) and (cell.mode, way_of(cell)) in in_inference):
            groups[way_of(cell), task_of(cell)].append(cell)
    clauses = []
    for (way, _), group in groups.items():
        modes = modes_of(group)
        is_several = len(set(map(title_of, group))) > 1 and " and " in modes
        clauses.append(f"{modes} {way.plural if is_several else way.singular}")
    return "; ".join(clauses)
