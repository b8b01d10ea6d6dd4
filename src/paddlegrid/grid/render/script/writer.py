"""Writes the lines of one comparison: eager's calls, the mode's calls, and the assertion.

For a wrong result of `to_static`, that is:

    x = paddle.to_tensor([1.0, 2.0], "float32", stop_gradient=False)
    eager = f(x)[1]
    static = paddle.jit.to_static(f, full_graph=True)(x)[1]
    np.testing.assert_allclose(static, eager, rtol=1e-6, atol=1e-6)

An error, a crash or a hang needs no eager side. A subclass for each sort of mode writes the other.
"""

import ast
import math
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import jinja2

from paddlegrid.grid.model import Column
from paddlegrid.grid.render.script.assertions import assertion
from paddlegrid.grid.render.script.errors import NotAloneError
from paddlegrid.grid.render.script.excerpt import double_quoted, unparse
from paddlegrid.grid.render.script.inputs import Inputs
from paddlegrid.grid.render.script.lines import Lines
from paddlegrid.grid.render.script.names import Names
from paddlegrid.grid.render.script.seeds import seeds_for_calls, seeds_for_weights
from paddlegrid.grid.render.script.site import Site, item
from paddlegrid.grid.render.script.undoing import saving, undoing
from paddlegrid.schema.recipes import SUBJECT, Check, Comparison, Output, Step
from paddlegrid.schema.releases import release_order
from paddlegrid.schema.results import Aspect, Failure, Kind, Stage, Status

_FRAGMENTS = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).with_name("fragments")),
    trim_blocks=True,
    auto_reload=False,
    undefined=jinja2.ChainableUndefined,
)
_MUTABLE = ("tensor", "array", "list", "sequence", "mapping", "object", "other")


class Writer(ABC):
    #: Whether the mode gives NumPy arrays, and whether it runs layers in eval mode.
    gives_arrays = evaluates = False
    #: What the script calls the mode's value.
    got = "static"

    def __init__(
        self,
        comparison: Comparison,
        failure: Failure,
        column: Column,
        site: Site,
        source: str,
        names: Names,
        *,
        flat: bool,
    ) -> None:
        self.comparison, self.failure, self.column = comparison, failure, column
        self.site, self.source, self.names, self._flat = site, source, names, flat
        self.lines = Lines()
        self.inputs = Inputs(comparison, site, source, names, self.lines)
        self.step, self.check = comparison.steps[comparison.failing], comparison.check
        self.compares = failure.status is Status.MISMATCH
        is_plain = isinstance(site.subject, ast.Name)
        wanted = "net" if SUBJECT in comparison.layers else "f"
        self.subject = unparse(site.subject) if is_plain else names[wanted]
        # A process that died has not said whether that was in the backward pass.
        is_unsure = failure.kind in (Kind.SIGNAL, Kind.TIMEOUT, Kind.FREED_MEMORY)
        self.goes_backward = comparison.grad and (failure.stage is Stage.BACKWARD or is_unsure)

    @abstractmethod
    def mode_side(self) -> None:
        """Makes the calls in the mode, and asserts if the cell is a mismatch."""

    def write(self) -> Lines:
        self._build_subject()
        if self.failure.stage is Stage.EAGER:
            self._eager_alone()
            return self.lines
        if self.compares:
            self._eager_side()
        self.lines.add(*seeds_for_calls(self.source))
        self.mode_side()
        return self.lines

    def fragment(self, name: str, **more: Any) -> Any:
        """The macros of a file in `fragments`."""
        column, options = self.column, self.column.mode.spec.options
        facts = {"ir": column.ir, "device": column.device, "release": release_order(column.paddle)}
        template = _FRAGMENTS.get_template(f"{name}.jinja")
        return template.make_module({"n": self.names, "options": options, **facts, **more})

    def place(self, code: str, subject: str = "") -> str:
        return (subject or self.subject) + code[1:] if code.startswith(SUBJECT) else code

    def calls(self, function: str, subject: str, name: str, *, earlier: bool = True) -> None:
        """Makes the calls on eager code or on what stands for it. `name` gets what differs."""
        is_eager = name != self.got
        with self.rounds(not is_eager):
            for step in self.comparison.steps:
                if step is self.step:
                    self._failing_call(function, subject, name)
                elif step.arguments is None:
                    self.lines.add(f"{self.inputs.change(step)}({subject})")
                elif earlier:
                    with self.lines.block(self.repeating(step.times)):
                        arguments = self.inputs.arguments(step)
                        with self.tolerating(step):
                            self.lines.add(f"{function}({', '.join(arguments)})")

    @contextmanager
    def rounds(self, loops: bool = True) -> Iterator[None]:
        with self.lines.block(self.repeating(self.comparison.rounds if loops else 1)):
            yield

    def repeating(self, times: int) -> str:
        return f"for _ in range({times}):" if times > 1 else ""

    @contextmanager
    def tolerating(self, step: Step) -> Iterator[None]:
        """Around code that is right to raise what eager raises."""
        must_raise = step is self.step and self.compares and self.failure.kind is Kind.RAISED
        if not step.raises:
            yield
        elif must_raise:
            with self.lines.block(f"with np.testing.assert_raises({step.raises}):"):
                yield
        elif step.words and step is self.step and self.failure.status is Status.ERROR:
            with self.lines.block("try:"):
                yield
            with self.lines.block(f"except {step.raises} as {self.names['error']}:"):
                words = double_quoted(repr(step.words))
                self.lines.add(f"if {words} not in str({self.names['error']}):", "    raise")
        else:
            with self.lines.block(f"with contextlib.suppress({step.raises}):"):
                yield

    def assert_alike(self, check: Check, got: str = "", right: str = "") -> None:
        with self.lines.fails():
            got, right = got or self.names[self.got], right or self.names["eager"]
            self.lines.add(assertion(check, self.failure.kind, got, right))

    def loss(self, result: str) -> str:
        """A plain sum would hide a gradient whose values are in the wrong order."""
        outputs = [output for output in self.comparison.outputs if output.cotangent]
        is_one_value = sum(math.prod(output.shape) for output in outputs) == 1
        weighs = self.failure.kind is Kind.VALUE and not is_one_value
        terms = []
        for output in outputs:
            term, is_complex = result + output.path, output.dtype.startswith("complex")
            term = f"paddle.as_real({term})" if is_complex else term
            term += '.astype("float32")' if output.dtype.endswith("16") else ""
            if weighs or (is_complex and self.compares):
                term = f"({term} * {self.cotangent(output)})"
            mixed = len({one.dtype for one in outputs}) > 1
            terms.append(f"{term}.sum()" + ('.astype("float64")' if mixed else ""))
        return f"({' + '.join(terms)})" if len(terms) > 1 else "".join(terms)

    def cotangent(self, output: Output) -> str:
        name = self.names.of(output, "weights")
        line = f'{name} = paddle.to_tensor({output.cotangent}, "{real_dtype(output)}")'
        if line not in self.lines.texts:
            self.lines.add(line)
        return name

    def _failing_call(self, function: str, subject: str, name: str) -> None:
        lines, check, aspect = self.lines, self.check, self.failure.aspect
        arguments = self.inputs.arguments(self.step)
        call = f"{function}({', '.join(arguments)})"
        target = self.names[name]
        is_judged = name == self.got or self.failure.stage is Stage.EAGER
        with lines.fails(is_judged and check is None), self.tolerating(self.step):
            if self.goes_backward and (loss := self.loss(self.names["out"])):
                lines.add(f"{self.names['out']} = {call}", f"{loss}.backward()")
            elif check and aspect is Aspect.RESULT and not check.counts:
                lines.add(f"{target} = {self._kept(call + check.path, name)}")
            else:
                lines.add(call)
        if check and aspect is not Aspect.RESULT:
            value = self.watched(check, arguments, subject)
            lines.add(f"{target} = {self._kept(value, name)}")
        if check and name == self.got:
            self.assert_alike(check)

    def watched(self, check: Check, arguments: list[str], subject: str) -> str:
        """The code of the argument, the variable or the gradient that differs."""
        if check.argument is not None:
            return arguments[check.argument] + check.path
        place = self.place(check.place, subject)
        if self.failure.aspect is Aspect.GRADIENT:
            gradient = f"{place if check.input is None else self.inputs.leaf(check.input)}.grad"
            return f"0 if {gradient} is None else {gradient}" if check.absent else gradient
        if not check.absent:
            return place + check.path
        owner, _, name = place.rpartition(".")
        return f'getattr({owner}, "{name}", None)' if owner else f'globals().get("{name}")'

    def _kept(self, value: str, name: str) -> str:
        """Eager's value, in the form of the mode's, and safe from what is written later."""
        if name == self.got or self.check is None:
            return value
        sort, aspect = self.check.sorts[0], self.failure.aspect
        if self.failure.stage is Stage.EAGER:
            return f"{value}.numpy()" if self.check.sorts[1] == "tensor" else value
        if self.gives_arrays and sort == "tensor":
            return value if self.check.absent and aspect is Aspect.STATE else f"{value}.numpy()"
        is_state = aspect is Aspect.STATE or bool(self.check.place)
        is_undone = aspect is Aspect.RESULT and any(r.how != "assign" for r in self._resets)
        if (is_state or is_undone) and sort in _MUTABLE and sort != "other":
            is_tensor = sort == "tensor" and not (self.check.absent and aspect is Aspect.STATE)
            return f"{value}.clone()" if is_tensor else f"deepcopy({value})"
        return value

    def _build_subject(self) -> None:
        if not isinstance(self.site.subject, ast.Name):
            self.lines.add(f"{self.subject} = {unparse(self.site.subject)}")
        if self.evaluates:
            self.lines.add(*(f"{self.place(layer)}.eval()" for layer in self.comparison.layers))

    @property
    def _has_changes(self) -> bool:
        return any(step.arguments is None for step in self.comparison.steps)

    @property
    def _rebuilds(self) -> bool:
        """Whether the mode gets a new subject, since eager's has changed."""
        own = any(reset.place.startswith(SUBJECT) for reset in self.comparison.resets)
        is_made_here = isinstance(self.site.subject, ast.Call) and self.site.is_direct
        return (own or self._has_changes) and is_made_here and self.compares

    @property
    def _copies(self) -> bool:
        """Whether eager gets a copy. A change between calls may be one that nothing undoes."""
        return self._has_changes and not self._rebuilds and SUBJECT in self.comparison.layers

    @property
    def _resets(self) -> list[Any]:
        is_new = self._rebuilds or self._copies
        return [r for r in self.comparison.resets if not (is_new and r.place.startswith(SUBJECT))]

    def _eager_side(self) -> None:
        lines, comparison, subject = self.lines, self.comparison, self.subject
        resets = [(reset, self.place(reset.place)) for reset in self._resets]
        if self._rebuilds and comparison.has_weights:
            lines.texts[:0] = seeds_for_weights(self.source)
        lines.add(*saving(resets, self.names))
        if self._copies:
            lines.add(f"{(subject := self.names['eager_net'])} = deepcopy({self.subject})")
        self.inputs.copies_objects = comparison.writes_arguments
        has_objects = any(not one.dtype for one in comparison.inputs)
        is_stateful = comparison.resets or self._has_changes or seeds_for_calls(self.source)
        with self._unconverted():
            earlier = bool(is_stateful) or (comparison.writes_arguments and has_objects)
            self.calls(subject, subject, "eager", earlier=earlier)
        self.inputs.next_side()
        if len(lines.texts) > 4:
            lines.blank()
        lines.add(*undoing(resets, self.names, flat=self._flat))
        if self._rebuilds:
            lines.add(*seeds_for_weights(self.source) if comparison.has_weights else ())
            self._build_subject()
        if self.check and self.check.place and self.failure.aspect is Aspect.GRADIENT:
            lines.add(f"{self.place(self.check.place)}.clear_gradient(False)")

    @contextmanager
    def _unconverted(self) -> Iterator[None]:
        """The subject may call functions that are already decorated."""
        switches = bool(re.search(r"to_static\b", self.source))
        self.lines.add("paddle.jit.enable_to_static(False)" * switches)
        self.lines.add(*seeds_for_calls(self.source))
        yield
        if self.failure.stage is not Stage.EAGER:
            self.lines.add("paddle.jit.enable_to_static(True)" * switches)

    def _eager_alone(self) -> None:
        """Eager itself dies, or is not what `expected=` or `raises=` says."""
        lacks_error = self.failure.kind is Kind.RAISED and not self.failure.call
        if self.compares and self.check is None and not lacks_error:
            raise NotAloneError("eager itself raises where the test expects a value")
        raises = (
            f"with np.testing.assert_raises({unparse(self.site.option('raises'))}):"
            if lacks_error
            else ""
        )
        with self._unconverted(), self.lines.fails(self.check is None), self.lines.block(raises):
            self.calls(self.subject, self.subject, "eager")
        if self.check:
            expected = self.site.option("expected")
            expected = item(expected, self.comparison.call) if self.site.has_calls else expected
            code = (
                f"({unparse(expected)}){self.check.path}" if self.check.path else unparse(expected)
            )
            code = f"np.array({code})" if self.check.sorts[0] == "tensor" else code
            self.lines.add(f"{self.names['expected']} = {code}")
            self.assert_alike(self.check, self.names["eager"], self.names["expected"])


def real_dtype(output: Output) -> str:
    return "float64" if output.dtype in ("float64", "complex128") else "float32"
