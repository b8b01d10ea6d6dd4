"""Writes the lines of one comparison: eager's calls, the mode's calls, and the assertion.

For a wrong result of `to_static`, that is:

    x = paddle.to_tensor([1.0, 2.0], "float32", stop_gradient=False)
    eager = f(x)[1]
    static = paddle.jit.to_static(f, full_graph=True)(x)[1]
    np.testing.assert_allclose(static, eager, rtol=1e-6, atol=1e-6)

An error, a crash or a hang needs no eager side. A subclass for each sort of mode writes the other.
"""

import ast
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import jinja2
import msgspec

from paddlegrid.grid.model import Column
from paddlegrid.grid.render.script.assertions import assertion
from paddlegrid.grid.render.script.excerpt import double_quoted, unparse
from paddlegrid.grid.render.script.inputs import Inputs
from paddlegrid.grid.render.script.lines import Lines
from paddlegrid.grid.render.script.loss import cotangent_dtype, loss_of
from paddlegrid.grid.render.script.names import Names
from paddlegrid.grid.render.script.restart import Restart, place_of
from paddlegrid.grid.render.script.seeds import seeds_for_calls, seeds_for_weights
from paddlegrid.grid.render.script.site import Site
from paddlegrid.schema.recipes import SUBJECT, Check, Comparison, Output, Step
from paddlegrid.schema.releases import release_order
from paddlegrid.schema.results import Aspect, Failure, Kind, Stage, Status

_FRAGMENTS = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).with_name("fragments")),
    trim_blocks=True,
    auto_reload=False,
)
#: With more lines than this before it, the mode's side gets a blank line.
_SHORT_SIDE = 6


@dataclass
class Writer(ABC):
    comparison: Comparison
    failure: Failure
    column: Column
    site: Site
    source: str
    names: Names
    #: Whether the lines will be at the top level.
    flat: bool

    #: Whether the mode gives NumPy arrays.
    gives_arrays: ClassVar[bool] = False
    #: Whether a tensor is a variable of a Program there.
    builds: ClassVar[bool] = False
    #: What the script calls the mode's value.
    got: ClassVar[str] = "static"

    def __post_init__(self) -> None:
        comparison, failure, site = self.comparison, self.failure, self.site
        self.lines = Lines()
        self.inputs = Inputs(comparison, site, self.source, self.names, self.lines)
        self.step, self.check = comparison.steps[comparison.failing], comparison.check
        if self.check:
            self.check = msgspec.structs.replace(self.check, path=double_quoted(self.check.path))
        self.compares = failure.status is Status.MISMATCH
        wanted = "net" if SUBJECT in comparison.layers else "f"
        self.subject = site.subject.id if isinstance(site.subject, ast.Name) else self.names[wanted]
        can_build = isinstance(site.subject, ast.Call) and site.is_direct
        self.restart = Restart(comparison, self.subject, can_build=can_build)
        # A process that died has not said whether that was in the backward pass.
        is_unsure = failure.kind in (Kind.SIGNAL, Kind.TIMEOUT, Kind.FREED_MEMORY)
        self.goes_backward = comparison.grad and (failure.stage is Stage.BACKWARD or is_unsure)

    @abstractmethod
    def sides(self) -> None:
        """Writes all that follows the making of the subject."""

    def write(self) -> Lines:
        self._build_subject()
        self.sides()
        return self.lines

    def fragment(self, name: str, **more: Any) -> Any:
        """The macros of a file in `fragments`."""
        column, options = self.column, self.column.mode.spec.options
        facts = {"ir": column.ir, "device": column.device, "release": release_order(column.paddle)}
        template = _FRAGMENTS.get_template(f"{name}.jinja")
        return template.make_module({"n": self.names, "options": options, **facts, **more})

    def eager_side(self, steps: Iterable[Step]) -> None:
        """Gives `eager` its value, if the cell is a mismatch. Then puts the state back."""
        lines, restart, subject = self.lines, self.restart, self.subject
        seeds = seeds_for_calls(self.source)
        if self.compares:
            lines.add(*restart.saving(self.names))
            if restart.copies:
                lines.add(f"{(subject := self.names['eager_net'])} = deepcopy({self.subject})")
            self.inputs.copies_objects = self.comparison.writes_arguments
            # The subject may call functions that are already decorated.
            switch = "paddle.jit.enable_to_static({})" if "to_static" in self.source else ""
            lines.add(switch.format(False), *seeds)
            needed = steps if restart.is_stateful or seeds else [self.step]
            self.calls(needed, subject, subject, is_eager=True)
            lines.add(switch.format(True))
            self.inputs.next_side()
            if len(lines.texts) > _SHORT_SIDE:
                lines.blank()
            self._start_again()
        lines.add(*seeds)

    def calls(self, steps: Iterable[Step], function: str, subject: str, *, is_eager: bool) -> None:
        """`function` is the subject, or what stands for it in the mode."""
        for step in steps:
            if step is self.step:
                self._failing_call(function, subject, is_eager=is_eager)
            elif step.arguments is None:
                self.lines.add(self.inputs.change(step, subject))
            else:
                with self.lines.repeated(step.times):
                    arguments = self.inputs.arguments(step)
                    with self.tolerating(step, is_eager=is_eager):
                        self.lines.add(f"{function}({', '.join(arguments)})")

    @contextmanager
    def tolerating(self, step: Step, *, is_eager: bool = False) -> Iterator[None]:
        """Around code that is right to raise what eager raises."""
        is_judged, lines = step is self.step, self.lines
        # AST raises a KeyError again as a class of its own, which is no KeyError.
        is_copied = not (is_eager or self.builds or self.column.mode.front_end == "sot")
        raises = "Exception" if is_copied and step.raises == "KeyError" else step.raises
        if not raises:
            yield
        elif is_judged and self.compares and self.failure.kind is Kind.RAISED:
            with lines.block(f"with np.testing.assert_raises({raises}):"):
                yield
        elif is_judged and step.words and self.failure.status is Status.ERROR:
            with lines.block("try:"):
                yield
            with lines.block(f"except {raises} as {self.names['error']}:"):
                words = double_quoted(repr(step.words))
                lines.add(f"if {words} not in str({self.names['error']}):", "    raise")
        else:
            with lines.block(f"with contextlib.suppress({raises}):"):
                yield

    def assert_alike(self, check: Check, got: str = "", right: str = "") -> None:
        with self.lines.fails():
            got, right = got or self.names[self.got], right or self.names["eager"]
            self.lines.add(assertion(check, self.failure.kind, got, right, builds=self.builds))

    def watched(self, check: Check, arguments: list[str], subject: str) -> str:
        """The code of the argument, the variable or the gradient that differs."""
        if check.argument is not None:
            return arguments[check.argument] + check.path
        place = place_of(check.place, subject)
        if self.failure.aspect is Aspect.GRADIENT:
            gradient = f"{place if check.input is None else self.inputs.leaf(check.input)}.grad"
            dense = gradient
            if check.input is None and "sparse=True" in self.source:
                dense = f"dense_gradient({place})"
            return f"0 if {gradient} is None else {dense}" if check.absent else dense
        if not check.absent:
            return place + check.path
        owner, _, name = place.rpartition(".")
        return f'getattr({owner}, "{name}", None)' if owner else f'globals().get("{name}")'

    def kept(self, check: Check, value: str) -> str:
        """Eager's value, in the form of the mode's, and safe from what is written later."""
        is_tensor = check.sorts[0] == "tensor" and not check.counts
        is_tensor &= not (check.absent and self.failure.aspect is Aspect.STATE)
        if self.gives_arrays and is_tensor:
            return f"{value}.numpy()"
        is_result = self.failure.aspect is Aspect.RESULT
        is_at_risk = check.place or (is_result and self.restart.may_overwrite(tensor=is_tensor))
        if not is_at_risk or check.sorts[0] in ("number", "plain", "other"):
            return value
        return f"{value}.clone()" if is_tensor else f"deepcopy({value})"

    def _failing_call(self, function: str, subject: str, *, is_eager: bool) -> None:
        lines, check, aspect = self.lines, self.check, self.failure.aspect
        arguments = self.inputs.arguments(self.step)
        call, eager = f"{function}({', '.join(arguments)})", self.names["eager"]
        tolerating = self.tolerating(self.step, is_eager=is_eager)
        with lines.fails(not is_eager and check is None), tolerating:
            if self.goes_backward:
                self._backward(call)
            elif check is None or aspect is not Aspect.RESULT:
                lines.add(call)
            elif is_eager:
                lines.add(f"{eager} = {self.kept(check, call + check.path)}")
            else:
                lines.add(f"{self.names[self.got]} = {call}{check.path}")
        if check is None:
            return
        value = "" if aspect is Aspect.RESULT else self.watched(check, arguments, subject)
        if is_eager:
            lines.add(value and f"{eager} = {self.kept(check, value)}")
        elif check.absent and value:
            lines.add(f"{self.names[self.got]} = {value}")
            self.assert_alike(check)
        else:
            self.assert_alike(check, value)

    def _backward(self, call: str) -> None:
        outputs = self.comparison.outputs
        count = sum(bool(output.cotangent) for output in outputs)
        if count > 1:
            self.lines.add(f"{self.names['out']} = {call}")
        weights = self._weights if self.failure.kind is Kind.VALUE else None
        loss = loss_of(outputs, self.names["out"] if count > 1 else call, weights)
        self.lines.add(f"{loss}.backward()" if loss else call)

    def _weights(self, output: Output) -> str:
        name = self.names.of(output, "weights")
        line = f'{name} = paddle.to_tensor({output.cotangent}, "{cotangent_dtype(output)}")'
        if line not in self.lines.texts:
            self.lines.add(line)
        return name

    def _build_subject(self) -> None:
        if not isinstance(self.site.subject, ast.Name):
            if self.compares and self.restart.rebuilds and self.comparison.has_weights:
                self.lines.add(*seeds_for_weights(self.source))
            self.lines.add(f"{self.subject} = {unparse(self.site.subject)}")
        if self.column.mode.spec.exports:
            layers = (place_of(layer, self.subject) for layer in self.comparison.layers)
            self.lines.add(*(f"{layer}.eval()" for layer in layers))

    def _start_again(self) -> None:
        self.lines.add(*self.restart.undoing(self.names, flat=self.flat))
        if self.restart.rebuilds:
            self._build_subject()
        elif self.check and self.check.place and self.failure.aspect is Aspect.GRADIENT:
            self.lines.add(f"{place_of(self.check.place, self.subject)}.clear_gradient(False)")
