"""The page's words for modes, statuses and IRs, for a reader who has not seen the docs."""

from typing import Any

from paddlegrid.schema.modes import Mode
from paddlegrid.schema.results import Status

#: A mode that is not listed is described by its title.
_MODES = {
    Mode.AST: "`to_static(full_graph=True)`: the source code is converted to one graph.",
    Mode.SOT: "`to_static(full_graph=False)`: the bytecode is traced, and what cannot be traced "
    "runs eagerly. Even the smallest graph is compiled.",
    Mode.SOT_DEFAULT: "`sot` with Paddle's own threshold, under which small functions stay eager.",
    Mode.CINN: "`ast`, compiled with CINN.",
    Mode.STATIC: "A static `Program`, run by an `Executor`.",
    Mode.SAVED: "`jit.save`, then `jit.load`.",
    Mode.PREDICTOR: "`jit.save`, then the Predictor of `paddle.inference`, with oneDNN off.",
    Mode.ONEDNN: "`jit.save`, then the Predictor with oneDNN (MKL-DNN) on.",
    Mode.ONNX: "`jit.save`, paddle2onnx, then ONNX Runtime.",
    Mode.EAGER: "Plain Paddle, against the release before. Also the one cell of a test that "
    "converts nothing.",
}
_STATUSES = {
    Status.PASS: "The same result as eager.",
    Status.FALLBACK: "The right result, but in some call Paddle ran the code eagerly and not as a "
    "compiled graph.",
    Status.MISMATCH: "Another result than eager, with no error. Or the test's own assertion "
    "failed.",
    Status.ERROR: "It raises an exception where eager does not, or its file cannot be imported.",
    Status.CRASH: "The process died.",
    Status.TIMEOUT: "It was stopped at the time limit.",
    Status.FLAKY: "It fails in some runs and not in others.",
    Status.INCONCLUSIVE: "There is nothing to compare with, as when eager itself raises.",
    Status.MISSING: "It was planned, but no result came back.",
    Status.UNSUPPORTED: "It did not run: this release lacks the mode or the API.",
    Status.SKIPPED: "It did not run: the test or the machine ruled it out.",
}
_IRS = {
    "legacy": "The old IR, the default before Paddle 3.0.",
    "pt": "A program of the old IR, translated to PIR to be run.",
    "pir": "The new IR, the default from Paddle 3.0 on.",
}


def legend() -> dict[str, Any]:
    return {
        "modes": {
            mode: {"words": _MODES.get(mode, mode.spec.title), "exports": mode.spec.exports}
            for mode in Mode
        },
        "statuses": {
            status: {"words": words, "failed": status.failed, "right": status.agrees}
            | {"rank": status.rank}
            for status, words in _STATUSES.items()
        },
        "irs": _IRS,
    }
