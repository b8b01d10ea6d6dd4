"""Trains one model eagerly and converted, and compares the two runs."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import paddle

from paddlegrid.parity import internals, judge
from paddlegrid.parity.compare import (
    NOISE_FACTOR,
    Array,
    Difference,
    Tolerance,
    differences,
    identical,
    scale,
)
from paddlegrid.parity.comparison import convert
from paddlegrid.parity.noise import NOISE_LIMIT, NUDGES, gap, nudge
from paddlegrid.parity.running import Clock, Subject, gradient_snapshot, to_tensors
from paddlegrid.parity.state import SEED, seed_everything
from paddlegrid.parity.values import snapshot
from paddlegrid.parity.verdict import Verdict, raised, stage
from paddlegrid.words import Mode, Status


@dataclass
class Run:
    losses: list[float] = field(default_factory=list)
    #: Snapshots in the order in which a fault shows in them, by a name such as "step 2, loss".
    values: dict[str, Any] = field(default_factory=dict)
    error: Exception | None = None


class Training:
    def __init__(
        self,
        layer: Any,
        batches: Sequence[tuple[Any, ...]],
        optimizer: Callable[[list[Any]], Any],
        rtol: float,
        mode: Mode,
        loss: Callable[[Any], Any] | None = None,
    ) -> None:
        if not isinstance(layer, paddle.nn.Layer) or not batches:
            raise TypeError("parity.train takes a Layer that returns its loss, and some batches")
        self.subject = Subject(layer, [tuple(batch) for batch in batches])
        self.optimizer, self.rtol, self.mode = optimizer, rtol, mode
        self.loss = loss or (lambda result: result)
        self.notes: list[str] = []
        self.eager_losses: list[float] = []
        self.converted_losses: list[float] = []

    def curves(self) -> dict[str, list[float | None]]:
        sides = {"eager": self.eager_losses, "converted": self.converted_losses}
        return {
            name: [x if math.isfinite(x) else None for x in side] for name, side in sides.items()
        }

    def run(self) -> bool:
        """Returns whether a compiled graph ran. Any disagreement is raised as a verdict."""
        try:
            eager = self._train(converted=False)
            self.eager_losses = eager.losses
            self._check_reference(eager)
            before = internals.graphs_run()
            other = self._train(converted=True)
            compiled = internals.graphs_run() > before
            self.converted_losses = other.losses
            if other.error:
                raise raised(Status.ERROR, f"step {len(other.losses) + 1}: ", other.error)
            if self._differences(eager, other, {}):
                self._weigh_noise(eager, other)
        finally:
            self.subject.memory.restore()
            stage("in the test")
        return compiled

    def _check_reference(self, eager: Run) -> None:
        if eager.error:
            step = len(eager.losses) + 1
            raise raised(Status.INCONCLUSIVE, f"step {step}: eager raises ", eager.error)
        if not all(map(math.isfinite, eager.losses)):
            raise Verdict(Status.INCONCLUSIVE, "eager's loss does not stay finite")
        if not any(v.data.any() for name, v in eager.values.items() if "gradient of" in name):
            raise Verdict(Status.INCONCLUSIVE, "eager's gradients are all zero: nothing is trained")

    def _train(self, *, converted: bool, nudged: int = 0, seed: int = SEED) -> Run:
        stage(f"in {self.mode}" if converted else "in eager, before the mode ran")
        subject, layer, run = self.subject, self.subject.code, Run()
        subject.memory.restore()
        if nudged:
            nudge(layer.parameters(), nudged)
        layer.train()
        seed_everything(seed)
        try:
            with (
                internals.conversion(converted and internals.conversion_enabled()),
                Clock.running(),
            ):
                optimizer = self.optimizer(layer.parameters())
                call = convert(layer) if converted else layer
                for step, batch in enumerate(subject.calls, 1):
                    loss = self.loss(call(*to_tensors(batch, grad=False)[0]))
                    loss.backward()
                    run.values[f"step {step}, loss"] = snapshot(loss)
                    run.losses.append(float(loss.item()))
                    if step == 1:
                        weights = subject.weights().items()
                        run.values |= {
                            f"step 1, gradient of {n}": gradient_snapshot(t) for n, t in weights
                        }
                    optimizer.step()
                    optimizer.clear_grad()
                    internals.step_schedule(optimizer)
        except Exception as error:
            run.error = error
            return run
        final = (*subject.named("parameter"), *subject.named("buffer"))
        run.values |= {f"at the end, {name}": snapshot(tensor) for name, tensor in final}
        return run

    def _differences(self, eager: Run, other: Run, noise: dict[str, float]) -> list[Difference]:
        if all(identical(value, other.values.get(name)) for name, value in eager.values.items()):
            return []
        sizes = {name: scale(v.data) for name, v in eager.values.items() if isinstance(v, Array)}
        # What is zero in theory is all rounding, at the size of the values around it.
        largest = {
            kind: max((size for name, size in sizes.items() if kind in name), default=0.0)
            for kind in ("gradient of", "end, parameter")
        }
        found: list[Difference] = []
        for name, value in eager.values.items():
            floor = 2e-7 * next((size for kind, size in largest.items() if kind in name), 0)
            atol = self.rtol * sizes.get(name, 0) + floor + NOISE_FACTOR * noise.get(name, 0)
            tolerance = Tolerance(rtol=0, atol=atol)
            found += differences(value, other.values.get(name), name, tolerance)
        return found

    def _weigh_noise(self, eager: Run, other: Run) -> None:
        """The runs differ by more than `rtol`. Does eager, if its weights move by one rounding?"""
        if self._differences(eager, self._train(converted=False, seed=SEED + 1), {}):
            raise Verdict(
                Status.INCONCLUSIVE, "eager training depends on random numbers, and the runs differ"
            )
        nudged = [self._train(converted=False, nudged=seed) for seed in NUDGES]
        noise = {
            name: max(gap(value, run.values.get(name)) for run in nudged)
            for name, value in eager.values.items()
            if isinstance(value, Array)
        }
        if found := self._differences(eager, other, noise):
            raise judge.mismatch(found, ("eager", self.mode))
        needed = {
            d.where: noise[d.where] / (scale(eager.values[d.where].data) or math.inf)
            for d in self._differences(eager, other, {})
        }
        worst = max(needed, key=needed.__getitem__)
        said = f"eager's own noise is {needed[worst]:.1e} of the value ({worst})"
        # Adam turns a gradient that is zero in theory into steps of pure noise. A few such weights,
        # which have no effect on the loss, do not swamp the rest.
        swamped = [name for name, share in needed.items() if share > NOISE_LIMIT]
        final = {
            name: v.data.size for name, v in eager.values.items() if name.startswith("at the end")
        }
        if sum(final.get(name, math.inf) for name in swamped) > NOISE_LIMIT * sum(final.values()):
            raise Verdict(Status.INCONCLUSIVE, f"noise swamps the comparison: {said}")
        self.notes.append(
            f"allowed more than {self.rtol:g}, up to {NOISE_FACTOR} times the noise: {said}"
        )
