"""The part of a rule for a known failure that says which failure it expects."""

from collections.abc import Iterable
from fnmatch import fnmatchcase

from msgspec import Struct

from paddlegrid.schema.results import Failure, Status


def matches(pattern: str, text: str) -> bool:
    """Only `*` is special, as ids are full of brackets. `\\*` is a star in the text."""
    if "*" not in pattern:
        return pattern == text
    return fnmatchcase(text, pattern.replace("[", "[[]").replace("?", "[?]").replace("\\*", "[*]"))


def literal(text: str) -> str:
    """The pattern that matches this text alone."""
    return text.replace("*", "\\*")


def text_of(pattern: str) -> str:
    """The reverse of `literal`."""
    return pattern.replace("\\*", "*")


class Expectation(Struct, frozen=True):
    tests: list[str]
    status: list[str]
    #: Parts of the message, of which one must be there. Empty for any.
    message: list[str]
    #: Patterns for the labels of failures, of which each failure must fit one. Empty for any.
    failures: list[str]

    def explains(self, status: Status, message: str, failures: Iterable[Failure]) -> bool:
        worded = not self.message or any(part in message for part in self.message)
        return status in self.status and worded and not self.unnamed(failures)

    def unnamed(self, failures: Iterable[Failure]) -> list[str]:
        """The labels of the failures that it does not expect."""
        if not self.failures:
            return []
        labels = (failure.label() for failure in failures)
        return [one for one in labels if not any(matches(p, one) for p in self.failures)]
