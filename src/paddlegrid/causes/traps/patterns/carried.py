"""Traps in the values that a tensor `if` or loop passes on: lists, shapes, numbers and `None`."""

import ast
from itertools import takewhile

from paddlegrid.causes.traps.body import Body
from paddlegrid.causes.traps.patterns.pattern import pattern
from paddlegrid.causes.traps.syntax import (
    Loop,
    argument,
    assignments,
    is_constant,
    items_of,
    last_name,
    number_of,
    plain_name,
    receiver,
)


def _tensor_block_around(node: ast.AST, body: Body) -> ast.AST | None:
    """The outermost tensor `if` or tensor loop."""
    around = body.ancestors(node)
    blocks = [one for one in around if body.is_tensor_branch(one) or body.is_tensor_loop(one)]
    return blocks[-1] if blocks else None


def _reads_of_a_tensor_array(append: ast.Call, body: Body) -> list[ast.Name]:
    """The other reads of a list, if it is a tensor block that appends to it."""
    name, block = plain_name(receiver(append)), _tensor_block_around(append, body)
    if not (name and block) or body.is_first_set_in(name, block):
        return []
    later = (use for use in body.uses[name] if body.is_before(block, use))
    within = (use for use in body.uses[name] if block in body.ancestors(use))
    reads = [*filter(_is_read, within), *takewhile(_is_read, later)]
    return [read for read in reads if read is not receiver(append)]


def _is_read(name: ast.AST) -> bool:
    return isinstance(getattr(name, "ctx", None), ast.Load)


@pattern("tensor-list-is-no-python-list", "append")
def _python_reads_a_tensor_array(call: ast.Call, body: Body) -> object:
    def needs_a_list(user: ast.AST) -> bool:
        is_returned = isinstance(user, ast.Return) and body.is_outermost
        is_added = body.is_builtin(user, "sum") or last_name(user) == "add_n"
        is_reversed = isinstance(user, ast.Subscript) and getattr(user.slice, "step", None)
        return bool(is_returned or is_added or is_reversed or isinstance(user, ast.comprehension))

    return any(needs_a_list(body.parents[read]) for read in _reads_of_a_tensor_array(call, body))


@pattern("tensor-list-holds-only-tensors", "append")
def _tensor_block_appends_no_tensor(call: ast.Call, body: Body) -> object:
    item = argument(call, 0)
    is_other = number_of(item) is not None or isinstance(item, ast.Tuple)
    return is_other and _reads_of_a_tensor_array(call, body)


@pattern("loop-keeps-first-shape", ast.For, ast.While)
def _tensor_loop_measures_what_it_lengthens(loop: Loop, body: Body) -> object:
    if not body.is_tensor_loop(loop):
        return False
    grown = {
        name
        for name, value in assignments(loop.body).items()
        if isinstance(value, ast.Call) and last_name(value) == "concat" and value.args
        if name in map(plain_name, items_of(value.args[0]))
    }
    reads = (node for node in body.inside(loop.body) if plain_name(node) in grown)
    users = (body.parents[read] for read in reads)
    return any(body.is_builtin(one, "len") or getattr(one, "attr", "") == "shape" for one in users)


@pattern("loop-cannot-carry-none", ast.For, ast.While)
def _tensor_loop_sets_a_name_that_was_none(loop: Loop, body: Body) -> object:
    if not body.is_tensor_loop(loop):
        return False
    return any(
        is_constant(body.value_before(name, loop), None)
        and (body.is_read_after(name, loop) or _is_read_first(name, loop, body))
        for name in body.assigned_in(loop.body)
    )


def _is_read_first(name: str, loop: Loop, body: Body) -> bool:
    return _is_read(next(node for node in body.inside(loop.body) if plain_name(node) == name))
