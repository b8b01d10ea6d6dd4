"""Keeps a project's `filterwarnings = error` to the project's own code."""

import warnings
from contextlib import AbstractContextManager


def warnings_not_raised() -> AbstractContextManager[object]:
    """Warnings are still shown, and `pytest.warns` still sees them."""
    return warnings.catch_warnings(action="default")
