"""The body of a callee, made ready to stand in the place of its call."""

import ast
import inspect
from collections.abc import Iterator, Sequence
from types import CodeType, FunctionType
from typing import Any, NamedTuple

from paddlegrid.parity.stretches.callees import function_of, owner_of
from paddlegrid.parity.stretches.syntax import (
    FreshNames,
    as_function,
    assignment,
    definition_of,
    expression,
    jumps_out,
    parameter_names,
    parsed,
    read_names,
    renamed,
    stored_names,
    without_docstring,
)
from paddlegrid.schema.statements import Statement, own_name
from paddlegrid.system.source import nested_code

#: Code with these cannot run outside a frame of its own.
_NEEDS_FRAME = ast.Yield | ast.YieldFrom | ast.Await | ast.Global | ast.Nonlocal
#: What follows an `if` is copied into both of its arms, so each one can double the code.
_MOST_BRANCHES = 8


class OpaqueError(Exception):
    """A statement cannot be taken apart."""


class Binding(NamedTuple):
    name: str
    value: ast.expr
    #: False if the value is computed by the caller's line, and so may itself be at fault.
    is_glue: bool = True


class Body(NamedTuple):
    file: str
    name: str
    #: The callee's parameters, and all that it takes from its module and its closure.
    bindings: list[Binding]
    statements: list[ast.stmt]


def inlined(
    call: ast.Call,
    callee: Any,
    variables: dict[str, Any],
    earlier: Sequence[Statement],
    fresh: FreshNames,
) -> Body:
    function = function_of(callee)
    is_local = function.__globals__ is variables
    code = function.__code__
    definition, file = (
        _defined_in(earlier, code) if is_local else (definition_of(function), code.co_filename)
    )
    if definition is None or any(isinstance(part, _NEEDS_FRAME) for part in ast.walk(definition)):
        raise OpaqueError
    statements = without_docstring(definition.body)
    parameters = parameter_names(definition)
    for part in (part for node in statements for part in ast.walk(node)):
        if isinstance(part, ast.Call) and ast.unparse(part) == "super()":
            part.args = [expression("__class__"), expression(parameters[0])]
    source, held = ast.unparse(call.func), fresh("function")
    names = {name: fresh(name) for name in sorted({*parameters, *stored_names(*statements)})}
    bindings = [Binding(held, expression(f"_function_of({source})"))]
    used = dict.fromkeys(name for node in statements for name in read_names(node))
    for name in (name for name in used if name not in names and not is_local):
        if place := _place_of(name, function):
            names[name] = fresh(name)
            bindings.append(Binding(names[name], expression(held + place)))
    owner = [] if owner_of(callee) is None else [expression(f"_owner_of({source})")]
    for name, value in _arguments(call, function, owner, held, variables):
        is_glue = value in owner or _only_names(value)
        bindings.append(Binding(names[name], value, is_glue))
    return Body(file, own_name(code.co_name), bindings, [renamed(one, names) for one in statements])


def without_returns(body: list[ast.stmt], target: ast.expr | None) -> list[ast.stmt]:
    """`if a: return x; return y` becomes `if a: target = x; else: target = y`."""

    def rewritten(body: list[ast.stmt], line: int, depth: int) -> list[ast.stmt]:
        index = next((n for n, node in enumerate(body) if jumps_out(node)), len(body))
        node, *rest = body[index:] or [ast.Return(lineno=line)]
        if isinstance(node, ast.Return):
            last = assignment(target or "_", node.value or ast.Constant(None), node.lineno)
        elif isinstance(node, ast.If) and depth < _MOST_BRANCHES:
            arms = (rewritten([*arm, *rest], line, depth + 1) for arm in (node.body, node.orelse))
            last = ast.If(node.test, next(arms), next(arms), lineno=node.lineno)
        else:
            raise OpaqueError
        return [*body[:index], last]

    if not any(jumps_out(node) and not isinstance(node, ast.Return) for node in body):
        raise OpaqueError
    return rewritten(body, body[-1].lineno, 0)


def _defined_in(statements: Sequence[Statement], code: CodeType) -> tuple[ast.FunctionDef, str]:
    """A function that one of the statements defines, and that statement's file."""
    word = "lambda" if code.co_name == "<lambda>" else f"def {code.co_name}("
    for statement in (one for one in statements if word in one.code and one.frames):
        node, file = parsed(statement), statement.frames[0].file
        for part in ast.walk(node):
            if isinstance(part, ast.FunctionDef) and part is node and part.name == code.co_name:
                return part, file
            if isinstance(part, ast.Lambda) and _compiles_to(part, code):
                return as_function(part, node.lineno), file
    raise OpaqueError


def _compiles_to(node: ast.Lambda, code: CodeType) -> bool:
    *_, own = nested_code(compile(ast.unparse(node), "", "eval"))
    return all(getattr(own, a) == getattr(code, a) for a in ("co_code", "co_names", "co_consts"))


def _place_of(name: str, function: FunctionType) -> str:
    """The way from a function to one of its outer variables. Empty for a builtin."""
    if name in (free := function.__code__.co_freevars):
        return f".__closure__[{free.index(name)}].cell_contents"
    return f".__globals__[{name!r}]" if name in function.__globals__ else ""


def _arguments(
    call: ast.Call, function: FunctionType, owner: list[ast.expr], held: str, variables: Any
) -> Iterator[tuple[str, ast.expr]]:
    """The expression that each parameter gets."""

    def items(node: ast.expr) -> dict[Any, ast.expr]:
        code = ast.unparse(node)
        value = eval(code, variables)
        keys = value if isinstance(value, dict) else range(len(value))
        return {key: expression(f"({code})[{key!r}]") for key in keys}

    args, kwargs = list(owner), dict[str, ast.expr]()
    for one in call.args:
        args += items(one.value).values() if isinstance(one, ast.Starred) else [one]
    for keyword in call.keywords:
        kwargs |= {keyword.arg: keyword.value} if keyword.arg else items(keyword.value)
    signature = inspect.signature(function, follow_wrapped=False)
    given = signature.bind(*args, **kwargs).arguments
    positional = function.__code__.co_varnames[: function.__code__.co_argcount]
    for name, parameter in signature.parameters.items():
        if parameter.kind is parameter.VAR_POSITIONAL:
            yield name, ast.Tuple(list(given.get(name, ())), ast.Load())
        elif parameter.kind is parameter.VAR_KEYWORD:
            rest = given.get(name, {})
            yield name, ast.Dict([ast.Constant(key) for key in rest], list(rest.values()))
        elif name in given:
            yield name, given[name]
        elif name in positional:
            index = positional.index(name) - len(positional)
            yield name, expression(f"{held}.__defaults__[{index}]")
        else:
            yield name, expression(f"{held}.__kwdefaults__[{name!r}]")


def _only_names(value: ast.expr) -> bool:
    """Whether it computes nothing: a name, a constant, one of the model's arguments, a default."""
    if isinstance(value, ast.Tuple):
        return all(map(_only_names, value.elts))
    if isinstance(value, ast.Dict):
        return all(map(_only_names, value.values))
    if isinstance(value, ast.Attribute):
        return _only_names(value.value)
    code = ast.unparse(value)
    is_ours = code.startswith(("_args[", "_kwargs[", "args__", "kwargs__")) or "defaults__[" in code
    return is_ours or isinstance(value, ast.Name | ast.Constant)
