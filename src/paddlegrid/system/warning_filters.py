"""Keeps a project's `filterwarnings = error` to the project's own code."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def warnings_not_raised() -> Iterator[None]:
    """Every other filter stays, and `pytest.warns` still sees each warning."""
    with warnings.catch_warnings():
        warnings.filters = [one for one in warnings.filters if one[0] != "error"]
        yield
