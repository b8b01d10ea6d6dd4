"""Reads a module's statements in order, and keeps track of what each variable holds.

The top level is read first, since other modules ask what it exports. The body of a function is
read after the scope around it, as it sees names that are bound further down. Each branch starts
from the same variables, and what the branches bind is then joined:

    x = paddle.ones([2])    # surely a tensor
    if flag:
        x = load()
    x.round()               # likely a tensor

A loop is read once, so the time is linear. What holds in its first round is enough for a finding.
"""

import ast
from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path

from paddlegrid.causes.scan.expressions import ExpressionReader, last_name
from paddlegrid.causes.scan.headers import Function, HeaderReader
from paddlegrid.causes.scan.modules import Modules
from paddlegrid.causes.scan.scopes import Changes, Scope
from paddlegrid.causes.scan.uses import Guard, Manner, Use
from paddlegrid.causes.scan.values import (
    Api,
    Constant,
    Imported,
    Instance,
    Other,
    OwnModule,
    Value,
    is_tensor,
)
from paddlegrid.system.source import bound_name

_CATCHES_ALL = Guard.CATCHES_NAMES | Guard.CATCHES_ARGUMENTS
_CAUGHT = {
    **dict.fromkeys(("ImportError", "ModuleNotFoundError", "AttributeError"), _CATCHES_ALL),
    **dict.fromkeys(("Exception", "BaseException"), _CATCHES_ALL),
    "TypeError": Guard.CATCHES_ARGUMENTS,
}
_SHORT_LINES = 15


class ModuleReader(ExpressionReader):
    def __init__(self, file: Path, modules: Modules, on_use: Callable[[Use], None]) -> None:
        super().__init__(modules, on_use)
        self._file = file
        self._functions: deque[tuple[Function, Scope, Guard]] = deque()
        self._headers = HeaderReader(self)

    def read_top_level(self, tree: ast.Module) -> None:
        self._block(tree.body)

    def read_functions(self) -> None:
        while self._functions:
            function, scope, guard = self._functions.popleft()
            with self.under(guard, scope):
                self._block(function.body)

    def _block(self, statements: list[ast.stmt]) -> None:
        earlier = self.guard
        for statement in statements:
            self._statement(statement)
        self.guard = earlier

    def _statement(self, node: ast.stmt) -> None:
        match node:
            case ast.Assign():
                self._assignment(node)
            case ast.AugAssign():
                left, right = self.read(node.target), self.read(node.value)
                value = self.operate(node.op, left, right, node)
                if isinstance(node.target, ast.Name):
                    self._note_exports(node.target, None)
                    self.bind(node.target.id, value)
                else:
                    self.assign(node.target, value)
            case ast.AnnAssign():
                declared = self._headers.annotated(node.annotation)
                if node.value:
                    self.assign(node.target, self.read(node.value) or declared)
            case ast.If():
                self._if(node)
            case ast.For() | ast.AsyncFor() | ast.While():
                self._loop(node)
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                self._function(node)
            case ast.ClassDef():
                self._class(node)
            case ast.Import():
                self._import(node)
            case ast.ImportFrom():
                self._import_from(node)
            case ast.Try() | ast.TryStar():
                self._try(node)
            case ast.With() | ast.AsyncWith():
                self._with(node)
            case ast.Match():
                self._match(node)
            case ast.Global():
                self.scope.global_names.update(node.names)
            case ast.Expr(value=ast.Call(func=ast.Attribute(value=ast.Name(id="__all__")))):
                self.namespace.exported = None
            case _:
                self.read(node)

    def _assignment(self, node: ast.Assign) -> None:
        match node.targets, node.value:
            case [ast.Tuple(elts=targets)], ast.Tuple(elts=parts) if len(targets) == len(parts):
                for target, value in zip(targets, list(map(self.read, parts)), strict=True):
                    self.assign(target, value)
                return
        value, tests_release = self.read_test(node.value)
        is_flag = isinstance(value, Constant) and isinstance(value.value, bool)
        # As in `NEW = paddle.__version__ > "3"`, or `HAS_FLUID = True` after an import in `try`.
        is_set_by_guard = bool(self.guard) and is_flag and self.scope is self.namespace.scope
        if is_set_by_guard or (tests_release and not isinstance(value, Instance)):
            value = Other.PROBE
        for target in node.targets:
            self._note_exports(target, node.value)
            self.assign(target, value)

    def _note_exports(self, target: ast.expr, value: ast.expr | None) -> None:
        if last_name(target) == "__all__":
            self.namespace.exported = None
            if isinstance(value, ast.List | ast.Tuple):
                texts = [str(part.value) for part in value.elts if isinstance(part, ast.Constant)]
                self.namespace.exported = set(texts) if len(texts) == len(value.elts) else None

    def _import(self, node: ast.Import) -> None:
        for alias in node.names:
            if isinstance(module := self._module(alias.name), Api):
                self.note(module, Manner.IMPORTS, alias, node)
            bound = module if alias.asname else self._module(bound_name(alias))
            self.bind(bound_name(alias), self._imported(bound))

    def _import_from(self, node: ast.ImportFrom) -> None:
        module = self._module(node.module or "", node.level)
        for alias in node.names:
            value = module
            if node.module == "__future__" and alias.name == "annotations":
                self._headers.annotation_guard = Guard.TESTS_RELEASE
            if alias.name == "*":
                if module not in self.namespace.stars[-1:]:
                    self.namespace.stars.append(module)
            elif isinstance(module, Api):
                value = Api(f"{module.path}.{alias.name}")
            elif isinstance(module, OwnModule):
                value = Imported(module, alias.name)
            if isinstance(value, Api):
                self.note(value, Manner.IMPORTS, alias, node)
            self.bind(alias.asname or alias.name, self._imported(value))

    def _module(self, name: str, level: int = 0) -> Value:
        return self.modules.module(name, level, self._file)

    def _imported(self, value: Value) -> Value:
        """Code that uses a lost name may know that its guarded import has failed."""
        if self.guard and isinstance(value, Api) and self.upgrade.fate(value.path).lost_part:
            return replace(value, is_sure=False)
        return value

    def _branch(self, *blocks: list[ast.stmt], names: Changes | None = None) -> list[Changes]:
        """What the blocks bind, or no branch at all if they never reach the code after them."""
        with self.scope.branch() as changes:
            for name, value in (names or {}).items():
                self.scope.bind(name, value)
            for block in blocks:
                self._block(block)
        return [] if any(map(_leaves, blocks)) else [changes]

    def _if(self, node: ast.If) -> None:
        earlier, branches, count = self.guard, [], 1
        rest: list[ast.stmt] = [node]
        # Each `elif` nests, deeper than Python's stack if there are many.
        while len(rest) == 1 and isinstance(link := rest[0], ast.If):
            guard = self.read_test(link.test)[1]
            self.guard |= guard
            branches += self._branch(link.body, names=self._narrowed(link.test))
            rest, count = link.orelse, count + 1
        branches += self._branch(rest)
        self.scope.join(branches, self.modules.either)
        # After `if not hasattr(...): return`, the rest of the block is guarded too.
        raises = isinstance(node.body[-1], ast.Raise)
        if len(branches) == count or raises:
            self.guard = earlier

    def _narrowed(self, test: ast.expr) -> Changes:
        match test:
            case ast.Call(func=ast.Name(id="isinstance"), args=[ast.Name(id=name), kind]):
                with self.under(Guard.TESTS_RELEASE):
                    value = self._headers.instance_of(self.read(kind))
                held = self.scope.names.get(name)
                if value or is_tensor(held):
                    return {name: value}
        return {}

    def _loop(self, node: ast.For | ast.AsyncFor | ast.While) -> None:
        with self.scope.branch() as changes, self.under():
            if isinstance(node, ast.While):
                guard = self.read_test(node.test)[1]
                self.guard |= guard
            else:
                self.assign_items(node.target, node.iter)
            self._block(node.body)
        self.scope.join([changes, {}], self.modules.either)
        self.scope.join([*self._branch(node.orelse), {}], self.modules.either)

    def _try(self, node: ast.Try | ast.TryStar) -> None:
        kinds = [handler.type for handler in node.handlers]
        with self.under(_CATCHES_ALL if None in kinds else _guard_against(filter(None, kinds))):
            branches = self._branch(node.body, node.orelse)
            for handler in node.handlers:
                if handler.type:
                    self.read(handler.type)
                names: Changes = {handler.name: None} if handler.name else {}
                branches += self._branch(handler.body, names=names)
        self.scope.join(branches, self.modules.either)
        self._block(node.finalbody)

    def _with(self, node: ast.With | ast.AsyncWith) -> None:
        guard = Guard.NONE
        for item in node.items:
            self.read(manager := item.context_expr)
            if isinstance(manager, ast.Call) and last_name(manager.func) in ("suppress", "raises"):
                guard |= _guard_against(manager.args)
            if item.optional_vars:
                self.assign(item.optional_vars, None)
        with self.under(guard):
            self._block(node.body)

    def _match(self, node: ast.Match) -> None:
        branches: list[Changes] = [{}]
        with self.under(self.read_test(node.subject)[1]):
            for case in node.cases:
                self.read(case.pattern)
                parts = ast.walk(case.pattern)
                captured = (getattr(p, "name", None) or getattr(p, "rest", None) for p in parts)
                test: list[ast.stmt] = [ast.Expr(case.guard)] if case.guard else []
                names: Changes = dict.fromkeys(filter(None, captured))
                branches += self._branch(test, case.body, names=names)
        self.scope.join(branches, self.modules.either)

    def _class(self, node: ast.ClassDef) -> None:
        guard = self._headers.decorate(node)
        own = self._headers.class_of(node)
        with self.under(guard, Scope(self.scope, own_class=own, names=own.members)):
            self._block(node.body)
        self.bind(node.name, own)

    def _function(self, node: Function) -> None:
        guard = self._headers.decorate(node)
        self._functions.append((node, self._headers.scope_of(node), self.guard | guard))
        plain = Other.METHOD if self.scope.own_class else None
        self.bind(node.name, Other.PROBE if _tells_the_release(node) else plain)


def _tells_the_release(function: Function) -> bool:
    """Whether it is a short function that reads Paddle's version, and returns something."""
    is_short = (function.end_lineno or 0) - function.lineno < _SHORT_LINES
    if not is_short or not isinstance(function.body[-1], ast.Return):
        return False
    return any(
        isinstance(node, ast.Attribute)
        and node.attr in ("__version__", "version")
        and last_name(node.value) == "paddle"
        for node in ast.walk(function)
    )


def _leaves(block: list[ast.stmt]) -> bool:
    return bool(block) and isinstance(block[-1], ast.Return | ast.Raise | ast.Continue | ast.Break)


def _guard_against(kinds: Iterable[ast.expr]) -> Guard:
    guard = Guard.NONE
    for kind in kinds:
        for part in kind.elts if isinstance(kind, ast.Tuple) else [kind]:
            guard |= _CAUGHT.get(last_name(part), Guard.NONE)
    return guard
