"""Builds tensor programs of their parts."""

import re
from collections.abc import Iterable, Mapping

from paddlegrid.schema.programs import Input, Step, TensorProgram, Value

#: An input, a step's value, or a member.
NAME = re.compile(r"(?<!\w)(?:(?<!\.)[xv]|(?<=self\.)(?:layer|weight))\d+\b")


def names_read(step: Step) -> list[str]:
    found = NAME.findall(f"{step.code} {step.write}")
    return [name for name in dict.fromkeys(found) if name != step.value.name]


def values_of(program: TensorProgram) -> dict[str, Value]:
    parts: tuple[Input | Step, ...] = (*program.inputs, *program.steps)
    return {part.value.name: part.value for part in parts}


def needed_part(
    inputs: Iterable[Input],
    members: Mapping[str, str],
    steps: Iterable[Step],
    outputs: Iterable[str],
    *,
    grad: bool,
) -> TensorProgram:
    """The program of these outputs, without what they do not depend on."""
    outputs = tuple(dict.fromkeys(outputs))
    needed, kept = set(outputs), list[Step]()
    for step in reversed(list(steps)):
        if step.value.name in needed:
            kept.insert(0, step)
            needed.update(names_read(step))
    return TensorProgram(
        tuple(one for one in inputs if one.value.name in needed),
        {name: code for name, code in members.items() if name in needed},
        tuple(kept),
        outputs,
        grad,
    )


def random_input(value: Value) -> Input:
    """An input with the value's dtype, shapes and range. Its name decides its numbers."""
    draw = f"np.random.RandomState({value.name[1:]})"
    if value.dtype == "bool" or "int" in value.dtype:
        call = f"randint({int(value.low)}, {int(value.high) + 1}"
    else:
        call = f"uniform({value.low:.3g}, {value.high:.3g}"
    arrays = (f'{draw}.{call}, {shape}).astype("{value.dtype}")' for shape in value.shapes)
    return Input(value, tuple(arrays))
