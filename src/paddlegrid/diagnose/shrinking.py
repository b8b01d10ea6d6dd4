"""The one shrinker: makes a test's source smaller, for as long as it keeps its fault.

It is greedy. Each kind of edit is tried at every place, the boldest kinds first, and an edit stays
if `has_fault` still holds. The rounds go on until one changes nothing. So

    def subject(x, bias):                def subject(x, bias):
        y = fc(x) * 2            ->          x.add_(bias)
        y.add_(bias)                         return x
        return y

Every source that it returns has passed `has_fault`, which is never asked twice about one text, nor
about one that uses a name that it no longer defines.
"""

import ast
import builtins
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

from paddlegrid.diagnose.edits import EDITS, Edit
from paddlegrid.diagnose.lab import OutOfTimeError
from paddlegrid.system.source import Outline, bound_name


class Shrunk(NamedTuple):
    source: str
    #: False if the time ran out first.
    is_minimal: bool


def shrink(
    source: str, test: str, has_fault: Callable[[str], bool], edits: Sequence[Edit] = EDITS
) -> Shrunk:
    """`source` has the fault. Only what the function `test` needs is kept of it."""
    shrinker = _Shrinker(ast.unparse(ast.parse(source)), test, has_fault)
    with suppress(OutOfTimeError):
        # A list, since every kind has to have its turn in each round.
        while any([shrinker.apply(edit) for edit in edits]):  # noqa: C419
            pass
        return Shrunk(shrinker.best, True)
    return Shrunk(shrinker.best, False)


class _Shrinker:
    def __init__(self, source: str, test: str, has_fault: Callable[[str], bool]) -> None:
        self.best, self._test, self._has_fault = source, test, has_fault
        self._tried, self._undefined = {source}, _undefined_names(source)

    def apply(self, edit: Edit) -> bool:
        """Whether it got anywhere. After a success it goes on from the same position."""
        position, start = 0, self.best
        while True:
            tree = ast.parse(self.best)
            if position >= len(changes := list(edit(tree))):
                return self.best != start
            changes[position]()
            if not self._keeps(tree):
                position += 1

    def _keeps(self, tree: ast.Module) -> bool:
        try:
            outline = Outline(ast.unparse(tree))
            source = ast.unparse(ast.Module(outline.needed_by(self._test), []))
            compile(source, "candidate", "exec")
        except SyntaxError:
            return False
        if not source or source in self._tried or _undefined_names(source) - self._undefined:
            return False
        self._tried.add(source)
        if found := self._has_fault(source):
            self.best = source
        return found


def _undefined_names(source: str) -> set[str]:
    read, bound = set[str](), set(vars(builtins))
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Name):
            (read if isinstance(node.ctx, ast.Load) else bound).add(node.id)
        elif isinstance(node, ast.arg):
            bound.add(node.arg)
        elif isinstance(node, ast.alias):
            bound.add(bound_name(node))
        elif isinstance(node, ast.FunctionDef | ast.ClassDef | ast.ExceptHandler):
            bound.add(node.name or "")
    return read - bound
