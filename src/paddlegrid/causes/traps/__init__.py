"""Finds the causes of the catalogue that can be told from source, with no Paddle and no run.

A trap is a place in converted code that fits a cause's pattern. `converted` chooses the functions,
`kinds` says which of their values are tensors, and `patterns` has one test for each cause.

Nothing here recurses on the tree, since a chain of operators or of `elif` can be very deep.
"""

import ast
from collections.abc import Iterable, Iterator
from functools import lru_cache

from paddlegrid.causes.traps.body import Body
from paddlegrid.causes.traps.converted import converted_bodies, every_body
from paddlegrid.causes.traps.definitions import Definitions
from paddlegrid.causes.traps.patterns import PATTERNS, patterns_for
from paddlegrid.causes.traps.pieces import parse_pieces

__all__ = ["PATTERNS", "causes_in_code", "traps_in"]


def traps_in(tree: ast.Module) -> Iterator[tuple[str, ast.AST]]:
    """The id and the node of each trap in the code that would be converted.

    They come in order of lines, and a cause comes once for a line.
    """
    first_on_line: dict[tuple[int, str], ast.AST] = {}
    for cause, node in _traps(converted_bodies(Definitions(tree))):
        first_on_line.setdefault((node.lineno, cause), node)
    for line, cause in sorted(first_on_line):
        yield cause, first_on_line[line, cause]


@lru_cache(maxsize=8)
def causes_in_code(text: str) -> frozenset[str]:
    """The ids of the traps in a piece of code, all of which is taken to be converted.

    It may be indented or cut short, and may stand among other text.
    """
    return frozenset(cause for cause, _ in _traps(every_body(Definitions(parse_pieces(text)))))


def _traps(bodies: Iterable[Body]) -> Iterator[tuple[str, ast.stmt | ast.expr]]:
    for body in bodies:
        for node in body.nodes:
            for pattern in patterns_for(node):
                if isinstance(node, ast.stmt | ast.expr) and pattern.fits(node, body):
                    yield pattern.cause, node
