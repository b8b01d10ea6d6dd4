"""Where the package lies, and the suite and models that ship with it."""

from pathlib import Path

PACKAGE = Path(__file__).resolve().parents[1]
#: Holds `pyproject.toml`, `suite/` and `models/`: the wheel's copy, or else the checkout.
BUNDLE = PACKAGE / "bundled" if (PACKAGE / "bundled").is_dir() else PACKAGE.parents[1]
SUITE = BUNDLE / "suite"
