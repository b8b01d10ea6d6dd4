"""The variables that a script has to set."""

from paddlegrid.grid.model import Column
from paddlegrid.schema.releases import default_ir, release_order


def flags_of(column: Column, code: str) -> dict[str, str]:
    """Those of the column that matter to this code, and are not the release's defaults.

    A script that leaves the IR to the release also runs on a release that has another.
    """
    own = dict(pair.partition("=")[::2] for pair in column.facts.get("variables", "").split())
    mode, on_gpu, major = column.mode, column.device == "gpu", release_order(column.paddle).major
    has_other_ir = column.ir != default_ir(column.paddle)
    converts = "to_static" in code or "symbolic_translate" in code
    chosen = code.count("full_graph=") + code.count("enable_to_static")
    leaves_front_end = code.count("to_static") > chosen
    # 2.6 takes the translator for `to_static` alone.
    may_translate = major != 2 or column.ir == "pt" or (converts and not mode.spec.exports)
    has_own_predictor = "create_predictor" in code and not mode.spec.exports
    wanted = {
        "FLAGS_enable_pir_api": has_other_ir and (major, column.ir) != (2, "pt"),
        "FLAGS_enable_pir_with_pt_in_dy2st": may_translate,
        "DY2ST_TEST": True,
        "ENABLE_FALL_BACK": leaves_front_end and own.get("ENABLE_FALL_BACK") == "False",
        "MIN_GRAPH_SIZE": converts,
        "ENABLE_CINN_IN_DY2ST": on_gpu,
        "FLAGS_cudnn_deterministic": True,
        "NVIDIA_TF32_OVERRIDE": True,
        "DNNL_MAX_CPU_ISA": "enable_mkldnn" in code or has_own_predictor,
    }
    flags = {name: value for name, value in own.items() if wanted.get(name)}
    return flags | dict(pair.partition("=")[::2] for pair in column.env)
