"""Holds `suite/surface.tsv`, and what the scan concludes from it, against real wheels."""

import json
import subprocess

import pytest
from msgspec.structs import replace
from scans import IMPORTS, scanned

from paddlegrid.app.surveying import measure_surface
from paddlegrid.causes.catalogue import catalogue
from paddlegrid.causes.scan.names import locate
from paddlegrid.causes.scan.surface_file import bundled_surfaces
from paddlegrid.causes.scan.upgrade import Upgrade
from paddlegrid.matrix.environments import environment, matrix, releases
from paddlegrid.matrix.installs import installed
from paddlegrid.schema.modes import Mode
from paddlegrid.schema.surface import ApiKind

UPGRADE = Upgrade("2.6.2", "3.3.1")
#: Each is true on 2.6.2. The scan must be certain of just those that 3.3.1 breaks.
CLAIMS = [
    "len(paddle.vsplit(paddle.ones([4, 4]), num_or_sections=2)) == 2",
    "len(paddle.vsplit(paddle.ones([4, 4]), 2)) == 2",
    "paddle.distributed.ProcessMesh([0, 1], ['a']).get_dim_size(dim_name='a') == 2",
    "paddle.distributed.fleet.meta_parallel.LayerDesc(layer_func=nn.ReLU)",
    "nn.Linear(1, 1).state_dict(include_sublayers=True)",
    "nn.Dropout(0.5, 1).axis == 1",
    "nn.Dropout(0.5, None).axis is None",
    "nn.LayerNorm(4, 1e-5, False).weight is None",
    "nn.LayerNorm(4, 1e-5, weight_attr=False).weight is None",
    "nn.Conv2D(1, 1, 1, 1, 0, 1, 1, 'zeros')",
    "F.dropout(paddle.ones([1, 1]), 0.5, None, False, 'downscale_in_infer') == 0.5",
    "paddle.cumprod(paddle.ones([1]), 0, 'float64')",
    "paddle.logical_not(paddle.zeros([1], 'bool'), paddle.zeros([1], 'bool'))",
    "paddle.sum(paddle.ones([1]), 0, 'float32', True, 'a_name')",
    "paddle.inference.Config().lite_engine_enabled() is False",
    "paddle.static.Program().current_block()",
    "paddle.base.core.VarDesc.VarType.FP32",
]
_TRY_EACH = """
import json, sys
def holds(claim):
    try:
        return bool(eval(claim))
    except (TypeError, AttributeError, ValueError, ImportError):
        return False
def find(name):
    owner, _, last = name.rpartition(".")
    if owner and hasattr(find(owner), last):
        return getattr(find(owner), last)
    __import__(name)
    return sys.modules[name]
print(json.dumps([holds(claim) for claim in json.load(sys.stdin)]))
"""


def holding(release, claims, folder):
    with installed(environment(release)) as venv:
        done = subprocess.run(
            [venv.python, "-c", IMPORTS + _TRY_EACH],
            input=json.dumps(claims),
            env=venv.variables(Mode.AST, folder),
            capture_output=True,
            text=True,
        )
    assert done.returncode == 0, done.stderr
    answers = json.loads(done.stdout.splitlines()[-1])
    return [claim for claim, holds in zip(claims, answers, strict=True) if holds]


def test_the_file_has_every_release():
    assert list(bundled_surfaces().releases) == matrix()["surface"]
    assert set(releases()) <= set(matrix()["surface"])


@pytest.mark.parametrize("release", [UPGRADE.old, UPGRADE.new])
def test_the_file_is_what_the_wheel_has(release):
    surface, file = measure_surface(release), bundled_surfaces()
    assert surface.public <= file.lines.keys()
    for name in file.lines:
        written, real = file.look_up(name, release), surface.names.get(name)
        if real is None:
            assert written is None or written.signature.kind is ApiKind.UNKNOWN, name
        elif real.same_as:
            assert written.same_as == real.same_as, name
        else:
            # What a function gives is taken from the newest release that says so.
            signature = replace(real.signature, returns=written.signature.returns)
            assert written == replace(real, signature=signature), name


def test_what_is_certain_fails_in_plain_paddle_and_the_rest_does_not(tmp_path):
    result = scanned(tmp_path, {"a.py": IMPORTS + "\n".join(CLAIMS)}, entries=[])
    certain = {CLAIMS[one.line - 2] for one in result.findings if one.level == "certain"}
    assert holding(UPGRADE.old, CLAIMS, tmp_path) == CLAIMS
    lost = [name for name in bundled_surfaces().lines if UPGRADE.fate(name).lost_part == name]
    assert "paddle.static.nn.sequence_pad" in lost
    claims = [*CLAIMS, *(f"[find({name!r})]" for name in lost)]
    assert holding(UPGRADE.new, claims, tmp_path) == [one for one in CLAIMS if one not in certain]


def test_the_names_of_one_owner(tmp_path):
    of = "find('paddlegrid.parity.api.surface').surface_of"
    claims = [
        f"{of}('paddle')['uniform'].defaults['min'] == '-1.0'",
        f"str({of}('paddle.Tensor')['round']) == 'def(name=None)'",
        f"{of}('paddle.nn', declared_only=True)['Dropout'].positional[:2] == ['p', 'axis']",
        f"'functional' in {of}('paddle.nn').keys() - {of}('paddle.nn', declared_only=True).keys()",
        f"{of}('paddle.fluid.layers') == {{}}",
    ]
    assert holding("2.6.2", claims, tmp_path) == claims


def test_every_call_in_the_catalogue_names_something_that_a_release_has():
    signs = (sign for entry in catalogue() for sign in entry.recognise.calls)
    releases = bundled_surfaces().releases
    names = {name for sign in signs for name in sign.names}
    assert [name for name in names if not any(locate(name, one) for one in releases)] == []
