"""Which names a piece of code uses, and new names that are none of them."""

import ast
import builtins
import itertools
import keyword
import re
from collections.abc import Iterable

from paddlegrid.system.source import bound_name

FUNCTIONS = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
_DECLARATIONS = ast.Global | ast.Nonlocal
#: The numbers that a list starts with, but for the last of them.
_LEADING_NUMBERS = re.compile(r"\[(?:-?\d[\d.e+-]*, )+(?=-?\d)")


def parse_for_names(lines: list[str]) -> ast.Module:
    """The code's tree, with lists of numbers cut short: they are long, and name nothing."""
    return ast.parse(_LEADING_NUMBERS.sub("[", "\n".join(lines)))


def outer_names(*nodes: ast.AST) -> set[str]:
    """All that the code reads or sets in the scope around it, without its functions' locals."""
    return _names(nodes)[0]


def bound_names(*nodes: ast.AST) -> set[str]:
    """All that the code sets in the scope around it."""
    return _names(nodes)[1]


def _names(nodes: Iterable[ast.AST]) -> tuple[set[str], set[str]]:
    used, bound, declared = set[str](), set[str](), set[str]()
    pending = list(nodes)
    while pending:
        node = pending.pop()
        # Constants, attributes and calls are most nodes, and `iter_child_nodes` is slow.
        if isinstance(node, ast.Name):
            (used if isinstance(node.ctx, ast.Load) else bound).add(node.id)
        elif isinstance(node, ast.Constant):
            continue
        elif isinstance(node, ast.Attribute):
            pending.append(node.value)
        elif isinstance(node, ast.Call):
            pending += [node.func, *node.args, *node.keywords]
        elif isinstance(node, ast.alias):
            bound.add(bound_name(node))
        elif isinstance(node, _DECLARATIONS):
            declared.update(node.names)
        elif isinstance(node, ast.ClassDef):
            bound.add(node.name)
            inner, own = _names(node.body)
            used |= inner - (own - _read_names(node.body))
            pending += [*node.bases, *node.keywords, *node.decorator_list]
        elif isinstance(node, FUNCTIONS):
            inner, own = _names([node.body] if isinstance(node, ast.Lambda) else node.body)
            used |= inner - own - set(parameters(node))
            pending.append(node.args)
            if not isinstance(node, ast.Lambda):
                bound.add(node.name)
                pending += [*node.decorator_list, *filter(None, [node.returns])]
        else:
            pending.extend(ast.iter_child_nodes(node))
    return used | bound | declared, bound - declared


def _read_names(statements: list[ast.stmt]) -> set[str]:
    nodes = (node for statement in statements for node in ast.walk(statement))
    return {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Load)}


def parameters(function: FUNCTIONS) -> list[str]:
    given = function.args
    every = (*given.posonlyargs, *given.args, given.vararg, *given.kwonlyargs, given.kwarg)
    return [one.arg for one in every if one]


class Names:
    """`names["path"]` is `path`, or `path2` if the test has a `path` of its own."""

    def __init__(self, taken: Iterable[str]) -> None:
        self._taken = {*taken, *keyword.kwlist, *vars(builtins), "np", "paddle", "os"}
        self._given: dict[object, str] = {}

    def __getitem__(self, wanted: str) -> str:
        return self.of(wanted, wanted)

    def of(self, key: object, wanted: str) -> str:
        """The same name each time for one key."""
        if key not in self._given:
            numbered = (f"{wanted}{number}" for number in itertools.count(2))
            choices = itertools.chain([wanted], numbered)
            self._given[key] = next(name for name in choices if name not in self._taken)
            self._taken.add(self._given[key])
        return self._given[key]
