"""Runs a `Case`, whose subject and arguments are expressions."""

from typing import Any

import numpy as np
import paddle

from paddlegrid.parity.comparison import compare
from paddlegrid.parity.compat.settings import seed_everything
from paddlegrid.parity.engine.subject import Arguments
from paddlegrid.parity.engine.trial import Trial
from paddlegrid.parity.loading import import_place, module_from_source
from paddlegrid.schema.cases import Case


def run_calls(trial: Trial, case: Case) -> None:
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
