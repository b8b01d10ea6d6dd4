"""Runs a case that is a plain value, in this process."""

from contextlib import ExitStack

import numpy as np
import paddle

from paddlegrid.parity.comparer import Parity
from paddlegrid.parity.compat.settings import flag_set, flags, seed_everything
from paddlegrid.parity.engine.errors import Halt
from paddlegrid.parity.engine.trial import Trial
from paddlegrid.parity.loading import module_from_source
from paddlegrid.parity.model.checks import run_check
from paddlegrid.parity.model.cuts import run_cut_case
from paddlegrid.parity.model.producer import run_peer_step
from paddlegrid.parity.model.timing import run_measuring
from paddlegrid.parity.plain_case import run_calls
from paddlegrid.parity.stretches.cases import run_stretch
from paddlegrid.schema.cases import (
    Adjusted,
    AnyCase,
    Case,
    Lift,
    ListOperators,
    Measuring,
    ModelCase,
    PeerStep,
    SourceTest,
    Stretch,
    Unroll,
)
from paddlegrid.schema.cuts import OperatorCut, ScriptCase
from paddlegrid.schema.results import Status


def run_case(trial: Trial, case: AnyCase) -> None:
    """Adds what it finds to the trial."""
    with trial.running():
        if isinstance(case, Adjusted):
            _run_adjusted(trial, case)
        elif isinstance(case, Case):
            run_calls(trial, case)
        elif isinstance(case, SourceTest):
            _run_source(trial, case)
        elif isinstance(case, Stretch | Unroll | Lift):
            run_stretch(trial, case)
        elif isinstance(case, ModelCase):
            run_check(trial, case)
        elif isinstance(case, PeerStep):
            run_peer_step(trial, case)
        elif isinstance(case, Measuring):
            run_measuring(trial, case)
        elif isinstance(case, ListOperators | OperatorCut | ScriptCase):
            run_cut_case(trial, case)
        else:
            raise TypeError(f"this process cannot run a {type(case).__name__}")


def _run_adjusted(trial: Trial, case: Adjusted) -> None:
    trial.adjustment = case.adjustment
    with ExitStack() as stack:
        for name, value in case.adjustment.flags:
            if name not in flags():
                raise Halt(f"this release has no {name}", Status.UNSUPPORTED)
            stack.enter_context(flag_set(name, value))
        run_case(trial, case.case)


def _run_source(trial: Trial, case: SourceTest) -> None:
    seed_everything()
    names = {"np": np, "paddle": paddle} | vars(module_from_source(case.source))
    trial.records, trial.is_generated = case.records, case.is_generated
    arguments = {name: eval(code, names) for name, code in case.parameters.items()}
    seed_everything()
    names[case.name](parity=Parity(trial), **arguments)
