"""The hooks of a pytest process that runs tests: probe, warm up, and hand each row to `Rows`."""

import os
import sys
import time
from collections.abc import Generator, Iterator
from contextlib import contextmanager

import paddle
import pluggy
import pytest

from paddlegrid.parity.compat.caches import remove_converted_sources
from paddlegrid.parity.plugin import fixture  # noqa: F401 Otherwise each fork imports it.
from paddlegrid.parity.plugin.imports import own_files
from paddlegrid.parity.plugin.items import modes_of
from paddlegrid.parity.plugin.rows import Rows
from paddlegrid.parity.plugin.runner import ItemRunner
from paddlegrid.parity.sandbox.probe import probe
from paddlegrid.parity.sandbox.reset import Settings
from paddlegrid.parity.sandbox.serving import serve_as_spawned, settle
from paddlegrid.parity.sandbox.warm_up import warm_up
from paddlegrid.schema.events import Imported, Probed, Refused
from paddlegrid.schema.job import current_job
from paddlegrid.system.channel import post
from paddlegrid.system.children import PIPES_VARIABLE
from paddlegrid.system.warning_filters import warnings_not_raised

#: With fewer rows than this for each worker, warming up costs more than it saves.
WARM_FROM_ROWS = 8
ROWS = pytest.StashKey[Rows]()
REFUSED = pytest.StashKey[bool]()


@pytest.hookimpl(tryfirst=True)
def pytest_collection(session: pytest.Session) -> None:
    """No test runs in a process that is not what its column says."""
    job = current_job()
    with _for_our_own_code():
        found = probe(job)
    if isinstance(found, Probed):
        settings = session.config.inipath
        found.facts["pytest"] = pytest.__version__
        found.facts.update({"settings": str(settings)} if settings and settings.is_file() else {})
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
    protocol = _divide_protocol(session.config)
    if PIPES_VARIABLE in os.environ:
        settle()
        with warnings_not_raised():
            serve_as_spawned(ItemRunner(session, protocol))
    workers = int(os.environ.get("PYTEST_XDIST_WORKER_COUNT", 1))
    if job.isolation == "fork" and len(session.items) >= WARM_FROM_ROWS * workers:
        used = {mode for item in session.items for mode in modes_of(item)}
        with _for_our_own_code():
            warm_up((mode for mode in job.modes if mode in used), job.ir)
    post(job.channel, Imported(own_files()))
    session.config.stash[ROWS] = Rows(session, ItemRunner(session, protocol))


@contextmanager
def _for_our_own_code() -> Iterator[None]:
    """Sets aside the static mode and the warning filters that a project may have asked for."""
    settings = Settings()
    with warnings_not_raised():
        paddle.disable_static()
        yield
        settings.restore()


def _divide_protocol(config: pytest.Config) -> pluggy.HookCaller:
    """Returns the hook that runs a test, and leaves this process only the one that runs a row.

    What plugins do around a test, such as filtering warnings or setting an alarm, is for one cell.
    """
    plugins, name, worker = config.pluginmanager, "pytest_runtest_protocol", sys.modules[__name__]
    for_tests = plugins.subset_hook_caller(name, [worker, plugins.get_plugin("runner")])
    for_rows = plugins.subset_hook_caller(name, list(plugins.get_plugins() - {worker}))
    setattr(config.hook, name, for_rows)
    return for_tests


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_protocol(item: pytest.Item) -> bool:
    item.ihook.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
    start = time.perf_counter()
    with warnings_not_raised():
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
