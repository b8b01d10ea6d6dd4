"""The vocabulary that every part shares. Environments import it too."""

from enum import StrEnum
from functools import cache

from packaging.version import Version


class UsageError(Exception):
    """Wrong use or unusable input. Shown as one short message, with exit code 2."""


class Mode(StrEnum):
    """How code is run, to be compared with eager in the same environment."""

    AST = "ast"
    SOT = "sot"
    SOT_DEFAULT = "sot-default"
    STATIC = "static"
    SAVED = "saved"
    PREDICTOR = "predictor"
    ONEDNN = "onednn"
    #: Eager itself, compared with eager on another release.
    EAGER = "eager"

    @property
    def front(self) -> "Mode":
        """The front end whose variables the process must start with."""
        return self if self in (Mode.SOT, Mode.SOT_DEFAULT) else Mode.AST

    @property
    def exports(self) -> bool:
        return self in (Mode.SAVED, Mode.PREDICTOR, Mode.ONEDNN)


class Status(StrEnum):
    """What became of one test in one column. Failures come first, the worst at the top."""

    MISMATCH = "mismatch"
    CRASH = "crash"
    TIMEOUT = "timeout"
    ERROR = "error"
    INCONCLUSIVE = "inconclusive"
    MISSING = "missing"
    FALLBACK = "fallback"
    UNSUPPORTED = "unsupported"
    SKIPPED = "skipped"
    PASS = "pass"

    @property
    def failed(self) -> bool:
        return self not in (Status.PASS, Status.FALLBACK, Status.UNSUPPORTED, Status.SKIPPED)

    @property
    def agrees(self) -> bool:
        """Whether the code ran and gave eager's result."""
        return self in (Status.PASS, Status.FALLBACK)


DEVICES = ("cpu", "gpu")
IRS = ("legacy", "pt", "pir")
DEFAULT_MODES = tuple(mode for mode in Mode if mode is not Mode.SOT_DEFAULT)


@cache
def release_order(release: str) -> Version:
    """Orders releases. A build from source is numbered 0.0.0: it and a nightly are the newest."""
    return Version("999" if release in ("0.0.0", "nightly") else release)
