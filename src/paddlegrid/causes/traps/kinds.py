"""Works out which values of one function are tensors, in one pass from top to bottom.

A name has the kind of the last value that was assigned to it. Where that says nothing, its uses
decide: a name is a tensor if the function reads its `.shape`, or gives it to an operator of
Paddle. The first argument of an entry point is a tensor too, unless it is named or used like a
collection. In `def forward(self, x, masks): top = x.max() > 0`, `x` is a `TENSOR`, `top` is a
`MASK`, and `masks` is `UNKNOWN`.
"""

import ast
from enum import Enum, auto

from paddlegrid.causes.traps.definitions import Definitions
from paddlegrid.causes.traps.syntax import is_text, items_of, last_name, plain_name, receiver


class ValueKind(Enum):
    TENSOR = auto()
    #: A tensor of bools.
    MASK = auto()
    #: What `item`, `int` or `float` makes of a tensor: a number in eager, and a tensor in a graph.
    ITEM = auto()
    #: A required argument of an entry point that nothing speaks for or against.
    INPUT = auto()
    #: A list, tuple or dict that holds tensors.
    TENSORS = auto()
    ARRAY = auto()
    PYTHON = auto()
    UNKNOWN = auto()


TENSOR_KINDS = (ValueKind.TENSOR, ValueKind.MASK)
GRAPH_KINDS = (*TENSOR_KINDS, ValueKind.ITEM)
_OPEN_KINDS = (ValueKind.UNKNOWN, ValueKind.INPUT)
# fmt: off
_MASKS = frozenset({
    "all", "any", "allclose", "equal", "equal_all", "not_equal", "greater_than", "greater_equal",
    "less_than", "less_equal", "isnan", "isinf", "isfinite", "logical_and", "logical_or",
    "logical_not",
})
_TENSOR_METHODS = _MASKS | {
    "abs", "argmax", "argmin", "astype", "cast", "clip", "clone", "cpu", "cumsum", "detach", "exp",
    "expand", "flatten", "matmul", "max", "mean", "min", "norm", "numel", "pow", "prod", "reshape",
    "sigmoid", "sqrt", "square", "squeeze", "std", "sum", "tanh", "tile", "transpose", "unsqueeze",
}
_GIVE_SEVERAL = frozenset({"chunk", "grad", "meshgrid", "split", "topk", "unbind", "unstack"})
#: Their first argument need not be a tensor.
_TAKE_OTHERS = frozenset({
    "add_n", "arange", "assign", "concat", "create_parameter", "einsum", "empty", "eye", "full",
    "hstack", "linspace", "meshgrid", "normal", "ones", "rand", "randint", "randn", "randperm",
    "stack", "to_tensor", "uniform", "vstack", "zeros",
})
_NO_OPERATORS = (
    "is_", "in_", "get_", "set_", "enable_", "disable_", "no_grad", "save", "load", "seed", "finfo",
    "iinfo", "summary", "flops", "batch", "broadcast_shape", "tolist",
)
_OPERATOR_MODULES = frozenset({
    "paddle", "paddle.fft", "paddle.linalg", "paddle.nn.functional", "paddle.signal",
    "paddle.tensor", "paddle.vision.ops",
})
# fmt: on
_PLURALS = ("s", "list", "dict", "batch", "data", "cfg", "config", "meta")
_SHAPE_ATTRIBUTES = ("shape", "ndim", "dtype")


def is_operator(full_name: str) -> bool:
    """Whether it is a function of Paddle that gives tensors."""
    module, _, name = full_name.rpartition(".")
    return module in _OPERATOR_MODULES and name.islower() and not name.startswith(_NO_OPERATORS)


class Inference:
    def __init__(
        self, parents: dict[ast.AST, ast.AST], module: Definitions, inputs: list[ast.arg]
    ) -> None:
        """`inputs` are the required arguments, if the function is an entry point."""
        self.kinds: dict[ast.AST | None, ValueKind] = {}
        #: For each read of a name, the value that was last assigned to it.
        self.origins: dict[ast.AST | None, ast.expr] = {}
        #: For each write to a name, its value.
        self.assigned: dict[ast.AST, ast.expr | None] = {}
        self._parents, self._module = parents, module
        self._names: dict[str, ValueKind] = {}
        self._values: dict[str, ast.expr | None] = {}
        names = [node for node in parents if isinstance(node, ast.Name)]
        self._tensors = {name.id for name in names if self._is_used_as_tensor(name)}
        others = {name.id for name in names if inputs and self._is_used_as_other(name)}
        for position, given in enumerate(inputs):
            if given.annotation:
                is_tensor = last_name(given.annotation) == "Tensor"
                self._names[given.arg] = ValueKind.TENSOR if is_tensor else ValueKind.UNKNOWN
            elif given.arg not in others and not given.arg.endswith(_PLURALS):
                self._names[given.arg] = ValueKind.INPUT if position else ValueKind.TENSOR
        for node in parents:
            if isinstance(node, ast.expr):
                self.kinds[node] = self._kind_of(node)

    def _is_used_as_tensor(self, name: ast.Name) -> bool:
        parent = self._parents[name]
        if isinstance(parent, ast.Attribute):
            return parent.attr in _TENSOR_METHODS or parent.attr in ("shape", "stop_gradient")
        return (
            isinstance(parent, ast.Call)
            and parent.args[:1] == [name]
            and last_name(parent) not in _TAKE_OTHERS
            and is_operator(self._module.full_name(parent))
        )

    def _is_used_as_other(self, name: ast.Name) -> bool:
        match self._parents[name]:
            case ast.Subscript(value=value, slice=key):
                return value is name and is_text(key)
            case ast.Call(func=ast.Name(id="len" | "zip" | "enumerate")):
                return True
            case ast.Call(func=ast.Name(id="isinstance"), args=[_, classes]):
                return "Tensor" not in map(last_name, items_of(classes))
            case ast.Attribute(attr=attribute):
                return attribute in ("append", "extend", "get", "items", "keys", "pop", "values")
            case ast.Compare(comparators=others):
                return any(map(is_text, others))
            case ast.If() | ast.IfExp() | ast.While() as branch:
                return branch.test is name
            case ast.For() | ast.comprehension() as loop:
                return loop.iter is name
            case ast.UnaryOp(op=ast.Not()) | ast.BoolOp() | ast.Starred():
                return True
        return False

    def _of(self, node: ast.AST | None) -> ValueKind:
        return self.kinds.get(node, ValueKind.UNKNOWN)

    def _kind_of(self, node: ast.expr) -> ValueKind:
        if isinstance(node, ast.Name):
            return self._bind(node) if isinstance(node.ctx, ast.Store) else self._read(node)
        match node:
            case ast.Constant() | ast.JoinedStr():
                return ValueKind.PYTHON
            case ast.Attribute():
                if node.attr in _SHAPE_ATTRIBUTES:
                    return ValueKind.PYTHON
                return self._of(node.value) if node.attr == "T" else ValueKind.UNKNOWN
            case ast.Call():
                return self._of_call(node)
            case ast.Subscript():
                return self._of_item(self._of(node.value), isinstance(node.slice, ast.Slice))
            case ast.BinOp():
                return self._of_operands(node.left, node.right)
            case ast.UnaryOp():
                return self._of(node.operand)
            case ast.BoolOp():
                return self._of_operands(*node.values)
            case ast.Compare():
                if isinstance(node.ops[0], ast.Is | ast.IsNot | ast.In | ast.NotIn):
                    return ValueKind.PYTHON
                kind = self._of_operands(node.left, *node.comparators)
                return ValueKind.MASK if kind is ValueKind.TENSOR else kind
            case ast.NamedExpr():
                return self._of(node.value)
            case ast.List() | ast.Tuple():
                return self._of_collection(node.elts)
            case ast.Dict():
                return self._of_collection(node.values)
            case ast.ListComp():
                return self._of_collection([node.elt])
        return ValueKind.UNKNOWN

    def _read(self, name: ast.Name) -> ValueKind:
        if value := self._values.get(name.id):
            self.origins[name] = value
        kind = self._names.get(name.id, ValueKind.UNKNOWN)
        return ValueKind.TENSOR if kind in _OPEN_KINDS and name.id in self._tensors else kind

    def _bind(self, name: ast.Name) -> ValueKind:
        parent, value, kind = self._parents[name], None, ValueKind.UNKNOWN
        if isinstance(parent, ast.Assign | ast.AnnAssign | ast.NamedExpr):
            value, kind = parent.value, self._of(parent.value)
        elif isinstance(parent, ast.AugAssign):
            self.kinds[name] = self._read(name)
            kind = self._of_operands(name, parent.value)
        elif isinstance(parent, ast.For | ast.comprehension):
            is_range = last_name(parent.iter) == "range"
            kind = ValueKind.PYTHON if is_range else self._of_item(self._of(parent.iter))
        elif isinstance(whole := self._parents.get(parent), ast.Assign):
            targets, values = items_of(whole.targets[0]), items_of(whole.value)
            if len(targets) == len(values) and name in targets:
                value = values[targets.index(name)]
            kind = self._of(value) if value else self._of_item(self._of(whole.value))
        self._names[name.id], self._values[name.id] = kind, value
        self.assigned[name] = value
        return kind

    def _of_call(self, call: ast.Call) -> ValueKind:
        name, full_name = last_name(call), self._module.full_name(call)
        owner = self._of(receiver(call))
        if full_name.startswith("numpy.") or name == "numpy" or owner is ValueKind.ARRAY:
            return ValueKind.ARRAY
        if plain_name(call.func) in ("int", "float", "bool") and call.args:
            return ValueKind.ITEM if self._of(call.args[0]) in GRAPH_KINDS else ValueKind.PYTHON
        if name == "len" or full_name.startswith("math."):
            return ValueKind.PYTHON
        is_method = self._module.is_method_call(call)
        if is_method and name == "item":
            return ValueKind.ITEM
        if (
            is_operator(full_name)
            or (is_method and name in _TENSOR_METHODS)
            or (owner in TENSOR_KINDS and name in _GIVE_SEVERAL)
        ):
            if name in _GIVE_SEVERAL:
                return ValueKind.TENSORS
            return ValueKind.MASK if name in _MASKS else ValueKind.TENSOR
        return ValueKind.UNKNOWN

    def _of_item(self, whole: ValueKind, is_slice: bool = False) -> ValueKind:
        if whole is ValueKind.TENSORS and not is_slice:
            return ValueKind.TENSOR
        return ValueKind.UNKNOWN if whole is ValueKind.INPUT else whole

    def _of_collection(self, items: list[ast.expr]) -> ValueKind:
        has_tensors = items and all(self._of(item) in TENSOR_KINDS for item in items)
        return ValueKind.TENSORS if has_tensors else ValueKind.UNKNOWN

    def _of_operands(self, *operands: ast.expr) -> ValueKind:
        kinds = [self._of(operand) for operand in operands]
        if ValueKind.TENSOR in kinds:
            return ValueKind.TENSOR
        for kind in (ValueKind.MASK, ValueKind.ARRAY, ValueKind.ITEM, ValueKind.TENSORS):
            if kind in kinds:
                return kind
        if ValueKind.UNKNOWN in kinds:
            return ValueKind.UNKNOWN
        return ValueKind.INPUT if ValueKind.INPUT in kinds else ValueKind.PYTHON
