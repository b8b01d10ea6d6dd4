"""A pytest plugin: decides the rows and their modes, and keeps one file's imports from the next."""

import os
import sys
from collections.abc import Generator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pytest

from paddlegrid.parity.compat.errors import summarize
from paddlegrid.parity.plugin import upstream
from paddlegrid.parity.sandbox.reset import Functions, Patch, Settings
from paddlegrid.schema.cases import MODEL_TIME_FACTOR, ModelCase
from paddlegrid.schema.events import Planned
from paddlegrid.schema.job import current_job
from paddlegrid.schema.modes import Mode
from paddlegrid.schema.results import Status
from paddlegrid.system.channel import post
from paddlegrid.system.children import PIPES_VARIABLE


@dataclass
class Collected:
    """What is known of the test files."""

    settings: Settings = field(default_factory=Settings)
    functions: Functions = field(default_factory=Functions)
    #: What importing each file did to the process. It is done again for that file's tests only.
    imports: dict[Path, tuple[Settings, list[Patch]]] = field(default_factory=dict)
    errors: dict[str, tuple[Status, str]] = field(default_factory=dict)
    everything: list[str] = field(default_factory=list)


COLLECTED = pytest.StashKey[Collected]()


class CaseItem(pytest.Item):
    """A row that is a plain value and no test function. Only a sandbox runs it."""

    def __init__(self, *, case: ModelCase, **details: Any) -> None:
        super().__init__(**details)
        self.case = case
        self.add_marker(pytest.mark.timeout_factor(MODEL_TIME_FACTOR))

    def runtest(self) -> None:
        raise NotImplementedError


def uses_parity(item: pytest.Item) -> bool:
    return isinstance(item, CaseItem) or "parity" in getattr(item, "fixturenames", ())


def modes_of(item: pytest.Item) -> list[Mode]:
    """The modes of this run in which a test has a cell."""
    if isinstance(item, CaseItem):
        wanted = item.case.modes
    elif mark := item.get_closest_marker("modes"):
        if unknown := [name for name in mark.args if name not in list(Mode)]:
            raise pytest.UsageError(f"{item.nodeid}: unknown mode {unknown[0]!r}")
        wanted = [mode for mode in Mode if mode in mark.args or mode.spec.variant_of in mark.args]
    else:
        kinds = ("all", "parity") if uses_parity(item) else ("all",)
        wanted = [mode for mode in Mode if mode.spec.tests in kinds]
    if item.get_closest_marker("static"):
        wanted.append(Mode.STATIC)
    asked = current_job().modes
    modes = [mode for mode in asked if mode in wanted]
    # Asked for eager alone, a test has to run to show whether it converts.
    may_be_eager = not uses_parity(item) and asked == [Mode.EAGER]
    return modes or ([Mode.EAGER] if may_be_eager else [])


def modes_to_run(item: pytest.Item) -> list[Mode]:
    """Those of a test's modes whose cells `--resume` does not keep."""
    return [mode for mode in modes_of(item) if mode not in current_job().kept.get(item.nodeid, ())]


def pytest_ignore_collect(collection_path: Path) -> bool | None:
    return upstream.replaces(collection_path) or None


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(
    collector: pytest.Collector,
) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
    # Not in `pytest_collection`, which `--fixtures` goes round.
    if COLLECTED not in collector.config.stash:
        upstream.install()
        collector.config.stash[COLLECTED] = Collected()
    collected = collector.config.stash[COLLECTED]
    if not isinstance(collector, pytest.Module):
        before = collected.settings
        report = yield
        if isinstance(collector, pytest.Directory):
            # A conftest.py speaks for all the tests below it.
            collected.settings = Settings() if (collector.path / "conftest.py").exists() else before
    else:
        loaded = set(sys.modules)
        try:
            report = yield
        except SystemExit as error:
            report = pytest.CollectReport(collector.nodeid, "failed", summarize(error), [])
        patches = collected.functions.unpatch()
        collected.imports[collector.path] = Settings(), patches
        collected.settings.restore()
        _forget_patchers(patches, loaded, collector.path)
    if report.failed:
        last = str(report.longrepr).strip().splitlines()[-1].removeprefix("E ").strip()
        collected.errors[collector.nodeid] = Status.MISSING, f"cannot be collected: {last}"
    elif report.skipped and isinstance(report.longrepr, tuple):
        collected.errors[collector.nodeid] = (
            Status.SKIPPED,
            report.longrepr[2].removeprefix("Skipped: "),
        )
    return report


def _forget_patchers(patches: list[Patch], loaded: set[str], test_file: Path) -> None:
    """A package whose patches were undone must be imported anew by the next file that wants it."""
    packages = {str(getattr(value, "__module__", "")).partition(".")[0] for _, _, value in patches}
    for name in sys.modules.keys() - loaded:
        if name.partition(".")[0] in packages - {"paddle", "numpy", test_file.stem}:
            del sys.modules[name]


@pytest.hookimpl(wrapper=True)
def pytest_collection_modifyitems(
    session: pytest.Session, config: pytest.Config, items: list[pytest.Item]
) -> Generator[None, None, None]:
    job, collected = current_job(), config.stash[COLLECTED]
    items += [
        CaseItem.from_parent(session, name=case.row.partition("::")[2], nodeid=case.row, case=case)
        for case in job.cases
    ]
    everything = [item.nodeid for item in items]
    yield
    named = " ".join([*config.args, config.option.keyword])
    picked = [
        item
        for item in items
        if job.full or not item.get_closest_marker("full") or _is_named(item, named)
    ]
    kept = [item for item in picked if modes_of(item)]
    # Dealt out in order of id, neighbours of like cost go to different shards.
    part, parts = job.shard
    shards = {row: n % parts + 1 for n, row in enumerate(sorted(item.nodeid for item in kept))}
    items[:] = [item for item in kept if shards[item.nodeid] == part and modes_to_run(item)]
    if PIPES_VARIABLE not in os.environ:
        plan = _plan(config, collected, everything)
        plan["rows"] = {item.nodeid: [shards[item.nodeid], modes_of(item)] for item in kept}
        plan["inapplicable"] = [item.nodeid for item in picked if item.nodeid not in shards]
        plan["may_be_eager"] = [item.nodeid for item in picked if not uses_parity(item)]
        post(job.channel, Planned(plan | {"selected": len(items)}))


def _is_named(item: pytest.Item, named: str) -> bool:
    words = set("".join(c if c.isalnum() or c == "_" else " " for c in named).split())
    return item.path.stem in words or item.name.partition("[")[0] in words


def _plan(config: pytest.Config, collected: Collected, everything: list[str]) -> dict[str, Any]:
    root = Path(current_job().root)
    option = config.option
    narrowed = any("::" in arg for arg in config.args) or option.ignore or option.ignore_glob
    whole = root in (Path(arg).resolve() for arg in config.args)
    files = {row.partition("::")[0] for row in everything}
    return {
        "collected": everything,
        "files": [] if narrowed else sorted(files - collected.errors.keys()),
        "whole": whole and not narrowed and not collected.errors,
        "errors": collected.errors,
    }
