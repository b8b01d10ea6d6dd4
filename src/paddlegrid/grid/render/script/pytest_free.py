"""Takes pytest, and the helpers of Paddle's tests, out of a test's code."""

import ast
import re

from paddlegrid.grid.render.script.excerpt import STAND_INS, Excerpt

_DEFINITIONS = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef
_CHECKERS = {
    ("raises", False): "assertRaises",
    ("raises", True): "assertRaisesRegex",
    ("warns", False): "assertWarns",
    ("warns", True): "assertWarnsRegex",
}
_ENDINGS = {
    "skip": "print({})\nraise SystemExit",
    "xfail": "print({})\nraise SystemExit",
    "fail": "raise AssertionError({})",
}


def is_mark(excerpt: Excerpt, decorator: ast.expr, depth: int = 0) -> bool:
    """Whether a decorator only speaks to pytest or to Paddle's helper, under any name."""
    while isinstance(decorator, ast.Call | ast.Attribute):
        decorator = decorator.func if isinstance(decorator, ast.Call) else decorator.value
    name = getattr(decorator, "id", "")
    if origin := excerpt.origins.get(name):
        is_guard = name.endswith("_guard")
        return origin == "pytest" or (origin.rpartition(".")[2] in STAND_INS and not is_guard)
    definition = excerpt.definition(name)
    is_alias = isinstance(definition, ast.Assign) and depth < 5
    return is_alias and is_mark(excerpt, definition.value, depth + 1)  # type: ignore[union-attr]


def strip_pytest(excerpt: Excerpt) -> None:
    for statement in excerpt.mentioning(
        r"@|pytest|\braises\b|\bwarns\b|skip\(|fail\(|\bto_\w+_test\b"
    ):
        stripper = _Stripper(excerpt)
        stripper.visit(statement)
        if stripper.has_changed:
            excerpt.edit(statement)


class _Stripper(ast.NodeTransformer):
    def __init__(self, excerpt: Excerpt) -> None:
        self._excerpt, self.has_changed = excerpt, False

    def generic_visit(self, node: ast.AST) -> ast.AST:
        if isinstance(node, _DEFINITIONS):
            kept = [one for one in node.decorator_list if not is_mark(self._excerpt, one)]
            body = [one for one in node.body if not _sets_marks(one)] or [ast.Pass()]
            if (kept, body) != (node.decorator_list, node.body):
                node.decorator_list, node.body, self.has_changed = kept, body, True
        return super().generic_visit(node)

    def visit_With(self, node: ast.With) -> ast.AST:
        for item in node.items:
            call = item.context_expr
            if isinstance(call, ast.Call) and not item.optional_vars and len(call.args) == 1:
                name = ast.unparse(call.func).rpartition(".")[2]
                match = [given.value for given in call.keywords if given.arg == "match"]
                checker = _CHECKERS.get((name, bool(match)))
                if checker and is_mark(self._excerpt, call):
                    call.func = ast.parse(f"unittest.TestCase().{checker}", mode="eval").body
                    call.args, call.keywords, self.has_changed = [*call.args, *match], [], True
        return self.generic_visit(node)

    def visit_Expr(self, node: ast.Expr) -> ast.AST | list[ast.stmt]:
        call = node.value
        name = ast.unparse(call.func).rpartition(".")[2] if isinstance(call, ast.Call) else ""
        if not (isinstance(call, ast.Call) and name in _ENDINGS and is_mark(self._excerpt, call)):
            return self.generic_visit(node)
        given = [*call.args, *(one.value for one in call.keywords if one.arg == "reason")]
        self.has_changed = True
        ending = ast.parse(_ENDINGS[name].format(", ".join(map(ast.unparse, given)))).body
        return [ast.copy_location(statement, node) for statement in ending]

    def visit_Call(self, node: ast.Call) -> ast.AST:
        """A wrapper such as `to_pir_test` switches nothing."""
        is_wrapper = re.fullmatch(r"to_\w+_test", getattr(node.func, "id", ""))
        if is_wrapper and len(node.args) == 1 and is_mark(self._excerpt, node):
            self.has_changed = True
            return self.visit(node.args[0])  # type: ignore[no-any-return]
        return self.generic_visit(node)


def _sets_marks(statement: ast.stmt) -> bool:
    targets = statement.targets if isinstance(statement, ast.Assign) else []
    return any(getattr(target, "id", "") == "pytestmark" for target in targets)
