"""A lab's supervisor that can also generate programs. Its one argument is the IR."""

import sys

from paddlegrid.parity.engine.trial import Trial
from paddlegrid.parity.fuzz.generation import generate
from paddlegrid.parity.fuzz.recorded import api_names
from paddlegrid.parity.sandbox.lab import Supervisor
from paddlegrid.parity.sandbox.runner import CaseRunner
from paddlegrid.parity.sandbox.serving import serve_as_spawned
from paddlegrid.schema.cases import AnyCase
from paddlegrid.schema.programs import Generate


class _Runner(CaseRunner):
    cases_may_meddle = False

    def run(self, trial: Trial, case: AnyCase) -> None:
        if isinstance(case, Generate):
            with trial.running():
                generate(trial, case)
        else:
            super().run(trial, case)


api_names()  # Read here, it serves every fork.
serve_as_spawned(Supervisor(_Runner(sys.argv.pop())))
