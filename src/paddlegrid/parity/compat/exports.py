"""Saved models, and the Predictor that opens them."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import paddle
from paddle.base import core

#: What `copy_from_cpu` says that it takes. It quietly converts some of the rest.
PREDICTOR_DTYPES = ("float64", "float32", "float16", "int64", "int32", "int8", "uint8", "bool")


def export_order(result: Any) -> list[Any]:
    """The leaves of a result, in the order in which an export returns them."""
    try:
        return list(paddle.utils.flatten(result))
    except TypeError:  # A dict whose keys cannot be sorted, which no export returns.
        return [result]


def model_file(prefix: str) -> str:
    found = [prefix + suffix for suffix in (".json", ".pdmodel") if Path(prefix + suffix).exists()]
    return found[0] if found else prefix + ".pdmodel"


def loaded_inputs(layer: Any) -> list[Any]:
    return list(layer._input_spec())


def predictor_config(prefix: str, *, onednn: bool, ir: str, gpu: bool, logs: bool = False) -> Any:
    weights = prefix + ".pdiparams"
    config = paddle.inference.Config(model_file(prefix), weights if Path(weights).exists() else "")
    if not logs:
        config.disable_glog_info()
    if gpu:
        config.enable_use_gpu(64, 0)
    else:
        config.disable_gpu()
    # The default differs between releases, and so does the name.
    name = "onednn" if hasattr(config, "enable_onednn") else "mkldnn"
    getattr(config, f"{'enable' if onednn else 'disable'}_{name}")()
    if ir == "pt":
        config.enable_new_executor()
        with suppress(AttributeError):  # 2.6 takes the translator from the Executor's flag.
            config.enable_new_ir()
    return config if getattr(config, f"{name}_enabled")() == onednn else None


@contextmanager
def logging_to(file: str) -> Iterator[None]:
    """Paddle's native code logs to descriptor 2, with no buffer: a crash loses no line."""
    before = os.dup(2)
    try:
        with Path(file).open("ab") as log:
            os.dup2(log.fileno(), 2)
        yield
    finally:
        os.dup2(before, 2)
        os.close(before)


def predictor_lacks_dtype(error: BaseException) -> bool:
    return "Unsupported data type" in str(error)


def refuses_unused_input(error: BaseException) -> bool:
    texts = ("doesn't exist in pruned inference program", "is not involved in the target_vars")
    return any(words in str(error) for words in texts)


def saved_signature(prefix: str) -> list[tuple[str, str, list[int]]]:
    """The name, dtype and shape of each input. From 3.0 on, `jit.load` refuses the old format."""
    if model_file(prefix).endswith(".json"):
        specs = loaded_inputs(paddle.jit.load(prefix))
        return [(spec.name, _numpy_name(spec.dtype), list(spec.shape)) for spec in specs]
    # A block does not keep its program alive.
    program = core.ProgramDesc(Path(model_file(prefix)).read_bytes())
    block = program.block(0)
    feeds = [op for op in map(block.op, range(block.op_size())) if op.type() == "feed"]
    names = [op.output("Out")[0] for op in sorted(feeds, key=lambda op: op.attr("col"))]
    found = [block.find_var(name.encode()) for name in names]
    return [(var.name(), _numpy_name(var.dtype()), list(var.shape())) for var in found]


def _numpy_name(dtype: Any) -> str:
    return str(paddle.base.data_feeder.convert_dtype(dtype))
