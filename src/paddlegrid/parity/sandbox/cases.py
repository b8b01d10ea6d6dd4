"""Runs a case that is a plain value, in this process."""

from contextlib import ExitStack
from typing import Any

import numpy as np
import paddle

from paddlegrid.parity.comparison import compare
from paddlegrid.parity.compat.settings import flag_set, flags, seed_everything
from paddlegrid.parity.engine.errors import Halt, failure_of
from paddlegrid.parity.engine.subject import Arguments
from paddlegrid.parity.engine.trial import Trial
from paddlegrid.parity.loading import import_place, module_from_source
from paddlegrid.parity.model.checks import run_check
from paddlegrid.parity.model.cuts import run_cut_case
from paddlegrid.parity.model.producer import run_peer_step
from paddlegrid.schema.cases import Adjusted, AnyCase, Case, ListOperators, ModelCase, PeerStep
from paddlegrid.schema.cuts import Cut, Script
from paddlegrid.schema.results import Stage, Status


def run_case(trial: Trial, case: AnyCase) -> None:
    """Adds what it finds to the trial."""
    try:
        if isinstance(case, Adjusted):
            _run_adjusted(trial, case)
        elif isinstance(case, Case):
            _run_calls(trial, case)
        elif isinstance(case, ModelCase):
            run_check(trial, case)
        elif isinstance(case, PeerStep):
            run_peer_step(trial, case)
        elif isinstance(case, ListOperators | Cut | Script):
            run_cut_case(trial, case)
        else:
            raise TypeError(f"only pytest can run {case.row}")
    except Halt as halt:
        trial.halt(halt)
    except Exception as error:
        trial.fail(failure_of(error, Status.INCONCLUSIVE, Stage.TEST, "the case itself raises"))


def _run_adjusted(trial: Trial, case: Adjusted) -> None:
    trial.adjustment = case.adjustment
    with ExitStack() as stack:
        for name, value in case.adjustment.flags:
            if name not in flags():
                raise Halt(f"this release has no {name}", Status.UNSUPPORTED)
            stack.enter_context(flag_set(name, value))
        run_case(trial, case.case)


def _run_calls(trial: Trial, case: Case) -> None:
    seed_everything()
    trial.update(source=case.source)
    module = (
        module_from_source(case.source) if case.source else import_place(case.module or "paddle")
    )
    names = {"np": np, "paddle": paddle} | vars(module)

    def value(expression: str) -> Any:
        return eval(expression, names) if expression else None

    steps = [
        Arguments(tuple(map(value, call.args)), {k: value(v) for k, v in call.kwargs.items()})
        for call in case.calls
    ]
    if not steps:
        raise TypeError("the case has no call")
    compare(
        trial,
        value(case.subject),
        steps,
        grad=case.grad,
        rtol=case.rtol,
        atol=case.atol,
        expected=value(case.expected),
        raises=value(case.raises),
        input_spec=value(case.input_spec),
        random=case.random,
    )
