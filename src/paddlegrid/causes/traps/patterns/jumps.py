"""Traps of `break`, `continue` and `return`.

AST replaces each with a flag, and rewrites a `for` that one of them ends as a `while`.
"""

import ast

from paddlegrid.causes.traps.body import Body
from paddlegrid.causes.traps.patterns.pattern import pattern
from paddlegrid.causes.traps.syntax import (
    Loop,
    argument,
    dotted_name,
    items_of,
    last_name,
    number_of,
    plain_name,
    receiver,
)

_Jump = ast.Break | ast.Continue | ast.Return
_CHANGE_A_LIST = ("append", "extend", "insert", "pop", "remove")


def _jumps(loop: Loop, body: Body) -> list[_Jump]:
    """In the order of the source. A `return` ends every loop around it."""
    return [
        node
        for node in body.inside(loop.body)
        if isinstance(node, ast.Return) or (isinstance(node, _Jump) and body.loop_of(node) is loop)
    ]


def _becomes_a_while(loop: ast.For, body: Body) -> bool:
    is_named = isinstance(loop.iter, ast.Name | ast.Attribute | ast.Subscript)
    is_written = isinstance(loop.iter, ast.List | ast.Tuple)
    is_known = is_named or is_written or body.is_builtin(loop.iter, "range", "enumerate")
    return is_known and any(not isinstance(jump, ast.Continue) for jump in _jumps(loop, body))


def _has_a_side_effect(condition: ast.expr, body: Body) -> bool:
    calls = (node for node in ast.walk(condition) if isinstance(node, ast.Call))
    return any(
        body.is_builtin(call, "next") or (receiver(call) and last_name(call) in ("pop", "popleft"))
        for call in calls
    )


@pattern("break-flag-is-not-reset", ast.Break)
def _break_from_an_inner_loop(node: ast.Break, body: Body) -> object:
    loop = body.loop_of(node)
    if not loop or (isinstance(loop, ast.For) and not _becomes_a_while(loop, body)):
        return False
    return body.loop_of(loop)


@pattern("break-changes-loop-variable", ast.For)
def _variable_outlives_a_break(loop: ast.For, body: Body) -> object:
    if not _becomes_a_while(loop, body):
        return False
    names = set(map(plain_name, items_of(loop.target))) - {"", "_"}
    is_counter = body.is_builtin(loop.iter, "range")
    return any(body.is_read_after(name, loop) for name in names) or (
        is_counter and names & body.assigned_in(loop.body)
    )


@pattern("break-rereads-loop-source", ast.For)
def _body_changes_the_source(loop: ast.For, body: Body) -> object:
    if not _becomes_a_while(loop, body):
        return False
    changed, source = body.assigned_in(loop.body), loop.iter
    if isinstance(source, ast.Call) and body.is_builtin(source, "range") and source.args:
        source = source.args[len(source.args) > 1]
        calls = (node for node in body.inside(loop.body) if last_name(node) in _CHANGE_A_LIST)
        changed |= {dotted_name(receiver(call)) for call in calls}
    return changed & set(filter(None, map(dotted_name, ast.walk(source))))


@pattern("break-refuses-tuple-target", ast.For)
def _tuple_target_with_a_break(loop: ast.For, body: Body) -> object:
    names = items_of(loop.target)
    count = 2 if body.is_builtin(loop.iter, "enumerate") else 1
    is_expected = len(names) == count and all(map(plain_name, names))
    return not is_expected and _becomes_a_while(loop, body)


@pattern("break-needs-constant-step", ast.For)
def _named_step_with_a_break(loop: ast.For, body: Body) -> object:
    if not (isinstance(loop.iter, ast.Call) and body.is_builtin(loop.iter, "range")):
        return False
    step = argument(loop.iter, 2)
    is_written = number_of(step) is not None or isinstance(step, ast.UnaryOp)
    return step and not is_written and _becomes_a_while(loop, body)


@pattern("second-jump-skips-loop-counter", ast.For)
def _jump_after_a_jump(loop: ast.For, body: Body) -> object:
    """Paddle replaces every `break` and `continue` before it comes to the first `return`."""
    if not _becomes_a_while(loop, body):
        return False
    kinds = [type(jump) for jump in _jumps(loop, body)]
    if ast.Break in kinds and ast.Continue in kinds[kinds.index(ast.Break) :]:
        return True
    has_two_ends = ast.Return in kinds and len(kinds) - kinds.count(ast.Continue) > 1
    return has_two_ends and not body.is_builtin(loop.iter, "range")


@pattern("second-break-fails-to-convert", ast.For)
def _two_breaks(loop: ast.For, body: Body) -> object:
    breaks = [jump for jump in _jumps(loop, body) if isinstance(jump, ast.Break)]
    return len(breaks) > 1 and _becomes_a_while(loop, body)


@pattern("loop-body-cannot-end-in-return", ast.Return)
def _return_straight_from_a_loop(node: ast.Return, body: Body) -> object:
    loop = body.parents[node]
    return isinstance(loop, Loop) and node in loop.body


@pattern("return-repeats-its-condition", ast.Return)
def _condition_of_a_return_cannot_be_repeated(node: ast.Return, body: Body) -> object:
    """It has a side effect, or computes with a name that a block around it sets."""
    branch = body.parents[node]
    if not isinstance(branch, ast.If):
        return False
    if _has_a_side_effect(branch.test, body):
        return True
    blocks = [outer for outer in body.ancestors(branch) if isinstance(outer, ast.If | Loop)]
    copied_before = [block for block in blocks if body.following(block)]
    return copied_before and any(
        _is_operand(name, body) and body.is_first_set_in(name.id, copied_before[-1])
        for name in body.inside([branch.test])
        if isinstance(name, ast.Name)
    )


def _is_operand(name: ast.Name, body: Body) -> bool:
    """Whether Paddle's stand-in for a name with no value would raise there."""
    user = body.parents[name]
    if isinstance(user, ast.Compare):
        return isinstance(user.ops[0], ast.Lt | ast.LtE | ast.Gt | ast.GtE)
    return isinstance(user, ast.BinOp | ast.Attribute | ast.Subscript)


@pattern("while-repeats-its-condition", ast.While)
def _condition_of_a_while_has_a_side_effect(loop: ast.While, body: Body) -> object:
    return _has_a_side_effect(loop.test, body)
