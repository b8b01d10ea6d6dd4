"""A script's first lines: what it shows, its flags and its imports."""

import re

from paddlegrid.grid.model import Cell, Column, Row
from paddlegrid.grid.render.script.excerpt import double_quoted
from paddlegrid.system.escape import one_line

#: How a script starts, as a pattern.
OPENING = r"# .*\n# Paddle \S+ \(\w+, \w+ IR\), NumPy "


def opening_of(
    row: Row, column: Column, cell: Cell, imports: list[str], flags: dict[str, str]
) -> str:
    comments = [
        f"{row.id}: {cell.status}, {cell.headline[:120]}",
        f"Paddle {column.paddle} ({column.device}, {column.ir} IR), NumPy {column.numpy},"
        f" Python {column.python}, mode {column.mode}",
    ]
    # Python would read `coding:` in the first two lines as the file's encoding.
    lines = [re.sub(r"coding(?=[:=])", "coding ", f"# {one_line(text)}") for text in comments]
    futures = [line for line in imports if line.startswith("from __future__ ")]
    imports = [line for line in imports if line not in futures]
    if flags:
        imports = [line for line in imports if line != "import os"]
        settings = (f"os.environ[{name!r}] = {value!r}" for name, value in flags.items())
        imports[:0] = ["import os", *map(double_quoted, settings)]
    return "\n".join([*lines, *futures, *imports])
