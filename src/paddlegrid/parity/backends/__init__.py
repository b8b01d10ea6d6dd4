"""One file for each way to run a subject. Each names its class `BACKEND`."""

from importlib import import_module

from paddlegrid.parity.backends.saving import Export
from paddlegrid.parity.compat.errors import summarize
from paddlegrid.parity.engine.backend import Backend
from paddlegrid.parity.engine.errors import Halt, NotApplicableError
from paddlegrid.parity.engine.trial import Trial
from paddlegrid.schema.results import Status


def backend_for(trial: Trial) -> Backend:
    """The backend of the trial's mode."""
    spec = trial.mode.spec
    try:
        module = import_module(f"{__name__}.{spec.backend}")
    except (ImportError, ValueError) as error:
        # The fault lies with the mode's own packages, and no case is to blame.
        raise Halt(f"{trial.mode} cannot start: {summarize(error)}", Status.MISSING) from None
    backend: Backend = module.BACKEND(trial, **spec.options)
    return backend


def export_backend(trial: Trial) -> Export:
    """The backend of a mode that opens saved models."""
    if not isinstance(backend := backend_for(trial), Export):
        raise NotApplicableError(f"{trial.mode} opens no saved model")
    return backend
