"""Stands in for `decorator_helper`."""

from typing import Any

from paddlegrid.parity import internals


def prog_scope() -> Any:
    """A decorator: the test gets default Programs and a Scope of its own."""
    return internals.fresh_programs()
