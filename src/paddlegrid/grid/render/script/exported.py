"""The lines for a mode that runs a saved model: `jit.save`, then its `open` and `run`."""

import re
from typing import Any

from paddlegrid.grid.render.script.restart import place_of
from paddlegrid.grid.render.script.writer import Writer
from paddlegrid.schema.recipes import SUBJECT, Step
from paddlegrid.schema.results import Stage


class Exported(Writer):
    gives_arrays = True
    got = "exported"

    def sides(self) -> None:
        lines, comparison, stage = self.lines, self.comparison, self.failure.stage
        self.eager_side(comparison.steps)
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
            with lines.repeated(comparison.rounds):
                for step in comparison.steps:
                    if step is self.step or not step.raises:
                        with lines.repeated(step.times):
                            self._run(fragment, step)

    def _save(self) -> None:
        arguments, saving = self.step.arguments or (), self.fragment("saving")
        self.inputs.arguments(self.step, make=lambda number: None)
        specs = dict(zip(self.inputs.arrays(self.step), self.comparison.specs, strict=False))

        def spec(number: int) -> str:
            given, name = specs[number], self.inputs.name(number)
            # `jit.save` refuses an input that its graph does not use.
            code = f'paddle.static.InputSpec({list(given.shape)}, "{given.dtype}", "{name}")'
            return code if given.used else '"unused"'

        model = self._model(saving)
        # `jit.save` converts a plain function just as `to_static` would.
        is_plain = bool(re.search(rf"(?:\A|\n\n)def {model}\(", self.source))
        written = ", ".join(self.inputs.code(argument, spec) for argument in arguments)
        with self.lines.fails(self.failure.stage is Stage.SAVE):
            self.lines.add(saving.save(model, written, is_plain))

    def _model(self, saving: Any) -> str:
        """`jit.save` of a function would drop the weights that it uses, so a Layer holds them."""
        comparison, subject = self.comparison, self.subject
        if SUBJECT in comparison.layers or not (comparison.layers or comparison.parameters):
            return subject
        arguments = enumerate(self.step.arguments or ())
        names = [self.names.of(("parameter", index), one.name) for index, one in arguments]
        layers = [place_of(layer, subject) for layer in comparison.layers]
        loose = [place_of(parameter, subject) for parameter in comparison.parameters]
        self.lines.add(saving.holder(subject, names, layers, loose))
        return self.names["model"]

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
