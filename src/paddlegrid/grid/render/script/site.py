"""The place where a test calls `parity`. The script's own lines take that place."""

import ast
import re
from collections.abc import Iterator

import msgspec

from paddlegrid.grid.render.script.errors import NotAloneError
from paddlegrid.grid.render.script.excerpt import Excerpt, elements, unparse
from paddlegrid.grid.render.script.names import (
    bound_names,
    outer_names,
    parameters,
    parse_for_names,
)
from paddlegrid.schema.recipes import Comparison
from paddlegrid.system.source import first_line

#: Stands for the script's own lines until the rest is text.
PLACEHOLDER = "__comparison__"
_CALLEES = ("parity", "assert_parity")
#: Their attributes say which methods a script needs, and whether it needs the fixture.
_OWNERS = ("self", "cls", "parity")
_SCOPES = ast.Lambda | ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp
_SWALLOWS = re.compile(r"suppress\(|[rR]aises\w*\(")


class InExpressionError(NotAloneError):
    """The call is in a lambda or a comprehension, where no lines can take its place."""

    def __init__(self) -> None:
        super().__init__("it calls `parity` inside an expression")


def through_a_function(source: str, comparison: Comparison) -> tuple[str, Comparison]:
    """The same test, with all of its comparisons made by one function."""
    source = re.sub(r"(?<![\w.])(?:\w+\.)?(?:assert_)?parity(?=\()", "compare_one", source)
    source += "\n\n\ndef compare_one(subject, *args, **options):\n"
    source += "    parity(subject, *args, **options)\n"
    return source, msgspec.structs.replace(comparison, function="compare_one", line=1)


class Site:
    """Cuts the call out, and gives the test's own expression for each thing that it passed.

    It counts lines from the first decorator, so it has to be made before the marks are stripped.
    """

    def __init__(self, excerpt: Excerpt, test: ast.FunctionDef, comparison: Comparison) -> None:
        found = dict(_functions(excerpt.statements, "")).get(comparison.function)
        if found is None:
            if comparison.function.endswith(">"):
                raise InExpressionError
            raise NotAloneError("it calls `parity` from code that the report lacks")
        self._function, self._excerpt = found, excerpt
        self._marker, self._dropped = ast.Expr(ast.Name(PLACEHOLDER, ast.Load())), set[str]()
        self._line, self._in_loop = first_line(found) + comparison.line, False
        found.body = self._cut(found.body, is_last=found is test)
        excerpt.edit(found)
        #: Whether the line runs once, and the test ends with it.
        self.is_direct = found is test and not self._in_loop
        self._keywords = {given.arg: given.value for given in self._call.keywords}
        self._arguments = self._call.args[1:]
        if "subject" in self._keywords:
            self.subject = self._keywords["subject"]
        elif self._call.args and not isinstance(self._call.args[0], ast.Starred):
            self.subject = self._call.args[0]
        else:
            whole = ast.Tuple(self._call.args)
            self.subject = ast.Subscript(whole, ast.Constant(0))
            self._arguments = [ast.Starred(ast.Subscript(whole, ast.Slice(ast.Constant(1))))]

    @property
    def callee(self) -> str:
        return _last_name(self._call.func) or "parity"

    def option(self, name: str) -> ast.expr:
        if name in self._keywords:
            return self._keywords[name]
        return ast.parse(f"({ast.unparse(self._keywords[None])}).get('{name}')", mode="eval").body

    def expected(self, call: int) -> ast.expr:
        """With `calls=`, `expected=` is a list."""
        expected = self.option("expected")
        if "calls" in self._keywords:
            return item(expected, call)
        if None in self._keywords:
            return ast.IfExp(self.option("calls"), item(expected, call), expected)
        return expected

    def calls(self) -> ast.expr:
        """The list of calls, also where the test gave the arguments of just one."""
        one = ast.List([ast.Tuple(self._arguments)])
        if "calls" in self._keywords:
            return self._keywords["calls"]
        return ast.BoolOp(ast.Or(), [self.option("calls"), one]) if None in self._keywords else one

    @property
    def passed(self) -> list[ast.expr]:
        return [*self._call.args, *self._keywords.values()]

    @property
    def has_set_up(self) -> bool:
        """Whether the function does more than make the call."""
        return any(
            s is not self._marker and not isinstance(getattr(s, "value", None), ast.Constant)
            for s in self._function.body
        )

    def names(self) -> set[str]:
        """Those that the script's own lines must leave alone."""
        own = outer_names(*self._function.body) | set(parameters(self._function))
        return own | (outer_names(*self.passed) - self._dropped)

    def uses(self, lines: list[str]) -> None:
        """Makes the placeholder use the names that its lines do, so that their definitions stay."""
        code = parse_for_names(lines)
        used: list[ast.expr] = [ast.Name(name, ast.Load()) for name in outer_names(code)]
        if any(owner in line for line in lines for owner in _OWNERS):
            used += [
                node
                for node in ast.walk(code)
                if isinstance(node, ast.Attribute) and getattr(node.value, "id", "") in _OWNERS
            ]
        self._marker.value = ast.Call(ast.Name(PLACEHOLDER, ast.Load()), used, [])

    def drop_unused(self, lines: list[str]) -> None:
        """Drops what only made the call's arguments."""
        function, fed = self._function, outer_names(self._call)
        used = outer_names(parse_for_names(lines))
        kept: list[ast.stmt] = []
        for statement in reversed(function.body):
            made = bound_names(statement)
            is_plain = isinstance(statement, ast.Assign) and all(
                isinstance(node, ast.Name | ast.Tuple | ast.Store)
                for target in statement.targets
                for node in ast.walk(target)
            )
            is_before = any(PLACEHOLDER in outer_names(later) for later in kept)
            if self.is_direct and is_before and is_plain and made <= fed and not made & used:
                fed |= outer_names(statement)
                self._dropped |= made - outer_names(*kept)
            else:
                kept.insert(0, statement)
                used |= outer_names(statement)
        function.body = kept

    def _cut(self, body: list[ast.stmt], *, is_last: bool) -> list[ast.stmt]:
        """With `is_last`, also drops all that comes after the call."""
        for index, statement in enumerate(body):
            holds = statement.lineno <= self._line <= (statement.end_lineno or 0)
            if holds and (replaced := self._cut_from(statement, is_last=is_last)):
                after = [] if is_last and not self._in_loop else body[index + 1 :]
                return [*body[:index], *replaced, *after]
        raise NotAloneError("its call of `parity` is no statement of its own")

    def _cut_from(self, statement: ast.stmt, *, is_last: bool) -> list[ast.stmt] | None:
        parts = [statement, *getattr(statement, "handlers", ()), *getattr(statement, "cases", ())]
        blocks = [(p, f) for p in parts for f in ("body", "orelse", "finalbody") if hasattr(p, f)]
        if not blocks:
            calls = [node for node in ast.walk(statement) if isinstance(node, ast.Call)]
            named = [call for call in calls if _last_name(call.func) in _CALLEES]
            is_whole_line = statement.col_offset == _indent(self._excerpt, statement)
            if not (named or (calls and is_whole_line)):
                return None
            self._call = (named or calls)[0]
            scopes = (node for node in ast.walk(statement) if isinstance(node, _SCOPES))
            if any(self._call in ast.walk(scope) for scope in scopes):
                raise InExpressionError
            if getattr(self._call.func, "attr", "") in ("run", "run_source", "replay"):
                raise NotAloneError("its calls are a value, and not written in the test")
            return [ast.copy_location(self._marker, statement)]
        self._in_loop |= isinstance(statement, ast.For | ast.While)
        for part, field in blocks:
            block = getattr(part, field)
            if block and block[0].lineno <= self._line <= block[-1].end_lineno:
                setattr(part, field, self._cut(block, is_last=is_last))
                return (
                    _unguarded(statement) if field == "body" and part is statement else [statement]
                )
        return None


def item(container: ast.expr, index: int) -> ast.expr:
    listed = elements(container)
    return ast.Subscript(container, ast.Constant(index)) if listed is None else listed[index]


def drop_comparisons(excerpt: Excerpt, callee: str = "parity", instead: str = "") -> None:
    """Takes out every call of `parity`, or puts the expression `instead` in its place."""

    def is_comparison(node: ast.AST) -> bool:
        return isinstance(node, ast.Call) and _last_name(node.func) in (*_CALLEES, callee)

    class Dropper(ast.NodeTransformer):
        def generic_visit(self, node: ast.AST) -> ast.AST:
            for field in ("body", "orelse", "finalbody"):
                if not instead and isinstance(block := getattr(node, field, None), list) and block:
                    kept = [
                        s for s in block if not (isinstance(s, ast.Expr) and is_comparison(s.value))
                    ]
                    setattr(node, field, kept or [ast.Pass()])
            return super().generic_visit(node)

        def visit_Call(self, node: ast.Call) -> ast.AST:
            if is_comparison(node):
                return ast.parse(instead or "None", mode="eval").body
            return self.generic_visit(node)

    for statement in excerpt.mentioning(rf"(parity|{re.escape(callee)})\s*\("):
        Dropper().visit(statement)
        excerpt.edit(statement)


def _unguarded(statement: ast.stmt) -> list[ast.stmt]:
    """`parity` raises nothing in a session, so what would catch the script's failure has to go."""
    if isinstance(statement, ast.Try):
        return statement.body
    if isinstance(statement, ast.With):
        statement.items = [one for one in statement.items if not _SWALLOWS.search(unparse(one))]
        return [statement] if statement.items else statement.body
    return [statement]


def _functions(body: list[ast.stmt], prefix: str) -> Iterator[tuple[str, ast.FunctionDef]]:
    for statement in body:
        if isinstance(statement, ast.FunctionDef):
            yield prefix + statement.name, statement
            yield from _functions(statement.body, f"{prefix}{statement.name}.<locals>.")
        elif isinstance(statement, ast.ClassDef):
            yield from _functions(statement.body, f"{prefix}{statement.name}.")
        else:
            for field in ("body", "orelse"):
                yield from _functions(getattr(statement, field, []), prefix)


def _last_name(node: ast.expr) -> str:
    return str(getattr(node, "attr", getattr(node, "id", "")))


def _indent(excerpt: Excerpt, statement: ast.stmt) -> int:
    line = excerpt.outline.lines[statement.lineno - 1]
    return len(line) - len(line.lstrip())
