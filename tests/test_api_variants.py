"""The rows of `suite/test_api_variants.py`, on real Paddle."""

import json

import pytest

from paddlegrid.system.bundle import SUITE

#: Each row, with what its generated case must hold.
SPELLED = {
    "paddle.nn.Conv2D-channels_last": ["data_format='NHWC'", "(2, 7, 10, 4)", "uneven(Net())"],
    "paddle.nn.Conv2DTranspose-groups": ["groups=2"],
    "paddle.nn.functional.conv2d-depthwise": ["groups=4", "(8, 1, 3, 2)"],
    "paddle.nn.functional.linear-no_bias": ["linear(x0, x1, None)"],
    "paddle.nn.Conv1D-dilation": ["dilation=2"],
    "paddle.nn.Conv2D-reflect": ["padding_mode='reflect'", "padding=1"],
    "paddle.nn.MaxPool2D-same_padding": ["padding='SAME'"],
    "paddle.nn.Upsample-bicubic": ["mode='bicubic'"],
    "paddle.sum-negative_axis": ["axis=-2", "(2, 3, 4)"],
    "paddle.mean-several_axes": ["axis=[0, -1]"],
    "paddle.add-broadcast": ["(2, 3, 4)", "(3, 1)"],
}
#: Each row, with the shapes that it is exported with.
DYNAMIC = {
    "paddle.nn.Conv2D-batch": [[-1, 4, 7, 10]],
    "paddle.nn.functional.conv2d-sizes": [[-1, 4, -1, -1], [8, 4, 3, 2], [8]],
    "paddle.nn.AvgPool2D-sizes_channels_last": [[-1, -1, -1, 4]],
    "paddle.add-sizes_broadcast": [[-1, -1, -1], [-1, 1]],
}
#: Writes down what each of those cases hands to `parity`, and runs three rows of one API.
LOOK = """
import json
import runpy
from pathlib import Path

import pytest

from paddlegrid.parity.api.literals import Written
from paddlegrid.parity.api.recorder import Call
from paddlegrid.parity.api.variants.guards import guarded_results
from paddlegrid.parity.api.variants.rows import source_of
from paddlegrid.parity.backends.saving import input_specs
from paddlegrid.parity.engine.subject import Subject, positional

variants = runpy.run_path({suite!r})["VARIANTS"]


def look(api, variant):
    seen, scope = dict(source=source_of(variants, api, variant)), dict()

    def parity(code, *arrays, calls=None, **options):
        specs = input_specs(Subject(code, positional(calls or [arrays])))
        seen["shapes"] = [list(spec.shape) for spec in specs.args]
        seen["spreads"] = [float(w.std()) for w in getattr(code, "parameters", list)()]

    exec(seen["source"], scope)
    scope["case"](parity)
    return seen


def test_look():
    rows = [*variants.attribute_rows(), *variants.dynamic_rows()]
    seen = {{"-".join(row): look(*row) for row in rows if "-".join(row) in {rows!r}}}
    Path({file!r}).write_text(json.dumps(seen))


@pytest.mark.parametrize("rows", [2, 5])
def test_guard(rows):
    # Six classes need five rows of weights, and eager does not check that.
    arrays = ["np.ones((1, 3), 'f')", "np.int64([5])", f"np.ones(({{rows}}, 3), 'f')"]
    call = Call(Written(["{{}}", "{{}}", "6", "{{}}"], arrays))
    assert (guarded_results("paddle.nn.functional.hsigmoid_loss", call) is None) == (rows < 5)


@pytest.mark.modes("onednn")
@pytest.mark.parametrize("variant", ["no_bias", "channels_last", "broadcast"])
def test_row(parity, variant):
    variants.replay(parity, "paddle.nn.BatchNorm2D", variant)
"""


@pytest.fixture(scope="module")
def ran(run, tmp_path_factory):
    folder = tmp_path_factory.mktemp("variants")
    file, suite = folder / "seen.json", SUITE / "test_api_variants.py"
    code = LOOK.format(suite=str(suite), rows=[*SPELLED, *DYNAMIC], file=str(file))
    (folder / "test_look.py").write_text(code)
    words = ["--paddle", "3.3.1", "--mode", "ast,onednn", "--workers", 0]
    return run("run", "test_look.py", *words, out=folder)


@pytest.fixture(scope="module")
def seen(ran):
    return json.loads((ran.out / "seen.json").read_text())


@pytest.mark.parametrize("row", SPELLED)
def test_a_variant_has_its_attribute(seen, row):
    assert [part for part in SPELLED[row] if part not in seen[row]["source"]] == []


@pytest.mark.parametrize("row", DYNAMIC)
def test_a_variant_has_its_dynamic_dimensions(seen, row):
    assert seen[row]["shapes"] == DYNAMIC[row]


def test_no_bias_is_all_zeros(seen):
    weight, bias = seen["paddle.nn.Conv2D-channels_last"]["spreads"]
    assert weight > 0
    assert bias > 0.1


def test_a_call_that_reads_outside_an_operand_is_refused(ran):
    statuses = [status for (row, _), status in ran.statuses().items() if "test_guard" in row]
    assert statuses == ["pass", "pass"]


def test_a_variant_that_crashes_leaves_the_others_their_own_cells(ran):
    statuses = {row: status for (row, _), status in ran.statuses().items() if "test_row" in row}
    # The layer has nothing to broadcast, and so that row has no cell.
    assert statuses == {"test_row[no_bias]": "crash", "test_row[channels_last]": "pass"}
