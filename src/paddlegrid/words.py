"""The vocabulary that every part shares. Standard library only: environments import it too."""

from enum import StrEnum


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
