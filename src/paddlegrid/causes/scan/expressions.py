"""Works out what each expression is, and notes every use of Paddle on the way."""

import ast
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from paddlegrid.causes.scan import operators
from paddlegrid.causes.scan.modules import Modules, Namespace
from paddlegrid.causes.scan.results import item_of, property_of, result_of
from paddlegrid.causes.scan.scopes import Scope
from paddlegrid.causes.scan.upgrade import TENSOR
from paddlegrid.causes.scan.uses import Arguments, Guard, Manner, Use
from paddlegrid.causes.scan.values import (
    LIKELY_TENSOR,
    SURE_TENSOR,
    Api,
    Constant,
    Instance,
    Other,
    OwnClass,
    OwnModule,
    Value,
    is_mask,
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
#: No name of Paddle's is this long.
_LONGEST_PATH = 200


class ExpressionReader:
    def __init__(self, modules: Modules, on_use: Callable[[Use], None]) -> None:
        self.modules = modules
        self.upgrade = modules.upgrade
        self.namespace = Namespace()
        self.scope = self.namespace.scope
        self.guard = Guard.NONE
        #: The names that the code itself adds to Paddle, as in `paddle.fluid = shim`.
        self.patched: set[str] = set()
        self._on_use = on_use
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

    def note(
        self,
        api: Api,
        manner: Manner,
        node: ast.AST,
        whole: ast.AST | None = None,
        arguments: Arguments = Arguments(),  # noqa: B008
    ) -> None:
        self._on_use(Use(api.path, manner, node, whole or node, api.is_sure, self.guard, arguments))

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
                self._store(self.read(target.value), target.attr, value, target)
            case ast.Subscript():
                owner, index = self.read(target.value), self.read(target.slice)
                self._special(owner, "__setitem__", target, index, value)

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

    def call(self, callee: Value, arguments: Arguments, node: ast.AST) -> Value:
        if isinstance(callee, OwnClass):
            if callee.base and not callee.holder_of("__init__"):
                self.call(Api(callee.base, not callee.has_stranger), arguments, node)
            return Instance(callee.base, own_class=callee)
        if isinstance(callee, Instance):
            return self._call_instance(callee, arguments, node)
        if not isinstance(callee, Api):
            return Other.NUMPY if callee is Other.NUMPY else None
        owner, _, last = callee.path.rpartition(".")
        if owner and not callee.is_bound and self._kind(owner) is ApiKind.CLASS:
            # As in `nn.Conv2D.__init__(self, ...)`.
            first = arguments.positional[:1]
            if last == "__init__" or owner == TENSOR or any(isinstance(v, Instance) for v in first):
                arguments = replace(arguments, positional=arguments.positional[1:])
        if last == "__init__":
            self.note(replace(callee, path=owner), Manner.CALLS, node, arguments=arguments)
            return None
        self.note(callee, Manner.CALLS, node, arguments=arguments)
        return result_of(callee, self.upgrade.fate(callee.path))

    def operate(self, operator: ast.AST, left: Value, right: Value, node: ast.AST) -> Value:
        if left is Other.NUMPY or (right is Other.NUMPY and not is_tensor(left)):
            return Other.NUMPY
        is_text = isinstance(left, Constant) and isinstance(left.value, str | bytes)
        if is_text or left is Other.CONTAINER or type(operator) not in operators.BINARY:
            return None
        method, reflected = operators.BINARY[type(operator)]
        are_masks = is_mask(left), is_mask(right)
        left, right = (_plain(side) if all(are_masks) else side for side in (left, right))
        if is_tensor(left):
            self._special(left, method, node, right)
            if is_mask(left) and is_tensor(right):
                self._special(right, reflected, node, left)
        elif not is_tensor(right):
            return None
        elif isinstance(left, Constant):
            self._special(right, reflected, node, left)
        else:
            self._special(LIKELY_TENSOR, method, node, right)
            self._special(LIKELY_TENSOR, reflected, node, left)
            return LIKELY_TENSOR
        result = SURE_TENSOR if SURE_TENSOR in (_plain(left), _plain(right)) else LIKELY_TENSOR
        is_logic = all(are_masks) and not isinstance(operator, ast.Div)
        return replace(result, is_mask=is_logic or isinstance(operator, ast.cmpop))

    def _kind(self, path: str) -> ApiKind:
        return self.upgrade.fate(path).signature.kind

    def _special(self, owner: Value, method: str, node: ast.AST, *operands: Value) -> None:
        if isinstance(owner, Instance) and owner.path == TENSOR:
            api = Api(f"{TENSOR}.{method}", owner.is_sure)
            self.note(api, Manner.CALLS, node, arguments=Arguments(operands))

    def _store(self, owner: Value, name: str, value: Value, node: ast.AST) -> None:
        if isinstance(owner, Api):
            self.patched.add(f"{self.upgrade.fate(owner.path).usual_name}.{name}")
        elif isinstance(owner, Instance) and owner.own_class:
            members = owner.own_class.members
            members[name] = self.modules.either(members.get(name, value), value)
        elif isinstance(owner, Instance):
            self.note(Api(f"{owner.path}.{name}", owner.is_sure), Manner.ASSIGNS, node)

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
        value = self._member(self._dotted(node.value, whole, is_owner=True), node.attr)
        if isinstance(value, Api):
            return self._reached(value, node, whole, is_owner)
        is_probe = node.attr == "TYPE_CHECKING" or _ABOUT_THE_RELEASE(node.attr)
        return Other.PROBE if value is None and is_probe else value

    def _member(self, owner: Value, name: str) -> Value:
        if isinstance(owner, Api):
            if owner.is_bound or len(owner.path) + len(name) > _LONGEST_PATH:
                return None
            return Api(f"{owner.path}.{name}", owner.is_sure)
        if isinstance(owner, OwnModule):
            return self.modules.attribute(owner, name)
        if not isinstance(owner, Instance):
            return Other.NUMPY if owner is Other.NUMPY and name != "shape" else None
        is_sure = owner.is_sure
        if own := owner.own_class:
            if holder := own.holder_of(name, inherited_only=owner.is_super):
                return seen_from_afar(self.modules.settled(holder.members[name]))
            is_sure &= not own.has_stranger
        return Api(f"{owner.path}.{name}", is_sure, is_bound=True) if owner.path else None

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
        self._handed_on(arguments, node)
        value = self.call(callee, arguments, node)
        if value is None and self._is_likely_sublayer(function, callee):
            return LIKELY_TENSOR if any(map(is_tensor, arguments.positional)) else None
        return value

    def _is_likely_sublayer(self, function: ast.expr, callee: Value) -> bool:
        """`self.head` or `self.blocks[i]` in a layer, though what made it is not known."""
        instance = self.scope.instance
        if not (instance and instance.path and self.upgrade.fate(instance.path).is_layer):
            return False
        if isinstance(callee, Api) and self._kind(callee.path) is not ApiKind.UNKNOWN:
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

    def _handed_on(self, arguments: Arguments, node: ast.Call) -> None:
        """A function that is an argument, as in `map(paddle.round, xs)`, is called elsewhere."""
        for value in (*arguments.positional, *arguments.keywords.values()):
            if isinstance(value, Api) and self._kind(value.path) is ApiKind.FUNCTION:
                api = replace(value, is_sure=False)
                self.note(api, Manner.CALLS, node, arguments=Arguments(is_open=True))

    def _builtin(self, name: str, arguments: Arguments, node: ast.Call) -> Value:
        first, second, *_ = *arguments.positional, None, None
        attribute = second.value if isinstance(second, Constant) else None
        is_paddles = isinstance(first, Api) or (isinstance(first, Instance) and not first.own_class)
        if name == "super" and self.scope.instance:
            return replace(self.scope.instance, is_super=True)
        if name in ("hasattr", "dir") or (name == "getattr" and len(node.args) > 2):
            return Other.PROBE if is_paddles else None
        if name == "getattr" and isinstance(attribute, str) and attribute.isidentifier():
            value = self._member(first, attribute)
            return self._reached(value, node, None, False) if isinstance(value, Api) else value
        if name == "setattr" and isinstance(attribute, str):
            self._store(first, attribute, None, node)
        elif name in operators.BUILTINS:
            self._special(first, f"__{name}__", node)
            return first if name == "abs" and is_tensor(first) else None
        else:
            self._handed_on(arguments, node)
        return None

    def _call_instance(self, instance: Instance, arguments: Arguments, node: ast.AST) -> Value:
        if not (instance.path and self.upgrade.fate(instance.path).is_layer):
            return None
        forward = self._member(instance, "forward")
        value = self.call(forward, arguments, node) if isinstance(forward, Api) else None
        return value if is_tensor(value) else LIKELY_TENSOR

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
        self._special(value, operators.UNARY[type(node.op)], node)
        is_kept = is_tensor(value) or value is Other.NUMPY
        return value if is_kept and not isinstance(node.op, ast.Not) else None

    def _subscript(self, node: ast.Subscript) -> Value:
        owner, index = self.read(node.value), self.read(node.slice)
        if isinstance(index, Constant) and isinstance(index.value, str):
            return item_of(owner)
        self._special(owner, "__getitem__", node, index)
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


def _plain(value: Value) -> Value:
    return replace(value, is_mask=False) if isinstance(value, Instance) else value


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
