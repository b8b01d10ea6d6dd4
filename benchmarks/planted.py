"""Plants faults at random in the bundled models, and counts how often `check` names their line.

    python benchmarks/planted.py 60 [SEED]

Half go into an expression of a model's own code. The others go behind one of its built-in layers,
at any depth, and the sublayer must then be right too. A fault that no cell shows is drawn again.
"""

import ast
import random
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median
from typing import NamedTuple

MODELS = Path(__file__).parents[1] / "models"
NAMES = ("tsm", "word2vec", "yolov3", "transformer", "lstm", "unet")
MODES = ("ast", "sot", "saved", "predictor", "onednn")
#: What stands in the place of a value, and the options that show the fault.
FAULTS = {
    "value": ("({}) * (1.2 if converted() else 1)", ()),
    "slight value": ("({}) + (0.01 if converted() else 0)", ()),
    "error": ("paddle.concat([{}], 99 if converted() else 0)", ()),
    "crash": ("({}) * (ctypes.string_at(0) if converted() else 1)", ()),
    "hang": ("({}) * (time.sleep(999) if converted() else 1)", ("--timeout", "20")),
    "gradient": ("paddle.assign({}).detach() if converted() else {}", ("--train", "--mode", "ast")),
    "eager": (
        "({}) * (1.2 if paddle.__version__ > '3' else 1)",
        ("--paddle", "2.6.2", "--paddle", "3.3.1", "--mode", "eager"),
    ),
}
ENDING = """
import ctypes, time
import paddle
from paddle.jit.dy2static.program_translator import ProgramTranslator


def converted():
    return ProgramTranslator().enable_to_static
"""
BEHIND_A_LAYER = """

class Planted(nn.Layer):
    def __init__(self, inner):
        super().__init__()
        self.inner = inner

    def forward(self, x):
        y = self.inner(x)
        y = {fault}
        return y


def build(build=build):
    net = build()
    leaves = [name for name, part in net.named_sublayers() if not part.sublayers()]
    *way, last = (path := leaves[{number} % len(leaves)]).split(".")
    parent = net
    for name in way:
        parent = parent._sub_layers[name]
    parent.add_sublayer(last, Planted(parent._sub_layers[last]))
    open(__file__ + ".path", "w").write(path)
    return net
"""


class Outcome(NamedTuple):
    fault: str
    verdict: str
    has_script: bool
    seconds: float


def expressions(tree: ast.Module) -> list[ast.expr]:
    """Those of the forward pass that may give a tensor."""
    classes = [n for n in tree.body if isinstance(n, ast.ClassDef) and n.name != "Objective"]
    functions = [f for c in classes for f in c.body if getattr(f, "name", "__")[:2] != "__"]
    functions += [f for f in tree.body if getattr(f, "name", "") == "merged"]
    nodes = (node for function in functions for node in ast.walk(function))
    return [n for n in nodes if isinstance(n, ast.Call | ast.BinOp) and n.lineno == n.end_lineno]


def planted(source: str, fault: str, draw: random.Random) -> tuple[str, int]:
    """The new source, and the guilty line."""
    if draw.random() < 0.5:
        code = fault.replace("{}", "y")
        text = source + ENDING + BEHIND_A_LAYER.format(fault=code, number=draw.randrange(1000))
        return text, text.splitlines().index(f"        y = {code}") + 1
    node, lines = draw.choice(expressions(ast.parse(source))), source.split("\n")
    line = lines[node.lineno - 1]
    code = fault.replace("{}", line[node.col_offset : node.end_col_offset])
    lines[node.lineno - 1] = f"{line[: node.col_offset]}({code}){line[node.end_col_offset :]}"
    return "\n".join(lines) + ENDING, node.lineno


def attempt(seed: str) -> Outcome | None:
    draw = random.Random(seed)
    name, kind = draw.choice(NAMES), draw.choice(list(FAULTS))
    fault, options = FAULTS[kind]
    options += () if "--mode" in options else ("--mode", draw.choice(MODES))
    source, line = planted((MODELS / f"{name}.py").read_text(), fault, draw)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "net.py").write_text(source)
        command = [sys.executable, "-m", "paddlegrid", "check", "net.py:build", "--no-measure"]
        start = time.monotonic()
        output = subprocess.run(
            [*command, *options], cwd=folder, capture_output=True, text=True
        ).stdout
        seconds, marker = time.monotonic() - start, Path(folder, "net.py.path")
        layer = marker.read_text() if marker.exists() else ""
    # A fault of Paddle's own may strike first, and hide the planted one.
    way = {"eager": "other result"}.get(
        kind, kind if kind in ("error", "crash", "hang") else "wrong"
    )
    if not re.search(rf"(?m)^{way} ", output):
        return None
    places = re.findall(r"(?m)^  where   (.*)", output)
    own = [place for place in places if place.startswith(f"net.py:{line} ")]
    verdict = "right" if own else "not found" if "not found" in places[0] else "another line"
    if own and layer and not own[0].endswith(f" in {layer} (Planted)"):
        verdict = "right, without its sublayer"
    if verdict != "right":
        print(f"{seed}: {name}, {kind}, line {line} {layer}: {verdict}\n{output}", flush=True)
    return Outcome(kind, verdict, bool(re.search(r"(?m)^  script  (?!none)", output)), seconds)


def outcome(seed: str) -> Outcome:
    return next(filter(None, (attempt(f"{seed}.{number}") for number in range(100))))


def main(count: int, seed: str = "0") -> None:
    with ThreadPoolExecutor(2) as pool:
        outcomes = list(pool.map(outcome, (f"{seed}.{number}" for number in range(count))))
    for kind in (*FAULTS, ""):
        if own := [one for one in outcomes if kind in ("", one.fault)]:
            verdicts = ", ".join(
                f"{n} {v}" for v, n in Counter(o.verdict for o in own).most_common()
            )
            scripts, seconds = sum(o.has_script for o in own), median(o.seconds for o in own)
            print(f"{kind or 'all'}: {verdicts}; {scripts} with a script; median {seconds:.0f} s")


if __name__ == "__main__":
    main(int(sys.argv[1]), *sys.argv[2:])
