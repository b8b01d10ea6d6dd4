"""The mode's side of a comparison, for each sort of backend."""

import re
from typing import Any

from paddlegrid.grid.render.script.errors import NotAloneError
from paddlegrid.grid.render.script.excerpt import unparse
from paddlegrid.grid.render.script.writer import Writer, real_dtype
from paddlegrid.schema.modes import Mode
from paddlegrid.schema.recipes import SUBJECT, Output, Step
from paddlegrid.schema.results import Aspect, Stage


def writer_for(mode: Mode) -> type[Writer]:
    return (
        Exported if mode.spec.exports else Program if mode.spec.backend == "program" else Converted
    )


class Converted(Writer):
    """The fragment's `convert` gives something that is called as the subject is."""

    def mode_side(self) -> None:
        comparison, fragment = self.comparison, self.fragment(self.column.mode.spec.backend)
        spec = unparse(self.site.option("input_spec")) if comparison.has_input_spec else ""
        function = str(fragment.convert(self.subject, spec))
        if len(comparison.steps) > 1 or comparison.rounds > 1 or spec or self.step.raises:
            with self.lines.fails(not self.compares):
                self.lines.add(f"{self.names['converted']} = {function}")
            function = self.names["converted"]
        self.calls(function, self.subject, self.got)


class Exported(Writer):
    """`jit.save`, and then the fragment's `open` and `run`."""

    gives_arrays = evaluates = True
    got = "exported"

    def mode_side(self) -> None:
        lines, comparison, stage = self.lines, self.comparison, self.failure.stage
        fragment = self.fragment(
            self.column.mode.spec.backend,
            drops_inputs=any(spec.dropped for spec in comparison.specs),
            returns_one_tensor=[output.path for output in comparison.outputs] == [""],
        )
        with lines.fails(self.compares and self.check is None), self.tolerating(self.step):
            self._save()
            if stage is Stage.SAVE:
                return
            with lines.fails(stage is Stage.LOAD):
                lines.add(self.fragment("saving").translator(), fragment.open())
            if stage is Stage.LOAD:
                return
            with self.rounds():
                for step in comparison.steps:
                    if step is self.step or not step.raises:
                        with lines.block(self.repeating(step.times)):
                            self._run(fragment, step)

    def _save(self) -> None:
        comparison, saving, subject = self.comparison, self.fragment("saving"), self.subject
        arguments = self.step.arguments or ()
        self.inputs.arguments(self.step, make=lambda number: None)
        specs = dict(zip(self.inputs.arrays(self.step), comparison.specs, strict=False))

        def spec(number: int) -> str:
            shape, dtype, name = (
                list(specs[number].shape),
                specs[number].dtype,
                self.inputs.name(number),
            )
            # `jit.save` refuses an input that its graph does not use.
            code = f'paddle.static.InputSpec({shape}, "{dtype}", "{name}")'
            return code if specs[number].used else '"unused"'

        if SUBJECT not in comparison.layers and (comparison.layers or comparison.parameters):
            names = [self.names.of(("parameter", n), a.name) for n, a in enumerate(arguments)]
            layers, loose = (
                list(map(self.place, p)) for p in (comparison.layers, comparison.parameters)
            )
            self.lines.add(saving.holder(subject, names, layers, loose))
            self.lines.add(f"{(subject := self.names['model'])} = {self.names['Model']}()")
            self.lines.add(f"{subject}.eval()")
        written = ", ".join(self.inputs.code(argument, spec) for argument in arguments)
        with self.lines.fails(self.failure.stage is Stage.SAVE):
            self.lines.add(saving.save(subject, written))

    def _run(self, fragment: Any, step: Step) -> None:
        self.inputs.arguments(step)
        names = map(self.inputs.name, self.inputs.arrays(self.step))
        tensors = map(self.inputs.name, self.inputs.arrays(step))
        given = zip(names, tensors, self.comparison.specs, strict=False)
        feeds = [(name, tensor) for name, tensor, spec in given if spec.used]
        if step is self.step and self.check:
            self.lines.add(fragment.run(feeds, self.names[self.got], self.check.output))
            self.assert_alike(self.check)
        else:
            with self.lines.fails(step is self.step):
                self.lines.add(fragment.run(feeds, "", None))


class Program(Writer):
    """Each call builds a Program of its own, so the failing one is enough."""

    gives_arrays = True
    _feeds: dict[str, str] | None = None

    def mode_side(self) -> None:
        lines, check, out = self.lines, self.check, self.names["out"]
        if (
            self.comparison.has_weights
            or (SUBJECT in self.comparison.layers
            and self.comparison.resets)
        ):
            raise NotAloneError("a script cannot feed a layer's weights to a static Program")
        self._macros, feeds = self.fragment("program"), dict[str, str]()
        self._feeds = feeds

        def data(number: int) -> None:
            given, name = self.comparison.inputs[number], self.inputs.name(number)
            feeds[name] = self.inputs.array(number)
            lines.add(self._macros.data(name, given.shape, given.dtype, given.needs_gradient))

        lines.add("paddle.enable_static()")
        arguments = self.inputs.arguments(self.step, make=data)
        with lines.fails(check is None), self.tolerating(self.step):
            lines.add(f"{out} = {self.subject}({', '.join(arguments)})")
            fetched = self._fetched(arguments)
            is_value = check is not None and check.sorts[1] != "tensor"
            if not is_value:
                starts_up = bool(re.search(r"static\.|create_parameter|nn\.[A-Z]", self.source))
                lines.add(self._macros.executor(starts_up))
            run = str(self._macros.run(feeds, f"[{fetched}]" if check else fetched))
            if check is None:
                lines.add(run)
            elif is_value:
                lines.add(f"{self.names[self.got]} = {fetched}")
            else:
                lacks = self.failure.aspect is Aspect.GRADIENT and check.absent
                lines.add(
                    f"{self.names[self.got]} = {f'0 if {fetched} is None else ' * lacks}{run}[0]"
                )
        if check:
            self.assert_alike(check)

    def cotangent(self, output: Output) -> str:
        if self._feeds is None:
            return super().cotangent(output)
        name, dtype = self.names.of(output, "weights"), real_dtype(output)
        shape = (*output.shape, 2) if output.dtype.startswith("complex") else output.shape
        self.lines.add(self._macros.data(name, shape, dtype, False))
        self._feeds[name] = f'np.array({output.cotangent}, "{dtype}")'
        return name

    def _fetched(self, arguments: list[str]) -> str:
        """What differs, or else a list of all that the Program gives."""
        check, out, inputs = self.check, self.names["out"], self.comparison.inputs
        if check and self.failure.aspect is Aspect.RESULT:
            return out + check.path
        if check and self.failure.aspect is not Aspect.GRADIENT:
            return self.watched(check, arguments, self.subject)
        numbers = dict.fromkeys(self.inputs.arrays(self.step))
        sources = [self.inputs.name(n) for n in numbers if inputs[n].needs_gradient]
        outputs = f"[{', '.join(out + output.path for output in self.comparison.outputs)}]"
        if not (sources and (loss := self.loss(out))):
            return outputs
        gradients, total = self.names["gradients"], self.names["loss"]
        self.lines.add(f"{total} = {loss}")
        found = f"paddle.static.gradients([{total}], [{', '.join(sources)}])"
        self.lines.add(
            f"{gradients} = [None] * {len(sources)} if {total}.stop_gradient else {found}"
        )
        if check and check.input is not None:
            return f"{gradients}[{sources.index(self.inputs.name(check.input))}]"
        return f"{outputs} + [one for one in {gradients} if one is not None]"
