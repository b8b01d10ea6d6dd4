"""What a collected test says of itself: its row, its marks and its modes."""

import os
import re
from pathlib import Path
from types import CodeType
from typing import Any

import pytest

from paddlegrid.schema.cases import ModelCase
from paddlegrid.schema.job import current_job
from paddlegrid.schema.marks import MARKS
from paddlegrid.schema.modes import Mode, modes_named
from paddlegrid.system.source import names_in

_ROW = pytest.StashKey[str]()


class CaseItem(pytest.Item):
    """A row that is a plain value and no test function. Only a sandbox runs it."""

    def __init__(self, *, case: ModelCase, **details: Any) -> None:
        super().__init__(**details)
        self.case, self.stash[_ROW] = case, case.row

    def runtest(self) -> None:
        raise NotImplementedError


def row_of(item: pytest.Item) -> str:
    """pytest's ids start from the project's rootdir, and plugins may change them later."""
    if _ROW not in item.stash:
        item.stash[_ROW] = f"{row_of_file(item.path)}::{item.nodeid.partition('::')[2]}"
    return item.stash[_ROW]


def row_of_file(file: Path) -> str:
    return os.path.relpath(file, current_job().root)


def uses_parity(item: pytest.Item) -> bool:
    """Whether it has our fixture, and no other of that name, or calls `assert_parity` itself."""
    if not isinstance(item, pytest.Function):
        return isinstance(item, CaseItem)
    fixtures = item._fixtureinfo.name2fixturedefs.get("parity", ())
    if any(fixture.func.__module__ == "paddlegrid.pytest_plugin" for fixture in fixtures):
        return True
    code = getattr(item.function, "__code__", None)
    return isinstance(code, CodeType) and "assert_parity" in names_in(code)


def our_mark(item: pytest.Item, name: str) -> pytest.Mark | None:
    """A project may register a mark of the same name. That is its own, except beside `parity`."""
    if (mark := item.get_closest_marker(name)) and not uses_parity(item):
        theirs = (line for line in item.config.getini("markers") if line not in MARKS)
        if any(re.match(rf"\s*{name}\b", line) for line in theirs):
            return None
    return mark


def lacks_gpu(item: pytest.Item, device: str) -> bool:
    return device != "gpu" and bool(our_mark(item, "gpu"))


def marked_modes(item: pytest.Item) -> list[Mode]:
    """The modes that suit a test, whichever of them are run."""
    if isinstance(item, CaseItem):
        return item.case.modes
    if mark := our_mark(item, "modes"):
        try:
            named = modes_named(mark.args)
        except ValueError as error:
            raise pytest.UsageError(f"{item.nodeid}: {error}") from None
        wanted = [mode for mode in Mode if mode in named or mode.spec.variant_of in named]
    else:
        kinds = ("all", "parity") if uses_parity(item) else ("all",)
        wanted = [mode for mode in Mode if mode.spec.tests in kinds]
    wanted += [Mode.STATIC] if our_mark(item, "static") else []
    # A test that only builds a Program does nothing in eager.
    is_static = wanted == [Mode.STATIC] and not uses_parity(item)
    is_traced = not is_static and (mark is None or mark.kwargs.get("eager", True))
    return list(dict.fromkeys([*wanted, *([Mode.EAGER] if is_traced else [])]))


def asks_for_eager(item: pytest.Item) -> bool:
    """Whether its outcome in eager is a cell by itself. Any other row runs there for its trace."""
    if isinstance(item, CaseItem):
        return True
    mark = our_mark(item, "modes")
    return mark is not None and Mode.EAGER in modes_named(mark.args)


def modes_of(item: pytest.Item) -> list[Mode]:
    """The modes of this run in which a test has a cell."""
    marked = marked_modes(item)
    return [mode for mode in current_job().modes if mode in marked]


def modes_to_run(item: pytest.Item) -> list[Mode]:
    """Those of a test's modes whose cells `--resume` does not keep."""
    return [mode for mode in modes_of(item) if mode not in current_job().kept.get(row_of(item), ())]
