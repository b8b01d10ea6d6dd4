"""A tensor program: fusion patterns, the layers of real models, and the rest of the API."""

from contextlib import suppress
from random import Random

from paddlegrid.parity.fuzz.builder import Builder, RefusedError
from paddlegrid.parity.fuzz.fusions import PATTERNS
from paddlegrid.parity.fuzz.layer_steps import LAYER_STEPS
from paddlegrid.parity.fuzz.recorded import RecordedCalls
from paddlegrid.parity.fuzz.tensor_steps import TENSOR_STEPS
from paddlegrid.programs.source import source_of_graph
from paddlegrid.schema.programs import Generate, GeneratedProgram

_FEWEST_STEPS, _MOST_STEPS, _MOST_TRIES = 3, 9, 40


def tensor_program(
    random: Random, request: Generate, recorded: RecordedCalls
) -> GeneratedProgram | None:
    builder, length = Builder(random, request.avoid), random.randint(_FEWEST_STEPS, _MOST_STEPS)
    weights, patterns = [request.weights.get(name, 1) for name in PATTERNS], []
    # A pattern is at its most telling among everyday operators, so a program has one leaning.
    leaning = random.choice(((4, 3, 3, 0), (1, 4, 4, 1), (0, 1, 2, 7)))
    for _ in range(_MOST_TRIES):
        if len(builder.steps) >= length:
            break
        with suppress(RefusedError):
            match random.choices(("pattern", "layer", "tensor", "recorded"), leaning)[0]:
                case "pattern":
                    name = random.choices(list(PATTERNS), weights)[0]
                    PATTERNS[name](builder)
                    patterns.append(name)
                case "layer":
                    random.choice(LAYER_STEPS)(builder)
                case "tensor":
                    random.choice(TENSOR_STEPS)(builder)
                case _:
                    recorded.add_step(builder)
    graph = builder.program()
    return (
        GeneratedProgram(source_of_graph(graph), graph, tuple(patterns)) if graph.inputs else None
    )
