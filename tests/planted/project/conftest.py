import pytest


@pytest.fixture
def from_the_top():
    return 2
