"""Turns the place of a node into a line and a column, and reads the comments that silence it."""

import ast
import io
import re
import tokenize
from bisect import bisect_left
from collections import defaultdict
from contextlib import suppress
from functools import cached_property
from itertools import accumulate
from typing import Any

_SILENCER = re.compile(r"#\s*paddlegrid:\s*ignore(?:\s*\[([^\]#]*)\]|(?![\w-]|\s*\[))")
_EVERY_ID = ""
_CODE_LENGTH = 80


class Lines:
    def __init__(self, text: str) -> None:
        self._text = text
        self._lines = text.split("\n")
        self._offsets: dict[int, list[int]] = {}

    def place(self, node: Any) -> tuple[int, int, str]:
        """The line, the column from 1, and the beginning of the code there."""
        line, offset = node.lineno, node.col_offset
        method = node.func if isinstance(node, ast.Call) else node
        if isinstance(method, ast.Attribute) and method.end_lineno not in (None, line):
            # In a chain of methods over several lines, the line of this one.
            line = method.end_lineno
            offset = max((method.end_col_offset or 0) - len(method.attr.encode()), 0)
        start = self._characters(line, offset)
        text = self._lines[line - 1]
        is_cut = node.end_lineno != line or hasattr(node, "body")
        end = len(text) if is_cut else self._characters(line, node.end_col_offset)
        code = text[start : min(end, start + _CODE_LENGTH)].rstrip()
        return line, start + 1, code + ("..." if end - start > _CODE_LENGTH else "")

    def is_silenced(self, node: Any, cause_id: str) -> bool:
        """A statement with a body is silenced on its first lines, and not from within the body."""
        first, last = node.lineno, node.end_lineno
        if isinstance(body := getattr(node, "body", None), list):
            last = max(first, body[0].lineno - 1)
        for key in (cause_id, _EVERY_ID):
            lines = self._silencers.get(key, [])
            if bisect_left(lines, first) < bisect_left(lines, last + 1):
                return True
        return False

    def _characters(self, line: int, offset: int) -> int:
        """`ast` counts bytes of UTF-8."""
        text = self._lines[line - 1]
        if text.isascii():
            return offset
        if line not in self._offsets:
            sizes = (len(character.encode(errors="replace")) for character in text)
            self._offsets[line] = list(accumulate(sizes, initial=0))
        return bisect_left(self._offsets[line], offset)

    @cached_property
    def _silencers(self) -> dict[str, list[int]]:
        """For each id, the lines whose comment silences it."""
        found: dict[str, list[int]] = defaultdict(list)
        if "paddlegrid:" not in self._text:
            return found
        with suppress(tokenize.TokenError, SyntaxError):
            for token in tokenize.generate_tokens(io.StringIO(self._text).readline):
                if token.type == tokenize.COMMENT:
                    for comment in _SILENCER.finditer(token.string):
                        named = comment[1]
                        for key in [_EVERY_ID] if named is None else re.findall(r"[\w-]+", named):
                            found[key].append(token.start[0])
        return found
