"""A test's code as a tree that can be edited, and the text of what is left of it."""

import ast
import re
import sys
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

from paddlegrid.grid.render.script.errors import NotAloneError
from paddlegrid.grid.render.script.names import outer_names
from paddlegrid.system.source import Outline, bound_name

IMPORTS = ast.Import | ast.ImportFrom
#: The modules for which a session has its own. `fragments/supplies.jinja` has what scripts need.
STAND_INS = (
    "dygraph_to_static_utils",
    "dygraph_to_static_utils_new",
    "decorator_helper",
    "test_base",
)
_STRING = re.compile(r"""("(?:\\.|[^"\\\n])*")|'([^'"\\\n]*)'|'(?:\\.|[^'\\\n])*'""")


class Excerpt:
    """A top-level statement keeps its own text, comments included, unless it is edited."""

    def __init__(self, source: str) -> None:
        try:
            self.outline = Outline(source)
        except (SyntaxError, ValueError):
            raise NotAloneError("the report does not hold its whole source") from None
        self.source, self.statements = source, self.outline.statements
        self._edited: set[ast.stmt] = set()
        #: The module from which each imported name comes.
        self.origins = {
            bound_name(alias): _module(statement, alias)
            for statement in self.statements
            if isinstance(statement, IMPORTS)
            for alias in statement.names
        }

    def definition(self, name: str) -> ast.stmt | None:
        found = self.outline.defining.get(name, ())
        return next((s for s in reversed(found) if not isinstance(s, ast.Expr)), None)

    def edit(self, node: ast.stmt) -> None:
        """Says that a node has changed."""
        for statement in self.statements:
            if statement.lineno <= node.lineno <= (statement.end_lineno or 0):
                self._edited.add(statement)

    def mentioning(self, pattern: str) -> list[ast.stmt]:
        """The statements whose text, as it was, has the pattern."""
        return [s for s in self.statements if re.search(pattern, self.outline.text(s))]

    def parts(self, ending: str, packages: Iterable[str]) -> tuple[list[str], str]:
        """The imports and the definitions that some code needs."""
        code = ast.parse(ending)
        names = outer_names(code)
        needed = [s for s in self._needed(names) if not isinstance(s, IMPORTS)]
        names |= outer_names(*needed)
        lacking = (n for n in names if n not in self.outline.defining or self._is_stood_in(n))
        supplied = _supplies().needed_by(*lacking)
        imports = [line for s in supplied if isinstance(s, IMPORTS) for line in _lines(s, None)]
        for statement in self.statements:
            if isinstance(statement, IMPORTS):
                kept = {
                    n for n in names if not (self._is_stood_in(n) and n in _supplies().defining)
                }
                imports += _lines(statement, kept | {"*", "annotations"})
        _require_plain([*ast.parse("\n".join(imports)).body, *needed, code], packages)
        texts = [(s, _supplies().text(s)) for s in supplied if not isinstance(s, IMPORTS)]
        texts += [(statement, self._text(statement)) for statement in needed]
        return sorted(set(imports), key=_import_order), _joined(texts)

    def _needed(self, names: set[str]) -> list[ast.stmt]:
        found: set[ast.stmt] = set()
        pending = list(names)
        while pending:
            for statement in self.outline.defining.get(pending.pop(), ()):
                if statement not in found and statement in self.statements:
                    found.add(statement)
                    pending += () if isinstance(statement, IMPORTS) else outer_names(statement)
        return [statement for statement in self.statements if statement in found]

    def _is_stood_in(self, name: str) -> bool:
        return self.origins.get(name, "").rpartition(".")[2] in STAND_INS

    def _text(self, statement: ast.stmt) -> str:
        last = self.outline.lines[(statement.end_lineno or 1) - 1].encode()
        shares_line = statement.col_offset or last[statement.end_col_offset :].lstrip()[:1] == b";"
        if statement in self._edited or shares_line:
            return unparse(statement)
        return self.outline.text(statement)


def unparse(node: ast.AST) -> str:
    return double_quoted(ast.unparse(node))


def double_quoted(code: str) -> str:
    """The same code with the usual quotes, wherever that surely changes nothing."""
    if "'" not in code or '"""' in code or "'''" in code or re.search(r"\b[fF][rR]?['\"]", code):
        return code
    return _STRING.sub(lambda m: m[0] if m[2] is None else f'"{m[2]}"', code)


def elements(node: ast.expr) -> list[ast.expr] | None:
    """The items of a list or a tuple that is written out."""
    if isinstance(node, ast.List | ast.Tuple):
        return None if any(isinstance(part, ast.Starred) for part in node.elts) else node.elts
    return None


@cache
def _supplies() -> Outline:
    return Outline((Path(__file__).with_name("fragments") / "supplies.jinja").read_text("utf-8"))


def _module(statement: IMPORTS, alias: ast.alias) -> str:
    if isinstance(statement, ast.Import):
        return alias.name
    return "." * statement.level + (statement.module or "")


def _lines(statement: IMPORTS, names: set[str] | None) -> Iterator[str]:
    aliases = [alias for alias in statement.names if names is None or bound_name(alias) in names]
    if isinstance(statement, ast.Import):
        yield from (ast.unparse(ast.Import([alias])) for alias in aliases)
    elif aliases:
        yield ast.unparse(ast.ImportFrom(statement.module, aliases, statement.level))


def _import_order(line: str) -> tuple[bool, bool, bool, str]:
    package = line.split()[1].partition(".")[0]
    return package != "__future__", package not in sys.stdlib_module_names, line[0] == "f", line


def _require_plain(nodes: list[ast.AST], packages: Iterable[str]) -> None:
    allowed = {"numpy", "paddle", *packages}
    for node in (part for root in nodes for part in ast.walk(root)):
        if isinstance(node, IMPORTS):
            for alias in node.names:
                package = _module(node, alias).partition(".")[0]
                if package == "pytest":
                    raise NotAloneError("it uses more of pytest than marks, `raises` and `skip`")
                if package not in allowed and package not in sys.stdlib_module_names:
                    raise NotAloneError(f"it imports {package or 'from its own package'}")
        elif isinstance(node, ast.Attribute) and getattr(node.value, "id", "") == "parity":
            raise NotAloneError("it uses more of the `parity` fixture than a comparison of calls")


def _joined(texts: list[tuple[ast.stmt, str]]) -> str:
    """Two blank lines stand around a function or a class, and none between other statements."""
    pieces, was_long = [], False
    for statement, text in texts:
        is_long = isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef)
        pieces += ["\n\n\n" if is_long or was_long else "\n", text]
        was_long = is_long
    return "".join(pieces[1:])
