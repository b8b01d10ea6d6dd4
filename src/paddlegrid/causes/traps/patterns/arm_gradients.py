"""Traps in the gradient of a tensor `if`.

On PIR, a tensor that an arm passes out gets the gradient of that one output, and no other.
"""

import ast
from collections import Counter

from paddlegrid.causes.traps.body import Body
from paddlegrid.causes.traps.kinds import ValueKind
from paddlegrid.causes.traps.patterns.pattern import pattern
from paddlegrid.causes.traps.syntax import assignments, items_of, last_name, number_of, plain_name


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


def _written_in(arm: list[ast.stmt], body: Body) -> set[str]:
    """AST takes an item write for an assignment to the whole."""
    items = (node for node in body.inside(arm) if isinstance(node, ast.Subscript))
    wholes = {plain_name(item.value) for item in items if isinstance(item.ctx, ast.Store)}
    return body.assigned_in(arm) | wholes - {""}


def _names_that_leave(arms: list[list[ast.stmt]], branch: ast.If, body: Body) -> set[str]:
    assigned = [_written_in(arm, body) for arm in arms]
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


def _may_pass_a_gradient(read: ast.AST, body: Body) -> bool:
    if "no_grad" in map(last_name, getattr(body.root, "decorator_list", ())):
        return False
    if last_name(body.parents[read]) in ("shape", "dtype", "detach", "dim", "stop_gradient"):
        return False
    # An empty loss is often written as `x.sum() * 0`.
    products = (one for one in body.ancestors(read) if isinstance(one, ast.BinOp))
    return not any(isinstance(one.op, ast.Mult) and number_of(one.right) == 0 for one in products)


def _place(node: ast.AST, body: Body) -> str:
    """`y` for a name, and `parts[0]` for a fixed item of a list or dict. Or else empty."""
    if isinstance(node, ast.Subscript) and body.kind(node.value) is ValueKind.TENSORS:
        is_fixed = isinstance(node.slice, ast.Constant) or number_of(node.slice) is not None
        return ast.unparse(node) if is_fixed and plain_name(node.value) else ""
    return plain_name(node)


def _reads_of_last_values(arm: list[ast.stmt], body: Body) -> Counter[str]:
    reads = Counter[str]()
    for node in body.inside(arm):
        if isinstance(getattr(node, "ctx", None), ast.Store):
            # An item write gives a tensor a new value.
            written = _place(node, body) or plain_name(getattr(node, "value", None))
            for place in reads:
                reads[place] *= written not in (place, place.partition("[")[0])
        elif (place := _place(node, body)) and body.kind(node) is ValueKind.TENSOR:
            reads[place] += _may_pass_a_gradient(node, body)
    return reads


@pattern("branch-loses-inner-gradient", ast.If)
def _arm_uses_what_it_passes_out(branch: ast.If, body: Body) -> object:
    arms = _tensor_arms(branch, body)
    leaving = _names_that_leave(arms, branch, body)
    for arm in arms:
        reads = _reads_of_last_values(arm, body)
        if any(count and place.partition("[")[0] in leaving for place, count in reads.items()):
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
        written, values = _written_in(arm, body), list[ast.expr | None](_handed_on(arm, used))
        for name in used:
            before = body.value_before(name, branch)
            if isinstance(before, ast.Dict | ast.List) and name not in body.assigned_in(arm):
                values += before.values if isinstance(before, ast.Dict) else before.elts
            elif name not in written:
                values.append(before)
        older = {plain_name(one) for one in values if body.may_be_in_graph(one)} - leaving - {""}
        # In a loop, the next pass reads it again.
        if any(body.loop_of(branch) or _is_read_later(name, branch, body) for name in older):
            return True
    return False


def _is_read_later(name: str, branch: ast.If, body: Body) -> bool:
    """By that name, or by another that was given to it before the `if`."""
    names = {plain_name(node) for node in body.nodes if plain_name(body.value(node)) == name}
    outside = (one for one in names | {name} if one not in body.assigned_in([branch]))
    return any(body.is_read_after(one, branch) for one in outside)
