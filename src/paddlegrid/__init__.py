"""A compatibility suite for PaddlePaddle."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from paddlegrid.parity.in_process import assert_parity

__all__ = ["assert_parity"]


def __getattr__(name: str) -> Any:
    """The command line has no Paddle, and a pytest run that compares nothing must not load it."""
    if name == "assert_parity":
        from paddlegrid.parity.in_process import assert_parity

        return assert_parity
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
