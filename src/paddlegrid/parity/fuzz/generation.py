"""Answers a `Generate` with the programs on which eager is a sound reference."""

import signal
import warnings
from pathlib import Path
from random import Random
from typing import Any

import numpy as np
import paddle
from msgspec.structs import replace

from paddlegrid.causes.traps import causes_in_code
from paddlegrid.parity.backends.eager import Eager
from paddlegrid.parity.engine.fresh_memory import FILLS, fresh_memory_filled
from paddlegrid.parity.engine.outcomes import Outcome
from paddlegrid.parity.engine.sketches import digest_of_all
from paddlegrid.parity.engine.subject import Subject, positional
from paddlegrid.parity.engine.trial import Trial
from paddlegrid.parity.engine.values import Array
from paddlegrid.parity.fuzz.builder import LARGEST_VALUE
from paddlegrid.parity.fuzz.python_programs import python_program
from paddlegrid.parity.fuzz.recorded import RecordedCalls
from paddlegrid.parity.fuzz.tensor_programs import tensor_program
from paddlegrid.programs.features import features_of
from paddlegrid.programs.source import TEST, source_of_graph
from paddlegrid.schema.modes import Mode
from paddlegrid.schema.programs import Generate, GeneratedProgram
from paddlegrid.schema.results import Stage

#: One program may take this much CPU time. With an odd operand, eager may never end.
_CPU_SECONDS = 3
#: How many Python programs are drawn in search of one that avoids all that it should.
_DRAWS = 30


def generate(trial: Trial, request: Generate) -> None:
    """The answer grows program by program, so that a crash of eager loses only the rest."""
    warnings.simplefilter("ignore")
    # Paddle's report of a crash would wait for ever on a heap that the call has damaged.
    paddle.disable_signal_handler()
    trial.enter(Stage.EAGER, "in the generator")
    recorded, programs = RecordedCalls(Path(request.call_folder)), list[GeneratedProgram]()
    for number in range(request.count):
        signal.setitimer(signal.ITIMER_PROF, _CPU_SECONDS)
        random = Random(f"{request.seed}/{number}")
        if request.kind == "tensor":
            program = _with_sound_gradients(tensor_program(random, request, recorded))
        else:
            program = _python_program(random, request)
        if program:
            trial.update(answer=(programs := [*programs, program]))
    signal.setitimer(signal.ITIMER_PROF, 0)


def _with_sound_gradients(program: GeneratedProgram | None) -> GeneratedProgram | None:
    """Or else with none, if the forward pass at least is sound."""
    if program is None or program.graph is None or _is_sound(program.source):
        return program
    graph = replace(program.graph, grad=False)
    source = source_of_graph(graph)
    return replace(program, source=source, graph=graph) if _is_sound(source) else None


def _python_program(random: Random, request: Generate) -> GeneratedProgram | None:
    for _ in range(_DRAWS):
        program = GeneratedProgram(python_program(random))
        if not any(map(features_of(program).issuperset, request.avoid)):
            is_trapped = request.avoids_traps and causes_in_code(program.source)
            if not is_trapped and _is_sound(program.source):
                return program
    return None


def _is_sound(source: str) -> bool:
    """Whether eager gives modest numbers, and the same with other seeds and other fresh memory."""
    subjects = []

    def parity(code: Any, *arrays: Any, calls: Any = None, grad: bool = True) -> None:
        subjects.append(Subject(code, positional(calls or [arrays]), grad))

    names: dict[str, Any] = {}
    exec(source, names)
    names[TEST](parity)
    runs = []
    for seed, fill in enumerate(FILLS):
        subjects[0].reset(seed)
        with fresh_memory_filled(fill):
            runs.append(Eager(Trial(Mode.EAGER, "")).run(subjects[0], []))
    first, second = ([digest_of_all(p) for one in run for p in one.parts.values()] for run in runs)
    return first == second and all(map(_is_modest, runs[0]))


def _is_modest(outcome: Outcome) -> bool:
    arrays = (leaf.data for _, leaf in outcome.all_leaves() if isinstance(leaf, Array))
    return not outcome.error and all((np.abs(data) < 100 * LARGEST_VALUE).all() for data in arrays)
