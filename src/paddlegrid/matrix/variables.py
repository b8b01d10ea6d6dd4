"""The environment variables that select an IR and a front end."""

import re
from collections.abc import Mapping

from paddlegrid.schema.errors import UsageError
from paddlegrid.schema.modes import Mode

_IRS = {
    "legacy": {"FLAGS_enable_pir_api": "0", "FLAGS_enable_pir_with_pt_in_dy2st": "0"},
    # Without DY2ST_TEST, 2.6.2 ignores the translator's flag in an AST call.
    "pt": {
        "FLAGS_enable_pir_api": "0",
        "FLAGS_enable_pir_with_pt_in_dy2st": "1",
        "DY2ST_TEST": "True",
    },
    "pir": {"FLAGS_enable_pir_api": "1"},
}
# A fork has no thread pools, and one thread sums in one order.
_STEADY = {
    "OMP_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    # Otherwise Intel's OpenMP starts anew in a fork, and crashes if a graph's thread uses it first.
    "KMP_INIT_AT_FORK": "FALSE",
    # Otherwise the import of ONNX Runtime starts a thread, which sends reports to its makers.
    "ORT_DISABLE_TELEMETRY": "1",
    "PYTHONHASHSEED": "0",
}
_GPU = {
    "FLAGS_allocator_strategy": "auto_growth",
    "FLAGS_cudnn_deterministic": "1",
    "NVIDIA_TF32_OVERRIDE": "0",
}
#: oneDNN picks its kernels by the CPU, and the bundled known failures must hold on any. A user's
#: own tests and models get the kernels that their machine really runs.
BUNDLED = {"DNNL_MAX_CPU_ISA": "AVX2"}
# PYTHONOPTIMIZE would strip every assert, and turn failures into passes.
_STRAY = re.compile(
    r"(FLAGS|GLOG|SOT|ENV_SOT|ENABLE_SOT|TRANSLATOR|PYTEST|DNNL|ONEDNN)_.*"
    r"|ENABLE_FALL_BACK|MIN_GRAPH_SIZE|STRICT_MODE|COST_MODEL|SHOW_TRACKERS|CLEAN_CODE|EVENT_LEVEL"
    r"|DY2ST_TEST|ENABLE_CINN_IN_DY2ST|stride_in_no_check_dy2st_diff|PADDLEGRID_(JOB|SERVE)"
    r"|PYTHON(OPTIMIZE|HOME|WARNINGS|DONTWRITEBYTECODE|INSPECT|SAFEPATH)"
)
# Beside those that a session sets, these choose a device, an executor or a backend, or switch
# off what a cell rests on.
_RESERVED = re.compile(
    r"FLAGS_(enable_pir_in_executor|use_cinn|use_mkldnn|use_onednn|selected_gpus)"
    r"|FLAGS_gpu_memory_limit_mb|CUDA_VISIBLE_DEVICES|(PYTEST|PADDLEGRID)_.*|VIRTUAL_ENV|TMPDIR"
    r"|PYTHON(OPTIMIZE|HOME|INSPECT|PYCACHEPREFIX|UNBUFFERED|UTF8)"
)


def parse_variable(text: str) -> tuple[str, str]:
    """A value of `--env`."""
    name, equals, value = text.strip().partition("=")
    if not (equals and re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII)):
        raise UsageError(f"--env {text!r}: give NAME=VALUE, such as STRICT_MODE=True")
    if any(name in variables for variables in _IRS.values()):
        raise UsageError(f"--env {name} would change the column's IR: choose that with --ir")
    if any(name in mode.spec.variables for mode in Mode):
        raise UsageError(f"--env {name} would change the column's mode: choose that with --mode")
    if name in _STEADY | _GPU | BUNDLED or _RESERVED.fullmatch(name):
        raise UsageError(f"--env {name} would change what the column means: a session decides it")
    return name, value


def paddle_variables(device: str, ir: str, front: Mode, *, bundled: bool = False) -> dict[str, str]:
    """What a process must start with to be in this column."""
    return deciding_variables(device, ir, front) | _STEADY | (BUNDLED if bundled else {})


def deciding_variables(device: str, ir: str, front: Mode) -> dict[str, str]:
    """Those that a bug report needs."""
    return (
        _IRS[ir]
        | dict(front.spec.variables)
        | {"OMP_NUM_THREADS": "1"}
        | (_GPU if device == "gpu" else {})
    )


def without_strays(variables: Mapping[str, str]) -> dict[str, str]:
    """Drops whatever would change the behaviour of Paddle, Python or pytest."""
    return {name: value for name, value in variables.items() if not _STRAY.fullmatch(name)}
