"""Writes a program as a test of the suite."""

from collections.abc import Sequence

from paddlegrid.schema.programs import TensorProgram

TEST = "test_case"
#: New layers have zero biases and plain statistics, with which a wrong fusion gives right results.
FILLED = """\
def filled(layer):
    for name, value in layer.state_dict().items():
        low = 0.5 if "variance" in name else -0.5
        numbers = np.random.RandomState(sum(name.encode())).uniform(low, low + 1, value.shape)
        value.set_value(numbers.astype(value.numpy().dtype))
    return layer
"""


def source_of_graph(program: TensorProgram) -> str:
    arguments = [one.value.name for one in program.inputs]
    body: list[str] = []
    for step in program.steps:
        body += filter(None, [f"{step.value.name} = {step.code}", step.write])
    body.append(f"return {', '.join(program.outputs)}")
    calls = list(zip(*(one.arrays for one in program.inputs), strict=True))
    if not program.members:
        function = block(f"def subject({', '.join(arguments)}):", body)
        return module_of(_text(function), "subject", calls, grad=program.grad)
    members = (f"self.{name} = {code}" for name, code in program.members.items())
    methods = [
        *block("def __init__(self):", ["super().__init__()", *members]),
        "",
        *block(f"def forward({', '.join(['self', *arguments])}):", body),
    ]
    definitions = f"{FILLED}\n\n{_text(block('class Net(nn.Layer):', methods))}"
    return module_of(definitions, "filled(Net())", calls, grad=program.grad)


def module_of(definitions: str, subject: str, calls: Sequence[Sequence[str]], *, grad: bool) -> str:
    """`calls` has the code of each call's arrays."""
    imports = ["import numpy as np", "import paddle"]
    if "F." in definitions:
        imports.append("import paddle.nn.functional as F")
    if "nn.Layer" in definitions:
        imports.append("from paddle import nn")
    if len(calls) == 1:
        arguments = [f"{array}," for array in calls[0]]
    else:
        lines = (line for call in calls for line in [*block("(", [f"{a}," for a in call]), "),"])
        arguments = [*block("calls=[", list(lines)), "],"]
    if not grad:
        arguments.append("grad=False,")
    comparison = block("parity(", [f"{subject},", *arguments])
    test = block(f"def {TEST}(parity):", [*comparison, ")"])
    return "\n\n".join([_text(imports), definitions, _text(test)])


def block(opening: str, lines: Sequence[str]) -> list[str]:
    return [opening, *(line and f"    {line}" for line in lines)]


def _text(lines: Sequence[str]) -> str:
    return "\n".join(lines) + "\n"
