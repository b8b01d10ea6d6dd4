"""What a module imports and defines. Only statements are read, which is a small part of a tree."""

import ast
from collections import defaultdict

from paddlegrid.causes.traps.syntax import Function, dotted_name, receiver, statements_in

#: What these names mean in a piece of code that has lost its imports.
_USUAL_IMPORTS = {"np": "numpy", "nn": "paddle.nn", "F": "paddle.nn.functional"}


class Definitions:
    def __init__(self, tree: ast.Module) -> None:
        self.tree = tree
        self.imports: dict[str, str] = {}
        #: The first part of each imported name. Empty for a relative import.
        self.packages: set[str] = set()
        #: Each function and method, with the module, class or function that holds it.
        self.scopes: dict[Function, ast.AST] = {}
        self.classes: dict[str, ast.ClassDef] = {}
        #: The calls that are the whole value of a statement, each with its scope.
        self.calls: list[tuple[ast.Call, ast.AST]] = []
        self._functions: dict[tuple[ast.AST, str], Function] = {}
        self._values: dict[tuple[ast.AST, str], ast.expr] = {}
        self._subclasses: dict[str, list[ast.ClassDef]] = defaultdict(list)
        for statement, scope in statements_in(tree):
            self._read(statement, scope)

    def full_name(self, node: ast.AST | None) -> str:
        """`paddle.nn.functional.relu` for `F.relu`, and for a call of it."""
        name = dotted_name(node.func if isinstance(node, ast.Call) else node)
        first, dot, rest = name.partition(".")
        return (self.imports.get(first) or _USUAL_IMPORTS.get(first, first)) + dot + rest

    def is_method_call(self, call: ast.Call) -> bool:
        """Whether it is called on a value, and not on `self` or on something imported."""
        owner = dotted_name(receiver(call))
        is_other = owner == "self" or owner.partition(".")[0] in self.imports
        return receiver(call) is not None and not is_other

    def function(self, name: str, scope: ast.AST) -> Function | None:
        """The function that a plain name means in that scope."""
        while isinstance(scope, Function):
            if found := self._functions.get((scope, name)):
                return found
            scope = self.scopes[scope]
        return self._functions.get((self.tree, name))

    def value(self, name: str, scope: ast.AST) -> ast.expr | None:
        """What the scope, or else the module, first assigns to the name."""
        return self._values.get((scope, name)) or self._values.get((self.tree, name))

    def class_of(self, node: ast.AST | None, scope: ast.AST) -> ast.ClassDef | None:
        """`Net` for `Net`, for `Net()`, and for `net` after `net = Net()`."""
        made = self.value(node.id, scope) or node if isinstance(node, ast.Name) else node
        return self.classes.get(dotted_name(made.func if isinstance(made, ast.Call) else made))

    def owner(self, scope: ast.AST) -> ast.ClassDef | None:
        """The class of a method, or of the method that holds a function."""
        while isinstance(scope, Function):
            scope = self.scopes[scope]
        return scope if isinstance(scope, ast.ClassDef) else None

    def method(self, classes: list[ast.ClassDef], name: str) -> Function | None:
        """That of the first class that has one."""
        return next(filter(None, (self._functions.get((one, name)) for one in classes)), None)

    def lineage(self, owner: ast.ClassDef) -> list[ast.ClassDef]:
        """The class, and then its ancestors in this module."""
        found = [owner]
        for one in found:
            bases = (self.classes.get(dotted_name(base)) for base in one.bases)
            found += (base for base in bases if base and base not in found)
        return found

    def descendants(self, owner: ast.ClassDef) -> list[ast.ClassDef]:
        found = [owner]
        for one in found:
            found += (child for child in self._subclasses.get(one.name, ()) if child not in found)
        return found[1:]

    def _read(self, statement: ast.AST, scope: ast.AST) -> None:
        if isinstance(statement, ast.Assign | ast.AnnAssign | ast.Expr | ast.Return):
            if isinstance(statement.value, ast.Call):
                self.calls.append((statement.value, scope))
            if isinstance(statement, ast.Assign):
                self._values.setdefault((scope, dotted_name(statement.targets[0])), statement.value)
        elif isinstance(statement, Function):
            self.scopes[statement] = scope
            self._functions[scope, statement.name] = statement
        elif isinstance(statement, ast.ClassDef):
            self.classes[statement.name] = statement
            for base in statement.bases:
                self._subclasses[dotted_name(base)].append(statement)
        elif isinstance(statement, ast.Import):
            for alias in statement.names:
                package = alias.name.partition(".")[0]
                self.imports[alias.asname or package] = alias.name if alias.asname else package
                self.packages.add(package)
        elif isinstance(statement, ast.ImportFrom):
            module = "." * statement.level + (statement.module or "")
            self.packages.add(module.partition(".")[0])
            for alias in statement.names:
                self.imports[alias.asname or alias.name] = f"{module}.{alias.name}"
