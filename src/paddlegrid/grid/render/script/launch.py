"""Finds a row's test in its code, and writes the lines that run it with no pytest."""

import ast
import re
from collections.abc import Iterator

from paddlegrid.grid.render.script.errors import NotAloneError
from paddlegrid.grid.render.script.excerpt import Excerpt, double_quoted, elements, unparse
from paddlegrid.grid.render.script.names import (
    FUNCTIONS,
    Names,
    bound_names,
    outer_names,
    parameters,
)
from paddlegrid.grid.render.script.pytest_free import is_mark
from paddlegrid.schema.recipes import Recipe

_FIXTURES = {
    "parity": "None",
    "tmp_path": "Path(tempfile.mkdtemp())",
    "capfd": "Captured()",
    "capsys": "Captured()",
}
_SET_UP = re.compile(r"(setUp|tearDown|setup_|teardown_|__|run$|debug$|assert[A-Z]).*")


class Launch:
    """Reads the marks, so it has to be made before they are stripped."""

    def __init__(self, excerpt: Excerpt, recipe: Recipe) -> None:
        self._excerpt, self._recipe = excerpt, recipe
        *outer, name = recipe.test
        body, self._classes = excerpt.statements, list[ast.ClassDef]()
        for part in outer:
            found = [s for s in body if isinstance(s, ast.ClassDef) and s.name == part]
            self._classes = list(self._with_bases(found[-1])) if found else []
            body = [statement for one in reversed(self._classes) for statement in one.body]
        self._members = {s.name: s for s in body if isinstance(s, ast.FunctionDef)}
        if name not in self._members:
            raise NotAloneError("it is no plain function, or the report lacks its source")
        self.test = self._members[name]
        plain = {s.name: s for s in excerpt.statements if isinstance(s, ast.FunctionDef)}
        self._fixtures = {
            name: function
            for name, function in (plain | self._members).items()
            if self._fixture_mark(function)
        }
        self._autouse = [
            name
            for name, function in self._fixtures.items()
            if "autouse=True" in self._fixture_mark(function)
        ]
        self._values = {name: self._parameter(name) for name in recipe.parameters}
        self._set_up = [name for name in self._members if outer and _SET_UP.fullmatch(name)]

    def is_flat(self, *more: ast.AST) -> bool:
        """Whether the test's body, with more code in it, means the same at the top level."""
        test, excerpt = self.test, self._excerpt
        own = bound_names(*test.body) | set(parameters(test))
        if test.decorator_list or self._set_up or self._autouse or self._recipe.is_unittest:
            return False
        if (
            self._classes
            and parameters(test)[:1]
            and parameters(test)[0] in outer_names(*test.body, *more)
        ):
            return False
        for node in (node for part in (*test.body, *more) for node in ast.walk(part)):
            if isinstance(node, ast.Lambda):
                if outer_names(node) & own:
                    return False
            elif isinstance(node, FUNCTIONS | ast.ClassDef | ast.Return | ast.Global):
                return False
        others = (s for s in excerpt.statements if s is not test and s not in self._classes)
        return not own & outer_names(*others)

    def lines(self, names: Names, *, flat: bool) -> list[str]:
        """What goes at the end of the script."""
        test, lines = self.test, list[str]()
        if self._excerpt.definition("setUpModule") and not self._recipe.is_unittest:
            lines.append("setUpModule()")
        if not flat:
            self._drop_unused_methods()
        if self._recipe.is_unittest:
            case = f'{".".join(self._recipe.test[:-1])}("{test.name}")'
            return [f"unittest.TestSuite([{case}]).debug()"]
        owner = ""
        if self._classes and not flat:
            owner, kind = f"{names['test']}.", ".".join(self._recipe.test[:-1])
            if method := self._members.get("setup_class"):
                # With no `@classmethod`, pytest passes the class itself.
                lines.append(f"{kind}.setup_class({'' if method.decorator_list else kind})")
            lines.append(f"{owner[:-1]} = {kind}()")
            if method := self._members.get("setup_method"):
                takes_test = len(parameters(method)) > 1
                lines.append(f"{owner}setup_method({owner + test.name if takes_test else ''})")
        made: dict[str, str] = {}
        for name in self._autouse:
            # One that needs pytest's own fixtures is left out.
            if self._can_make(name):
                self._value(name, owner, names, made, lines)
        used = outer_names(*test.body)
        wanted = [name for name in self._wanted(test) if name in used or not self._is_idle(name)]
        values = {name: self._value(name, owner, names, made, lines) for name in wanted}
        if flat:
            lines += [f"{name} = {value}" for name, value in values.items() if name != value]
            return lines + [unparse(s) for s in test.body if not _is_docstring(s)]
        dropped = set(self._wanted(test)) - set(wanted)
        test.args.args = [argument for argument in test.args.args if argument.arg not in dropped]
        self._excerpt.edit(test)
        given = ", ".join(f"{name}={value}" for name, value in values.items())
        return [*lines, f"{owner}{test.name}({given})"]

    def _is_idle(self, name: str) -> bool:
        """Whether asking for a fixture or a parameter has no effect by itself."""
        return name in self._values or (name in _FIXTURES and name not in self._fixtures)

    def _wanted(self, function: ast.FunctionDef) -> list[str]:
        given = function.args.args[: len(function.args.args) - len(function.args.defaults)]
        is_static = any(getattr(d, "id", "") == "staticmethod" for d in function.decorator_list)
        has_self = bool(self._classes) and function in self._members.values() and not is_static
        return [argument.arg for argument in given[has_self:]]

    def _can_make(self, name: str, depth: int = 0) -> bool:
        if name in self._fixtures and name not in self._values:
            needs = self._wanted(self._fixtures[name])
            return depth < 10 and all(self._can_make(one, depth + 1) for one in needs)
        return bool(self._values.get(name, name in _FIXTURES))

    def _value(
        self, name: str, owner: str, names: Names, made: dict[str, str], lines: list[str]
    ) -> str:
        """The code of a parameter or a fixture. Adds to `lines` what has to run before it."""
        if not self._can_make(name):
            lack = "the parameter" if name in self._values else "the fixture"
            raise NotAloneError(f"it needs {lack} {name}, which only pytest can give it")
        if name in self._values:
            return self._values[name]
        if name not in self._fixtures:
            return _FIXTURES[name]
        if name not in made:
            function = self._fixtures[name]
            given = [self._value(one, owner, names, made, lines) for one in self._wanted(function)]
            is_method = bool(self._classes) and function in self._members.values()
            call = f"{owner if is_method else ''}{name}({', '.join(given)})"
            if any(isinstance(node, ast.Yield) for node in ast.walk(function)):
                # The fixture ends when nothing holds it.
                lines.append(f"{names[f'{name}_fixture']} = {call}")
                call = f"next({names[f'{name}_fixture']})"
            made[name] = names[f"{name}_value"]
            lines.append(f"{made[name]} = {call}")
        return made[name]

    def _fixture_mark(self, function: ast.FunctionDef) -> str:
        marks = (ast.unparse(d) for d in function.decorator_list if is_mark(self._excerpt, d))
        return next((mark for mark in marks if re.match(r"(\w+\.)?fixture\b", mark)), "")

    def _parameter(self, name: str) -> str:
        """Its literal, or else the test's own expression. Empty if it has neither."""
        given = self._recipe.parameters[name]
        if given.code or given.index < 0:
            return double_quoted(given.code)
        for marks in [self.test.decorator_list, *(one.decorator_list for one in self._classes)]:
            for mark in map(self._resolved, marks):
                if not isinstance(mark, ast.Call) or len(mark.args) < 2:
                    continue
                listed = re.findall(r"\w+", ast.unparse(mark.args[0]))
                if "parametrize" in ast.unparse(mark.func) and name in listed:
                    return self._item(mark.args[1], given.index, listed.index(name), len(listed))
        return ""

    def _item(self, rows: ast.expr, index: int, column: int, columns: int) -> str:
        listed = elements(self._resolved(rows))
        if listed is None:
            return f"list({unparse(rows)})[{index}]" + (f"[{column}]" if columns > 1 else "")
        row = listed[index]
        if isinstance(row, ast.Call) and is_mark(self._excerpt, row):
            return unparse(row.args[column])
        if columns == 1:
            return unparse(row)
        parts = elements(row)
        return f"({unparse(row)})[{column}]" if parts is None else unparse(parts[column])

    def _resolved(self, node: ast.expr) -> ast.expr:
        found = self._excerpt.outline.defining.get(getattr(node, "id", ""), [])
        return found[0].value if len(set(found)) == 1 and isinstance(found[0], ast.Assign) else node

    def _with_bases(self, kind: ast.ClassDef) -> Iterator[ast.ClassDef]:
        yield kind
        for base in kind.bases:
            earlier = self._excerpt.outline.defining.get(getattr(base, "id", ""), ())
            found = [s for s in earlier if isinstance(s, ast.ClassDef) and s.lineno < kind.lineno]
            if found:
                yield from self._with_bases(found[-1])

    def _drop_unused_methods(self) -> None:
        if not self._classes:
            return
        methods = [s for one in self._classes for s in one.body if isinstance(s, ast.FunctionDef)]
        others = [s for one in self._classes for s in one.body if s not in methods]
        others += [s for s in self._excerpt.statements if s not in self._classes]
        pending: list[ast.stmt] = others
        words = {self.test.name, *self._set_up, *self._fixtures}
        while pending:
            for node in (node for statement in pending for node in ast.walk(statement)):
                named = (getattr(node, field, None) for field in ("attr", "id", "value"))
                words.update(word for word in named if isinstance(word, str))
            pending = [method for method in methods if method.name in words]
            methods = [method for method in methods if method.name not in words]
        for kind in self._classes:
            if any(statement in methods for statement in kind.body):
                kind.body = [s for s in kind.body if s not in methods] or [ast.Pass()]
                self._excerpt.edit(kind)


def _is_docstring(statement: ast.stmt) -> bool:
    is_constant = isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
    return is_constant or isinstance(statement, ast.Pass)
