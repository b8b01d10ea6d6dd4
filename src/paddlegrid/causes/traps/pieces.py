"""Parses the parts of a text that are Python, such as the code lines of a traceback."""

import ast
import re
import warnings

#: Of a longer text only the start is read, since each line may be parsed many times.
_MOST_LINES = 400
#: How often a run of lines is cut back to the line before its syntax error.
_MOST_CUTS = 6
_ELIF = re.compile(r"^elif\b")


def parse_pieces(text: str) -> ast.Module:
    """One module with every statement that parses. Its line numbers are not those of the text."""
    lines = [line.expandtabs(4) for line in text.splitlines() if line.strip()][:_MOST_LINES]
    module, start = ast.Module([], []), 0
    while start < len(lines):
        statements, count = _leading_statements(_run_of(lines[start:]))
        module.body += statements
        start += max(count, 1)
    return module


def _run_of(lines: list[str]) -> list[str]:
    """The first line and those after it that are indented as far, without that indent."""
    indent = len(lines[0]) - len(lines[0].lstrip())
    end = next((at for at, line in enumerate(lines) if line[:indent].strip()), len(lines))
    return [_ELIF.sub("if", lines[0][indent:]), *(line[indent:] for line in lines[1:end])]


def _leading_statements(lines: list[str]) -> tuple[list[ast.stmt], int]:
    """The statements that the lines start with, and how many lines they take."""
    for _ in range(_MOST_CUTS):
        if not lines:
            break
        try:
            return _parse(lines), len(lines)
        except SyntaxError as error:
            lines = lines[: max(min(error.lineno or 1, len(lines)) - 1, len(lines) > 1)]
        except (ValueError, RecursionError, MemoryError):
            lines = lines[: len(lines) // 2]
    return [], 0


def _parse(lines: list[str]) -> list[ast.stmt]:
    """A last line that opens a block gets an empty one."""
    ending = " pass" if lines[-1].rstrip().endswith(":") else ""
    with warnings.catch_warnings(action="ignore"):
        return ast.parse("\n".join(lines) + ending).body
