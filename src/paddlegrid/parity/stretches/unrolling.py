"""Replaces one statement with those that it comes to in eager. It runs them as it goes.

    y = self.head(self.body(x))  ->  out = self.body(x); y = self.head(out)
    out = self.body(x)           ->  the statements of that `forward`, with its variables renamed
    for block in blocks: ...     ->  the loop's body, once for each block
    if x.sum() > 0: ...          ->  the branch that eager takes

The new statements give eager the same values. A mode may treat them differently, since a branch, a
loop or a call is gone. So whoever asks has to see that the fault is still there.
"""

import ast
import cProfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import msgspec
import paddle

from paddlegrid.parity.compat.settings import conversion
from paddlegrid.parity.compat.tensors import hooks_of
from paddlegrid.parity.stretches.built import ARGS, KWARGS, MODEL, Built, execute
from paddlegrid.parity.stretches.callees import can_look_into, function_of, owner_of
from paddlegrid.parity.stretches.inlining import OpaqueError, inlined, without_returns
from paddlegrid.parity.stretches.syntax import (
    FreshNames,
    assignment,
    expression,
    jumps_out,
    lines_of,
    parsed,
    renamed,
    stored_names,
)
from paddlegrid.schema.cases import Unroll
from paddlegrid.schema.results import Frame
from paddlegrid.schema.statements import RESULT, Statement, Sublayer

#: A loop that comes to more statements than this stays a loop.
_MOST_STATEMENTS = 3000
_Jump = ast.Return | ast.Break | ast.Continue | None
#: Their parts may run any number of times.
_LAZY = ast.Lambda | ast.GeneratorExp | ast.SetComp | ast.DictComp | ast.BoolOp


def unrolled(model: Built, case: Unroll) -> list[Statement] | None:
    """`None` if the stretch's first statement cannot be taken apart."""
    stretch = case.stretch
    variables = model.variables_before(stretch, model.calls(stretch)[0])
    unroller = _Unroller(model, case, variables)
    if not stretch.statements:
        return unroller.start()
    statement = stretch.statements[stretch.start]
    # The code is the user's, and one of its parts may not run on its own.
    with suppress(Exception), conversion(False):
        return unroller.take_apart(statement)
    return None


def _without_partial(call: ast.Call, callee: partial[Any]) -> ast.Call:
    source, given = ast.unparse(call.func), {keyword.arg for keyword in call.keywords}
    args = [expression(f"{source}.args[{index}]") for index in range(len(callee.args))]
    keys = (key for key in callee.keywords if key not in given)
    keywords = [ast.keyword(key, expression(f"{source}.keywords[{key!r}]")) for key in keys]
    function = expression(f"{source}.func")
    return ast.Call(function, args + call.args, keywords + call.keywords, lineno=call.lineno)


@dataclass(frozen=True)
class _Scope:
    """The function whose statements are being written."""

    file: str = ""
    function: str = ""
    callers: tuple[Frame, ...] = ()
    owner: Sublayer = field(default_factory=Sublayer)
    #: What its `return` sets.
    target: ast.expr | None = None
    #: The items of the `with` blocks around the statements.
    contexts: list[ast.withitem] = field(default_factory=list)


class _Unroller:
    def __init__(self, model: Built, case: Unroll, variables: dict[str, Any]) -> None:
        self._model, self._earlier, self._variables = model, case.stretch.statements, variables
        self._keeps_branches = case.keeps_branches
        self._fresh, self._scope = FreshNames(self._earlier), _Scope()
        self._written: list[Statement] = []

    def start(self) -> list[Statement]:
        args = [f"{ARGS}[{index}]" for index in range(len(self._variables[ARGS]))]
        args += [f"{key}={KWARGS}[{key!r}]" for key in self._variables[KWARGS]]
        code = f"{RESULT} = {MODEL}({', '.join(args)})"
        model = self._model.code
        self._add(
            Statement(code, called=self._model.sublayer(model), callee=self._definition(model))
        )
        return self._written

    def take_apart(self, statement: Statement) -> list[Statement]:
        own, *callers = statement.frames or [Frame("", 0, "")]
        self._scope = _Scope(own.file, own.function, tuple(callers), statement.owner)
        if self._keeps_branches and not statement.callee:
            raise OpaqueError
        self._open(parsed(statement))
        return self._written

    def _open(self, node: ast.stmt) -> _Jump:
        if isinstance(node, ast.If):
            return self._follow(node.body if self._value(node.test) else node.orelse)
        if isinstance(node, ast.For | ast.While):
            for body in self._passes(node):
                if isinstance(jump := self._follow(body), ast.Return):
                    return jump
                if isinstance(jump, ast.Break):
                    return None
            return self._follow(node.orelse)
        if isinstance(node, ast.Try):
            jump = self._follow([*node.body, *node.orelse])
            return self._follow(node.finalbody) or jump
        if isinstance(node, ast.With) and not any(item.optional_vars for item in node.items):
            with self._inside(contexts=[*self._scope.contexts, *node.items]):
                is_single = len(node.body) == 1 and not jumps_out(node)
                return self._open(node.body[0]) if is_single else self._follow(node.body)
        if isinstance(node, ast.Assign | ast.AugAssign | ast.AnnAssign | ast.Expr):
            self._open_expression(node)
            return None
        raise OpaqueError

    def _follow(self, body: list[ast.stmt]) -> _Jump:
        """Writes the statements up to the first jump. One that holds a jump is opened at once."""
        for node in body:
            if isinstance(node, ast.Return):
                self._write_result(node.value or ast.Constant(None), node.lineno)
            if isinstance(node, ast.Return | ast.Break | ast.Continue):
                return node
            if not jumps_out(node):
                self._write(node)
            elif jump := self._open(node):
                return jump
        return None

    def _passes(self, loop: ast.For | ast.While) -> Iterator[list[ast.stmt]]:
        if isinstance(loop, ast.While):
            while self._value(loop.test):
                yield loop.body
            return
        self._bind(items := self._fresh("items"), f"list({ast.unparse(loop.iter)})")
        # With a name of its own for each pass, a layer in a list is a constant to a stretch.
        kept, names = stored_names(*loop.body), {}
        for index in range(len(self._variables[items])):
            names = {name: self._fresh(name) for name in stored_names(loop.target) - kept}
            self._bind_parts(renamed(loop.target, names), f"{items}[{index}]")
            yield [renamed(node, names) for node in loop.body]
        for name, last in names.items():
            self._bind(name, last)

    def _bind_parts(self, target: ast.expr, code: str) -> None:
        is_plain = isinstance(target, ast.Tuple) and "*" not in ast.unparse(target)
        if is_plain and isinstance(self._value(expression(code)), tuple | list):
            for index, part in enumerate(getattr(target, "elts", ())):
                self._bind_parts(part, f"{code}[{index}]")
        else:
            self._bind(ast.unparse(target), code)

    def _open_expression(self, node: ast.Assign | ast.AugAssign | ast.AnnAssign | ast.Expr) -> None:
        value, targets = node.value, getattr(node, "targets", [])
        is_plain = isinstance(node, ast.Expr) or len(targets) == 1
        parts = [part for part in self._parts(node) if part is not value or not is_plain]
        if parts:
            self._split(node, parts)
        elif isinstance(value, ast.IfExp):
            node.value = value.body if self._value(value.test) else value.orelse
            self._write(node)
        elif isinstance(value, ast.ListComp) and targets:
            self._open_comprehension(targets[0], value, node.lineno)
        elif isinstance(value, ast.Call):
            self._open_call(value, targets[0] if targets else None)
        else:
            raise OpaqueError

    def _open_call(self, call: ast.Call, target: ast.expr | None) -> None:
        callee = self._callee(call)
        if isinstance(callee, partial):
            self._open_call(_without_partial(call, callee), target)
        elif isinstance(callee, paddle.nn.Layer) and any(hooks_of(callee)):
            self._open_hooks(call, target)
        elif can_look_into(callee):
            self._inline(call, target)
        else:
            raise OpaqueError

    def _open_hooks(self, call: ast.Call, target: ast.expr | None) -> None:
        """A call of a layer becomes one of each hook, around one of its `forward`."""
        layer, args, out = map(self._fresh, ("layer", "args", "out"))

        def write(name: ast.expr | str, code: str) -> None:
            value = expression(code)
            ast.increment_lineno(value, call.lineno - 1)
            self._write(assignment(name, value, call.lineno))

        def run_hooks(when: int, name: str, arguments: str) -> None:
            for index in range(len(hooks_of(self._variables[layer])[when])):
                self._bind(hook := self._fresh("hook"), f"_hooks_of({layer})[{when}][{index}]")
                write(made := self._fresh("out"), f"{hook}({layer}, {arguments})")
                if (value := self._variables[made]) is not None:
                    is_bare = name == args and not isinstance(value, tuple)
                    self._bind(name, f"{made}," if is_bare else made)

        self._bind(layer, ast.unparse(call.func))
        write(args, ast.unparse(ast.Tuple(call.args, ast.Load())))
        with self._inside(owner=self._model.sublayer(self._variables[layer]) or self._scope.owner):
            run_hooks(0, args, args)
            write(out, f"{layer}.forward(*{args}, {', '.join(map(ast.unparse, call.keywords))})")
            run_hooks(1, out, f"{args}, {out}")
        self._bind(ast.unparse(target) if target else "_", out)

    def _parts(self, node: ast.AST) -> Iterator[ast.expr]:
        """Those that deserve a statement of their own, in the order in which they run."""
        for child in ast.iter_child_nodes(node):
            if isinstance(child, ast.ListComp | ast.IfExp):
                has_call = any(isinstance(part, ast.Call) for part in ast.walk(child))
                if has_call and (isinstance(child, ast.ListComp) or any(self._parts(child))):
                    yield child
            elif not isinstance(child, _LAZY):
                yield from self._parts(child)
                if isinstance(child, ast.Call):
                    callee = self._callee(child)
                    if isinstance(callee, paddle.nn.Layer) or can_look_into(callee):
                        yield child

    def _split(self, node: ast.stmt, parts: list[ast.expr]) -> None:
        names = {id(part): self._fresh("out") for part in parts}

        class Replacer(ast.NodeTransformer):
            def visit(self, inner: ast.AST) -> Any:
                if id(inner) in names:
                    return ast.Name(names[id(inner)], ast.Load())
                return self.generic_visit(inner)

        for part in parts:
            line = part.lineno if isinstance(part, ast.Call) else node.lineno
            Replacer().generic_visit(part)
            self._write(assignment(names[id(part)], part, line))
        Replacer().generic_visit(node)
        self._write(node)

    def _open_comprehension(self, target: ast.expr, value: ast.ListComp, line: int) -> None:
        own = stored_names(*(one.target for one in value.generators))
        first, made = value.generators[0].iter, self._fresh("made")
        value = renamed(value, {name: self._fresh(name) for name in own})
        value.generators[0].iter = first
        add = ast.Call(expression(f"{made}.append"), [value.elt], [], lineno=line)
        node: ast.stmt = ast.Expr(add, lineno=line)
        for one in reversed(value.generators):
            for test in reversed(one.ifs):
                node = ast.If(test, [node], [], lineno=line)
            node = ast.For(one.target, one.iter, [node], [], lineno=line)
        self._write(assignment(made, expression("[]"), line))
        self._open(node)
        self._write(assignment(target, expression(made), line))

    def _inline(self, call: ast.Call, target: ast.expr | None) -> None:
        callee, scope = self._callee(call), self._scope
        body = inlined(call, callee, self._variables, self._earlier, self._fresh)
        for name, value, is_glue in body.bindings:
            if is_glue:
                self._bind(name, ast.unparse(value))
            else:
                inner = (part.lineno for part in ast.walk(value) if isinstance(part, ast.Call))
                self._write(assignment(name, value, next(inner, call.lineno)))
        callers = (Frame(scope.file, call.lineno, scope.function), *scope.callers)
        with self._inside(
            file=body.file,
            function=body.name,
            callers=callers if scope.file else (),
            target=target,
            owner=self._model.sublayer(owner_of(callee)) or scope.owner,
        ):
            if self._keeps_branches:
                self._follow(without_returns(body.statements, target))
            elif not self._follow(body.statements) and target:
                self._bind(ast.unparse(target), "None")

    def _write_result(self, value: ast.expr, line: int) -> None:
        target = self._scope.target
        self._write(assignment(target, value, line) if target else ast.Expr(value, lineno=line))

    def _write(self, node: ast.stmt) -> None:
        scope, value = self._scope, getattr(node, "value", None)
        callee = self._callee(value) if isinstance(value, ast.Call) else None
        if scope.contexts:
            node = ast.With(scope.contexts, [node], lineno=node.lineno)
        frames = (Frame(scope.file, node.lineno, scope.function), *scope.callers)
        self._add(
            Statement(
                ast.unparse(node),
                frames if scope.file else (),
                lines_of(node),
                scope.owner,
                self._model.sublayer(callee),
                callee=self._definition(callee),
            )
        )

    def _bind(self, name: str, code: str) -> None:
        self._add(Statement(f"{name} = {code}", is_glue=True))

    def _add(self, statement: Statement) -> None:
        if len(self._written) >= _MOST_STATEMENTS:
            raise OpaqueError
        with cProfile.Profile(builtins=False) as profile:
            execute(statement.code, self._variables)
        size = sum(entry.callcount for entry in profile.getstats())
        self._written.append(msgspec.structs.replace(statement, size=size))

    def _definition(self, callee: Any) -> Frame | None:
        if not can_look_into(callee):
            return None
        code = function_of(callee).__code__
        return Frame(code.co_filename, code.co_firstlineno, code.co_name)

    def _callee(self, call: ast.Call) -> Any:
        """`None` if finding out would itself run code, as for `self.conv(x).relu()`."""
        inner = (part for part in ast.walk(call.func) if isinstance(part, ast.Call))
        if all(ast.unparse(part.func) in ("super", "getattr", "str", "len") for part in inner):
            with suppress(Exception):
                return self._value(call.func)
        return None

    def _value(self, node: ast.expr) -> Any:
        return eval(ast.unparse(node), self._variables)

    @contextmanager
    def _inside(self, **changes: Any) -> Iterator[None]:
        outer, self._scope = self._scope, replace(self._scope, **changes)
        try:
            yield
        finally:
            self._scope = outer
