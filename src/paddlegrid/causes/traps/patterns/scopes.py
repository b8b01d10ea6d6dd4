"""Traps that come from AST's making an inner function of each arm, loop body and operand."""

import ast
from itertools import takewhile

from paddlegrid.causes.traps.body import Body
from paddlegrid.causes.traps.patterns.pattern import pattern
from paddlegrid.causes.traps.syntax import Function, Loop, plain_name, receiver


def _block_around(node: ast.AST, body: Body) -> ast.If | Loop | None:
    """The innermost `if` or loop that has the node in an arm or in its body."""
    for outer in body.ancestors(node):
        if isinstance(outer, ast.If | Loop) and isinstance(node, ast.stmt):
            return outer
        node = outer
    return None


def _declared(body: Body, kind: type[ast.Global | ast.Nonlocal]) -> set[str]:
    return {name for node in body.nodes if isinstance(node, kind) for name in node.names}


@pattern("block-hides-def-and-import", ast.FunctionDef, ast.ClassDef, ast.Import, ast.ImportFrom)
def _definition_is_read_after_its_block(
    node: ast.FunctionDef | ast.ClassDef | ast.Import | ast.ImportFrom, body: Body
) -> object:
    block = _block_around(node, body)
    if not (block and isinstance(body.root, Function)):
        return False
    if isinstance(node, ast.FunctionDef | ast.ClassDef):
        return body.is_read_after(node.name, block)
    names = (alias.asname or alias.name.partition(".")[0] for alias in node.names)
    return any(body.is_read_after(name, block) for name in names)


@pattern("block-cannot-assign-global", ast.Global)
def _global_is_assigned_in_a_block(node: ast.Global, body: Body) -> object:
    uses = (use for name in node.names for use in body.uses[name])
    return any(isinstance(use.ctx, ast.Store) and _block_around(use, body) for use in uses)


@pattern("block-resets-outer-name", ast.Subscript)
def _block_writes_an_item_of_an_outer_name(node: ast.Subscript, body: Body) -> object:
    if not (isinstance(node.ctx, ast.Store) and isinstance(body.root, Function)):
        return False
    whole: ast.expr = node
    while isinstance(whole, ast.Subscript):
        whole = whole.value
    name = plain_name(whole)
    if not name or body.has_parameter(name) or not _block_around(node, body):
        return False
    is_declared = name in _declared(body, ast.Global) | _declared(body, ast.Nonlocal)
    is_assigned = any(isinstance(use.ctx, ast.Store) for use in body.uses[name])
    return not (is_declared or is_assigned) and body.module.value(
        name, body.module.scopes[body.root]
    )


@pattern("block-cannot-append-to-call", "append", "pop")
def _block_changes_the_result_of_a_call(call: ast.Call, body: Body) -> object:
    return isinstance(receiver(call), ast.Call) and _block_around(call, body)


@pattern("branch-reads-attribute-before-it-is-set", ast.Attribute)
def _arm_sets_an_attribute_of_its_own_object(node: ast.Attribute, body: Body) -> object:
    name = plain_name(node.value)
    return (name and isinstance(node.ctx, ast.Store)) and any(
        (body.is_tensor_branch(outer) or body.is_tensor_loop(outer))
        and body.is_first_set_in(name, outer)
        for outer in body.ancestors(node)
    )


@pattern("inner-generator-loses-yield", ast.Yield, ast.YieldFrom)
def _inner_generator_yields_in_a_block(node: ast.Yield | ast.YieldFrom, body: Body) -> object:
    is_inner = isinstance(body.root, Function) and isinstance(
        body.module.scopes[body.root], Function
    )
    return is_inner and _block_around(node, body)


@pattern("walrus-is-lost-in-operand", ast.NamedExpr)
def _walrus_in_an_operand(node: ast.NamedExpr, body: Body) -> object:
    inner: ast.AST = node
    for outer in takewhile(lambda one: isinstance(one, ast.expr), body.ancestors(node)):
        is_arm = isinstance(outer, ast.IfExp) and inner is not outer.test
        if is_arm or isinstance(outer, ast.BoolOp):
            return body.is_read_after(node.target.id, inner)
        inner = outer
    return False


@pattern("for-unpacks-by-index", ast.For)
def _starred_target(loop: ast.For, body: Body) -> object:
    starred = (node for node in ast.walk(loop.target) if isinstance(node, ast.Starred))
    return any(plain_name(node.value) != "_" for node in starred)
