"""A child that is itself a supervisor: Paddle is imported once, and each case gets a fork."""

import sys
from collections.abc import Callable

import paddle

from paddlegrid.parity.engine.trial import Trial
from paddlegrid.parity.sandbox.runner import CaseRunner
from paddlegrid.parity.sandbox.sandbox import Sandbox
from paddlegrid.parity.sandbox.serving import serve_as_spawned, settle
from paddlegrid.parity.sandbox.warm_up import warm_up
from paddlegrid.parity.stretches.built import built_model
from paddlegrid.schema.cases import Adjusted, AnyCase, Lift, Stretch, Unroll
from paddlegrid.schema.events import Event, RunCase
from paddlegrid.schema.modes import Mode
from paddlegrid.schema.results import Result


class Supervisor:
    def __init__(self, runner: CaseRunner) -> None:
        self._runner = runner
        self._sandbox: Sandbox | None = None
        self._warm = {Mode.EAGER}

    def __call__(self, request: RunCase, tell: Callable[[Event], None]) -> Result:
        # CUDA does not live through a fork.
        forks = not paddle.is_compiled_with_cuda()
        if self._sandbox is None:
            self._sandbox = Sandbox("fork" if forks else "spawn", runner=self._runner, pass_on=tell)
        case, mode = request.case, request.mode
        if forks:
            self._prepare(case, Trial(mode, self._runner.ir, tell))
        return self._sandbox.run(case, mode, request.limit, is_expected=lambda result: True)

    def _prepare(self, case: AnyCase, trial: Trial) -> None:
        """Does once, before the fork, what each fork would have to do."""
        if (mode := trial.mode) not in self._warm:
            self._warm.add(mode)
            self._runner.reset(RunCase(case, mode))
            # The log names the passes.
            warm_up([mode], self._runner.ir, keeps_log=True)
            self._runner.leave()
        case = case.case if isinstance(case, Adjusted) else case
        case = case.stretch if isinstance(case, Unroll | Lift) else case
        if isinstance(case, Stretch):
            # If it cannot be built, the fork says so.
            with trial.running():
                built_model(trial, case.target)
        settle()


if __name__ == "__main__":
    serve_as_spawned(Supervisor(CaseRunner(sys.argv.pop())))
