"""The errors that end a command."""


class UsageError(Exception):
    """Wrong use, unusable input or an unfit machine. One short message, and exit code 2."""


class InstallError(UsageError):
    """An environment could not be set up."""


class NoSolutionError(InstallError):
    """No set of versions meets the requirements."""
