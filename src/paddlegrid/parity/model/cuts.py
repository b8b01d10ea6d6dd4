"""Runs the cases that list a saved model's operators, cut it, and try the script for a cut."""

import os
import platform
import re
from collections import deque
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import paddle

from paddlegrid.parity.backends import export_backend
from paddlegrid.parity.compat.settings import device_in_use
from paddlegrid.parity.engine.errors import Halt, failure_of
from paddlegrid.parity.engine.judge import Judge, Reference
from paddlegrid.parity.engine.noise import Nudge, growing_noise
from paddlegrid.parity.engine.outcomes import Outcome
from paddlegrid.parity.engine.tolerance import Tolerance
from paddlegrid.parity.engine.trial import Trial
from paddlegrid.parity.model.artifacts import EXPORT, RESULTS, shared_file
from paddlegrid.parity.model.cutting import Cutter, Part
from paddlegrid.parity.model.existing_export import export_feeds
from paddlegrid.parity.portable import fetch, store
from paddlegrid.schema.cases import Check, ListOperators
from paddlegrid.schema.cuts import CutContents, OperatorCut, RandomArray, ScriptCase, ScriptEnd
from paddlegrid.schema.events import ArtifactsWanted
from paddlegrid.schema.results import Status
from paddlegrid.system.channel import ask
from paddlegrid.system.digests import digest

_SOURCE, _CALLS = "source.pickle", "calls.pickle"
_SCRIPT_BYTES = 40_000
#: The variables that can change what a saved model does, such as a flag given with `--env`.
_DECIDING = re.compile(r"OMP_NUM_THREADS|(FLAGS|DNNL|ONEDNN)_(?!.*dy2st).*")


def run_cut_case(trial: Trial, case: ListOperators | OperatorCut | ScriptCase) -> None:
    if isinstance(case, ListOperators):
        _list_operators(trial, case)
    elif isinstance(case, ScriptCase):
        _run_script(trial, case)
    elif case.records:
        _record(trial, case)
    else:
        _judge(trial, case)


def _list_operators(trial: Trial, asked: ListOperators) -> None:
    target, release = asked.case.target, asked.case.release
    peer = ask(trial.tell, lambda file: ArtifactsWanted(file, target, release)).artifacts
    if peer is None or peer.error:
        raise Halt("no release runs the model")
    shared = fetch(shared_file(peer.folder))
    if shared.random:
        raise Halt("the model draws random numbers even in eval mode")
    if asked.case.check is Check.SAVED_MODEL:
        prefix = target.name
    elif asked.case.check is Check.EXPORT_AGREES:
        prefix = target.export
    else:
        prefix = str(Path(peer.folder, EXPORT))
    calls = export_feeds(trial, asked.case, shared, shared.calls)[: asked.call or None]
    cutter = Cutter(prefix)
    store(Path(asked.folder, _SOURCE), (prefix, len(calls)))
    for value, name in cutter.program.inputs.items():
        store(_value_file(asked.folder, value), [call[name] for call in calls])
    trial.update(answer=msgspec.to_builtins(cutter.operators()))


def _value_file(source: str, value: str) -> Path:
    """It holds what the reference has for a value, in each call."""
    return Path(source, f"{digest([value])}.pickle")


def _record(trial: Trial, cut: OperatorCut) -> None:
    prefix, count = fetch(Path(cut.source, _SOURCE))
    cutter = Cutter(prefix)

    def started(part: Part, name: str) -> tuple[Any, bytes, list[dict[str, Any]]]:
        program = cutter.save(part, Path(cut.folder, name))
        values = [fetch(_value_file(cut.source, value)) for value in part.feeds]
        named = list(zip(cutter.program.feed_names(part.feeds), values, strict=True))
        calls = [{feed: arrays[call] for feed, arrays in named} for call in range(count)]
        return export_backend(trial).open(str(Path(cut.folder, name))), program, calls

    part = cutter.part(cut.operators)
    if missing := [value for value in part.feeds if not _value_file(cut.source, value).exists()]:
        model, _, calls = started(cutter.part_giving(missing), "start")
        for value, *arrays in zip(missing, *map(model, calls), strict=True):
            store(_value_file(cut.source, value), [array.data for array in arrays])
    model, program, calls = started(part, "model")

    def run(calls: list[dict[str, Any]]) -> list[Outcome]:
        return [Outcome(outputs=model(call)).as_reference() for call in calls]

    def nudged(nudge: Nudge) -> list[Outcome]:
        return run([{k: nudge.of(v, n) for n, (k, v) in enumerate(c.items())} for c in calls])

    outcomes = run(calls)
    noise = list(deque(growing_noise(outcomes, nudged), maxlen=1)) if cut.measures_noise else []
    store(Path(cut.folder, RESULTS), (outcomes, noise))
    store(Path(cut.folder, _CALLS), calls)
    if len(program) <= _SCRIPT_BYTES:
        weights = [_like(name, cutter.weights[name].array) for name in cutter.parameters_of(part)]
        are_sizes = [value not in cutter.data for value in part.feeds]
        inputs = [list(map(_like, call, call.values(), are_sizes)) for call in calls]
        holds_values = cutter.program.holds_values(part.nodes)
        contents = CutContents(cutter.program.suffix, program, weights, inputs, holds_values)
        trial.update(answer=msgspec.to_builtins(contents))


def _like(name: str, array: Any, is_sizes: bool = False) -> RandomArray:
    if array.dtype.kind in "iub":
        low, high = int(array.min(initial=0)), int(array.max(initial=0)) + 1
    else:  # A variance has to stay positive.
        low, high = (1, 2) if (array > 0).all() else (-1, 1)
    sizes = array.reshape(-1).tolist() if is_sizes and array.dtype.kind == "i" else None
    return RandomArray(name, str(array.dtype), array.shape, low, high, sizes)


def _judge(trial: Trial, cut: OperatorCut) -> None:
    theirs, noise = fetch(Path(cut.folder, RESULTS))
    with trial.comparing():
        calls = fetch(Path(cut.folder, _CALLS))
        outcomes = export_backend(trial).run_saved(str(Path(cut.folder, "model")), calls)
        reference = Reference(theirs, lambda: noise, name="the reference")
        tolerance = Tolerance(loose=True, deep=True)
        trial.judge(Judge(reference, tolerance, trial.mode.spec.compares, trial.mode), outcomes)


def _run_script(trial: Trial, script: ScriptCase) -> None:
    versions = (
        f"Paddle {paddle.__version__} ({device_in_use()}, {trial.ir} IR), NumPy {np.__version__},"
        f" Python {platform.python_version()}, mode {trial.mode}"
    )
    variables = {name: value for name, value in os.environ.items() if _DECIDING.fullmatch(name)}
    names: dict[str, Any] = {"__name__": "__main__"}
    for stage, source in script.pieces:
        trial.enter(stage, "in the script")
        try:
            exec(source, names)
        except Exception as error:
            raise Halt(failure_of(error, Status.ERROR, stage)) from None
    end = ScriptEnd(versions, variables, repr(names.get("answer")))
    trial.update(answer=msgspec.to_builtins(end))
