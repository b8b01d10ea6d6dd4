"""A child that is itself a supervisor: Paddle is imported once, and each case gets a fork."""

import sys
from collections.abc import Callable

import paddle

from paddlegrid.parity.sandbox.runner import CaseRunner
from paddlegrid.parity.sandbox.sandbox import Sandbox
from paddlegrid.parity.sandbox.serving import serve_as_spawned
from paddlegrid.schema.events import Event, RunCase
from paddlegrid.schema.results import Result


class _Supervisor:
    def __init__(self, ir: str) -> None:
        self._runner = CaseRunner(ir)
        self._sandbox: Sandbox | None = None

    def __call__(self, request: RunCase, tell: Callable[[Event], None]) -> Result:
        # CUDA does not live through a fork.
        forks = not paddle.is_compiled_with_cuda()
        if self._sandbox is None:
            self._sandbox = Sandbox("fork" if forks else "spawn", runner=self._runner, pass_on=tell)
        case, mode = request.case, request.mode
        return self._sandbox.run(case, mode, request.limit, is_expected=lambda result: True)


if __name__ == "__main__":
    serve_as_spawned(_Supervisor(sys.argv.pop()))
