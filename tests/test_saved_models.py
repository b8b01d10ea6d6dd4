"""The guilty operator of a saved model, and the passes that changed it, on real releases."""

import re
import subprocess
from pathlib import Path

import pytest

from paddlegrid.app.lab import Laboratory
from paddlegrid.app.peers import Exchange
from paddlegrid.diagnose.lab import OutOfTimeError
from paddlegrid.diagnose.operators import find_operator
from paddlegrid.diagnose.passes import fired_passes, passes_in
from paddlegrid.grid.render.script.opening import OPENING
from paddlegrid.matrix.environments import environment
from paddlegrid.matrix.request import Request
from paddlegrid.schema.cases import Adjusted, Adjustment, Check, ModelCase, Target
from paddlegrid.schema.cuts import ScriptCase
from paddlegrid.schema.modes import Mode
from paddlegrid.schema.workloads import Place

MODELS = Path(__file__).with_name("planted") / "exported.py"
NEW = environment("3.3.1", "", "cpu", "", ())
ONEDNN, PLAIN = Place(NEW.id, Mode.ONEDNN), Place(NEW.id, Mode.PREDICTOR)


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    peers = (environment("2.6.2", "", "cpu", "", ()), NEW)
    request = Request(NEW.id, NEW, "", paths=(), peers=peers, target=Target(""))
    with Laboratory([request], Exchange(tmp_path_factory.mktemp("lab"))) as lab:
        yield lab


def export_of(name, release):
    return ModelCase(Target(f"{MODELS}:{name}"), Check.OPENS_EXPORT, release)


def test_a_wrong_fusion_is_named_and_becomes_a_script(lab, tmp_path):
    case = export_of("wrongly_fused", "3.3.1")
    found = find_operator(lab, case, ONEDNN, lab.run(case, ONEDNN).failures[0], PLAIN)
    assert found.operator.type == "batch_norm_"
    assert "BatchNorm2D" in found.operator.layer
    assert [(one.type, one.parameters) for one in found.needed] == [
        ("conv2d_transpose", ("conv2d_transpose_0.w_0",))
    ]

    passes = fired_passes(lab, found.window, ONEDNN)
    assert (passes[0], passes[-1]) == ("conv2d_transpose_bn_fuse_pass", "onednn_placement_pass")
    assert lab.run(found.window, ONEDNN).status == "mismatch"
    assert lab.run(Adjusted(found.window, Adjustment((passes[0],))), ONEDNN).status == "pass"

    assert re.match(OPENING, found.script)
    assert not re.search("paddlegrid|exported|Sequential", found.script)
    (script := tmp_path / "script.py").write_text(found.script)
    ran = subprocess.run([lab.setup(NEW.id).venv.python, script], capture_output=True, text=True)
    assert "AssertionError: \nNot equal to tolerance" in ran.stderr


def test_a_crash_keeps_its_log_and_its_operator_outlives_the_time(lab):
    class OutOfTimeForScripts:
        scratch = lab.scratch

        def run(self, case, place, limit=None):
            if isinstance(case, ScriptCase):
                raise OutOfTimeError
            return lab.run(case, place, limit)

    case = export_of("crashing", "3.3.1")
    (crash,) = lab.run(case, ONEDNN).failures
    assert fired_passes(lab, case, ONEDNN)[0] == "conv_activation_onednn_fuse_pass"
    found = find_operator(OutOfTimeForScripts(), case, ONEDNN, crash, PLAIN)
    assert [one.type for one in (*found.needed, found.operator)] == ["conv2d", "leaky_relu"]
    assert (found.script, found.no_script) == ("", "the time ran out")


def test_the_old_format_is_cut_and_no_operator_is_blamed_for_the_format(lab):
    case = export_of("ChannelsLast", "2.6.2")
    found = find_operator(lab, case, ONEDNN, lab.run(case, ONEDNN).failures[0], PLAIN)
    assert [one.type for one in (*found.needed, found.operator)] == ["conv2d", "elementwise_add"]
    assert found.operator.parameters == ("conv2d_0.b_0",)
    assert "open_predictor(onednn=True)" in found.script
    assert "planted" not in found.script

    loaded = Place(NEW.id, Mode.SAVED)
    assert find_operator(lab, case, loaded, lab.run(case, loaded).failures[0], PLAIN) is None


def test_passes_that_log_nothing_come_after_those_that_fired():
    log = """
        --- Running IR pass [mkldnn_placement_pass]
        --- Running IR pass [is_test_pass]
        --- Running IR pass [fc_gru_fuse_pass]
        --- Running IR pass [conv_activation_mkldnn_fuse_pass]
        I0102 14:47:36.002036 13531 fuse_pass_base.cc:59] ---  detected 17 subgraphs
        --- Running IR pass [self_attention_fuse_pass]
        ---    fused 0 self attention (of scaled_dp_attention) with self_attention_fuse
        --- Running analysis [save_optimized_model_pass]
    """
    assert passes_in(log) == [
        "conv_activation_mkldnn_fuse_pass",
        "is_test_pass",
        "mkldnn_placement_pass",
    ]
