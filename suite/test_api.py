"""The whole tensor API, replayed from the examples in the installed wheel's docstrings."""

from pathlib import Path

import pytest

from paddlegrid.parity.api.cases import Table

pytestmark = pytest.mark.full

TABLE = Table.read(Path(__file__).with_name("api.toml"))


def row(name):
    return pytest.param(name, marks=[pytest.mark.time_limit(5)] if name in TABLE.hanging else [])


@pytest.mark.parametrize("name", list(map(row, TABLE.names())))
def test_api(parity, name):
    TABLE.replay(parity, name)


@pytest.mark.static
@pytest.mark.parametrize("name", TABLE.scalar_names())
def test_api_on_scalars(parity, name):
    TABLE.replay_on_scalars(parity, name)
