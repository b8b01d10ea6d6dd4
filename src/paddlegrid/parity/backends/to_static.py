"""`to_static`, with the front end left to the mode's variables."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import paddle

from paddlegrid.parity.compat.evidence import Evidence, watching
from paddlegrid.parity.engine.backend import Backend
from paddlegrid.parity.engine.calling import record_call
from paddlegrid.parity.engine.errors import Halt
from paddlegrid.parity.engine.outcomes import Outcome
from paddlegrid.parity.engine.subject import Arguments, Subject
from paddlegrid.parity.engine.trial import Trial
from paddlegrid.schema.results import Stage, Status


def convert(code: Any, input_spec: Any = None, *, cinn: bool = False) -> Any:
    # CINN is the default only from 3.1 on.
    backend = {"backend": "CINN"} if cinn else {}
    return paddle.jit.to_static(code, input_spec=input_spec, **backend)


class ToStatic(Backend):
    def __init__(self, trial: Trial, *, front_end: str, cinn: bool = False) -> None:
        super().__init__(trial)
        self.front_end, self.cinn = front_end, cinn

    def prepare(self, subject: Subject, reference: list[Outcome]) -> None:
        self.subject = subject
        if self.cinn and not paddle.is_compiled_with_cinn():
            raise Halt("this wheel was built without CINN", Status.UNSUPPORTED)
        with self.preparing(Stage.CONVERT, "to_static"):
            self.function = convert(subject.code, subject.input_spec, cinn=self.cinn)

    @contextmanager
    def calling(self, outcome: Outcome) -> Iterator[None]:
        """Gives the outcome its evidence."""
        with watching() as evidence:
            yield
        self._prove(outcome, evidence)

    def call(self, arguments: Arguments, eager: Outcome | None) -> Outcome:
        call = partial(record_call, self.trial, self.subject, self.function, arguments, eager)
        with watching() as evidence:
            outcome: Outcome = self.trial.build(call)
        self._prove(outcome, evidence)
        return outcome

    def _prove(self, outcome: Outcome, evidence: Evidence) -> None:
        calls = [call for call in evidence.calls if call.front_end == self.front_end]
        outcome.graphs = sum(call.graph_count for call in calls)
        outcome.fell_back = all(call.fell_back for call in calls)
        if not outcome.returned and not outcome.graphs:
            outcome.stage = Stage.CONVERT


BACKEND = ToStatic
