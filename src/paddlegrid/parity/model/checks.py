"""What `paddlegrid check` asks of a model, within a release and across releases."""

from typing import Any

import numpy as np

from paddlegrid.parity.comparison import compare
from paddlegrid.parity.engine.trial import Trial
from paddlegrid.parity.model.across import (
    built,
    compare_eager,
    open_export,
    open_saved_model,
    require_meaning,
    shared_of,
)
from paddlegrid.parity.model.existing_export import compare_export
from paddlegrid.parity.model.learning import compare_training
from paddlegrid.schema.cases import Check, ModelCase


def run_check(trial: Trial, case: ModelCase) -> None:
    checks = {
        Check.INFERENCE: _inference,
        Check.TRAINING: compare_training,
        Check.EAGER_AGREES: compare_eager,
        Check.OPENS_EXPORT: open_export,
        Check.SAVED_MODEL: open_saved_model,
        Check.EXPORT_AGREES: compare_export,
    }
    checks[case.check](trial, case)


def _inference(trial: Trial, case: ModelCase) -> None:
    shared = shared_of(trial, case.target)
    code = built(trial, case.target, shared)
    if trial.adjustment.call:
        trial.update(
            answer=[_spec_code([*call.args, *call.kwargs.values()]) for call in shared.calls]
        )
    compare(trial, code, trial.adjustment.chosen(shared.calls), grad=False)
    if not trial.draft.failures and not trial.inapplicable and not trial.ruled_out:
        require_meaning(shared)
        if shared.random:
            trial.note("the model draws random numbers even in eval mode; both sides had one seed")


def _spec_code(value: Any) -> str:
    """The `input_spec` of an export that takes just these shapes."""
    if isinstance(value, np.ndarray):
        return f'paddle.static.InputSpec({list(value.shape)}, "{value.dtype}")'
    if isinstance(value, dict):
        return f"{{{', '.join(f'{key!r}: {_spec_code(part)}' for key, part in value.items())}}}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_spec_code, value))}]"
    return repr(value)
