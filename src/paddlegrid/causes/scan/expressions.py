"""Works out what each expression is, from its syntax and the variables in scope."""

import ast
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from paddlegrid.causes.scan import operators
from paddlegrid.causes.scan.modules import Modules, Namespace
from paddlegrid.causes.scan.operations import Operations
from paddlegrid.causes.scan.results import item_of, property_of
from paddlegrid.causes.scan.scopes import Scope
from paddlegrid.causes.scan.uses import Arguments, Guard, Manner, Use
from paddlegrid.causes.scan.values import (
    LIKELY_TENSOR,
    Api,
    Constant,
    Instance,
    Other,
    Value,
    is_tensor,
    seen_from_afar,
)
from paddlegrid.schema.releases import DISTRIBUTIONS
from paddlegrid.schema.surface import ApiKind

#: Names such as `PADDLE_VERSION`, `is_paddle_v2` and `paddle_ge_3`.
_ABOUT_THE_RELEASE = re.compile(
    r"(?i)paddle\w{0,20}?(version|_ver\b|_v?\d)|version\w{0,20}?paddle|^pd_version"
).search
_VERSIONS = ("paddle.__version__", "paddle.version", "paddle.__git_commit__")


class ExpressionReader(Operations):
    def __init__(self, modules: Modules, on_use: Callable[[Use], None]) -> None:
        super().__init__(modules, on_use)
        self.namespace = Namespace()
        self.scope = self.namespace.scope
        #: Counts the probes that were read. An expression that raises it tests the release.
        self._probes = 0

    def read(self, node: ast.AST) -> Value:
        value = _READERS.get(type(node), ExpressionReader._parts)(self, node)
        if value is Other.PROBE:
            self._probes += 1
        return value

    def read_test(self, node: ast.AST) -> tuple[Value, Guard]:
        """Also gives the guard for the code that depends on it."""
        before = self._probes
        value = self.read(node)
        return value, Guard.TESTS_RELEASE if self._probes > before else Guard.NONE

    @contextmanager
    def under(self, guard: Guard = Guard.NONE, scope: Scope | None = None) -> Iterator[None]:
        earlier = self.guard, self.scope
        self.guard, self.scope = self.guard | guard, scope or self.scope
        yield
        self.guard, self.scope = earlier

    def bind(self, name: str, value: Value) -> None:
        if name not in self.scope.global_names:
            self.scope.bind(name, value)
        else:
            names = self.namespace.scope.names
            names[name] = self.modules.either(names.get(name, value), value)

    def assign(self, target: ast.AST, value: Value) -> None:
        match target:
            case ast.Name():
                self.bind(target.id, value)
            case ast.Tuple() | ast.List():
                for part in target.elts:
                    self.assign(part, item_of(value))
            case ast.Starred():
                self.assign(target.value, None)
            case ast.Attribute():
                self.store(self.read(target.value), target.attr, value, target)
            case ast.Subscript():
                owner, index = self.read(target.value), self.read(target.slice)
                self.call_special(owner, "__setitem__", target, index, value)

    def assign_items(self, target: ast.AST, iterable: ast.AST) -> None:
        """Binds the variables of a loop. It sees through `zip` and `enumerate`."""
        match target, iterable:
            case ast.Tuple(elts=[index, item]), ast.Call(
                func=ast.Name(id="enumerate"), args=[items], keywords=[]
            ):
                self.assign_items(item, items)
                self.assign(index, None)
            case ast.Tuple(elts=parts), ast.Call(func=ast.Name(id="zip"), args=columns) if len(
                parts
            ) == len(columns):
                for part, column in zip(parts, columns, strict=True):
                    self.assign_items(part, column)
            case _:
                self.assign(target, item_of(self.read(iterable)))

    def _parts(self, node: ast.AST) -> Value:
        for part in ast.iter_child_nodes(node):
            self.read(part)
        return None

    def _container(self, node: ast.AST) -> Value:
        self._parts(node)
        return Other.CONTAINER

    def _constant(self, node: ast.Constant) -> Value:
        # As in `importlib.metadata.version("paddlepaddle")`.
        self._probes += isinstance(node.value, str) and node.value in DISTRIBUTIONS.values()
        return Constant(node.value)

    def _look_up(self, name: str) -> list[Value]:
        """Empty for a builtin."""
        scope: Scope | None = self.scope
        is_afar = False
        while scope:
            if name in scope.names and not (scope.own_class and is_afar):
                value = self.modules.settled(scope.names[name])
                return [seen_from_afar(value) if is_afar else value]
            is_afar |= scope.runs_later
            scope = scope.parent
        return self.modules.starred(self.namespace, name)

    def _name(self, node: ast.Name, whole: ast.AST | None = None, is_owner: bool = False) -> Value:
        found = self._look_up(node.id)
        value = found[0] if found else None
        if isinstance(value, Api):
            return self._reached(value, node, whole, is_owner)
        is_plain = value is None or isinstance(value, Constant)
        is_probe = node.id == "TYPE_CHECKING" or _ABOUT_THE_RELEASE(node.id)
        return Other.PROBE if is_plain and is_probe else value

    def _reached(self, api: Api, node: ast.AST, whole: ast.AST | None, is_owner: bool) -> Value:
        """Notes a whole dotted name once, and not each beginning of it."""
        fate = self.upgrade.fate(api.path)
        if fate.usual_name.startswith(_VERSIONS):
            self._probes += 1
        if not is_owner or api.is_bound:
            self.note(api, Manner.READS, node, whole)
        if api.is_bound and fate.signature.kind is not ApiKind.FUNCTION:
            if found := property_of(api, fate):
                return found
            return None if fate.signature.kind is ApiKind.VALUE else api
        return api

    def _dotted(self, node: ast.AST, whole: ast.AST | None, is_owner: bool = False) -> Value:
        if isinstance(node, ast.Name):
            value = self._name(node, whole, is_owner)
        elif isinstance(node, ast.Attribute):
            value = self._attribute(node, whole, is_owner)
        else:
            return self.read(node)
        self._probes += value is Other.PROBE
        return value

    def _attribute(
        self, node: ast.Attribute, whole: ast.AST | None = None, is_owner: bool = False
    ) -> Value:
        value = self.member(self._dotted(node.value, whole, is_owner=True), node.attr)
        if isinstance(value, Api):
            return self._reached(value, node, whole, is_owner)
        is_probe = node.attr == "TYPE_CHECKING" or _ABOUT_THE_RELEASE(node.attr)
        return Other.PROBE if value is None and is_probe else value

    def _call(self, node: ast.Call) -> Value:
        function = node.func
        callee = self._dotted(function, node)
        arguments = self._arguments(node)
        if isinstance(function, ast.Name) and callee is None and not self._look_up(function.id):
            return self._builtin(function.id, arguments, node)
        if last_name(function) == "partial" and arguments.positional:
            first, *rest = arguments.positional
            self.call(first, Arguments(tuple(rest), arguments.keywords, is_open=True), node)
            return None
        self.hand_on(arguments, node)
        value = self.call(callee, arguments, node)
        if value is None and self._is_likely_sublayer(function, callee):
            return LIKELY_TENSOR if any(map(is_tensor, arguments.positional)) else None
        return value

    def _is_likely_sublayer(self, function: ast.expr, callee: Value) -> bool:
        """`self.head` or `self.blocks[i]` in a layer, though what made it is not known."""
        instance = self.scope.instance
        if not (instance and instance.path and self.upgrade.fate(instance.path).is_layer):
            return False
        if isinstance(callee, Api) and self.kind_of(callee.path) is not ApiKind.UNKNOWN:
            return False
        function = function.value if isinstance(function, ast.Subscript) else function
        is_own = isinstance(function, ast.Attribute) and last_name(function.value) == "self"
        return is_own and callee is not Other.METHOD

    def _arguments(self, node: ast.Call) -> Arguments:
        positional: list[Value] = []
        keywords: dict[str, Value] = {}
        is_open = False
        for argument in node.args:
            value = self.read(argument)
            is_open |= isinstance(argument, ast.Starred)
            if not is_open:
                positional.append(value)
        for keyword in node.keywords:
            value = self.read(keyword.value)
            if keyword.arg:
                keywords[keyword.arg] = value
            is_open |= not keyword.arg
        return Arguments(tuple(positional), keywords, is_open)

    def _builtin(self, name: str, arguments: Arguments, node: ast.Call) -> Value:
        first, second, *_ = *arguments.positional, None, None
        attribute = second.value if isinstance(second, Constant) else None
        is_paddles = isinstance(first, Api) or (isinstance(first, Instance) and not first.own_class)
        if name == "super" and self.scope.instance:
            return replace(self.scope.instance, is_super=True)
        if name in ("hasattr", "dir") or (name == "getattr" and len(node.args) > 2):
            return Other.PROBE if is_paddles else None
        if name == "getattr" and isinstance(attribute, str) and attribute.isidentifier():
            value = self.member(first, attribute)
            return self._reached(value, node, None, False) if isinstance(value, Api) else value
        if name == "setattr" and isinstance(attribute, str):
            self.store(first, attribute, None, node)
        elif name in operators.BUILTINS:
            self.call_special(first, f"__{name}__", node)
            return first if name == "abs" and is_tensor(first) else None
        else:
            self.hand_on(arguments, node)
        return None

    def _binary(self, node: ast.BinOp) -> Value:
        # A long sum nests to the left, deeper than Python's stack.
        chain = [node]
        while isinstance(chain[-1].left, ast.BinOp):
            chain.append(chain[-1].left)
        value = self.read(chain[-1].left)
        for link in reversed(chain):
            value = self.operate(link.op, value, self.read(link.right), link)
        return value

    def _comparison(self, node: ast.Compare) -> Value:
        left, value = self.read(node.left), None
        for operator, operand in zip(node.ops, node.comparators, strict=True):
            right = self.read(operand)
            value, left = self.operate(operator, left, right, node), right
        return value

    def _unary(self, node: ast.UnaryOp) -> Value:
        value = self.read(node.operand)
        if isinstance(value, Constant):
            number = value.value
            is_negated = isinstance(node.op, ast.USub)
            return Constant(-number) if is_negated and isinstance(number, int | float) else None
        self.call_special(value, operators.UNARY[type(node.op)], node)
        is_kept = is_tensor(value) or value is Other.NUMPY
        return value if is_kept and not isinstance(node.op, ast.Not) else None

    def _subscript(self, node: ast.Subscript) -> Value:
        owner, index = self.read(node.value), self.read(node.slice)
        if isinstance(index, Constant) and isinstance(index.value, str):
            return item_of(owner)
        self.call_special(owner, "__getitem__", node, index)
        return owner if is_tensor(owner) else item_of(owner)

    def _boolean(self, node: ast.BoolOp) -> Value:
        with self.under():
            for operand in node.values:
                guard = self.read_test(operand)[1]
                self.guard |= guard
        return None

    def _choice(self, node: ast.IfExp) -> Value:
        with self.under(guard := self.read_test(node.test)[1]):
            value = self.modules.either(self.read(node.body), self.read(node.orelse))
        return None if guard and isinstance(value, Api) else value

    def _named(self, node: ast.NamedExpr) -> Value:
        value = self.read(node.value)
        self.assign(node.target, value)
        return value

    def _lambda(self, node: ast.Lambda) -> Value:
        for default in filter(None, (*node.args.defaults, *node.args.kw_defaults)):
            self.read(default)
        scope = Scope(self.scope, instance=self.scope.instance, runs_later=True)
        scope.names = dict.fromkeys(parameter.arg for parameter in parameters_of(node.args))
        with self.under(scope=scope):
            self.read(node.body)
        return None

    def _comprehension(
        self, node: ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp
    ) -> Value:
        with self.under(scope=Scope(self.scope, instance=self.scope.instance)):
            for loop in node.generators:
                self.assign_items(loop.target, loop.iter)
                for test in loop.ifs:
                    guard = self.read_test(test)[1]
                    self.guard |= guard
            for part in (node.key, node.value) if isinstance(node, ast.DictComp) else (node.elt,):
                self.read(part)
        return Other.CONTAINER


def last_name(node: ast.AST | None) -> str:
    """`c` for `c` and for `a.b.c`."""
    if isinstance(node, ast.Attribute):
        return node.attr
    return node.id if isinstance(node, ast.Name) else ""


def parameters_of(arguments: ast.arguments) -> list[ast.arg]:
    starred = filter(None, (arguments.vararg, arguments.kwarg))
    return [*arguments.posonlyargs, *arguments.args, *arguments.kwonlyargs, *starred]


_READERS: dict[type, Callable[[ExpressionReader, Any], Value]] = {
    ast.Constant: ExpressionReader._constant,
    ast.Name: ExpressionReader._name,
    ast.Attribute: ExpressionReader._attribute,
    ast.Call: ExpressionReader._call,
    ast.BinOp: ExpressionReader._binary,
    ast.Compare: ExpressionReader._comparison,
    ast.UnaryOp: ExpressionReader._unary,
    ast.Subscript: ExpressionReader._subscript,
    ast.BoolOp: ExpressionReader._boolean,
    ast.IfExp: ExpressionReader._choice,
    ast.NamedExpr: ExpressionReader._named,
    ast.Lambda: ExpressionReader._lambda,
    **dict.fromkeys(
        (ast.List, ast.Tuple, ast.Set, ast.Dict, ast.JoinedStr), ExpressionReader._container
    ),
    **dict.fromkeys(
        (ast.ListComp, ast.SetComp, ast.GeneratorExp, ast.DictComp), ExpressionReader._comprehension
    ),
}
