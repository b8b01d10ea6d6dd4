"""What a probe calls to see a layer's first weights, an optimizer's steps or a schedule's rates."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

import numpy as np
import paddle

#: How many values make a sample, and how many layers are built at most to get them.
_SAMPLE, _MOST_BUILDS = 20_000, 300
_STEPS, _EPOCHS = 7, 25
_START = ((0.5, -1.25, 2.0), (0.0, 0.75, -0.3))


def first_weights(build: Callable[[], Any]) -> dict[str, Any]:
    """A sample of each parameter and buffer of new layers. A constant is given whole."""
    drawn: dict[str, list[Any]] = defaultdict(list)
    for _ in range(_MOST_BUILDS):
        for name, tensor in build().state_dict().items():
            drawn[name].append(tensor.numpy().reshape(-1))
        random = [parts for parts in drawn.values() if not np.array_equal(parts[0], parts[-1])]
        is_enough = all(len(parts) * parts[0].size >= _SAMPLE for parts in random)
        if is_enough and all(len(parts) > 1 for parts in drawn.values()):
            break
    return {name: np.resize(np.concatenate(parts), _SAMPLE) for name, parts in drawn.items()}


def initialized(initializer: Any, shape: tuple[int, ...] = (64, 32, 3, 3)) -> Any:
    return paddle.create_parameter(list(shape), "float32", default_initializer=initializer).numpy()


def steps(kind: Any, **options: Any) -> list[Any]:
    """How far each step moves the weights. Their own size would hide a small change in that."""
    start = paddle.nn.initializer.Assign(np.array(_START, "float32"))
    weight = paddle.create_parameter([2, 3], "float32", default_initializer=start)
    takes_closure = kind.__name__ == "LBFGS"
    usual = {"learning_rate": 0.1, "parameters": [weight]} | (
        {"max_iter": 2} if takes_closure else {}
    )
    optimizer = kind(**usual | options)
    scales = paddle.to_tensor([[1.0, 3.0, 0.01], [2.0, 0.0, 5.0]])

    def closure() -> Any:
        optimizer.clear_grad()
        loss = (scales * (weight - 1) ** 2).sum()
        loss.backward()
        return loss

    moves = []
    for _ in range(_STEPS):
        before = weight.numpy().copy()
        if takes_closure:
            optimizer.step(closure)
        else:
            closure()
            optimizer.step()
        moves.append(weight.numpy() - before)
    return [np.stack(moves), len(optimizer.state_dict())]


def rates(schedule: Any) -> Any:
    found = []
    for epoch in range(_EPOCHS):
        found.append(schedule())
        if type(schedule).__name__ == "ReduceOnPlateau":
            schedule.step(1 / min(epoch + 1, 4))
        else:
            schedule.step()
    return np.array(found, "float64")


NAMES = {one.__name__: one for one in (first_weights, initialized, steps, rates)}
