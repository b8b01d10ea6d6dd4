"""The smaller forms of a tensor program.

An edit of the source cannot cut a graph, since it does not know the shapes in its midst. Here a
value can become an input of its own dtype, shapes and range, and all that led to it goes:

    v1 = self.layer1(x0)
    v2 = F.relu(v1)              ->      v3 = paddle.cumsum(v2)
    v3 = paddle.cumsum(v2)
"""

import ast
import itertools
import re
from collections.abc import Iterable, Iterator, Mapping

import msgspec
from msgspec.structs import replace

from paddlegrid.programs.graphs import NAME, names_read, needed_part, random_input, values_of
from paddlegrid.schema.programs import Input, TensorProgram


def smaller_forms(program: TensorProgram) -> Iterator[TensorProgram]:
    """The boldest come first. Eager may refuse any of them."""
    forms = itertools.chain(
        _single_steps(program),
        _fewer_outputs(program),
        (_cut(program, [step.value.name]) for step in reversed(program.steps)),
        _bypasses(program),
        _single_calls(program),
        [_rewritten(program, r"\bfloat64\b", {"float64": "float32"})],
        _fewer_keywords(program),
    )
    return (form for form in forms if form != program and form.inputs and form.steps)


def renumbered(program: TensorProgram) -> TensorProgram:
    """With its names counted from 1 again. That gives its layers other weights."""
    names = {one.value.name: f"x{n}" for n, one in enumerate(program.inputs, 1)}
    names |= {one.value.name: f"v{n}" for n, one in enumerate(program.steps, 1)}
    names |= {name: re.sub(r"\d+", str(n), name) for n, name in enumerate(program.members, 1)}
    return _rewritten(program, r"\b(?:[xv]|layer|weight)\d+\b", names)


def _rewritten(program: TensorProgram, pattern: str, words: Mapping[str, str]) -> TensorProgram:
    text = msgspec.json.encode(program).decode()
    text = re.sub(pattern, lambda found: words.get(found[0], found[0]), text)
    return msgspec.json.decode(text, type=TensorProgram)


def _with(program: TensorProgram, **fields: object) -> TensorProgram:
    new = replace(program, **fields)
    return needed_part(new.inputs, new.members, new.steps, new.outputs, grad=new.grad)


def _cut(program: TensorProgram, names: Iterable[str]) -> TensorProgram:
    cut = [step for step in program.steps if step.value.name in names]
    return _with(
        program,
        inputs=(*program.inputs, *(random_input(step.value) for step in cut)),
        steps=[step for step in program.steps if step not in cut],
        outputs=[name for name in program.outputs if name not in names],
    )


def _single_steps(program: TensorProgram) -> Iterator[TensorProgram]:
    for step in program.steps:
        yield _cut(_with(program, outputs=[step.value.name]), names_read(step))


def _fewer_outputs(program: TensorProgram) -> Iterator[TensorProgram]:
    for step in program.steps:
        yield _with(program, outputs=[step.value.name])
    for name in program.outputs:
        yield _with(program, outputs=[other for other in program.outputs if other != name])


def _bypasses(program: TensorProgram) -> Iterator[TensorProgram]:
    """A step gives way to an operand of the same dtype and shapes."""
    values, computed = values_of(program), {step.value.name for step in program.steps}
    for step in program.steps:
        own = step.value
        for operand in (values[name] for name in names_read(step) if name in values):
            # An input that is returned as it is has faults of its own.
            may_stand_in = operand.name in computed or own.name not in program.outputs
            if may_stand_in and (operand.dtype, operand.shapes) == (own.dtype, own.shapes):
                rest = replace(program, steps=tuple(s for s in program.steps if s is not step))
                yield _with(_rewritten(rest, NAME.pattern, {own.name: operand.name}))


def _single_calls(program: TensorProgram) -> Iterator[TensorProgram]:
    for call in range(len(program.inputs[0].arrays)):
        one = slice(call, call + 1)
        values = {n: replace(v, shapes=v.shapes[one]) for n, v in values_of(program).items()}
        yield replace(
            program,
            inputs=tuple(Input(values[i.value.name], i.arrays[one]) for i in program.inputs),
            steps=tuple(replace(step, value=values[step.value.name]) for step in program.steps),
        )


def _fewer_keywords(program: TensorProgram) -> Iterator[TensorProgram]:
    for name, member in program.members.items():
        for code in _without_a_keyword(member):
            yield _with(program, members=program.members | {name: code})
    for step in program.steps:
        for code in _without_a_keyword(step.code):
            steps = [replace(one, code=code) if one is step else one for one in program.steps]
            yield _with(program, steps=steps)


def _without_a_keyword(code: str) -> Iterator[str]:
    tree = ast.parse(code)
    for call in (node for node in ast.walk(tree) if isinstance(node, ast.Call)):
        keywords = call.keywords
        for keyword in keywords:
            call.keywords = [other for other in keywords if other is not keyword]
            yield ast.unparse(tree)
        call.keywords = keywords
