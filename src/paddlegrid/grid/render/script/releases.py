"""The script for a change in eager: it holds one release against the values of another."""

import ast

from paddlegrid.grid.model import Cell, Column, Row
from paddlegrid.grid.render.script.errors import NotAloneError
from paddlegrid.grid.render.script.excerpt import unparse
from paddlegrid.grid.render.script.opening import opening_of
from paddlegrid.grid.render.script.outcome import Script
from paddlegrid.schema.results import Kind, Status
from paddlegrid.schema.tolerances import LOOSE


def eager_script(
    row: Row, column: Column, cell: Cell, other: str, tensors: list[tuple[str, str, str]]
) -> Script:
    """The row's source ends in a test with one `parity` call.

    `tensors` has the path, the dtype and the values of each that the release `other` returns.
    """
    *nodes, test = ast.parse(row.source).body
    call = next(node for node in ast.walk(test) if isinstance(node, ast.Call))
    subject, *arguments = call.args
    for listed in (one.value for one in call.keywords if one.arg == "calls"):
        arguments = vars(vars(listed)["elts"][0])["elts"]
    imports = [unparse(node) for node in nodes if isinstance(node, ast.Import | ast.ImportFrom)]
    imports = list(dict.fromkeys(["import numpy as np", "import paddle", *imports]))
    parts = [unparse(node) for node in nodes if not isinstance(node, ast.Import | ast.ImportFrom)]
    given = (
        f"paddle.to_tensor({code})" if "np." in code else code for code in map(unparse, arguments)
    )
    ending = [f"result = {unparse(subject)}({', '.join(given)})"]
    if cell.status is Status.MISMATCH:
        checks = [line for tensor in tensors for line in _checks(*tensor, cell.failures[0].kind)]
        if not checks:
            raise NotAloneError(f"the values of {other} are too many to write down")
        ending += [f"# What Paddle {other} gives:", *checks]
    flags = dict(pair.partition("=")[::2] for pair in column.env)
    text = "\n\n\n".join([opening_of(row, column, cell, imports, flags), *parts, "\n".join(ending)])
    last = text.count("\n") + 1
    first = last - len(ending) + 1 + (cell.status is Status.MISMATCH)
    return Script(f"{text}\n", frozenset(range(first, last + 1)))


def _checks(path: str, dtype: str, values: str, kind: Kind) -> list[str]:
    if kind is Kind.DTYPE:
        return [f"assert result{path}.dtype == paddle.{dtype}"]
    if not values:
        return []
    if kind is Kind.SHAPE:
        return [f"assert tuple(result{path}.shape) == np.shape({values})"]
    share = LOOSE.get(dtype, 0)
    return [f"np.testing.assert_allclose(result{path}, {values}, rtol={share:g}, atol={share:g})"]
