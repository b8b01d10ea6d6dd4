"""Many small cases under `ast` and `sot`, against a pytest suite that calls `to_static` itself."""

import os
import sys
from pathlib import Path

from benchmarks.stopwatch import timed
from paddlegrid.grid.model import load_grid
from paddlegrid.matrix.environments import environment, releases
from paddlegrid.matrix.installs import installed
from paddlegrid.schema.modes import Mode

COUNTS = (30, 300)
BODIES = (
    "return paddle.tanh(x * {n}) + x",
    "return x * {n} if x.sum() > 0 else x - 1",
    "for step in range(3):\n        x = x * 0.5 + step + {n}\n    return x",
    "parts = [x + {n}, paddle.exp(-x)]\n    return paddle.concat(parts).mean(0)",
    "return paddle.nn.functional.softmax(x @ x.T + {n}) * x[:, :2]",
)
HEAD = """
import numpy as np
import paddle
import pytest

X = np.float32([[0.5, -1, 2], [1.5, 0.25, -0.75]])
"""
OURS = """
@pytest.mark.parametrize("case", CASES)
def test_case(parity, case):
    parity(case, X)
"""
#: It compares the result and the gradient. It has no isolation, and no proof that a graph ran.
PLAIN = """
def outcome(function):
    x = paddle.to_tensor(X, stop_gradient=False)
    result = function(x)
    result.sum().backward()
    return result.numpy(), x.grad.numpy()

@pytest.mark.parametrize("full_graph", [True, False])
@pytest.mark.parametrize("case", CASES)
def test_case(case, full_graph):
    converted = paddle.jit.to_static(case, full_graph=full_graph)
    for got, eager in zip(outcome(converted), outcome(case)):
        np.testing.assert_allclose(got, eager, rtol=1e-5, atol=1e-6)
"""


def write_suite(folder: Path, count: int, test: str) -> Path:
    """Each case is a function of its own, so that no cache of Paddle's serves two."""
    bodies = (BODIES[n % len(BODIES)].format(n=1 + n / count) for n in range(count))
    cases = [f"def case{n}(x):\n    {body}\n" for n, body in enumerate(bodies)]
    names = ", ".join(f"case{n}" for n in range(count))
    folder.mkdir()
    (folder / "test_cases.py").write_text("\n".join([HEAD, *cases, f"CASES = [{names}]", test]))
    return folder


def small_cases(folder: Path) -> None:
    release, cores = releases()[-1], len(os.sched_getaffinity(0))
    for count in COUNTS:
        plain_suite = write_suite(folder / f"plain{count}", count, PLAIN)
        with installed(environment(release)) as venv:
            variables = venv.variables(Mode.SOT, folder, harness=False)
            variables |= {"MIN_GRAPH_SIZE": "0", "OMP_NUM_THREADS": "1"}
            command = [venv.python, "-m", "pytest", "-n", str(cores)]
            plain = timed(command, plain_suite, variables=variables)
        suite = write_suite(folder / f"ours{count}", count, OURS)
        command = [sys.executable, "-m", "paddlegrid", "run", ".", "--mode", "ast,sot"]
        ours = timed([*command, "--paddle", release], suite)
        statuses = [cell.status for _, _, cell in load_grid(suite / "reports").cells()]
        if statuses != ["pass"] * 2 * count:
            sys.exit(f"not every cell passed:\n{ours.output}")
        print(f"{count} small cases in ast and sot, on {release}")
        print(f"  paddlegrid run              {ours}")
        print(f"  plain pytest with xdist     {plain.against(ours)}")
