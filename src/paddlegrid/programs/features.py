"""What a program is made of, as a set of words.

The features of a shrunk program are about all that its fault needs, so a larger program that has
them all is likely to fail in the same way. `F.relu(self.layer1(x0))`, where that layer is
`nn.Conv2D(2, 4, 3, groups=2)`, has `Conv2D`, `Conv2D groups`, `relu` and `relu of Conv2D`.
A `break` under a tensor condition has `tensor If`, `Break` and `Break in tensor If`.
"""

import ast
import re
from collections.abc import Iterator, Mapping
from functools import lru_cache

from paddlegrid.programs.graphs import NAME, names_read, values_of
from paddlegrid.programs.source import TEST
from paddlegrid.schema.programs import GeneratedProgram, Step, Value

_READS_A_TENSOR = re.compile(r"\.(sum|mean|max|min)\(|paddle\.|(?<!len\()\b[a-dx-z]\b")
_PLAIN = (ast.Name, ast.Constant, ast.BinOp, ast.Attribute, ast.Compare, ast.UnaryOp, ast.Expr)


def features_of(program: GeneratedProgram) -> frozenset[str]:
    if (graph := program.graph) is None:
        subjects = (n for n in ast.parse(program.source).body if isinstance(n, ast.FunctionDef))
        bodies = (node for function in subjects if function.name != TEST for node in function.body)
        return frozenset(word for node in bodies for word in _constructs(node, ()))
    values, steps = values_of(graph), {step.value.name: step for step in graph.steps}
    found = (features_of_step(step, values, steps, graph.members) for step in graph.steps)
    return frozenset[str]().union(*found)


def operators_among(features: frozenset[str]) -> list[str]:
    """The features that name an operator or a construct by itself."""
    return sorted(word for word in features if " " not in word.removeprefix("tensor "))


def features_of_step(
    step: Step, values: Mapping[str, Value], steps: Mapping[str, Step], members: Mapping[str, str]
) -> set[str]:
    operator, *words = _words_of(step, members)
    found = {operator, *words}
    for operand in (values[name] for name in names_read(step) if name in values):
        traits = [] if operand.dtype == "float32" else [operand.dtype]
        if operand.is_dynamic:
            traits.append("dynamic")
        if operand.rank < 2:
            traits.append(f"rank {operand.rank}")
        if operand.name in steps:
            traits.append(f"of {_words_of(steps[operand.name], members)[0]}")
        found.update(f"{operator} {trait}" for trait in traits)
    return found


def _words_of(step: Step, members: Mapping[str, str]) -> tuple[str, ...]:
    code = re.sub(r"self\.(layer\d+)", lambda found: members[found[1]], step.write or step.code)
    return _words_in(NAME.sub("x", code))


@lru_cache(maxsize=4096)
def _words_in(code: str) -> tuple[str, ...]:
    """The outermost operator comes first."""
    words = []
    for node in ast.walk(ast.parse(code)):
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
            words.append(name := node.func.attr)
            options = [(one.arg, one.value) for one in node.keywords]
            for keyword, value in [*options, *(("with", value) for value in node.args)]:
                if isinstance(value, ast.Constant) and isinstance(value.value, str | bool):
                    words.append(f"{name} {keyword} {value.value}")
                elif keyword != "with":
                    words.append(f"{name} {keyword}")
        elif isinstance(node, ast.BinOp):
            words.append(name := type(node.op).__name__)
            if any(isinstance(side, ast.Constant) for side in (node.left, node.right)):
                words.append(f"{name} number")
        elif isinstance(node, ast.Subscript) and _is_indexing(node):
            words.append(name := "setitem" if isinstance(node.ctx, ast.Store) else "getitem")
            parts = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
            words += (f"{name} {re.sub(r'[0-9]+', 'N', ast.unparse(part))}" for part in parts)
        elif isinstance(node, ast.Compare):
            words.append("Compare")
    return tuple(words or ["other"])


def _is_indexing(node: ast.Subscript) -> bool:
    """Not one result of several, nor one size of a shape."""
    return isinstance(node.value, ast.Name)


def _constructs(node: ast.AST, around: tuple[str, ...]) -> Iterator[str]:
    if name := _construct(node):
        yield name
        yield from (f"{name} in {outer}" for outer in around)
    if isinstance(node, ast.stmt) and hasattr(node, "body"):
        around = (*around, name)
    for child in ast.iter_child_nodes(node):
        yield from _constructs(child, around)


def _construct(node: ast.AST) -> str:
    name = type(node).__name__
    if isinstance(node, ast.If | ast.While | ast.IfExp | ast.For):
        head = ast.unparse(node.iter if isinstance(node, ast.For) else node.test)
        return f"tensor {name}" if _READS_A_TENSOR.search(head) else name
    if isinstance(node, ast.Call):
        called = ast.unparse(node.func).rpartition(".")[2]
        return (
            ""
            if called in ("sum", "mean", "max", "min", "tanh", "sin")
            else called.rstrip("0123456789")
        )
    if isinstance(node, ast.Subscript):
        return "setitem" if isinstance(node.ctx, ast.Store) else "getitem"
    return name if isinstance(node, ast.stmt | ast.expr) and not isinstance(node, _PLAIN) else ""
