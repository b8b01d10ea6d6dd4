"""Makes a small test of a stretch, with none of the user's weights."""

import ast
import dataclasses
import time

from msgspec.structs import replace

from paddlegrid.diagnose.edits import EDITS, EDITS_KEEPING_SIZES
from paddlegrid.diagnose.faults import Fault
from paddlegrid.diagnose.shrinking import Shrunk, shrink
from paddlegrid.schema.cases import Lift, SourceTest, Stretch
from paddlegrid.schema.modes import Mode
from paddlegrid.schema.results import Kind
from paddlegrid.schema.workloads import Place

_EVERY_TEST = ("filled", "test_case")


class NoTestError(Exception):
    """Says why there is none."""


def small_test(fault: Fault, stretch: Stretch, *, is_narrow: bool) -> str:
    """The source of a `SourceTest` that has the fault. Raises `NoTestError` or `OutOfTimeError`.

    `is_narrow` says whether the stretch is only the guilty lines.
    """
    place = Place((fault.reference or fault.place).environment, Mode.EAGER)
    tried = set()
    for lift in (Lift(stretch), Lift(stretch, seed=1), Lift(stretch, seed=2)):
        if (source := fault.lab.run(lift, place).answer) is None:
            raise NoTestError("the guilty lines use an object that cannot be written as code")
        if source not in tried and (shrunk := shrunk_test(fault, SourceTest(source))):
            # Until it is done, it may hold code of the user's that has no part in the fault.
            if not shrunk.is_minimal and (not is_narrow or _has_copies(shrunk.source)):
                raise NoTestError("the time ran out before the rest of your code was out of it")
            return shrunk.source
        tried.add(source)
    raise NoTestError("the guilty lines do not fail with random weights and inputs")


def shrunk_test(fault: Fault, test: SourceTest) -> Shrunk | None:
    """`None` if the test does not have the fault."""
    start = time.monotonic()
    if not fault.is_in(test):
        return None
    if fault.failure.kind is Kind.TIMEOUT:
        # With smaller numbers, a hang may become a wait that is just too long.
        edits = EDITS_KEEPING_SIZES
        limit = fault.limit and fault.limit / 2
    else:
        # An edit can make a loop endless.
        edits, limit = EDITS, 2 + 3 * (time.monotonic() - start)
    quick = dataclasses.replace(fault, limit=limit)
    return shrink(
        test.source, test.name, lambda text: quick.is_in(replace(test, source=text)), edits
    )


def own_part(source: str) -> str:
    """Without the imports, and without what every such test has."""
    return "\n".join(
        ast.unparse(node)
        for node in ast.parse(source).body
        if not isinstance(node, ast.Import) and getattr(node, "name", "") not in _EVERY_TEST
    )


def _has_copies(source: str) -> bool:
    nodes = ast.parse(own_part(source)).body
    return sum(isinstance(node, ast.FunctionDef | ast.ClassDef) for node in nodes) > 1
