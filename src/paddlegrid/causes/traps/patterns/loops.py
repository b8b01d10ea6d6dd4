"""Traps in loops and comprehensions."""

import ast
from itertools import takewhile

from paddlegrid.causes.traps.body import Body
from paddlegrid.causes.traps.kinds import ValueKind
from paddlegrid.causes.traps.patterns.pattern import pattern
from paddlegrid.causes.traps.syntax import (
    Loop,
    argument,
    dotted_name,
    last_name,
    receiver,
)


@pattern("loop-else-is-dropped", ast.For, ast.While)
def _loop_with_else(loop: Loop, body: Body) -> object:
    return any(not isinstance(statement, ast.Pass) for statement in loop.orelse)


@pattern("break-is-ignored-over-a-call", ast.Break)
def _break_over_a_call(node: ast.Break, body: Body) -> object:
    loop = body.loop_of(node)
    return (
        isinstance(loop, ast.For)
        and isinstance(loop.iter, ast.Call)
        and last_name(loop.iter) not in ("range", "enumerate")
    )


@pattern("break-needs-a-sequence", ast.Break)
def _break_over_an_iterator(node: ast.Break, body: Body) -> object:
    loop = body.loop_of(node)
    if not (isinstance(loop, ast.For) and isinstance(loop.iter, ast.Name)):
        return False
    items = body.value(loop.iter)
    is_lazy = body.is_builtin(items, "iter", "map", "filter", "zip", "reversed")
    return is_lazy or isinstance(items, ast.GeneratorExp)


@pattern("python-loop-cannot-break-on-tensor", ast.Break)
def _break_on_a_tensor(node: ast.Break, body: Body) -> object:
    loop = body.loop_of(node)
    if isinstance(loop, ast.For):
        is_python = not (body.is_tensor_loop(loop) or body.is_tensor(loop.iter))
    else:
        is_python = loop is None or body.kind(loop.test) is ValueKind.PYTHON
    between = takewhile(lambda outer: outer is not loop, body.ancestors(node))
    return is_python and any(map(body.is_tensor_branch, between))


@pattern("for-iterates-over-a-copy", "append", "extend", "insert", "pop", "remove")
def _change_of_the_iterated_list(call: ast.Call, body: Body) -> object:
    name, loop = dotted_name(receiver(call)), body.loop_of(call)
    while loop and not (isinstance(loop, ast.For) and dotted_name(loop.iter) == name):
        loop = body.loop_of(loop)
    leaves = (isinstance(one, ast.Break | ast.Return) for one in body.following(body.parents[call]))
    return name and loop and not any(leaves)


@pattern("while-condition-walrus-is-stale", ast.NamedExpr)
def _walrus_in_a_tensor_condition(node: ast.NamedExpr, body: Body) -> object:
    statement = next(outer for outer in body.ancestors(node) if isinstance(outer, ast.stmt))
    return isinstance(statement, ast.While) and body.is_tensor_loop(statement)


@pattern("comprehension-over-tensor-range-hangs", "range")
def _python_reads_a_tensor_range(call: ast.Call, body: Body) -> object:
    reader = body.parents[call]
    is_read = isinstance(reader, ast.comprehension) or body.is_builtin(reader, "list", "tuple")
    return is_read and body.is_tensor_range(call)


@pattern("enumerate-refuses-start-keyword", "enumerate")
def _enumerate_with_start(call: ast.Call, body: Body) -> object:
    return body.is_builtin(call, "enumerate") and any(one.arg == "start" for one in call.keywords)


@pattern("reversed-refuses-static-tensor", "reversed")
def _reversed_tensor(call: ast.Call, body: Body) -> object:
    return body.is_builtin(call, "reversed") and body.is_tensor(argument(call, 0))
