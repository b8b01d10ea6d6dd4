"""Runs the cases that are about a stretch of a model."""

import ast

import msgspec
import paddle

from paddlegrid.parity.comparison import compare
from paddlegrid.parity.engine.trial import Trial
from paddlegrid.parity.loading import module_from_source
from paddlegrid.parity.stretches.built import built_model
from paddlegrid.parity.stretches.cutting import cut
from paddlegrid.parity.stretches.lifting import lifted
from paddlegrid.parity.stretches.unrolling import unrolled
from paddlegrid.schema.cases import Lift, Stretch, Unroll


def run_stretch(trial: Trial, case: Stretch | Unroll | Lift) -> None:
    stretch = case if isinstance(case, Stretch) else case.stretch
    model = built_model(trial, stretch.target)
    if isinstance(case, Unroll):
        trial.update(answer=msgspec.to_builtins(unrolled(model, case)))
    elif isinstance(case, Lift):
        trial.update(answer=lifted(model, cut(model, stretch), case))
    else:
        made = cut(model, stretch)
        module = module_from_source(ast.unparse(made.function))
        vars(module).update(made.constants, paddle=paddle)
        grad = stretch.training and made.needs_gradient
        compare(trial, getattr(module, made.function.name), made.calls, grad=grad, deep=grad)
