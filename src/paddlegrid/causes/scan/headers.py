"""Reads the header of a `def` or a `class`: its decorators, bases, parameters and annotations."""

import ast
import re
from dataclasses import replace

from paddlegrid.causes.scan.expressions import ExpressionReader, last_name, parameters_of
from paddlegrid.causes.scan.scopes import Scope
from paddlegrid.causes.scan.upgrade import TENSOR
from paddlegrid.causes.scan.uses import Arguments, Guard
from paddlegrid.causes.scan.values import (
    LIKELY_TENSOR,
    NONE,
    SURE_TENSOR,
    Api,
    Instance,
    Other,
    OwnClass,
    Value,
    is_tensor,
)
from paddlegrid.schema.surface import ApiKind

Function = ast.FunctionDef | ast.AsyncFunctionDef
#: Of a class's ancestors in the project, this many are looked at.
_ANCESTORS = 50
#: Parameters of `forward` that are seldom tensors.
_NAMES_A_NUMBER = re.compile(
    r"[BCHNW]|height|width|epoch(_id)?|step|stride|axis|dim|num_\w+|(\w+_)?size"
).fullmatch


class HeaderReader:
    def __init__(self, reader: ExpressionReader) -> None:
        self._reader = reader
        #: Set once the module has made its annotations lazy.
        self.annotation_guard = Guard.NONE

    def decorate(self, node: Function | ast.ClassDef) -> Guard:
        """A decorator may test the release, as `skipIf(paddle.__version__ > "3", ...)` does."""
        guards = Guard.NONE
        for decorator in node.decorator_list:
            value, guard = self._reader.read_test(decorator)
            guards |= guard
            if isinstance(value, Api):
                self._reader.call(value, Arguments((None,)), decorator)
        return guards

    def class_of(self, node: ast.ClassDef) -> OwnClass:
        """With its bases. It gets its members as its body is read."""
        own = OwnClass("", [], has_stranger=False)
        for keyword in node.keywords:
            self._reader.read(keyword.value)
        for written in node.bases:
            base = self._reader.read(written)
            if own.base:
                continue
            if isinstance(base, OwnClass):
                own.parents = [*own.parents, base, *base.parents][:_ANCESTORS]
                own.base, own.has_stranger = base.base, own.has_stranger or base.has_stranger
            elif isinstance(base, Api) and not self._reader.upgrade.fate(base.path).lost_part:
                own.base, own.has_stranger = base.path, own.has_stranger or not base.is_sure
            elif last_name(written) not in ("object", "ABC"):
                own.has_stranger = True
        return own

    def scope_of(self, node: Function) -> Scope:
        """That of the function's body, with what each parameter is likely to hold."""
        own = self._reader.scope.own_class
        scope = Scope(self._reader.scope, instance=self._reader.scope.instance, runs_later=True)
        arguments = node.args
        positional = [*arguments.posonlyargs, *arguments.args]
        written = [
            *zip(reversed(positional), reversed(arguments.defaults), strict=False),
            *zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True),
        ]
        defaults = {
            parameter.arg: self._reader.read(default) for parameter, default in written if default
        }
        is_forward = node.name == "forward" and bool(own and own.base)
        for parameter in parameters_of(arguments):
            value: Value = None
            if parameter.annotation:
                value = self.annotated(parameter.annotation)
            elif is_forward and defaults.get(parameter.arg, NONE) == NONE:
                value = None if _NAMES_A_NUMBER(parameter.arg) else LIKELY_TENSOR
            elif isinstance(default := defaults.get(parameter.arg), Api):
                # As in `norm_layer=nn.LayerNorm`.
                value = replace(default, is_sure=False) if self._is_callable(default) else None
            is_starred = parameter in (arguments.vararg, arguments.kwarg)
            scope.names[parameter.arg] = None if is_starred else value
        marks = set(map(last_name, node.decorator_list))
        if own and positional and not marks & {"staticmethod", "classmethod"}:
            scope.names[positional[0].arg] = scope.instance = Instance(own.base, own_class=own)
        elif own and positional and is_forward and not positional[0].annotation:
            scope.names[positional[0].arg] = None
        if node.returns:
            self.annotated(node.returns)
        return scope

    def _is_callable(self, api: Api) -> bool:
        return self._reader.kind_of(api.path) in (ApiKind.CLASS, ApiKind.FUNCTION)

    def annotated(self, annotation: ast.expr) -> Value:
        """What a variable with this annotation holds."""
        match annotation:
            case ast.Constant(value=str(text)):
                return (
                    SURE_TENSOR if text == TENSOR else LIKELY_TENSOR if text == "Tensor" else None
                )
            case ast.BinOp(op=ast.BitOr()):
                parts = [annotation.left, annotation.right]
            case ast.Subscript(slice=inner):
                self.annotated(annotation.value)
                parts = inner.elts if isinstance(inner, ast.Tuple) else [inner]
            case _:
                with self._reader.under(self.annotation_guard):
                    return self.instance_of(self._reader.read(annotation))
        values = [self.annotated(part) for part in parts]
        return LIKELY_TENSOR if any(map(is_tensor, values)) and Other.NUMPY not in values else None

    def instance_of(self, kind: Value) -> Value:
        if isinstance(kind, OwnClass):
            return Instance(kind.base, own_class=kind)
        if not isinstance(kind, Api):
            return Other.NUMPY if kind is Other.NUMPY else None
        fate = self._reader.upgrade.fate(kind.path)
        if fate.lost_part or fate.signature.kind is not ApiKind.CLASS:
            return None
        return Instance(TENSOR if fate.usual_name == TENSOR else kind.path, kind.is_sure)
