"""Stands in for `decorator_helper`."""

from typing import Any

from paddlegrid.parity.compat.settings import fresh_programs


def prog_scope() -> Any:
    """A decorator: the test gets default Programs and a Scope of its own."""
    return fresh_programs()
