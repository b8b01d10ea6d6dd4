"""Tells functions over tensors from tools and data code, in a module that has no entry point.

A module that imports little besides Paddle is taken at its word: each function that computes with
an argument counts. In any other module, a function must call an operator of Paddle, and must show
no sign of running outside a model, such as reading a file or going through NumPy.
"""

import ast

from paddlegrid.causes.traps.body import Body
from paddlegrid.causes.traps.definitions import Definitions
from paddlegrid.causes.traps.kinds import is_operator
from paddlegrid.causes.traps.syntax import Function, last_name, plain_name

# fmt: off
_PLAIN_PACKAGES = frozenset({
    "__future__", "collections", "copy", "dataclasses", "functools", "itertools", "math", "numpy",
    "paddle", "typing",
})
#: Calls of a training loop, of data loading or of a tool.
_OUTSIDE_CALLS = frozenset({
    "DataLoader", "backward", "clear_grad", "eval", "load", "named_parameters", "open",
    "parameters", "save", "set_state_dict", "set_value", "state_dict", "step", "train",
})
# fmt: on
_HOST_CALLS = frozenset({"item", "numpy", "tolist"})
_HOST_MODULES = ("numpy.", "cv2.", "os.", "PIL.", "paddle.distributed.", "paddle.io.")


def is_self_contained(module: Definitions) -> bool:
    """Whether it imports nothing of a project, and nothing that a tool would need."""
    return module.packages <= _PLAIN_PACKAGES


def plain_functions(module: Definitions) -> list[Function]:
    is_plain = is_self_contained(module)
    if "paddle" not in module.packages and (not is_plain or "numpy" in module.packages):
        return []
    return [
        function
        for function, scope in module.scopes.items()
        if scope is module.tree and not function.name.startswith("test_")
        if _is_over_tensors(Body(function, module), is_plain)
    ]


def _is_over_tensors(body: Body, is_plain: bool) -> bool:
    calls = [node for node in body.nodes if isinstance(node, ast.Call)]
    names, full_names = set(map(last_name, calls)), set(map(body.full_name, calls))
    returns = any(isinstance(node, ast.Return) and node.value for node in body.nodes)
    if not (body.parameters and returns) or names & _OUTSIDE_CALLS:
        return False
    has_operator = any(map(is_operator, full_names - {"paddle.to_tensor"}))
    if is_plain:
        return has_operator or _computes_with_an_argument(body)
    on_host = names & _HOST_CALLS or any(name.startswith(_HOST_MODULES) for name in full_names)
    return has_operator and not on_host


def _computes_with_an_argument(body: Body) -> bool:
    body.is_entry = True
    parameters = {one.arg for one in body.parameters}
    return any(
        isinstance(body.parents[node], ast.BinOp | ast.AugAssign | ast.Attribute | ast.Compare)
        and body.is_tensor(node)
        for node in body.parents
        if plain_name(node) in parameters
    )
