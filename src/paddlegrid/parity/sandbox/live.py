"""A supervisor whose children stay open from one step of a measure to the next.

It runs nothing of Paddle's itself. What it had run would change the speed and the memory of its
forks, and so would pose as a difference between releases.
"""

import sys
from collections.abc import Callable
from functools import partial

import msgspec
import paddle

from paddlegrid.parity.compat.caches import remove_converted_sources
from paddlegrid.parity.engine.trial import Trial
from paddlegrid.parity.sandbox.cases import run_case
from paddlegrid.parity.sandbox.reset import select_front_end
from paddlegrid.parity.sandbox.serving import serve, serve_as_spawned, settle
from paddlegrid.schema.cases import Adjusted, Measuring
from paddlegrid.schema.events import Event, RunCase
from paddlegrid.schema.results import Result, Status
from paddlegrid.system.children import Child

_AS_CHILD = "child"


class _Supervisor:
    """Each child has a number. One that fails a step is ended, and is not started again."""

    def __init__(self, ir: str) -> None:
        self._ir = ir
        self._children: dict[int, Child] = {}

    def __call__(self, request: RunCase, tell: Callable[[Event], None]) -> Result:
        if not isinstance(case := request.case, Measuring):
            raise TypeError("this process only measures")
        if case.step == "close":
            self._close(case.process)
            return Result(Status.PASS)
        if case.step != "time":
            self._close(case.process)
            self._children[case.process] = self._start(tell)
        if (child := self._children.get(case.process)) is None:
            return Result(Status.MISSING, notes=["its process has ended"])
        # A measure picks its call itself.
        adjusted = Adjusted(case, msgspec.structs.replace(case.adjustment, call=0))
        limit = request.limit + request.mode.spec.extra_seconds
        result = child.run(RunCase(adjusted, request.mode), limit)
        if result.status is not Status.PASS or case.step in ("export", "grow"):
            self._close(case.process)
        return result

    def _start(self, tell: Callable[[Event], None]) -> Child:
        # CUDA does not live through a fork.
        if paddle.is_compiled_with_cuda():
            return Child([sys.executable, "-m", __spec__.name, _AS_CHILD, self._ir], tell)
        return Child(partial(serve, run=partial(_run_step, self._ir)), tell)

    def _close(self, number: int) -> None:
        if child := self._children.pop(number, None):
            child.close()
            remove_converted_sources(child.process.pid)


def _run_step(ir: str, request: RunCase, tell: Callable[[Event], None]) -> Result:
    """Nothing is reset: the model of the last step is still open."""
    select_front_end(request.mode)
    run_case(trial := Trial(request.mode, ir, tell), request.case)
    return trial.result()


if __name__ == "__main__":
    settle()
    own_ir, role, sys.argv[1:] = sys.argv[-1], sys.argv[-2], []
    serve_as_spawned(partial(_run_step, own_ir) if role == _AS_CHILD else _Supervisor(own_ir))
