"""A pytest plugin: decides the rows of a run, and tells the session its plan."""

import os
from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest

from paddlegrid.parity.plugin.files import FILES, Files
from paddlegrid.parity.plugin.items import (
    CaseItem,
    modes_of,
    modes_to_run,
    our_mark,
    row_of,
    uses_parity,
)
from paddlegrid.parity.plugin.upstream.subjects import is_subject
from paddlegrid.schema.events import Planned
from paddlegrid.schema.job import current_job
from paddlegrid.schema.messages import headline
from paddlegrid.schema.results import Status
from paddlegrid.system.channel import post
from paddlegrid.system.children import PIPES_VARIABLE


@pytest.hookimpl(wrapper=True)
def pytest_collection_modifyitems(
    session: pytest.Session, config: pytest.Config, items: list[pytest.Item]
) -> Generator[None, None, None]:
    job, files = current_job(), config.stash[FILES]
    items[:] = [item for item in items if not is_subject(item)]
    items += [
        CaseItem.from_parent(session, name=case.row.partition("::")[2], nodeid=case.row, case=case)
        for case in job.cases
    ]
    everything = list(map(row_of, items))
    usual = {row_of(item) for item in items if job.full or not our_mark(item, "full")}
    yield
    named = " ".join([*config.args, config.option.keyword])
    picked = [
        item for item in items if job.full or not our_mark(item, "full") or _is_named(item, named)
    ]
    kept = [item for item in picked if modes_of(item)]
    # Dealt out in order of id, neighbours of like cost go to different shards.
    part, parts = job.shard
    shards = {row: n % parts + 1 for n, row in enumerate(sorted(map(row_of, kept)))}
    items[:] = [item for item in kept if shards[row_of(item)] == part and modes_to_run(item)]
    if PIPES_VARIABLE not in os.environ:
        plan = _plan(config, files, everything)
        plan["rows"] = {row_of(item): [shards[row_of(item)], modes_of(item)] for item in kept}
        plan["inapplicable"] = [row for row in map(row_of, picked) if row not in shards]
        plan["deselected"] = sorted(usual - set(map(row_of, picked)))
        plan["may_be_eager"] = [row_of(item) for item in picked if not uses_parity(item)]
        post(job.channel, Planned(plan | {"selected": len(items)}, files.broken))


def _is_named(item: pytest.Item, named: str) -> bool:
    words = set("".join(c if c.isalnum() or c == "_" else " " for c in named).split())
    return item.path.stem in words or item.name.partition("[")[0] in words


def _plan(config: pytest.Config, files: Files, everything: list[str]) -> dict[str, Any]:
    root = Path(current_job().root)
    option = config.option
    narrowed = any("::" in arg for arg in config.args) or option.ignore or option.ignore_glob
    whole = root in (Path(arg).resolve() for arg in config.args)
    errors = {row: (Status.SKIPPED, reason) for row, reason in files.skipped.items()}
    errors |= {row: (one.status, headline(one)) for row, (_, one) in files.broken.items()}
    with_rows = {row.partition("::")[0] for row in everything}
    return {
        "collected": everything,
        "imported": sorted(files.tried - errors.keys()),
        "files": [] if narrowed else sorted(with_rows - errors.keys()),
        "whole": whole and not narrowed and not errors,
        "narrowed_to": [] if whole and not narrowed else _paths(config, root),
        "errors": errors,
    }


def _paths(config: pytest.Config, root: Path) -> list[str]:
    """What pytest was told to collect, from the root on."""
    ignored = [*(config.option.ignore or ()), *(config.option.ignore_glob or ())]
    paths = (os.path.relpath(arg, root) for arg in config.args)
    but = f" without {', '.join(ignored)}" if ignored else ""
    return [("the suite" if path == "." else path) + but for path in paths]
