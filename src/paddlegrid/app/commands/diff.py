"""`paddlegrid diff`."""

import re
from argparse import Namespace
from dataclasses import replace
from functools import cache
from pathlib import Path

from paddlegrid.grid.changes import by_environment, compare
from paddlegrid.grid.merge import EARLIER, histories, recording_of
from paddlegrid.grid.model import Column, Grid
from paddlegrid.grid.output import current_grid
from paddlegrid.grid.render.changes import changes_markdown, changes_text
from paddlegrid.grid.store import stored_runs
from paddlegrid.schema.errors import UsageError
from paddlegrid.schema.releases import release_order


def main(options: Namespace) -> int:
    load = cache(_grid_with_traces)
    sides = [_parse(text, options.folder) for text in (options.old, options.new)]
    old, new = (_only(load(folder), release, folder) for folder, release in sides)
    changes = compare(old, new, releases=all(release for _, release in sides))
    print(changes_markdown(changes) if options.markdown else changes_text(changes))
    return int(changes.regressed)


def _grid_with_traces(path: Path) -> Grid:
    grid, folder = current_grid(path), path if path.is_dir() else path.parent
    if grid.recordings or not (records := stored_runs(folder)):
        return grid
    found = (recording_of(history, history.runs[-1].known) for history in histories(records))
    return replace(grid, recordings={one.column.environment: one for one in found if one})


def _parse(text: str, default: str) -> tuple[Path, str]:
    """The folder, and the release within it if one is named."""
    if Path(text).exists():
        return Path(text), ""
    folder, at, release = text.rpartition("@")
    if not at and not re.match(r"\d+\.\d|nightly|wheel|env|[cg]pu-", text.lower()):
        raise UsageError(f"no such folder: {text}")
    return Path(folder or default), release


def _only(grid: Grid, release: str, folder: Path) -> Grid:
    """`release` is any of the parts of an environment's id: `3.3.1`, `2.6.2-legacy`, `wheel`."""
    if not release:
        return grid
    asked = {_newest_of(part, grid) for part in release.lower().split("-")}
    columns = [
        column
        for name, own in by_environment(grid.columns).items()
        for column in own
        if asked <= {*name.split("-"), column.ir, column.paddle, _source_of(column)}
        if EARLIER in asked or EARLIER not in column.variant
    ]
    if not columns:
        present = ", ".join(dict.fromkeys(column.environment for column in grid.columns))
        raise UsageError(f"{folder} has no results for {release}: it has {present}")
    # A release means the published one, though a wheel or an environment may carry its number.
    published = [c for c in columns if c.environment == f"{c.device}-{c.paddle}-{c.ir}"]
    return replace(grid, columns=published or columns)


def _source_of(column: Column) -> str:
    return next((word for word in ("wheel", "env") if column.variant.startswith(word)), "")


def _newest_of(part: str, grid: Grid) -> str:
    """`3.3` is the newest 3.3.x in the grid. Any other part of an id stays as it is."""
    if not re.fullmatch(r"\d+\.\d+", part):
        return part
    series = (c.paddle for c in grid.columns if re.fullmatch(rf"{re.escape(part)}\.\d+", c.paddle))
    return max(series, key=release_order, default=part)
