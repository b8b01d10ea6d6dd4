"""What a call, an operator or an attribute gives, and which uses of Paddle it makes.

All here works on values. A node is only the place at which a use is reported.
"""

import ast
from collections.abc import Callable
from dataclasses import replace

from paddlegrid.causes.scan import operators
from paddlegrid.causes.scan.modules import Modules
from paddlegrid.causes.scan.results import result_of
from paddlegrid.causes.scan.upgrade import TENSOR
from paddlegrid.causes.scan.uses import Arguments, Guard, Manner, Use
from paddlegrid.causes.scan.values import (
    LIKELY_TENSOR,
    SURE_TENSOR,
    Api,
    Constant,
    Instance,
    Other,
    OwnClass,
    OwnModule,
    Value,
    is_mask,
    is_tensor,
    seen_from_afar,
)
from paddlegrid.schema.surface import ApiKind

#: No name of Paddle's is this long.
_LONGEST_PATH = 200


class Operations:
    def __init__(self, modules: Modules, on_use: Callable[[Use], None]) -> None:
        self.modules = modules
        self.upgrade = modules.upgrade
        self.guard = Guard.NONE
        #: The names that the code itself adds to Paddle, as in `paddle.fluid = shim`.
        self.patched: set[str] = set()
        self._on_use = on_use

    def note(
        self,
        api: Api,
        manner: Manner,
        node: ast.AST,
        whole: ast.AST | None = None,
        arguments: Arguments = Arguments(),  # noqa: B008
    ) -> None:
        self._on_use(Use(api.path, manner, node, whole or node, api.is_sure, self.guard, arguments))

    def kind_of(self, path: str) -> ApiKind:
        return self.upgrade.fate(path).signature.kind

    def member(self, owner: Value, name: str) -> Value:
        if isinstance(owner, Api):
            if owner.is_bound or len(owner.path) + len(name) > _LONGEST_PATH:
                return None
            return Api(f"{owner.path}.{name}", owner.is_sure)
        if isinstance(owner, OwnModule):
            return self.modules.attribute(owner, name)
        if not isinstance(owner, Instance):
            return Other.NUMPY if owner is Other.NUMPY and name != "shape" else None
        is_sure = owner.is_sure
        if own := owner.own_class:
            if holder := own.holder_of(name, inherited_only=owner.is_super):
                return seen_from_afar(self.modules.settled(holder.members[name]))
            is_sure &= not own.has_stranger
        return Api(f"{owner.path}.{name}", is_sure, is_bound=True) if owner.path else None

    def store(self, owner: Value, name: str, value: Value, node: ast.AST) -> None:
        if isinstance(owner, Api):
            self.patched.add(f"{self.upgrade.fate(owner.path).usual_name}.{name}")
        elif isinstance(owner, Instance) and owner.own_class:
            members = owner.own_class.members
            members[name] = self.modules.either(members.get(name, value), value)
        elif isinstance(owner, Instance):
            self.note(Api(f"{owner.path}.{name}", owner.is_sure), Manner.ASSIGNS, node)

    def call(self, callee: Value, arguments: Arguments, node: ast.AST) -> Value:
        if isinstance(callee, OwnClass):
            if callee.base and not callee.holder_of("__init__"):
                self.call(Api(callee.base, not callee.has_stranger), arguments, node)
            return Instance(callee.base, own_class=callee)
        if isinstance(callee, Instance):
            return self._call_instance(callee, arguments, node)
        if not isinstance(callee, Api):
            return Other.NUMPY if callee is Other.NUMPY else None
        owner, _, last = callee.path.rpartition(".")
        if owner and not callee.is_bound and self.kind_of(owner) is ApiKind.CLASS:
            # As in `nn.Conv2D.__init__(self, ...)`.
            first = arguments.positional[:1]
            if last == "__init__" or owner == TENSOR or any(isinstance(v, Instance) for v in first):
                arguments = replace(arguments, positional=arguments.positional[1:])
        if last == "__init__":
            self.note(replace(callee, path=owner), Manner.CALLS, node, arguments=arguments)
            return None
        self.note(callee, Manner.CALLS, node, arguments=arguments)
        return result_of(callee, self.upgrade.fate(callee.path))

    def _call_instance(self, instance: Instance, arguments: Arguments, node: ast.AST) -> Value:
        if not (instance.path and self.upgrade.fate(instance.path).is_layer):
            return None
        forward = self.member(instance, "forward")
        value = self.call(forward, arguments, node) if isinstance(forward, Api) else None
        return value if is_tensor(value) else LIKELY_TENSOR

    def hand_on(self, arguments: Arguments, node: ast.Call) -> None:
        """A function that is an argument, as in `map(paddle.round, xs)`, is called elsewhere."""
        for value in (*arguments.positional, *arguments.keywords.values()):
            if isinstance(value, Api) and self.kind_of(value.path) is ApiKind.FUNCTION:
                api = replace(value, is_sure=False)
                self.note(api, Manner.CALLS, node, arguments=Arguments(is_open=True))

    def operate(self, operator: ast.AST, left: Value, right: Value, node: ast.AST) -> Value:
        if left is Other.NUMPY or (right is Other.NUMPY and not is_tensor(left)):
            return Other.NUMPY
        is_text = isinstance(left, Constant) and isinstance(left.value, str | bytes)
        if is_text or left is Other.CONTAINER or type(operator) not in operators.BINARY:
            return None
        method, reflected = operators.BINARY[type(operator)]
        are_masks = is_mask(left), is_mask(right)
        left, right = (_plain(side) if all(are_masks) else side for side in (left, right))
        if is_tensor(left):
            self.call_special(left, method, node, right)
            if is_mask(left) and is_tensor(right):
                self.call_special(right, reflected, node, left)
        elif not is_tensor(right):
            return None
        elif isinstance(left, Constant):
            self.call_special(right, reflected, node, left)
        else:
            self.call_special(LIKELY_TENSOR, method, node, right)
            self.call_special(LIKELY_TENSOR, reflected, node, left)
            return LIKELY_TENSOR
        result = SURE_TENSOR if SURE_TENSOR in (_plain(left), _plain(right)) else LIKELY_TENSOR
        is_logic = all(are_masks) and not isinstance(operator, ast.Div)
        return replace(result, is_mask=is_logic or isinstance(operator, ast.cmpop))

    def call_special(self, owner: Value, method: str, node: ast.AST, *operands: Value) -> None:
        if isinstance(owner, Instance) and owner.path == TENSOR:
            api = Api(f"{TENSOR}.{method}", owner.is_sure)
            self.note(api, Manner.CALLS, node, arguments=Arguments(operands))


def _plain(value: Value) -> Value:
    return replace(value, is_mask=False) if isinstance(value, Instance) else value
