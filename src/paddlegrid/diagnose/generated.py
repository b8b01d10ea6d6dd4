"""Studies a generated program that fails: shrinks it, and finds its mode and its pass."""

import dataclasses
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass

from paddlegrid.diagnose.cells import nearest_modes
from paddlegrid.diagnose.edits import EDITS_KEEPING_SIZES
from paddlegrid.diagnose.faults import Fault
from paddlegrid.diagnose.passes import PASS_FLAGS, fired_passes
from paddlegrid.diagnose.shrinking import shrink
from paddlegrid.programs.orderly import is_orderly
from paddlegrid.programs.smaller import renumbered, smaller_forms
from paddlegrid.programs.source import TEST, source_of_graph
from paddlegrid.schema.cases import Adjusted, Adjustment, SourceTest
from paddlegrid.schema.modes import Mode
from paddlegrid.schema.programs import GeneratedProgram, TensorProgram
from paddlegrid.schema.results import Failure, Kind, Result, Stage, Status

#: How many smaller programs are tried. A count, unlike a time, is the same when a seed is repeated.
_TRIES, _TRIES_FOR_A_HANG = 200, 12


@dataclass(frozen=True)
class Study:
    program: GeneratedProgram
    #: Its place has the mode that does the least, and still has the fault.
    fault: Fault
    #: What the shrunk program gave in a new process, written down for a script.
    result: Result
    #: The modes in which it is right.
    passing: tuple[Mode, ...]
    #: The pass or the flag without which it is right.
    guilty: str


def case_of(source: str, *, records: bool = False) -> SourceTest:
    return SourceTest(source, TEST, records=records, is_generated=True)


def fault_of_mode(result: Result) -> Failure | None:
    """The worst failure, unless eager, the program or the machine may be to blame."""
    excused = (Status.INCONCLUSIVE, Status.MISSING)
    if any(f.stage in (Stage.EAGER, Stage.TEST) or f.status in excused for f in result.failures):
        return None
    return result.failures[0] if result.failures else None


def bases_of(mode: Mode) -> list[Mode]:
    """The modes whose faults it may share, the nearest first."""
    if mode in (Mode.AST, Mode.EAGER):
        return []
    return [*nearest_modes(mode)] or [Mode.AST]


def study(program: GeneratedProgram, fault: Fault, modes: Sequence[Mode]) -> Study | None:
    """`None` if the failure does not come again. `modes` are those to report on."""
    if not fault.is_shown_by(fault.run(case_of(program.source))):
        return None
    program = _shrunk(program, fault)
    case, own, passing = case_of(program.source), fault.place, list[Mode]()
    bases = bases_of(own.mode)
    for mode in dict.fromkeys([*bases, *modes]) if not fault.reference else ():
        if mode not in (own.mode, Mode.EAGER):
            result = fault.lab.run(case, place := own._replace(mode=mode))
            if result.status.agrees:
                passing.append(mode)
            if mode in bases and not passing and fault.is_shown_by(result):
                fault = dataclasses.replace(fault, place=place)
    result = fault.run(case_of(program.source, records=True))
    if not fault.is_shown_by(result):
        return None
    return Study(program, fault, result, tuple(passing), _guilty(case, fault))


def _shrunk(program: GeneratedProgram, fault: Fault) -> GeneratedProgram:
    tries = iter(range(_TRIES_FOR_A_HANG if fault.failure.kind is Kind.TIMEOUT else _TRIES))

    def has_fault(source: str) -> bool:
        return next(tries, None) is not None and fault.is_in(case_of(source))

    if program.graph is None:
        small = shrink(
            program.source, TEST, lambda t: is_orderly(t) and has_fault(t), EDITS_KEEPING_SIZES
        )
        return GeneratedProgram(f"{small.source}\n")
    graph = _smallest(program.graph, has_fault)
    return GeneratedProgram(source_of_graph(graph), graph)


def _smallest(graph: TensorProgram, has_fault: Callable[[str], bool]) -> TensorProgram:
    tried = {source_of_graph(graph)}

    def keeps_fault(form: TensorProgram) -> bool:
        is_new = (source := source_of_graph(form)) not in tried
        tried.add(source)
        return is_new and has_fault(source)

    with suppress(StopIteration):
        while True:
            graph = next(filter(keeps_fault, smaller_forms(graph)))
    return tidy if keeps_fault(tidy := renumbered(graph)) else graph


def _guilty(case: SourceTest, fault: Fault) -> str:
    ways = {n: Adjustment(delete_passes=(n,)) for n in fired_passes(fault.lab, case, fault.place)}
    if fault.place.mode.front_end or fault.place.mode is Mode.SAVED:
        ways |= {name: Adjustment(flags=((name, False),)) for name in PASS_FLAGS}
    mending = (name for name, way in ways.items() if fault.run(Adjusted(case, way)).status.agrees)
    return next(mending, "")
