"""Writes the inputs of a call: as literals, or else as the test's own expressions."""

import ast
import re
from collections.abc import Callable

from paddlegrid.grid.render.script.excerpt import double_quoted, unparse
from paddlegrid.grid.render.script.lines import Lines
from paddlegrid.grid.render.script.names import Names, outer_names, parameters
from paddlegrid.grid.render.script.site import Site, item
from paddlegrid.schema.recipes import Argument, Check, Comparison, Step

#: Code that may write to a tensor, even if no value changes. Eager refuses that for a leaf.
_WRITES = re.compile(
    r"[^\W_]_\(|\] ?=(?!=)|[-+*/%@&|^]=|assign\(|inplace|is_leaf|set_value|setitem|out(put)?="
    r"|increment\(|operator\.i"
)
#: Code that may leave something on a tensor.
_MARKS = re.compile(r"(?<!paddle)\.grad\b|stop_gradient|hook|\.backward\(")


class Inputs:
    """Makes each tensor once, and again where a call may have changed it."""

    def __init__(
        self, comparison: Comparison, site: Site, source: str, names: Names, lines: Lines
    ) -> None:
        self._comparison, self._site, self._names, self._lines = comparison, site, names, lines
        self._inputs, check = comparison.inputs, comparison.check or Check()
        self._leaf, self._argument = check.input, check.argument
        writes = comparison.writes_arguments or check.argument is not None
        clones = writes or bool(_WRITES.search(source))
        is_shared = any(
            len(set(found)) < len(found) for found in map(self.arrays, comparison.steps)
        )
        # A clone needs a name if it is looked at, or passed twice.
        self._names_clones = clones and (is_shared or check.argument is not None)
        self._passes_clones = clones and not self._names_clones
        self._renews = self._names_clones or bool(_MARKS.search(source))
        self._made: set[int] = set()
        self._bound: dict[str, str] = {}
        #: Whether a call gets copies of the objects that have no literal.
        self.copies_objects = False

    def name(self, number: int) -> str:
        given = self._inputs[number]
        return self._names.of(number, given.name + "_item" * bool(given.path))

    def leaf(self, number: int) -> str:
        """The tensor that gets the input's gradient."""
        is_cloned = self._names_clones and self._inputs[number].needs_gradient
        return self._names.of(("leaf", number), "leaf") if is_cloned else self.name(number)

    def arrays(self, step: Step) -> list[int]:
        pieces = (piece for argument in step.arguments or () for piece in argument.pieces)
        return [p for p in pieces if isinstance(p, int) and self._inputs[p].dtype]

    def arguments(self, step: Step, make: Callable[[int], None] | None = None) -> list[str]:
        """Adds the lines that make a call's inputs. `make` does that in place of `to_tensor`."""
        pieces = (piece for argument in step.arguments or () for piece in argument.pieces)
        for number in dict.fromkeys(piece for piece in pieces if isinstance(piece, int)):
            if not self._inputs[number].dtype:
                self._make_object(number)
            else:
                (make or self._make_tensor)(number)
        codes = [
            self.code(argument, self.name if make else self._passed)
            for argument in step.arguments or ()
        ]
        is_watched = step is self._comparison.steps[self._comparison.failing]
        if is_watched and self._argument is not None and not codes[self._argument].isidentifier():
            name = self._names.of("argument", (step.arguments or ())[self._argument].name)
            self._lines.add(f"{name} = {codes[self._argument]}")
            codes[self._argument] = name
        return codes

    def code(self, argument: Argument, array: Callable[[int], str]) -> str:
        def piece(part: str | int) -> str:
            if isinstance(part, str):
                return part
            return array(part) if self._inputs[part].dtype else self.name(part)

        return double_quoted("".join(map(piece, argument.pieces)))

    def array(self, number: int) -> str:
        given = self._inputs[number]
        if given.values:
            return f'np.array({given.values}, "{given.dtype}")'
        if 0 in given.shape:
            return f'np.zeros({list(given.shape)}, "{given.dtype}")'
        return self._own(number) + (".numpy()" if given.is_tensor else "")

    def change(self, step: Step, subject: str) -> str:
        """The statement that makes a change between two calls."""
        node = item(self._calls(), step.number)
        if not isinstance(node, ast.Lambda):
            return f"{unparse(node)}({subject})"
        if (set(parameters(node)) - {subject}) & outer_names(node.body):
            return f"({unparse(node)})({subject})"
        return unparse(node.body)

    def next_side(self) -> None:
        if self.copies_objects:
            self._made -= {number for number, one in enumerate(self._inputs) if not one.dtype}
        self.copies_objects = False

    def _passed(self, number: int) -> str:
        is_cloned = self._passes_clones and 0 not in self._inputs[number].shape
        return f"{self.name(number)}.clone()" if is_cloned else self.name(number)

    def _make_tensor(self, number: int) -> None:
        if number in self._made and not self._renews and number != self._leaf:
            return
        self._made.add(number)
        given, name = self._inputs[number], self.name(number)
        if given.values:
            data = f'{given.values}, "{given.dtype}"'
        else:
            data = self._own(number) if given.is_tensor else self.array(number)
        tensor = f"paddle.to_tensor({data}{', stop_gradient=False' * given.needs_gradient})"
        if not (self._names_clones and given.needs_gradient):
            self._lines.add(f"{name} = {tensor}")
        elif number == self._leaf:
            self._lines.add(f"{self.leaf(number)} = {tensor}")
            self._lines.add(f"{name} = {self.leaf(number)}{'.clone()' * (0 not in given.shape)}")
        else:
            self._lines.add(f"{name} = {tensor}{'.clone()' * (0 not in given.shape)}")

    def _make_object(self, number: int) -> None:
        if number not in self._made:
            self._made.add(number)
            is_shared = self._comparison.writes_arguments
            own = self._own(number) if is_shared else self._own(number, once=True)
            self._lines.add(
                f"{self.name(number)} = {f'deepcopy({own})' if self.copies_objects else own}"
            )

    def _own(self, number: int, *, once: bool = False) -> str:
        given = self._inputs[number]
        node = item(item(self._calls(), given.step), given.argument)
        if given.path or not once:
            node = self._evaluated(node, f"{given.name}_data")
        code = unparse(node)
        is_atom = isinstance(node, ast.Name | ast.Attribute | ast.Subscript | ast.Call)
        return (code if is_atom or (once and not given.path) else f"({code})") + given.path

    def _calls(self) -> ast.expr:
        calls = self._site.calls()
        return calls if isinstance(calls, ast.List) else self._evaluated(calls, "calls")

    def _evaluated(self, node: ast.expr, wanted: str) -> ast.expr:
        """A name for an expression that may give something else each time."""
        if not any(isinstance(part, ast.Call) for part in ast.walk(node)):
            return node
        # Two arguments may have the same text, and the node of a `Subscript` is new each time.
        key = f"{getattr(node, 'lineno', 0)} {getattr(node, 'col_offset', 0)} {ast.unparse(node)}"
        if key not in self._bound:
            self._bound[key] = self._names.of(("own", key), wanted)
            self._lines.add(f"{self._bound[key]} = {unparse(node)}")
        return ast.Name(self._bound[key])
