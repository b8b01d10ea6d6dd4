"""Traps in the arms of an `if` on a tensor."""

import ast

from paddlegrid.causes.traps.body import Body
from paddlegrid.causes.traps.kinds import ValueKind, is_operator
from paddlegrid.causes.traps.patterns.pattern import pattern
from paddlegrid.causes.traps.syntax import (
    Function,
    Loop,
    assignments,
    dotted_name,
    is_constant,
    is_text,
    items_of,
    last_name,
    number_of,
    plain_name,
)


def _both_arms(branch: ast.If, body: Body) -> list[tuple[ast.expr, ast.expr]]:
    """The two values of each name that both arms of a tensor `if` assign."""
    if not (branch.orelse and body.is_tensor_branch(branch)):
        return []
    first, second = assignments(branch.body), assignments(branch.orelse)
    return [(first[name], second[name]) for name in first if name in second]


def _one_arm_and_before(branch: ast.If, body: Body) -> list[tuple[ast.expr, ast.expr]]:
    """The same for a name that only one arm assigns. In the other, it keeps its earlier value."""
    if not body.is_tensor_branch(branch):
        return []
    first, second = assignments(branch.body), assignments(branch.orelse)
    return [
        (first.get(name, before), second.get(name, before))
        for name in first.keys() ^ second.keys()
        if (before := body.value_before(name, branch)) and body.is_read_after(name, branch)
    ]


@pattern("branch-floats-become-float64", ast.If)
def _arms_give_floats(branch: ast.If, body: Body) -> object:
    return any(
        all(isinstance(number_of(value), float) for value in values)
        and ast.dump(values[0]) != ast.dump(values[1])
        for values in _both_arms(branch, body)
    )


@pattern("arms-give-python-objects", ast.If)
def _arms_give_objects(branch: ast.If, body: Body) -> object:
    def is_object(value: ast.expr) -> bool:
        is_function = isinstance(value, ast.Attribute) and is_operator(body.full_name(value))
        return is_function or is_text(value) or isinstance(value, ast.Lambda)

    return any(
        all(map(is_object, values)) or {type(number_of(one)) for one in values} == {int, float}
        for values in _both_arms(branch, body)
    )


@pattern("constant-arm-stops-gradient", ast.If)
def _first_arm_gives_a_constant(branch: ast.If, body: Body) -> object:
    def is_fixed(value: ast.expr) -> bool:
        name = last_name(value).removesuffix("_like") if isinstance(value, ast.Call) else ""
        return name in ("zeros", "ones", "full", "detach") and body.is_tensor(value)

    first_statement = branch.body[0]
    if isinstance(first_statement, ast.With) and body.is_tensor_branch(branch):
        has_no_grad = last_name(first_statement.items[0].context_expr) == "no_grad"
        names = assignments(first_statement.body)
        return has_no_grad and any(body.is_read_after(name, branch) for name in names)
    return any(
        is_fixed(first) and not is_fixed(second) and body.kind(second) is not ValueKind.PYTHON
        for first, second in (*_both_arms(branch, body), *_one_arm_and_before(branch, body))
    )


@pattern("arms-differ-in-structure", ast.If)
def _arms_return_other_lengths(branch: ast.If, body: Body) -> object:
    if not isinstance(branch.body[-1], ast.Return) or not body.is_tensor_branch(branch):
        return False
    ends = [branch.body[-1], *(branch.orelse or body.following(branch))[-1:]]
    values = [end.value for end in ends if isinstance(end, ast.Return) and end.value]
    known = (one for one in values if isinstance(one, ast.Tuple | ast.List) or body.is_tensor(one))
    return len({len(items_of(value)) for value in known}) > 1


@pattern("branch-name-is-undefined", ast.If)
def _one_arm_sets_a_name(branch: ast.If, body: Body) -> object:
    """The name is `None` or has no value before the `if`, and is read after it."""
    if not body.is_tensor_branch(branch):
        return False
    first, second = branch.body, branch.orelse
    if any(isinstance(end, ast.Return | ast.Raise) for end in (*first[-1:], *second[-1:])):
        return False
    in_both = body.assigned_in(first) & body.assigned_in(second)
    for name, value in (assignments(first) | assignments(second)).items():
        writes = (use for use in body.uses[name] if isinstance(use.ctx, ast.Store))
        earlier = [body.parents[use] for use in writes if body.is_before(use, branch.test)]
        if earlier:
            is_unset = is_constant(getattr(earlier[-1], "value", None), None)
        else:
            is_unset = isinstance(body.root, Function) and not body.has_parameter(name)
        is_lone = is_unset and name not in in_both
        if is_lone and body.may_be_in_graph(value) and body.is_read_after(name, branch):
            return True
    return False


@pattern("untaken-branch-raises", ast.Raise)
def _raise_in_an_arm(node: ast.Raise, body: Body) -> object:
    return body.is_tensor_branch(body.parents[node])


@pattern("del-fails-in-tensor-branch", ast.Delete)
def _del_in_an_arm(node: ast.Delete, body: Body) -> object:
    return any(map(plain_name, node.targets)) and any(
        body.is_tensor_branch(outer) or body.is_tensor_loop(outer) for outer in body.ancestors(node)
    )


def _an_earlier_arm_goes_on(node: ast.Return, body: Body) -> bool:
    """Whether it is in an `else` or `elif`, and an earlier arm reaches the code after the `if`."""
    inner: ast.AST = node
    goes_on = False
    for outer in body.ancestors(node):
        if not isinstance(outer, ast.If) or (inner is not node and outer.orelse != [inner]):
            break
        goes_on |= inner in outer.orelse and not isinstance(outer.body[-1], ast.Return | ast.If)
        inner = outer
    return goes_on and bool(body.following(inner))


@pattern("nested-return-fails-to-convert", ast.Return)
def _return_from_a_nested_arm(node: ast.Return, body: Body) -> object:
    branch = body.parents[node]
    if not body.is_tensor_branch(branch):
        return False
    if _an_earlier_arm_goes_on(node, body):
        return True
    outer = body.parents[branch]
    if isinstance(outer, ast.With):
        return body.following(outer)
    is_elif = isinstance(outer, ast.If) and outer.orelse == [branch]
    rest = body.following(branch) or getattr(branch, "orelse", [])
    always_returns = rest and isinstance(rest[-1], ast.Return)
    is_nested = isinstance(outer, ast.If | Loop) and not is_elif
    return is_nested and not always_returns and body.following(outer)


@pattern("recursion-on-tensor-never-ends", ast.FunctionDef)
def _recursion_stops_on_a_tensor(function: ast.FunctionDef, body: Body) -> object:
    """Every condition of the function is a tensor, so none can end the conversion."""
    if function is not body.root:
        return False
    tests = [node.test for node in body.nodes if isinstance(node, ast.If | ast.IfExp)]
    own = (function.name, f"self.{function.name}")
    calls = (node for node in body.nodes if isinstance(node, ast.Call))
    recurses = tests and any(dotted_name(call.func) in own for call in calls)
    return recurses and all(map(body.is_in_graph, tests))
