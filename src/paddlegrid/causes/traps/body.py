"""One converted function, and what a pattern may ask about a node of it."""

import ast
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property

from paddlegrid.causes.traps.definitions import Definitions
from paddlegrid.causes.traps.kinds import (
    GRAPH_KINDS,
    TENSOR_KINDS,
    Inference,
    ValueKind,
    is_operator,
)
from paddlegrid.causes.traps.order import parents_in
from paddlegrid.causes.traps.syntax import Function, Loop, plain_name, receiver


class Body:
    """`root` is the module itself for loose statements, as in a pasted piece."""

    def __init__(self, root: Function | ast.Module, module: Definitions) -> None:
        self.root, self.module = root, module
        #: Whether its arguments come from outside, as with `forward`.
        self.is_entry = False
        #: Whether it is the whole of what is converted, and not only a part of a model.
        self.is_outermost = False
        self.parents = parents_in(root)
        #: In the order of evaluation. A function comes after its own nodes.
        self.nodes = [*self.parents, root]

    @cached_property
    def parameters(self) -> list[ast.arg]:
        """The positional ones that have no default, without `self`."""
        if isinstance(self.root, ast.Module):
            return []
        given = self.root.args
        positional = [*given.posonlyargs, *given.args]
        required = positional[: len(positional) - len(given.defaults)]
        return [one for one in required if one.arg not in ("self", "cls")]

    def has_parameter(self, name: str) -> bool:
        if isinstance(self.root, ast.Module):
            return False
        return any(getattr(one, "arg", "") == name for one in ast.iter_child_nodes(self.root.args))

    def kind(self, node: ast.AST | None) -> ValueKind:
        return self._inference.kinds.get(node, ValueKind.UNKNOWN)

    def is_tensor(self, node: ast.AST | None) -> bool:
        return self.kind(node) in TENSOR_KINDS

    def is_in_graph(self, node: ast.AST | None) -> bool:
        """Whether it is a tensor once it is converted, as `x.item()` is too."""
        return self.kind(node) in GRAPH_KINDS

    def may_be_in_graph(self, node: ast.AST | None) -> bool:
        return self.is_in_graph(node) or self.kind(node) is ValueKind.INPUT

    def may_be_on_a_tensor(self, call: ast.Call) -> bool:
        """For a name that few other objects have. It may be a method, or a function of Paddle."""
        if self.full_name(call).startswith("paddle."):
            return is_operator(self.full_name(call))
        return self.module.is_method_call(call) and self.kind(receiver(call)) is not ValueKind.ARRAY

    def value(self, node: ast.AST | None) -> ast.AST | None:
        """What a name was last assigned, or else the node itself."""
        return self._inference.origins.get(node, node)

    def is_argument(self, node: ast.AST | None) -> bool:
        """Whether it is a parameter that the function has not assigned yet."""
        if not isinstance(node, ast.Name) or node.id not in (one.arg for one in self.parameters):
            return False
        earlier = (use for use in self.uses[node.id] if self.is_before(use, node))
        return not any(isinstance(use.ctx, ast.Store) for use in earlier)

    def full_name(self, node: ast.AST | None) -> str:
        return self.module.full_name(node)

    def is_builtin(self, call: ast.AST | None, *names: str) -> bool:
        name = plain_name(call.func) if isinstance(call, ast.Call) else ""
        return name in names and name not in self.module.imports

    def is_before(self, first: ast.AST, second: ast.AST) -> bool:
        """Whether the evaluation of `first` ends earlier."""
        return self._positions[first] < self._positions[second]

    def ancestors(self, node: ast.AST) -> Iterator[ast.AST]:
        """From the parent outwards."""
        while node in self.parents:
            yield (node := self.parents[node])

    def is_in_a_loss(self) -> bool:
        """By its name or that of its class. A loss may be converted, but is not exported."""
        scopes = (self.root, self.module.owner(self.root))
        return any("loss" in getattr(scope, "name", "").lower() for scope in scopes)

    def loop_of(self, node: ast.AST) -> Loop | None:
        """The innermost loop that repeats the node."""
        for parent in self.ancestors(node):
            if isinstance(parent, Loop) and node in parent.body:
                return parent
            node = parent
        return None

    def following(self, statement: ast.AST) -> list[ast.stmt]:
        """The statements after it in its own block."""
        for field in ("body", "orelse", "finalbody"):
            block: list[ast.stmt] = getattr(self.parents.get(statement), field, [])
            if isinstance(statement, ast.stmt) and statement in block:
                return block[block.index(statement) + 1 :]
        return []

    def is_tensor_branch(self, node: ast.AST | None) -> bool:
        return isinstance(node, ast.If) and self.is_in_graph(node.test)

    def is_tensor_range(self, node: ast.AST | None) -> bool:
        bounds = node.args if isinstance(node, ast.Call) and self.is_builtin(node, "range") else ()
        return any(map(self.may_be_in_graph, bounds))

    def is_tensor_loop(self, node: ast.AST | None) -> bool:
        if isinstance(node, ast.For):
            return self.is_tensor_range(node.iter)
        return isinstance(node, ast.While) and self.is_in_graph(node.test)

    def is_read_after(self, name: str, statement: ast.AST) -> bool:
        """Whether the next use of the name reads what the statement left in it."""
        later = (use for use in self.uses[name] if self.is_before(statement, use))
        return isinstance(getattr(next(later, None), "ctx", None), ast.Load)

    def inside(self, block: Sequence[ast.AST]) -> list[ast.AST]:
        """The nodes of some neighbours, such as the statements of an arm, in order."""
        known = [node for node in block if node in self._positions]
        if not known:
            return []
        return self.nodes[self._starts[known[0]] : self._positions[known[-1]] + 1]

    def assigned_in(self, block: Sequence[ast.AST]) -> set[str]:
        names = (node for node in self.inside(block) if isinstance(node, ast.Name))
        return {name.id for name in names if isinstance(name.ctx, ast.Store)}

    def is_set_before(self, name: str, statement: ast.AST) -> bool:
        return self.has_parameter(name) or bool(self._writes_before(name, statement))

    def is_first_set_in(self, name: str, statement: ast.AST) -> bool:
        return name in self.assigned_in([statement]) and not self.is_set_before(name, statement)

    def value_before(self, name: str, statement: ast.AST) -> ast.expr | None:
        """What the name was last assigned before the statement, if that is written out."""
        writes = self._writes_before(name, statement)
        return self._inference.assigned.get(writes[-1]) if writes else None

    def _writes_before(self, name: str, statement: ast.AST) -> list[ast.Name]:
        earlier = (use for use in self.uses[name] if self._positions[use] < self._starts[statement])
        return [use for use in earlier if isinstance(use.ctx, ast.Store)]

    @cached_property
    def uses(self) -> dict[str, list[ast.Name]]:
        """The reads and writes of each name, in order."""
        uses = defaultdict(list)
        for node in self.nodes:
            if isinstance(node, ast.Name):
                uses[node.id].append(node)
        return uses

    @cached_property
    def _positions(self) -> dict[ast.AST, int]:
        return {node: position for position, node in enumerate(self.nodes)}

    @cached_property
    def _starts(self) -> dict[ast.AST, int]:
        """For each node, the position of its first descendant, or else its own."""
        starts: dict[ast.AST, int] = {}
        for position, (node, parent) in enumerate(self.parents.items()):
            starts.setdefault(parent, starts.setdefault(node, position))
        return starts

    @cached_property
    def _inference(self) -> Inference:
        return Inference(self.parents, self.module, self.parameters if self.is_entry else [])
