"""The axes of an environment."""

from functools import cache

from packaging.version import Version

DEVICES = ("cpu", "gpu")
DISTRIBUTIONS = {"cpu": "paddlepaddle", "gpu": "paddlepaddle-gpu"}
IRS = ("legacy", "pt", "pir")


@cache
def release_order(release: str) -> Version:
    """Orders releases. A build from source is numbered 0.0.0: it and a nightly are the newest."""
    return Version("999" if release in ("0.0.0", "nightly") else release)


def default_ir(release: str) -> str:
    """The IR that a release runs on if no flag is set."""
    return "pir" if release_order(release).major >= 3 else "legacy"
