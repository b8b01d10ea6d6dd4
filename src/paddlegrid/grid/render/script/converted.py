"""The lines for a mode whose fragment has `convert`, which gives a stand-in for the subject."""

from paddlegrid.grid.render.script.excerpt import unparse
from paddlegrid.grid.render.script.writer import Writer


class Converted(Writer):
    def sides(self) -> None:
        comparison, steps = self.comparison, self.comparison.steps
        if self.restart.interleaves:
            function = self._converted()
            self.calls(steps[:-1], function, self.subject, is_eager=False)
            self.eager_side(steps[-1:])
            self.calls(steps[-1:], function, self.subject, is_eager=False)
            return
        self.eager_side(steps)
        function = self._converted()
        with self.lines.repeated(comparison.rounds):
            self.calls(steps, function, self.subject, is_eager=False)

    def _converted(self) -> str:
        """Its code for a single call, and else a name for it."""
        comparison, fragment = self.comparison, self.fragment(self.column.mode.spec.backend)
        spec = unparse(self.site.option("input_spec")) if comparison.has_input_spec else ""
        function = str(fragment.convert(self.subject, spec))
        is_once = len(comparison.steps) == comparison.rounds == 1
        if is_once and not (spec or self.step.raises):
            return function
        with self.lines.fails(not self.compares):
            self.lines.add(f"{self.names['converted']} = {function}")
        return self.names["converted"]
