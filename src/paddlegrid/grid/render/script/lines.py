"""The script's own lines, and which of them is meant to fail."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager


class Lines:
    def __init__(self) -> None:
        self.texts: list[str] = []
        self.failing: list[int] = []
        self._indent, self._is_failing = "", False

    def add(self, *texts: str) -> None:
        for line in (
            line for text in texts if text for line in text.removesuffix("\n").split("\n")
        ):
            if self._is_failing:
                self.failing.append(len(self.texts))
            self.texts.append(line and self._indent + line)

    def blank(self) -> None:
        self.texts.append("")

    def nest(self, opening: str) -> None:
        """Makes all the lines so far one block."""
        self.texts = [opening, *(line and f"    {line}" for line in self.texts)]
        self.failing = [index + 1 for index in self.failing]

    @contextmanager
    def block(self, opening: str) -> Iterator[None]:
        """With no opening, there is no block."""
        self.add(opening)
        before, self._indent = self._indent, self._indent + ("    " if opening else "")
        yield
        self._indent = before

    def repeated(self, times: int) -> AbstractContextManager[None]:
        return self.block(f"for _ in range({times}):" if times > 1 else "")

    @contextmanager
    def fails(self, does: bool = True) -> Iterator[None]:
        before, self._is_failing = self._is_failing, self._is_failing or does
        yield
        self._is_failing = before
