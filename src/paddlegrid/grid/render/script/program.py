"""The lines for the mode `static`. Each call builds a Program of its own, so one is enough."""

import re
from functools import cached_property
from typing import Any

from paddlegrid.grid.render.script.loss import cotangent_dtype, cotangent_shape, loss_of
from paddlegrid.grid.render.script.restart import place_of
from paddlegrid.grid.render.script.writer import Writer
from paddlegrid.schema.recipes import Output
from paddlegrid.schema.results import Aspect, Kind


class Program(Writer):
    gives_arrays = builds = True

    @cached_property
    def _macros(self) -> Any:
        return self.fragment("program")

    def sides(self) -> None:
        lines, check, steps = self.lines, self.check, self.comparison.steps
        self._feeds: dict[str, str] = {}
        if self.restart.is_stateful:
            # Eager's earlier calls bring the state to where the failing one starts.
            self.calls(steps[:-1], self.subject, self.subject, is_eager=True)
        self.eager_side([self.step])
        lines.add("paddle.enable_static()")
        layers = [place_of(layer, self.subject) for layer in self.comparison.layers]
        lines.add(self._macros.feed_layers(layers) if layers else "")
        if layers and re.search(r"LSTM|GRU|SimpleRNN", self.source):
            lines.add(self._macros.list_weights(layers))
        arguments = self.inputs.arguments(self.step, make=self._data)
        with lines.fails(check is None), self.tolerating(self.step):
            lines.add(f"{self.names['out']} = {self.subject}({', '.join(arguments)})")
            value = self._wanted(arguments)
            if check is None or check.sorts[1] == "tensor":
                starts_up = bool(re.search(r"\bstatic\.|create_parameter|nn\.[A-Z]", self.source))
                lines.add(self._macros.executor(starts_up))
                run = self._macros.run(self._feeds, bool(layers), f"[{value}]" if check else value)
                lacks = check and check.absent and self.failure.aspect is Aspect.GRADIENT
                value = f"0 if {value} is None else {run}" if lacks else run
                value += "[0]" if check else ""
            lines.add(f"{self.names[self.got]} = {value}" if check else value)
        if check:
            self.assert_alike(check)

    def _data(self, number: int) -> None:
        given, name = self.comparison.inputs[number], self.inputs.name(number)
        self._feeds[name] = self.inputs.array(number)
        self.lines.add(self._macros.data(name, given.shape, given.dtype, given.needs_gradient))

    def _fed_weights(self, output: Output) -> str:
        name, dtype = self.names.of(output, "weights"), cotangent_dtype(output)
        self._feeds[name] = f'np.array({output.cotangent}, "{dtype}")'
        self.lines.add(self._macros.data(name, cotangent_shape(output), dtype, False))
        return name

    def _wanted(self, arguments: list[str]) -> str:
        """What differs, or else a list of all that the Program gives."""
        check, out, comparison = self.check, self.names["out"], self.comparison
        is_gradient = self.failure.aspect is Aspect.GRADIENT
        numbers = dict.fromkeys(self.inputs.arrays(self.step))
        sources = [self.inputs.name(n) for n in numbers if comparison.inputs[n].needs_gradient]
        if check and check.place and is_gradient:
            sources.append(place_of(check.place, self.subject))
        weights = self._fed_weights if is_gradient and self.failure.kind is Kind.VALUE else None
        # The backward pass joins the same Program, and may change the values of the forward pass.
        matters = check is None or is_gradient or self.failure.kind is Kind.VALUE
        loss = loss_of(comparison.outputs, out, weights) if sources and matters else ""
        self.lines.add(loss and self._macros.gradients(loss, sources))
        gradients = self.names["gradients"]
        if check is None:
            outputs = f"[{', '.join(out + output.path for output in comparison.outputs)}]"
            return outputs + (loss and f" + [one for one in {gradients} if one is not None]")
        if is_gradient:
            index = -1 if check.input is None else sources.index(self.inputs.name(check.input))
            return f"{gradients}[{index}]"
        if self.failure.aspect is Aspect.RESULT:
            return out + check.path
        return self.watched(check, arguments, self.subject)
