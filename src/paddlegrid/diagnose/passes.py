"""Reads from a Predictor's log which of its passes changed a model."""

import re
from uuid import uuid4

from msgspec.structs import replace

from paddlegrid.diagnose.lab import Lab
from paddlegrid.schema.cases import Adjusted, Adjustment, AnyCase
from paddlegrid.schema.workloads import Place

#: Each switches on a pass of `to_static`.
PASS_FLAGS = ("FLAGS_pir_apply_inplace_pass", "FLAGS_enable_cse_in_dy2st")
_FUSION = re.compile(r"_fuse_|_detect_|^depthwise_conv|^fc_\w*dnn")
_RUNNING = re.compile(r"--- Running (P?IR) pass \[(\w+)\]")
_FIRED = re.compile(r"(?i)---\s+(?:detected|fused) \[?[1-9]")
_ENDED = re.compile(r"Running analysis|======= ")
#: The passes that never log what they changed.
_SILENT = {
    "IR": re.compile(r"(?!.*(_fuse_|_map_|_detect_))"),
    "PIR": re.compile(r"transfer_layout_pass"),
}
#: Without this pass, a Predictor has no outputs.
_ESSENTIAL = "replace_fetch_with_shadow_output_pass"


def fired_passes(lab: Lab, case: AnyCase, place: Place) -> list[str]:
    """The names that `config.delete_pass` takes, the likeliest to be guilty first.

    That is: a pass that never ended, the fusions, the other passes that fired, those of which the
    log cannot tell, and the placement pass.
    """
    if place.mode.spec.backend != "predictor":
        return []
    log = lab.scratch / f"passes-{uuid4().hex}.log"
    log.touch()
    given = case if isinstance(case, Adjusted) else Adjusted(case, Adjustment())
    try:
        logging = replace(given.adjustment, pass_log=str(log), only_logs=True)
        lab.run(Adjusted(given.case, logging), place)
        return passes_in(log.read_text(errors="replace"))
    finally:
        log.unlink()


def _runs(log: str) -> list[tuple[str, str, str]]:
    """The IR, the name and the words of each pass that ran."""
    _, *parts = _RUNNING.split(log)
    return list(zip(parts[::3], parts[1::3], parts[2::3], strict=True))


def fusions_in(log: str) -> dict[str, bool]:
    """For each fusion pass that ran, whether it changed the model."""
    runs = [(name, said) for _, name, said in _runs(log) if _FUSION.search(name)]
    return {name: False for name, _ in runs} | {n: True for n, said in runs if _FIRED.search(said)}


def passes_in(log: str) -> list[str]:
    runs, ranked = _runs(log), []
    for number, (ir, name, said) in enumerate(runs, 1):
        if ir == "PIR":  # Two passes log another name than the one that deletes them.
            name = name.replace("activation_mkldnn_fuse", "activation_onednn_fuse")
        if number == len(runs) and not _ENDED.search(said):
            ranked.append((0, name))
        elif _FIRED.search(said):
            ranked.append((1 if "_fuse_" in name else 2, name))
        elif _SILENT[ir].match(name):
            ranked.append((3, name))
    ranked.sort(key=lambda pair: (pair[0] > 0 and "placement" in pair[1], pair[0]))
    return list(dict.fromkeys(name for _, name in ranked if name != _ESSENTIAL))
