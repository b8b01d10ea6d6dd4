"""Traps in Python itself: exceptions, classes, scopes and newer syntax."""

import ast
import re

from paddlegrid.causes.traps.body import Body
from paddlegrid.causes.traps.patterns.pattern import pattern
from paddlegrid.causes.traps.syntax import (
    argument,
    dotted_name,
    is_text,
    items_of,
    last_name,
    number_of,
    plain_name,
    receiver,
    statements_in,
)


@pattern("ast-misses-return-in-try", ast.Return)
def _return_from_a_block_with_code_after_it(node: ast.Return, body: Body) -> object:
    block = body.parents[node]
    if isinstance(block, ast.ExceptHandler):
        block = body.parents[block]
    return isinstance(block, ast.Try | ast.With) and body.following(block)


@pattern("ast-hangs-on-return-in-finally", ast.Return)
def _return_in_finally(node: ast.Return, body: Body) -> object:
    return node in getattr(body.parents[node], "finalbody", ())


@pattern("ast-runs-skipped-try-else", ast.Try)
def _jump_over_an_else(node: ast.Try, body: Body) -> object:
    if not node.orelse:
        return False
    loop, tried = body.loop_of(node), ast.Module(node.body, [])
    return any(
        isinstance(inner, ast.Return)
        or (isinstance(inner, ast.Break | ast.Continue) and body.loop_of(inner) is loop)
        for inner, scope in statements_in(tried)
        if scope is tried
    )


@pattern("ast-bare-super-recurses", "super")
def _bare_super_in_an_inherited_method(call: ast.Call, body: Body) -> object:
    owner = body.module.owner(body.root)
    return owner and not call.args and body.module.descendants(owner)


@pattern("ast-refuses-bare-super", "super")
def _bare_super(call: ast.Call, body: Body) -> object:
    return not call.args and last_name(body.parents[call]) != "__init__"


@pattern("ast-skips-name-mangling", ast.Attribute)
def _private_name(node: ast.Attribute, body: Body) -> object:
    is_private = node.attr.startswith("__") and not node.attr.endswith("__")
    return is_private and plain_name(node.value) == "self"


@pattern("ast-copies-globals", ast.Global)
def _write_to_a_global(node: ast.Global, body: Body) -> object:
    return any(isinstance(use.ctx, ast.Store) for name in node.names for use in body.uses[name])


@pattern("ast-runs-side-effects-once", ast.AugAssign)
def _counter_in_an_attribute(node: ast.AugAssign, body: Body) -> object:
    """The class sets the attribute to a Python number, so it is no buffer."""
    name, owner = dotted_name(node.target), body.module.owner(body.root)
    if not (owner and name.startswith("self.")):
        return False
    return any(
        dotted_name(statement.targets[0]) == name and number_of(statement.value) is not None
        for one in body.module.lineage(owner)
        for statement, _ in statements_in(one)
        if isinstance(statement, ast.Assign)
    )


@pattern("ast-adds-names-to-locals", "locals")
def _count_of_locals(call: ast.Call, body: Body) -> object:
    user = body.parents[call]
    is_whole = isinstance(user, ast.For) or (isinstance(user, ast.comprehension) and not user.ifs)
    return is_whole or body.is_builtin(user, "len", "list", "sorted")


@pattern("sot-eval-misses-locals", "eval")
def _eval_with_no_namespace(call: ast.Call, body: Body) -> object:
    code = getattr(argument(call, 0), "value", None)
    if not (body.is_builtin(call, "eval") and len(call.args) == 1 and isinstance(code, str)):
        return False
    return any(body.has_parameter(word) or body.uses[word] for word in re.findall(r"\w+", code))


@pattern("ast-prints-text-only-once", "print")
def _tensor_in_printed_text(call: ast.Call, body: Body) -> object:
    shown: list[ast.expr] = []
    for text in call.args:
        if isinstance(text, ast.JoinedStr):
            shown += (part.value for part in text.values if isinstance(part, ast.FormattedValue))
        elif isinstance(text, ast.BinOp) and is_text(text.left):
            shown += items_of(text.right)
        elif isinstance(text, ast.Call) and is_text(receiver(text)):
            shown += text.args
    return any(map(body.is_in_graph, shown))


@pattern("ast-returns-plain-tuple", ast.Return)
def _named_tuple_as_the_result(node: ast.Return, body: Body) -> object:
    if not (body.is_outermost and isinstance(node.value, ast.Call)):
        return False
    name, module = plain_name(node.value.func), body.module
    made = module.classes.get(name)
    makers = made.bases if made else [module.value(name, body.root)]
    return any(last_name(maker) in ("NamedTuple", "namedtuple") for maker in makers)


@pattern("to-static-refuses-star-args", ast.FunctionDef)
def _star_args_for_the_inputs(function: ast.FunctionDef, body: Body) -> object:
    is_subject = function is body.root and body.is_outermost
    return is_subject and function.args.vararg and not body.parameters


@pattern("match-pattern-name-breaks-syntax", ast.Match)
def _case_with_a_name(node: ast.Match, body: Body) -> object:
    parts = (part for case in node.cases for part in ast.walk(case.pattern))
    return any(isinstance(part, ast.MatchClass | ast.Attribute) for part in parts)


@pattern("parser-lacks-newer-syntax", ast.Match, ast.NamedExpr, ast.TryStar)
def _newer_syntax(node: ast.AST, body: Body) -> object:
    return True
