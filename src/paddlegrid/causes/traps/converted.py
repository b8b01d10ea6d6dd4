"""Chooses the functions of a module that `to_static` or an export would convert.

The entry points are the functions that are given to `to_static` or `jit.save`, and the `forward`
of each layer. What they call in the same module is converted too. In a module that has no entry
point, the plain functions over tensors stand for them.
"""

import ast
from collections.abc import Iterable, Iterator

from paddlegrid.causes.traps.body import Body
from paddlegrid.causes.traps.definitions import Definitions
from paddlegrid.causes.traps.plain_functions import is_self_contained, plain_functions
from paddlegrid.causes.traps.syntax import (
    Function,
    argument,
    dotted_name,
    last_name,
    plain_name,
    receiver,
)

#: A class with one of these bases is no layer, even if it has a `forward`.
_OTHER_BASES = ("object", "ABC", "PyLayer", "Dataset", "IterableDataset", "Protocol")


def converted_bodies(module: Definitions) -> list[Body]:
    outermost = set(_given_to_paddle(module))
    entries = [*(one for one in module.scopes if one in outermost), *_forwards(module)]
    if not outermost and len(entries) == 1 and is_self_contained(module):
        # Nothing suggests that this layer is a part of another.
        outermost = set(entries)
    bodies = _with_callees(entries or plain_functions(module), module)
    called = set() if entries else {one for body in bodies for one in _callees(body)}
    for body in bodies:
        body.is_outermost = body.root in outermost
        body.is_entry = body.root in entries if entries else body.root not in called
    return bodies


def every_body(module: Definitions) -> list[Body]:
    """For code that is known to be converted: its loose statements, and each of its functions."""
    functions = (one for one in module.scopes if not _stays_eager(one))
    bodies = [Body(module.tree, module), *(Body(one, module) for one in functions)]
    for body in bodies:
        is_function = isinstance(body.root, Function)
        body.is_entry = body.is_outermost = is_function and not _is_test(body.root)
    return bodies


def _is_test(root: ast.AST) -> bool:
    return isinstance(root, Function) and root.name.startswith("test_")


def _given_to_paddle(module: Definitions) -> Iterator[Function]:
    for function in module.scopes:
        if any(_converts(decorator, module) for decorator in function.decorator_list):
            yield function
    for call, scope in module.calls:
        # The conversion may be inside the statement, as in `print(to_static(f)(x))`.
        waiting = [call]
        for one in waiting:
            parts = (one.func, receiver(one), *one.args)
            waiting += (part for part in parts if isinstance(part, ast.Call))
            if _converts(one, module):
                subject = argument(one, 0, "layer" if last_name(one) == "save" else "function")
                yield from _meant_by(subject, scope, module)


def _converts(node: ast.expr, module: Definitions) -> bool:
    """Whether it is `to_static`, `jit.save`, or a call such as `to_static(full_graph=True)(f)`."""
    while isinstance(node, ast.Call):
        node = node.func
    name = module.imports.get(plain_name(node)) or last_name(node)
    if name.endswith("save"):
        return module.full_name(node).endswith("jit.save")
    return name.rpartition(".")[2] == "to_static"


def _meant_by(subject: ast.expr | None, scope: ast.AST, module: Definitions) -> Iterator[Function]:
    """The function, the method or the layer's `forward` that an expression stands for."""
    yield from _functions_named(subject, scope, module)
    owner = module.class_of(subject, scope)
    if owner and (forward := module.method(module.lineage(owner), "forward")):
        yield forward


def _forwards(module: Definitions) -> Iterator[Function]:
    for function, scope in module.scopes.items():
        is_forward = function.name == "forward"
        if is_forward and isinstance(scope, ast.ClassDef) and _may_be_layer(scope, module):
            yield function


def _may_be_layer(owner: ast.ClassDef, module: Definitions) -> bool:
    """A base from another file of the project is taken for a layer, unless the file is Torch's."""
    family = (one for child in (owner, *module.descendants(owner)) for one in module.lineage(child))
    bases = (base for one in family for base in one.bases)
    outer = [module.full_name(base) for base in bases if dotted_name(base) not in module.classes]
    if any(name.startswith("paddle.nn.") for name in outer):
        return True
    is_torch = "torch" in module.packages and "paddle" not in module.packages
    return not is_torch and any(
        name.rpartition(".")[2] not in _OTHER_BASES and not name.startswith("torch.")
        for name in outer
    )


def _with_callees(entries: Iterable[Function], module: Definitions) -> list[Body]:
    bodies: dict[Function, Body] = {}
    waiting = list(entries)
    for function in waiting:
        if function not in bodies and not _stays_eager(function):
            bodies[function] = Body(function, module)
            waiting += _callees(bodies[function])
    return list(bodies.values())


def _stays_eager(function: Function) -> bool:
    decorators = map(last_name, function.decorator_list)
    return function.name == "__init__" or "not_to_static" in decorators


def _callees(body: Body) -> Iterator[Function]:
    for node in body.nodes:
        if isinstance(node, ast.Call):
            callees = _functions_named(node.func, body.root, body.module)
            yield from (callee for callee in callees if callee is not body.root)


def _functions_named(node: ast.AST | None, scope: ast.AST, module: Definitions) -> list[Function]:
    """Several, if subclasses override a method."""
    if isinstance(node, ast.Name):
        return list(filter(None, [module.function(node.id, scope)]))
    if not isinstance(node, ast.Attribute):
        return []
    holder, owner = last_name(node.value), module.owner(scope)
    if owner and holder in ("self", "cls"):
        lineages = [module.lineage(one) for one in (owner, *module.descendants(owner))]
    elif owner and holder == "super":
        lineages = [module.lineage(owner)[1:]]
    elif named := module.class_of(node.value, scope):
        lineages = [module.lineage(named)]
    else:
        return []
    return list(filter(None, (module.method(lineage, node.attr) for lineage in lineages)))
