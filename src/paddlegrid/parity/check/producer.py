"""A process of one release that builds a model, runs it and exports it for the others."""

import json
import sys
from pathlib import Path
from typing import Any

import numpy as np
import paddle

from paddlegrid.exchange import SHARED
from paddlegrid.inputs import InputSpec
from paddlegrid.job import Target
from paddlegrid.parity import export, internals, judge, noise
from paddlegrid.parity.calibration import calibrated
from paddlegrid.parity.check import model
from paddlegrid.parity.compare import Array, Tolerance
from paddlegrid.parity.isolation import die_with_parent
from paddlegrid.parity.running import Outcome, Subject, run_steps
from paddlegrid.parity.state import SEED, seed_everything
from paddlegrid.parity.values import map_arrays
from paddlegrid.parity.verdict import gist, where_raised
from paddlegrid.words import Mode, UsageError

#: The outputs, and the same outputs with their noise.
RESULTS = "results.pickle"
EXPORT = "export/model"


def run_eager(code: Any, calls: model.Calls, seed: int = SEED, nudged: int = 0) -> list[Outcome]:
    subject = Subject(code, calls, grad=False)
    for layer in subject.memory.layers.values():
        layer.eval()
    if nudged:
        noise.nudge(dict(subject.named("parameter")).values(), nudged)
    seed_everything(seed)
    with internals.conversion(False):
        outcomes = run_steps(subject, code)
    subject.memory.restore()
    return outcomes


def _checked(outcomes: list[Outcome]) -> list[Outcome]:
    for outcome in outcomes:
        if outcome.error:
            raise outcome.error
    return outcomes


def tensors_of(outcomes: list[Outcome]) -> list[Outcome]:
    return [Outcome(flat=[x for x in one.flat if isinstance(x, Array)]) for one in outcomes]


def _differ(one: list[Outcome], other: list[Outcome], *, loose: bool) -> bool:
    failed = any(outcome.error for outcome in other)
    return failed or bool(
        judge.all_differences(one, tensors_of(other), Tolerance(loose), flat=True)
    )


def _other_inputs(calls: model.Calls) -> model.Calls:
    """Other values in the same range, so that the model still accepts them."""

    def changed(array: Any) -> Any:
        turned = np.roll(array.reshape(-1)[::-1], 1 if array.size > 2 else 0).reshape(array.shape)
        return np.array(turned * 0.5 if array.dtype.kind == "f" else turned, array.dtype)

    return [map_arrays(call, changed) for call in calls]


def _doubt(outcomes: list[Outcome], others: list[Outcome], *, has_inputs: bool) -> str:
    """Why a match of these outputs would prove nothing."""
    arrays = [leaf.data for outcome in tensors_of(outcomes) for leaf in outcome.flat]
    floats = [array for array in arrays if array.dtype.kind == "f"]
    if arrays and not any(array.size for array in floats or arrays):
        return "the model's outputs are empty, as when a detector finds nothing"
    if floats and not any(np.isfinite(array).any() for array in floats):
        return "the model's outputs are not finite"
    if arrays and has_inputs and not _differ(outcomes, others, loose=True):
        return "the model's outputs have collapsed: they hardly depend on its input"
    return ""


class Producer:
    def __init__(self, target: Target, folder: Path, mode: Mode) -> None:
        self.target, self.folder, self.mode = target, folder, mode
        self.shared_file = folder.parent / SHARED

    def steps(self) -> list[Any]:
        return (
            [self.open, self.run_saved]
            if self.target.saved
            else [self.build, self.run, self.export]
        )

    def build(self) -> None:
        self.code, module = model.build(self.target)
        if self.shared_file.exists():
            self.shared = model.fetch(self.shared_file)
            model.put_weights(self.code, self.shared.weights)
        else:
            self.shared = model.Shared(model.calls_for(self.target, self.code, module), {})
            if self.target.weights:
                model.load_weights(self.code, self.target.weights)

    def run(self) -> None:
        code, shared, first = self.code, self.shared, not self.shared_file.exists()
        if first and isinstance(code, paddle.nn.Layer) and not self.target.weights:
            calibrated(code, shared.calls[0])
        outcomes = _checked(run_eager(code, shared.calls))
        noisy = noise.with_noise(outcomes, lambda seed: run_eager(code, shared.calls, nudged=seed))
        model.store(self.folder / RESULTS, (tensors_of(outcomes), tensors_of(noisy)))
        if first:
            others = _other_inputs(shared.calls)
            moved = any(
                export.feeds(a)[k].tobytes() != v.tobytes()
                for a, b in zip(shared.calls, others, strict=True)
                for k, v in export.feeds(b).items()
            )
            shared.weights = model.weights_of(code)
            shared.random = _differ(outcomes, run_eager(code, shared.calls, SEED + 1), loose=False)
            shared.doubt = _doubt(outcomes, run_eager(code, others), has_inputs=moved)
            model.store(self.shared_file, shared)

    def export(self) -> None:
        subject = Subject(self.code, self.shared.calls, grad=False)
        for layer in subject.memory.layers.values():
            layer.eval()
        export.save(subject, export.input_specs(subject), str(self.folder / EXPORT))

    def open(self) -> None:
        self.opened = export.open_saved(self.target.name, self.mode)
        self.signature = internals.saved_signature(self.target.name)

    def run_saved(self) -> None:
        names = [name for name, _, _ in self.signature]
        if self.target.inputs:
            calls = model.given_calls(self.target.inputs, names)
        else:
            calls = model.generated_calls(
                [_spec(dtype, shape) for _, dtype, shape in self.signature]
            )
        if len(calls[0]) != len(names):
            raise UsageError(
                f"the model takes {len(names)} inputs ({', '.join(names)}), not {len(calls[0])}"
            )
        outcomes, others = (
            [Outcome(flat=self.opened(dict(zip(names, call, strict=True)))) for call in some]
            for some in (calls, _other_inputs(calls))
        )
        model.store(self.folder / RESULTS, (outcomes, outcomes))
        doubt = _doubt(outcomes, others, has_inputs=bool(names))
        model.store(self.shared_file, model.Shared(calls, {}, doubt, names=tuple(names)))


def _spec(dtype: str, shape: list[int]) -> InputSpec:
    """A signature says nothing of values. These suit an index, a size and a scale alike."""
    sizes = tuple(size if size >= 0 else "D" if axis else "N" for axis, size in enumerate(shape))
    return InputSpec(dtype, sizes, (0.1, 1) if dtype.startswith("float") else (0, 1))


def main() -> None:
    die_with_parent()
    order = json.loads(sys.argv.pop())
    folder = Path(order["folder"])
    for step in Producer(Target(**order["target"]), folder, Mode(order["mode"])).steps():
        error = ""
        try:
            step()
        except UsageError as raised:
            error = str(raised)
        except (Exception, SystemExit) as raised:
            error = gist(raised) + where_raised(raised)
        with (folder / "steps").open("a") as steps:
            steps.write(json.dumps(error) + "\n")
        if error:
            break


if __name__ == "__main__":
    main()
