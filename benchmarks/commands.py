"""Times the commands as users call them, on small and large inputs."""

import shutil
import sys
from collections.abc import Collection
from pathlib import Path

from benchmarks.stopwatch import Timing, timed
from paddlegrid.matrix.environments import environment
from paddlegrid.matrix.installs import installed
from paddlegrid.schema.modes import Mode
from paddlegrid.system.bundle import SUITE

HERE = Path(__file__).parent
OLD, NEW = "2.6.2", "3.3.1"
BOTH = ("--paddle", OLD, "--paddle", NEW)
#: The speed of `check` was tuned on ResNet-18 alone.
HEALTHY = {"LeNet": "2x1x28x28", "resnet18": "2x3x64x64", "mobilenet_v2": "1x3x128x128"}
FAULTY = {"lenet": "2x1x28x28", "resnet50": "1x3x224x224"}
#: A short command is run this often, and the run with the median wall time counts.
REPEATS = 3
FAILING_ROW = "test_loops.py::test_else_runs_after_the_loop"
MODULE = """
class Block{number}(paddle.nn.Layer):
    def __init__(self, width):
        super().__init__()
        self.linear = paddle.nn.Linear(width, width)
        self.norm = paddle.nn.LayerNorm(width)

    @paddle.jit.to_static
    def forward(self, x, mask=None):
        y = self.norm(self.linear(x))
        if mask is not None:
            y = paddle.where(mask, y, paddle.zeros_like(y))
        for step in range({number} % 4):
            y = paddle.nn.functional.relu(y) + paddle.round(x * step)
        if y.mean() > 0:
            y.add_(x)
        return paddle.concat([y, x], axis=-1).reshape([x.shape[0], -1])
"""


def paddlegrid(folder: Path, *words: str | Path, codes: Collection[int] = (0,)) -> Timing:
    return timed([sys.executable, "-m", "paddlegrid", *words], folder, codes=codes)


def typical(folder: Path, *words: str | Path, codes: Collection[int] = (0,)) -> Timing:
    runs = [paddlegrid(folder, *words, codes=codes) for _ in range(REPEATS)]
    return sorted(runs, key=lambda run: run.wall)[REPEATS // 2]


def show(name: str, figures: object) -> None:
    print(f"  {name:<28}{figures}", flush=True)


def plain_script(folder: Path, model: str) -> Timing:
    """On one release after the other, with one thread as in a check."""
    total = Timing(0, 0)
    for release in (OLD, NEW):
        with installed(environment(release)) as venv:
            variables = venv.variables(Mode.AST, folder, harness=False) | {"OMP_NUM_THREADS": "1"}
            command = [venv.python, HERE / "plain_check.py", model, HEALTHY[model]]
            total += timed(command, folder, variables=variables)
    return total


def check(folder: Path) -> None:
    # Installs the wheels and compiles their bytecode, so that no timed run pays for that.
    plain_script(folder, "LeNet")
    for model, shape in HEALTHY.items():
        print(f"{model} at {shape}, on {OLD} and {NEW}")
        show("the plain script", plain := plain_script(folder, model))
        words = ("check", f"paddle.vision.models:{model}", "--input", shape, *BOTH)
        for more in ([], ["--no-measure"]):
            ran = paddlegrid(folder, *words, *more, "--out", f"{model}{len(more)}")
            show(" ".join(["check", *more]), ran.against(plain))


def diagnosis(folder: Path) -> None:
    for model, shape in FAULTY.items():
        print(f"{model} at {shape} with one fault, on {NEW}")
        words = ("check", f"{HERE / 'faulty_models.py'}:{model}", "--input", shape, "--paddle", NEW)
        alone = paddlegrid(folder, *words, "--budget", "0", "--out", f"{model}-alone", codes=[1])
        show("check --budget 0", alone)
        whole = paddlegrid(folder, *words, "--out", f"{model}-whole", codes=[1])
        if not all(part in whole.output for part in ("y.add_(", "  script  ")):
            sys.exit(f"the diagnosis lacks the line or the script:\n{whole.output}")
        show("check", whole.against(alone))


def reading(folder: Path) -> None:
    print("With no grid")
    show("--help", typical(folder, "--help"))
    show("explain ID", typical(folder, "explain", "grouped-deconv-bn"))
    show("explain TEXT", typical(folder, "explain", "ValueError: no cause has this", codes=[1]))
    print(f"The grid of one test, on {OLD} and {NEW}")
    paddlegrid(folder, "run", SUITE / FAILING_ROW, *BOTH, "--out", "small")
    read_grid(folder, "small")
    print("The default grid")
    show(
        "nox", timed([sys.executable, "-m", "nox", "--", "--out", folder / "default"], HERE.parent)
    )
    read_grid(folder, "default")


def read_grid(folder: Path, grid: str) -> None:
    # 1 is the exit code for a regression, a surprise, or a rule that is left over.
    show("diff", typical(folder, "diff", OLD, NEW, "--in", grid, codes=[0, 1]))
    show("report", typical(folder, "report", grid, codes=[0, 1]))
    show("repro", typical(folder, "repro", FAILING_ROW, "--in", grid))
    known = shutil.copytree(SUITE / "known", folder / f"{grid}-suite" / "known")
    show("accept", paddlegrid(folder, "accept", grid, "--known", known, codes=[0, 1]))
    (empty := folder / f"{grid}.toml").touch()
    show(
        "accept, with no rules yet",
        paddlegrid(folder, "accept", grid, "--known", empty, codes=[0, 1]),
    )


def scan(folder: Path) -> None:
    for files in (5, 500):
        blocks = "\n".join(MODULE.format(number=number) for number in range(10))
        (project := folder / f"project{files}").mkdir()
        for number in range(files):
            text = f"import paddle\n\n{blocks.replace('Block', f'Part{number}Block')}"
            (project / f"part{number}.py").write_text(text)
        print(f"A project of {files} files and {files * len(text.splitlines())} lines")
        for more in ([], ["--converted"]):
            ran = paddlegrid(
                folder, "scan", project, "--from", OLD, "--to", NEW, *more, codes=[0, 1]
            )
            show(" ".join(["scan", *more]), ran)
