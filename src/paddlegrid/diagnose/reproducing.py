"""Makes a small test of a stretch, with none of the user's weights."""

import ast

from paddlegrid.diagnose.faults import Fault
from paddlegrid.diagnose.lab import Place
from paddlegrid.diagnose.shrinking import shrink
from paddlegrid.schema.cases import Lift, SourceTest, Stretch
from paddlegrid.schema.modes import Mode


class NoTestError(Exception):
    """Says why there is none."""


def small_test(fault: Fault, stretch: Stretch) -> str:
    """The source of a `SourceTest` that has the fault. Raises `NoTestError` or `OutOfTimeError`."""
    place = Place((fault.reference or fault.place).environment, Mode.EAGER)
    tried = set()
    for lift in (Lift(stretch), Lift(stretch, seed=1), Lift(stretch, with_arguments=True)):
        if (source := fault.lab.run(lift, place).answer) is None:
            raise NoTestError("the guilty lines use an object that cannot be written as code")
        if source not in tried and fault.is_in(test := SourceTest(source)):
            shrunk = shrink(source, test.name, lambda text: fault.is_in(SourceTest(text)))
            # Until it is done, it may hold functions of the user's that have no part in the fault.
            if not shrunk.is_minimal and _has_copies(shrunk.source):
                raise NoTestError("the time ran out before the rest of your code was out of it")
            return shrunk.source
        tried.add(source)
    raise NoTestError("the guilty lines do not fail with random weights and inputs")


def _has_copies(source: str) -> bool:
    nodes = ast.parse(source).body
    names = {node.name for node in nodes if isinstance(node, ast.FunctionDef | ast.ClassDef)}
    return bool(names - {"filled", "subject", "test_case"})
