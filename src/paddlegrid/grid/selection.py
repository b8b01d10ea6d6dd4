"""What the runs behind a column were told to leave out: tests, modes or shards.

Runs add up. A whole run on Monday and one test again on Tuesday leave nothing out. A row that is
marked `full` is no part of a run without `--full`, so it is not left out of one either.
"""

from collections.abc import Iterator
from typing import Any

from paddlegrid.grid.records import Record
from paddlegrid.schema.modes import Mode, default_modes

_NAMED_PATHS = 3


def left_out(runs: list[Record], mode: Mode, absent_shard_cells: int) -> tuple[str, ...]:
    """In sentences, for one mode of the runs of one build. Empty if the column is whole."""
    shards = [f"{_tests(absent_shard_cells)} in shards that are not in this folder"]
    return (*_unselected(runs, mode), *(shards if absent_shard_cells else ()), *_modes(runs))


def _unselected(runs: list[Record], mode: Mode) -> Iterator[str]:
    plans: list[tuple[str, dict[str, Any]]] = [
        (run.suite.digest, front.plan)
        for run in runs
        for front in run.fronts.values()
        if front.plan and (mode in front.modes or mode is Mode.EAGER)
    ]
    whole = [(digest, plan) for digest, plan in plans if not plan.get("narrowed_to")]
    if plans and not whole:
        paths = list(dict.fromkeys(path for _, plan in plans for path in plan["narrowed_to"]))
        more = f" and {len(paths) - _NAMED_PATHS} more" if len(paths) > _NAMED_PATHS else ""
        yield f"only {', '.join(paths[:_NAMED_PATHS])}{more} ran"
    # Only a collection of the newest code knows which tests there are.
    newest = [plan for digest, plan in whole if digest == whole[-1][0]]
    deselected = [set(plan.get("deselected", ())) for plan in newest or [p for _, p in plans]]
    if not any(deselected):
        return
    selected = {row for _, plan in plans for row in (*plan["rows"], *plan.get("inapplicable", ()))}
    lacking = [rows - selected for rows in deselected]
    if count := min(map(len, lacking)) if whole else len(set().union(*lacking)):
        yield f"{_tests(count)} not selected"


def _modes(runs: list[Record]) -> Iterator[str]:
    asked = {mode for run in runs for front in run.fronts.values() for mode in front.modes}
    # `eager` gets cells whether it is asked for or not, and `check` has no use for `static`.
    asked |= {Mode.EAGER, *([Mode.STATIC] if runs[-1].suite.kind == "model" else [])}
    if lacking := [mode for mode in default_modes(runs[-1].device) if mode not in asked]:
        yield f"{', '.join(lacking)} did not run"


def _tests(count: int) -> str:
    return "1 test is" if count == 1 else f"{count:,} tests are"
