"""Writes a few operators of a saved model as a script, with random weights and inputs."""

import textwrap
from dataclasses import dataclass
from typing import Any

import msgspec

from paddlegrid.diagnose.lab import Lab
from paddlegrid.schema.cuts import (
    CutContents,
    Operator,
    OperatorCut,
    RandomArray,
    ScriptCase,
    ScriptEnd,
)
from paddlegrid.schema.modes import Mode
from paddlegrid.schema.results import Failure, Kind, Stage, Status
from paddlegrid.schema.workloads import Place
from paddlegrid.system.escape import one_line

_IMPORTS = """\
import io
import tempfile
from pathlib import Path

import numpy as np
import paddle
"""
_SAVING = """
folder = tempfile.TemporaryDirectory()
prefix = f"{{folder.name}}/model"
Path(prefix + "{suffix}").write_bytes(program)
params = prefix + ".pdiparams" if weights else ""
for weight in weights:
    entry = io.BytesIO()
    paddle.save(paddle.to_tensor(weight), entry, use_binary_format=True)
    with open(params, "ab") as file:
        file.write(entry.getvalue())
"""
_OPENERS = {
    "predictor": """

def open_predictor(onednn):
    config = paddle.inference.Config(prefix + "{suffix}", params)
    config.enable_mkldnn() if onednn else config.disable_mkldnn()
    predictor = paddle.inference.create_predictor(config)

    def call(feeds):
        for name in predictor.get_input_names():
            predictor.get_input_handle(name).copy_from_cpu(feeds[name])
        predictor.run()
        return [predictor.get_output_handle(n).copy_to_cpu() for n in predictor.get_output_names()]

    return call
""",
    "saved": """

def open_layer():
    layer = paddle.jit.load(prefix)
    layer.eval()

    def call(feeds):
        outputs = layer(*map(paddle.to_tensor, feeds.values()))
        return [output.numpy() for output in paddle.utils.flatten(outputs)]

    return call
""",
}
_OPENS = {
    Mode.ONEDNN: "open_predictor(onednn=True)",
    Mode.PREDICTOR: "open_predictor(onednn=False)",
    Mode.SAVED: "open_layer()",
}
_RUN = "[output for feeds in calls for output in model(feeds)]"
#: What is compared of each output: all of it, and as little as a script can spell out.
_COMPARED = {
    Kind.VALUE: ("{0}", "{0}.ravel()[:: {0}.size // 24 + 1].tolist()"),
    Kind.SHAPE: ("{0}.shape", "{0}.shape"),
    Kind.DTYPE: ("{0}.dtype.name", "{0}.dtype.name"),
}
_CLOSE = "np.testing.assert_allclose({0}, right, rtol=1e-3, atol=1e-3 * np.abs(right).max())"


class NoScriptError(Exception):
    """Says why no script would be honest."""


def is_alike(one: Failure, other: Failure) -> bool:
    """Unlike in `same_fault`, the stage counts: a script runs its reference at an earlier one.

    Where memory is spoiled, chance decides between a crash and a hang.
    """
    if {one.kind, other.kind} <= {Kind.SIGNAL, Kind.TIMEOUT}:
        return one.stage is other.stage
    return one.signature() == other.signature()


@dataclass
class ScriptMaker:
    lab: Lab
    place: Place
    failure: Failure
    reference: Place
    #: The seconds after which the cut counts as hanging.
    limit: float

    def confirmed(self, cut: OperatorCut, recorded: Any, operators: list[Operator]) -> str:
        """A script that was just seen to fail in the same way, on data that the reference runs."""
        failure, mode = self.failure, self.place.mode
        compares = failure.status is Status.MISMATCH
        if {mode, self.reference.mode} - set(_OPENS) or (
            compares and failure.kind not in _COMPARED
        ):
            raise NoScriptError("a script cannot show this kind of failure")
        if recorded is None:
            raise NoScriptError("the operators are too long for a script")
        contents = msgspec.convert(recorded, CutContents)
        if contents.holds_values:
            raise NoScriptError("the operators hold a table of the model's own values")
        whole, short = _COMPARED.get(failure.kind, _COMPARED[Kind.SHAPE])
        asking = _set_up(contents, operators, [self.reference.mode])
        asking += f"model = {_OPENS[self.reference.mode]}\n"
        asking += f"answer = [{short.format('one')} for one in {_RUN}]"
        theirs = self._end_of(asking, self.reference)
        modes, expected, check = [mode], "", ""
        if compares:
            if other := self._right_mode(cut):
                modes.append(other)
                expected = f"model = {_OPENS[other]}\noutputs = {_RUN}\n"
                listed = f"[{whole.format('one')} for one in outputs]"
                expected += f"expected = {'outputs' if failure.kind is Kind.VALUE else listed}\n\n"
            else:
                values = "\n    ".join(textwrap.wrap(theirs.answer, 84, break_on_hyphens=False))
                expected = f"# From {theirs.versions}\nexpected = {values}\n\n"
            got = (whole if other else short).format("got")
            check = "for got, right in zip(outputs, expected, strict=True):\n    "
            equal = f"assert {got} == right, ({got}, right)"
            check += f"{_CLOSE.format(got) if failure.kind is Kind.VALUE else equal}\n"
        pieces = (
            (Stage.TEST, _set_up(contents, operators, modes) + expected),
            (Stage.LOAD, f"model = {_OPENS[mode]}\n"),
            (Stage.RUN, f"outputs = {_RUN}\n{check}"),
        )
        failures = self.lab.run(ScriptCase(pieces), self.place, self.limit).failures
        if not any(map(self._shows_the_fault, failures)):
            raise NoScriptError("with random weights and inputs, it does not fail in the same way")
        return self._opening(operators) + "".join(source for _, source in pieces)

    def _shows_the_fault(self, seen: Failure) -> bool:
        if self.failure.status is Status.MISMATCH:
            return seen.stage is Stage.RUN and seen.error.startswith("AssertionError")
        return is_alike(seen, self.failure)

    def _right_mode(self, cut: OperatorCut) -> Mode | None:
        """Another mode of the failing release in which the cut agrees with the reference."""
        for mode in (Mode.PREDICTOR, Mode.SAVED):
            place = self.place._replace(mode=mode)
            if place != self.place and self.lab.run(cut, place, self.limit).status is Status.PASS:
                return mode
        return None

    def _end_of(self, source: str, place: Place) -> ScriptEnd:
        result = self.lab.run(ScriptCase(((Stage.TEST, source),)), place)
        if result.failures:
            raise NoScriptError("the reference cannot run the operators on random data")
        return msgspec.convert(result.answer, ScriptEnd)

    def _opening(self, operators: list[Operator]) -> str:
        ours = self._end_of("", self.place)
        title = one_line(", ".join(operator.type for operator in operators))
        lines = [f"# {title}, in a saved model: {self.failure.status}", f"# {ours.versions}"]
        lines += ["import os", ""]
        lines += [f"os.environ[{name!r}] = {value!r}" for name, value in ours.variables.items()]
        return "\n".join(lines) + "\n\n"


def _set_up(contents: CutContents, operators: list[Operator], modes: list[Mode]) -> str:
    data = contents.program
    lines = [_IMPORTS, f"# A {contents.suffix} program of {len(operators)} operator(s)."]
    lines += [
        "program = (",
        *(f"    {data[at : at + 88]!r}" for at in range(0, len(data), 88)),
        ")",
    ]
    lines += ["random = np.random.RandomState(0)", "weights = ["]
    lines += [f"    {_drawn(weight)}," for weight in contents.weights]
    lines += ["]", "calls = ["]
    for call in contents.calls:
        lines += ["    {", *(f"        {one.name!r}: {_drawn(one)}," for one in call), "    },"]
    openers = dict.fromkeys(_OPENERS[mode.spec.backend] for mode in modes)
    rest = "".join([_SAVING, *openers]).format(suffix=contents.suffix)
    return "\n".join([*lines, "]", rest, "", ""])


def _drawn(array: RandomArray) -> str:
    if array.sizes is not None:
        return f"np.array({array.sizes}, {array.dtype!r}).reshape({array.shape})"
    draw = "uniform" if array.dtype.startswith(("float", "complex")) else "randint"
    return f"random.{draw}({array.low}, {array.high}, {array.shape}).astype({array.dtype!r})"
