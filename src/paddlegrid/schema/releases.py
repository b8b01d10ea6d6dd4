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
