"""Each API with the attributes that its example leaves out, and with dynamic sizes."""

from pathlib import Path

import paddle
import pytest

from paddlegrid.parity.api.cases import Table
from paddlegrid.parity.api.variants.rows import Variants
from paddlegrid.parity.compat.settings import ir_in_use
from paddlegrid.schema.releases import default_ir

pytestmark = pytest.mark.full

HERE = Path(__file__).parent
TABLE = Table.read(HERE / "api.toml")
VARIANTS = Variants.read(HERE / "api_variants.toml", TABLE)
EXPORTS = ("saved", "predictor", "onednn", "onnx")


def modes(*names):
    """Only on a release's default IR. Each release chooses its own call, so none is for eager."""
    is_default = ir_in_use() == default_ir(paddle.__version__)
    return pytest.mark.modes(*(names if is_default else ()), eager=False)


def rows(pairs):
    limit = [pytest.mark.time_limit(5)]
    return [pytest.param(*pair, marks=limit if pair[0] in TABLE.hanging else []) for pair in pairs]


@modes("ast", "sot", *EXPORTS)
@pytest.mark.parametrize(("name", "variant"), rows(VARIANTS.attribute_rows()))
def test_attribute(parity, name, variant):
    VARIANTS.replay(parity, name, variant)


@modes(*EXPORTS)
@pytest.mark.parametrize(("name", "variant"), rows(VARIANTS.dynamic_rows()))
def test_dynamic(parity, name, variant):
    VARIANTS.replay(parity, name, variant)
