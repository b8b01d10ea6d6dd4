"""The variables that a script has to set."""

from paddlegrid.grid.model import Column
from paddlegrid.schema.releases import release_order


def flags_of(column: Column, code: str) -> dict[str, str]:
    """Those of the column that matter to this code, and are not the release's defaults.

    A script that leaves the IR to the release also runs on a release that has another.
    """
    own = dict(pair.partition("=")[::2] for pair in column.facts.get("variables", "").split())
    mode, on_gpu, major = column.mode, column.device == "gpu", release_order(column.paddle).major
    # A build numbered 0.0.0 counts as the newest.
    is_default_ir = column.ir == ("legacy" if major == 2 else "pir")
    chooses_front_end = code.count("to_static") <= code.count("full_graph=") + code.count(
        "enable_to_static"
    )
    converts = "to_static" in code or "symbolic_translate" in code
    wanted = {
        "FLAGS_enable_pir_api": not is_default_ir and not (major == 2 and column.ir == "pt"),
        "FLAGS_enable_pir_with_pt_in_dy2st": converts and not mode.spec.exports,
        "DY2ST_TEST": True,
        "ENABLE_FALL_BACK": own.get("ENABLE_FALL_BACK") == "False" and not chooses_front_end,
        "MIN_GRAPH_SIZE": converts,
        "ENABLE_CINN_IN_DY2ST": on_gpu and converts,
        "FLAGS_cudnn_deterministic": True,
        "NVIDIA_TF32_OVERRIDE": True,
        "DNNL_MAX_CPU_ISA": "enable_mkldnn" in code
        or ("Config(" in code and not mode.spec.exports),
    }
    flags = {name: value for name, value in own.items() if wanted.get(name)}
    return flags | dict(pair.partition("=")[::2] for pair in column.env)
