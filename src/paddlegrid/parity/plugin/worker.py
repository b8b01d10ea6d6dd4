"""The hooks of a pytest process that runs tests: probe, warm up, and hand each row to `Rows`."""

import os
import time
from collections.abc import Generator

import pytest

from paddlegrid.parity.compat.caches import remove_converted_sources
from paddlegrid.parity.plugin.cell import RAISED
from paddlegrid.parity.plugin.collection import modes_of
from paddlegrid.parity.plugin.imports import own_files
from paddlegrid.parity.plugin.rows import Rows
from paddlegrid.parity.plugin.runner import ItemRunner
from paddlegrid.parity.sandbox.probe import probe
from paddlegrid.parity.sandbox.serving import serve_as_spawned, settle
from paddlegrid.parity.sandbox.warm_up import warm_up
from paddlegrid.schema.events import Imported, Refused
from paddlegrid.schema.job import current_job
from paddlegrid.system.channel import post
from paddlegrid.system.children import PIPES_VARIABLE

#: With fewer rows than this for each worker, warming up costs more than it saves.
WARM_FROM_ROWS = 8
ROWS = pytest.StashKey[Rows]()
REFUSED = pytest.StashKey[bool]()


@pytest.hookimpl(tryfirst=True)
def pytest_collection(session: pytest.Session) -> None:
    """No test runs in a process that is not what its column says."""
    job = current_job()
    found = probe(job)
    if PIPES_VARIABLE not in os.environ:
        post(job.channel, found)
    if isinstance(found, Refused):
        session.config.stash[REFUSED] = True


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_collection_modifyitems(
    config: pytest.Config, items: list[pytest.Item]
) -> Generator[None, None, None]:
    yield
    # The plan is written by now, so the grid can say of each row why it did not run.
    if REFUSED in config.stash:
        items.clear()


@pytest.hookimpl(tryfirst=True)
def pytest_collection_finish(session: pytest.Session) -> None:
    job = current_job()
    if session.config.option.collectonly:
        return
    if PIPES_VARIABLE in os.environ:
        settle()
        serve_as_spawned(ItemRunner(session))
    workers = int(os.environ.get("PYTEST_XDIST_WORKER_COUNT", 1))
    if job.isolation == "fork" and len(session.items) >= WARM_FROM_ROWS * workers:
        used = {mode for item in session.items for mode in modes_of(item)}
        warm_up((mode for mode in job.modes if mode in used), job.ir)
    post(job.channel, Imported(own_files()))
    session.config.stash[ROWS] = Rows(session, ItemRunner(session))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(
    item: pytest.Item, call: pytest.CallInfo[None]
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    # unittest's failures reach `call` only inside this hook.
    report = yield
    if call.excinfo:
        item.config.stash[RAISED].append((call.when, call.excinfo.value))
    return report


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_protocol(item: pytest.Item) -> bool:
    item.ihook.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
    start = time.perf_counter()
    failed = item.config.stash[ROWS].run(item)
    seconds = time.perf_counter() - start
    for when in ("setup", "call", "teardown"):
        failure = ", ".join(failed) if when == "call" else ""
        report = pytest.TestReport(
            nodeid=item.nodeid,
            location=item.location,
            keywords={},
            outcome="failed" if failure else "passed",
            longrepr=failure or None,
            when=when,
            duration=seconds if when == "call" else 0,
        )
        item.ihook.pytest_runtest_logreport(report=report)
    item.ihook.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)
    return True


def pytest_sessionfinish(session: pytest.Session) -> None:
    if ROWS in session.config.stash:
        session.config.stash[ROWS].sandbox.close()
    remove_converted_sources(os.getpid())
