"""Traps in the values that a tensor `if` or loop passes on: lists, shapes, numbers and `None`."""

import ast
from collections import Counter
from itertools import takewhile

from paddlegrid.causes.traps.body import Body
from paddlegrid.causes.traps.kinds import ValueKind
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


def _tensor_arms(branch: ast.If, body: Body) -> list[list[ast.stmt]]:
    """All the arms of a chain, with an empty one for a missing `else`. An `elif` has none.

    After a last arm that returns, the rest of the block counts as the `else`.
    """
    if getattr(body.parents[branch], "orelse", None) == [branch]:
        return []
    chain = [branch]
    while len(rest := chain[-1].orelse) == 1 and isinstance(rest[0], ast.If):
        chain.append(rest[0])
    if not any(map(body.is_tensor_branch, chain)):
        return []
    returns = isinstance(chain[-1].body[-1], ast.Return)
    return [*(one.body for one in chain), rest + (body.following(branch) if returns else [])]


def _names_that_leave(arms: list[list[ast.stmt]], branch: ast.If, body: Body) -> set[str]:
    assigned = list(map(body.assigned_in, arms))
    return {
        name
        for name in set[str]().union(*assigned)
        if all(name in names for names in assigned) or body.is_set_before(name, branch)
    }


def _handed_on(arm: list[ast.stmt], leaving: set[str]) -> list[ast.Name]:
    """The plain names that an arm returns, or assigns to a name that leaves the `if`."""
    values = [value for name, value in assignments(arm).items() if name in leaving]
    values += (one.value for one in arm if isinstance(one, ast.Return) and one.value)
    return [item for value in values for item in items_of(value) if isinstance(item, ast.Name)]


def _may_pass_a_gradient(read: ast.Name, body: Body) -> bool:
    if "no_grad" in map(last_name, getattr(body.root, "decorator_list", ())):
        return False
    if last_name(body.parents[read]) in ("shape", "dtype", "detach", "dim", "stop_gradient"):
        return False
    # An empty loss is often written as `x.sum() * 0`.
    products = (one for one in body.ancestors(read) if isinstance(one, ast.BinOp))
    return not any(isinstance(one.op, ast.Mult) and number_of(one.right) == 0 for one in products)


@pattern("branch-loses-inner-gradient", ast.If)
def _arm_uses_what_it_passes_out(branch: ast.If, body: Body) -> object:
    arms = _tensor_arms(branch, body)
    leaving = _names_that_leave(arms, branch, body)
    for arm in arms:
        # How often the last value of each name is read.
        reads = Counter[str]()
        for node in body.inside(arm):
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
                reads[node.id] = 0
            elif isinstance(node, ast.Name) and body.kind(node) is ValueKind.TENSOR:
                reads[node.id] += _may_pass_a_gradient(node, body)
        if any(reads[name] for name in leaving):
            return True
        if any(reads[name.id] > 1 for name in _handed_on(arm, leaving)):
            return True
    return False


@pattern("branch-loses-gradient-of-later-use", ast.If)
def _tensor_goes_both_through_and_round_a_branch(branch: ast.If, body: Body) -> object:
    arms = _tensor_arms(branch, body)
    leaving = _names_that_leave(arms, branch, body)
    used = {name for name in leaving if body.is_read_after(name, branch)}
    for arm in (one for one in arms if not (one and isinstance(one[-1], ast.Return))):
        untouched = used - body.assigned_in(arm)
        values = [*_handed_on(arm, used), *(body.value_before(n, branch) for n in untouched)]
        older = {plain_name(one) for one in values if body.kind(one) is ValueKind.TENSOR}
        if any(body.is_read_after(name, branch) for name in older - leaving - {""}):
            return True
    return False
