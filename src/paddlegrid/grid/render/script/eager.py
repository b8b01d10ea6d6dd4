"""The lines for a cell in which eager itself dies, or is not what `expected=` or `raises=` says."""

from paddlegrid.grid.render.script.errors import NotAloneError
from paddlegrid.grid.render.script.excerpt import unparse
from paddlegrid.grid.render.script.seeds import seeds_for_calls
from paddlegrid.grid.render.script.writer import Writer
from paddlegrid.schema.recipes import Check
from paddlegrid.schema.results import Kind


class EagerAlone(Writer):
    def sides(self) -> None:
        lines, check, raises = self.lines, self.check, ""
        if self.failure.kind is Kind.RAISED:
            if self.failure.call:
                raise NotAloneError("eager itself raises where the test expects a value")
            raises = f"with np.testing.assert_raises({unparse(self.site.option('raises'))}):"
        lines.add("paddle.jit.enable_to_static(False)" if "to_static" in self.source else "")
        lines.add(*seeds_for_calls(self.source))
        with lines.fails(check is None), lines.block(raises):
            self.calls(self.comparison.steps, self.subject, self.subject, is_eager=True)
        if check:
            lines.add(f"{self.names['expected']} = {self._expected(check)}")
            self.assert_alike(check, self.names["eager"], self.names["expected"])

    def kept(self, check: Check, value: str) -> str:
        return f"{value}.numpy()" if check.sorts[1] == "tensor" else value

    def _expected(self, check: Check) -> str:
        code = unparse(self.site.expected(self.comparison.call))
        code = f"({code}){check.path}" if check.path else code
        # A list or a number may stand for a tensor.
        return f"np.array({code})" if check.sorts[0] == "tensor" else code
