"""Why a cell has no script."""

from paddlegrid.schema.errors import UsageError


class NotAloneError(UsageError):
    """The case cannot be a script that needs only Paddle and NumPy."""

    def __init__(self, reason: str) -> None:
        super().__init__(f"the case cannot stand alone: {reason}")


class NotRecordedError(NotAloneError):
    """The cell has no recipe. Running it again would give it one."""

    def __init__(self) -> None:
        UsageError.__init__(
            self, "the cell was stored without its inputs: `paddlegrid repro` runs it again"
        )
