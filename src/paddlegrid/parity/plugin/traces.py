"""Runs a row in eager for its trace, however often that kills the process."""

from collections.abc import Callable

import msgspec
from msgspec.structs import replace

from paddlegrid.parity.engine.tracer import UNSTEADY
from paddlegrid.schema.cases import CollectedTest
from paddlegrid.schema.messages import headline
from paddlegrid.schema.results import Failure, Kind, Result, Stage, Status
from paddlegrid.schema.traces import THE_TEST, EagerObservation, Trace, pack, unpack

#: How often a row is started again, each time without the step that killed it. A hang costs more.
_MOST_DEATHS, _MOST_HANGS = 200, 10


def surviving(run: Callable[[CollectedTest], Result], case: CollectedTest) -> Result:
    """The result has a trace, unless the machine is at fault."""
    while not (result := run(case)).trace and result.status is not Status.MISSING:
        death = next((f for f in result.failures if f.kind in (Kind.SIGNAL, Kind.TIMEOUT)), None)
        if death is None:
            break
        death = replace(death, output="", remarks=(), callers=())
        hangs = sum(one.kind is Kind.TIMEOUT for one in case.deaths)
        if death.stage is Stage.TEST or len(case.deaths) >= _MOST_DEATHS or hangs >= _MOST_HANGS:
            return replace(result, trace=pack(Trace([EagerObservation(THE_TEST, failure=death)])))
        case = replace(case, deaths=(*case.deaths, death))
    return result


def ended(trace: Trace, result: Result) -> Trace:
    """With what became of the test itself."""
    if result.status in (Status.SKIPPED, Status.UNSUPPORTED) and result.applies:
        return replace(trace, ruled_out=(result.status, "; ".join(result.notes)))
    if not result.failures:
        return trace
    failure: Failure = replace(result.failures[0], output="")
    if failure.status is Status.INCONCLUSIVE:
        # A remark names a package that the test lacks.
        if failure.kind is not Kind.RAISED or failure.remarks:
            return replace(trace, ruled_out=(Status.SKIPPED, headline(failure)))
        failure = replace(failure, status=Status.ERROR)
    return Trace([*trace.observations, EagerObservation(THE_TEST, failure=failure)])


def steadied(first: str, second: str) -> str:
    """The first of two traces of one release, with a doubt on all that the second has otherwise."""
    others = {one.key: one.parts for one in unpack(second).observations} if second else {}

    def checked(one: EagerObservation) -> EagerObservation:
        same = others.get(one.key, {})
        parts = {
            path: part if is_same(part, same.get(path)) else replace(part, doubt=UNSTEADY)
            for path, part in one.parts.items()
        }
        return replace(one, parts=parts)

    def is_same(part: object, other: object) -> bool:
        # NaN is not equal to itself.
        return msgspec.msgpack.encode(part) == msgspec.msgpack.encode(other)

    trace = unpack(first)
    return pack(replace(trace, observations=list(map(checked, trace.observations))))
