"""Traps where a write to a tensor or a container is lost, or lands elsewhere."""

import ast

from paddlegrid.causes.traps.body import Body
from paddlegrid.causes.traps.kinds import ValueKind
from paddlegrid.causes.traps.patterns.methods import (
    MISSING_METHODS,
    RANDOM_FILLS,
    WITHOUT_PLAIN_FORM,
)
from paddlegrid.causes.traps.patterns.pattern import pattern
from paddlegrid.causes.traps.syntax import (
    dotted_name,
    items_of,
    last_name,
    receiver,
)

#: These have a cause of their own, or do work in a graph.
_OTHER_IN_PLACE = (*MISSING_METHODS, *RANDOM_FILLS, *WITHOUT_PLAIN_FORM, "exponential_")


@pattern("inplace-api-changes-nothing", ast.Expr)
def _result_of_an_in_place_call_is_dropped(node: ast.Expr, body: Body) -> object:
    call, name = node.value, last_name(node.value)
    if not isinstance(call, ast.Call) or not name.endswith("_") or name.startswith("_"):
        return False
    return name not in _OTHER_IN_PLACE and body.may_be_on_a_tensor(call)


@pattern("view-is-a-copy", ast.Subscript)
def _write_through_a_view(node: ast.Subscript, body: Body) -> object:
    if not isinstance(node.ctx, ast.Store):
        return False
    view = node.value
    if isinstance(view, ast.Subscript):
        return body.is_tensor(view.value) and not body.is_tensor(view.slice)
    return last_name(view) in ("reshape", "flatten", "transpose") and body.is_tensor(view)


@pattern("eager-swap-repeats-an-item", ast.Assign)
def _swap_of_items(node: ast.Assign, body: Body) -> object:
    targets = items_of(node.targets[0])
    items = [*targets, *items_of(node.value)]
    if len(targets) != 2 or len(items) != 4:
        return False
    wholes = [item.value if isinstance(item, ast.Subscript) else None for item in items]
    return len(set(map(dotted_name, wholes))) == 1 and body.is_tensor(wholes[0])


@pattern("masked-write-needs-full-shape", ast.Assign)
def _selected_values_through_a_mask(node: ast.Assign, body: Body) -> object:
    sides = (node.targets[0], node.value)
    return all(isinstance(side, ast.Subscript) for side in sides) and all(
        body.kind(getattr(side, "slice", None)) is ValueKind.MASK for side in sides
    )


@pattern("detach-result-overwrites-source", "detach")
def _arithmetic_on_a_detached_tensor(call: ast.Call, body: Body) -> object:
    """The source must outlive the operator: it is an argument, or is read again."""
    user, source = body.parents[call], receiver(call)
    if not (isinstance(user, ast.BinOp) and user.left is call and isinstance(source, ast.Name)):
        return False
    return body.is_argument(source) or body.is_read_after(source.id, user)


@pattern("caller-misses-container-write", "append", "extend", "insert", "pop", "update")
def _write_to_a_container_argument(call: ast.Call, body: Body) -> object:
    return body.is_outermost and body.is_argument(receiver(call))
