"""Each API with the attributes that its example leaves out, and with dynamic sizes."""

from pathlib import Path

import pytest

from paddlegrid.parity.api.cases import Table
from paddlegrid.parity.api.variants.rows import Variants

pytestmark = pytest.mark.full

HERE = Path(__file__).parent
VARIANTS = Variants.read(HERE / "api_variants.toml", Table.read(HERE / "api.toml"))


@pytest.mark.parametrize(("name", "variant"), VARIANTS.attribute_rows())
def test_attribute(parity, name, variant):
    VARIANTS.replay(parity, name, variant)


@pytest.mark.modes("saved", "predictor", "onednn", "onnx")
@pytest.mark.parametrize(("name", "variant"), VARIANTS.dynamic_rows())
def test_dynamic(parity, name, variant):
    VARIANTS.replay(parity, name, variant)
