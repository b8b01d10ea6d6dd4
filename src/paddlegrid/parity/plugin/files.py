"""A pytest plugin: imports the test files, each apart from the next, and notes those that fail."""

import faulthandler
import sys
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import msgspec
import pytest

from paddlegrid.parity.compat.errors import raised_in_conversion
from paddlegrid.parity.compat.settings import seed_everything
from paddlegrid.parity.engine.errors import failure_of
from paddlegrid.parity.plugin import upstream
from paddlegrid.parity.plugin.items import row_of_file
from paddlegrid.parity.plugin.outcomes import lacks_package
from paddlegrid.parity.sandbox.reset import Functions, Patch, Settings
from paddlegrid.schema.events import Importing
from paddlegrid.schema.job import current_job
from paddlegrid.schema.modes import Mode
from paddlegrid.schema.results import Failure, Frame, Stage, Status
from paddlegrid.schema.rows import depends_on
from paddlegrid.system.channel import post


@dataclass
class Files:
    """What is known of the test files."""

    settings: Settings = field(default_factory=Settings)
    functions: Functions = field(default_factory=Functions)
    #: What importing each file did to the process. It is done again for that file's tests only.
    imports: dict[Path, tuple[Settings, list[Patch]]] = field(default_factory=dict)
    #: By their rows: the files that were reached, those that rule themselves out, and the broken.
    tried: set[str] = field(default_factory=set)
    skipped: dict[str, str] = field(default_factory=dict)
    broken: dict[str, tuple[Mode, Failure]] = field(default_factory=dict)

    def accounts_for(self, argument: str) -> bool:
        """Whether a path or a test is behind a file that already has a row."""
        row = row_of_file(Path(argument.partition("::")[0]))
        behind = (f"{row}::", f"{row}/")
        return any(depends_on(x, file) for file in (*self.broken, *self.skipped) for x in behind)


FILES = pytest.StashKey[Files]()


def pytest_ignore_collect(collection_path: Path) -> bool | None:
    return upstream.replaces(collection_path) or None


@pytest.hookimpl(wrapper=True, specname="pytest_make_collect_report")
def pytest_note_the_file(
    collector: pytest.Collector,
) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
    # Not in `pytest_collection`, which `--fixtures` goes round.
    if FILES not in collector.config.stash:
        collector.config.stash[FILES] = Files()
    files, path = collector.config.stash[FILES], collector.path
    is_folder = isinstance(collector, pytest.Directory | pytest.Session)
    row = row_of_file(path / "conftest.py" if is_folder else path)
    try:
        if isinstance(collector, pytest.Module):
            with _apart(files, path), _watched(row):
                report = yield
        else:
            report = yield
    except SystemExit as error:
        files.broken[row] = _broken(collector, error)
        return pytest.CollectReport(collector.nodeid, "failed", "it exits", [])
    if not is_folder or (path / "conftest.py").exists():
        files.tried.add(row)
        if isinstance(collector, pytest.Directory):
            # A conftest.py speaks for all the tests below it.
            files.settings = Settings()
    if isinstance(collector, pytest.Session):
        # pytest would give up the whole run over a path that it was given and cannot reach.
        collector._notfound[:] = [x for x in collector._notfound if not files.accounts_for(x[0])]
    call = getattr(report, "call", None)
    if report.failed and call:
        files.broken.setdefault(row, _broken(collector, call.excinfo.value))
    elif report.skipped and isinstance(report.longrepr, tuple):
        files.skipped[row] = report.longrepr[2].removeprefix("Skipped: ")
    return report


@pytest.hookimpl(tryfirst=True)
def pytest_make_collect_report(collector: pytest.Collector) -> pytest.CollectReport | None:
    """Leaves out a file whose import has ended an earlier try of this run."""
    row = row_of_file(collector.path)
    if not (failure := current_job().fatal_imports.get(row)):
        return None
    collector.config.stash[FILES].broken[row] = Mode.EAGER, failure
    return pytest.CollectReport(collector.nodeid, "failed", failure.problem, [])


@contextmanager
def _watched(row: str) -> Iterator[None]:
    """Lets the session tell which import has crashed, or was ended here for hanging."""
    job = current_job()
    post(job.channel, Importing(row))
    faulthandler.dump_traceback_later(job.import_limit, exit=True, file=2)
    try:
        yield
    finally:
        faulthandler.cancel_dump_traceback_later()
        post(job.channel, Importing(row, is_over=True))


@contextmanager
def _apart(files: Files, file: Path) -> Iterator[None]:
    """Keeps what an import does to the process, and undoes it."""
    loaded = set(sys.modules)
    # What a file draws as it is imported must be the same in every release.
    seed_everything()
    try:
        yield
    finally:
        patches = files.functions.unpatch()
        # pytest may come to a file again, for its doctests. It is imported only once.
        files.imports.setdefault(file, (Settings(), patches))
        files.settings.restore()
        _forget_patchers(patches, loaded, file)


def _forget_patchers(patches: list[Patch], loaded: set[str], test_file: Path) -> None:
    """A package whose patches were undone must be imported anew by the next file that wants it."""
    packages = {str(getattr(value, "__module__", "")).partition(".")[0] for _, _, value in patches}
    for name in sys.modules.keys() - loaded:
        if name.partition(".")[0] in packages - {"paddle", "numpy", test_file.stem}:
            del sys.modules[name]


def _broken(collector: pytest.Collector, error: BaseException) -> tuple[Mode, Failure]:
    """Only a file that converts as it is imported can have a mode to blame."""
    if type(error).__module__.startswith("_pytest"):
        error = error.__cause__ or error
    is_imported = getattr(collector, "_obj", None) is not None
    problem = f"the file cannot be {'collected' if is_imported else 'imported'}:"
    failure = failure_of(error, Status.ERROR, Stage.TEST, problem, remarks=lacks_package(error))
    if isinstance(error, SyntaxError) and error.filename and error.lineno:
        failure = msgspec.structs.replace(
            failure,
            error=f"{type(error).__name__}: {error.msg}",
            frame=Frame(error.filename, error.lineno, "<module>"),
            remarks=(f"in {Path(error.filename).name}, line {error.lineno}",),
        )
    return current_job().front if raised_in_conversion(error) else Mode.EAGER, failure
